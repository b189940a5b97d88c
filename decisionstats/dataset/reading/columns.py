"""Which column of a table plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from decisionstats.dataset.reading.files import header_key
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.schema import BOUNDS, DIMS, RECORDED, spare_name

Columns = str | Sequence[str] | None

RESERVED = (*DIMS, *BOUNDS, RECORDED, "axis", "kernel", "location", "score")
# Columns that other functions look for. They are found in any letter case, and have a value a decision.
PER_DECISION = ("pareto", "chance", "distance", "dominated", "ratio", "guess", "question", "answer")
PER_GAME = ("target", "low", "high")

_WITHOUT = {
    "user": " or pass user=None if one person made all decisions",
    "iteration": " or pass iteration=None to number each game's rows in their order",
}


def as_list(columns: Columns) -> list[str]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)


@dataclass(frozen=True)
class Parts:
    """The table's own names of the columns that play each part."""

    user: list[str]
    function: list[str]
    iteration: list[str]
    location: list[str]
    score: list[str]
    axes: list[str]  # The location's columns as the caller spelled them.
    lower: list[str]
    upper: list[str]
    maximize: list[str]

    def extras(self, names: list[str]) -> dict[str, str]:
        """The variable's name for each other column. The parts of a composite id are among them."""
        ids = [columns[0] for columns in (self.user, self.function, self.iteration) if len(columns) == 1]
        used = {*ids, *self.location, *self.score, *self.lower, *self.upper, *self.maximize}
        others = [name for name in names if name not in used]
        variables: dict[str, str] = {}
        for name in others:
            # netCDF and Zarr take a slash for a folder.
            wanted = (
                header_key(name) if header_key(name) in PER_DECISION + PER_GAME else name.replace("/", "_")
            )
            taken = {*RESERVED, *self.axes, *variables.values(), *others} - ({name} - {*RESERVED, *self.axes})
            variables[name] = spare_name(wanted, taken)
        return variables


def find_parts(names: list[str], wanted: dict[str, Columns], problems: Problems) -> Parts:
    """Find the `wanted` columns among `names`. Those that are missing or doubled go to `problems`."""
    keys = [header_key(name) for name in names]

    def matching(name: str) -> list[str]:
        return [known for known in names if known == name] or [
            known for known, key in zip(names, keys, strict=True) if key == header_key(name)
        ]

    def find(part: str, name: str) -> list[str]:
        found = matching(name)
        if len(found) > 1:
            problems.add(
                f"{len(found)} columns are called {name!r}. Rename all but the one that is the {part}."
            )
        if not found:
            close = get_close_matches(header_key(name), keys, n=1, cutoff=0.7)
            hint = f"Did you mean {names[keys.index(close[0])]!r}? " if close else ""
            problems.add(
                f"There is no column {name!r}. {hint}"
                f"Set {part}= to one of {_some(names)}{_WITHOUT.get(part, '')}."
            )
        return found if len(found) == 1 else []

    asked = {part: [str(name) for name in as_list(columns)] for part, columns in wanted.items()}
    if wanted["location"] is None:
        asked["location"] = [name for name in names if all(matching(f"{side}_{name}") for side in BOUNDS)]
    for part in ("function",) if asked["location"] else ("function", "score"):
        if asked[part] == [part] and not matching(part):
            asked[part] = []
    if len(asked["score"]) > 1:
        problems.add(f"score= names {len(asked['score'])} columns, but a decision has one score. Choose one.")
    if len(set(asked["location"])) < len(asked["location"]):
        problems.add(f"location={asked['location']} names a column twice. Give each axis its own column.")
    found = {part: [column for name in asked[part] for column in find(part, name)] for part in asked}
    sides = {
        side: [column for axis in asked["location"] for column in matching(f"{side}_{axis}")]
        for side in BOUNDS
    }
    if any(len(columns) != len(asked["location"]) for columns in sides.values()):
        sides = {side: [] for side in BOUNDS}
    return Parts(**found, **sides, axes=asked["location"], maximize=matching("maximize")[:1])


def _some(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + ", …" * (len(names) > 30)


def distinct_names(names: list[str]) -> list[str]:
    """Number the repeats of a name: rt, rt_2."""
    taken, distinct = set(names), {}
    for name in names:
        candidate, repeat = name, 1
        while candidate in distinct or (repeat > 1 and candidate in taken):
            repeat += 1
            candidate = f"{name}_{repeat}"
        distinct[candidate] = name
    return list(distinct)
