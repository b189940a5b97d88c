"""From a table's cells to a checked dataset."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.names import COUNTER_SHIFT, RENAMED, renaming_note
from decisionstats.dataset.reading.boxes import Bounds, boxes_in_table, check_inside, given_boxes
from decisionstats.dataset.reading.choices import ChoiceRows, read_choices, require_room_for_offers
from decisionstats.dataset.reading.cube import Cube, check_size
from decisionstats.dataset.reading.files.cells import Cells
from decisionstats.dataset.reading.places import Ids, in_natural_order, number_each_users_games
from decisionstats.dataset.reading.rules import Tiles, boards, check_reach, require_reach
from decisionstats.dataset.reading.tables.columns import PER_DECISION, Columns
from decisionstats.dataset.reading.tables.games import place_rows
from decisionstats.dataset.reading.tables.rows import open_table
from decisionstats.dataset.reading.tables.table import Table
from decisionstats.dataset.schema import DIMS, RECORDED, direction, spare_name
from decisionstats.dataset.task import bounds_notes, fields_of
from decisionstats.errors import DataError, Keyword, Note, require_choice, require_count

PER_AXIS = ("function", "axis")


@dataclass(frozen=True)
class Stated:
    """What the caller says about the study, beyond which columns play which part."""

    bounds: Bounds = None
    maximize: bool | None = None
    tiles: Tiles = None
    reach: float | None = None
    given: int | None = None
    number_games: bool = False
    decimal: str | None = None


def assemble(cells: Cells, wanted: dict[str, Columns], stated: Stated) -> tuple[xr.Dataset, list[Note]]:
    """The dataset, and what its reader should be told."""
    require_choice("maximize", stated.maximize, (None, True, False))
    table, notes = open_table(cells, wanted, stated.decimal)
    parts, problems = table.parts, table.problems
    users, functions, steps = place_rows(table, may_be_one_game=not wanted["function"])
    scores, locations = table.points(parts.score), table.points(parts.location)
    choices = _choices(table, wanted.get("offered"))
    boxes = _boxes(table, stated, functions, locations)
    maximize, rules = _direction(table, stated.maximize), _rules(table, stated)
    problems.raise_any()

    field: dict[str, np.ndarray] = {}
    if parts.location:
        tiles = _tiles_in_table(table, functions) if stated.tiles is None else stated.tiles
        counts, margins = boards(tiles, locations, boxes, functions, table.frame[parts.location], problems)
        field = {"lower": boxes[..., 0], "upper": boxes[..., 1], "tiles": counts, "tile_margin": margins}
        problems.raise_any()
    own = [*field, *rules, *(("choice", "option", "offered") if choices else ())]
    names = parts.extras(list(table.frame.columns), own)
    extras = {name: (source, table.extra(source)) for source, name in names.items()}
    if stated.number_games:
        games = pd.Series(pd.array(functions.names, dtype="string").take(functions.codes))
        extras[spare_name("game", [*extras, *parts.axes])] = "/".join(parts.function), games
        functions = number_each_users_games(users, functions)
        field = {name: _same_for_all(values, len(functions.names)) for name, values in field.items()}
    notes += check_size(users, functions, steps)
    cube = Cube(in_natural_order(users), in_natural_order(functions), steps.astype(np.int64))
    order = pd.Index(functions.names).get_indexer(pd.Index(cube.functions.names))
    field = {name: values[order] for name, values in field.items()}
    ds = _fill(cube, table, locations, scores, choices, field, extras)
    if parts.score:
        ds = ds.assign_coords(direction(cube.shape[0], maximize))
    ds = _with_rules(ds, rules, cube, table)

    ds.encoding[RENAMED] = parts.renamed()
    if len(parts.iteration) == 1:
        ds.encoding[COUNTER_SHIFT] = _counter_shift(table, cube, steps)
    if displaced := parts.displaced(names, own):
        notes.append(renaming_note(displaced))
    complete = ~(np.isnan(scores).any(axis=1) | np.isnan(locations).any(axis=1))
    notes += cube.gap_notes(np.asarray(complete & (choices.chosen >= 0) if choices else complete))
    return ds, notes + bounds_notes(ds)


def _counter_shift(table: Table, cube: Cube, steps: Floats) -> float | Floats:
    """A counter of screens has gaps; any other runs from 0 or 1, which its first row shows."""
    name = table.parts.iteration[0]
    if table.counts_screens:
        return cube.spread(table.numbers(name) - (steps + 1))
    return float(table.notation.numbers(table.frame[name].iloc[:1]).values[0] - (steps[0] + 1))


def _same_for_all(values: np.ndarray, functions: int) -> np.ndarray:
    if (values != values[0]).any():
        raise DataError(
            Keyword("number_games", True), " needs one box for all games, since each number has its bounds."
        )
    return np.repeat(values[:1], functions, axis=0)


def _choices(table: Table, offered: Any) -> ChoiceRows | None:
    parts, frame = table.parts, table.frame
    if not parts.choice:
        return None
    offers: Any = [frame[name] for name in parts.offered]
    if isinstance(offered, Mapping) and len(offered) == len(offers):
        offers = dict(zip(offered, offers, strict=True))
    try:
        declared = [str(name) for name in json.loads(table.setting("options") or "[]")]
    except (TypeError, ValueError):
        table.problems.add(f'Column {parts.settings["options"]!r} must hold a list such as ["a", "b"].')
        declared = []
    return read_choices(frame[parts.choice[0]], offers, declared, table.typed, table.problems)


def _boxes(table: Table, stated: Stated, functions: Ids, locations: Floats) -> Floats:
    parts, problems = table.parts, table.problems
    if not parts.axes:
        settings = {"are bounds": stated.bounds, "are tiles": stated.tiles, "is a reach": stated.reach}
        if needless := [words for words, value in settings.items() if value is not None]:
            example = Keyword("location", ["x", "y"])
            problems.add(f"There {needless[0]} but no locations. Name their columns, as in ", example, ".")
        return np.empty((1, 0, 2))
    if stated.bounds is None and parts.lower:
        boxes = boxes_in_table(table.points(parts.lower), table.points(parts.upper), functions, problems)
    else:
        boxes = given_boxes(stated.bounds, functions.names, len(parts.axes), problems)
    if len(parts.location) == len(parts.axes):
        check_inside(locations, boxes, functions, table.frame[parts.location], problems)
    return boxes


def _tiles_in_table(table: Table, functions: Ids) -> Tiles:
    columns = [table.parts.settings.get(f"tiles_{axis}", "") for axis in table.parts.axes]
    if not all(columns):
        return None
    rows = np.nan_to_num(table.points(columns)).astype(np.int64)
    tiles: Ints = np.zeros((len(functions.names), len(columns)), np.int64)
    tiles[functions.codes[::-1]] = rows[::-1]
    table.problems.add_rows(
        (rows != tiles[functions.codes]).any(axis=1),
        "The tiles are not those of the function's first row",
        "Give each function one board.",
    )
    return dict(zip(functions.names, tiles.tolist(), strict=True))


def _direction(table: Table, maximize: bool | None) -> bool:
    """The caller's word, or else the one that `to_frame` left in the table."""
    if maximize is not None:
        return maximize
    if not table.parts.maximize:
        return True
    stated = set(table.extra(table.parts.maximize[0]).astype(object).unique())
    if stated not in ({0}, {1}):
        either = Keyword("maximize", True), " or ", Keyword("maximize", False)
        table.problems.add("Column 'maximize' is not all 1 or all 0. Pass ", *either, ".")
    return stated == {1}


def _rules(table: Table, stated: Stated) -> dict[str, float]:
    """`reach` and `given`, where they restrict anything."""
    reach = table.setting("reach") if stated.reach is None else stated.reach
    given = table.setting("given") if stated.given is None else stated.given
    rules: dict[str, float] = {}
    if reach is not None and reach != math.inf:
        require_reach(reach)
        rules["reach"] = float(reach)
    if given is not None:
        require_count("given", given, least=0)
        if given:
            rules["given"] = int(given)
    return rules


def _with_rules(ds: xr.Dataset, rules: dict[str, float], cube: Cube, table: Table) -> xr.Dataset:
    given = int(rules.get("given", 0))
    if given >= cube.shape[2]:
        raise DataError(
            Keyword("given", given), f" leaves no decision: the longest game has {cube.shape[2]}."
        )
    if "reach" in rules and "location" in ds:
        lower, upper, tiles = fields_of(ds)
        widths = np.where(tiles > 0, (upper - lower) / np.maximum(tiles, 1), 0)
        check_reach(rules["reach"], given, cube, ds["location"].to_numpy(), widths, table.problems)
        table.problems.raise_any()
    return ds.assign_coords({name: ("user", np.full(cube.shape[0], value)) for name, value in rules.items()})


def _fill(
    cube: Cube,
    table: Table,
    locations: Floats,
    scores: Floats,
    choices: ChoiceRows | None,
    field: dict[str, np.ndarray],
    extras: dict[str, tuple[str, pd.Series]],
) -> xr.Dataset:
    parts = table.parts
    dims = {
        name: DIMS if name in PER_DECISION else cube.fewest_dims(column)
        for name, (_, column) in extras.items()
    }
    cube.require_room(len(parts.location + parts.score + parts.choice) + list(dims.values()).count(DIMS))
    coords = cube.coords
    variables = {}
    if parts.location:
        coords["axis"] = np.array(parts.axes, dtype=object)
        variables["location"] = xr.Variable((*DIMS, "axis"), cube.spread(locations))
    if choices:
        coords["option"] = np.array(choices.options, dtype=object)
        names = np.append(coords["option"], np.nan)
        variables["choice"] = xr.Variable(DIMS, cube.spread(names[choices.chosen]))
    if parts.score:
        variables["score"] = xr.Variable(DIMS, cube.spread(scores[:, 0]))
    if choices and choices.offered is not None:
        require_room_for_offers(math.prod(cube.shape), len(choices.options))
        offered = np.zeros((math.prod(cube.shape), len(choices.options)), np.int8)
        offered[cube.cells] = choices.offered
        variables["offered"] = xr.Variable((*DIMS, "option"), offered.reshape(*cube.shape, -1))
    variables |= {name: xr.Variable(PER_AXIS, values) for name, values in field.items()}
    if not variables:
        variables[RECORDED] = xr.Variable(DIMS, cube.mask())
    variables |= {
        name: cube.variable(column, dims[name], source) for name, (source, column) in extras.items()
    }
    return xr.Dataset(variables, coords)
