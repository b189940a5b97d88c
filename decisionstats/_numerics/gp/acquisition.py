"""One step of Bayesian optimisation: the point of the unit box with the highest upper confidence bound."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import as_bool, as_int, fused
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.fitting import fit
from decisionstats._numerics.gp.kernels import SQUARED_EXPONENTIAL
from decisionstats._numerics.quasi_newton import HIGHEST, accept_move, newton_step

PEAKS = 4
PEAK_RADIUS = 0.15
MOST_STEPS = 50
TOLERANCE = 1e-9
NUDGE = 1e-5


@fused
def upper_bound(belief: gp.Belief, weight: float, points: Floats) -> Floats:
    """μ + weight·σ at (axes, m) points."""
    bound, sigma = gp.mean(belief, points), gp.sd(belief, points)
    for i in range(len(bound)):
        bound[i] += weight * sigma[i]
    return bound


@fused
def _loss(belief: gp.Belief, weight: float, point: Floats, gradient: Floats) -> float:
    """Minus the bound. Fills `gradient` by central differences."""
    axes = len(point)
    centre = 2 * axes  # after a pair of points for each axis
    stencil = np.empty((axes, 2 * axes + 1))
    for axis in range(axes):
        for i in range(2 * axes + 1):
            stencil[axis, i] = point[axis]
        stencil[axis, 2 * axis] -= NUDGE
        stencil[axis, 2 * axis + 1] += NUDGE
    bound = upper_bound(belief, weight, stencil)
    for axis in range(axes):
        gradient[axis] = (bound[2 * axis] - bound[2 * axis + 1]) / (2 * NUDGE)
    return -bound[centre]


@fused
def _polish(belief: gp.Belief, weight: float, point: Floats) -> float:
    """Move `point` uphill by BFGS within the box, and return the bound there."""
    axes = len(point)
    hessian, box = np.zeros((axes, axes)), np.zeros((2, axes))
    gradient, step, trial, trial_gradient = np.empty(axes), np.empty(axes), np.empty(axes), np.empty(axes)
    for axis in range(axes):
        hessian[axis, axis] = np.exp(-2 * belief.theta[axis])
        box[HIGHEST, axis] = 1.0
    loss = _loss(belief, weight, point, gradient)
    for _ in range(MOST_STEPS):
        if newton_step(hessian, gradient, point, box, step) < TOLERANCE:
            break
        length, reached = 1.0, np.inf
        while not reached < loss:
            if length < 1e-4:
                return -loss
            for axis in range(axes):
                trial[axis] = min(max(point[axis] + length * step[axis], 0.0), 1.0)
            reached = _loss(belief, weight, trial, trial_gradient)
            length *= 0.3
        accept_move(hessian, point, gradient, trial, trial_gradient)
        loss = reached
    return -loss


@fused
def _highest(values: Floats) -> int:
    best = 0
    for i in range(len(values)):
        if values[i] > values[best]:
            best = i
    return best


@fused
def _take_peak(candidates: Floats, bounds: Floats, point: Floats) -> None:
    """Fill `point` with the best candidate, and put it and its neighbours out of the running."""
    best = _highest(bounds)
    gaps = np.zeros(len(bounds))
    for axis in range(len(point)):
        at = candidates[axis, best]
        point[axis] = at
        for i in range(len(gaps)):
            gaps[i] += (candidates[axis, i] - at) ** 2
    for i in range(len(gaps)):
        bounds[i] = -np.inf if gaps[i] < PEAK_RADIUS**2 else bounds[i]


@fused
def next_point(
    x: Floats, scores: Floats, beta: float, candidates: Floats, previous: Floats
) -> tuple[Floats, Floats]:
    """The maximiser of μ + √β·σ, and the GP's θ, to pass as `previous` at the game's next step.

    The polish starts from the best few candidates that lie apart, and beside the best click, whose peak can
    be narrower than the candidates' spacing.
    """
    y = gp.standardize(scores)[0]
    kernel = as_int(SQUARED_EXPONENTIAL)
    theta, _ = fit(x, y, kernel, as_bool(True), previous)
    belief, weight = gp.condition(x, y, kernel, theta), np.sqrt(beta)
    bounds = upper_bound(belief, weight, candidates)
    points, heights = np.empty((PEAKS + 1, x.shape[1])), np.empty(PEAKS + 1)
    for peak in range(PEAKS):
        _take_peak(candidates, bounds, points[peak])
    for axis, at in enumerate(x[_highest(y)]):
        # At the click itself σ has a dip with no slope.
        points[PEAKS, axis] = at + (0.005 if at < 0.5 else -0.005)
    for peak in range(PEAKS + 1):
        heights[peak] = _polish(belief, weight, points[peak])
    return points[_highest(heights)], theta
