"""The commands that label a study and report on it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decisionstats.cli.options import GUESSING, LABELLING, READING, given, with_options
from decisionstats.cli.paths import OUTPUT, SOURCE, read_sources
from decisionstats.cli.wording import in_options
from decisionstats.errors import warn

if TYPE_CHECKING:
    import xarray as xr

study_options = with_options(
    click.argument("file", type=SOURCE, nargs=-1),
    click.option(
        "--example", metavar="NAME", help="In place of FILE: search_simulated, guessing_simulated, ..."
    ),
    *READING.values(),
    *LABELLING.values(),
    click.option("--workers", type=int, help="Threads to use.  [default: one a core]"),
)


@click.command()
@click.option("-o", "--output", type=OUTPUT, required=True, help="The .csv or .nc file to write.")
@study_options
def label(output: Path, workers: int | None, **options: Any) -> None:
    """Label each decision in FILE Pareto or not, and add its history.

    \b
    Example:
      decisionstats label clicks.csv --location x,y --bounds 0:800,0:600 -o labels.csv
    """
    if output.suffix.lower() not in (".csv", ".nc"):
        raise click.ClickException(f"Labels are written as .csv or .nc; name the file {output.stem}.csv.")
    read = _read(output, options)

    from decisionstats.dataset.history import add_history
    from decisionstats.dataset.storage.netcdf import save
    from decisionstats.dataset.storage.own_columns import in_own_columns
    from decisionstats.dataset.storage.tables import write_csv
    from decisionstats.pareto import label_pareto
    from decisionstats.pareto.settings import Settings

    ds = add_history(label_pareto(read, workers=workers, **given(options, LABELLING)))
    if output.suffix.lower() == ".nc":
        save(ds, output)
    else:
        write_csv(in_own_columns(ds, read.encoding, given(options, READING)), output)
    click.echo(f"Wrote {output}, with labels for {int(ds['pareto'].count()):,} decisions.")
    click.echo(f"Settings: {Settings.of(ds, {}).describe()}")


@click.command()
@click.option(
    "-o", "--output", type=OUTPUT, default="report.html", show_default=True, help="The page to write."
)
@study_options
@with_options(*GUESSING.values())
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="A column whose groups are compared. Repeat it for several."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds every resample.")
def report(output: Path, workers: int | None, by: tuple[str, ...], seed: int, **options: Any) -> None:
    """Analyse the search, bandit or guessing study in FILE, and write one web page.

    \b
    Examples:
      decisionstats report clicks.csv --location x,y --bounds 0:800,0:600 --by group
      decisionstats report pulls.csv --choice arm --score reward
      decisionstats report guesses.csv --low 1 --high 1000
      decisionstats report --example search_simulated
    """
    from decisionstats.dataset.names import RENAMED
    from decisionstats.reporting.page import Origin, page_path, write_report
    from decisionstats.reporting.parts import kept_notes
    from decisionstats.reporting.study import call

    page_path(output)
    notes: list[Any] = []
    try:
        with kept_notes(notes):
            ds, lines = _read(output, options), [_reading_line(options)]
            names = _by_names(ds, by)
            for name in names:
                if name not in ds and (dim := ds.encoding.get(RENAMED, {}).get(name)):
                    # The page then calls the groups as the user's table does.
                    ds = ds.assign({name: ds[dim]})
                    lines.append(f"ds[{name!r}] = ds[{dim!r}]")
            if labelling := given(options, LABELLING):
                from decisionstats.pareto import label_pareto

                ds = label_pareto(ds, workers=workers, **labelling)
                lines.append(f"ds = {call('label_pareto', 'ds', **labelling)}")
            if guessing := given(options, GUESSING):
                from decisionstats.maps import split_ratios

                ds = split_ratios(ds, **guessing)
                lines.append(f"ds = {call('split_ratios', 'ds', **guessing)}")
    finally:
        warn(*notes)
    origin = Origin(lines, notes, in_options)
    click.echo(f"Wrote {write_report(ds, output, names, seed, workers, origin)}.")


def _by_names(ds: "xr.Dataset", by: tuple[str, ...]) -> list[str]:
    """The columns of --by, which are found in any letter case, as those of the other options are."""
    from decisionstats.dataset.frames import column_names
    from decisionstats.dataset.names import RENAMED
    from decisionstats.dataset.reading.files.cells import header_key
    from decisionstats.dataset.reading.tables.columns import RESERVED
    from decisionstats.dataset.schema import DIMS

    known = column_names(ds)
    spellings = {
        header_key(former): former if name in DIMS and former not in RESERVED else name
        for former, name in ds.encoding.get(RENAMED, {}).items()
    }
    spellings |= {header_key(name): str(name) for name in known}
    # One --by may list several columns, unless the comma is part of a column's name.
    typed = [name for own in by for name in ([own] if header_key(own) in spellings else own.split(","))]
    names = [name if name in known else spellings.get(header_key(name), name.strip()) for name in typed]
    return list(dict.fromkeys(names))


def _reading_line(options: dict[str, Any]) -> str:
    """What `_read` does, as Python."""
    from decisionstats.reporting.study import call

    if options["example"] is not None:
        return f"ds = {call('load_dataset', repr(options['example']))}"
    files, reading = [file.as_posix() for file in options["file"]], given(options, READING)
    return f"ds = {call('read_decisions', repr(files if files[1:] else files[0]), **reading)}"


def _read(output: Path, options: dict[str, Any]) -> "xr.Dataset":
    file, example, reading = options["file"], options["example"], given(options, READING)
    if bool(file) == (example is not None):
        raise click.UsageError("Give a FILE, or --example with a name such as search_simulated.")
    if not output.parent.is_dir():
        raise click.ClickException(f"There is no folder {output.parent}; create it, or choose another.")
    if example is not None:
        if reading:
            raise click.UsageError("An example is ready to use; leave out the options for reading a file.")
        from decisionstats.dataset.examples.studies import load_dataset

        return load_dataset(example)
    return read_sources(file, output, reading)
