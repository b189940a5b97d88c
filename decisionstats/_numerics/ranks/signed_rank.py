"""Wilcoxon's signed-rank test, with Hodges and Lehmann's estimate and its interval.

SciPy's test is not exact with ties beyond 13 values, and has neither the estimate nor the interval.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.midranks import centered_ranks

MOST_EXACT = 200


class SignedRanks(NamedTuple):
    """V, the sum of the ranks above 0, and its two-sided p."""

    statistic: float
    p_value: float


def _subset_sum_cdf(numbers: Ints) -> Floats:
    """P(S ≤ s) for s = 0, 1, …, where S sums each of `numbers` with probability 1/2."""
    chances = np.zeros(numbers.sum() + 1)
    chances[0] = 1
    for number in numbers:
        chances[number:] = chances[number:] + chances[:-number]
        chances /= 2
    return chances.cumsum()


def signed_rank_test(differences: Floats) -> SignedRanks:
    """Zeros are left out, as in R. Up to 200 differences the p is exact, with ties too."""
    differences = differences[differences != 0]
    differences = differences[np.argsort(np.abs(differences))]
    n = len(differences)
    ranks = centered_ranks(np.abs(differences), np.zeros(n, np.int64)) + (n + 1) / 2
    statistic = float(ranks[differences > 0].sum())
    smaller = min(statistic, ranks.sum() - statistic)
    if n <= MOST_EXACT:
        tail = _subset_sum_cdf(np.rint(2 * ranks).astype(np.int64))[round(2 * smaller)]
    else:
        tail = ndtr((smaller + 0.5 - ranks.sum() / 2) / np.sqrt(ranks @ ranks / 4))
    return SignedRanks(statistic, min(1.0, 2 * float(tail)))


def pseudomedian(values: Floats, level: float) -> tuple[float, float, float]:
    """The median of the averages (x_i + x_j)/2 for i ≤ j, and the two of them that bound its interval.

    The bounds are NaN if the values are too few to reach `level`.
    """
    halves, n = np.sort(values) / 2, len(values)
    count, tail = n * (n + 1) // 2, (1 - level) / 2
    if n <= MOST_EXACT:
        outside = int(np.searchsorted(_subset_sum_cdf(np.arange(1, n + 1)), tail))
    else:
        outside = int(count / 2 + 0.5 + ndtri(tail) * np.sqrt(count * (2 * n + 1) / 12))
    estimate = _walsh_average(halves, (count + 1) // 2) / 2 + _walsh_average(halves, count // 2 + 1) / 2
    if outside < 1:
        return estimate, np.nan, np.nan
    return estimate, _walsh_average(halves, outside), _walsh_average(halves, count + 1 - outside)


def _walsh_average(halves: Floats, place: int) -> float:
    """The place-th smallest of halves[i] + halves[j] for i ≤ j. Many are bisected, not listed."""
    n = len(halves)
    if n <= MOST_EXACT:
        first, second = np.triu_indices(n)
        return float(np.partition(halves[first] + halves[second], place - 1)[place - 1])
    low, high = 2 * halves[0], 2 * halves[-1]
    while low < (middle := low / 2 + high / 2) < high:
        partners = np.searchsorted(halves, middle - halves, side="right") - np.arange(n)
        if partners.clip(0).sum() >= place:
            high = middle
        else:
            low = middle
    return float(high)
