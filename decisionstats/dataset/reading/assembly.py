"""From a table's cells to a checked dataset."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.dataset.reading.boxes import (
    Bounds,
    boxes_in_table,
    check_inside,
    given_boxes,
    warn_of_unused_space,
)
from decisionstats.dataset.reading.columns import PER_DECISION, Columns, Parts, distinct_names, find_parts
from decisionstats.dataset.reading.cube import Cube, check_size
from decisionstats.dataset.reading.files import Cells, header_key
from decisionstats.dataset.reading.places import (
    Ids,
    count_steps,
    identify,
    in_natural_order,
    number_each_users_games,
)
from decisionstats.dataset.reading.problems import Problems, name_rows
from decisionstats.dataset.reading.values import MISSING_TEXT, Notation, is_blank, read_ids, storable
from decisionstats.dataset.schema import DIMS, RECORDED, direction, spare_name
from decisionstats.errors import DataError, DecisionStatsWarning, require_choice

GAME_COLUMNS = ("game", "round", "block", "task", "problem", "map", "level", "iteration", "trial")


@dataclass(frozen=True)
class Table:
    """A table's rows, with what it takes to read them and to report their faults."""

    frame: pd.DataFrame
    typed: bool
    parts: Parts
    notation: Notation
    problems: Problems

    def numbers(self, name: str, required: bool = False) -> Floats:
        """A column as finite numbers, with NaN for what is missing or has been reported."""
        column, report = self.frame[name], self.problems.add_rows
        values, unreadable, ambiguous, _ = self.notation.numbers(column)
        infinite = np.isinf(values)
        fix = "Correct it." if required else "Correct it, or empty the cell if the value is missing."
        report(unreadable, f"Column {name!r} holds something other than a number", fix, column)
        report(infinite, f"Column {name!r} is infinite", fix, column)
        report(
            ambiguous,
            f"Column {name!r} has an ambiguous separator",
            'It could mark decimals or thousands: pass decimal="." or decimal=",".',
            column,
        )
        if required:
            empty = np.isnan(values) & ~unreadable & ~ambiguous
            report(empty, f"Column {name!r} is empty", "Fill it in or remove those rows.")
        elif np.isnan(values).all() and not (unreadable | ambiguous).any():
            self.problems.add(f"Column {name!r} is empty in every row. Fill it in or name another column.")
        return np.where(infinite, np.nan, values) if infinite.any() else values

    def points(self, names: list[str]) -> Floats:
        """Several columns as an array (row, column)."""
        return np.array([self.numbers(name) for name in names]).reshape(len(names), len(self.frame)).T

    def extra(self, name: str) -> pd.Series:
        """A column that plays no part, or that is one piece of an id."""
        column = self.frame[name]
        values = storable(column if self.typed else self.notation.typed(column))
        if name in self.parts.user + self.parts.function and values.hasnans:
            codes, ids = read_ids(column, self.typed)  # "NA" is an id, not a gap.
            return pd.Series(ids.take(codes))
        return values


def assemble(
    cells: Cells,
    wanted: dict[str, Columns],
    bounds: Bounds = None,
    maximize: bool | None = None,
    number_games: bool = False,
    decimal: str | None = None,
) -> tuple[xr.Dataset, str]:
    """The dataset, and the gaps within its games in words (empty if there are none)."""
    require_choice("maximize", maximize, (None, True, False))
    table = _open(cells, wanted, decimal)
    frame, parts, problems = table.frame, table.parts, table.problems
    columns_found = not problems.found

    users = identify(frame, parts.user, "user", table.typed, problems)
    functions = identify(frame, parts.function, "function", table.typed, problems)
    games = np.where(
        (users.codes < 0) | (functions.codes < 0), -1, users.codes * len(functions.names) + functions.codes
    )
    steps = _steps(table, games)
    if columns_found and wanted["function"] and not parts.function and not parts.iteration:
        _check_one_game_each(table, users)
    scores, locations = table.points(parts.score), table.points(parts.location)
    if columns_found:
        _check_duplicates(table, games, steps)
    boxes = _boxes(table, bounds, functions, locations)
    maximize = _direction(table, maximize)
    problems.raise_any()
    warn_of_unused_space(locations, boxes, functions, parts.axes)

    extras = {
        name: (source, table.extra(source)) for source, name in parts.extras(list(frame.columns)).items()
    }
    box_of = dict(zip(functions.names, boxes, strict=True)) if parts.location and not number_games else {}
    if number_games:
        if (boxes != boxes[0]).any():
            raise DataError(
                "number_games=True needs one box for all games, since each number has its bounds."
            )
        names = pd.Series(pd.array(functions.names, dtype="string").take(functions.codes))
        extras[spare_name("game", [*extras, *parts.axes])] = "/".join(parts.function), names
        functions = number_each_users_games(users, functions)
    check_size(users, functions, steps)
    cube = Cube(in_natural_order(users), in_natural_order(functions), steps.astype(np.int64))
    if parts.location:
        boxes = np.array([box_of.get(name, boxes[0]) for name in cube.functions.names])
    complete = np.asarray(~(np.isnan(scores).any(axis=1) | np.isnan(locations).any(axis=1)))
    ds = _fill(cube, parts, locations, scores, boxes, extras)
    if parts.score:
        ds = ds.assign_coords(direction(cube.shape[0], maximize))
    return ds, cube.name_gaps(complete)


def _open(cells: Cells, wanted: dict[str, Columns], decimal: str | None) -> Table:
    frame = cells.frame
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    problems = Problems(frame.index)
    parts = find_parts(names, wanted, problems)
    frame = frame.set_axis(distinct_names(names), axis=1)
    if (idle := _rows_without_decision(frame, parts)).any():
        warnings.warn(
            f"Left out {name_rows(frame.index, idle)}: without an iteration, a location and a score, "
            "a row is not a decision. Remove such rows to silence this warning.",
            DecisionStatsWarning,
            stacklevel=4,
        )
        frame = frame[~idle]
        problems.labels = frame.index
    if frame.empty:
        problems.add("The table has no rows of decisions.")
        problems.raise_any()
    notation = Notation.of(frame, parts.location + parts.score, cells.separator, decimal)
    return Table(frame, cells.typed, parts, notation, problems)


def _rows_without_decision(frame: pd.DataFrame, parts: Parts) -> Bools:
    """Rows such as the instruction screens of a jsPsych export, or a note under the table."""
    idle = np.full(len(frame), bool(parts.iteration and parts.score))
    for name in parts.iteration + parts.score + parts.location:
        if idle.any():
            column = frame[name] if idle.all() else frame[name][idle]
            idle[idle] = is_blank(column) | column.isin(MISSING_TEXT).to_numpy()
    return idle


def _steps(table: Table, games: Ints) -> Floats:
    counters = [table.numbers(name, required=True) for name in table.parts.iteration]
    if len(counters) == 1:
        table.problems.add_rows(
            (counters[0] < 0) | (counters[0] > np.floor(counters[0])),
            "The iteration is not a whole number from 0 or 1 up",
            "Correct it, or pass iteration=None to number each game's rows in their order.",
            table.frame[table.parts.iteration[0]],
        )
    return count_steps(games, counters)


def _check_duplicates(table: Table, games: Ints, steps: Floats) -> None:
    known = (games >= 0) & ~np.isnan(steps)
    next_game = np.diff(games)
    in_order = ((next_game > 0) | ((next_game == 0) & (np.diff(steps) > 0))).all()
    if in_order or not known.any():
        return
    step_codes, distinct = pd.factorize(steps)
    keys = np.where(known, games * len(distinct) + step_codes, -1 - np.arange(len(games)))
    if np.diff(np.sort(keys)).all():
        return
    repeated = pd.Series(keys).duplicated(keep=False).to_numpy()
    first = name_rows(table.frame.index, keys == keys[repeated.argmax()])
    others = repeated.sum() - (keys == keys[repeated.argmax()]).sum()
    table.problems.add(
        f"The same user, function and iteration occur in {first}"
        + (f", and {others:,} other rows are duplicates too" if others else "")
        + ". Remove the repeats, or name every column that tells games or people apart, as in "
        'function=["block", "round"].'
    )


def _check_one_game_each(table: Table, users: Ids) -> None:
    """Nothing else would show that several games had run together into one."""
    for name, column in table.frame.items():
        if header_key(name) in GAME_COLUMNS and name not in table.parts.user:
            values = pd.Series(pd.factorize(column)[0]).groupby(users.codes).agg(["nunique", "size"])
            if ((values["nunique"] > 1) & (values["nunique"] < values["size"])).any():
                table.problems.add(
                    f"Column {name!r} suggests that a user played several games. Name the column that tells "
                    "them apart with function=, or pass function=None if each user played one."
                )
                return


def _boxes(table: Table, bounds: Bounds, functions: Ids, locations: Floats) -> Floats:
    parts, problems = table.parts, table.problems
    if not parts.axes:
        if bounds is not None:
            problems.add('There are bounds but no locations. Name their columns, as in location=["x", "y"].')
        return np.empty((1, 0, 2))
    if bounds is None and parts.lower:
        boxes = boxes_in_table(table.points(parts.lower), table.points(parts.upper), functions, problems)
    else:
        boxes = given_boxes(bounds, functions.names, len(parts.axes), problems)
    if len(parts.location) == len(parts.axes):
        check_inside(locations, boxes, functions, table.frame[parts.location], problems)
    return boxes


def _direction(table: Table, maximize: bool | None) -> bool:
    """The caller's word, or else the one that `to_frame` left in the table."""
    if maximize is not None:
        return maximize
    if not table.parts.maximize:
        return True
    stated = set(table.extra(table.parts.maximize[0]).astype(object).unique())
    if stated not in ({0}, {1}):
        table.problems.add("Column 'maximize' is not all 1 or all 0. Pass maximize=True or maximize=False.")
    return stated == {1}


def _fill(
    cube: Cube,
    parts: Parts,
    locations: Floats,
    scores: Floats,
    boxes: Floats,
    extras: dict[str, tuple[str, pd.Series]],
) -> xr.Dataset:
    dims = {
        name: DIMS if name in PER_DECISION else cube.fewest_dims(column)
        for name, (_, column) in extras.items()
    }
    cube.require_room(len(parts.location + parts.score) + list(dims.values()).count(DIMS))
    coords = cube.coords
    variables = {}
    if parts.location:
        coords["axis"] = np.array(parts.axes, dtype=object)
        variables["location"] = xr.Variable((*DIMS, "axis"), cube.spread(locations))
    if parts.score:
        variables["score"] = xr.Variable(DIMS, cube.spread(scores[:, 0]))
    if parts.location:
        variables["lower"] = xr.Variable(("function", "axis"), boxes[..., 0])
        variables["upper"] = xr.Variable(("function", "axis"), boxes[..., 1])
    if not variables:
        variables[RECORDED] = xr.Variable(DIMS, cube.mask())
    variables |= {
        name: cube.variable(column, dims[name], source) for name, (source, column) in extras.items()
    }
    return xr.Dataset(variables, coords)
