"""Improvement and uncertainty, as a player could have seen them before each click."""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import as_int, fused
from decisionstats._numerics.elementary import exp, log
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.pareto.front import rescale

UNCERTAINTIES = ("inverse_distance", "sd", "entropy")
INVERSE_DISTANCE, SD, ENTROPY = range(len(UNCERTAINTIES))


@fused
def add_crowding(clicks: Floats, points: Floats, widths: Floats, crowding: Floats) -> None:
    """Add Σⱼ exp(−dⱼ²)/dⱼ² at each point, dⱼ being its distance from click j on axes of these widths."""
    m = len(crowding)
    d2 = np.empty(m)
    for click in range(len(clicks)):
        d2.fill(0.0)
        for axis in range(len(points)):
            at, width = clicks[click, axis], widths[axis]
            for i in range(m):
                d2[i] += (width * (points[axis, i] - at)) ** 2
        for i in range(m):
            crowding[i] += exp(-d2[i]) / d2[i]


@fused
def remoteness(crowding: Floats, z: Floats) -> None:
    """Fill z with (2/π) arctan(1 / crowding). At a click, 1/∞ gives 0."""
    for i in range(len(z)):
        z[i] = (2 / math.pi) * math.atan(1 / crowding[i])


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
    measure: int,
    widths: Floats,
    scale_free: bool,
) -> tuple[Floats, Floats]:
    """(decision, kernel, point) improvement and uncertainty, at the candidates and then at the next click.

    Improvement is μ(x) − the best score so far. Uncertainty is the remoteness, which is the same for all
    kernels and given once, or σ(x), or its entropy.
    """
    axes, m = candidates.shape
    is_shared = measure == INVERSE_DISTANCE
    improvement = np.empty((len(thetas), len(kernels), m + 1))
    uncertainty = np.empty((len(thetas), 1 if is_shared else len(kernels), m + 1))
    points, clicked = np.empty((axes, m + 1)), np.empty((axes, 1))
    for axis in range(axes):
        for i in range(m):
            points[axis, i] = candidates[axis, i]
    crowding, known = np.zeros(m + 1), as_int(0)
    for step in range(len(thetas)):
        n = first + step
        for axis in range(axes):
            points[axis, m] = clicked[axis, 0] = x[n, axis]
        if is_shared:
            # The candidates stay, so they only take in the newest click.
            add_crowding(x[known:n], candidates, widths, crowding[:m])
            known, crowding[m] = n, 0.0
            add_crowding(x[:n], clicked, widths, crowding[m:])
            remoteness(crowding, uncertainty[step, 0])

        y, _, scale = gp.standardize(scores[:n])
        unit = 1.0 if scale_free else scale
        best = -math.inf
        for score in y:
            best = max(best, score)
        for k, kernel in enumerate(kernels):
            belief = gp.condition(x[:n], y, kernel, thetas[step, k])
            mu = gp.mean(belief, points)
            for i in range(m + 1):
                improvement[step, k, i] = unit * (mu[i] - best)
            if not is_shared:
                sigma = gp.sd(belief, points)
                for i in range(m + 1):
                    uncertainty[step, k, i] = unit * sigma[i] if measure == SD else _entropy(unit * sigma[i])
        if scale_free:
            for k in range(improvement.shape[1]):
                rescale(improvement[step, k])
            for k in range(uncertainty.shape[1]):
                rescale(uncertainty[step, k])
    return improvement, uncertainty
