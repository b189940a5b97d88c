"""Cluster histograms by Wasserstein distance, choose the number of clusters and judge their stability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.background import interruptible
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.threads import map_threads
from decisionstats._numerics.transport.kmeans import distinct_histograms, kmeans
from decisionstats._numerics.transport.lloyd import costs_to_own_barycenters
from decisionstats._numerics.transport.silhouette import silhouettes
from decisionstats._numerics.transport.structure import structure_p_value
from decisionstats._numerics.transport.wasserstein import cumulative_shares, pairwise_distances
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.transport.cluster_results import WassersteinClusters
from decisionstats.transport.counts import as_histograms
from decisionstats.transport.distances import require_pairwise
from decisionstats.transport.results import Histograms

MAX_TRIED_K = 10
SILHOUETTE_SAMPLE = 2_000
RESAMPLED_BY_DEFAULT = 200  # items
MAX_RESAMPLED = 2_000  # items
MAX_PERMUTATIONS = 1_000_000
MAX_SPAN = 1e140  # of the bins; its square, summed over the items, is still a float


@dataclass(frozen=True)
class _Method:
    """A way to cluster cdfs: k-means if `linkage` is None."""

    support: Floats
    p: int
    linkage: str | None

    def tree(self, cdfs: Floats) -> Floats | None:
        if self.linkage is None:
            return None
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        return linkage(squareform(pairwise_distances(self.support, cdfs, self.p), checks=False), self.linkage)

    def labels(self, cdfs: Floats, tree: Floats | None, k: int, seed: int) -> Ints:
        if tree is None:
            return kmeans(self.support, cdfs, k, self.p, np.random.default_rng(seed))
        # Undo the last k − 1 merges. A cut by height cannot give every k where heights tie.
        merges = len(cdfs) - min(k, 1 + int(np.count_nonzero(tree[:, 2])))
        labels = np.arange(len(cdfs) + merges)
        for merge in reversed(range(merges)):
            labels[tree[merge, :2].astype(int)] = labels[len(cdfs) + merge]
        return np.unique(labels[: len(cdfs)], return_inverse=True)[1]


@announce_compilation()
def wasserstein_clusters(
    histograms: Any,
    k: int | None = None,
    *,
    method: str = "kmeans",
    p: int = 2,
    linkage: str = "average",
    resamples: int | None = None,
    permutations: int = 999,
    bins: Any = None,
    rng: Seed = None,
    workers: int | None = None,
) -> WassersteinClusters:
    """Group histograms of similar shape.

    Parameters
    ----------
    histograms : Histograms or counts
        From `histograms`, or counts with one row a histogram.
    k : int, optional
        The number of clusters. By default, the one from 2 to 10 with the highest mean silhouette.
    method : {"kmeans", "hierarchical"}
        k-means minimises Σ W_p^p to exact barycentres, from many k-means++ starts. Hierarchical
        clustering gives a dendrogram, for at most 10,000 histograms.
    p : {2, 1}
        The order of the distance.
    linkage : {"average", "complete", "single", "ward"}
        How hierarchical clustering measures the distance between clusters. Ward's needs ``p=2``.
    resamples : int, optional
        How many times to redraw the players (for ``of="user"``, the functions) and cluster again. The
        default is 200 for up to 200 histograms made from decisions, and 0 otherwise. Your own counts
        are redrawn within each histogram.
    permutations : int
        For the test of no structure, on histograms made from decisions; 0 skips it.
    bins : array_like, optional
        The edges or centres of your own counts' bins.
    rng : int or numpy.random.Generator, optional
        Seeds the starts, the resamples and the permutations.
    workers : int, optional
        Threads to use; all cores by default. The result does not depend on it.

    Returns
    -------
    WassersteinClusters
        ``tidy()`` lists each item with its `cluster`; `together` has how often each pair shared one.
        Any histograms can be split, so read `p_value` first: it tests that they differ by noise alone.

    Examples
    --------
    >>> import decisionstats as dst
    >>> counts = {"a": [8, 2, 0, 0], "b": [0, 0, 3, 7], "c": [7, 2, 1, 0], "d": [0, 1, 1, 8]}
    >>> dst.wasserstein_clusters(counts, rng=0).labels.to_dict()
    {'a': 1, 'b': 2, 'c': 1, 'd': 2}
    """
    require_choice("method", method, ("kmeans", "hierarchical"))
    require_choice("p", p, (1, 2))
    require_choice("linkage", linkage, ("average", "complete", "single", "ward"))
    if linkage == "ward" and p == 1:
        raise DataError('Ward\'s linkage is defined for p=2 only; use p=2 or linkage="average".')
    if method == "kmeans" and linkage != "average":
        raise DataError(f'linkage={linkage!r} needs method="hierarchical".')
    require_count("permutations", permutations, 0)
    if permutations > MAX_PERMUTATIONS:
        raise DataError(f"permutations can be at most {MAX_PERMUTATIONS:,}, not {permutations:,}.")
    found = as_histograms(histograms, bins)
    if not 1 / MAX_SPAN < (span := found.edges[-1] - found.edges[0]) < MAX_SPAN:
        raise DataError(
            f"The bins span {span:.3g}, too far from 1 to sum squared distances; change the unit."
        )
    cdfs = cumulative_shares(found)
    if method == "hierarchical":
        require_pairwise(len(cdfs))
    tried = _sizes_to_try(k, cdfs)
    resamples = _resample_count(resamples, found)
    how = _Method(found.centers, int(p), linkage if method == "hierarchical" else None)
    generator = np.random.default_rng(rng)
    seed = int(generator.integers(2**63))

    tree = interruptible(how.tree, cdfs) if how.linkage else None
    sample = np.sort(generator.choice(len(cdfs), min(len(cdfs), SILHOUETTE_SAMPLE), replace=False))
    scores = _mean_silhouettes(how, cdfs, tree, sample, tried, seed, workers) if len(tried) > 1 else {}
    k = max(tried, key=lambda size: np.nan_to_num(scores[size], nan=-1)) if scores else tried[0]
    labels, costs = interruptible(_partition, how, cdfs, tree, k, seed)

    together = stability = None
    if resamples:
        seeds = generator.integers(2**63, size=resamples).tolist()
        redrawn = map_threads(_resampler(found, how, k), seeds, workers, "Resampling")
        shares, stability = _agreement(redrawn, labels)
        together = pd.DataFrame(shares, found.items, found.items)
    return WassersteinClusters(
        histograms=found,
        numbers=labels,
        costs=costs,
        scored=sample,
        tried=scores,
        stability=stability,
        together=together,
        tree=tree,
        method="k-means" if tree is None else f"{linkage} linkage",
        p=how.p,
        resamples=resamples,
        p_value=_structure(found, permutations, seed),
        permutations=permutations,
    )


def _mean_silhouettes(
    how: _Method,
    cdfs: Floats,
    tree: Floats | None,
    sample: Ints,
    sizes: list[int],
    seed: int,
    workers: int | None,
) -> dict[int, float]:
    distances = interruptible(pairwise_distances, how.support, cdfs[sample], how.p)

    def mean_silhouette(k: int) -> float:
        if tree is None:
            return silhouettes(distances, how.labels(cdfs[sample], None, k, seed)).mean()
        return silhouettes(distances, how.labels(cdfs, tree, k, seed)[sample]).mean()

    return dict(zip(sizes, map_threads(mean_silhouette, sizes, workers, "Choosing k"), strict=True))


def _partition(how: _Method, cdfs: Floats, tree: Floats | None, k: int, seed: int) -> tuple[Ints, Floats]:
    """Each item's cluster, numbered from 1 by rising mean, and its cost to that cluster's barycentre."""
    labels, means = how.labels(cdfs, tree, k, seed), np.diff(cdfs, prepend=0) @ how.support
    rising = np.argsort(np.bincount(labels, means) / np.bincount(labels), kind="stable")
    labels = 1 + np.argsort(rising)[labels]
    return labels, costs_to_own_barycenters(how.support, cdfs, labels, how.p)


def _structure(found: Histograms, permutations: int, seed: int) -> float:
    if found.unit_means is None or not permutations:
        return np.nan
    name, items, units, means = found.unit_means
    rng = np.random.default_rng([seed, 1])
    return interruptible(structure_p_value, means, items, units, name != "function", permutations, rng)


def _sizes_to_try(k: int | None, cdfs: Floats) -> list[int]:
    distinct = len(distinct_histograms(cdfs)[0])
    if len(cdfs) < 2:
        raise DataError("Clustering needs at least two histograms, and there is one.")
    if k is None:
        if distinct < 2:
            raise DataError("All the histograms have the same shape, so there is nothing to cluster.")
        # With every item alone the silhouette is not defined, so two items can only be split.
        return list(range(2, max(2, min(MAX_TRIED_K, distinct, len(cdfs) - 1)) + 1))
    require_count("k", k)
    if k > distinct:
        raise DataError(
            f"k={k} is more than the number of distinct histograms, which is {distinct:,} of "
            f"{len(cdfs):,}; use a k of at most {distinct:,}."
        )
    return [k]


def _resample_count(resamples: int | None, found: Histograms) -> int:
    count, sources = len(found.items), found.sources
    if resamples is None:
        return 200 if sources and sources.codes.any() and count <= RESAMPLED_BY_DEFAULT else 0
    require_count("resamples", resamples, 0)
    if resamples and count > MAX_RESAMPLED:
        raise DataError(
            f"Resampling takes at most {MAX_RESAMPLED:,} histograms, not {count:,}; use resamples=0."
        )
    if resamples and sources and not sources.codes.any():
        raise DataError(f"There is only one {sources.name}, so nothing can be resampled; use resamples=0.")
    if resamples and not sources and (np.asarray(found) % 1).any():
        raise DataError("Resampling needs whole counts, since shares do not tell the sample size.")
    return resamples


def _resampler(found: Histograms, how: _Method, k: int) -> Callable[[int], Ints]:
    """From a seed to the clusters of one resample; -1 marks an item that it left empty."""
    counts, sources = np.asarray(found), found.sources
    totals = counts.sum(axis=1)

    def resample(seed: int) -> Ints:
        generator = np.random.default_rng(seed)
        if sources is None:
            redrawn = generator.multinomial(totals.astype(np.int64), counts / totals[:, None])
        else:
            units = sources.codes.max() + 1
            times = np.bincount(generator.integers(units, size=units), minlength=units)
            redrawn = np.bincount(sources.cells, times[sources.codes], counts.size).reshape(counts.shape)
        present, labels = redrawn.any(axis=1), np.full(len(counts), -1)
        cdfs = cumulative_shares(redrawn[present])
        tree = how.tree(cdfs) if len(cdfs) > 1 else None
        labels[present] = how.labels(cdfs, tree, k, int(generator.integers(2**63)))
        return labels

    return resample


def _agreement(redrawn: list[Ints], labels: Ints) -> tuple[Floats, Floats]:
    """How often each pair shared a cluster when both were present, and each item's stability."""
    shared, both = np.zeros((2, len(labels), len(labels)))
    alone = np.zeros(len(labels))
    for drawn in redrawn:
        present = (drawn >= 0) & (drawn >= 0)[:, None]
        same = present & (drawn == drawn[:, None])
        shared += same
        both += present
        alone += same.sum(axis=1) == 1
    fellows = (labels == labels[:, None]) & ~np.eye(len(labels), dtype=bool)
    with np.errstate(invalid="ignore"):
        kept = (shared * fellows).sum(axis=1) / (both * fellows).sum(axis=1)
        return shared / both, np.where(fellows.any(axis=1), kept, alone / both.diagonal())
