"""Separation, aliased terms and coefficients that rest on one cluster."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

import decisionstats as dst
from decisionstats._numerics.regression.identifiability import find_separation
from tests.models.regression_cases import SIMULATED, D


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


@pytest.mark.parametrize(("fitter", "groups"), [(dst.glm, ""), (dst.glmer, "+ (1 | user)")])
def test_an_aliased_term_is_named(fitter, groups):
    with pytest.warns(dst.DecisionStatsWarning, match="Aliased.*: twin"):
        fit = fitter(f"y ~ x + twin + w {groups}", SIMULATED.assign(twin=SIMULATED.x * 1e5))
    assert_allclose(fit.tidy().dropna().std_error, fitter(f"y ~ x + w {groups}", SIMULATED).tidy().std_error)
    assert list(fit.marginal_effects().estimate.isna()) == [False, True, False]


def test_a_users_own_coefficient_gets_no_clustered_error():
    with pytest.warns(dst.DecisionStatsWarning, match="single level of user"):
        fit = dst.glm("y ~ x + user", SIMULATED)
    assert list(fit.tidy().dropna().term) == ["x"]
    assert np.isnan(dst.anova(dst.glm("y ~ x", SIMULATED), fit).tidy().p_value[1])
    assert list(fit.marginal_effects().dropna().term) == ["x"]
