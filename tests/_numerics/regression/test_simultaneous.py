"""Tukey's and Dunnett's distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from decisionstats._numerics.regression.simultaneous import dunnett, tukey


@pytest.mark.parametrize("means", [3, 10, 140])
def test_tukey_is_scipys_studentized_range(means):
    t, df = np.array([0.3, 30, 2, 6, 4, 3.5]), np.array([7, 1, 2.5, 9.3, 60, np.inf])
    expected = stats.studentized_range.sf(t * np.sqrt(2), means, df)
    assert_allclose(tukey(means).p_value(t, df), expected, rtol=1e-4)


@pytest.mark.parametrize("largest", [tukey(2), dunnett(np.eye(1))])
def test_one_comparison_is_a_t_test_far_into_the_tail(largest):
    t, df = np.array([0, 1, 8, 25, 1e4]), np.array([3, 1, 20, 500, 4])
    assert_allclose(largest.p_value(t, df), 2 * stats.t.sf(t, df), rtol=1e-5)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_critical_values_have_their_p_value(level):
    df = np.array([1, 4.5, 30, np.inf])
    for largest in (tukey(3), tukey(100), dunnett(np.eye(4) * 0.01 + 0.99)):
        assert_allclose(largest.p_value(largest.critical_value(level, df), df), 1 - level, rtol=1e-6)


def test_dunnett_is_that_of_simulated_groups_of_unequal_size():
    rng, sizes, df = np.random.default_rng(0), np.array([3, 2, 9, 30]), 8
    means = rng.normal(size=(400_000, 4)) / np.sqrt(sizes)
    z = (means[:, 1:] - means[:, :1]) / np.sqrt(1 / sizes[1:] + 1 / sizes[0])
    largest = abs(z).max(axis=1) / np.sqrt(rng.chisquare(df, len(z)) / df)
    t = np.array([1.0, 2.0, 3.0])
    found = dunnett(np.corrcoef(z.T)).p_value(t, np.full(3, df))
    assert_allclose(found, (largest[:, None] > t).mean(axis=0), atol=0.002)
