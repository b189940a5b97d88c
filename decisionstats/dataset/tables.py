"""Plain tables in and out, for data that need no dataset."""

import csv
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from decisionstats.dataset.columns import distinct_names
from decisionstats.dataset.files import header_key, read_cells
from decisionstats.dataset.replacing import replacing
from decisionstats.dataset.schema import DIMS
from decisionstats.dataset.values import FORMULA, Notation, read_ids


def read_table(
    path: str | PathLike[str],
    *,
    ids: Iterable[str] = ("user", "function"),
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read any table that `read_decisions` can, as a frame. The columns named in `ids` stay text."""
    id_keys = {header_key(name) for name in ids}
    cells = read_cells(Path(path).expanduser(), [*id_keys, *DIMS], encoding, sheet)
    if cells.typed:
        return cells.frame
    frame = cells.frame.set_axis(distinct_names(list(cells.frame.columns)), axis=1)
    notation = Notation.of(frame, [], cells.separator, decimal)
    columns = {}
    for name, column in frame.items():
        if header_key(name) in id_keys:
            codes, distinct = read_ids(column, typed=False)
            columns[name] = distinct.array.take(codes, allow_fill=True)
        else:
            columns[name] = notation.typed(column).array
    return pd.DataFrame(columns)


def write_csv(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a frame, without its index, as a CSV file in which a spreadsheet runs nothing.

    Text such as ``=1+1`` gets a leading apostrophe, which `read_decisions` and `read_table` take off again.
    """
    safe = frame.rename(columns=_inert)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":
            safe.isetitem(position, column.astype(object).map(_inert))
    with replacing(Path(path)) as draft:
        # The byte-order mark tells Excel that this is UTF-8.
        safe.to_csv(
            draft, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig", lineterminator="\n"
        )


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell
