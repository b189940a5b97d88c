"""Means of independent values, with intervals and tests that allow for skew.

With T = (mean − μ) / se and a = skewness / √n, Hall's transformation

    g(T) = T + a T² / 3 + a² T³ / 27 + a / 6 = ((1 + a T / 3)³ − 1) / a + a / 6

removes T's skew to first order. Alone it trusts a sample's skewness too much, and covers 84% where two
heavy tails balance. So μ is rejected only if both T and g(T) reject it: the interval is Student's, lengthened
on the side of the long tail. SciPy's skew-aware intervals all resample, which is too slow for many cells.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.student import t_margin, t_p_value, wilson_interval

INTERVALS = ("skew", "t")
# An SD below this share of the mean is rounding error.
NO_SPREAD = 1e-13


class GroupMoments(NamedTuple):
    """One entry a group. `sd` is NaN for a single value, and `skewness` is 0 where it is unknown."""

    n: Ints
    mean: Floats
    sd: Floats
    skewness: Floats

    @property
    def std_error(self) -> Floats:
        """The standard error of each mean."""
        return self.sd / np.sqrt(self.n)

    @property
    def statistic(self) -> Floats:
        """T for μ = 0; NaN for values that are all equal."""
        return self.mean / self._spread_error

    @property
    def _spread_error(self) -> Floats:
        return np.where(self.sd > 0, self.std_error, np.nan)

    def _lean(self, interval: str) -> Floats:
        return self.skewness / np.sqrt(self.n) if interval == "skew" else np.zeros_like(self.mean)

    def interval(self, level: float, interval: str) -> tuple[Floats, Floats]:
        """The lower and upper limits; NaN for values that are all equal."""
        quantile, lean = t_margin(1.0, self.n - 1, level), self._lean(interval)
        below = np.maximum(quantile, _untransformed(quantile, lean))
        above = np.maximum(quantile, -_untransformed(-quantile, lean))
        return self.mean - below * self._spread_error, self.mean + above * self._spread_error

    def share_interval(self, level: float) -> tuple[Floats, Floats]:
        """Wilson's interval for shares p, on as many trials m = p (1 − p) / se² as give their standard error.

        Equal shares count as m = n.
        """
        p = self.mean
        with np.errstate(divide="ignore", invalid="ignore"):
            trials = np.where(self.sd > 0, p * (1 - p) / self.std_error**2, self.n)
        return wilson_interval(p, trials, self.n - 1, level)

    def p_value(self, interval: str) -> Floats:
        """The two-sided p-value for μ = 0, which is below 1 − level just where the interval excludes 0."""
        t, a = self.statistic, self._lean(interval)
        transformed = t + a * t**2 / 3 + a**2 * t**3 / 27 + a / 6
        return t_p_value(np.clip(np.sign(t) * transformed, 0, np.abs(t)), self.n - 1)


def _untransformed(g: Floats, a: Floats) -> Floats:
    """T = 3 (r − 1) / a with r = ∛(1 + a (g − a / 6)), in a form that holds at a = 0."""
    root = np.cbrt(1 + a * (g - a / 6))
    return 3 * (g - a / 6) / (root**2 + root + 1)


def group_means(values: Floats, starts: Ints) -> GroupMoments:
    """The moments of groups that lie one after another, each from its entry of `starts`."""
    n = np.diff(starts, append=len(values))
    # In units of a power of two near the largest value, cubes neither overflow nor vanish.
    unit = np.ldexp(1.0, np.frexp(np.maximum.reduceat(np.abs(values), starts))[1] - 1)
    scaled = values / np.repeat(unit, n)
    mean = np.add.reduceat(scaled, starts) / n
    deviations = scaled - np.repeat(mean, n)
    powers = deviations * deviations
    squares = np.add.reduceat(powers, starts)
    powers *= deviations
    cubes = np.add.reduceat(powers, starts)
    with np.errstate(divide="ignore", invalid="ignore"):
        sd = np.sqrt(squares / (n - 1))
        sd[sd <= NO_SPREAD * np.abs(mean)] = 0
        skewness = np.where((n > 2) & (sd > 0), n / ((n - 1) * (n - 2.0)) * cubes / sd**3, 0)
    return GroupMoments(n, np.where(sd == 0, values[starts], mean * unit), sd * unit, skewness)


def means_by_key(keys: Ints, values: Floats, usable: Bools, size: int) -> tuple[Ints, Ints, Floats]:
    """The distinct usable keys, all below `size`, in order, with each one's count and mean."""
    if size > 2 * len(keys):  # too sparse for a counter each
        distinct, ranks = np.unique(keys[usable], return_inverse=True)
        _, counts, means = means_by_key(ranks, values[usable], usable[usable], len(distinct))
        return distinct, counts, means
    counts, (sums, errors, common) = np.zeros(size, np.int64), np.zeros((3, size))
    _add_by_key(keys, values, usable, counts, sums, errors, common)
    used = np.flatnonzero(counts)
    # So that rounding breaks no tie between players, its errors are put back and equal values are kept.
    counts, common = counts[used], common[used]
    return used, counts, np.where(np.isnan(common), (sums[used] + errors[used]) / counts, common)


@compiled
def _add_by_key(
    keys: Ints, values: Floats, usable: Bools, counts: Ints, sums: Floats, errors: Floats, common: Floats
) -> None:
    """Each key's count, Σ value, its rounding error (Knuth's two-sum), and the common value or else NaN."""
    for row in range(len(keys)):
        if usable[row]:
            key, value = keys[row], values[row]
            before = sums[key]
            sums[key] = after = before + value
            as_added = after - before
            errors[key] += (before - (after - as_added)) + (value - as_added)
            common[key] = value if counts[key] == 0 or common[key] == value else np.nan
            counts[key] += 1
