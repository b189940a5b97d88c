"""The traps of comparable tools, and what the three regressions offer once fitted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, special, stats

import decisionstats as dst
from decisionstats._numerics.regression import sparse_cholesky as sparse
from decisionstats._numerics.regression.identifiability import find_separation
from decisionstats.models.regression import generalized
from decisionstats.models.regression.families import Family
from tests.models.regression_cases import SIMULATED, D

SLOPE = 2 * np.log(3)


@pytest.fixture(scope="module")
def mixed():
    return dst.glmer("y ~ x + mood + (1 + x | user) + (1 | task)", SIMULATED)


@pytest.mark.parametrize(
    ("no", "yes", "event"),
    [
        (0, 1, None),
        (False, True, None),
        ("Not-Pareto", "Pareto", None),
        ("z", "a", "a"),
        (1, 2, 2),
        (1, 0, 0),
    ],
)
def test_the_event_is_never_flipped(no, yes, event):
    fit = dst.glm("y ~ x", D.assign(y=D.y.map({0: no, 1: yes})), event=event)
    assert_allclose(fit.tidy().estimate, [-SLOPE / 2, SLOPE])
    assert f"the event is y = {str(yes).upper() if yes is True else yes}" in fit.summary()


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("measure ~ x", {}, "0 or 1 .* row 0.*gaussian"),
        ("mood ~ x", {}, "two values, but has 3"),
        ('ifelse(y, "a", "b") ~ x', {}, "which is the event"),
        ("y ~ x", {"event": "yes"}, "not among"),
        ("x ~ w", {"family": "poisson"}, "a count"),
        ("x ~ w", {"family": "gamma"}, "above 0"),
        ("mood ~ w", {"family": "gaussian"}, "needs numbers"),
        ("cbind(x, w) ~ 1", {}, "two counts"),
        ("I(y * 0) ~ x", {}, "same in all"),
        ("I(2 * x) ~ x", {"family": "gaussian"}, "exactly"),
        ("y ~ x", {"family": "normal"}, "not known"),
        ("y ~ x", {"cluster": "users"}, "did you mean user"),
    ],
)
def test_a_response_or_setting_that_does_not_fit(formula, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.glm(formula, SIMULATED, **settings)


def test_separation_is_named():
    with pytest.warns(dst.DecisionStatsWarning, match="Separation by x:.*bayes_glmer"):
        fit = dst.glm("y ~ x", D.assign(y=[1, 0, 0, 0, 1, 1, 1, 1]))
    assert not fit.converged
    assert list(fit.tidy().p_value.isna()) == [False, True]


@pytest.mark.parametrize(("fitter", "groups"), [(dst.glm, ""), (dst.glmer, "+ (1 | user)")])
@pytest.mark.parametrize("leak", ["y * (iteration == 2)", "y + x / 100"])
def test_only_the_separating_term_is_named(fitter, groups, leak):
    with pytest.warns(dst.DecisionStatsWarning, match="Separation by leak:"):
        assert not fitter(
            f"y ~ w + leak + mood {groups}", SIMULATED.assign(leak=SIMULATED.eval(leak))
        ).converged


@given(st.integers(0, 10**6))
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(14), rng.normal(size=14), np.arange(14) < 3])
    signs = np.sign(x[:, 1] + rng.logistic(size=14))
    margins = x * signs[:, None]
    best = optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(14), bounds=(-1, 1))
    assert find_separation(x, signs)[0].any() == (best.fun < -1e-7)


def test_an_extreme_value_is_not_separation():
    table = SIMULATED.assign(x=SIMULATED.x.mask(SIMULATED.index == SIMULATED.y.idxmax(), 1e6))
    assert dst.glm("y ~ x", table, cluster=None).converged


def test_failed_convergence_is_named(monkeypatch):
    monkeypatch.setattr(generalized, "MAX_ITERATIONS", 1)
    with pytest.warns(dst.DecisionStatsWarning, match="did not converge"):
        assert not dst.glm("y ~ x", D).converged


def test_a_missing_value_drops_its_row_alone():
    table = SIMULATED.assign(x=SIMULATED.x.mask(SIMULATED.index == 35))
    fit = dst.glm("y ~ scale(x)", table)
    pd.testing.assert_frame_equal(fit.tidy(), dst.glm("y ~ scale(x)", table.dropna()).tidy())
    assert "1 row dropped" in fit.summary()
    assert list(np.flatnonzero(np.isnan(fit.predict(table)))) == [35]


def test_nullable_types_and_unused_categories():
    table = SIMULATED.convert_dtypes().astype({"mood": pd.CategoricalDtype(["none", "high", "low", "mid"])})
    table.loc[0, ["x", "flag", "y", "user"]] = pd.NA
    formula = "y ~ x + flag + mood"
    pd.testing.assert_frame_equal(dst.glm(formula, table).tidy(), dst.glm(formula, SIMULATED[1:]).tidy())


@pytest.mark.parametrize(
    ("fitter", "formula", "message"),
    [
        (dst.glm, "y ~ x + (1 | user)", "use glmer"),
        (dst.glmer, "y ~ x", "use glm"),
        (dst.glmer, "y ~ (1 | user) + (x | user)", r"\(0 \+ x \| group\)"),
        (dst.glmer, "y ~ (1 | user:task:iteration)", "one row"),
        (dst.glmer, "y ~ (1 | I(w > 0))", "only one level"),
        (dst.glmer, "y ~ (x + I(2 * x) | user)", "combination"),
        (dst.glm, "y ~ 0", "no fixed effect"),
        (dst.bayes_glmer, "cbind(hits, misses) ~ x", "one row a decision"),
    ],
)
def test_a_formula_that_does_not_suit(fitter, formula, message):
    with pytest.raises(dst.FormulaError, match=message):
        fitter(formula, SIMULATED.assign(user=SIMULATED.user.factorize()[0]))


@pytest.mark.parametrize(("fitter", "groups"), [(dst.glm, ""), (dst.glmer, "+ (1 | user)")])
def test_an_aliased_term_is_named(fitter, groups):
    with pytest.warns(dst.DecisionStatsWarning, match="Aliased.*: twin"):
        fit = fitter(f"y ~ x + twin + w {groups}", SIMULATED.assign(twin=SIMULATED.x * 1e5))
    assert_allclose(fit.tidy().dropna().std_error, fitter(f"y ~ x + w {groups}", SIMULATED).tidy().std_error)
    assert list(fit.marginal_effects().estimate.isna()) == [False, True, False]


@pytest.mark.parametrize("groups", ["(1 | user)", "(x | user)", "(x || user)"])
def test_identical_users_give_a_singular_fit(groups):
    table = pd.concat([D.assign(user=user) for user in range(6)])
    with pytest.warns(dst.DecisionStatsWarning, match="Singular fit"):
        fit = dst.glmer(f"y ~ x + {groups}", table)
    plain = dst.glm("y ~ x", table, cluster=None)
    assert fit.singular
    assert fit.converged
    assert (fit.group_sds().query("kind == 'sd'").estimate == 0).all()
    assert_allclose(fit.aic, plain.aic + 2 * len(fit.group_sds()))
    assert_allclose(fit.tidy().std_error, plain.tidy().std_error, rtol=1e-4)


def test_a_users_own_coefficient_gets_no_clustered_error():
    with pytest.warns(dst.DecisionStatsWarning, match="single level of user"):
        fit = dst.glm("y ~ x + user", SIMULATED)
    assert list(fit.tidy().dropna().term) == ["x"]
    assert np.isnan(dst.anova(dst.glm("y ~ x", SIMULATED), fit).tidy().p_value[1])
    assert list(fit.marginal_effects().dropna().term) == ["x"]


@pytest.mark.parametrize(
    ("fitter", "formula", "family"),
    [
        (dst.glm, "y ~ x * mood + I(x^2)", "binomial"),
        (dst.glmer, "y ~ x * w + (1 | user) + (1 | task)", "binomial"),
        (dst.glmer, "y ~ x + (x | user) + (1 | task)", "binomial"),
        (dst.glmer, "measure ~ x + (x || user)", "gaussian"),
    ],
)
def test_units_and_row_order_change_no_statistic(fitter, formula, family):
    changed = SIMULATED.assign(x=SIMULATED.x * 1e5, measure=SIMULATED.measure / 1e5).sample(
        frac=1, random_state=0
    )
    one, other = (fitter(formula, table, family=family).tidy().statistic for table in (SIMULATED, changed))
    assert_allclose(one, other, rtol=1e-5)


def test_a_new_user_is_the_average_or_the_typical_one(mixed):
    new = pd.DataFrame({"x": [2.0], "mood": "high", "user": "nobody", "task": "levy"})
    intercept, slope = mixed.tidy().estimate[:2]
    eta = intercept + 2 * slope + mixed.group_effects().query("level == 'levy'").estimate.item()
    first, second, correlation, _ = mixed.group_sds().estimate
    sd = np.sqrt(first**2 + 4 * second**2 + 4 * correlation * first * second)
    average = integrate.quad(lambda u: special.expit(eta + sd * u) * stats.norm.pdf(u), -9, 9)[0]
    assert_allclose(mixed.predict(new), average, rtol=1e-7)
    assert_allclose(mixed.predict(new.drop(columns="user"), as_new="user"), average, rtol=1e-7)
    assert_allclose(mixed.predict(new, new_groups="typical"), special.expit(eta))
    assert_allclose(mixed.predict(new, scale="link"), eta)
    with pytest.raises(dst.DataError, match="level 'cross'"):
        mixed.predict(new.assign(mood="cross"))


@pytest.mark.parametrize("link", ["logit", "probit", "log", "identity"])
@pytest.mark.parametrize("sd", [0.0, 0.5, 3.0])
def test_means_over_groups_and_their_slopes_are_those_of_quadrature(link, sd):
    family = Family({"log": "poisson", "identity": "gaussian"}.get(link, "binomial"), link)
    eta, u = np.linspace(-6, 6, 9), np.linspace(-12, 12, 2001)
    exact = family.mean(eta[:, None] + sd * u) @ stats.norm.pdf(u) * (u[1] - u[0])
    assert_allclose(family.mean(eta, sd**2), exact, atol=1e-8)
    rise = family.mean(eta + 1e-5, sd**2) - family.mean(eta - 1e-5, sd**2)
    assert_allclose(family.slope(eta, sd**2), rise / 2e-5, rtol=1e-6, atol=1e-9)


def test_a_pickled_model_predicts_and_refits_the_same():
    fit = dst.glmer("y ~ bs(x, df = 4) + scale(w) * mood + (1 | user)", SIMULATED)
    restored = pickle.loads(pickle.dumps(fit))
    assert_array_equal(restored.predict(SIMULATED[:9]), fit.predict(SIMULATED[:9]))
    assert_allclose(restored.refit(fit.rows).loglik, fit.loglik)


def test_effects_on_d_are_the_textbook_ones():
    fit = dst.glm("y ~ x", D)
    curve, effect = fit.curve("x").tidy(), fit.marginal_effects()
    assert_allclose(curve[["estimate", "std_error"]], [[0.25, (3 / 64) ** 0.5], [0.75, (3 / 64) ** 0.5]])
    assert_allclose(curve.conf_low[0], special.expit(fit.tidy().conf_low[0]))
    assert_allclose(effect[["estimate", "std_error"]], [[0.5, (6 / 64) ** 0.5]])
    assert_allclose(fit.calibration(), [[0.25, 0.25, 4], [0.75, 0.75, 4]])


def test_marginal_effects_pass_through_transforms():
    fit = dst.glm("measure ~ x + I(x^2) + log(w) + I(iteration > 3)", SIMULATED, family="gaussian")
    beta, effects = fit.tidy().estimate, fit.marginal_effects()
    slopes = [beta[1] + 2 * beta[2] * SIMULATED.x.mean(), beta[3] * (1 / SIMULATED.w).mean(), beta[4]]
    assert_allclose(effects.estimate, slopes, rtol=1e-4)
    assert list(effects.contrast) == ["slope", "slope", "6 - 1"]


def test_anova_tests_nested_models_only(mixed):
    smaller = dst.glmer("y ~ scale(x) + (1 | user)", SIMULATED.sample(frac=1, random_state=0))
    table = dst.anova(mixed, smaller).tidy()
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


@given(st.integers(0, 10**6))
def test_sparse_algebra_is_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    codes = [pd.factorize(rng.integers(rng.integers(2, 12), size=25))[0] for _ in range(3)]
    widths = rng.integers(1, 4, 3).tolist()
    z, x, weights = rng.normal(size=(25, sum(widths))), rng.normal(size=(25, rng.integers(3))), rng.random(25)
    pattern = sparse.find_pattern(codes, widths, *x.shape)
    size = len(pattern.starts) - 1
    dense = np.hstack([np.zeros((25, size - x.shape[1])), x])
    np.put_along_axis(dense, pattern.unknowns.astype(int), z, axis=1)
    inverse = np.linalg.inv(dense.T * weights @ dense + np.eye(size))
    factor = sparse.cross_product(pattern, z, x, weights)
    factor[pattern.starts[:-1]] += 1
    sparse.factorize(pattern, factor)
    columns = np.repeat(np.arange(size), np.diff(pattern.starts))
    assert_allclose(sparse.selected_inverse(pattern, factor), inverse[pattern.rows, columns], atol=1e-10)


def test_plots_show_the_tables_under_labelled_axes(mixed):
    ax = mixed.plot(odds_ratios=True)
    assert_allclose(ax.lines[-1].get_xdata(), np.exp(mixed.tidy().estimate[1:]))
    others = [
        mixed.plot_calibration(),
        mixed.curve("x", by="mood").plot(),
        mixed.curve("mood", by="x").plot(),
    ]
    for one in [ax, *others, dst.anova(mixed, dst.glm("y ~ x", SIMULATED)).plot()]:
        assert one.get_xlabel()
        assert one.get_ylabel()
    assert len(dst.glm("y ~ x * task", SIMULATED).curve("x", by="task").plot().axes) == 6


def test_a_dataset_gives_what_its_table_gives(labelled):
    formula = "pareto ~ acr_scaled + iteration + (1 | user) + (1 | function)"
    fit = dst.glmer(formula, labelled)
    assert_array_equal(fit.predict(labelled), dst.glmer(formula, dst.to_frame(labelled)).predict(labelled))
    assert "the event is Pareto" in fit.summary()


def test_repeated_decisions_without_a_user_column_are_not_taken_as_independent(labelled):
    table = dst.to_frame(labelled).rename(columns={"user": "subject"})
    with pytest.raises(dst.DataError, match='cluster="subject"'):
        dst.glm("pareto ~ iteration", table)
    named = dst.glm("pareto ~ iteration", table, cluster="subject")
    assert named.tidy().equals(dst.glm("pareto ~ iteration", labelled).tidy())
