"""Tukey's and Dunnett's distributions: the largest |t| in a family of comparisons.

Each is the distribution of M / s, where M is the largest |z| of the family and ν·s² is χ² on ν degrees of
freedom. M's tail is tabulated once and then averaged over s, which serves any number of statistics, each with
its own ν. SciPy integrates twice for every value, which takes longer than fitting the model.
"""

from functools import lru_cache

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize.elementwise import find_root

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.student import t_margin

_LARGEST = 36.0  # the normal tail underflows soon after
_KNOTS = np.concatenate([np.arange(0, 8, 0.05), np.arange(8, _LARGEST + 0.1, 0.5)])
_NODES = np.arange(-30, 16, 0.15)  # of log s, in its SDs; with few degrees of freedom its left tail is long
_MOST_DF = 1e9
_MOST_LOADING = 0.995


class LargestT:
    """The distribution of the largest |t| among `count` statistics, from P(M > m) at the knots."""

    def __init__(self, normal_tail: Floats, count: int) -> None:
        self._log_normal_tail = CubicSpline(_KNOTS, np.log(normal_tail))
        self._count = count

    def p_value(self, statistic: Floats, df: Floats) -> Floats:
        """P(M > |t|·s), by the trapezoid rule in u = log s, whose density is ∝ exp(ν(u − e²ᵘ/2))."""
        t, nu = abs(statistic)[:, None], np.minimum(df, _MOST_DF)[:, None]

        def density(log_s: Floats) -> Floats:
            return np.exp(nu * (log_s - np.expm1(2 * log_s) / 2))

        around_mode = _NODES / np.sqrt(2 * nu)
        # A large t owes its probability to small values of s, so the nodes move there.
        log_s = around_mode - np.log1p(t**2 / nu) / 2
        threshold = t * np.exp(log_s)
        tail = np.exp(self._log_normal_tail(np.minimum(threshold, _LARGEST)))
        tail[threshold > _LARGEST] = 0
        return np.minimum(np.sum(density(log_s) * tail, axis=1) / density(around_mode).sum(axis=1), 1)

    def critical_value(self, level: float, df: Floats) -> Floats:
        """The t whose p-value is 1 − level. It lies between the unadjusted value and Bonferroni's."""
        distinct, places = np.unique(df, return_inverse=True)

        def error(t: Floats, df: Floats) -> Floats:
            return np.log(self.p_value(t, df) / (1 - level))

        low, high = (t_margin(1.0, distinct, 1 - (1 - level) / tests) for tests in (1, self._count))
        found = find_root(error, (0.99 * low, 1.01 * high), args=(distinct,), tolerances={"xrtol": 1e-8})
        return found.x[places]


def _normal_density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


@lru_cache(maxsize=32)
def tukey(means: int) -> LargestT:
    """For all pairs of k independent means, M√2 is their range R.

    P(R > r) = k ∫ φ(z) [Φ(z)ᵏ⁻¹ − (Φ(z) − Φ(z − r))ᵏ⁻¹] dz, where z is the largest mean.
    """
    step, spread = 0.15, np.sqrt(2) * _KNOTS[:, None]
    z = spread / 2 + np.arange(-9, 9, step)
    below = special.ndtr(z)
    with np.errstate(divide="ignore"):
        any_far_below = -np.expm1((means - 1) * np.log1p(-special.ndtr(z - spread) / below))
    tail = means * step * np.sum(_normal_density(z) * below ** (means - 1) * any_far_below, axis=1)
    return LargestT(tail, means * (means - 1) // 2)


def dunnett(correlation: Floats) -> LargestT:
    """For statistics with correlations λᵢλⱼ, which are independent given one shared normal z.

    P(M > m) = ∫ φ(z) [1 − Π P(|λᵢz + √(1 − λᵢ²)·e| ≤ m)] dz. Comparisons of independent means with one
    of them have exactly this form; for others, λ is that of the nearest such correlation matrix.
    """
    step, limit = 0.1, _KNOTS[:, None]
    z = np.arange(step / 2, _LARGEST + 3, step)  # the integrand is even
    log_all_within = np.zeros((len(_KNOTS), len(z)))
    for loading, count in zip(*np.unique(_loadings(correlation).round(6), return_counts=True), strict=True):
        own_sd = np.sqrt(1 - loading**2)
        beyond = special.ndtr((loading * z - limit) / own_sd) + special.ndtr((-loading * z - limit) / own_sd)
        with np.errstate(divide="ignore"):
            log_all_within += count * np.log1p(-np.minimum(beyond, 1))
    return LargestT(2 * step * -np.expm1(log_all_within) @ _normal_density(z), len(correlation))


def _loadings(correlation: Floats) -> Floats:
    """λ by least squares on log ρᵢⱼ = log λᵢ + log λⱼ. If a ρ is not positive, 0: Šidák's safe bound."""
    count = len(correlation)
    if count < 2 or not (correlation > 0).all():
        return np.zeros(count)
    sums = np.log(correlation).sum(axis=1)
    logs = sums / 2 if count == 2 else (sums - sums.sum() / (2 * count - 2)) / (count - 2)
    return np.minimum(np.exp(logs), _MOST_LOADING)
