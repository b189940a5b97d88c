"""A dataset's table in the names and numbers of the table that it was read from, so that the two join."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.frames import to_frame
from decisionstats.dataset.names import COUNTER_SHIFT, RENAMED, as_names
from decisionstats.dataset.schema import DIMS, observed

LARGEST_EXACT = 2**53


def in_own_columns(
    ds: xr.Dataset, encoding: Mapping[Hashable, Any], columns: Mapping[str, Any]
) -> pd.DataFrame:
    """`to_frame` with the task's settings, undoing what reading renamed and renumbered.

    `encoding` is that of the dataset as it was read, and `columns` has the keywords that it was read with.
    A column of the study's whose name now belongs to a label keeps its spare name.
    """
    frame = to_frame(ds, settings=True)
    shift = encoding.get(COUNTER_SHIFT, 0)
    if np.ndim(shift):
        shift = shift[observed(ds).to_numpy()]
    frame["iteration"] += shift
    # An id that was joined from several columns has them beside it.
    frame = frame.drop(columns=[dim for dim in DIMS if len(as_names(columns.get(dim))) > 1])
    own = {str(name): values.attrs["column"] for name, values in ds.items() if "column" in values.attrs}
    own |= {name: former for former, name in encoding.get(RENAMED, {}).items() if former not in own.values()}
    for name in {*own, *ds.coords.get("axis", xr.DataArray([])).to_numpy(), "score", "iteration"} & {*frame}:
        frame[name] = _whole_if_possible(frame[name])
    while clashes := [name for name, former in own.items() if former in frame and former not in own]:
        for name in clashes:
            del own[name]
    return frame.rename(columns=own)


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """A dataset holds 3 as 3.0."""
    if column.dtype.kind != "f":
        return column
    numbers = column.dropna()
    return column.astype("Int64") if ((numbers % 1 == 0) & (numbers.abs() < LARGEST_EXACT)).all() else column
