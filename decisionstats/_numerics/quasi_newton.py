"""The two halves of a BFGS iteration inside a box, for a handful of parameters."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.triangular import factorize, solve_lower, solve_upper


@fused
def newton_step(hessian: Floats, gradient: Floats, theta: Floats, box: Floats, step: Floats) -> float:
    """Fill `step` with −H⁻¹∇, holding parameters that press on a wall. Returns ∇ᵀH⁻¹∇."""
    size = len(theta)
    system = np.empty((size, size))
    for i in range(size):
        held = theta[i] <= box[0, i] if gradient[i] > 0 else theta[i] >= box[1, i]
        step[i] = 0.0 if held else -gradient[i]
        for j in range(i):
            system[i, j] = hessian[i, j] if step[i] != 0 and step[j] != 0 else 0.0
        system[i, i] = hessian[i, i]
    if not factorize(system):
        return 0.0
    solve_lower(system, step)
    solve_upper(system, step)
    decrement = 0.0
    for i in range(size):
        decrement -= gradient[i] * step[i]
    return decrement


@fused
def learn_curvature(hessian: Floats, moved: Floats, change: Floats) -> None:
    """The BFGS update from a move and its change in gradient, with Powell's damping to stay positive."""
    size = len(moved)
    expected = np.zeros(size)
    expected_curvature = seen_curvature = 0.0
    for i in range(size):
        for j in range(size):
            expected[i] += hessian[i, j] * moved[j]
        expected_curvature += moved[i] * expected[i]
        seen_curvature += moved[i] * change[i]
    if not expected_curvature > 0:
        return
    if seen_curvature < 0.2 * expected_curvature:
        trust = 0.8 * expected_curvature / (expected_curvature - seen_curvature)
        seen_curvature = 0.2 * expected_curvature
        for i in range(size):
            change[i] = trust * change[i] + (1 - trust) * expected[i]
    for i in range(size):
        for j in range(size):
            hessian[i, j] += (
                change[i] * change[j] / seen_curvature - expected[i] * expected[j] / expected_curvature
            )
