"""The Laplace approximation to a generalised linear mixed model's likelihood, and its maximum.

The linear predictor is η = offset + Xβ + ZΛu with u ~ Normal(0, I), and row i has the log-likelihood
ℓ(ηᵢ). The integral over u is taken as that of a normal curve around the mode û:

    F = Σ ℓ(η̂) − ½ û'û − ½ log|H|,      H = (ZΛ)'W(ZΛ) + I,      W = diag(−ℓ''(η̂)).

`Laplace.step` computes F, `Laplace.gradient` its gradient, and `maximize_laplace` finds the estimates.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.mixed.dense_corner import Cholesky
from decisionstats._numerics.mixed.groups import Groups, multiply_columns_transposed, solve_rows
from decisionstats._numerics.mixed.minimize import descend, minimize
from decisionstats._numerics.mixed.starting_values import moment_start, rival_starts, rough_curvature

# (η, the family's own parameters) -> each row's log-likelihood ℓ, its slope ℓ' and its curvature −ℓ''
Likelihood = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]

DIFFERENCE = 1e-5
# Newton's method squares its error, so the step after one this short would be lost in rounding.
LAST_STEP = 1e-5
MOST_STEPS = 200


class Mode(NamedTuple):
    """The Laplace approximation at one value of the parameters."""

    value: float  # F
    u: Floats
    eta: Floats
    slopes: Floats  # ℓ'
    weights: Floats  # W
    z: Floats  # ZΛ
    factor: Cholesky  # of H


class LaplaceEstimates(NamedTuple):
    """A mixed model at its maximum likelihood."""

    coefficients: Floats
    shape: Floats  # the family's own parameters
    covariance: Floats  # of the coefficients and then `shape`
    theta: Floats
    mode: Mode
    converged: bool


class Laplace:
    """F as a function of the parameters (β, the family's shape, θ). X and Z should be white."""

    def __init__(self, likelihood: Likelihood, x: Floats, offset: Floats, groups: Groups) -> None:
        self.likelihood, self.x, self.offset, self.groups = likelihood, x, offset, groups
        self.last: Mode | None = None

    def split(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """β, the shape and θ."""
        shape_start, theta_start = self.x.shape[1], len(parameters) - len(self.groups.runs)
        return parameters[:shape_start], parameters[shape_start:theta_start], parameters[theta_start:]

    def step(self, parameters: Floats, u: Floats) -> Mode | None:
        """The Laplace step: find û from `u`, and give F there. None if there is no mode to be found.

        û maximises Σ ℓ(η) − ½ u'u. Newton's step is H⁻¹((ZΛ)'ℓ' − u), halved while it lowers that sum.
        """
        beta, shape, theta = self.split(parameters)
        groups, fixed = self.groups, self.offset + self.x @ beta
        z = groups.z @ groups.root(theta)
        step, best, is_last = np.zeros_like(u), -np.inf, False
        for _ in range(MOST_STEPS):
            trial = u + step
            eta = groups.multiply(z, trial, fixed)
            terms, slopes, weights = self.likelihood(eta, shape)
            penalized = terms.sum() - trial @ trial / 2
            if not (np.isfinite(penalized) and penalized >= best - 1e-10 * abs(best)):
                if not abs(step).max() > 0:
                    return None
                step /= 2
                continue
            u, best = trial, penalized
            factor = Cholesky(groups.pattern, z, weights)
            if is_last:
                return Mode(penalized - factor.log_determinant() / 2, u, eta, slopes, weights, z, factor)
            step = factor.solve(groups.multiply_transposed(z, slopes) - u)
            is_last = abs(step).max() < LAST_STEP
        return None

    def gradient(self, parameters: Floats, mode: Mode) -> Floats:
        """∂F/∂(β, shape, θ). With the leverages h = diag(ZΛ H⁻¹ Λ'Z'):

            t = −½ h ∂W/∂η            the slope of −½ log|H| in η
            a = H⁻¹ (ZΛ)' t           which carries t through the movement of û
            g = ℓ' + t − W ZΛa        the whole slope of F in the fixed part of η

            ∂F/∂β = X'g        ∂F/∂Λ = Z'(g û' + ℓ' a' − W ZΛ H⁻¹)
            ∂F/∂shape = Σ ∂ℓ + (ZΛa)' ∂ℓ' − ½ h' ∂W

        The family's derivatives ∂W/∂η and ∂/∂shape are central differences, good to about 1e-10.
        """
        _, shape, _ = self.split(parameters)
        groups, (_, u, eta, slopes, weights, z, factor) = self.groups, mode
        solved = solve_rows(groups.pattern, factor.selected_inverse(), z)
        h = np.einsum("ij,ij->i", solved, z)
        _, _, above = self.likelihood(eta + DIFFERENCE, shape)
        _, _, below = self.likelihood(eta - DIFFERENCE, shape)
        t = h * (below - above) / (4 * DIFFERENCE)
        a = factor.solve(groups.multiply_transposed(z, t))
        za = groups.multiply(z, a, np.zeros_like(eta))
        g = slopes + t - weights * za

        by_shape = []
        for step in DIFFERENCE * np.eye(len(shape)):
            changes = np.subtract(self.likelihood(eta, shape + step), self.likelihood(eta, shape - step))
            of_terms, of_slopes, of_weights = changes / (2 * DIFFERENCE)
            by_shape.append(of_terms.sum() + za @ of_slopes - h @ of_weights / 2)
        through_eta = groups.sum_over_levels(
            np.column_stack([groups.multiply_transposed(groups.z, values) for values in (g, slopes)]),
            np.column_stack([u, a]),
        )
        through_h = (groups.z.T * weights @ solved)[groups.places]
        return np.concatenate([g @ self.x, by_shape, through_eta - through_h])

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """−F and its gradient."""
        # The last mode is a quick start, unless it belongs to a wild trial of the line search.
        mode = None if self.last is None else self.step(parameters, self.last.u)
        mode = mode or self.step(parameters, np.zeros(self.groups.size))
        if mode is None or not np.isfinite(mode.value):
            return np.inf, np.full(len(parameters), np.nan)
        self.last = mode
        return -mode.value, -self.gradient(parameters, mode)

    def rough_hessian(self, parameters: Floats, mode: Mode) -> Floats:
        """A guess of −∂²F. For β it is X'WX − X'WZΛ H⁻¹ Λ'Z'WX, which leaves out only log|H|."""
        _, shape, theta = self.split(parameters)
        weighted = np.multiply(self.x, mode.weights[:, None], order="C")
        crossed = multiply_columns_transposed(self.groups.pattern, mode.z, weighted)
        of_beta = weighted.T @ self.x - crossed.T @ mode.factor.solve_columns(crossed)
        # The information on the shape is about the sum of its squared scores.
        scores = np.empty((len(shape), len(self.x)))
        for score, step in zip(scores, DIFFERENCE * np.eye(len(shape)), strict=True):
            score[:] = self.likelihood(mode.eta, shape + step)[0] - self.likelihood(mode.eta, shape - step)[0]
        scores = (scores - scores.mean(axis=1, keepdims=True)) / (2 * DIFFERENCE)
        of_theta = rough_curvature(self.groups, theta, self.groups.information(mode.weights))
        hessian = block_diag(of_beta, scores @ scores.T + np.eye(len(shape)), of_theta)
        return hessian + 1e-6 * np.eye(len(hessian))


def maximize_laplace(laplace: Laplace, beta: Floats, shape: Floats) -> LaplaceEstimates | None:
    """Search from these coefficients and this shape. None if the likelihood cannot be computed."""
    groups, x = laplace.groups, laplace.x
    with np.errstate(all="ignore"):
        _, slopes, weights = laplace.likelihood(laplace.offset + x @ beta, shape)
        scores = groups.multiply_transposed(groups.z, slopes - x @ (slopes @ x) / len(x))
        theta = moment_start(groups, scores, groups.information(weights), most_sd=1.5)
        others, ends = rival_starts(groups, theta), []
        for start in (theta, *others):
            point = np.concatenate([beta, shape, start])
            laplace.last = laplace.step(point, np.zeros(groups.size))
            if laplace.last is not None:
                hessian = laplace.rough_hessian(point, laplace.last)
                ends.append((descend(laplace, point, hessian, close=1e-3 if others else 10), laplace.last))
        if not ends:
            return None
        end, laplace.last = min(ends, key=lambda pair: pair[0].value)
        # The weights change much on the way from the start, so the Hessian is guessed again.
        found = minimize(laplace, end.point, laplace.rough_hessian(end.point, laplace.last))
    if not np.isfinite(found.value):
        return None
    beta, shape, theta = laplace.split(found.point)
    kept = slice(len(beta) + len(shape))
    return LaplaceEstimates(beta, shape, found.covariance[kept, kept], theta, laplace.last, found.converged)
