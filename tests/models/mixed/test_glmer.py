"""Mixed models: singular fits, refusals, small-sample tests and explained variance."""

import pickle
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import decisionstats as dst
from benchmarks.mixed_calibration import p_values
from decisionstats.models.mixed.model import MixedModel
from tests.models.regression_cases import SIMULATED, D


@pytest.mark.parametrize("groups", ["(1 | user)", "(x | user)", "(x || user)"])
def test_identical_users_give_a_singular_fit(groups):
    table = pd.concat([D.assign(user=user) for user in range(6)])
    with pytest.warns(dst.DecisionStatsWarning, match="Singular fit"):
        fit = dst.glmer(f"y ~ x + {groups}", table, inference="wald")
    plain = dst.glm("y ~ x", table, cluster=None)
    assert fit.singular
    assert fit.converged
    assert (fit.group_sds().query("kind == 'sd'").estimate == 0).all()
    assert_allclose(fit.aic, plain.aic + 2 * len(fit.group_sds()))
    assert_allclose(fit.tidy().std_error, plain.tidy().std_error, rtol=1e-4)


def test_a_pickled_model_predicts_and_refits_the_same():
    fit = dst.glmer("y ~ bs(x, df = 4) + scale(w) * mood + (1 | user)", SIMULATED)
    restored = pickle.loads(pickle.dumps(fit))
    assert_array_equal(restored.predict(SIMULATED[:9]), fit.predict(SIMULATED[:9]))
    assert_allclose(restored.refit(fit.rows).loglik, fit.loglik)


def test_a_dataset_gives_what_its_table_gives(labelled):
    formula = "pareto ~ acr_scaled + iteration + (1 | user) + (1 | function)"
    fit = dst.glmer(formula, labelled)
    assert_array_equal(fit.predict(labelled), dst.glmer(formula, dst.to_frame(labelled)).predict(labelled))
    assert "the event is Pareto" in fit.summary()


def balanced(seed, users=10, rows=20):
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), rows)
    table = pd.DataFrame({"user": user, "group": user % 2, "x": rng.normal(size=len(user))})
    eta = rng.normal(size=users)[user]
    return table.assign(
        age=20 + user,
        y=eta + rng.normal(size=len(user)),
        hit=eta + rng.logistic(size=len(user)) > 0,
        count=rng.poisson(np.exp(5 + eta / 2)),
    )


def test_equal_users_get_the_factor_and_degrees_of_freedom_of_a_t_test():
    small, wald = (
        dst.glmer("count ~ group + (1 | user)", balanced(0), family="poisson", inference=inference).tidy()
        for inference in ("small_sample", "wald")
    )
    assert_array_equal(small.estimate, wald.estimate)
    assert_allclose(small.std_error, wald.std_error * np.sqrt(10 / 8), rtol=1e-3)
    assert_allclose(small.df, 8, rtol=0.01)
    assert np.isinf(wald.df).all()


@pytest.mark.parametrize("fitter", [dst.lmer, partial(dst.glmer, family="gaussian")])
@pytest.mark.parametrize("seed", range(3))
def test_a_balanced_effect_between_users_is_the_t_test_of_their_means(fitter, seed):
    table = balanced(seed)
    means = table.groupby(["group", "user"]).y.mean()
    expected, found = (
        stats.ttest_ind(means[1], means[0]),
        fitter("y ~ group + (1 | user)", table).tidy().loc[1],
    )
    assert_allclose(
        [found.statistic, found.df, found.p_value], [expected.statistic, 8, expected.pvalue], rtol=1e-3
    )


def test_an_effect_between_items_has_the_items_degrees_of_freedom():
    rng, table = np.random.default_rng(0), balanced(0, users=30, rows=6).assign(item=list(range(6)) * 30)
    table["count"] = rng.poisson(table["count"] * np.exp(rng.normal(size=6))[table.item])
    fit = dst.glmer("count ~ group + I(item > 2) + x + (1 | user) + (1 | item)", table, family="poisson")
    assert_allclose(fit.tidy().df[1:], [28, 4, np.inf], rtol=0.01)


def test_null_studies_of_ten_users_are_seldom_rejected():
    found = p_values("binomial", "intercepts", (3, 7), 200, np.random.default_rng(0))
    assert found.notna().all(axis=None)
    assert stats.kstest(found["group"], "uniform").pvalue > 0.05
    assert (found["group"] < 0.05).mean() <= 0.075


@pytest.mark.parametrize(("fitter", "response"), [(dst.lmer, "y"), (dst.glmer, "hit")])
def test_a_prepared_design_fits_another_response_as_a_new_call_does(fitter, response):
    table, other = balanced(0), balanced(1)[response]
    formula = f"{response} ~ group + x + (1 | user)"
    expected = fitter(formula, table.assign(**{response: other}))
    first = fitter(formula, table)
    found = MixedModel(first._problem(), reml=first.reml, tests=first.tests).estimate(other.to_numpy(float))
    assert_allclose(found.coefficients, expected.tidy().estimate)
    assert_allclose(found.p_value(np.eye(3)[1:2]), expected.tidy().p_value[1])


def test_a_reml_fit_can_be_refitted_by_maximum_likelihood():
    fit = dst.lmer("measure ~ scale(x) + (x | user)", SIMULATED, weights="w")
    plain = fit.by_maximum_likelihood()
    assert (fit.reml, plain.reml, plain.refit(SIMULATED).reml) == (True, False, False)
    assert plain.loglik == dst.lmer(fit.formula, SIMULATED, weights="w", reml=False).loglik
    assert "REML criterion" in fit.summary()


def test_explained_variance_follows_its_definition():
    table = balanced(0).eval("y = y + x")
    for fit in dst.lmer("y ~ x + (1 | user)", table), dst.glmer("hit ~ x + (1 | user)", table):
        residual = fit.dispersion if fit.reml else np.pi**2 / 3
        fixed, groups = (table.x * fit.tidy().estimate[1]).var(), fit.group_sds().estimate[0] ** 2
        total = fixed + groups + residual
        assert_allclose(fit.marginal_r_squared, fixed / total)
        assert_allclose(fit.conditional_r_squared, (fixed + groups) / total)
        assert_allclose(fit.icc, groups / (groups + residual))
        assert f"intraclass correlation {fit.icc:.3f}" in fit.summary()


@pytest.mark.filterwarnings("ignore:Singular fit")
@pytest.mark.parametrize(
    ("fitter", "formula", "cause"),
    [
        (dst.glmer, "hit ~ x + (1 + I(age > 25) | user)", "constant within"),
        (dst.lmer, "y ~ x + (1 + I(age > 25) | user)", "constant within"),
        (dst.lmer, "y ~ x + (0 + factor(group) | user)", "constant within"),
        (dst.lmer, "y ~ x + (1 | user) + (1 | age)", "second name"),
        (dst.lmer, "y ~ time + (time | pair)", "too few rows"),
    ],
)
def test_terms_that_are_not_identifiable_are_named(fitter, formula, cause):
    table = balanced(0).assign(time=[0, 1] * 100, pair=np.arange(200) // 2)
    with pytest.warns(dst.DecisionStatsWarning, match=f"not identifiable.*{cause}"):
        assert "not_identifiable" in [note.kind for note in fitter(formula, table).notes]


@pytest.mark.parametrize(
    ("fitter", "formula", "message"),
    [
        (dst.lmer, "I(age^2) ~ group + (1 | user)", "constant within each level of user"),
        (dst.glmer, "I(age > 23) ~ x + (1 | user)", "constant within each level of user"),
        (dst.lmer, "I(age^2 + x) ~ x + (1 | user)", "reproduce .* exactly"),
        (dst.lmer, "I(age * x) ~ x + (x | user)", "reproduce .* exactly"),
        (dst.lmer, "y ~ factor(user) + (1 | user)", "not identifiable"),
        (dst.lmer, "I(y * 1e300) ~ x + (1 | user)", "units"),
        (dst.lmer, "y ~ x + (I(x * 1e-300) | user)", "units"),
        (dst.lmer, "y ~ x", "use glm"),
        (partial(dst.glmer, family="gamma", link="inverse"), "count ~ (1 | user)", "link='log'"),
        (partial(dst.glmer, inference="exact"), "hit ~ (1 | user)", "small_sample"),
    ],
)
def test_refusals_name_the_cause(fitter, formula, message):
    with pytest.raises(ValueError, match=message):
        fitter(formula, balanced(0))


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_units_change_no_test(unit):
    plain = dst.lmer("measure ~ x + (x | user)", SIMULATED, weights="w").tidy()
    table = SIMULATED.assign(measure=SIMULATED.measure * unit, x=SIMULATED.x / unit, w=SIMULATED.w * unit)
    scaled = dst.lmer("measure ~ x + (x | user)", table, weights="w").tidy()
    assert_allclose(scaled[["statistic", "df"]], plain[["statistic", "df"]], rtol=1e-5)


@pytest.mark.parametrize(("fitter", "response"), [(dst.lmer, "y"), (dst.glmer, "hit")])
def test_a_model_may_have_only_an_offset(fitter, response):
    fit = fitter(f"{response} ~ 0 + offset(x) + (1 | user)", balanced(0))
    assert fit.converged
    assert fit.tidy().empty
    assert "sd (Intercept)|user" in fit.summary()
    assert_allclose(fit.predict(as_new=True, scale="link"), balanced(0).x)


@pytest.mark.filterwarnings("ignore:Singular fit")
@pytest.mark.parametrize("seed", range(4))
def test_uncorrelated_terms_far_from_zero_reach_the_highest_maximum(seed):
    rng, table = np.random.default_rng(seed), balanced(seed)
    table["y"] += rng.normal(size=10)[table.user] * table.x
    fit = dst.lmer("y ~ x + (x || user)", table.eval("x = x + 20"))
    prepared = MixedModel(fit._problem(), reml=fit.reml, tests=fit.tests)
    searches = [
        prepared._linear_model.fit(fit.response, reml=True, start=np.array(start)).loglik
        for start in product([0.1, 3, 100], repeat=2)
    ]
    assert prepared._linear_model.fit(fit.response, reml=True).loglik > max(searches) - 1e-6


def test_a_singular_fit_has_a_typed_note():
    table = pd.concat([D.assign(user=user) for user in range(6)])
    with pytest.warns(dst.DecisionStatsWarning):
        assert [note.kind for note in dst.lmer("y ~ x + (1 | user)", table).notes] == ["singular"]


@pytest.mark.parametrize("ratio", [1e2, 1e3, 1e4])
@pytest.mark.parametrize("seed", range(4))
def test_users_who_differ_far_more_than_their_rows_keep_their_degrees_of_freedom(seed, ratio):
    table = balanced(seed)
    table["y"] += ratio * np.random.default_rng(seed).normal(size=10)[table.user]
    fit = dst.lmer("y ~ group + (1 | user)", table)
    assert fit.converged
    assert_allclose(fit.tidy().df, 8, rtol=0.01)
