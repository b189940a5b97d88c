import _thread
import pickle
import signal
import threading
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score

import decisionstats as dst

TOTAL = 30


def simulated_counts(peaks, seed=0, spread=0.1, total=TOTAL):
    shapes = np.exp(-(((np.linspace(0, 1, 10) - np.array(peaks)[:, None]) / spread) ** 2) / 2)
    return np.random.default_rng(seed).multinomial(total, shapes / shapes.sum(axis=1, keepdims=True))


def sorted_samples(counts):
    return np.array([np.repeat(np.arange(10.0), row) for row in counts])


def cost(samples, labels, p):
    middle = np.mean if p == 2 else np.median
    clusters = (samples[labels == label] for label in set(labels))
    return (
        sum(np.sum(np.abs(members - middle(members, axis=0)) ** p) for members in clusters) / samples.shape[1]
    )


@pytest.mark.parametrize(("p", "k", "seed"), list(product([1, 2], [2, 3], range(3))))
def test_kmeans_finds_the_best_of_all_partitions(p, k, seed):
    counts = simulated_counts(np.random.default_rng(seed).random(7), seed, spread=0.3)
    samples = sorted_samples(counts)
    best = min(cost(samples, np.array((0, *rest)), p) for rest in product(range(k), repeat=6))
    found = dst.wasserstein_clusters(counts, k, p=p, rng=seed)
    assert found.cost == pytest.approx(best)
    assert cost(samples, found.labels.to_numpy(), p) == pytest.approx(best)


def test_published_labels(real_data):
    found = dst.histograms(dst.load_dataset("candelieri_labels"), "pareto")
    assert found.counts.sel(function="ackley").values.tolist() == [3, 1, 2, 1, 5, 4, 5, 4, 8, 6]
    assert found.counts.sel(function="branin").values.tolist() == [20, 11, 3, 2, 1, 1, 0, 0, 0, 1]
    for p, distance in ((1, 0.4692308), (2, 0.5161495)):
        assert dst.wasserstein_distances(found, p=p).loc["ackley", "branin"] == pytest.approx(
            distance, abs=1e-7
        )
    samples = sorted_samples(np.asarray(found)) / 10
    best = min(cost(samples, np.array((0, *rest)), 2) for rest in product((0, 1), repeat=9))
    assert best == pytest.approx(0.2077885, abs=1e-7)
    papers = found.items.isin(["ackley", "griewank", "levy", "rastr", "schwef"])
    assert cost(samples, papers, 2) == pytest.approx(0.3516923, abs=1e-7)
    for seed in range(50):
        clusters = dst.wasserstein_clusters(found, 2, resamples=0, rng=seed)
        assert clusters.cost == pytest.approx(best)
        assert list(found.items[clusters.labels == 2]) == ["ackley", "schwef"]


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_silhouette_chooses_the_planted_clusters(method):
    counts = simulated_counts([0.9, 0.1, 0.5] * 6)
    found = dst.wasserstein_clusters(counts, method=method, rng=0)
    assert found.labels.tolist() == [3, 1, 2] * 6
    expected = silhouette_score(dst.wasserstein_distances(counts), found.labels, metric="precomputed")
    assert found.silhouette_curve[3] == pytest.approx(expected)
    assert list(found.silhouette_curve.index) == list(range(2, 11))


@pytest.mark.parametrize("method", ["average", "complete", "single", "ward"])
def test_tree_matches_scipy_on_sorted_samples(method):
    counts = simulated_counts(np.linspace(0, 1, 15), total=997)
    tree = linkage(sorted_samples(counts) / np.sqrt(997), method)
    found = dst.wasserstein_clusters(counts, 4, method="hierarchical", linkage=method)
    np.testing.assert_allclose(found.tree, tree)
    assert adjusted_rand_score(found.labels, cut_tree(tree, 4).ravel()) == 1


@pytest.mark.parametrize(("method", "k"), list(product(["kmeans", "hierarchical"], [1, 2, 3, 4])))
def test_ties_and_copies_still_give_k_clusters(method, k):
    labels = dst.wasserstein_clusters(np.vstack([np.eye(4), 3 * np.eye(4)]), k, method=method, rng=0).labels
    assert sorted(set(labels)) == list(range(1, k + 1))
    assert labels[:4].tolist() == labels[4:].tolist()


@pytest.mark.parametrize("p", [1, 2])
def test_many_histograms_keep_a_rare_cluster(p):
    counts = np.vstack(
        [simulated_counts([0.1, 0.3] * 3_000, total=200), np.eye(10, dtype=int)[[9] * 60] * 200]
    )
    found = dst.wasserstein_clusters(counts, 3, p=p, rng=0)
    assert found.labels.tolist() == [1, 2] * 3_000 + [3] * 60
    assert found.cost == pytest.approx(cost(sorted_samples(counts), found.labels.to_numpy(), p))


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_players_are_resampled_whole(method):
    # a and b hold the same shares, player by player, so only resampling whole players keeps them equal.
    shares = np.random.default_rng(0).random(12)
    games = {"a": shares, "b": shares, "c": shares[::-1], "d": np.ones(12)}
    table = (
        pd.DataFrame(games).rename_axis(index="user", columns="function").stack().reset_index(name="share")
    )
    found, again = (
        dst.wasserstein_clusters(dst.histograms(table, "share"), 2, method=method, rng=0, workers=workers)
        for workers in (1, 3)
    )
    assert found.together.loc["a", "b"] == 1
    assert found.together.loc["a", "d"] < 0.1
    assert 0.5 < found.tidy()["stability"].min() <= 1
    pd.testing.assert_frame_equal(found.tidy(), pickle.loads(pickle.dumps(again)).tidy())


def test_resampling_own_counts_has_the_binomial_answer():
    # The middle histogram joins the first when at least two of its three draws fall in the first bin.
    found = dst.wasserstein_clusters([[9, 0], [2, 1], [0, 9]], 2, resamples=1_000, rng=0)
    assert found.together.loc[0, 1] == pytest.approx(20 / 27, abs=0.04)
    assert found.tidy()["stability"].tolist() == pytest.approx([found.together.loc[0, 1]] * 3)


def test_an_item_that_a_resample_leaves_empty_is_skipped():
    table = pd.DataFrame({"user": list("aabc"), "function": list("fghh"), "share": [0, 0, 1, 1]})
    together = dst.wasserstein_clusters(dst.histograms(table, "share"), 2, rng=0).together
    assert together.to_numpy().tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[1, 1], [2, 2], [0, 1]], {"k": 3}, "distinct histograms, which is 2 of 3"),
        ([[1, 1], [2, 2]], {}, "same shape"),
        ([[1, 1]], {}, "at least two"),
        (np.eye(3), {"k": 1.5}, "whole number"),
        (np.eye(3), {"method": "pam"}, "'kmeans'"),
        (np.eye(3), {"linkage": "single"}, "hierarchical"),
        (np.eye(3), {"method": "hierarchical", "linkage": "ward", "p": 1}, "p=2 only"),
        (np.eye(3) / 2, {"resamples": 5}, "whole counts"),
        (np.ones((10_001, 2)), {"method": "hierarchical"}, "k-means"),
    ],
)
def test_bad_input(counts, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.wasserstein_clusters(counts, **settings)


def test_plots_and_summary():
    counts = simulated_counts([0.1, 0.9] * 35)
    found = dst.wasserstein_clusters(counts, method="hierarchical", resamples=5, rng=0)
    assert "70 histograms of value in 2 clusters (average linkage, W2)" in found.summary()
    axes = found.plot().axes
    assert [ax.get_title() for ax in axes[:2]] == ["Cluster 1: 35 members", "Cluster 2: 35 members"]
    leaves = [label.get_text().split() for label in axes[2].get_yticklabels()]
    assert sum(int(words[0]) if len(words) > 1 else 1 for words in leaves) == 70
    assert axes[3].get_ylabel() == "mean silhouette"
    assert found.plot(kind="together").images[0].get_array()[:35, 35:].max() == 0
    with pytest.raises(dst.DataError, match="hierarchical"):
        dst.wasserstein_clusters(counts, 2).plot(kind="dendrogram")


def test_ctrl_c_is_answered_while_kmeans_runs(monkeypatch):
    released, finished = threading.Event(), threading.Event()

    def deaf_kmeans(*_):
        _thread.interrupt_main()
        released.wait(30)
        finished.set()

    monkeypatch.setattr("decisionstats.transport.clusters.kmeans", deaf_kmeans)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    try:
        with pytest.raises(KeyboardInterrupt):
            dst.wasserstein_clusters(np.eye(3), 2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not finished.is_set()
    released.set()


@pytest.mark.parametrize("k", [2, 5, 9])
def test_each_silhouette_matches_scikit_learn_with_copies_and_lone_items(k):
    counts = np.random.default_rng(k).integers(1, 9, (10, 4))[[*range(10), 0, 0, 1]]
    found = dst.wasserstein_clusters(counts, k, rng=0).tidy()
    expected = silhouette_samples(dst.wasserstein_distances(counts), found["cluster"], metric="precomputed")
    np.testing.assert_allclose(found["silhouette"], expected, atol=1e-12)
