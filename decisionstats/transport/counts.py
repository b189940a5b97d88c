"""Read users' own counts and bins, and refuse those that are no histograms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.transport.results import Histograms

TABLE_COLUMNS = (
    "bin",
    "bin_low",
    "bin_high",
    "count",
    "share",
    "cluster",
    "distance",
    "silhouette",
    "stability",
)


def rising_numbers(bins: Any) -> Floats:
    """Edges or centres of bins, checked."""
    try:
        numbers = np.array(bins, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.ndim != 1 or not np.isfinite(numbers).all() or (np.diff(numbers) <= 0).any():
        raise DataError(f"The bins must be finite numbers in rising order, not {bins!r:.80}.")
    return numbers


def centers_of(edges: Floats) -> Floats:
    """The bins' centres, rounded so that ``sel(bin=0.15)`` finds one."""
    return np.array([float(f"{center:.15g}") for center in (edges[:-1] + edges[1:]) / 2])


def checked_items(counts: np.ndarray, items: pd.Index) -> pd.Index:
    """The labels of the rows, after checking that each row is a histogram."""
    if items.name in TABLE_COLUMNS:
        items = items.rename("item")  # the tables have a column of that name
    if items.has_duplicates:
        raise DataError(f"Two histograms are labelled {items[items.duplicated()][0]!r}; give each its own.")
    for is_bad, problem in (
        (~np.isfinite(counts).all(axis=1), "has a missing or infinite count; write 0 for an empty bin"),
        ((counts < 0).any(axis=1), "has a negative count; counts and shares must be 0 or more"),
        (~counts.any(axis=1), "is empty, so it has no shape to compare; leave it out"),
    ):
        if is_bad.any():
            others = f" The same holds for {is_bad.sum() - 1:,} more." if is_bad.sum() > 1 else ""
            raise DataError(f"The histogram of {items.name} {items[is_bad].tolist()[0]!r} {problem}.{others}")
    return items


def as_histograms(given: Any, bins: Any = None) -> Histograms:
    """Histograms as they are, or from counts with one row an item."""
    if isinstance(given, Histograms):
        if bins is not None:
            raise DataError("These histograms have their bins already; leave bins out.")
        return given
    table = _as_table(given)
    if table.size == 0:
        raise DataError("There are no counts: give at least one histogram with at least one bin.")
    try:
        counts = table.to_numpy(dtype=float, na_value=np.nan, copy=True)
    except (TypeError, ValueError):
        raise DataError(
            "Counts must all be numbers, with the items' labels in the index. To bin a table of "
            'decisions, name the variable, as in histograms(data, "pareto").'
        ) from None
    centers, edges = _centers_and_edges(table.columns if bins is None else bins, counts.shape[1])
    items = table.index.to_flat_index().rename(table.index.name or "item")
    return Histograms(counts, checked_items(counts, items), centers, edges)


def _as_table(given: Any) -> pd.DataFrame:
    if isinstance(given, xr.Dataset):
        raise DataError('Bin a variable of the dataset first, as in histograms(ds, "pareto").')
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, xr.DataArray) and given.ndim == 2:
        return given.transpose(..., "bin", missing_dims="ignore").to_pandas()
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return pd.DataFrame(given)
    rows = dict(enumerate(given)) if isinstance(given, list | tuple) else given
    if not isinstance(rows, Mapping) or any(np.ndim(row) != 1 for row in rows.values()):
        raise DataError("Give counts with one row for each histogram, as in [[6, 1, 1], [1, 6, 1]].")
    bins = {label: _own_bins(row) for label, row in rows.items()}
    first = next(iter(rows), None)
    for label, own in bins.items():
        if not own.equals(bins[first]):
            raise DataError(
                f"Histograms {first!r} and {label!r} have different bins ({len(bins[first])} and "
                f"{len(own)} of them); count them all on the same bins."
            )
    return pd.DataFrame([np.asarray(row) for row in rows.values()], list(rows), bins.get(first))


def _own_bins(row: Any) -> pd.Index:
    if isinstance(row, xr.DataArray):
        return row.get_index(row.dims[0])
    return row.index if isinstance(row, pd.Series) else pd.RangeIndex(len(row))


def _centers_and_edges(bins: Any, count: int) -> tuple[Floats, Floats]:
    if isinstance(bins, pd.Index):
        bins = bins.to_numpy() if bins.dtype.kind in "iuf" else _from_labels(pd.Index(bins.tolist()))
    numbers = rising_numbers(bins)
    if len(numbers) == count + 1:
        return centers_of(numbers), numbers
    if len(numbers) != count:
        raise DataError(
            f"The histograms have {count} bins, so bins needs {count} centres or {count + 1} edges, "
            f"not {len(numbers)} numbers."
        )
    gaps = np.diff(numbers) if count > 1 else np.ones(1)
    return numbers, np.append(numbers - np.append(gaps[0], gaps[: count - 1]) / 2, numbers[-1] + gaps[-1] / 2)


def _from_labels(labels: pd.Index) -> Any:
    """Edges from touching intervals, as `pandas.cut` makes them; otherwise the labels are the centres."""
    if isinstance(labels, pd.IntervalIndex):
        touch = (labels.left[1:] == labels.right[:-1]).all()
        return [*labels.left, labels.right[-1]] if touch else labels.mid.tolist()
    if pd.to_numeric(labels, errors="coerce").isna().any():
        raise DataError(
            f"The columns {labels[:3].tolist()} do not say where the bins lie. Give bins= their centres or "
            'edges; or, to bin a table of decisions, name the variable, as in histograms(data, "pareto").'
        )
    return labels.tolist()
