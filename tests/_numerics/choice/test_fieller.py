import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisionstats._numerics.choice.ratios import Ratios


@given(st.floats(-5, 5), st.floats(2.05, 20), st.floats(-0.9, 0.9))
def test_one_ratio_has_fiellers_limits(top, bottom, correlation):
    ratio = Ratios(np.ones(1), np.array([top, bottom]), np.array([[1, correlation], [correlation, 1]]))
    roots = np.roots([bottom**2 - 4, -2 * (top * bottom - 4 * correlation), top**2 - 4])
    np.testing.assert_allclose(ratio.limits(2.0), np.sort(roots), rtol=1e-5, atol=1e-7)
    assert ratio.statistic() == pytest.approx(top, abs=1e-8)


def test_a_denominator_near_zero_gives_no_limits():
    assert Ratios(np.ones(1), np.array([5.0, 1.9]), np.eye(2)).limits(2.0) == (-np.inf, np.inf)


@given(st.integers(0, 1000))
def test_a_differences_interval_reaches_zero_at_its_statistic(seed):
    rng = np.random.default_rng(seed)
    estimates = np.concatenate([rng.normal(3, 1, 2), rng.uniform(6, 12, 2)])
    difference = Ratios(np.array([1.0, -1.0]), estimates, np.eye(4) + 0.3)
    assert np.abs(difference.limits(abs(difference.statistic()))).min() < 1e-6
