"""The commands that collect decisions with a web game and export them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from decisionstats.cli.options import with_options
from decisionstats.cli.paths import INPUT, OUTPUT, require_not_input


def _questions(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[Any] | None:
    questions = []
    for written in given:
        name, equals, rest = written.partition("=")
        if not equals:
            raise click.BadParameter('write it as "age=How old are you?" or "hand=Which hand?|left|right".')
        text, *choices = rest.split("|")
        questions.append({"name": name, "text": text, "choices": choices})
    return questions or None


def _names(ctx: click.Context, param: click.Parameter, given: str | None) -> list[str] | None:
    return None if given is None else given.split(",")


# The options of both games. Settings have no default here, so that a restart keeps the stored ones.
_study_options = with_options(
    click.option("--db", type=OUTPUT, required=True, help="The study's file: created if new, else resumed."),
    click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on."),
    click.option(
        "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
    ),
    click.option("--opening", help="Plain text for the first page, in place of the standard instructions."),
    click.option(
        "--question",
        "questions",
        multiple=True,
        callback=_questions,
        metavar="NAME=TEXT[|CHOICE...]",
        help="Ask about the player before the game. May be repeated.",
    ),
    click.option("--completion-code", help="One code for everyone.  [default: a random one each]"),
)


@click.group()
def play() -> None:
    """Serve a web game and store its players' decisions."""


@play.command()
@_study_options
@click.option("--functions", callback=_names, metavar="NAME,...", help="One round each.  [default: all ten]")
@click.option("--budget", type=int, help="Shots on each function.  [default: 20]")
def search(**options: Any) -> None:
    """Players click a blank field in search of its highest score."""
    _serve("search", **options)


@play.command()
@_study_options
@click.option("--low", type=int, help="The lowest number that may be hidden.  [default: 1]")
@click.option("--high", type=int, help="The highest.  [default: 1000]")
@click.option("--rounds", type=int, help="Numbers for each player to find.  [default: 1]")
def guess(**options: Any) -> None:
    """Players find a hidden number by asking "bigger?" and "equal?"."""
    _serve("guess", **options)


def _serve(kind: str, db: Path, host: str, port: int, **settings: Any) -> None:
    try:
        from decisionstats.games.server import serve
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f'The games need {error.name}. In your clone of decisionstats, run: pip install ".[games]"'
        ) from error

    def announce(url: str) -> None:
        click.echo(f"The {kind} game is at {url} and is stored in {db}. Stop it with Ctrl+C.")

    with suppress(KeyboardInterrupt):
        serve(
            db,
            kind,
            {name: value for name, value in settings.items() if value is not None},
            host,
            port,
            announce,
        )


@click.command()
@click.argument("study", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="The CSV file to write.  [default: STUDY with .csv]")
def export(study: Path, output: Path | None) -> None:
    """Write the decisions in STUDY to a CSV file. The game may still be running."""
    from decisionstats.dataset.frames import to_frame
    from decisionstats.dataset.reading.decisions import read_decisions
    from decisionstats.dataset.storage.tables import write_csv

    if output is None:
        output = study.with_suffix(".csv")
        if output.exists():
            raise click.ClickException(f"{output} exists. To replace it, add: -o {output}")
    require_not_input(output, study)
    if output.suffix.lower() != ".csv":
        raise click.ClickException(f"The export is a CSV file; name it {output.stem}.csv.")
    frame = to_frame(read_decisions(study), settings=True)
    write_csv(frame, output)
    click.echo(f"Wrote {len(frame):,} decision(s) by {frame['user'].nunique():,} player(s) to {output}.")
