"""The commands that collect decisions with a web game and export them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from decisionstats.cli.options import comma_list, with_options
from decisionstats.cli.paths import INPUT, OUTPUT, SOURCE, require_not_input


def _questions(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[Any] | None:
    questions = []
    for written in given:
        name, equals, rest = written.partition("=")
        if not equals:
            raise click.BadParameter('write it as "age=How old are you?" or "hand=Which hand?|left|right".')
        text, *choices = rest.split("|")
        questions.append({"name": name, "text": text, "choices": choices})
    return questions or None


def _size(ctx: click.Context, param: click.Parameter, given: str | None) -> list[int] | None:
    if given is None:
        return None
    across, by, up = given.lower().replace("×", "x").partition("x")
    try:
        return [int(across), int(up if by else across)]
    except ValueError:
        raise click.BadParameter(f"write 8, or 8x6 for the tiles across and up; not {given!r}.") from None


def _scale(ctx: click.Context, param: click.Parameter, given: str | None) -> list[float] | None:
    if given is None:
        return None
    low, _, high = given.partition(":")
    try:
        return [float(low), float(high)]
    except ValueError:
        raise click.BadParameter(f"write LOW:HIGH, as in 0:100; not {given!r}.") from None


def _boards(ctx: click.Context, param: click.Parameter, given: Path | None) -> dict[str, Any] | None:
    if given is None:
        return None
    with _games_extra():
        from decisionstats.games.board_files import read_boards
    return read_boards(given.expanduser())


def _conditions(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
    """Each condition's own settings, read as the options of the same names are."""
    options = {option.name: option for option in ctx.command.params if not getattr(option, "multiple", False)}
    conditions: dict[str, dict[str, Any]] = {}
    for written in given:
        name, colon, change = written.partition(":")
        if not re.fullmatch(r"\w[\w.-]{0,39}", name := name.strip()):
            raise click.BadParameter(f"give each condition on its own, named by one word; not {name!r}.")
        own = conditions.setdefault(name, {})
        if colon:
            setting, equals, value = change.partition("=")
            setting = setting.strip(" -").replace("-", "_")
            if not equals or setting not in options or setting in own:
                raise click.BadParameter(
                    f"write NAME:SETTING=VALUE, once for each option that it sets; not {written!r}."
                )
            own[setting] = options[setting].process_value(ctx, value)
    return conditions or None


# The options of every game. They have no default here, so that a restart keeps the stored ones.
_study_options = with_options(
    click.option("--db", type=OUTPUT, required=True, help="The study's file: created if new, else resumed."),
    click.option("--host", help="The address to listen on.  [default: the study's last, or 127.0.0.1]"),
    click.option(
        "--port", type=click.IntRange(0, 65535), help="0 picks one.  [default: the study's last, or 8000]"
    ),
    click.option("--opening", help="Plain text for the first page, in place of the standard instructions."),
    click.option("--instructions", help="Plain text for a second page, which may differ by condition."),
    click.option(
        "--question",
        "questions",
        multiple=True,
        callback=_questions,
        metavar="NAME=TEXT[|CHOICE...]",
        help="Ask about the player before the game. May be repeated.",
    ),
    click.option("--completion-code", help="One code for everyone.  [default: a random one each]"),
    click.option("--return-url", help="A link for finishers. {code} and {participant} are filled in."),
    click.option("--id-parameter", help="The link's parameter that must hold the participant's id."),
    click.option(
        "--condition",
        "conditions",
        multiple=True,
        callback=_conditions,
        metavar="NAME[:SETTING=VALUE]",
        help="A condition between players, as in short:rounds=2. Repeat it for each condition and setting.",
    ),
)


@click.group()
def play() -> None:
    """Serve a web game and store its players' decisions."""


@play.command()
@_study_options
@click.option(
    "--functions", callback=comma_list, metavar="NAME,...", help="One round each.  [default: all ten]"
)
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


@play.command()
@_study_options
@click.option("--size", callback=_size, metavar="N[xM]", help="Tiles across and up.  [default: 8]")
@click.option("--length-scale", type=float, help="Smoothness of random boards, in tiles.  [default: 2]")
@click.option(
    "--boards",
    type=SOURCE,
    callback=_boards,
    help="A table of board, x, y and value.  [default: random boards]",
)
@click.option("--rounds", type=int, help="Boards for each player.  [default: 10]")
@click.option("--clicks", type=int, help="Clicks on each board.  [default: 20]")
@click.option("--noise", type=float, help="The SD of a tile's score.  [default: a hundredth of the scale]")
@click.option("--scale", callback=_scale, metavar="LOW:HIGH", help="What the colours span.  [default: 0:100]")
@click.option("--reveal/--no-reveal", default=None, help="Show one tile at the start.  [default: reveal]")
def board(**options: Any) -> None:
    """Players earn points by clicking the tiles of a board."""
    _serve("board", **options)


@contextmanager
def _games_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f'The games need {error.name}. In your clone of decisionstats, run: pip install ".[games]"'
        ) from error


def _serve(kind: str, db: Path, host: str | None, port: int | None, **settings: Any) -> None:
    with _games_extra():
        from decisionstats.games.server import serve

    given = {name: value for name, value in settings.items() if value is not None}
    with suppress(KeyboardInterrupt):
        serve(db, kind, given, host, port, click.echo)


@click.command()
@click.argument("study", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="The CSV file to write.  [default: STUDY with .csv]")
def export(study: Path, output: Path | None) -> None:
    """Write the decisions in STUDY to a CSV file. The game may still be running."""
    from decisionstats.dataset.frames import to_frame
    from decisionstats.dataset.reading.decisions import read_decisions
    from decisionstats.dataset.storage.tables import write_csv
    from decisionstats.dataset.task import given_of

    if output is None:
        output = study.with_suffix(".csv")
        if output.exists():
            raise click.ClickException(f"{output} exists. To replace it, add: -o {output}")
    require_not_input(output, study)
    if output.suffix.lower() != ".csv":
        raise click.ClickException(f"The export is a CSV file; name it {output.stem}.csv.")
    ds = read_decisions(study)
    frame = to_frame(ds, settings=True)
    write_csv(frame, output)
    decisions = (frame["iteration"] > given_of(ds)).sum()
    click.echo(f"Wrote {decisions:,} decision(s) by {frame['user'].nunique():,} player(s) to {output}.")
