"""Choosing the Gaussian process's parameters θ: the best of a few descents.

A few clicks can often be read in several ways, so one descent misses the best fit 7% of the time.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.gp.kernels import POWER_EXPONENTIAL
from decisionstats._numerics.gp.process import misfit, squared_gaps
from decisionstats._numerics.quasi_newton import learn_curvature, newton_step

# Columns: ln ℓ, ln g, p. The first two rows are the box. NEARNESS weighs squared distances between two θ.
LOWEST, HIGHEST, MODE, PRECISION, NEARNESS = range(5)
SETTINGS = np.array(
    [
        [math.log(0.01), math.log(1e-8), 1.0],
        [math.log(10.0), math.log(10.0), 2.0],
        [math.log(0.25), math.log(0.01), 2.0],
        [1.0, 1 / 9, 0.0],
        [4.0, 4 / 9, 16.0],
    ]
)
# Refitting after every click makes a game cost up to the fourth power of its length.
MOST_DECISIONS = 500
MOST_STEPS = 100
LONGEST_STEP = 2.0
TOLERANCE = 1e-5


@fused
def _settings(axes: int) -> Floats:
    table = np.empty((len(SETTINGS), axes + 2))
    for row in range(len(SETTINGS)):
        for i in range(axes + 2):
            table[row, i] = SETTINGS[row, max(0, i - axes + 1)]
    return table


@fused
def prior_mode(axes: int) -> Floats:
    """θ before any data: where a game's first fit starts."""
    return _settings(axes)[MODE]


@fused
def _loss(gaps: Floats, y: Floats, kernel: int, table: Floats, theta: Floats, gradient: Floats) -> float:
    """Minus the objective: the misfit and a normal prior on θ."""
    value = misfit(gaps, y, kernel, theta, gradient)
    for i in range(len(theta)):
        offset = theta[i] - table[MODE, i]
        value += 0.5 * table[PRECISION, i] * offset * offset
        gradient[i] += table[PRECISION, i] * offset
    return value


@fused
def _is_near(theta: Floats, optima: Floats, table: Floats) -> bool:
    for other in range(len(optima)):
        distance = 0.0
        for i in range(len(theta)):
            distance += table[NEARNESS, i] * (theta[i] - optima[other, i]) ** 2
        if distance < 1:
            return True
    return False


@fused
def _descend(gaps: Floats, y: Floats, kernel: int, table: Floats, theta: Floats, optima: Floats) -> float:
    """Move θ downhill by BFGS and return its loss, or infinity once it heads for one of the known optima."""
    size = len(theta)
    hessian, scratch = np.zeros((size, size)), np.empty((4, size))
    gradient, step, trial, trial_gradient = scratch[0], scratch[1], scratch[2], scratch[3]
    # Typical curvatures, so that the first steps already have about the right length.
    for i in range(size - 2):
        hessian[i, i] = 1 + 0.4 * len(y) / (size - 2)
    hessian[-2, -2], hessian[-1, -1] = 0.3, len(y)
    value = _loss(gaps, y, kernel, table, theta, gradient)
    for _ in range(MOST_STEPS):
        if value == math.inf or newton_step(hessian, gradient, theta, table, step) < TOLERANCE:
            break
        length = 1.0
        for i in range(size):
            length = min(length, LONGEST_STEP / abs(step[i]))
        while True:
            promised = 0.0
            for i in range(size):
                trial[i] = min(max(theta[i] + length * step[i], table[LOWEST, i]), table[HIGHEST, i])
                promised += gradient[i] * (trial[i] - theta[i])
            if _is_near(trial, optima, table):
                return math.inf
            reached = _loss(gaps, y, kernel, table, trial, trial_gradient)
            if reached <= value + 1e-4 * min(promised, 0.0):
                break
            length *= 0.3
            if length < 1e-6:
                return value
        for i in range(size):
            step[i], theta[i] = trial[i] - theta[i], trial[i]
            gradient[i], trial_gradient[i] = trial_gradient[i], trial_gradient[i] - gradient[i]
        learn_curvature(hessian, step, trial_gradient)
        value = reached
    return value


@fused
def _place_start(start: int, kernel: int, previous: Floats, theta: Floats) -> None:
    """0: the previous fit. 1: short scales and no noise. From 2: noisy, and short on one axis alone."""
    axes = len(theta) - 2
    for axis in range(axes):
        theta[axis] = -3.0 if start in (1, axis + 2) else -0.5
    theta[-2] = -12.0 if start == 1 else -1.0
    theta[-1] = 1.5 if start > 1 and kernel == POWER_EXPONENTIAL else 2.0
    if start == 0:
        for i in range(len(theta)):
            theta[i] = previous[i]


@fused
def fit(x: Floats, y: Floats, kernel: int, prior: bool, previous: Floats) -> tuple[Floats, float]:
    """The θ with the highest objective, and that objective.

    `previous` is the fit before the latest click, or `prior_mode`. Equal scores give that mode and NaN.
    """
    axes = x.shape[1]
    table = _settings(axes)
    squares = 0.0
    for score in y:
        squares += score * score
    if squares == 0:
        return table[MODE], math.nan
    if not prior:
        for i in range(axes + 2):
            table[PRECISION, i] = 0.0
    gaps, optima = squared_gaps(x), np.empty((axes + 2, axes + 2))
    found, best, least = 0, 0, math.inf
    for start in range(axes + 2):
        _place_start(start, kernel, previous, optima[found])
        value = _descend(gaps, y, kernel, table, optima[found], optima[:found])
        # Ties go to the earlier start: rounding must not choose between mirror images.
        if value < least - TOLERANCE:
            best, least = found, value
        found += value < math.inf
    return optima[best], -least
