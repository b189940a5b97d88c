"""The search for a mixed model's estimates: BFGS, and a measured Hessian to confirm the minimum.

SciPy's BFGS spends longer on each step than a small model's likelihood takes, and stops at saddle
points, of which an SD of 0 is one whenever a larger SD fits better.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.quasi_newton import accept_move

# parameters -> a negative log-likelihood and its gradient; infinite where it does not exist
Objective = Callable[[Floats], tuple[float, Floats]]

# Distances from the minimum are g'H⁻¹g: squares, in units of standard errors.
CLOSE = 1e-8
CLOSE_ENOUGH = 1e-4
# The Hessian comes from differences of the gradient, over this fraction of a standard error.
DIFFERENCE = 1e-4
MOST_STEPS = 300
MOST_RESTARTS = 6


class Minimum(NamedTuple):
    """Where the search ended. The objective was last called there."""

    point: Floats
    value: float
    covariance: Floats  # the inverse of the Hessian
    converged: bool


class Descent(NamedTuple):
    """Where the quasi-Newton steps ended."""

    point: Floats
    value: float
    gradient: Floats


def minimize(
    objective: Objective, point: Floats, hessian: Floats, rounding: Callable[[Floats], float] | None = None
) -> Minimum:
    """Search from `point`, with `hessian` as a first guess of the curvature.

    `rounding` gives the error of the gradient at a point, if that can be large.
    """
    converged = False
    with np.errstate(all="ignore"):
        for _ in range(MOST_RESTARTS):
            point, value, gradient = descend(objective, point, hessian)
            errors = np.minimum(hessian.diagonal() ** -0.5, np.maximum(1, abs(point)))
            fraction = DIFFERENCE if rounding is None else max(DIFFERENCE, 3 * rounding(point) ** 0.5)
            moved = np.array([objective(point + step)[1] for step in np.diag(fraction * errors)])
            scaled = (moved - gradient) * errors / fraction
            if not np.isfinite(value + scaled.sum()):
                return Minimum(point, np.inf, hessian * np.nan, False)
            curvatures, axes = np.linalg.eigh((scaled + scaled.T) / 2)
            # A singular Λ leaves directions in which nothing changes; they have no bearing on β.
            is_curved = curvatures > 1e-7
            directions = errors[:, None] * axes[:, is_curved]
            covariance = directions / curvatures[is_curved] @ directions.T
            distance = gradient @ covariance @ gradient
            is_saddle = curvatures[0] < -1e-4
            lower = _leave_saddle(objective, point, value, errors * axes[:, 0]) if is_saddle else None
            converged = lower is None and distance < CLOSE_ENOUGH
            if lower is None and distance < 10 * CLOSE:
                break
            point = point if lower is None else lower
            hessian = axes * np.maximum(abs(curvatures), 1e-6) @ axes.T / errors / errors[:, None]
        polished = point - covariance @ gradient
        if converged and (least := objective(polished)[0]) <= value + CLOSE_ENOUGH:
            return Minimum(polished, least, covariance, True)
        return Minimum(point, objective(point)[0], covariance, bool(converged))


@np.errstate(all="ignore")
def descend(objective: Objective, point: Floats, hessian: Floats, close: float = CLOSE) -> Descent:
    """Quasi-Newton steps, shortened until they lower the objective. `hessian` learns from each."""
    point = point.copy()
    value, gradient = objective(point)
    for _ in range(MOST_STEPS):
        _, step, failed = lapack.dposv(hessian, -gradient)
        if failed or not -gradient @ step > close:
            break
        if (longest := abs(step).max()) > 1:
            step *= min(1, max(1, abs(point).max()) / longest)
        while (slope := gradient @ step) < -CLOSE / 100:
            new_value, new_gradient = objective(point + step)
            # Near the minimum the values drown in rounding before the slopes do, so there the slopes decide.
            is_flatter = slope > -CLOSE_ENOUGH and abs(new_gradient @ step) < -0.9 * slope
            if new_value <= value + 1e-4 * slope or (is_flatter and new_value < value + CLOSE_ENOUGH):
                break
            # To the lowest point of the parabola through both values.
            step *= max(0.1, -slope / (2 * (new_value - value - slope)))
        else:  # what is left to gain is lost in rounding, which must not teach the Hessian
            break
        accept_move(hessian, point, gradient, point + step, new_gradient)
        value = new_value
    return Descent(point, value, gradient)


def _leave_saddle(objective: Objective, point: Floats, value: float, direction: Floats) -> Floats | None:
    """A clearly lower point along a direction of negative curvature, if there is one."""
    for length in (1, -1, 0.2, -0.2, 0.04, -0.04):
        if objective(point + length * direction)[0] < value - 10 * CLOSE:
            return point + length * direction
    return None
