"""Pareto labels beyond a score-blind twin."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import t as student

import decisionstats as dst
from decisionstats.models.baseline import baseline_covariates
from tests.ranktests.studies import simulated_labels


def one_row(data, formula="y ~ pareto", **settings):
    return dst.rank_test(formula, data, rng=0, permutations=199, **settings).tidy().iloc[0]


@pytest.fixture(scope="module")
def labels():
    return simulated_labels(np.random.default_rng(0), players=14, functions=3, lengths="equal")


def test_matches_the_definition_with_statsmodels_fit(labels):
    design = np.hstack([baseline_covariates(labels), pd.get_dummies(labels["function"]).to_numpy(float)])
    fit = sm.GLM(labels["pareto_cell"], design, sm.families.Binomial()).fit()
    strata = labels.assign(residual=fit.resid_response).groupby(["function", "iteration"])
    ranks = strata["y"].rank() / 15 - 0.5
    centered = fit.resid_response - strata["residual"].transform("mean")
    parts, squares = ((column).groupby(labels["user"]).sum() for column in (ranks * centered, centered**2))
    in_group = strata["pareto_cell"].sum()
    denominator = (in_group * (14 - in_group) / 15).sum()
    left_out = (parts.sum() - parts) / (squares.sum() - squares) * squares.sum()
    error = np.sqrt(((left_out - parts.sum()) ** 2).sum())
    df = squares.sum() ** 2 / (squares**2).sum() - 1

    row = one_row(labels)
    expected = (parts.sum(), 0.5 + parts.sum() / denominator, error / denominator)
    assert (row.statistic, row.superiority, row.std_error) == pytest.approx(expected, rel=1e-5)
    assert row.p_value == pytest.approx(2 * student.sf(abs(parts.sum()) / error, df), rel=1e-5)


def test_what_the_twin_explains_is_no_effect_and_what_it_does_not_is_one():
    rng = np.random.default_rng(1)
    blind, skilled = (simulated_labels(rng, players=200, effect=effect) for effect in (0, 0.5))
    assert one_row(blind, baseline=None).p_value < 0.01 < one_row(blind).p_value
    assert one_row(skilled).conf_low > 0.55


@pytest.mark.parametrize(
    ("formula", "event"), [("y ~ pareto", "Not-Pareto"), ("y ~ I(pareto == 0)", None), ("y ~ pareto_cell", 0)]
)
def test_the_other_side_turns_the_effect_round(labels, formula, event):
    row, turned = one_row(labels), one_row(labels, formula, event=event)
    assert (turned.superiority, turned.p_value) == pytest.approx((1 - row.superiority, row.p_value))


def test_a_constant_twin_and_a_function_without_pareto_decisions_are_fitted(labels):
    data = labels.assign(habit=0.4, pareto_cell=labels["pareto_cell"].where(labels["function"] > 0, 0))
    plain = one_row(data.assign(pareto=data["pareto_cell"]), baseline=None)
    assert one_row(data).superiority == pytest.approx(plain.superiority)


def test_labels_without_a_twin(labels):
    published = labels.drop(columns=["habit", "pareto_cell"])
    test = dst.rank_test("y ~ pareto", published, permutations=199, rng=0)
    assert test.baseline is None
    assert "how players move" in test.summary()
    assert "score-blind twin" in dst.rank_test("y ~ pareto", labels).summary()
    older = published.assign(chance=0.3)
    with pytest.raises(dst.DataError, match="label_pareto again"):
        one_row(older)
    pd.testing.assert_series_equal(one_row(older, baseline=None), test.tidy().iloc[0])
    assert one_row(older, method="pooled").p_value == one_row(labels, method="pooled").p_value
