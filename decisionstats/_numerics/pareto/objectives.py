"""Improvement and uncertainty, as a player could have seen them before each click."""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.elementary import exp, log
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.fitting import fit
from decisionstats._numerics.pareto.front import rescale

UNCERTAINTIES = ("inverse_distance", "sd", "entropy")
INVERSE_DISTANCE, SD, ENTROPY = range(len(UNCERTAINTIES))


@fused
def fit_steps(
    x: Floats, scores: Floats, first: int, stop: int, kernel: int, prior: bool, theta: Floats
) -> Floats:
    """A row of θ and its objective after each of n = first, …, stop − 1 clicks, from the fit before."""
    fits = np.empty((stop - first, len(theta) + 1))
    for n in range(first, stop):
        theta, fits[n - first, -1] = fit(x[:n], gp.standardize(scores[:n])[0], kernel, prior, theta)
        for i in range(len(theta)):
            fits[n - first, i] = theta[i]
    return fits


@fused
def inverse_distance(x: Floats, points: Floats, widths: Floats, z: Floats) -> None:
    """Fill z with (2/π) arctan(1 / Σⱼ exp(−dⱼ²)/dⱼ²), on axes of these widths. At a click, 1/∞ gives 0."""
    m = len(z)
    d2, total = np.empty(m), np.zeros(m)
    for click in range(len(x)):
        for axis in range(len(points)):
            at, width = x[click, axis], widths[axis]
            for i in range(m):
                d2[i] = (d2[i] if axis else 0.0) + (width * (points[axis, i] - at)) ** 2
        for i in range(m):
            total[i] += exp(-d2[i]) / d2[i]
    for i in range(m):
        z[i] = (2 / math.pi) * math.atan(1 / total[i])


@fused
def _entropy(sigma: float) -> float:
    """ln(2πe σ²)/2."""
    return log(math.sqrt(2 * math.pi * math.e) * sigma)


@fused
def objectives(
    x: Floats,
    scores: Floats,
    first: int,
    kernels: Ints,
    thetas: Floats,
    candidates: Floats,
    uncertainty: int,
    widths: Floats,
    scale_free: bool,
) -> tuple[Floats, Floats]:
    """(decision, kernel, point) improvement and uncertainty, at the candidates and then at the next click.

    The inverse distance does not depend on the kernel, and is given once.
    """
    axes, m = candidates.shape
    shared = uncertainty == INVERSE_DISTANCE
    gain = np.empty((len(thetas), len(kernels), m + 1))
    doubt = np.empty((len(thetas), 1 if shared else len(kernels), m + 1))
    points = np.empty((axes, m + 1))
    for step in range(len(thetas)):
        n = first + step
        for axis in range(axes):
            for i in range(m):
                points[axis, i] = candidates[axis, i]
            points[axis, m] = x[n, axis]
        y, _, scale = gp.standardize(scores[:n])
        unit, best = 1.0 if scale_free else scale, -math.inf
        for score in y:
            best = max(best, score)
        if shared:
            inverse_distance(x[:n], points, widths, doubt[step, 0])
        for k, kernel in enumerate(kernels):
            belief = gp.condition(x[:n], y, kernel, thetas[step, k])
            mu = gp.mean(belief, points)
            for i in range(m + 1):
                gain[step, k, i] = unit * (mu[i] - best)
            if not shared:
                sigma = gp.sd(belief, points)
                for i in range(m + 1):
                    doubt[step, k, i] = unit * sigma[i] if uncertainty == SD else _entropy(unit * sigma[i])
        if scale_free:
            for k in range(gain.shape[1]):
                rescale(gain[step, k])
            for k in range(doubt.shape[1]):
                rescale(doubt[step, k])
    return gain, doubt
