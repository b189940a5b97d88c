"""The cost from every histogram to a cluster's exact barycentre, and Lloyd's step of k-means.

Members' cumulative shares are the only places where a barycentre's quantile function can rise. So one
cluster's costs to all histograms take one pass over those shares, and no pair of histograms is compared.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled

# A move must gain more than rounding can, or two equally good clusters trade a member for ever.
GAIN = 1 - 1e-10


class Items(NamedTuple):
    """Weighted histograms, with their cumulative shares sorted once."""

    support: Floats  # starts at 0
    cdfs: Floats
    weights: Floats
    p: int
    levels: Floats  # for p = 2, the distinct cumulative shares, ascending
    places: Ints  # for p = 2, each cumulative share's place in `levels`
    order: Ints  # for p = 1, each bin's items in rising order of their cumulative share


def prepare(support: Floats, cdfs: Floats, weights: Floats, p: int) -> Items:
    """Sort what the order `p` needs."""
    unused = np.empty((0, 0), np.int64)
    if p == 1:
        # No mass moves at a bin that is empty in every histogram.
        used = np.diff(cdfs, prepend=0).any(axis=0)
        support, cdfs = support[used], np.ascontiguousarray(cdfs[:, used])
        order = np.ascontiguousarray(np.argsort(cdfs.T))
        return Items(support - support[0], cdfs, weights, p, np.empty(0), unused, order)
    levels, places = np.unique(cdfs, return_inverse=True)
    return Items(support - support[0], cdfs, weights, p, levels, np.ascontiguousarray(places), unused)


@compiled
def costs_to_mean(items: Items, labels: Ints, cluster: int, rises: Floats, costs: Floats) -> None:
    """W₂² = ∫Q² − 2∫Q·C + ∫C² from every histogram's Q to the cluster's mean quantile function C.

    `rises` has a 0 for each level, and is overwritten.
    """
    support, cdfs, weights, _, levels, places, _ = items
    total = 0.0
    for item in range(len(cdfs)):
        if labels[item] == cluster:
            total += weights[item]
            for b in range(len(support) - 1):
                rises[places[item, b]] += weights[item] * (support[b + 1] - support[b])
    integrals = rises  # each rise is read before the integral of C up to its level replaces it
    quantile = integral = square = reached = 0.0
    for place in range(len(levels)):
        integral += quantile * (levels[place] - reached)
        square += quantile * quantile * (levels[place] - reached)
        reached = levels[place]
        quantile += rises[place] / total
        integrals[place] = integral
    for item in range(len(cdfs)):
        cost, reached, integral = square, 0.0, 0.0
        for b in range(len(support)):
            above = integrals[places[item, b]]
            cost += support[b] * (support[b] * (cdfs[item, b] - reached) - 2 * (above - integral))
            reached, integral = cdfs[item, b], above
        costs[item] = cost if cost > 0 else 0.0


@compiled
def costs_to_median(items: Items, labels: Ints, cluster: int, costs: Floats) -> None:
    """W₁ = ∫|F − M| from every histogram's cdf F to the cluster's median cdf M."""
    support, cdfs, weights = items.support, items.cdfs, items.weights
    total = 0.0
    for item in range(len(cdfs)):
        costs[item] = 0.0
        if labels[item] == cluster:
            total += weights[item]
    for b in range(len(support) - 1):
        reached, lower, upper = 0.0, 0.0, 0.0
        for item in items.order[b]:
            if labels[item] == cluster:
                upper = cdfs[item, b]
                if reached < total / 2:
                    lower = upper
                reached += weights[item]
                if reached > total / 2:
                    break
        gap, median = support[b + 1] - support[b], (lower + upper) / 2
        for item in range(len(cdfs)):
            costs[item] += gap * abs(cdfs[item, b] - median)


@compiled
def reassign(costs: Floats, weights: Floats, labels: Ints) -> tuple[int, float]:
    """label_i = argmin_c costs[c, i], but no cluster is emptied; a label of −1 is no cluster yet.

    Gives the number of moves, and Σ w·cost before them.
    """
    sizes = np.zeros(len(costs), np.int64)
    for label in labels:
        if label >= 0:
            sizes[label] += 1
    moves, total = 0, 0.0
    for item in range(len(labels)):
        own, nearest = labels[item], 0
        for cluster in range(len(costs)):
            if costs[cluster, item] < costs[nearest, item]:
                nearest = cluster
        if own >= 0:
            total += weights[item] * costs[own, item]
            is_nearer = costs[nearest, item] < GAIN * costs[own, item]
            if not is_nearer or sizes[own] == 1:
                continue
            sizes[own] -= 1
        labels[item] = nearest
        moves += 1
    return moves, total


def costs_to_barycenter(items: Items, labels: Ints, cluster: int) -> Floats:
    """W_p^p from every histogram to the barycentre of one cluster."""
    costs = np.empty(len(labels))
    if items.p == 2:
        costs_to_mean(items, labels, cluster, np.zeros(len(items.levels)), costs)
    else:
        costs_to_median(items, labels, cluster, costs)
    return costs


def lloyd_step(items: Items, labels: Ints, k: int) -> int:
    """Move each histogram to its nearest barycentre, and count the moves."""
    costs = np.array([costs_to_barycenter(items, labels, cluster) for cluster in range(k)])
    return reassign(costs, items.weights, labels)[0]


def costs_to_own_barycenters(support: Floats, cdfs: Floats, labels: Ints, p: int) -> Floats:
    """W_p^p from each histogram to the barycentre of its cluster."""
    costs = np.zeros(len(cdfs))
    for cluster in np.unique(labels):
        members = cdfs[labels == cluster]
        # Equal members are their own barycentre; computing that would leave rounding in place of 0.
        if np.ptp(members, axis=0).any():
            items = prepare(support, members, np.ones(len(members)), p)
            costs[labels == cluster] = costs_to_barycenter(items, np.zeros(len(members), dtype=np.int64), 0)
    return costs
