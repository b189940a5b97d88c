"""Choosing the Gaussian process's parameters θ: the best of a few descents.

The objective is the profile log-likelihood plus the log of a normal prior on θ, and the loss is minus that.
A few clicks can often be read in several ways, so one descent misses the best fit 7% of the time.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.gp.kernels import POWER_EXPONENTIAL
from decisionstats._numerics.gp.process import (
    LOG_NUGGET,
    POWER,
    negative_log_likelihood,
    squared_gaps,
    standardize,
)
from decisionstats._numerics.quasi_newton import HIGHEST, LOWEST, accept_move, newton_step

# The rows that follow LOWEST and HIGHEST. NEARNESS weighs squared distances between two θ.
MODE, PRECISION, NEARNESS = 2, 3, 4
LOG_LENGTH = 0
SETTINGS = np.array(
    [
        # ln ℓ, ln g, p
        [math.log(0.01), math.log(1e-8), 1.0],  # LOWEST
        [math.log(10.0), math.log(10.0), 2.0],  # HIGHEST
        [math.log(0.25), math.log(0.01), 2.0],  # the prior's MODE
        [1.0, 1 / 9, 0.0],  # its PRECISION
        [4.0, 4 / 9, 16.0],  # NEARNESS
    ]
)
# Refitting after every click makes a game cost up to the fourth power of its length.
MOST_DECISIONS = 500
# A game's fits are rows of θ and then its objective.
THETA, OBJECTIVE = slice(-1), -1
# The descents of one fit: from the previous fit, from a noiseless start, and from a noisy one for each axis.
PREVIOUS, NOISELESS = -2, -1
MOST_STEPS = 100
LONGEST_STEP = 2.0
TOLERANCE = 1e-5
SUFFICIENT_DECREASE, BACKTRACK, SHORTEST_STEP = 1e-4, 0.3, 1e-6


@fused
def settings_for(axes: int, prior: bool) -> Floats:
    """SETTINGS with a column for each entry of θ. Without a prior, its precision is 0."""
    settings = np.empty((len(SETTINGS), axes + 2))
    for row in range(len(SETTINGS)):
        for axis in range(axes):
            settings[row, axis] = SETTINGS[row, LOG_LENGTH]
        settings[row, LOG_NUGGET], settings[row, POWER] = SETTINGS[row, LOG_NUGGET], SETTINGS[row, POWER]
    if not prior:
        for i in range(axes + 2):
            settings[PRECISION, i] = 0.0
    return settings


def prior_mode(axes: int) -> Floats:
    """θ before any data: where a game's first fit starts."""
    return np.repeat(SETTINGS[MODE], [axes, 1, 1])


@fused
def _negative_log_prior(settings: Floats, theta: Floats, gradient: Floats) -> float:
    """Σ precision·(θ − mode)²/2. Its gradient is added to `gradient`."""
    value = 0.0
    for i in range(len(theta)):
        offset = theta[i] - settings[MODE, i]
        value += 0.5 * settings[PRECISION, i] * offset * offset
        gradient[i] += settings[PRECISION, i] * offset
    return value


@fused
def _is_near(theta: Floats, optima: Floats, settings: Floats) -> bool:
    for other in range(len(optima)):
        distance = 0.0
        for i in range(len(theta)):
            distance += settings[NEARNESS, i] * (theta[i] - optima[other, i]) ** 2
        if distance < 1:
            return True
    return False


@fused
def typical_hessian(n: int, axes: int) -> Floats:
    """The loss's usual curvature after n clicks, so that the first steps have about the right length."""
    hessian = np.empty((axes + 2, axes + 2))
    for i in range(axes + 2):
        for j in range(axes + 2):
            hessian[i, j] = 1 + 0.4 * n / axes if i == j else 0.0
    hessian[LOG_NUGGET, LOG_NUGGET], hessian[POWER, POWER] = 0.3, n
    return hessian


@fused
def place_fresh_start(start: int, kernel: int, theta: Floats) -> None:
    """NOISELESS has short length scales. A start i ≥ 0 is noisy, and short on axis i alone."""
    is_exact = start == NOISELESS
    for axis in range(len(theta) - 2):
        theta[axis] = -3.0 if is_exact or axis == start else -0.5
    theta[LOG_NUGGET] = -12.0 if is_exact else -1.0
    theta[POWER] = 1.5 if kernel == POWER_EXPONENTIAL and not is_exact else 2.0


@fused
def descend(
    gaps: Floats,
    y: Floats,
    kernel: int,
    settings: Floats,
    theta: Floats,
    hessian: Floats,
    optima: Floats,
    tolerance: float,
) -> float:
    """Move θ downhill by BFGS and return its loss, or infinity once it heads for one of the known `optima`.

    Each step is shortened until it meets Armijo's condition. The descent ends when ∇ᵀH⁻¹∇ < `tolerance`.
    """
    size = len(theta)
    gradient, step, trial, trial_gradient = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    loss = negative_log_likelihood(gaps, y, kernel, theta, gradient)
    loss += _negative_log_prior(settings, theta, gradient)
    for _ in range(MOST_STEPS):
        if loss == math.inf or newton_step(hessian, gradient, theta, settings, step) < tolerance:
            break
        length = 1.0
        for i in range(size):
            length = min(length, LONGEST_STEP / abs(step[i]))
        while True:
            linear_change = 0.0
            for i in range(size):
                trial[i] = min(max(theta[i] + length * step[i], settings[LOWEST, i]), settings[HIGHEST, i])
                linear_change += gradient[i] * (trial[i] - theta[i])
            if _is_near(trial, optima, settings):
                return math.inf
            trial_loss = negative_log_likelihood(gaps, y, kernel, trial, trial_gradient)
            trial_loss += _negative_log_prior(settings, trial, trial_gradient)
            if trial_loss <= loss + SUFFICIENT_DECREASE * min(linear_change, 0.0):
                break
            length *= BACKTRACK
            if length < SHORTEST_STEP:
                return loss
        accept_move(hessian, theta, gradient, trial, trial_gradient)
        loss = trial_loss
    return loss


@fused
def fit(x: Floats, y: Floats, kernel: int, prior: bool, previous: Floats) -> tuple[Floats, float]:
    """The θ with the highest objective, and that objective.

    One descent starts from `previous`, which is the fit before the latest click or `prior_mode`, and the
    others afresh. Equal scores give that mode and NaN.
    """
    n, axes = x.shape
    settings = settings_for(axes, prior)
    sum_of_squares = 0.0
    for i in range(n):
        sum_of_squares += y[i] * y[i]
    if sum_of_squares == 0:
        return settings[MODE], math.nan
    gaps, optima = squared_gaps(x), np.empty((axes + 2, axes + 2))
    n_found, best, least = 0, 0, math.inf
    for start in range(PREVIOUS, axes):
        theta = optima[n_found]
        if start == PREVIOUS:
            for i in range(axes + 2):
                theta[i] = previous[i]
        else:
            place_fresh_start(start, kernel, theta)
        hessian = typical_hessian(n, axes)
        loss = descend(gaps, y, kernel, settings, theta, hessian, optima[:n_found], TOLERANCE)
        # Ties go to the earlier start: rounding must not choose between mirror images.
        if loss < least - TOLERANCE:
            best, least = n_found, loss
        if loss < math.inf:
            n_found += 1
    return optima[best], -least


@fused
def fit_steps(
    x: Floats, scores: Floats, first: int, stop: int, kernel: int, prior: bool, theta: Floats
) -> Floats:
    """A row of θ and its objective after each of n = first, …, stop − 1 clicks, from the fit before."""
    size = len(theta)
    fits = np.empty((stop - first, size + 1))
    for n in range(first, stop):
        theta, objective = fit(x[:n], standardize(scores[:n])[0], kernel, prior, theta)
        for i in range(size):
            fits[n - first, i] = theta[i]
        fits[n - first, size] = objective
    return fits
