"""Quantile residuals and their plot."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import decisionstats as dst
from tests.models.regression_cases import SIMULATED

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=3000), RNG.integers(1, 5, 3000)
TABLE = pd.DataFrame(
    {
        "x": X,
        "w": W,
        "gaussian": X + RNG.normal(size=3000) * 3 / np.sqrt(W),
        "gamma": RNG.gamma(2 * W, np.exp(X) / W),
        "binomial": RNG.binomial(W, special.expit(X)) / W,
        "poisson": RNG.poisson(np.exp(X)),
        "negative_binomial": RNG.negative_binomial(2, 2 / (2 + np.exp(1 + X))),
        "ordinal": np.array([0, 5, 6, 20])[np.digitize(X + RNG.logistic(size=3000), [-1, 0, 2])],
    }
)


@pytest.mark.parametrize("family", TABLE.columns[2:])
def test_residuals_of_the_right_model_are_standard_normal(family):
    weights = "w" if family in ("gaussian", "gamma", "binomial") else None
    residuals = dst.glm(f"{family} ~ x", TABLE, family=family, weights=weights).residuals(rng=1)
    assert stats.kstest(residuals, "norm").pvalue > 0.01


def test_residuals_show_overdispersion():
    assert dst.glm("negative_binomial ~ x", TABLE, family="poisson").residuals(rng=1).std() > 1.4


def test_the_plot_has_a_panel_for_each_group_effect():
    fit = dst.lmer("measure ~ x + (x | user)", SIMULATED)
    panels = fit.plot_residuals().axes
    assert [panel.get_title() for panel in panels[2:]] == ["(Intercept) | user", "x | user"]
    assert list(panels[1].lines[1].get_ydata()) == sorted(fit.residuals())
