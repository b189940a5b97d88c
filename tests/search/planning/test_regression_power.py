from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import decisionstats as dst
from decisionstats.models.families.distributions import NegativeBinomial, find_family
from decisionstats.models.families.ordinal import Ordinal
from decisionstats.search import PowerCurve
from decisionstats.search.casting import in_proportion, in_turn
from decisionstats.search.planning.responses import responses


def t_power(shift, df):
    cut = stats.t.isf(0.025, df)
    return stats.nct.sf(cut, df, shift) + stats.nct.sf(cut, df, -shift)


def assert_power(curve, expected, slack=0.0):
    table = curve.tidy(level=0.999)
    assert ((table["conf_low"] - slack <= expected) & (expected <= table["conf_high"] + slack)).all(), table


@pytest.fixture(scope="module")
def pilot():
    """Thirty simulated players of ten rows, who differ in level and in slope."""
    rng = np.random.default_rng(0)
    user, x = np.repeat(np.arange(30), 10), np.tile(np.linspace(-1, 1, 10), 30)
    level, slope = rng.normal(size=(2, 30))[:, user]
    table = pd.DataFrame(
        {"user": user, "group": np.array(["a", "b"])[user % 2], "x": x, "item": np.tile(range(10), 30)}
    )
    table["level"] = 2 * level + rng.normal(size=300)
    table["y"] = table["level"] + 1.5 * slope * x
    return table.assign(hit=table["y"] > 0, rating=np.digitize(table["y"], [-1, 1]))


@pytest.fixture(scope="module")
def two_groups(pilot):
    return dst.glm(
        "y ~ group",
        pilot.groupby(["user", "group"], as_index=False)["y"].mean(),
        family="gaussian",
        cluster=None,
    )


def test_power_is_that_of_the_two_group_t_test(two_groups):
    sizes = np.array([10, 30, 60])
    curve = dst.power(
        two_groups, "groupb", sizes, effect=0.9 * two_groups.dispersion**0.5, resamples=600, rng=0
    )
    assert_power(curve, t_power(0.9 * np.sqrt(sizes / 4), sizes - 2))
    needed = curve.players_needed()
    assert needed.conf_low <= 41 <= needed.conf_high < needed.conf_low + 12
    assert f"about {needed.estimate:.0f} players" in curve.summary()
    assert curve.plot().get_ylim() == (0, 1)


def test_no_effect_is_found_at_the_tests_level(two_groups):
    assert_power(dst.power(two_groups, "group", 12, effect=0, resamples=1500, rng=0), 0.05)


def test_a_mixed_model_draws_new_players_and_their_slopes(pilot):
    fit = dst.lmer("y ~ x + group + (x | user)", pilot)
    slope_variance = fit.parameters.covariances[0][0, 1, 1] + fit.dispersion / (pilot["x"][:10] ** 2).sum()
    curve = dst.power(fit, "x", 48, effect=0.6, resamples=400, rng=0)
    assert_power(curve, t_power(0.6 / np.sqrt(slope_variance / 48), 47))


def test_crossed_items_limit_what_more_players_give(pilot):
    table = pilot.assign(y=pilot["level"] + np.tile([1, -1, 0, 1, -1, -1, 1, 0, 1, -1], 30))
    fit = dst.lmer("y ~ x + (1 | user) + (1 | item)", table)
    item_variance = fit.parameters.covariances[1].item() + fit.dispersion / 100
    shift = 1 / np.sqrt(item_variance / (pilot["x"][:10] ** 2).sum())
    curve = dst.power(fit, "x", 100, effect=1, resamples=200, rng=0)
    assert_power(curve, t_power(shift, 8))
    assert "10 levels of item" in str(curve)
    assert "levels of user" not in str(curve)


def test_an_interaction_of_unequal_groups_matches_the_split_plot_test(pilot):
    table = pilot.assign(group=np.where(pilot["user"] < 6, "a", "b"), late=pilot["x"] > 0)
    fit = dst.lmer("level ~ group * late + (1 | user)", table)
    curve = dst.power(fit, "group:late", 50, effect=0.7, resamples=400, rng=0)
    variance = fit.dispersion * (1 / 10 + 1 / 40) * (1 / 5 + 1 / 5)
    assert_power(curve, t_power(0.7 / np.sqrt(variance), 500 - 50 - 2))


@pytest.mark.parametrize(
    ("formula", "family", "term"),
    [
        ("y ~ x + group", "gaussian", "groupb"),
        ("level ~ x", "gaussian", "x"),  # pairing makes the slope surer than independent rows would
        ("hit ~ x + group", "binomial", "groupb"),
        ("hit ~ x + group", "binomial", "x"),
        ("rating ~ x + group", "ordinal", "groupb"),
    ],
)
def test_clustered_studies_vary_as_the_pilots_errors_say(pilot, formula, family, term):
    fit = dst.glm(formula, pilot, family=family)
    error = fit.tidy().set_index("term")["std_error"][term] / np.sqrt(2)
    curve = dst.power(fit, term, 60, effect=2 * error, resamples=300, rng=0)
    assert_power(curve, t_power(2, 58))


def test_a_logistic_mixed_model_finds_a_large_effect_and_not_a_missing_one(pilot):
    fit = dst.glmer("hit ~ group + (1 | user)", pilot)
    assert dst.power(fit, "groupb", 40, effect=4, resamples=20, rng=0).tidy()["power"].item() > 0.8
    assert dst.power(fit, "groupb", 40, effect=0, resamples=40, rng=0).tidy()["power"].item() < 0.2


@pytest.mark.parametrize(
    ("family", "weight", "mean", "variance"),
    [
        (find_family("gaussian", None), 4, 0.5, 0.125),
        (find_family("binomial", "probit"), 1, 0.69146, 0.21334),
        (find_family("binomial", None), 5, 0.62246, 0.047),
        (find_family("poisson", None), 1, 1.64872, 1.64872),
        (NegativeBinomial("negative_binomial", "log", 2), 1, 1.64872, 3.00786),
        (find_family("gamma", None), 2, 1.64872, 0.67957),
        (Ordinal("ordinal", "logit", ("a", "b", "c"), (1, 2, 3), (-0.5, 0.5)), 1, 2.23106, 0.71555),
    ],
)
def test_responses_have_their_familys_moments(family, weight, mean, variance):
    noise = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)
    y = responses(family, 0.5, np.full(5000, 0.5), np.full(5000, float(weight)), noise)
    np.testing.assert_allclose([y.mean(), y.var()], [mean, variance], rtol=0.01)


def test_a_terms_coefficients_are_tested_together():
    table = pd.DataFrame({"group": list("aabbcc"), "y": [0, 2, 0, 2, 0, 2]})
    curve = dst.power(
        dst.glm("y ~ group", table, family="gaussian"), "group", 30, effect=[0, 1.5], resamples=400, rng=0
    )
    assert_power(curve, stats.ncf.sf(stats.f.isf(0.05, 2, 27), 2, 27, 10 * 1.5 / 2))


def test_failed_fits_are_counted_as_misses():
    fit = dst.glm("y ~ x", pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": [1, 0, 0, 0, 1, 1, 1, 0]}))
    with pytest.warns(dst.DecisionStatsWarning, match="gave no test"):
        curve = dst.power(fit, "x", 8, resamples=100, rng=0)
    # A group of four is separated unless both outcomes occur in it.
    assert curve.tidy()["n_failed"].item() == pytest.approx(100 * (1 - (1 - 0.25**4 - 0.75**4) ** 2), abs=15)
    assert curve.notes[0].kind == "failed_fits"
    assert "itself uncertain" in curve.summary()
    assert "not reached with 8 players" in curve.summary()


def test_a_study_too_small_for_the_model_detects_nothing(pilot):
    with pytest.warns(dst.DecisionStatsWarning, match="3 of 3 simulated studies"):
        dst.power(dst.glmer("hit ~ group + (1 | user)", pilot), "groupb", 2, resamples=3)


def test_neither_workers_nor_other_sizes_change_a_study(pilot):
    fit = dst.lmer("y ~ group + (1 | user)", pilot)
    expected = dst.power(fit, "groupb", [10, 20], resamples=30, rng=0).p_values
    assert expected.stack().is_unique
    with ThreadPoolExecutor(2) as threads:
        assert (
            dst.power(fit, "groupb", 20, resamples=30, rng=0, executor=threads)
            .p_values[20]
            .equals(expected[20])
        )


def test_a_fit_that_ignores_players_is_warned_of(pilot):
    with pytest.warns(dst.DecisionStatsWarning, match="overstates"):
        dst.power(dst.glm("hit ~ x", pilot, cluster=None), "x", 20, resamples=2)


def test_overdispersion_that_cannot_be_simulated_is_refused():
    counts = pd.DataFrame({"user": range(200), "n": np.random.default_rng(0).negative_binomial(1, 0.1, 200)})
    with pytest.raises(dst.DataError, match="negative_binomial"):
        dst.power(dst.glm("n ~ x", counts.assign(x=[0, 1] * 100), family="poisson"), "x", 20)


def test_a_pareto_model_is_refused(labelled):
    with pytest.raises(dst.DataError, match="cannot simulate a pareto_model"):
        dst.power(dst.pareto_model("~ acr_scaled", labelled.isel(user=slice(6))), "acr_scaled", 20)


def test_sizes_are_interpolated_and_never_extrapolated():
    powers = {100: stats.norm.cdf(0), 400: stats.norm.cdf(2)}
    p_values = pd.DataFrame(
        {size: np.arange(10**5) >= 10**5 * share for size, share in powers.items()}, dtype=float
    )
    curve = PowerCurve("x", pd.DataFrame(), False, "", p_values, 0.05, 0.8, ())
    assert curve.players_needed(stats.norm.cdf(0.999)).estimate == 225
    assert np.isnan([*curve.players_needed(0.3), *curve.players_needed(0.99)]).all()


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 60))
def test_groups_keep_their_shares(sizes, count):
    strata, shares = np.repeat(range(len(sizes)), sizes), count * np.array(sizes) / sum(sizes)
    drawn = np.bincount(strata[in_proportion(strata, count, np.random.default_rng(0))], minlength=len(sizes))
    assert (abs(drawn - shares) < 1).all()
    assert (abs(np.bincount(strata[in_turn(strata, count)], minlength=len(sizes)) - shares) < 2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "y ~ x"}, "needs a fit of glm"),
        ({"term": "groupB"}, "groupb"),
        ({"players": []}, "players must be"),
        ({"players": [10, 2.5]}, "players must be"),
        ({"players": 10**9}, "the limit is"),
        ({"effect": [1, 2]}, "one finite number"),
        ({"effect": "large"}, "one finite number"),
        ({"target": 80}, "between 0 and 1"),
        ({"user": "subject"}, "subject"),
        ({"budget": 10}, "leave tasks, budget and bounds out"),
    ],
)
def test_bad_input_is_named(two_groups, options, message):
    with pytest.raises(dst.DataError, match=message):
        dst.power(**{"fit": two_groups, "term": "groupb", "players": 10} | options)
