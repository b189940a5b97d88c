"""How well each item sits in its cluster."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints


def silhouettes(distances: Floats, labels: Ints) -> Floats:
    """(b − a) / max(a, b) from each item's mean distance a to its own cluster and b to the nearest other.

    An item alone in its cluster scores 0. With one cluster there is no other, and all are NaN.
    """
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.full(len(labels), np.nan)
    items = np.arange(len(labels))
    totals = distances @ (own[:, None] == np.arange(len(sizes)))
    within = totals[items, own] / np.maximum(sizes[own] - 1, 1)
    totals[items, own] = np.inf
    between = (totals / sizes).min(axis=1)
    larger = np.maximum(within, between)
    return np.divide(between - within, larger, out=np.zeros(len(own)), where=(sizes[own] > 1) & (larger > 0))
