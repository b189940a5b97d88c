"""Distances between histograms, and their barycentre."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.background import interruptible
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.transport.wasserstein import cumulative_shares, pairwise_distances
from decisionstats.errors import DataError, require_choice
from decisionstats.transport.counts import as_histograms
from decisionstats.transport.results import Barycenter, Histograms, barycenter_of

MAX_PAIRWISE = 10_000


def require_pairwise(count: int) -> None:
    """Refuse more histograms than a matrix of all pairs can hold."""
    if count > MAX_PAIRWISE:
        raise DataError(
            f"All pairs of {count:,} histograms would take {8 * count**2 / 1e9:,.1f} GB; the limit is "
            f"{MAX_PAIRWISE:,} histograms. Take a subset, or cluster by k-means, which needs no pairs."
        )


@announce_compilation()
def wasserstein_distances(histograms: Any, *, p: int = 2, bins: Any = None) -> pd.DataFrame:
    """The exact Wasserstein distance between each pair of histograms, in the units of the bins.

    Parameters
    ----------
    histograms : Histograms or counts
        From `histograms`, or counts with one row a histogram. Each is scaled to a total of 1.
    p : {2, 1}
        The order. W₁ is the mean distance that mass moves, and W₂ the root mean square.
    bins : array_like, optional
        The edges or centres of your own counts' bins.

    Returns
    -------
    pandas.DataFrame
        A symmetric matrix, labelled by the items. At most 10,000 are taken.

    Examples
    --------
    >>> import decisionstats as dst
    >>> dst.wasserstein_distances({"a": [6, 1, 1, 1, 1], "b": [1, 6, 1, 1, 1]}, p=1)
    item    a    b
    item
    a     0.0  0.5
    b     0.5  0.0
    """
    require_choice("p", p, (1, 2))
    found = as_histograms(histograms, bins)
    require_pairwise(len(found.items))
    distances = interruptible(pairwise_distances, found.centers, cumulative_shares(found), int(p))
    return pd.DataFrame(distances, found.items, found.items, copy=False)


def wasserstein_barycenter(
    histograms: Any, *, weights: Any = None, p: int = 2, bins: Any = None
) -> Barycenter:
    """The histograms' average shape: their mean quantile function, or the median one for ``p=1``.

    Parameters
    ----------
    histograms : Histograms or counts
        From `histograms`, or counts with one row a histogram.
    weights : array_like, dict or pandas.Series, optional
        One for each histogram, in order or by label. They are equal by default.
    p : {2, 1}
        The barycentre has the least weighted sum of W_p^p to the histograms.
    bins : array_like, optional
        The edges or centres of your own counts' bins.

    Returns
    -------
    Barycenter
        ``tidy()`` has its exact points and masses, and `shares` its mass in each bin.

    Examples
    --------
    >>> import decisionstats as dst
    >>> dst.wasserstein_barycenter([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], weights=[3, 1]).tidy()
       value  mass
    0    1.0   1.0
    """
    require_choice("p", p, (1, 2))
    found = as_histograms(histograms, bins)
    return barycenter_of(found, _weights(weights, found), int(p))


def _weights(weights: Any, found: Histograms) -> Floats:
    items = found.items
    if weights is None:
        return np.ones(len(items))
    if isinstance(weights, xr.DataArray):
        weights = weights.to_series()
    if isinstance(weights, Mapping | pd.Series):
        if unmatched := sorted(set(items) ^ set(weights.keys()), key=str):
            raise DataError(
                f"weights must have exactly the histograms' labels; {unmatched[0]!r} is not in both."
            )
        weights = [weights[item] for item in items]
    numbers = np.asarray(weights)
    if numbers.shape != (len(items),) or numbers.dtype.kind not in "biuf":
        raise DataError(f"weights must be {len(items):,} numbers, one for each histogram.")
    if not np.isfinite(numbers).all() or (numbers < 0).any() or not numbers.any():
        raise DataError("weights must be finite and not negative, with at least one above 0.")
    return numbers.astype(float)
