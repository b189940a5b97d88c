"""k-means for histograms on one support, with exact barycentres: it minimises Σ W_p^p to them.

Members' cumulative shares are the only places where a barycentre's quantile function can rise. So one
cluster's distances to all histograms take one pass over those shares, and no pair of histograms is compared.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.threads import with_progress
from decisionstats._numerics.transport.wasserstein import transport_cost

MAX_STEPS = 500
# With more distinct histograms than this, the restarts run on a sample and only the best is refined on all.
RESTART_SAMPLE = 2_000
# A move must gain more than rounding can, or two equally good clusters trade a member for ever.
GAIN = 1 - 1e-10


class _Items(NamedTuple):
    support: Floats  # starts at 0
    cdfs: Floats
    weights: Floats
    p: int
    levels: Floats  # the distinct cumulative shares, ascending
    places: Ints  # for p = 2, each cumulative share's place in `levels`; for p = 1, each column's order


def _prepare(support: Floats, cdfs: Floats, weights: Floats, p: int) -> _Items:
    if p == 1:
        levels, places = np.empty(0), np.argsort(cdfs, axis=0)
    else:
        levels, places = np.unique(cdfs, return_inverse=True)
    return _Items(support - support[0], cdfs, weights, p, levels, np.ascontiguousarray(places))


@compiled
def _costs_to_mean(items: _Items, labels: Ints, cluster: int) -> Floats:
    """W₂² = ∫Q² − 2∫Q·C + ∫C² from every histogram's Q to the cluster's mean quantile function C."""
    support, cdfs, weights, _, levels, places = items
    rises, total = np.zeros(len(levels)), 0.0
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
    costs = np.empty(len(cdfs))
    for item in range(len(cdfs)):
        cost, reached, integral = square, 0.0, 0.0
        for b in range(len(support)):
            above = integrals[places[item, b]]
            cost += support[b] * (support[b] * (cdfs[item, b] - reached) - 2 * (above - integral))
            reached, integral = cdfs[item, b], above
        costs[item] = max(cost, 0.0)
    return costs


@compiled
def _costs_to_median(items: _Items, labels: Ints, cluster: int) -> Floats:
    """W₁ = ∫|F − M| from every histogram's cdf F to the cluster's median cdf M."""
    support, cdfs, weights, _, _, order = items
    total = 0.0
    for item in range(len(cdfs)):
        total += weights[item] * (labels[item] == cluster)
    costs = np.zeros(len(cdfs))
    for b in range(len(support) - 1):
        reached, lower, upper = 0.0, 0.0, 0.0
        for item in order[:, b]:
            if labels[item] == cluster:
                upper = cdfs[item, b]
                if reached < total / 2:
                    lower = upper
                reached += weights[item]
                if reached > total / 2:
                    break
        for item in range(len(cdfs)):
            costs[item] += (support[b + 1] - support[b]) * abs(cdfs[item, b] - (lower + upper) / 2)
    return costs


@compiled
def _step(items: _Items, labels: Ints, k: int, exchange: bool) -> tuple[int, float]:
    """Move each histogram to its nearest barycentre; -1 is no cluster yet. Gives the moves and the cost.

    With `exchange`, the barycentres' own shift is allowed for (Hartigan), and the one best move is made.
    """
    count, weights = len(labels), items.weights
    sizes, totals = np.zeros(k, np.int64), np.zeros(k)
    for item in range(count):
        if labels[item] >= 0:
            sizes[labels[item]] += 1
            totals[labels[item]] += weights[item]
    own, nearest, target = np.full(count, np.inf), np.full(count, np.inf), np.zeros(count, np.int64)
    cost = 0.0
    for cluster in range(k):
        if items.p == 2:
            costs = _costs_to_mean(items, labels, cluster)
        else:
            costs = _costs_to_median(items, labels, cluster)
        total = totals[cluster]
        for item in range(count):
            if labels[item] == cluster:
                cost += weights[item] * costs[item]
                own[item] = costs[item] * (total / (total - weights[item]) if exchange else 1.0)
                continue
            joining = costs[item] * (total / (total + weights[item]) if exchange else 1.0)
            if joining < nearest[item]:
                nearest[item], target[item] = joining, cluster
    moves, best, best_gain = 0, -1, 0.0
    for item in range(count):
        if labels[item] < 0:
            labels[item] = target[item]
            moves += 1
        elif nearest[item] < GAIN * own[item] and sizes[labels[item]] > 1:
            if not exchange:
                sizes[labels[item]] -= 1
                labels[item] = target[item]
                moves += 1
            elif weights[item] * (own[item] - nearest[item]) > best_gain:
                best, best_gain = item, weights[item] * (own[item] - nearest[item])
    if best >= 0:
        labels[best] = target[best]
        moves += 1
    return moves, cost


@compiled
def _seed_clusters(items: _Items, uniforms: Floats) -> Ints:
    """k-means++: each seed is drawn in proportion to its cost to the nearest earlier one."""
    support, cdfs, weights, p, _, _ = items
    labels, nearest = np.zeros(len(cdfs), np.int64), np.full(len(cdfs), 1.0)
    for cluster in range(len(uniforms)):
        total = 0.0
        for item in range(len(cdfs)):
            total += weights[item] * nearest[item]
        remaining, seed = uniforms[cluster] * total, 0
        for item in range(len(cdfs)):
            if remaining >= 0 and nearest[item] > 0:
                remaining -= weights[item] * nearest[item]
                seed = item
        for item in range(len(cdfs)):
            # Only a seed has cost 0, so no seed is drawn twice and no cluster starts empty.
            cost = (
                0.0 if item == seed else 1e-300 + transport_cost(support, cdfs[item], support, cdfs[seed], p)
            )
            if cluster == 0 or cost < nearest[item]:
                labels[item], nearest[item] = cluster, cost
    return labels


@compiled
def _best_restart(items: _Items, uniforms: Floats) -> Ints:
    restarts, k = uniforms.shape
    best, least = np.zeros(len(items.cdfs), np.int64), np.inf
    for restart in range(restarts):
        labels = _seed_clusters(items, uniforms[restart])
        exchange, cost = False, np.inf
        for _ in range(MAX_STEPS):
            moves, cost = _step(items, labels, k, exchange)
            if moves == 0 and (exchange or items.p == 1):
                break
            exchange = moves == 0
        if cost < least * GAIN:
            best, least = labels, cost
    return best


def distinct_histograms(cdfs: Floats) -> tuple[Ints, Ints]:
    """One row for each distinct shape, ordered by the shapes alone, and each row's place among them."""
    _, first, place = np.unique(cdfs.round(12), axis=0, return_index=True, return_inverse=True)
    return first, place


def kmeans(support: Floats, cdfs: Floats, k: int, p: int, rng: np.random.Generator) -> Ints:
    """Each histogram's cluster. With fewer than `k` distinct histograms, each shape is a cluster."""
    first, place = distinct_histograms(cdfs)
    if len(first) <= k:
        return place
    items = _prepare(support, cdfs[first], np.bincount(place).astype(float), p)
    uniforms = rng.random((int(np.clip(5_000 // len(first), 10, 100)), k))
    sample_size = max(RESTART_SAMPLE, 30 * k)
    if len(first) <= sample_size:
        return _best_restart(items, uniforms)[place]

    chances = np.minimum(1, sample_size * _importance(items))
    drawn = rng.random(len(first)) < chances
    labels = np.full(len(first), -1)
    sample = _prepare(support, items.cdfs[drawn], (items.weights / chances)[drawn], p)
    labels[drawn] = _best_restart(sample, uniforms)
    _step(items._replace(weights=items.weights / chances), labels, k, False)
    for _ in with_progress(range(MAX_STEPS), MAX_STEPS, "k-means"):
        if _step(items, labels, k, False)[0] == 0:
            break
    return labels[place]


def _importance(items: _Items) -> Floats:
    """Sampling shares that favour frequent and remote histograms, so that a small far cluster is seen."""
    cost = items.weights * _costs(items, np.zeros(len(items.cdfs), dtype=np.int64), 0)
    return (1 / len(cost) + items.weights / items.weights.sum() + cost / cost.sum()) / 3


def _costs(items: _Items, labels: Ints, cluster: int) -> Floats:
    return (_costs_to_mean if items.p == 2 else _costs_to_median)(items, labels, cluster)


def costs_to_barycenters(support: Floats, cdfs: Floats, labels: Ints, p: int) -> Floats:
    """W_p^p from each histogram to the barycentre of its cluster."""
    costs = np.zeros(len(cdfs))
    for cluster in np.unique(labels):
        members = cdfs[labels == cluster]
        # Equal members are their own barycentre; computing that would leave rounding in place of 0.
        if np.ptp(members, axis=0).any():
            items = _prepare(support, members, np.ones(len(members)), p)
            costs[labels == cluster] = _costs(items, np.zeros(len(members), dtype=np.int64), 0)
    return costs
