"""The decisions that a map is made from: one share in [0, 1] each, and the person who made it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.frames import column_names
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError, Keyword
from decisionstats.formula import chosen_rows
from decisionstats.results import counted


class Shares(NamedTuple):
    """The decisions that have a share. People are numbered in sorted order, not in that of the rows."""

    variable: str
    rows: pd.DataFrame
    values: Floats
    person: Ints
    names: pd.Index
    people_left_out: int


def read_shares(data: Any, variable: str, labels: Sequence[str] = ()) -> Shares:
    """Check `variable`, and that `user` and the `labels` are filled in wherever it is.

    A dataset's given decisions are left out.
    """
    if not isinstance(variable, str):
        raise DataError(f"variable must be the name of one column, not {variable!r}.")
    known = column_names(data)
    if variable == "ratio" and variable not in known:
        remedy = "Run split_ratios first, or name a column of shares with "
        raise DataError("The data have no 'ratio'. ", remedy, Keyword("variable"), ".")
    require_columns(["user", variable, *labels], known, "A decision map")
    frame = chosen_rows(data, [*DIMS, variable, *labels])
    if frame.columns.has_duplicates:
        raise DataError(
            f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}; rename one."
        )
    values = as_numbers(frame, variable)
    refuse_rows(
        frame,
        (values < 0) | (values > 1),
        variable,
        "lies outside [0, 1]. A map needs shares: divide by the largest possible value",
    )
    has_share = ~np.isnan(values)
    if not has_share.any():
        raise DataError(f"No decision has a value of {variable!r}, so there is nothing to map.")
    rows = frame[has_share].reset_index(drop=True)
    for label in ("user", *labels):
        refuse_rows(frame, has_share & frame[label].isna(), label, "is missing. Fill it in or drop the row")
    person, names = pd.factorize(rows["user"], sort=True)
    left_out = frame["user"].nunique() - len(names)
    return Shares(variable, rows, values[has_share], person, pd.Index(names), left_out)


def as_numbers(frame: pd.DataFrame, column: str) -> Floats:
    """A column as floats, NaN where it is missing."""
    numbers = pd.to_numeric(frame[column], errors="coerce").to_numpy(float, na_value=np.nan)
    refuse_rows(frame, np.isnan(numbers) & frame[column].notna(), column, "is not a number. Correct it")
    return numbers


def refuse_rows(frame: pd.DataFrame, is_bad: Any, column: str, *problem: str | Keyword) -> None:
    """Raise an error that names the first bad row's person and value, if there is such a row."""
    bad = np.flatnonzero(is_bad)
    if bad.size:
        row = frame.iloc[bad[:1]].to_dict("records")[0]
        place = ", ".join(f"{dim} {row[dim]!r}" for dim in DIMS if dim in row and pd.notna(row[dim]))
        value = "" if pd.isna(row[column]) else f" {row[column]!r}"
        others = f" The same holds for {counted(bad.size - 1, 'more row')}." if bad.size > 1 else ""
        raise DataError(
            f"At {place or f'row {frame.index[bad[0]]}'}, {column}{value} ", *problem, f".{others}"
        )
