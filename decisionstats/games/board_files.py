"""A researcher's own boards, from a table with one row a tile."""

from pathlib import Path

import numpy as np
import pandas as pd

from decisionstats.dataset.reading.files.cells import Form, distinct_names, header_key
from decisionstats.dataset.reading.notation import Notation
from decisionstats.dataset.reading.places import identify
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.sources import read_source
from decisionstats.dataset.reading.tables.columns import find_parts
from decisionstats.dataset.reading.tables.table import Table
from decisionstats.errors import DataError
from decisionstats.games.board import MOST_TILES_A_SIDE, Values

TILE_COLUMNS = ("x", "y", "value")


def read_boards(path: Path) -> dict[str, Values]:
    """Each board's values by its name, which is the column `board`, or else all other columns together."""
    try:
        return _boards(_open(path))
    except DataError as error:
        raise DataError(f"In {path.name}: ", error.message) from error


def _open(path: Path) -> Table:
    cells = read_source(path, {"location": ["x", "y"], "score": "value"}, Form())
    names = list(cells.frame.columns)
    keys = [header_key(name) for name in names]
    if any(keys.count(name) != 1 for name in TILE_COLUMNS) or cells.frame.empty:
        raise DataError("Give one row a tile, under the columns board, x, y and value.")
    others = [name for name, key in zip(names, keys, strict=True) if key not in TILE_COLUMNS]
    naming = ["board"] if "board" in keys else others
    problems, frame = Problems(cells.frame.index), cells.frame.set_axis(distinct_names(names), axis=1)
    parts = find_parts(names, {"function": naming, "location": ["x", "y"], "score": "value"}, problems)
    problems.raise_any()
    return Table(
        frame, cells.typed, parts, Notation.of(frame, parts.decision, cells.separator, None), problems
    )


def _boards(table: Table) -> dict[str, Values]:
    parts, problems = table.parts, table.problems
    boards = identify(table.frame, parts.function, "board", table.typed, problems)
    x, y, values = (table.numbers(name, required=True) for name in parts.location + parts.score)
    problems.raise_any()
    problems.add_rows((x % 1 != 0) | (y % 1 != 0), "x or y is not a whole number", "Count the tiles.")
    tiles = pd.DataFrame({"board": boards.codes, "x": x, "y": y})
    problems.add_rows(
        tiles.duplicated().to_numpy(), "A tile is repeated", "Name each board in a column board."
    )
    width, height = int(np.ptp(x)) + 1, int(np.ptp(y)) + 1
    if min(width, height) < 2 or max(width, height) > MOST_TILES_A_SIDE:
        problems.add(f"The boards are {width} × {height}; a side must have 2 to {MOST_TILES_A_SIDE} tiles.")
    problems.raise_any()
    for name, count in zip(boards.names, np.bincount(boards.codes), strict=True):
        if count < width * height:
            raise DataError(f"Board {name!r} has {count} of the {width} × {height} tiles. Give it them all.")
    in_order = values[np.lexsort((y, x, boards.codes))]
    return dict(zip(boards.names, in_order.reshape(-1, width, height).tolist(), strict=True))
