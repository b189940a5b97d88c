import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import decisionstats as dst
from tests.maps.plain import P1, P2, pairwise_sum, study

GRID = np.linspace(0, 1, 1001)
share = st.one_of(st.integers(0, 24).map(lambda n: n / 24), st.floats(0, 1))
studies = st.lists(st.lists(share, min_size=1, max_size=12), min_size=1, max_size=6).map(lambda s: study(*s))


def test_two_person_values_of_an_independent_prototype():
    found = dst.decision_map(study(P1, P2))
    strategies = found.strategies()
    assert len(strategies) == 8
    assert strategies.query("pooled")["tolerance"].tolist() == [0.07] * 4
    phi = [7.059798, 38.977037, 9.054863, 14.809627, 5.113835]
    assert found.curve([0.4, 0.5, 0.6, 0.75, 0.8]) == pytest.approx(phi, abs=1e-5)
    assert found.integral == pytest.approx(6.020019, abs=1e-5)
    assert found.commonness()[["rank_sum", "mean_rank"]].to_numpy().tolist() == [[37, 3.7], [27, 2.7]]


def counts_of(found):
    pooled = found.strategies()["pooled"]
    return found.n_people, found.n_decisions, len(pooled), pooled.sum()


@pytest.mark.usefixtures("real_data")
def test_real_guessing_games():
    ratios = dst.split_ratios(dst.load_dataset("higher_lower"), low=1, high=100, feedback="higher_lower")
    found = dst.decision_map(ratios)
    assert counts_of(found) == (3050, 64025, 12467, 58)
    assert found.density([0.25, 0.5, 0.75]) == pytest.approx([1.2228, 7.9289, 3.0345], abs=5e-5)
    assert "no value: 10 people" in found.summary()


def test_real_public_goods(public_goods):
    found = dst.decision_map(public_goods, "share")
    assert counts_of(found) == (760, 15200, 901, 15)
    assert found.density([0.25, 0.5, 0.75]) == pytest.approx([0.9331, 2.2616, 6.7560], abs=5e-5)


@given(studies)
def test_closed_form_equals_the_pairwise_sum(rows):
    found = dst.decision_map(rows)
    np.testing.assert_allclose(
        found.curve(GRID), pairwise_sum(found.strategies(), GRID), rtol=1e-11, atol=1e-25
    )


@given(studies)
def test_density_integrates_to_one_and_relative_peaks_at_one(rows):
    found, x = dst.decision_map(rows), np.linspace(0, 1, 10_001)
    assert integrate.simpson(found.density(x), x=x) == pytest.approx(1, abs=1e-7)
    assert 1 - 1e-4 < found.curve(x, "relative").max() < 1 + 1e-11


@given(studies, st.integers(0, 99))
def test_order_and_names_of_people_and_decisions_change_nothing(rows, seed):
    shuffled = rows.sample(frac=1, random_state=seed)
    shuffled["user"] = pd.factorize(shuffled["user"])[0]
    before, after = dst.decision_map(rows), dst.decision_map(shuffled)
    assert np.array_equal(before.curve(GRID), after.curve(GRID))
    ranks = before.commonness(by="decision")["rank"].to_numpy()
    assert after.commonness(by="decision")["rank"].tolist() == ranks[shuffled.index].tolist()


@pytest.mark.parametrize("sequences", [[[0.3]], [[0.3] * 5], [[0.3], [0.3, 0.3]], [[0.1 + 0.2, 0.3]]])
def test_equal_decisions_give_one_gaussian(sequences):
    found = dst.decision_map(study(*sequences))
    assert found.density(GRID) == pytest.approx(stats.norm.pdf(GRID, 0.3, 0.005))
    assert found.strategies()["pooled"].tolist() == [True]
    assert found.modes()["x"].tolist() == pytest.approx([0.3])
    assert set(found.commonness(by="decision")["rank"]) == {1}


def test_a_map_without_a_pool():
    found = dst.decision_map(study([0.5, 0.505], [0.2, 0.204]))
    assert "2 strategies, 0 pooled" in found.summary()
    assert found.commonness(study([0.9]))["rank_sum"].tolist() == [3]
    assert (found.band(repeats=5, rng=0)["conf_high"] >= 0).all()
    with pytest.raises(dst.DataError, match="pool is empty"):
        found.plot_pool()


def test_mass_at_the_ends_is_reported():
    found = dst.decision_map(study([0, 0, 1]))
    assert found.mass_outside == pytest.approx(0.5)
    assert "50.0%" in found.summary()
    assert found.modes()["x"].tolist() == pytest.approx([0, 1], abs=1e-7)


def test_density_keeps_the_shape_of_its_argument(crowd):
    assert crowd.density(0.5) == crowd.density([[0.5]])[0, 0] == crowd.tidy()["density"][500]
    np.testing.assert_array_equal(crowd.density([-0.1, 1.1, np.inf, np.nan]), [0, 0, 0, np.nan])


def test_samples_follow_the_density():
    found = dst.decision_map(study(P1, P2, [0, 0, 0, 0.97, 1, 1, 1]))
    cdf = integrate.cumulative_trapezoid(found.density(GRID), GRID, initial=0)
    draws = found.sample(50_000, rng=0)
    assert stats.kstest(draws, lambda x: np.interp(x, GRID, cdf)).pvalue > 0.01
    assert np.array_equal(draws, found.sample(50_000, rng=0))


def test_modes_are_the_local_maxima(crowd):
    x = np.linspace(0, 1, 50_001)
    phi = crowd.curve(x)
    tops = x[1:-1][(phi[1:-1] > phi[:-2]) & (phi[1:-1] > phi[2:])]
    assert sorted(crowd.modes(0)["x"]) == pytest.approx(tops, abs=2e-5)
    assert len(crowd.modes(0.99)) == 1


def test_band_equals_percentiles_of_maps_built_from_scratch(ratios, crowd):
    people = [values for _, values in dst.to_frame(ratios).dropna(subset="ratio").groupby("user")["ratio"]]
    drawn = np.random.default_rng(3).integers(54, size=(12, 54))
    densities = [dst.decision_map(study(*(people[i] for i in group))).density(GRID) for group in drawn]
    band = crowd.band(0.8, repeats=12, rng=3)
    np.testing.assert_allclose(
        band[["conf_low", "conf_high"]].T, np.quantile(densities, [0.1, 0.9], axis=0), 1e-5
    )


def test_a_pickled_map_is_the_same(crowd):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(crowd)).tidy(), crowd.tidy())


def test_nullable_and_categorical_columns():
    rows = study([*P1, np.nan], P2).convert_dtypes()
    rows["user"] = pd.Categorical(rows["user"], ["unused", "p01", "p00"])
    assert dst.decision_map(rows).commonness()["rank_sum"].tolist() == [37, 27]


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (study([0.5], [0.2, 1.5]), {}, r"user 'p01', ratio 1.5 lies outside \[0, 1\]"),
        (study([-np.inf]), {}, "-inf lies outside"),
        (study(["half"]), {}, "'half' is not a number"),
        (study([np.nan]), {}, "nothing to map"),
        (study([0.5], [0.2], user=["a", None]), {}, "row 1, user is missing"),
        (study(P1).drop(columns="user"), {}, "needs 'user'"),
        (study(P1).drop(columns="ratio"), {}, "Run split_ratios first"),
        (study(P1), {"variable": "ration"}, "Did you mean 'ratio'"),
        (study(P1), {"min_scale": 0}, "min_scale must lie between"),
        (study(P1), {"variable": ["ratio"]}, "one column"),
        (study(P1)[["user", "ratio", "ratio"]], {}, "Two columns are named 'ratio'"),
        (P1, {}, "not a list"),
    ],
)
def test_bad_input(rows, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.decision_map(rows, **settings)


def test_one_person_has_no_band():
    with pytest.raises(dst.DataError, match="at least 2"):
        dst.decision_map(study(P1)).band()
