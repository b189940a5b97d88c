"""Newton's method with step halving under a normal prior, for many small problems at once.

SciPy's optimisers take one problem at a time, and cost more than the likelihoods here.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints

# Log-likelihoods, gradients and informations (negated Hessians) of some problems, at their parameters.
Evaluate = Callable[[Ints, Floats], tuple[Floats, Floats, Floats]]

# Which of some problems to give up, from the points they will try next and everyone's point and height.
GiveUp = Callable[[Ints, Floats, Floats, Floats], Bools]

MOST_EVALUATIONS = 200
SHORTEST_STEP = 2.0**-20


class Peaks(NamedTuple):
    """One row a problem. `loglik`, `gradient` and `information` leave the prior out."""

    parameters: Floats
    loglik: Floats
    gradient: Floats
    information: Floats
    converged: Bools

    def take(self, rows: Any) -> "Peaks":
        """Only these problems."""
        return Peaks(*(part[rows] for part in self))


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def uphill(gradient: Floats, curvature: Floats) -> Floats:
    """The Newton steps C⁻¹g. Where C is not positive definite its eigenvalues count by their size."""
    try:
        np.linalg.cholesky(curvature)
        return np.linalg.solve(curvature, gradient[..., None])[..., 0].astype(float, copy=False)
    except np.linalg.LinAlgError:
        return times(positive_inverse(curvature), gradient)


def positive_inverse(curvature: Floats) -> Floats:
    """V|Λ|⁻¹Vᵀ, taken on the scale of a unit diagonal so that the parameters' units do not matter."""
    scale = np.sqrt(np.maximum(np.abs(np.diagonal(curvature, axis1=-2, axis2=-1)), 1e-100))
    outer = scale[..., :, None] * scale[..., None, :]
    values, vectors = np.linalg.eigh(curvature / outer)
    return (vectors / np.maximum(np.abs(values), 1e-12)[..., None, :]) @ np.swapaxes(vectors, -1, -2) / outer


def log_prior(parameters: Floats, mean: Floats, precision: Floats) -> Floats:
    """−½ (θ − μ)ᵀ Λ (θ − μ)."""
    gap = parameters - mean
    return -0.5 * (times(precision, gap) * gap).sum(axis=-1)


def find_peaks(
    evaluate: Evaluate,
    start: Floats | Peaks,
    mean: Floats,
    precision: Floats,
    tolerance: float = 1e-10,
    longest_step: float = np.inf,
    give_up: GiveUp | None = None,
) -> Peaks:
    """Maximise ℓᵢ(θ) − ½ (θ − μᵢ)ᵀ Λᵢ (θ − μᵢ) for each problem i, from points or from earlier peaks.

    A problem is done when a full step promises to gain less than `tolerance`. No step moves a
    parameter by more than its `longest_step`.
    """
    if isinstance(start, Peaks):
        theta, loglik, gradient, information = (np.array(part) for part in start[:4])
    else:
        theta = np.array(start, dtype=float)
        loglik, gradient, information = evaluate(np.arange(len(theta)), theta)
    mean, precision = np.broadcast_to(mean, theta.shape), np.broadcast_to(precision, information.shape)
    height = loglik + log_prior(theta, mean, precision)
    share, converged = np.ones(len(theta)), np.zeros(len(theta), bool)
    active = np.flatnonzero(np.isfinite(height))
    for _ in range(MOST_EVALUATIONS):
        slope = gradient[active] - times(precision[active], theta[active] - mean[active])
        step = uphill(slope, information[active] + precision[active])
        promised = 0.5 * (slope * step).sum(axis=1)
        is_stuck = share[active] < SHORTEST_STEP
        # So near a peak, rounding can hide the gain of every step.
        converged[active] = (promised < tolerance) | (is_stuck & (promised < 1e-4))
        overshoot = np.max(np.abs(step) / longest_step, axis=1, initial=1.0)
        trial = theta[active] + step * (share[active] / overshoot)[:, None]
        goes_on = ~converged[active] & ~is_stuck
        if give_up is not None:
            goes_on &= ~give_up(active, trial, theta, height)
        active, trial = active[goes_on], trial[goes_on]
        if len(active) == 0:
            break
        trial_loglik, trial_gradient, trial_information = evaluate(active, trial)
        trial_height = trial_loglik + log_prior(trial, mean[active], precision[active])
        rose = (trial_height > height[active]) & np.isfinite(trial_information).all(axis=(1, 2))
        moved = active[rose]
        theta[moved], height[moved], loglik[moved] = trial[rose], trial_height[rose], trial_loglik[rose]
        gradient[moved], information[moved] = trial_gradient[rose], trial_information[rose]
        share[active] = np.where(rose, np.minimum(4 * share[active], 1.0), share[active] / 2)
    return Peaks(theta, loglik, gradient, information, converged)
