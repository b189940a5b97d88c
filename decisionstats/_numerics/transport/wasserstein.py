"""Exact Wasserstein distances and barycentres in one dimension, through quantile functions.

A histogram is an ascending `support` and its `cdf`, the cumulative share at each point of the support.
"""

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled

# Cumulative shares this close differ by rounding alone. W₂'s root would turn such a gap into 1e-8.
ROUNDING = 2e-15
# The sweep adds terms of both signs, so a cost under this share of the largest possible is computed again.
CANCELLED = 1e-6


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
        if top_a <= top_b:
            a += 1
        if not top_a < top_b:  # also true of NaN, so the walk always ends
            b += 1
    return cost


@compiled
def _sweep(
    quantiles: Floats, owners: Ints, levels: Floats, targets: Floats, nexts: Ints, p: int, halves: Floats
) -> None:
    """Add M to `halves`, where ∫|Q_a − Q_b|^p du = M[a, b] + M[b, a], in one pass up the steps of all Q.

    By parts the integral is Σ u·(|gap before|^p − |gap after|^p) over the steps of either function, if all
    end at one point. A step of Q_a at level u adds that term to all of row a at once, which vectorises.
    `quantiles` holds each Q at the level reached, and `nexts` the place in `targets` of its next value.
    """
    for step in range(len(owners)):
        owner, level = owners[step], levels[step]
        before, after = quantiles[owner], targets[nexts[owner]]
        row = halves[owner]
        if p == 2:
            for other in range(len(row)):
                row[other] += level * (after - before) * (2 * quantiles[other] - (before + after))
        else:
            for other in range(len(row)):
                row[other] += level * (abs(quantiles[other] - before) - abs(quantiles[other] - after))
        quantiles[owner] = after
        nexts[owner] += 1


@compiled
def _join_halves(costs: Floats, support: Floats, cdfs: Floats, p: int, least: float) -> None:
    """costs ← costs + costs', with a zero diagonal and with sums under `least` walked pair by pair."""
    for a in range(len(cdfs)):
        costs[a, a] = 0.0
        for b in range(a):
            cost = costs[a, b] + costs[b, a]
            if cost < least:
                cost = transport_cost(support, cdfs[a], support, cdfs[b], p)
            costs[a, b] = costs[b, a] = cost


def pairwise_costs(support: Floats, cdfs: Floats, p: int) -> Floats:
    """The square matrix of W_p^p between histograms on one support, one a row of `cdfs`."""
    # Q steps from each bin with mass to the next such bin, and from the last one to the highest of all.
    has_mass = cdfs > 0
    has_mass[:, 1:] = cdfs[:, 1:] > cdfs[:, :-1]
    cells, steps = np.flatnonzero(has_mass), has_mass.sum(axis=1)
    owners, ends = np.repeat(np.arange(len(cdfs)), steps), steps.cumsum()
    origins = support[cells - owners * len(support)]
    origins -= origins.min()
    targets, firsts, span = np.roll(origins, -1), ends - steps, origins.max()
    targets[ends - 1] = span
    levels = cdfs.ravel()[cells]
    order = np.argsort(levels)
    costs = np.zeros((len(cdfs), len(cdfs)))
    _sweep(origins[firsts], owners[order], levels[order], targets, firsts, p, costs)
    _join_halves(costs, support, cdfs, p, CANCELLED * span**p)
    return costs


def pairwise_distances(support: Floats, cdfs: Floats, p: int) -> Floats:
    """The square matrix of W₁ or W₂. A power of two is taken out, so that no square overflows or vanishes."""
    exponent = int(np.frexp(np.abs(support).max())[1]) - 1
    distances = pairwise_costs(np.ldexp(support, -exponent), cdfs, p)
    if p == 2:
        np.sqrt(distances, out=distances)
    distances *= 2.0**exponent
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
