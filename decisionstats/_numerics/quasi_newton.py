"""The two halves of a BFGS iteration inside a box, for a handful of parameters."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.triangular import factorize, solve_lower, solve_upper

# The rows of a box.
LOWEST, HIGHEST = 0, 1


@fused
def newton_step(hessian: Floats, gradient: Floats, theta: Floats, box: Floats, step: Floats) -> float:
    """Fill `step` with −H⁻¹∇, holding parameters that press on a wall. Returns the decrement ∇ᵀH⁻¹∇."""
    size = len(theta)
    system = np.empty((size, size))
    for i in range(size):
        presses_down = gradient[i] > 0 and theta[i] <= box[LOWEST, i]
        presses_up = gradient[i] <= 0 and theta[i] >= box[HIGHEST, i]
        step[i] = 0.0 if presses_down or presses_up else -gradient[i]
        for j in range(i):
            both_move = step[i] != 0 and step[j] != 0
            system[i, j] = hessian[i, j] if both_move else 0.0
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
def accept_move(
    hessian: Floats, theta: Floats, gradient: Floats, trial: Floats, trial_gradient: Floats
) -> None:
    """Move θ and its gradient to the trial's, and update H by BFGS.

    With s the move and y the change in gradient, H ← H + yyᵀ/(sᵀy) − (Hs)(Hs)ᵀ/(sᵀHs). Where sᵀy < 0.2·sᵀHs,
    Powell's damping first mixes y with Hs, which keeps H positive definite.
    """
    size = len(theta)
    s, y, hs = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        s[i], y[i] = trial[i] - theta[i], trial_gradient[i] - gradient[i]
        theta[i], gradient[i] = trial[i], trial_gradient[i]
    shs = sy = 0.0
    for i in range(size):
        hs[i] = 0.0
        for j in range(size):
            hs[i] += hessian[i, j] * s[j]
        shs += s[i] * hs[i]
        sy += s[i] * y[i]
    if not shs > 0:
        return
    if sy < 0.2 * shs:
        share = 0.8 * shs / (shs - sy)
        sy = 0.2 * shs
        for i in range(size):
            y[i] = share * y[i] + (1 - share) * hs[i]
    for i in range(size):
        for j in range(size):
            hessian[i, j] += y[i] * y[j] / sy - hs[i] * hs[j] / shs
