"""The numbers, against SciPy, brute force and simulations with a known answer."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, norm

import decisionstats as dst
from tests.ranktests.studies import simulated_studies, simulated_study, true_superiority

STRATA = ["function", "iteration"]


def one_row(data, **settings):
    return dst.rank_test("y ~ group", data, rng=0, **settings).tidy().iloc[0]


def counted_superiority(data, strata):
    wins = pairs = 0
    for _, rows in data.groupby(strata) if strata else [(None, data)]:
        y, in_group = rows["y"].to_numpy(), rows["group"].to_numpy() == 1
        signs = np.sign(y[in_group, None] - y[~in_group])
        wins += (signs + 1).sum() / 2 / (len(y) + 1)
        pairs += signs.size / (len(y) + 1)
    return wins / pairs


def test_reference_values(reference):
    expected = pd.read_csv(reference / "rank_tests.csv")
    labels = dst.load_dataset("candelieri_labels")
    pooled = dst.rank_test("acr ~ pareto", labels, by="function", method="pooled").tidy()
    assert pooled["function"].tolist() == expected["function"].tolist()
    ours = ["n_group", "n_other", "mean_group", "sd_group", "mean_other", "sd_other", "statistic", "p_value"]
    np.testing.assert_allclose(pooled[ours], expected.loc[:, "n_pareto":"pooled_p"], rtol=1e-6)
    permuted = dst.rank_test("acr ~ pareto", labels, by="function", permutations=199_999, rng=0).tidy()
    np.testing.assert_allclose(permuted["superiority"], expected["superiority"], rtol=0, atol=1e-6)
    p = expected["permutation_p"]
    assert (abs(permuted["p_value"] - p) < 3.5 * np.sqrt(2 * p * (1 - p) / 200_000)).all()


@given(*[st.lists(st.integers(0, 40), min_size=2, max_size=15, unique=unique) for unique in (True, False)])
def test_pooled_matches_scipy(group, other):
    row = one_row(
        pd.DataFrame({"y": group + other, "group": [1] * len(group) + [0] * len(other)}), method="pooled"
    )
    expected = mannwhitneyu(group, other)
    assert (row.statistic, row.p_value) == pytest.approx(tuple(expected))
    assert row.superiority == pytest.approx(expected.statistic / len(group) / len(other))
    assert 0 <= row.conf_low <= row.superiority <= row.conf_high <= 1


@pytest.mark.parametrize("strata", [STRATA, ["function"], []])
def test_effect_and_error_match_counting_pairs(strata):
    data = simulated_study(np.random.default_rng(1), players=9, functions=2, lengths="gaps").round()
    data = data[data.groupby(["user", "function"])["group"].transform("nunique") == 2]
    data = data[data.groupby("iteration")["group"].transform("nunique") == 2]
    row = one_row(data, strata=strata)
    assert row.superiority == pytest.approx(counted_superiority(data, strata))
    left_out = [counted_superiority(data[data["user"] != user], strata) for user in set(data["user"])]
    assert row.std_error == pytest.approx(np.sqrt((len(left_out) - 1) * np.var(left_out)))


@pytest.mark.parametrize("between", [None, 0.5])
def test_p_matches_all_permutations_of_whole_players(between):
    data = simulated_study(np.random.default_rng(2), 6, functions=2, between=between, lengths="equal")
    y, group = (data.pivot(index="user", columns=STRATA, values=name) for name in ("y", "group"))
    ranks, labels = ((y.rank() - 3.5) / 7).to_numpy(), (group - group.mean()).to_numpy()
    null = np.array([np.sum(ranks * labels[list(order)]) for order in permutations(range(6))])
    test = dst.rank_test("y ~ pareto", data.rename(columns={"group": "pareto"}), permutations=99_999, rng=0)
    row = test.tidy().iloc[0]
    assert row.statistic == pytest.approx(null[0])
    assert row.p_value == pytest.approx(np.mean(abs(null) >= abs(null[0]) - 1e-9), abs=0.005)


def test_paired_rows_take_the_larger_p_of_all_sign_flips_and_the_score_test():
    rng = np.random.default_rng(3)
    y = rng.normal(size=(9, 1)) + rng.normal(size=(9, 2)) + [0, 0.7]
    data = pd.DataFrame({"user": np.repeat(range(9), 2), "group": [0, 1] * 9, "y": y.ravel()})
    gains = np.diff(data["y"].rank().to_numpy().reshape(9, 2)).ravel()
    null = np.array(list(product((1, -1), repeat=9))) @ gains
    effect = counted_superiority(data, [])
    variance = 8 * np.var([counted_superiority(data[data["user"] != user], []) for user in range(9)])
    score = (effect - 0.5) / np.sqrt(variance / (4 * effect * (1 - effect)) / 1.1)
    expected = max(np.mean(abs(null) >= abs(null[0])), 2 * norm.sf(abs(score)))
    assert one_row(data, permutations=99_999).p_value == pytest.approx(expected, abs=0.005)


def test_players_who_never_meet_are_not_exchanged():
    # Five separate pairs all point one way, as 2 of the 32 arrangements do.
    data = pd.DataFrame({"function": np.repeat(range(5), 2), "group": [0, 1] * 5, "y": range(10)})
    assert one_row(data, permutations=99_999).p_value == pytest.approx(2 / 32, abs=0.003)


def test_many_independent_rows_agree_with_mann_whitney():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"y": rng.normal(size=3_000), "group": rng.random(3_000) < 0.3})
    assert one_row(data).p_value == pytest.approx(one_row(data, method="pooled").p_value, abs=0.02)


def test_very_long_games_sample_their_strata(monkeypatch):
    data = simulated_study(np.random.default_rng(5), players=14, functions=130, between=0.5)
    sampled = one_row(data).p_value
    monkeypatch.setattr("decisionstats._numerics.ranks.player_permutation.COVARIANCE_ROWS", 10**6)
    assert sampled == pytest.approx(one_row(data).p_value, abs=0.02)


@pytest.mark.parametrize(
    "design",
    [
        {"players": 14},
        {"players": 39, "lengths": "skewed"},
        {"players": 39, "between": 0.3, "lengths": "by group"},
        {"players": 20, "between": 0.5, "functions": 3, "lengths": "gaps"},
    ],
)
def test_null_studies_are_rejected_about_one_time_in_twenty(design):
    data = simulated_studies(np.random.default_rng(6), 500, **design).rename(columns={"group": "pareto"})
    table = dst.rank_test("y ~ pareto", data, by="study", permutations=199, rng=0, workers=1).tidy()
    assert 0.02 < (table["p_value"] <= 0.05).mean() < 0.08  # three standard errors
    assert 0.92 < ((table["conf_low"] < 0.5) & (table["conf_high"] > 0.5)).mean() < 0.99


def test_a_planted_effect_is_found():
    row = one_row(simulated_study(np.random.default_rng(7), players=600, effect=0.5))
    assert row.conf_low < true_superiority(0.5) < row.conf_high < row.conf_low + 0.1
    assert row.p_value < 0.001
