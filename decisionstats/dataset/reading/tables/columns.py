"""Which column of a table plays which part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from decisionstats.dataset.reading.files.cells import header_key
from decisionstats.dataset.reading.problems import FILE_AND_ROW, Problems
from decisionstats.dataset.schema import BOUNDS, DIMS, RECORDED, SETTING, spare_name
from decisionstats.errors import Keyword, Message
from decisionstats.results import listed

Columns = str | Sequence[str] | Mapping[Any, str] | None

PARTS = (*DIMS, "location", "score", "choice", "offered")
# What studies call the column that names the person.
ID_COLUMNS = (
    *("id", "pid", "participant", "participant_id", "participant_private_id", "prolific_pid", "worker_id"),
    *("subject", "subject_id", "subject_nr", "subj", "subjid", "player", "user_id", "username", "workerid"),
)
RESERVED = (*DIMS, *BOUNDS, RECORDED, "axis", "kernel", "location", "score")
# Columns that other functions look for. They are found in any letter case, and have a value a decision.
PER_DECISION = (
    *("pareto", "pareto_cell", "habit", "chance", "front_distance", "dominated"),
    *("ratio", "guess", "question", "answer"),
)
PER_GAME = ("target", "low", "high")

_WITHOUT = {
    "user": Message(" or pass ", Keyword("user", None), " if one person made all decisions"),
    "iteration": Message(
        " or pass ", Keyword("iteration", None), " to number each game's rows in their order"
    ),
}


def as_list(columns: Columns) -> list[str]:
    """The names given for one part. Repeats stay, so that they can be reported."""
    if columns is None:
        return []
    if isinstance(columns, Mapping):
        columns = list(columns.values())
    return [str(name) for name in ([columns] if isinstance(columns, str | int) else columns)]


@dataclass(frozen=True)
class Parts:
    """The table's own names of the columns that play each part."""

    user: list[str]
    function: list[str]
    iteration: list[str]
    location: list[str]
    score: list[str]
    choice: list[str]
    offered: list[str]
    axes: list[str]  # The location's columns as the caller spelled them.
    lower: list[str]
    upper: list[str]
    maximize: list[str]
    settings: dict[str, str]  # The columns that `to_frame` wrote, by the setting that they hold.

    @property
    def decision(self) -> list[str]:
        """The columns that say what was decided, and what came of it."""
        return self.location + self.choice + self.score

    def renamed(self) -> dict[str, str]:
        """The new name of each column that now goes by the name of its part."""
        columns = {part: getattr(self, part) for part in (*DIMS, "score", "choice")}
        return {names[0]: part for part, names in columns.items() if len(names) == 1 and names != [part]}

    def extras(self, names: list[str], own: list[str]) -> dict[str, str]:
        """The variable's name for each other column. The parts of a composite id are among them."""
        ids = [columns[0] for columns in (self.user, self.function, self.iteration) if len(columns) == 1]
        used = {*ids, *self.decision, *self.lower, *self.upper, *self.maximize, *self.settings.values()}
        if self.offered == ["offered"]:
            used.add("offered")
        others = [name for name in names if name not in used]
        reserved = {*RESERVED, *own, *self.axes}
        taken, variables = {*reserved, *others}, {}
        for name in others:
            key = header_key(name)
            # netCDF and Zarr take a slash for a folder.
            wanted = key if key in PER_DECISION + PER_GAME else name.replace("/", "_")
            keeps_name = wanted == name and name not in reserved
            variables[name] = name if keeps_name else spare_name(wanted, taken)
            taken.add(variables[name])
        return variables

    def displaced(self, variables: dict[str, str], own: list[str]) -> dict[str, str]:
        """The other columns whose names now mean something else, unless the caller asked for just that."""
        meant = {name for name in (*RESERVED, *own) if name not in getattr(self, name, ())}
        meant -= {dim for dim in DIMS if not getattr(self, dim)}
        return {source: name for source, name in variables.items() if source in meant}


def find_parts(names: list[str], wanted: dict[str, Columns], problems: Problems) -> Parts:
    """Find the `wanted` columns among `names`. Those that are missing or doubled go to `problems`."""
    keys = [header_key(name) for name in names]
    by_key: dict[str, list[str]] = {}
    for name, key in zip(names, keys, strict=True):
        by_key.setdefault(key, []).append(name)

    def matching(name: str) -> list[str]:
        alike = by_key.get(header_key(name), [])
        return [known for known in alike if known == name] or alike

    def find(part: str, name: str) -> list[str]:
        found = matching(name)
        if len(found) > 1:
            problems.add(
                f"{len(found)} columns are called {name!r}. Rename all but the one that is the {part}."
            )
        if not found:
            close = get_close_matches(header_key(name), keys, n=1, cutoff=0.7)
            hint = f"Did you mean {names[keys.index(close[0])]!r}? " if close else ""
            shown = listed([repr(name[:40]) for name in names], most=30)
            remedy = Keyword(part), f" to one of {shown}", _WITHOUT.get(part, "")
            if part == "user" and problems.labels.names == FILE_AND_ROW:
                remedy = *remedy[:2], Message(", or pass ", Keyword("user", "file"), " for the files' names")
            problems.add(f"There is no column {name!r}. {hint}Set ", *remedy, ".")
        return found if len(found) == 1 else []

    asked = {part: as_list(wanted.get(part)) for part in PARTS}
    if wanted["location"] is None and not asked["choice"]:
        asked["location"] = [name for name in names if all(matching(f"{side}_{name}") for side in BOUNDS)]
    known = ["reach", "given", "options", "offered", *(f"tiles_{axis}" for axis in asked["location"])]
    settings = {name: column for name in known for column in matching(SETTING + name)}
    if "options" in settings and not asked["location"]:
        asked["choice"] = asked["choice"] or ["choice"]
        asked["offered"] = asked["offered"] or matching(SETTING + "offered")
    for part in ("function",) if asked["location"] else ("function", "score"):
        if asked[part] == [part] and not matching(part):
            asked[part] = []
    _check_request(asked, problems)
    found = {part: [column for name in asked[part] for column in find(part, name)] for part in asked}
    sides = {
        side: [column for axis in asked["location"] for column in matching(f"{side}_{axis}")]
        for side in BOUNDS
    }
    if any(len(columns) != len(asked["location"]) for columns in sides.values()):
        sides = {side: [] for side in BOUNDS}
    return Parts(
        **found, **sides, axes=asked["location"], maximize=matching("maximize")[:1], settings=settings
    )


def _check_request(asked: dict[str, list[str]], problems: Problems) -> None:
    for part in ("score", "choice"):
        if (count := len(asked[part])) > 1:
            problems.add(Keyword(part), f" names {count} columns, but a decision has one {part}. Choose one.")
    if len(set(asked["location"])) < len(asked["location"]):
        problems.add(
            Keyword("location", asked["location"]), " names a column twice. Give each axis its own column."
        )
    if asked["choice"] and asked["location"]:
        problems.add(
            "A decision is a click or a named option. Pass ",
            Keyword("location"),
            " or ",
            Keyword("choice"),
            ".",
        )
    if asked["offered"] and not asked["choice"]:
        problems.add(Keyword("offered"), " needs ", Keyword("choice"), ", the column of the chosen option.")
