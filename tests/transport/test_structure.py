"""The p-value for "no structure"."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from tests.transport.studies import simulated_games


def clusters(games, of="function", over=None, **settings):
    found = dst.histograms(games, "excess", of=of, over=over)
    return dst.wasserstein_clusters(found, 1, resamples=0, rng=0, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_matches_all_shuffles_and_all_flips(seed):
    values = np.random.default_rng(seed).normal(size=(5, 3)) + np.array([0, 0.5, 1])
    residuals = values - values.mean(axis=1, keepdims=True)

    def statistic(tables):
        return (tables.sum(axis=-2) ** 2 / (tables**2).sum(axis=-2)).sum(axis=-1)

    shuffled = np.array(list(product(*map(permutations, residuals))))
    flipped = np.array(list(product((1, -1), repeat=5)))[..., None] * residuals
    expected = max(np.mean(statistic(null) >= statistic(residuals) - 1e-9) for null in (shuffled, flipped))
    games = (
        pd.DataFrame(values).rename_axis(index="user", columns="function").stack().reset_index(name="excess")
    )
    assert clusters(games, permutations=49_999).p_value == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "of"), [("spread", "function"), ("correlated", "function"), ("ragged", "user")]
)
def test_noise_of_any_shape_is_no_structure(kind, of):
    rng = np.random.default_rng(0)
    p = [clusters(simulated_games(rng, kind=kind, of=of), of, permutations=99).p_value for _ in range(100)]
    assert np.mean(np.array(p) <= 0.05) < 0.1


@pytest.mark.parametrize("of", ["function", "user"])
def test_planted_differences_are_found_in_any_order_of_rows(of):
    games = simulated_games(np.random.default_rng(1), effect=0.25, of=of)
    found = clusters(games, of)
    assert found.p_value < 0.01
    assert "differ by more than noise" in found.summary()
    assert clusters(games[::-1], of).p_value < 0.01


@pytest.mark.parametrize(
    ("of", "over"), [("group", None), ("group", "function"), (["group", "function"], None)]
)
def test_groups_of_players_are_compared_by_players(of, over):
    games = simulated_games(np.random.default_rng(2), players=16)
    games["group"] = games["user"] % 2
    shifted = games.assign(excess=games["excess"] + 0.3 * games["group"])
    assert clusters(shifted, of, over).p_value < 0.01
    # Four players are too few, however many games they play.
    assert clusters(shifted[shifted["user"] < 4], of, over).p_value > 0.05


def test_own_counts_are_not_tested():
    found = dst.wasserstein_clusters(np.eye(3), 2)
    assert np.isnan(found.p_value)
    assert "Not tested" in found.summary()


def test_published_labels(real_data):
    found = dst.histograms(dst.load_dataset("candelieri_labels"), "pareto")
    assert dst.wasserstein_clusters(found, 2, resamples=0, permutations=249, rng=0).p_value == 0.004
