"""The package's one Gaussian process: its likelihood, mean and standard deviation.

Locations x are (n, axes) in the unit box, and scores y are standardised. Points to predict at are
(axes, m), so that loops over them vectorise. θ = (ln ℓ₁, …, ln ℓ_axes, ln g, p); only the
power-exponential kernel reads p. `fitting.fit` chooses θ.

The model is y ~ N(m·1, s²R) with R = K + g·I = LLᵀ, where K holds the kernel's correlations.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.gp.kernels import POWER_EXPONENTIAL, TINY, correlate, differentiate
from decisionstats._numerics.triangular import factorize, invert, solve_lower, solve_upper

# The places in θ that follow the length scales.
LOG_NUGGET, POWER = -2, -1


class Belief(NamedTuple):
    """A process conditioned on the clicks: L, the weights R⁻¹(y − m), the level m and the variance s².

    `factor` is L as `factorize` leaves it, with 1/Lᵢᵢ on its diagonal.
    """

    x: Floats
    kernel: int
    theta: Floats
    factor: Floats
    weights: Floats
    level: float
    variance: float


@fused
def standardize(scores: Floats) -> tuple[Floats, float, float]:
    """Scores at mean 0 and population SD 1, with that mean and SD. Equal scores give zeros and an SD of 1."""
    n = len(scores)
    centre = largest = spread = 0.0
    for score in scores:
        centre += score / n
        largest = max(largest, abs(score))
        spread = max(spread, abs(score - scores[0]))
    y = np.empty(n)
    # 0.1 + 0.2 beside 0.3 is rounding, not a signal to blow up to SD 1.
    if spread <= 1e-15 * largest:
        for i in range(n):
            y[i] = 0.0
        return y, scores[0], 1.0
    squares = 0.0
    for score in scores:
        squares += ((score - centre) / spread) ** 2
    scale = spread * math.sqrt(squares / n)
    for i in range(n):
        y[i] = (scores[i] - centre) / scale
    return y, centre, scale


@fused
def squared_gaps(x: Floats) -> Floats:
    """(xᵢ − xⱼ)² on each axis for the pairs j < i, padded with zeros to fill whole vector registers."""
    n, axes = x.shape
    gaps = np.zeros((axes, (n * (n - 1) // 2 + 3) // 4 * 4))
    for axis in range(axes):
        pair = 0
        for i in range(n):
            for j in range(i):
                gaps[axis, pair] = (x[i, axis] - x[j, axis]) ** 2
                pair += 1
    return gaps


@fused
def _factorize_correlations(
    gaps: Floats, kernel: int, theta: Floats, r2: Floats, k: Floats, factor: Floats
) -> bool:
    """Fill r² and k for each pair, and `factor` with the Cholesky factor of R = correlations + g·I."""
    for pair in range(len(r2)):
        r2[pair] = TINY
    for axis in range(len(gaps)):
        precision = math.exp(-2 * theta[axis])
        for pair in range(len(r2)):
            r2[pair] += precision * gaps[axis, pair]
    correlate(kernel, theta[POWER], r2, k)
    diagonal = 1 + math.exp(theta[LOG_NUGGET])
    row = uint64(0)
    for i in range(uint64(len(factor))):
        for j in range(i):
            factor[i, j] = k[row + j]
        factor[i, i] = diagonal
        row += i
    return factorize(factor)


@fused
def _profile(factor: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """m = 1ᵀR⁻¹y / 1ᵀR⁻¹1 and s² = (y − m)ᵀR⁻¹(y − m) / n. Fills `weights` with R⁻¹(y − m)."""
    n = len(y)
    ones = np.empty(n)
    for i in range(n):
        ones[i], weights[i] = 1.0, y[i]
    solve_lower(factor, ones)
    solve_lower(factor, weights)
    numerator = denominator = squares = 0.0
    for i in range(n):
        numerator += ones[i] * weights[i]
        denominator += ones[i] * ones[i]
    level = numerator / denominator
    for i in range(n):
        weights[i] -= level * ones[i]
        squares += weights[i] * weights[i]
    solve_upper(factor, weights)
    return level, squares / n


@fused
def _half_log_determinant(factor: Floats) -> float:
    """(ln det R)/2 = −Σ ln(1/Lᵢᵢ). Products spare most of the logarithms."""
    total, product = 0.0, 1.0
    for i in range(len(factor)):
        product *= factor[i, i]
        if not 1e-200 < product < 1e200:
            total, product = total - math.log(product), 1.0
    return total - math.log(product)


@fused
def negative_log_likelihood(gaps: Floats, y: Floats, kernel: int, theta: Floats, gradient: Floats) -> float:
    """(n ln s² + ln det R)/2, with m and s² at their best values and the constant left out.

    Fills `gradient` with Σᵢⱼ Qᵢⱼ ∂Rᵢⱼ/∂θ / 2, where Q = R⁻¹ − wwᵀ/s² and w = R⁻¹(y − m). On each axis,
    ∂Rᵢⱼ/∂ln ℓ = slopeᵢⱼ·(xᵢ − xⱼ)²/ℓ², and ∂R/∂ln g = g·I.
    """
    n, (axes, pairs) = len(y), gaps.shape
    r2, k, slope, by_power = np.empty(pairs), np.empty(pairs), np.empty(pairs), np.empty(pairs)
    factor, weights = np.empty((n, n)), np.empty(n)
    if not _factorize_correlations(gaps, kernel, theta, r2, k, factor):
        return math.inf
    variance = _profile(factor, y, weights)[1]
    value = 0.5 * n * math.log(variance) + _half_log_determinant(factor)

    differentiate(kernel, theta[POWER], r2, k, slope, by_power)
    invert(factor)
    inverse = factor
    trace = power_gradient = 0.0
    row = uint64(0)  # the place of the pair (i, 0)
    for i in range(uint64(n)):
        scaled = weights[i] / variance
        trace += inverse[i, i] - scaled * weights[i]
        for j in range(i):
            q = inverse[i, j] - scaled * weights[j]
            slope[row + j] *= q
            if kernel == POWER_EXPONENTIAL:
                power_gradient += q * by_power[row + j]
        row += i
    for axis in range(axes):
        total = 0.0
        for pair in range(row):
            total += slope[pair] * gaps[axis, pair]
        gradient[axis] = total * math.exp(-2 * theta[axis])
    gradient[LOG_NUGGET] = 0.5 * trace * math.exp(theta[LOG_NUGGET])
    gradient[POWER] = power_gradient
    return value


@fused
def condition(x: Floats, y: Floats, kernel: int, theta: Floats) -> Belief:
    """The belief at given parameters. Equal scores say nothing of the variance, which is then 1."""
    gaps, n = squared_gaps(x), len(y)
    factor, weights = np.empty((n, n)), np.empty(n)
    _factorize_correlations(gaps, kernel, theta, np.empty(gaps.shape[1]), np.empty(gaps.shape[1]), factor)
    level, variance = _profile(factor, y, weights)
    return Belief(x, kernel, theta, factor, weights, level, variance if variance > 0 else 1.0)


@fused
def _correlate_with_click(belief: Belief, click: int, points: Floats, r2: Floats, k: Floats) -> None:
    """Fill r² = Σ (point − click)²/ℓ² and k for each point."""
    for axis in range(len(points)):
        at, precision = belief.x[click, axis], math.exp(-2 * belief.theta[axis])
        for i in range(len(r2)):
            r2[i] = (TINY if axis == 0 else r2[i]) + precision * (points[axis, i] - at) ** 2
    correlate(belief.kernel, belief.theta[POWER], r2, k)


@fused
def mean(belief: Belief, points: Floats) -> Floats:
    """μ(x) = m + k(x)ᵀR⁻¹(y − m)."""
    m = points.shape[1]
    mu, r2, k = np.empty(m), np.empty(m), np.empty(m)
    for i in range(m):
        mu[i] = belief.level
    for click, weight in enumerate(belief.weights):
        _correlate_with_click(belief, click, points, r2, k)
        for i in range(m):
            mu[i] += weight * k[i]
    return mu


@fused
def sd(belief: Belief, points: Floats) -> Floats:
    """σ(x), where σ² = s²(1 + g − ‖L⁻¹k(x)‖²)."""
    n, m = len(belief.weights), points.shape[1]
    nugget = math.exp(belief.theta[LOG_NUGGET])
    unexplained, r2, solved = np.empty(m), np.empty(m), np.empty((n, m))
    for i in range(m):
        unexplained[i] = 1.0
    # Forward substitution for all the points at once: `solved` becomes L⁻¹k(x).
    for click in range(n):
        row = solved[click]
        _correlate_with_click(belief, click, points, r2, row)
        for earlier in range(click):
            entry = belief.factor[click, earlier]
            for i in range(m):
                row[i] -= entry * solved[earlier, i]
        reciprocal = belief.factor[click, click]
        for i in range(m):
            row[i] *= reciprocal
            unexplained[i] -= row[i] * row[i]
    sigma = np.empty(m)
    for i in range(m):
        sigma[i] = math.sqrt(belief.variance * (max(unexplained[i], 0.0) + nugget))
    return sigma
