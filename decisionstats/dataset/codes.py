"""A column as the position of each cell among its distinct values."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decisionstats._numerics.arrays import Ints

# A column comes in runs if, among its first rows, at most one in three differs from the one before.
FIRST_ROWS, SHORTEST_RUN = 1000, 3


def factorize(column: pd.Series) -> tuple[Ints, pd.Index]:
    """As `pandas.factorize`, and twice as fast on text that comes in runs, as users and games do."""
    codes, lengths, distinct = factorize_runs(column)
    return for_each_row(codes, lengths), distinct


def factorize_runs(column: pd.Series) -> tuple[Ints, Ints | None, pd.Index]:
    """The code and the length of each run of equal text, or else each row's code and None."""
    if isinstance(column.dtype, pd.StringDtype) and column.dtype.storage != "python":
        text = pa.array(column)
        if len(text) > FIRST_ROWS and len(_run_starts(text[:FIRST_ROWS])) * SHORTEST_RUN <= FIRST_ROWS:
            starts = _run_starts(text)
            codes, distinct = pd.factorize(column.iloc[starts])
            return codes, np.diff(starts, append=len(column)), distinct
    codes, distinct = pd.factorize(column)
    return codes, None, distinct


def for_each_row(codes: Ints, lengths: Ints | None) -> Ints:
    """The runs' codes, each as often as its run is long."""
    return codes if lengths is None else np.repeat(codes, lengths)


def _run_starts(text: pa.Array) -> Ints:
    changes = pc.indices_nonzero(pc.not_equal(text[1:], text[:-1]).fill_null(True))
    return np.concatenate([[0], 1 + changes.to_numpy().astype(np.int64)])
