"""Wasserstein distances, barycentres and clusters against POT and SciPy, on simulated histograms.

Run from the project's root, with POT installed: python -m benchmarks.transport
"""

import numpy as np
import ot
from scipy.stats import wasserstein_distance
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds


def simulated_shares(count, bins=10):
    """Three overlapping kinds of histogram. No two share a cumulative level, which is the slowest case."""
    rng = np.random.default_rng(0)
    peaks = rng.choice([0.2, 0.5, 0.8], size=(count, 1))
    masses = rng.gamma(0.3 + 4 * np.exp(-30 * (np.linspace(0, 1, bins) - peaks) ** 2))
    return masses / masses.sum(axis=1, keepdims=True)


def pot_pairs(shares):
    """One batched call for each histogram against all later ones."""
    support = np.arange(shares.shape[1], dtype=float)[:, None]
    for row in range(len(shares) - 1):
        later = shares[row + 1 :].T
        points, own = (np.broadcast_to(column, later.shape) for column in (support, shares[row, :, None]))
        ot.wasserstein_1d(points, points, own, later, p=2, require_sort=False)


def scipy_pairs(shares):
    support = np.arange(shares.shape[1])
    for row, own in enumerate(shares):
        for other in shares[:row]:
            wasserstein_distance(support, support, own, other)


def pot_barycenter(shares):
    support = np.arange(shares.shape[1], dtype=float)[:, None]
    ot.lp.barycenter(shares.T, ot.dist(support, support))


def gridded_kmeans(shares, k):
    """The usual approximation: Euclidean k-means on 100 quantiles of each histogram."""
    levels = (np.arange(100) + 0.5) / 100
    quantiles = np.array([np.searchsorted(cdf, levels) for cdf in shares.cumsum(axis=1)], dtype=float)
    return quantiles, KMeans(k, n_init=10, random_state=0).fit(quantiles).labels_


def row(job, ours, alternative, theirs, *arguments):
    repeats = 30 if len(arguments[0]) < 100 else 2
    times = [seconds(lambda work=work: work(*arguments), repeats) for work in (ours, theirs)]
    compare(job, times[0], alternative, times[1])


def main():
    dst.wasserstein_clusters(simulated_shares(2_500), 2, rng=0)
    large = simulated_shares(100_000)
    for k in (3, None):
        took = seconds(lambda k=k: dst.wasserstein_clusters(large, k, rng=0), 1)
        print(f"clustering 100,000 histograms, k={k}: {took:.3g} s, peak {peak_megabytes():,.0f} MB")
    for count, bins in ((39, 10), (1_000, 10), (300, 100)):
        job = f"all pairwise W₂, {count:,} histograms of {bins} bins"
        row(job, dst.wasserstein_distances, "POT wasserstein_1d", pot_pairs, simulated_shares(count, bins))
    row(
        "all pairwise W₁, 200 histograms",
        lambda shares: dst.wasserstein_distances(shares, p=1),
        "scipy.stats.wasserstein_distance",
        scipy_pairs,
        simulated_shares(200),
    )
    job = "barycentre of 200 histograms"
    row(job, dst.wasserstein_barycenter, "POT lp.barycenter", pot_barycenter, simulated_shares(200))
    study = dst.load_dataset("search_simulated")
    for bins in (10, 100, 1_000):
        found = dst.histograms(study, "score", of="user", bins=bins)
        took = seconds(lambda found=found: dst.wasserstein_clusters(found, rng=0).summary())
        print(f"39 players in {bins:,} bins, with k chosen, stability and the p-value: {took:.3g} s")
    row(
        "k-means with silhouettes, 39 histograms",
        lambda shares, k: dst.wasserstein_clusters(shares, k, rng=0).tidy(),
        "scikit-learn on 100 quantiles (approximate)",
        lambda shares, k: silhouette_samples(*gridded_kmeans(shares, k)),
        simulated_shares(39),
        3,
    )
    for count in (39, 100_000):
        row(
            f"k-means, {count:,} histograms",
            lambda shares, k: dst.wasserstein_clusters(shares, k, rng=0),
            "scikit-learn on 100 quantiles (approximate)",
            gridded_kmeans,
            simulated_shares(count),
            3,
        )


if __name__ == "__main__":
    main()
