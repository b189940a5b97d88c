"""Rousseeuw's silhouettes. On a study's few items, scikit-learn's take longer than the clustering."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints


def silhouettes(distances: Floats, labels: Ints) -> Floats:
    """(b − a) / max(a, b), for the mean distance a to fellow members and b to the nearest other cluster.

    An item alone in its cluster scores 0. With one cluster there is no other, and all are NaN.
    """
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return np.full(len(labels), np.nan)
    is_member = own[:, None] == np.arange(len(sizes))
    totals = distances @ is_member.astype(float)
    fellows = sizes[own] - 1
    within = totals[is_member] / np.maximum(fellows, 1)
    between = np.where(is_member, np.inf, totals / sizes).min(axis=1)
    larger = np.maximum(within, between)
    return np.divide(between - within, larger, out=np.zeros(len(labels)), where=(fellows > 0) & (larger > 0))
