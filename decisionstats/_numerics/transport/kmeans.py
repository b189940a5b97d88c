"""k-means for histograms on one support, with exact barycentres: it minimises Σ W_p^p to them.

scikit-learn's would need the quantile functions on a grid, which is not exact. The restarts run on a matrix
of all pairs, so for W₂ their cost does not depend on the bins. Of many histograms they take a sample, and
Lloyd's steps, which need no pairs, carry the best one over to all.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import as_int, compiled
from decisionstats._numerics.threads import with_progress
from decisionstats._numerics.transport.lloyd import (
    GAIN,
    Items,
    costs_to_barycenter,
    costs_to_median,
    lloyd_step,
    prepare,
    reassign,
)
from decisionstats._numerics.transport.wasserstein import pairwise_costs

MAX_STEPS = 500
# With more distinct histograms than this, the restarts run on a sample and only the best is refined on all.
RESTART_SAMPLE = 2_000


class _Clusters(NamedTuple):
    """What Hartigan's moves keep up to date for each cluster, with D = W₂²."""

    sizes: Ints
    mass: Floats  # m = Σ w_j
    scatter: Floats  # Σ_ij w_i w_j D_ij / 2m
    summed_costs: Floats  # (cluster, item i): Σ_j w_j D_ij


@compiled
def _seed_clusters(costs: Floats, weights: Floats, uniforms: Floats, nearest: Floats, starts: Ints) -> None:
    """k-means++: each seed is drawn in proportion to weight × cost to the nearest earlier seed.

    Each row of `uniforms` fills a row of `starts` with labels. `nearest` has their shape, and starts at 1.
    """
    for restart in range(len(starts)):
        labels, to_seed = starts[restart], nearest[restart]
        for cluster in range(uniforms.shape[1]):
            total = 0.0
            for item in range(len(costs)):
                total += weights[item] * to_seed[item]
            remaining, seed = uniforms[restart, cluster] * total, 0
            for item in range(len(costs)):
                if remaining >= 0 and to_seed[item] > 0:
                    remaining -= weights[item] * to_seed[item]
                    seed = item
            for item in range(len(costs)):
                # Only a seed has cost 0, so no seed is drawn twice and no cluster starts empty.
                cost = 0.0 if item == seed else 1e-300 + costs[seed, item]
                if cluster == 0 or cost < to_seed[item]:
                    labels[item], to_seed[item] = cluster, cost


@compiled
def _hartigan(costs: Floats, weights: Floats, labels: Ints, clusters: _Clusters) -> float:
    """Move single histograms while that lowers Σ w·W₂², and give that sum.

    W₂ is the Euclidean distance between quantile functions. So item i lies at d = (Σ_j w_j D_ij − scatter)/m
    from a cluster's barycentre. Joining adds w_i·d·m/(m + w_i) to the scatter, and leaving takes
    w_i·d·m/(m − w_i) away.
    """
    sizes, mass, scatter, summed_costs = clusters
    count, k = len(costs), len(sizes)
    for cluster in range(k):
        sizes[cluster], mass[cluster], scatter[cluster] = 0, 0.0, 0.0
        for item in range(count):
            summed_costs[cluster, item] = 0.0
    for item in range(count):
        sizes[labels[item]] += 1
        mass[labels[item]] += weights[item]
        _add_multiple(summed_costs[labels[item]], weights[item], costs[item])
    for item in range(count):
        scatter[labels[item]] += weights[item] * summed_costs[labels[item], item] / (2 * mass[labels[item]])
    for _ in range(MAX_STEPS):
        moves = 0
        for item in range(count):
            own, weight = labels[item], weights[item]
            if sizes[own] == 1:
                continue
            leaving = (summed_costs[own, item] - scatter[own]) / (mass[own] - weight)
            target, least = own, GAIN * leaving
            for cluster in range(k):
                joining = (summed_costs[cluster, item] - scatter[cluster]) / (mass[cluster] + weight)
                if cluster != own and joining < least:
                    target, least = cluster, joining
            if target != own:
                for cluster, sign, change in ((own, -1, leaving), (target, 1, least)):
                    sizes[cluster] += sign
                    mass[cluster] += sign * weight
                    scatter[cluster] += sign * weight * change
                    _add_multiple(summed_costs[cluster], sign * weight, costs[item])
                labels[item] = target
                moves += 1
        if moves == 0:
            break
    total = 0.0
    for cluster in range(k):
        total += scatter[cluster]
    return total


@compiled
def _add_multiple(totals: Floats, factor: float, values: Floats) -> None:
    """totals += factor·values, without the temporary array."""
    for place in range(len(totals)):
        totals[place] += factor * values[place]


@compiled
def _best_by_means(costs: Floats, weights: Floats, starts: Ints, clusters: _Clusters) -> int:
    """Improve each row of `starts` by Hartigan's moves, and give the row with the least Σ w·W₂²."""
    best, least = 0, np.inf
    for restart in range(len(starts)):
        cost = _hartigan(costs, weights, starts[restart], clusters)
        if cost < least * GAIN:
            best, least = restart, cost
    return best


@compiled
def _best_by_medians(items: Items, starts: Ints, to_barycenters: Floats) -> int:
    """Improve each row of `starts` by Lloyd's steps, and give the row with the least Σ w·W₁."""
    best, least = 0, np.inf
    for restart in range(len(starts)):
        labels, cost = starts[restart], np.inf
        for _ in range(MAX_STEPS):
            for cluster in range(len(to_barycenters)):
                costs_to_median(items, labels, as_int(cluster), to_barycenters[cluster])
            moves, cost = reassign(to_barycenters, items.weights, labels)
            if moves == 0:
                break
        if cost < least * GAIN:
            best, least = restart, cost
    return best


def _best_restart(support: Floats, cdfs: Floats, weights: Floats, p: int, uniforms: Floats) -> Ints:
    """Each row of `uniforms` seeds one restart."""
    (restarts, k), costs = uniforms.shape, pairwise_costs(support, cdfs, p)
    starts, by_cluster = np.zeros((restarts, len(cdfs)), np.int64), np.empty((k, len(cdfs)))
    _seed_clusters(costs, weights, uniforms, np.ones(starts.shape), starts)
    if p == 1:
        return starts[_best_by_medians(prepare(support, cdfs, weights, p), starts, by_cluster)]
    clusters = _Clusters(np.empty(k, np.int64), np.empty(k), np.empty(k), by_cluster)
    return starts[_best_by_means(costs, weights, starts, clusters)]


def distinct_histograms(cdfs: Floats) -> tuple[Ints, Ints]:
    """One row for each distinct shape, ordered by the shapes alone, and each row's place among them."""
    # Rows sort as bytes; np.unique(axis=0) spends milliseconds on a record type with a field for each bin.
    rows = np.ascontiguousarray(cdfs.round(12)).view(f"V{cdfs.itemsize * cdfs.shape[1]}").ravel()
    _, first, place = np.unique(rows, return_index=True, return_inverse=True)
    return first, place


def kmeans(support: Floats, cdfs: Floats, k: int, p: int, rng: np.random.Generator) -> Ints:
    """Each histogram's cluster. With fewer than `k` distinct histograms, each shape is a cluster."""
    first, place = distinct_histograms(cdfs)
    if len(first) <= k:
        return place
    cdfs, weights = cdfs[first], np.bincount(place).astype(float)
    uniforms = rng.random((min(max(5_000 // len(first), 10), 100), k))
    sample_size = max(RESTART_SAMPLE, 3 * k)
    if len(first) <= sample_size:
        return _best_restart(support, cdfs, weights, p, uniforms)[place]

    items = prepare(support, cdfs, weights, p)
    chances = np.minimum(1, sample_size * _importance(items))
    drawn = rng.random(len(first)) < chances
    labels = np.full(len(first), -1)
    labels[drawn] = _best_restart(support, cdfs[drawn], (weights / chances)[drawn], p, uniforms)
    lloyd_step(items._replace(weights=weights / chances), labels, k)
    for _ in with_progress(range(MAX_STEPS), MAX_STEPS, "k-means"):
        if lloyd_step(items, labels, k) == 0:
            break
    return labels[place]


def _importance(items: Items) -> Floats:
    """Sampling shares that favour frequent and remote histograms, so that a small far cluster is seen."""
    cost = items.weights * costs_to_barycenter(items, np.zeros(len(items.cdfs), dtype=np.int64), 0)
    return (1 / len(cost) + items.weights / items.weights.sum() + cost / cost.sum()) / 3
