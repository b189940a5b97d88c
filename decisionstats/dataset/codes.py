"""Long columns: each cell's position among the distinct values, and a choice of rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decisionstats._numerics.arrays import Bools, Ints

# A column comes in runs if, among its first rows, at most one in three differs from the one before.
FIRST_ROWS, SHORTEST_RUN = 1000, 3


def factorize(column: pd.Series) -> tuple[Ints, pd.Index]:
    """As `pandas.factorize`, and twice as fast on text that comes in runs, as users and games do."""
    codes, lengths, distinct = factorize_runs(column)
    return for_each_row(codes, lengths), distinct


def factorize_runs(column: pd.Series) -> tuple[Ints, Ints | None, pd.Index]:
    """The code and the length of each run of equal text, or else each row's code and None."""
    is_arrow_text = isinstance(column.dtype, pd.StringDtype) and column.dtype.storage != "python"
    if is_arrow_text and len(column) > FIRST_ROWS:
        text = pa.table({"text": column})["text"]
        if pc.sum(_changes(text[:FIRST_ROWS])).as_py() * SHORTEST_RUN <= FIRST_ROWS:
            changes = _changes(text)
            firsts = pa.chunked_array(text[:1].chunks + text[1:].filter(changes).chunks)
            codes, distinct = pd.factorize(pd.Series(pd.array(firsts, dtype=column.dtype)))
            ends = pc.indices_nonzero(changes).to_numpy().astype(np.int64) + 1
            return codes, np.diff(ends, prepend=0, append=len(text)), distinct
    codes, distinct = pd.factorize(column)
    return codes, None, distinct


def for_each_row(codes: Ints, lengths: Ints | None) -> Ints:
    """The runs' codes, each as often as its run is long."""
    return codes if lengths is None else np.repeat(codes, lengths)


def rows_where(column: pd.Series, chosen: Bools) -> pd.Series:
    """The chosen cells. Taking them by position would first copy a long column of text into one piece."""
    return pd.Series(column.array[chosen], dtype=column.dtype)


def _changes(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whether each cell but the first differs from the one before. A missing cell is a run of its own."""
    differs = pc.not_equal(text[1:], text[:-1])
    return differs.fill_null(True) if text.null_count else differs
