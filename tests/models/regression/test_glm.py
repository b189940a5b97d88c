"""What glm accepts and refuses, and the traps of comparable tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import decisionstats as dst
from decisionstats.models.regression import estimation
from tests.models.regression_cases import SIMULATED, D

SLOPE = 2 * np.log(3)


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
        ("y ~ x", {"cluster": "users"}, "Did you mean 'user'"),
    ],
)
def test_a_response_or_setting_that_does_not_fit(formula, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.glm(formula, SIMULATED, **settings)


def test_failed_convergence_is_named(monkeypatch):
    monkeypatch.setattr(estimation, "MAX_ITERATIONS", 1)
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


def test_repeated_decisions_without_a_user_column_are_not_taken_as_independent(labelled):
    table = dst.to_frame(labelled).rename(columns={"user": "subject"})
    with pytest.raises(dst.DataError, match='cluster="subject"'):
        dst.glm("pareto ~ iteration", table)
    named = dst.glm("pareto ~ iteration", table, cluster="subject")
    assert named.tidy().equals(dst.glm("pareto ~ iteration", labelled).tidy())
