"""Names of columns as callers give them, and the one error for a name that does not exist."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from decisionstats.errors import DataError, Keyword, Message, Note

MOST_LISTED = 30
# The key of a dataset's `encoding` that maps the table's names to the dataset's, such as z to score. It only
# serves messages; as an attribute it would keep studies with other column names from being joined.
RENAMED = "renamed_columns"
# The key there of the table's own number for a decision less its iteration: one number, or one a decision.
COUNTER_SHIFT = "counter_shift"
MADE_BY = {
    "label_pareto": ("pareto", "pareto_cell", "habit", "chance", "front_distance", "dominated"),
    "add_history": ("acr", "total_reward", "best", "stall", "acr_scaled", "previous_score", "score_change"),
    "add_movement": (
        *("step", "from_best", "nearest", "from_centre", "turn"),
        *("repeat", "visited", "times_chosen", "n_unique"),
    ),
    "split_ratios": ("ratio",),
}
READ_BY = {"location": "location", "score": "score", "lower": "bounds", "upper": "bounds", "choice": "choice"}


class Renamed(str):
    """A column's name that remembers what the study's table called it, for the error on the old name."""

    formerly: str


def with_former_names(names: Iterable[Hashable], encoding: Mapping[Hashable, Any]) -> list[str]:
    """The names of a dataset's columns; those that reading changed are `Renamed`."""
    renamed = {}
    for former, name in encoding.get(RENAMED, {}).items():
        renamed[name] = Renamed(name)
        renamed[name].formerly = former
    return [renamed.get(name, str(name)) for name in names]


def as_names(given: Any) -> list[str]:
    """None, one name or several, as a list without repeats."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return list(dict.fromkeys(given))


def remedy_for_missing(name: str, known: Iterable[str], quote: Callable[[str], str] = repr) -> Message:
    """One sentence: what makes the column, or else the nearest known name, or else a list of them."""
    known, wanted = list(known), str(name).lower()
    for other in known:
        if isinstance(other, Renamed) and other.formerly.lower() == wanted:
            return Message(f"The table's {quote(other.formerly)} is now {quote(str(other))}.")
    by_lower = {str(other).lower(): str(other) for other in known}
    if "iteration" in by_lower and wanted not in by_lower:
        for function, names in MADE_BY.items():
            if name in names:
                return Message(f"Run {function} first.")
        if name in READ_BY:
            return Message("Read the study with ", Keyword(READ_BY[name]), ".")
    nearest = get_close_matches(wanted, by_lower, n=1)
    nearest += [other for other in by_lower if len(wanted) > 1 and other.startswith(wanted)]
    if nearest:
        return Message(f"Did you mean {quote(by_lower[nearest[0]])}?")
    listed = [quote(other) for other in list(by_lower.values())[:MOST_LISTED]]
    if len(by_lower) > MOST_LISTED:
        listed.append("…")
    return Message(f"There are: {', '.join(listed)}.")


def missing_column(name: str, known: Iterable[str], needed_by: str | Keyword) -> Message:
    """Says that a function or keyword needs a column that the data lack, and what to do."""
    return Message(needed_by, f" needs {name!r}, which the data lack. ", remedy_for_missing(name, known))


def require_columns(names: Iterable[str], known: Iterable[str], needed_by: str | Keyword) -> None:
    """Refuse the first of `names` that is not among `known`."""
    known = list(known)
    for name in names:
        if name not in known:
            raise DataError(missing_column(name, known, needed_by))


def renaming_note(kept_as: dict[str, str]) -> Note:
    """Says that the package took the names of some of the study's own columns."""
    moves = ", ".join(f"{name!r} is kept as {spare!r}" for name, spare in kept_as.items())
    return Note(
        f"The study's own column {moves}, since the package needs the name for a variable of its own. Use "
        "the new name in formulas, or rename the column beforehand.",
        kind="renamed",
    )
