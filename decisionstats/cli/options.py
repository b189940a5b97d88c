"""The options that mirror `read_decisions` and `label_pareto`.

An option that is not given stays None and is not passed on, so each default stands once, in the library.
"""

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]


def comma_list(ctx: click.Context, param: click.Parameter, given: str | None) -> list[str] | None:
    """An option's value a,b as a list."""
    return None if given is None else [name.strip() for name in given.split(",")]


def _box(written: str) -> list[tuple[float, float]]:
    try:
        return [(float(low), float(high)) for low, high in (pair.split(":") for pair in written.split(","))]
    except ValueError:
        raise click.BadParameter(
            f"write LOW:HIGH for each axis, as in 0:800,0:600, or the word benchmark; not {written!r}."
        ) from None


def _bounds(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    if len(given) == 1 and "=" not in given[0]:
        return "benchmark" if given[0].lower() == "benchmark" else _box(given[0])
    if not all("=" in written for written in given):
        raise click.BadParameter("give one box for all, or one for each function as in easy=0:1,0:1.")
    return {name: _box(box) for name, _, box in (written.rpartition("=") for written in given)} or None


def _tiles(ctx: click.Context, param: click.Parameter, given: str | None) -> Any:
    if given is None:
        return None
    if given.lower() == "none":
        return False
    try:
        counts = [int(count) for count in given.lower().replace("x", ",").split(",")]
    except ValueError:
        raise click.BadParameter(f"write 8, or 8,6 for each axis, or the word none; not {given!r}.") from None
    return counts if len(counts) > 1 else counts[0]


def _column_option(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}", callback=comma_list, metavar="COLUMN,...", help=text)


READING = {
    "user": _column_option("user", "Who decided.  [default: user]"),
    "one_user": click.option("--one-user", is_flag=True, help="One person made all the decisions."),
    "function": _column_option("function", "Which of the user's games.  [default: function, or one game]"),
    "one_game": click.option("--one-game", is_flag=True, help="Each user played one game."),
    "iteration": _column_option("iteration", "The decision's number in its game.  [default: iteration]"),
    "row_order": click.option(
        "--row-order", is_flag=True, help="Number each game's rows in the file's order."
    ),
    "location": _column_option("location", "Where the user clicked, one column an axis, such as x,y."),
    "score": click.option("--score", metavar="COLUMN", help="What the click scored.  [default: score]"),
    "bounds": click.option(
        "--bounds",
        multiple=True,
        callback=_bounds,
        metavar="BOX",
        help="The search space: 0:800,0:600; or easy=0:1,0:1 once for each function; or benchmark.",
    ),
    "choice": click.option("--choice", metavar="COLUMN", help="The chosen option, in place of a location."),
    "offered": _column_option("offered", "The options on offer, where they vary."),
    "tiles": click.option(
        "--tiles",
        callback=_tiles,
        metavar="N,...",
        help="A board's tiles along each axis, or none for a continuous field.  [default: from the clicks]",
    ),
    "reach": click.option("--reach", type=float, help="The longest step allowed, in the clicks' units."),
    "given": click.option(
        "--given", type=int, help="How many of a game's first rows were shown, not chosen."
    ),
    "people": click.option(
        "--people",
        type=click.Path(exists=True, dir_okay=False),
        help="A table with one row a person, such as ages, to join by user.",
    ),
    "maximize": click.option(
        "--maximize/--minimize",
        default=None,
        help="Whether higher or lower scores are better.  [default: higher]",
    ),
    "number_games": click.option(
        "--number-games",
        is_flag=True,
        default=None,
        help="Number each user's games, if each has its own name.",
    ),
    "names": _column_option("names", "The columns' names, for files without a header."),
    "decimal": click.option("--decimal", metavar="MARK", help="The decimal mark, if the file is ambiguous."),
    "encoding": click.option(
        "--encoding", help="If neither UTF-8 nor Windows-1252, and without a byte-order mark."
    ),
    "sheet": click.option("--sheet", help="The workbook's sheet, if several could hold the data."),
}
LABELLING = {
    "convention": click.option("--convention", metavar="NAME", help="scale_free (default) or paper."),
    "kernels": click.option(
        "--kernels",
        callback=comma_list,
        metavar="NAME,...",
        help="Of squared_exponential, exponential, power_exponential, matern32, matern52.  [default: all]",
    ),
    "uncertainty": click.option(
        "--uncertainty", metavar="NAME", help="inverse_distance (default), sd or entropy."
    ),
    "threshold": click.option("--threshold", type=float, help="Largest squared distance.  [default: 1e-4]"),
    "candidates": click.option("--candidates", type=int, help="Grid cells an axis.  [default: 30]"),
    "warmup": click.option("--warmup", type=int, help="First decisions with no label.  [default: 3]"),
    "prior": click.option("--prior/--no-prior", default=None, help="The fit's weak prior.  [default: prior]"),
}
GUESSING = {
    "low": click.option("--low", type=int, help="Guessing: the lowest candidate.  [default: column low]"),
    "high": click.option("--high", type=int, help="Guessing: the highest candidate.  [default: column high]"),
    "feedback": click.option("--feedback", metavar="NAME", help="Guessing: bigger or higher_lower."),
    **{
        name: click.option(f"--{name}", metavar="COLUMN", help=f"Guessing: each {name}.  [default: {name}]")
        for name in ("guess", "question", "answer", "target")
    },
}


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Add these options to a command, in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def given(options: dict[str, Any], group: dict[str, Any]) -> dict[str, Any]:
    """The library's keywords for the options of `group` that the user gave."""
    keywords = {name: options[name] for name in group if options[name] is not None}
    for flag, column in (("one_user", "user"), ("one_game", "function"), ("row_order", "iteration")):
        if keywords.pop(flag, False):
            if column in keywords:
                raise click.UsageError(f"Give --{column} or --{flag.replace('_', '-')}, not both.")
            keywords[column] = None
    return keywords
