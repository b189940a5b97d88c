"""Tests between models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import decisionstats as dst
from tests.models.marginal_cases import BY_R, FULL, model
from tests.models.regression_cases import SIMULATED


@pytest.fixture(scope="module")
def mixed():
    return dst.glmer("y ~ x + mood + (1 + x | user) + (1 | task)", SIMULATED)


def test_anova_tests_nested_models_only(mixed):
    smaller = dst.glmer("y ~ scale(x) + (1 | user)", SIMULATED.sample(frac=1, random_state=0))
    table = dst.anova(mixed, smaller, test="chisq").tidy()
    assert_allclose(table.p_value[1], stats.chi2.sf(2 * (mixed.loglik - smaller.loglik), 5))
    unrelated = dst.anova(mixed, dst.glmer("y ~ w + (1 | user)", SIMULATED))
    assert unrelated.tidy().p_value.isna().all()
    assert "neither is a special case" in unrelated.summary()


def test_anova_refuses_different_rows_and_responses():
    table = SIMULATED.assign(
        x=SIMULATED.x.mask(SIMULATED.index == 0), w=SIMULATED.w.mask(SIMULATED.index == 1)
    )
    with pytest.raises(dst.DataError, match="different rows"):
        dst.anova(dst.glm("y ~ x", table), dst.glm("y ~ w", table))
    with pytest.raises(dst.DataError, match="response or family"):
        dst.anova(dst.glm("y ~ x", table), dst.glm("flag ~ x", table))


def test_anova_of_clustered_fits_keeps_its_size():
    rng, user, p_values = np.random.default_rng(0), np.repeat(np.arange(40), 15), []
    for _ in range(100):
        y = rng.normal(0, 1.5, 40)[user] + rng.logistic(size=600) > 0
        table = pd.DataFrame({"user": user, "y": y, "a": user % 2, "b": user // 20})
        p_values.append(dst.anova(dst.glm("y ~ 1", table), dst.glm("y ~ a + b", table)).tidy().iloc[1])
    found = pd.DataFrame(p_values)
    assert stats.kstest(found.p_value, "uniform").pvalue > 0.01
    assert (stats.chi2.sf(found.statistic, 2) < 0.05).mean() > 0.3


def test_gaussian_fits_get_rs_f_test():
    fits = (
        dst.glm(f"measure ~ x {more}", FULL, family="gaussian", cluster=None)
        for more in ("", "+ group * task")
    )
    ours, theirs = dst.anova(*fits).tidy()[1:], BY_R["two glm", "F"]
    assert_allclose(
        ours[["f_statistic", "df", "den_df", "p_value"]],
        theirs[["statistic", "df", "den_df", "p_value"]],
        1e-6,
    )


def test_reml_fits_with_other_fixed_effects_are_refitted_as_in_lme4():
    found = dst.anova(dst.lmer("measure ~ x + (x | user)", FULL), model("lmer"), test="chisq")
    theirs = BY_R["two lmer", "chisq"][["estimate", "statistic", "df", "p_value"]]
    assert_allclose(found.tidy()[1:][["aic", "statistic", "df", "p_value"]], theirs, rtol=1e-4)
    assert [note.kind for note in found.notes] == ["refit"]


def test_reml_is_kept_only_where_the_likelihoods_are_comparable():
    slopes = dst.lmer("measure ~ x + group + (x | user)", FULL)
    assert (
        dst.anova(dst.lmer("measure ~ group + x + (1 | user)", FULL), slopes).tidy().loglik[1]
        == slopes.loglik
    )
    rescaled = dst.anova(dst.lmer("measure ~ group + I(100 * x) + (1 | user)", FULL), slopes)
    assert rescaled.notes[0].kind == "refit"
    plain = dst.glm("measure ~ x + group", FULL, family="gaussian")
    assert dst.anova(plain, slopes).notes[0].kind == "refit"


@pytest.mark.parametrize("reml", [True, False])
def test_groups_of_players_are_compared_as_by_the_f_test_of_their_means(reml):
    user, _ = np.indices((9, 4)).reshape(2, -1)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"user": user, "group": np.array(list("aabbbcccc"))[user]})
    table["y"] = 2 * rng.normal(size=9)[user] + rng.normal(size=36)
    fits = (dst.lmer(f"y ~ {right} + (1 | user)", table, reml=reml) for right in ("1", "group"))
    exact = stats.f_oneway(*(part.groupby("user").y.mean() for _, part in table.groupby("group")))
    assert_allclose(
        dst.anova(*fits).tidy()[["f_statistic", "den_df", "p_value"]][1:], [[exact[0], 6, exact[1]]], 1e-4
    )


@pytest.mark.parametrize(("fitter", "groups"), [(dst.glm, ""), (dst.glmer, "+ (1 | user)")])
def test_an_added_term_has_the_p_value_of_the_table_of_terms(fitter, groups):
    smaller, larger = (fitter(f"y ~ {right} {groups}", FULL) for right in ("scale(x)", "x + group"))
    found, term = dst.anova(smaller, larger).tidy().iloc[1], dst.anova(larger).tidy().iloc[1]
    assert_allclose([found.f_statistic, found.p_value], [term.statistic, term.p_value], rtol=0.01)


def test_added_intercepts_and_slopes_of_few_players_are_tested_as_by_wilks():
    """In a balanced study, each player's own line is one bivariate observation."""
    rng, (user, x) = np.random.default_rng(3), np.indices((10, 8)).reshape(2, -1)
    lines = rng.normal(size=(10, 2)) + np.repeat([0, 1, 2.5], [3, 3, 4])[:, None]
    table = pd.DataFrame({"user": user, "x": x - 3.5, "group": np.repeat(list("abc"), [3, 3, 4])[user]})
    table["y"] = lines[user, 0] + lines[user, 1] * table.x + rng.normal(0, 0.5, 80)
    own = pd.DataFrame(np.polyfit(table.x[:8], table.y.to_numpy().reshape(10, 8).T, 1).T)
    within = own - own.groupby(table.group[::8].to_numpy()).transform("mean")
    root = np.sqrt(np.linalg.det(within.cov()) / np.linalg.det(own.cov()))
    exact = stats.f.sf((1 - root) / root * 3, 4, 12)
    fits = (dst.lmer(f"y ~ {right} + (x | user)", table) for right in ("x", "x * group"))
    assert_allclose(dst.anova(*fits).tidy().p_value[1], exact, rtol=0.25)


def test_an_offset_is_a_slope_of_one():
    smaller, larger = (dst.glm(f"count ~ {w}", FULL, family="poisson") for w in ("offset(log(w))", "log(w)"))
    slope = larger.tidy().iloc[1]
    assert_allclose(
        dst.anova(smaller, larger).tidy().f_statistic[1], ((slope.estimate - 1) / slope.std_error) ** 2
    )


def test_poisson_is_nested_in_the_negative_binomial():
    fits = [
        dst.glm("count ~ x", FULL, family=name, cluster=None) for name in ("poisson", "negative_binomial")
    ]
    assert_allclose(
        dst.anova(*fits).tidy().p_value[1], stats.chi2.sf(2 * (fits[1].loglik - fits[0].loglik), 1)
    )


def test_a_model_without_fixed_effects_is_nested():
    smaller, larger = (dst.lmer(f"I(measure - 31) ~ {right} + (1 | user)", FULL) for right in "01")
    assert_allclose(dst.anova(smaller, larger).tidy().p_value[1], larger.tidy().p_value[0])
