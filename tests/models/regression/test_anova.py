"""Tests between models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import decisionstats as dst
from tests.models.regression_cases import SIMULATED


@pytest.fixture(scope="module")
def mixed():
    return dst.glmer("y ~ x + mood + (1 + x | user) + (1 | task)", SIMULATED)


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
