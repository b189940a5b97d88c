"""Cells that hold arrays or objects, laid out as one row a decision."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from decisionstats.dataset.reading.files.cells import distinct_names, header_key, own_spellings
from decisionstats.dataset.reading.files.json_cells import (
    DEEPEST,
    SAMPLE,
    field_paths,
    has_arrays,
    holds_any,
    nested_sample,
    parse_cell,
)
from decisionstats.dataset.reading.files.levels import Level, as_column, explode, name_levels
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.values import MISSING_TEXT, is_blank
from decisionstats.errors import DataError, Keyword


def unnest(frame: pd.DataFrame, asked: dict[str, list[str]], axes: list[str]) -> pd.DataFrame:
    """The table with its decisions taken out of arrays and objects. A flat table comes back as it is.

    `axes` names the columns to make if the location is one column of points, such as [x, y].
    """
    levels: list[Level] = []
    for _ in range(DEEPEST):
        if axes and (split := _split_points(frame, asked["location"], axes)) is not None:
            frame, asked, axes = split, asked | {"location": axes}, []
        decision = asked["location"] + asked["choice"] + asked["score"]
        opened = _open_objects(frame, asked, levels)
        if opened is None:
            opened = _open_arrays(frame, own_spellings(frame, decision), asked, levels)
        if opened is None:
            break
        frame = opened
    return name_levels(frame, asked, levels) if levels else frame


def flatten_objects(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of objects as a column for each field, such as response.age."""
    for name in list(frame.select_dtypes(object, exclude="string")):
        cells = frame[name].tolist() if frame.columns.is_unique else []
        if any(isinstance(cell, dict) for cell in cells):
            fields = pd.json_normalize([{name: cell} for cell in cells]).dropna(axis=1, how="all")
            frame = _replace(frame, name, fields)
    return frame


def _split_points(frame: pd.DataFrame, location: list[str], axes: list[str]) -> pd.DataFrame | None:
    """A column for each axis, if the location's column holds arrays. The innermost ones are the points."""
    found = own_spellings(frame, location)
    if not found or not frame.columns.is_unique or not has_arrays(frame[found[0]]):
        return None

    def coordinate(value: Any, axis: int) -> Any:
        if not isinstance(value, list) or not value:
            return value
        if any(isinstance(item, list) for item in value):
            return [coordinate(item, axis) for item in value]
        if len(value) != len(axes):
            raise DataError(
                f"Column {found[0]!r} holds {str(value)[:40]}, which is no point on the {len(axes)} axes of ",
                *(Keyword("bounds"), ". Correct it, or name a column for each axis."),
            )
        return value[axis]

    cells = [
        parse_cell(cell) or None if isinstance(cell, str) else parse_cell(cell) for cell in frame[found[0]]
    ]
    columns = {name: as_column(coordinate(cell, axis) for cell in cells) for axis, name in enumerate(axes)}
    return _replace(frame, found[0], pd.DataFrame(columns))


def _open_objects(
    frame: pd.DataFrame, asked: dict[str, list[str]], levels: list[Level]
) -> pd.DataFrame | None:
    """Open the column that holds a name which the table lacks, if there is one."""
    have = {header_key(name) for name in frame.columns}
    lacking = {header_key(name) for names in asked.values() for name in names} - have
    decisions = lacking & {header_key(name) for name in asked["location"] + asked["choice"] + asked["score"]}
    if not lacking or not frame.columns.is_unique:
        return None
    samples = {name: sample for name in frame.columns if (sample := nested_sample(frame[name]))}
    holders = [name for name, sample in samples.items() if holds_any(sample, name, decisions)]
    if len(holders) > 1:
        held = [
            decisions & {key for value in samples[name] for key in field_paths(value, name)}
            for name in holders
        ]
        alike = [name for name, keys in zip(holders, held, strict=True) if keys == max(held, key=len)]
        if len({type(samples[name][0]) for name in alike}) > 1:
            # As with a click beside the mouse's track: these are not two tasks.
            field = min(held[holders.index(alike[0])])
            raise DataError(
                f"{field!r} lies in both {alike[0]!r} and {alike[1]!r}. Name fields by their path, as in "
                f"'{alike[0]}.{field}'."
            )
        if len(alike) > 1:
            return _stack(frame, alike, levels)
    has_decisions = bool(holders)
    # An id may lie in an object beside the decisions, but not in a second array.
    holders = holders or [
        name
        for name, sample in samples.items()
        if isinstance(sample[0], dict) and holds_any(sample, name, lacking)
    ]
    if not holders:
        return None
    name = holders[0]
    cells = [parse_cell(cell) for cell in frame[name]]
    if has_decisions and any(isinstance(cell, list) for cell in cells):
        cells = [cell if isinstance(cell, list) else [cell] for cell in cells]
        return explode(frame, {name: cells}, np.array([len(cell) for cell in cells]), levels)
    others = frame[name].where(np.array([not isinstance(cell, dict) for cell in cells]))
    cells = [cell if isinstance(cell, dict) else {} for cell in cells]
    if _is_keyed(cells, name, decisions):
        values = {name: [list(cell.values()) for cell in cells]}
        keys = [str(key) for cell in cells for key in cell]
        return explode(frame, values, np.array([len(cell) for cell in cells]), levels, keys)
    fields = pd.DataFrame(cells)
    fields = fields.set_axis(_field_names(fields, frame, name, lacking), axis=1)
    if not is_blank(others).all():
        # As in jsPsych's response, which holds a survey's answers on one row and a key on the next.
        fields.insert(0, name, others.array, allow_duplicates=True)
    return _replace(frame, name, fields)


def _is_keyed(cells: list[dict[str, Any]], path: str, keys: set[str]) -> bool:
    """Whether the objects' keys are ids, such as one for each trial, and not the names of fields."""
    sample = [cell for cell in cells if cell][:SAMPLE]
    fields = [field for cell in sample for field in islice(cell.values(), SAMPLE)]
    is_one_field = len({key for cell in sample for key in cell}) == 1
    return not is_one_field and all(holds_any([field], path, keys) for field in fields)


def _field_names(fields: pd.DataFrame, frame: pd.DataFrame, parent: str, lacking: set[str]) -> list[str]:
    """Each field's own key, or parent.key where the key is taken or the caller wrote it so."""
    taken = {header_key(name) for name in frame.columns if name != parent}

    def name(key: str) -> str:
        path = header_key(f"{parent}.{key}")
        is_asked = any(f"{wanted}_".startswith(f"{path}_") for wanted in lacking)
        return f"{parent}.{key}" if is_asked or header_key(key) in taken else key

    return [name(str(key)) for key in fields.columns]


def _replace(frame: pd.DataFrame, name: str, fields: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat([frame.drop(columns=name).reset_index(drop=True), fields], axis=1)
    return joined.set_axis(distinct_names(list(map(str, joined.columns))), axis=1).set_axis(frame.index)


def _stack(frame: pd.DataFrame, names: list[str], levels: list[Level]) -> pd.DataFrame:
    """Columns that each hold decisions, such as one for each task, become a level with their names."""
    cells = [[parse_cell(cell) for cell in row] for row in frame[names].to_numpy(object).tolist()]
    rows = [
        {name: cell for name, cell in zip(names, row, strict=True) if isinstance(cell, list | dict)}
        for row in cells
    ]
    values = {names[0]: [list(row.values()) for row in rows]}
    keys = [name for row in rows for name in row]
    return explode(frame.drop(columns=names[1:]), values, np.array([len(row) for row in rows]), levels, keys)


def _open_arrays(
    frame: pd.DataFrame, decision: list[str], asked: dict[str, list[str]], levels: list[Level]
) -> pd.DataFrame | None:
    """Open the decision's arrays by one level, and with them all arrays of the same lengths."""
    if not frame.columns.is_unique or not any(has_arrays(frame[name]) for name in decision):
        return None
    arrays = {
        name: [parse_cell(cell) for cell in frame[name]] for name in frame.columns if has_arrays(frame[name])
    }
    lengths = {
        name: np.array([len(cell) if isinstance(cell, list) else 0 for cell in cells])
        for name, cells in arrays.items()
    }
    leader = next(name for name in decision if name in arrays)
    problems = Problems(frame.index)
    if not all(name in arrays for name in decision + own_spellings(frame, asked["iteration"])):
        # A row is one decision already, and its program wraps each value, as PsychoPy does with [0.1].
        for name in set(decision) & set(arrays):
            remedy = (
                "A row that has a single score or iteration is one decision: keep the value that counted."
            )
            problems.add_rows(lengths[name] > 1, f"Column {name!r} holds several values", remedy, frame[name])
        problems.raise_any()
        single = [name for name in arrays if lengths[name].max() <= 1]
        return frame.assign(**{name: as_column(map(_only, arrays[name])).array for name in single})
    for name in decision:
        is_stray = np.array([not isinstance(cell, list) and not _is_empty(cell) for cell in arrays[name]])
        problems.add_rows(is_stray, f"Column {name!r} is not a whole array", "Correct it.", frame[name])
        problems.add_rows(
            (lengths[name] != lengths[leader]) & ~is_stray,
            f"The arrays of {name!r} and {leader!r} differ in length",
            "Give each decision a value in both, with null where it is missing.",
        )
    problems.raise_any()
    has_items = lengths[leader] > 0
    alike: dict[str, list[list[Any]]] = {}
    for name, cells in arrays.items():
        fits = has_items & (lengths[name] == lengths[leader])
        # A column such as the reaction times may be empty for some people.
        is_absent = np.array([cell == [] if isinstance(cell, list) else _is_empty(cell) for cell in cells])
        if (fits | is_absent | ~has_items).all() and (fits.any() or not has_items.any()):
            rows = zip(cells, fits, lengths[leader], strict=True)
            alike[name] = [cell if fit else [None] * length for cell, fit, length in rows]
    return explode(frame, alike, lengths[leader], levels)


def _is_empty(cell: Any) -> bool:
    return cell.strip() in MISSING_TEXT if isinstance(cell, str) else bool(pd.isna(cell))


def _only(cell: Any) -> Any:
    return next(iter(cell), None) if isinstance(cell, list) else cell
