"""A table as it was stored: which row is the header, and which rows are empty."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.codes import rows_where
from decisionstats.dataset.reading.values import TEXT, is_blank
from decisionstats.errors import DataError, Keyword

# The header is looked for in this many rows at the top.
TOP_ROWS = 100
# The position of the header in a file that has none.
NO_HEADER = -1
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Cells:
    """A table as it was stored. The index holds the row numbers that a spreadsheet would show."""

    frame: pd.DataFrame
    typed: bool = False  # Text is text on purpose, as in a data frame, and does not stand for numbers.
    separator: str | None = None
    even_rows: int | None = None  # How many rows a text file has, if all have the same number of cells.


@dataclass(frozen=True)
class Form:
    """What the caller says about a file. The `expected` column names tell the header from a title."""

    expected: Sequence[str] = ()
    names: Sequence[str] | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def keys(self) -> set[str]:
        return {header_key(name) for name in self.expected}


def header_key(name: object) -> str:
    """What is left of a column's name without letter case and the choice of space, dot or underscore."""
    return _key(str(name)[:1000])


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\s._]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def own_spellings(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """The table's own spellings of those names that it has."""
    own = {header_key(name): name for name in frame.columns}
    return [name if name in frame else own[header_key(name)] for name in names if header_key(name) in own]


def find_header(rows: Sequence[Sequence[Any]], form: Form) -> tuple[int, int]:
    """The header's position, and how many of the expected names it holds."""
    if form.names is not None:
        return NO_HEADER, 0
    keys = form.keys
    matches = [len(keys & {header_key(cell) for cell in row}) for row in rows]
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    usual = commonest(filled)
    # A title or a note fills far fewer cells than the table does.
    candidates = [i for i, count in enumerate(filled) if count > usual / 2] or [0]
    header = max(candidates, key=matches.__getitem__)
    return header, matches[header]


def header_names(rows: Sequence[Sequence[Any]], header: int, form: Form, file: str) -> list[Any]:
    """The columns' names: the caller's, or those in the header if it is one."""
    if form.names is not None:
        width = commonest(max((i + 1 for i, cell in enumerate(row) if cell != ""), default=0) for row in rows)
        if not width <= len(form.names) <= max(map(len, rows)):
            raise DataError(
                Keyword("names"), f" has {len(form.names)} names, but {file} has {width} columns. Name each."
            )
        return list(form.names)
    names = list(rows[header])
    numbers = sum(bool(_NUMBER.fullmatch(str(name))) for name in names)
    if numbers >= len(names) / 4 and not form.keys & {header_key(name) for name in names}:
        raise DataError(
            f"{file} seems to have no header: row {header + 1} holds "
            f"{', '.join(repr(str(name)[:20]) for name in names[:8])}. Name its columns in order, as in ",
            Keyword("names", ["user", "iteration", "x", "y", "score"]),
            ".",
        )
    return names


def commonest(counts: Iterable[int]) -> int:
    tally = Counter(count for count in counts if count)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def below_header(grid: pd.DataFrame, header: int, names: list[Any]) -> pd.DataFrame:
    """The rows under the header, without empty rows, repeats of the header and row names."""
    frame = grid.set_axis(pd.RangeIndex(1, len(grid) + 1)).iloc[header + 1 :]
    if len(frame) > 1 and str(frame.iloc[1, 0]).startswith('{"ImportId"'):
        frame = frame.iloc[2:]  # Qualtrics adds a row of questions and a row of ids.
    unwanted = _rows_like(frame, [""] * len(names)) | _rows_like(frame, names)
    if unwanted.any():
        frame = frame[~unwanted]
    names = [str(name).strip().strip('"') for name in names]
    if names[0] in ("", "Unnamed: 0", "...1") and frame.iloc[:, 0].astype(TEXT).str.isdigit().all():
        frame, names = frame.iloc[:, 1:], names[1:]
    kept = [i for i, name in enumerate(names) if name or not is_blank(frame.iloc[:, i]).all()]
    return frame.iloc[:, kept].set_axis([names[i] or f"column_{i + 1}" for i in kept], axis=1)


def _rows_like(frame: pd.DataFrame, cells: list[Any]) -> Bools:
    """The rows that hold just these cells. Each column is compared only where all before it agreed."""
    alike = np.ones(len(frame), dtype=bool)
    for position, cell in enumerate(cells):
        column = frame.iloc[:, position] if alike.all() else rows_where(frame.iloc[:, position], alike)
        alike[alike] = is_blank(column) if cell == "" else (column == cell).to_numpy()
        if not alike.any():
            break
    return alike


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
