"""Histograms of functions over players, or of players over functions."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.errors import DataError, require_count
from decisionstats.formula import code_binary, complete_rows
from decisionstats.transport.counts import (
    as_histograms,
    bin_positions,
    centers_of,
    labelled_counts,
    rising_numbers,
)
from decisionstats.transport.results import Histograms, Sources

MAX_CELLS = 50_000_000


def histograms(
    data: Any,
    variable: str | None = None,
    *,
    of: str = "function",
    over: str | Sequence[str] | None = None,
    bins: Any = None,
) -> Histograms:
    """Bin each player's mean of a variable, for each function; or the other way round.

    Parameters
    ----------
    data : xarray.Dataset, pandas.DataFrame or counts
        Decisions. Without `variable`, your own counts with one row a histogram: an array, a dict of
        rows, a DataFrame or a DataArray.
    variable : str, optional
        A numeric or yes/no column, such as ``"pareto"``. Missing values are left out.
    of : str
        One histogram is made for each level of this column.
    over : str or list of str, optional
        What is counted: the variable is averaged within each level first. The default is ``"user"``,
        or ``"function"`` when ``of="user"``. ``["user", "iteration"]`` counts single decisions.
    bins : int or array_like, optional
        The edges, or a number of equal bins (ten by default). These span 0 to 1 for a variable that
        lies within that range, and the range of the means otherwise. For your own counts: the edges or
        the centres, by default the column labels, or 0, 1, 2, …

    Returns
    -------
    Histograms
        `counts` is the labelled array, and ``plot()`` draws a panel for each histogram.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> clicks = pd.DataFrame({"user": list("aabbcc"), "function": "levy", "pareto": [1, 1, 0, 1, 1, 1]})
    >>> dst.histograms(clicks, "pareto", bins=4).counts.sel(function="levy").values
    array([0, 0, 1, 2])
    >>> dst.histograms({"easy": [6, 1, 1], "hard": [1, 2, 5]}, bins=[0, 10, 20, 30]).centers
    array([ 5., 15., 25.])
    """
    if variable is None:
        return as_histograms(data, bins)
    if over is None:
        over = "function" if of == "user" else "user"
    units = [over] if isinstance(over, str) else list(over)
    columns = [of, *units, variable]
    if not units or len(set(columns)) < len(columns):
        raise DataError(f"variable, of and over must name different columns, not {columns}.")
    # A misspelt name is reported beside all the names that there are.
    table = as_frame(data, columns if set(columns) <= set(column_names(data)) else None)
    rows, _ = complete_rows(table, columns)
    if rows.empty:
        raise DataError(f"No row has all of {', '.join(columns)}, so there is nothing to count.")
    values = _numbers(rows[variable], variable)
    means = values.groupby([rows[name] for name in (of, *units)], observed=True, sort=False).mean()
    items = pd.Index(np.asarray(table[of].dropna().unique()), name=of)
    edges = _edges(10 if bins is None else bins, values.between(0, 1).all(), means.to_numpy(), len(items))

    positions = bin_positions(means.to_numpy(), edges)
    if (outside := means[positions < 0]).size:
        place = ", ".join(f"{name} {label}" for name, label in zip(columns, outside.index[0], strict=False))
        raise DataError(
            f"The mean {variable} of {place} is {outside.iloc[0]:.6g}, outside the bins from {edges[0]:.6g} "
            f"to {edges[-1]:.6g}. Widen them to cover {means.min():.6g} to {means.max():.6g}."
        )
    shape = (len(items), len(edges) - 1)
    cells = items.get_indexer(means.index.get_level_values(0)) * shape[1] + positions
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    return Histograms(
        labelled_counts(counts, items, centers_of(edges)),
        edges,
        "Pareto share" if variable == "pareto" else f"mean {variable}",
        {"user": "players", "function": "functions"}.get(" ".join(units), "count"),
        Sources(units[0], pd.factorize(means.index.get_level_values(1), sort=True)[0], cells),
    )


def _numbers(column: pd.Series, name: str) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        try:
            return pd.Series(code_binary(column, name).values, column.index)
        except DataError:
            raise DataError(
                f"{name} holds values such as {column.iloc[0]!r}; histograms needs numbers, booleans or "
                '"Pareto"/"Not-Pareto". Convert the column first.'
            ) from None
    if np.isinf(numbers := column.astype(float)).any():
        raise DataError(f"{name} has infinite values, which no bin holds; set them to NaN to leave them out.")
    return numbers


def _edges(bins: Any, is_share: bool, means: Floats, item_count: int) -> Floats:
    is_number = isinstance(bins, Integral)
    count = bins if is_number else len(rising_numbers(bins)) - 1
    require_count("The number of bins", count)
    if count * item_count > MAX_CELLS:
        raise DataError(
            f"{item_count:,} histograms of {count:,} bins exceed {MAX_CELLS:,} counts; use fewer."
        )
    if not is_number:
        return rising_numbers(bins)
    low, high = (0.0, 1.0) if is_share else (means.min(), means.max())
    if np.isclose(low, high, rtol=1e-12, atol=0):
        low, high = low - max(0.5, abs(low) / 100), high + max(0.5, abs(low) / 100)
    return np.append(low + (high - low) * np.arange(count) / count, high)
