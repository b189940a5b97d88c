"""The rules of a task, as stated or found, checked against the decisions: tiles, reach and given rows."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.boards import MOST_OFFSET, TILE_SLACK, best_margin, nearest_tiles
from decisionstats.dataset.reading.boxes import by_function
from decisionstats.dataset.reading.cube import Cube
from decisionstats.dataset.reading.places import Ids, rows_by_group
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.task import find_boards
from decisionstats.errors import DataError, Keyword, Message
from decisionstats.results import listed

Tiles: TypeAlias = int | Sequence[int] | Mapping[Any, int | Sequence[int]] | None

# Shares of the reach: for a rounded setting on a continuous field, and at most for rounded clicks.
REACH_SLACK, MOST_ROUNDING = 0.02, 0.25


def boards(
    tiles: Tiles, locations: Floats, boxes: Floats, functions: Ids, cells: pd.DataFrame, problems: Problems
) -> tuple[Ints, Floats]:
    """`tiles` and `tile_margin` on (function, axis): as stated, or else found from the clicks."""
    lower, upper = boxes[..., 0], boxes[..., 1]
    if tiles is None:
        return find_boards(locations, functions.codes, lower, upper)
    counts, margins = _stated_tiles(tiles, functions.names, lower.shape[1]), np.zeros(lower.shape)
    for axis, (name, column) in enumerate(cells.items()):
        kinds = np.column_stack([lower[:, axis], upper[:, axis], counts[:, axis]])
        kinds, kind_of = np.unique(kinds, axis=0, return_inverse=True)
        off_tile, first = np.zeros(len(locations), dtype=bool), ""
        for kind, rows in rows_by_group(kind_of.ravel()[functions.codes]):
            low, high, count = kinds[kind]
            if not count:
                continue
            unit = (locations[rows, axis] - low) / (high - low)
            margins[kind_of.ravel() == kind, axis] = margin = best_margin(unit, int(count))
            off_tile[rows] = nearest_tiles(unit, int(count), margin)[1] > MOST_OFFSET
            if not first and off_tile[rows].any():
                width = (high - low) / (count - 1 + 2 * margin)
                first = (
                    f"{count:g} tiles within bounds of {low:g} to {high:g} have their centres {width:g} "
                    f"apart, from {low + margin * width:g}. "
                )
        remedy = Message(
            first,
            "The bounds must be the outer tiles' centres or their edges. Correct the values, ",
            Keyword("tiles"),
            " or ",
            Keyword("bounds"),
            ".",
        )
        problems.add_rows(off_tile, f"Column {name!r} is not the centre of a tile", remedy, column)
    return counts, margins


def _stated_tiles(tiles: Tiles, functions: list[str], axes: int) -> Ints:
    if not isinstance(tiles, Mapping):
        return np.tile(_tiles_of_one_board(tiles, axes), (len(functions), 1))
    stated = by_function(tiles)
    if missing := [name for name in functions if name not in stated]:
        raise DataError(
            Keyword("tiles"), f" lacks function {listed(map(repr, missing), len(missing))}. Add each."
        )
    return np.array([_tiles_of_one_board(stated[name], axes) for name in functions])


def _tiles_of_one_board(tiles: Any, axes: int) -> Ints:
    counts = list(tiles) if isinstance(tiles, Sequence | np.ndarray) else [tiles] * axes
    are_whole = len(counts) == axes and all(isinstance(count, Integral) for count in counts)
    if are_whole and (min(counts) >= 2 or not any(counts)):
        return np.array(counts, dtype=np.int64)
    raise DataError(
        Keyword("tiles", tiles),
        f" must be a whole number of at least 2, or one for each of the {axes} axes. For a continuous "
        "field, pass ",
        Keyword("tiles", False),
        ".",
    )


def require_reach(reach: object) -> None:
    """Refuse a reach that is not a length."""
    if isinstance(reach, bool) or not isinstance(reach, Real) or not float(reach) > 0:
        raise DataError(Keyword("reach", reach), " must be a length above 0, in the units of the clicks.")


def check_reach(
    reach: float, given: int, cube: Cube, clicks: Floats, tile_widths: Floats, problems: Problems
) -> None:
    """Report each chosen click that lies well beyond reach of the one before it.

    `clicks` is (user, function, iteration, axis); `tile_widths` is (function, axis), 0 where continuous.
    """
    steps = np.linalg.norm(np.diff(clicks, axis=2, prepend=np.nan), axis=-1)
    steps[..., :given] = np.nan
    # Rounding moves both ends of a step, together by at most one unit of the last digit on each axis.
    digit = _last_digit(clicks)
    on_board = np.where(digit < tile_widths / 2, np.minimum(digit, 2 * MOST_OFFSET * tile_widths), 0)
    rounding = np.linalg.norm(np.where(tile_widths > 0, on_board, digit), axis=-1)
    slack = np.where(tile_widths.all(axis=1), TILE_SLACK * tile_widths.min(axis=1), REACH_SLACK * reach)
    longest = reach + slack + np.minimum(rounding, MOST_ROUNDING * reach)
    beyond = (steps > longest[:, None]).ravel()[cube.cells]
    if beyond.any():
        lengths = pd.Series(steps.ravel()[cube.cells]).round(4)
        problems.add_rows(
            beyond,
            Message("The step from the previous click is longer than ", Keyword("reach", reach)),
            "Reach is a straight-line distance in the clicks' units, so a diagonal move of one tile needs "
            f"1.42. The longest step is {lengths.max():g}. Correct the clicks or the reach.",
            lengths,
        )


def _last_digit(clicks: Floats) -> float:
    """The unit to which all clicks were rounded, such as 0.01; or 0 if they were not."""
    values = clicks[~np.isnan(clicks)]
    for decimals in range(5):
        if np.allclose(values, values.round(decimals), rtol=1e-7, atol=0):
            return math.pow(10, -decimals)
    return 0.0
