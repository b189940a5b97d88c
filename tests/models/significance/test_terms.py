"""The table of one model's terms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg

import decisionstats as dst
from tests.models.marginal_cases import BY_R, FULL, HOLED, model, without_alias_warning


def linear(formula, table=FULL):
    return without_alias_warning(dst.glm, formula, table, family="gaussian", cluster=None)


@pytest.mark.filterwarnings("ignore:Singular")
@pytest.mark.parametrize(("name", "job"), [case for case in BY_R if case[1].startswith("type")])
def test_agrees_with_lmertest_and_car(name, job):
    ours, theirs = dst.anova(model(name), type=int(job[-1])).tidy(), BY_R[name, job]
    assert list(ours.df) == list(theirs.df)
    assert_allclose(ours.statistic, theirs.statistic, rtol=1e-3)
    assert_allclose(ours.den_df, theirs.den_df, rtol=1e-3)
    assert_allclose(ours.p_value, theirs.p_value, rtol=2e-3)


@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize("table", [FULL, HOLED])
def test_contrasts_and_units_change_nothing(table, kind):
    plain = without_alias_warning(dst.lmer, "measure ~ group * task + group * x + (1 | user)", table)
    recoded = "measure ~ C(group, contr.sum) * ordered(task) + C(group, contr.sum) * x + (1 | user)"
    other = without_alias_warning(dst.lmer, recoded, table.assign(x=table.x * 1e6))
    one, two = (dst.anova(fit, type=kind).tidy().drop(columns="term") for fit in (plain, other))
    assert_allclose(one, two, rtol=1e-4)


@given(st.integers(0, 10**6))
def test_type_2_is_a_comparison_of_two_models_whatever_cells_are_empty(seed):
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame([(a, b) for a in "abc" for b in "wxyz"], columns=["a", "b"])
    cells = cells.sample(rng.integers(9, 13), random_state=rng)
    table = cells.loc[cells.index.repeat(rng.integers(2, 5, len(cells)))]
    table = table.assign(y=rng.normal(size=len(table)))
    whole = linear("y ~ a * b", table)
    squares = {
        right: np.sum((table.y - linear(f"y ~ {right}", table).predict()) ** 2)
        for right in ("a", "b", "a + b")
    }
    found = dst.anova(whole, type="II").tidy()
    falls = [squares["b"] - squares["a + b"], squares["a"] - squares["a + b"]]
    assert_allclose((found.statistic * found.df)[:2] * whole.dispersion, falls)


@pytest.mark.parametrize("kind", [2, 3])
def test_a_factor_is_tested_over_all_the_levels_nested_in_it(kind):
    """As in the model of cell means. lmerTest tests it at the first nested level only."""
    fit = dst.lmer("measure ~ group / task + (1 | user)", FULL)
    cells = dst.lmer("measure ~ 0 + task:group + (1 | user)", FULL)
    sizes = FULL.groupby(["group", "task"]).size().unstack().to_numpy() if kind == 2 else np.ones((3, 3))
    by_group = linalg.block_diag(*(sizes / sizes.sum(axis=1, keepdims=True)))
    differences = np.diff(by_group, axis=0)
    found = differences @ cells.tidy().estimate
    expected = found @ np.linalg.solve(differences @ cells.covariance @ differences.T, found) / 2
    assert_allclose(dst.anova(fit, type=kind).tidy().statistic[0], expected, rtol=1e-5)


def test_a_term_that_repeats_another_has_no_test():
    found = dst.anova(linear("measure ~ task + item + x"))
    assert list(found.tidy().df) == [0, 4, 1]
    assert list(found.tidy().p_value.isna()) == [True, False, False]
    assert [note.kind for note in found.notes] == ["aliased"]


@pytest.mark.parametrize("right", ["0 + group + task", "x:group + group:task", "group:task", "x + w + x:w"])
def test_the_last_term_is_tested_as_by_leaving_it_out(right):
    fit = linear(f"measure ~ {right}")
    last = dst.anova(fit).tidy().iloc[-1]
    comparison = dst.anova(linear(f"measure ~ {right} - {last.term}"), fit).tidy().iloc[1]
    assert_allclose([last.statistic, last.df], [comparison.f_statistic, comparison.df])


def test_a_term_tested_at_a_covariates_zero_is_pointed_out():
    (note,) = dst.anova(linear("measure ~ group * x")).notes
    assert note.kind == "uncentred"
    assert "group: tested where x" in note
    incomplete = FULL.assign(measure=FULL.measure.where(FULL.x > 0))
    assert not dst.anova(linear("measure ~ group * scale(x)", incomplete)).notes


def test_summary_and_plot():
    found = dst.anova(model("lmer"))
    assert "Type III F tests" in found.summary()
    assert "Type II Wald χ² tests" in dst.anova(model("logistic"), type=2).summary()
    assert_allclose(found.plot().lines[-1].get_xdata(), found.tidy().p_value.clip(1e-4))


def test_bad_requests():
    with pytest.raises(dst.DataError, match="no term to test"):
        dst.anova(linear("measure ~ 1"))
    with pytest.raises(dst.DataError, match="type=1 is not known"):
        dst.anova(model("lm"), type=1)
    with pytest.raises(dst.DataError, match="terms of one model"):
        dst.anova(model("lm"), model("lm"), type=2)
    with pytest.raises(dst.DataError, match="anova takes fits"):
        dst.anova(FULL)
