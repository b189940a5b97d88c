import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from decisionstats._numerics.means import group_means

seeds = st.integers(0, 10**6)


def sample(seed):
    rng = np.random.default_rng(seed)
    return rng.choice([-1, 1]) * rng.lognormal(0, rng.uniform(0.1, 2), rng.integers(3, 40))


@given(st.lists(seeds, min_size=1, max_size=4))
def test_moments_and_the_plain_interval_equal_scipys(drawn):
    groups = [sample(seed) for seed in drawn]
    means = group_means(np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])]))
    ours = np.column_stack([means.sd, means.skewness, means.p_value("t"), *means.interval(0.9, "t")])
    for row, values in zip(ours, groups, strict=True):
        test = stats.ttest_1samp(values, 0)
        expected = [values.std(ddof=1), stats.skew(values, bias=False), test.pvalue]
        assert row == pytest.approx([*expected, *test.confidence_interval(0.9)])


@given(seeds)
def test_the_limits_are_the_wider_of_students_and_halls_and_the_p_value_agrees(seed):
    values, first = sample(seed), np.array([0])
    n, error = len(values), stats.sem(values)
    skewness, quantile = stats.skew(values, bias=False), stats.t.ppf(0.975, n - 1)

    def hall(mu, target):
        s = (values.mean() - mu) / error / n**0.5
        return n**0.5 * (s + skewness * s**2 / 3 + skewness**2 * s**3 / 27 + skewness / (6 * n)) - target

    candidates = [values.mean() + side * quantile * error for side in (-1, 1)]
    candidates += [optimize.brentq(hall, -1e7, 1e7, (side * quantile,)) for side in (-1, 1)]
    limits = np.ravel(group_means(values, first).interval(0.95, "skew"))
    assert limits == pytest.approx([min(candidates), max(candidates)])
    for limit in limits:
        assert group_means(values - limit, first).p_value("skew") == pytest.approx(0.05)


def test_one_value_or_equal_values_have_no_interval():
    means = group_means(np.array([5, *[0.1] * 12, 0, 0]), np.array([0, 1, 13]))
    assert means.mean.tolist() == [5, 0.1, 0]
    np.testing.assert_array_equal(means.sd, [np.nan, 0, 0])
    assert np.isnan(means.interval(0.95, "skew")).all()
