"""A second table, with one row a person, joined to a study by user."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.names import renaming_note
from decisionstats.dataset.reading.cube import Cube
from decisionstats.dataset.reading.files.cells import Cells, Form, distinct_names, header_key
from decisionstats.dataset.reading.notation import Notation
from decisionstats.dataset.reading.places import Ids, identify
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.sources import read_source
from decisionstats.dataset.reading.tables.columns import ID_COLUMNS, find_parts
from decisionstats.dataset.reading.tables.table import Table
from decisionstats.dataset.reading.values import as_text
from decisionstats.dataset.schema import task_variables
from decisionstats.errors import DataError, Keyword, Note
from decisionstats.results import counted, listed


def join_people(
    ds: xr.Dataset, people: Any, user: list[str], encoding: str | None, decimal: str | None
) -> tuple[xr.Dataset, list[Note]]:
    """The dataset with the table's other columns on user, and notes on the ids that found no match."""
    try:
        cells = read_source(people, {"user": [*user, "user", *ID_COLUMNS]}, Form(encoding=encoding))
        table, ids = _open(cells, user, decimal)
    except DataError as error:
        raise DataError("In the table of ", Keyword("people"), ": ", error.message) from error
    users, named = ds.indexes["user"], pd.Index(ids.names)[ids.codes]
    places = users.get_indexer(named)
    matched = places >= 0
    if not matched.any():
        raise DataError(
            "No id in ", Keyword("people"), f" ({_some(named)}) is one of the users ({_some(users)}). Write "
            "them alike: ids are text, so 007 is not 7.",
        )  # fmt: skip
    one_each = np.zeros(matched.sum(), np.int64)
    cube = Cube(Ids(places[matched], users.tolist()), Ids(one_each, ["1"]), one_each)
    own = [*task_variables(ds), *map(str, ds.coords), *(ds["axis"].to_numpy() if "axis" in ds.coords else ())]
    if "option" in ds.coords:
        own += ["choice", "offered"]
    names = table.parts.extras(list(table.frame.columns), own)
    added = {}
    for source, name in names.items():
        variable = cube.variable(table.extra(source)[matched], ("user",), source)
        if name in ds and source not in table.parts.user:
            _require_agreement(ds, name, variable)
        added[name] = variable
    notes = _unmatched_notes(users.difference(named, sort=False), named[~matched])
    if displaced := {source: name for source, name in names.items() if name.startswith(f"{source}_original")}:
        notes.append(renaming_note(displaced))
    return ds.assign({name: variable for name, variable in added.items() if name not in ds}), notes


def _open(cells: Cells, user: list[str], decimal: str | None) -> tuple[Table, Ids]:
    names = list(cells.frame.columns)
    keys = [header_key(name) for name in names]
    if not user or not {header_key(name) for name in user} <= set(keys):
        # The study may have its ids from file names, or under another heading.
        likely = [name for name, key in zip(names, keys, strict=True) if key in ("user", *ID_COLUMNS)]
        user = likely if len(likely) == 1 else user or ["user"]
    problems, frame = Problems(cells.frame.index), cells.frame.set_axis(distinct_names(names), axis=1)
    if missing := [name for name in user if header_key(name) not in keys]:
        raise DataError(f"There is no column {missing[0]!r}. Give the column of ids that name.")
    parts = find_parts(names, {"user": user, "location": []}, problems)
    ids = identify(frame, parts.user, "user", cells.typed, problems)
    problems.add_rows(
        pd.Series(ids.codes).duplicated(keep=False).to_numpy() & (ids.codes >= 0),
        "An id is repeated",
        "Keep one row a person.",
        pd.Series([*ids.names, ""]).iloc[ids.codes],
    )
    if frame.empty:
        problems.add("There are no rows.")
    problems.raise_any()
    return Table(frame, cells.typed, parts, Notation.of(frame, [], cells.separator, decimal), problems), ids


def _require_agreement(ds: xr.Dataset, name: str, theirs: xr.Variable) -> None:
    rows = as_frame(ds, ["user", name])
    stated = as_text(pd.Series(theirs.to_numpy()[ds.indexes["user"].get_indexer(rows["user"])], dtype=object))
    differs = stated.notna() & (stated != as_text(rows[name]))
    if differs.any():
        raise DataError(
            f"Column {name!r} is in the study and in ",
            Keyword("people"),
            f", and they differ for {_some(pd.Index(rows['user'][differs].unique()))}. Rename or remove one.",
        )


def _unmatched_notes(without_row: pd.Index, without_decisions: pd.Index) -> list[Note]:
    notes = []
    if len(without_row):
        words = f" has no row for {counted(len(without_row), 'user')}: {_some(without_row)}. "
        notes.append(Note(Keyword("people"), words, "Their values are missing.", kind="unmatched"))
    if len(without_decisions):
        words = (
            f" has {counted(len(without_decisions), 'id')} without decisions: {_some(without_decisions)}. "
        )
        notes.append(Note(Keyword("people"), words, "They are left out.", kind="unmatched"))
    return notes


def _some(ids: pd.Index) -> str:
    return listed(map(repr, ids), len(ids))
