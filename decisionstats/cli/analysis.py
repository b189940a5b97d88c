"""The commands that label a study and report on it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decisionstats.cli.options import GUESSING, LABELLING, READING, given, with_options
from decisionstats.cli.paths import OUTPUT, SOURCE, read_sources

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
    ds = _read(output, options)

    from decisionstats.dataset.frames import to_frame
    from decisionstats.dataset.history import add_history
    from decisionstats.dataset.storage.netcdf import save
    from decisionstats.dataset.storage.tables import write_csv
    from decisionstats.pareto import label_pareto
    from decisionstats.pareto.settings import Settings

    ds = add_history(label_pareto(ds, workers=workers, **given(options, LABELLING)))
    if output.suffix.lower() == ".nc":
        save(ds, output)
    else:
        write_csv(to_frame(ds, settings=True), output)
    click.echo(f"Wrote {output}, with labels for {int(ds['pareto'].count()):,} decisions.")
    click.echo(f"Settings: {Settings.of(ds, {}).describe()}")


@click.command()
@click.option(
    "-o", "--output", type=OUTPUT, default="report.html", show_default=True, help="The page to write."
)
@study_options
@with_options(*GUESSING.values())
@click.option("--by", metavar="COLUMN", help="A condition whose groups get their own rates or maps.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds every resample.")
def report(output: Path, workers: int | None, by: str | None, seed: int, **options: Any) -> None:
    """Analyse the search or guessing study in FILE, and write one web page.

    \b
    Examples:
      decisionstats report clicks.csv --location x,y --bounds 0:800,0:600
      decisionstats report guesses.csv --low 1 --high 1000
      decisionstats report --example search_simulated
    """
    os.environ["MPLBACKEND"] = "Agg"
    from decisionstats.reporting import page

    page.page_path(output)
    ds = _read(output, options)
    if labelling := given(options, LABELLING):
        from decisionstats.pareto import label_pareto

        ds = label_pareto(ds, workers=workers, **labelling)
    if guessing := given(options, GUESSING):
        from decisionstats.maps import split_ratios

        ds = split_ratios(ds, **guessing)
    click.echo(f"Wrote {page.report(ds, output, by=by, rng=seed, workers=workers)}.")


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
