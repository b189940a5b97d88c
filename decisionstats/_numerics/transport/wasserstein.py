"""Exact Wasserstein distances and barycentres in one dimension, through quantile functions.

A histogram is an ascending `support` and its `cdf`, the cumulative share at each point of the support.
"""

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiled

# Cumulative shares this close differ by rounding alone. W₂'s root would turn such a gap into 1e-8.
ROUNDING = 2e-15


def cumulative_shares(weights: ArrayLike) -> Floats:
    """The cdf of non-negative weights along the last axis. It ends at exactly 1."""
    running = np.asarray(weights, dtype=float).cumsum(axis=-1)
    return np.ascontiguousarray(running / running[..., -1:])


@compiled
def transport_cost(support_a: Floats, cdf_a: Floats, support_b: Floats, cdf_b: Floats, p: int) -> float:
    """W_p^p = ∫|Q_a(u) − Q_b(u)|^p du for p = 1 or 2, by walking both step functions at once."""
    a = b = 0
    level = cost = 0.0
    while a < len(cdf_a) and b < len(cdf_b):
        top_a, top_b = cdf_a[a], cdf_b[b]
        top = min(top_a, top_b)
        gap = abs(support_a[a] - support_b[b])
        mass = top - level if top - level > ROUNDING else 0.0
        cost += mass * (gap * gap if p == 2 else gap)
        level = top
        a += top_a <= top_b
        b += not top_a < top_b
    return cost


def wasserstein_distance(
    support_a: ArrayLike, weights_a: ArrayLike, support_b: ArrayLike, weights_b: ArrayLike, p: int = 1
) -> float:
    """W₁ or W₂ between two weighted sets of points, in any order and with any positive total weight."""
    cost = transport_cost(*_ascending(support_a, weights_a), *_ascending(support_b, weights_b), p)
    return cost ** (1 / p)


def _ascending(support: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    points = np.asarray(support, dtype=float)
    order = np.argsort(points)
    return points[order], cumulative_shares(np.asarray(weights)[order])


@compiled
def pairwise_distances(support: Floats, cdfs: Floats, p: int) -> Floats:
    """The square matrix of W₁ or W₂ between histograms on one support, one a row of `cdfs`."""
    distances = np.zeros((len(cdfs), len(cdfs)))
    for a in range(len(cdfs)):
        for b in range(a):
            cost = transport_cost(support, cdfs[a], support, cdfs[b], p)
            distances[a, b] = distances[b, a] = np.sqrt(cost) if p == 2 else cost
    return distances


def barycenter(support: Floats, cdfs: Floats, weights: Floats, p: int) -> tuple[Floats, Floats]:
    """The points and masses of the mean quantile function (p = 2) or the median one (p = 1)."""
    if p == 1:
        cdfs, weights = _middle_cdfs(cdfs, weights), np.ones(2)
    # A quantile function rises by one gap of the support at each of its cumulative shares.
    levels, place = np.unique(np.append(cdfs[:, :-1], [0.0, 1.0]), return_inverse=True)
    rises = np.outer(weights / weights.sum(), np.diff(support)).ravel()
    quantiles = support[0] + np.cumsum(np.bincount(place[:-2], rises, len(levels)))[:-1]
    masses = np.diff(levels)
    real = masses > ROUNDING
    points, place = np.unique(quantiles[real], return_inverse=True)
    return points, np.bincount(place, masses[real]).astype(float)


def _middle_cdfs(cdfs: Floats, weights: Floats) -> Floats:
    """The lower and upper weighted medians of the cdfs, which invert the two median quantile functions."""
    order = np.argsort(cdfs, axis=0)
    reached = cumulative_shares(weights[order].T).T
    middles = np.array([np.argmax(reached > half, axis=0) for half in (0.5 - 1e-12, 0.5 + 1e-12)])
    return np.take_along_axis(np.take_along_axis(cdfs, order, axis=0), middles, axis=0)
