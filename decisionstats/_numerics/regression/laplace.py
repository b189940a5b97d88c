"""The Laplace approximation to a mixed model's likelihood, with its exact gradient.

With b = Λu and u ~ Normal(0, I), the approximation is F = Σ ℓ(η) − ½u'u − ½ log|H| at the mode of u,
where H = (ZΛ)'W(ZΛ) + I and W = −ℓ''(η).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.regression import sparse_cholesky as sparse

# (η, dispersion) -> each row's log-likelihood ℓ, its slope ℓ' and its curvature −ℓ''
Likelihood = Callable[[Floats, float], tuple[Floats, Floats, Floats]]

_STEP = 1e-5


class MixedEstimates(NamedTuple):
    """A mixed model at its maximum likelihood."""

    coefficients: Floats
    covariance: Floats
    group_covariances: list[Floats]
    group_effects: list[Floats]  # (level, column) for each group term
    dispersion: float
    loglik: float
    converged: bool


class Groups:
    """The group terms' columns and levels, and the linear algebra on them."""

    def __init__(self, effects: Sequence[Floats], codes: Sequence[Ints]) -> None:
        self.effects, self.widths = effects, [columns.shape[1] for columns in effects]
        self.levels = [int(code.max()) + 1 for code in codes]
        self.pattern = sparse.find_pattern(codes, self.widths, len(codes[0]), 0)
        self.diagonal = self.pattern.starts[:-1]
        self.no_fixed = np.empty((len(codes[0]), 0))

    def scaled(self, roots: Sequence[Floats]) -> Floats:
        """ZΛ."""
        return np.hstack([columns @ root for columns, root in zip(self.effects, roots, strict=True)])

    def factor(self, z: Floats, weights: Floats) -> Floats:
        """The Cholesky factor of H."""
        entries = sparse.cross_product(self.pattern, z, self.no_fixed, weights)
        entries[self.diagonal] += 1
        sparse.factorize(self.pattern, entries)
        return entries

    def solve(self, factor: Floats, right: Floats) -> Floats:
        """H⁻¹ · right."""
        return sparse.solve_upper(self.pattern, factor, sparse.solve_lower(self.pattern, factor, right))

    def spread(self, z: Floats, unknown: Floats, offset: Floats) -> Floats:
        """offset + ZΛ · unknown."""
        return sparse.multiply(self.pattern, z, self.no_fixed, unknown, offset)

    def gather(self, z: Floats, values: Floats) -> Floats:
        """(ZΛ)' · values."""
        return sparse.multiply_transposed(self.pattern, z, self.no_fixed, values)

    def by_term(self, values: np.ndarray) -> list[np.ndarray]:
        """One value an unknown, as a (level, column) array for each term."""
        shapes = zip(self.pattern.firsts, self.levels, self.widths, strict=True)
        return [
            values[first : first + levels * width].reshape(levels, width) for first, levels, width in shapes
        ]

    def conditional_sds(self, covariances: Sequence[Floats], weights: Floats) -> list[Floats]:
        """The SDs of the group effects given the data and the estimates: the diagonal of Λ H⁻¹ Λ'."""
        roots = [vectors * np.sqrt(values.clip(0)) for values, vectors in map(np.linalg.eigh, covariances)]
        inverse = sparse.selected_inverse(self.pattern, self.factor(self.scaled(roots), weights))
        sds = []
        for root, diagonal in zip(roots, self.by_term(self.diagonal), strict=True):
            a, b = np.indices(root.shape)
            blocks = inverse[diagonal[:, np.minimum(a, b)] + abs(a - b)]
            sds.append(np.sqrt(np.einsum("ia,lab,ib->li", root, blocks, root).clip(0)))
        return sds


class _Objective:
    """−F and its gradient in (β, the lower triangles of Λ, log dispersion)."""

    def __init__(
        self, likelihood: Likelihood, x: Floats, offset: Floats, groups: Groups, has_dispersion: bool
    ) -> None:
        self.likelihood, self.x, self.offset, self.groups = likelihood, x, offset, groups
        self.has_dispersion = has_dispersion
        self.mode = np.zeros(len(groups.diagonal))

    def unpack(self, parameters: Floats) -> tuple[Floats, list[Floats], float]:
        place, roots = self.x.shape[1], []
        for width in self.groups.widths:
            roots.append(np.zeros((width, width)))
            roots[-1][np.tril_indices(width)] = parameters[
                place : (place := place + width * (width + 1) // 2)
            ]
        return parameters[: self.x.shape[1]], roots, np.exp(parameters[-1]) if self.has_dispersion else 1.0

    def find_mode(
        self, mode: Floats, z: Floats, fixed: Floats, dispersion: float
    ) -> tuple[float, Floats, Floats]:
        """Newton's method from `mode`, halving bad steps. Gives F, η and the factor of H."""
        step, best, is_close = np.zeros_like(mode), -np.inf, False
        for _ in range(200):
            eta = self.groups.spread(z, mode + step, fixed)
            terms, slopes, weights = self.likelihood(eta, dispersion)
            value = terms.sum() - (mode + step) @ (mode + step) / 2
            if not (value >= best - 1e-10 * abs(best) and np.isfinite(value)):
                if not step.any():
                    break
                step /= 2
                continue
            mode, best = mode + step, value
            factor = self.groups.factor(z, weights)
            if is_close:
                self.mode = mode
                return value - np.log(factor[self.groups.diagonal]).sum(), eta, factor
            step = self.groups.solve(factor, self.groups.gather(z, slopes) - mode)
            is_close = abs(step).max() < 1e-5
        return -np.inf, fixed, fixed

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        beta, roots, dispersion = self.unpack(parameters)
        groups, z = self.groups, self.groups.scaled(roots)
        # The last mode is a quick start, unless it belongs to a wild trial of the line search.
        for start in (self.mode, np.zeros_like(self.mode)):
            value, eta, factor = self.find_mode(start, z, self.offset + self.x @ beta, dispersion)
            if np.isfinite(value):
                break
        else:
            return np.inf, np.zeros_like(parameters)
        _, slopes, weights = self.likelihood(eta, dispersion)
        inverse = sparse.selected_inverse(groups.pattern, factor)
        solved = np.zeros_like(z)  # H⁻¹z for each row, at that row's own unknowns
        for pair, (a, b) in enumerate(zip(*np.triu_indices(z.shape[1]), strict=True)):
            entry = inverse[groups.pattern.pairs[:, pair]]
            solved[:, a] += entry * z[:, b]
            if a != b:
                solved[:, b] += entry * z[:, a]
        leverage = np.einsum("ij,ij->i", solved, z)
        # log|H| changes with η through W, and η changes with the parameters through the mode as well.
        above, below = (self.likelihood(eta + step, dispersion)[2] for step in (_STEP, -_STEP))
        through_weights = -leverage * (above - below) / (4 * _STEP)
        adjoint = groups.solve(factor, groups.gather(z, through_weights))
        moved = groups.spread(z, adjoint, np.zeros_like(eta))
        by_eta = slopes + through_weights - weights * moved
        own = groups.pattern.unknowns
        by_z = by_eta[:, None] * self.mode[own] + slopes[:, None] * adjoint[own] - weights[:, None] * solved
        gradient = [by_eta @ self.x]
        for columns, part in zip(groups.effects, np.hsplit(by_z, np.cumsum(groups.widths)[:-1]), strict=True):
            gradient.append((columns.T @ part)[np.tril_indices(columns.shape[1])])
        if self.has_dispersion:
            more, less = (
                np.array(self.likelihood(eta, dispersion * np.exp(step))) for step in (_STEP, -_STEP)
            )
            changes = (more - less) / (2 * _STEP)
            gradient.append([changes[0].sum() + changes[1] @ moved - changes[2] @ leverage / 2])
        return -value, -np.concatenate(gradient)


def maximize_laplace(
    likelihood: Likelihood,
    x: Floats,
    offset: Floats,
    groups: Groups,
    start: Floats,
    has_dispersion: bool,
    is_linear: bool,
) -> MixedEstimates:
    """Fit by BFGS from the coefficients `start`. The columns and η should be on a scale of about 1."""
    from scipy.optimize import minimize

    objective = _Objective(likelihood, x, offset, groups, has_dispersion)
    triangles = [np.eye(width)[np.tril_indices(width)] / 2 for width in groups.widths]
    initial = np.concatenate([start, *triangles, [-1.0] * has_dispersion])
    # Rough variances of the estimates, so that the first steps have about the right length.
    variances = [
        np.full(len(start), 8 / len(x)),
        *(
            np.full(len(triangle), 0.3 / levels)
            for triangle, levels in zip(triangles, groups.levels, strict=True)
        ),
        np.full(int(has_dispersion), 2 / len(x)),
    ]
    variances[0][:1] = sum(0.5 / levels for levels in groups.levels)
    # F is a sum over rows, and its rounding error sets a floor under the gradient that a search can reach.
    options = {"gtol": max(1e-5, 1e-7 * len(x)), "hess_inv0": np.diag(np.concatenate(variances))}
    with np.errstate(all="ignore"):
        best = minimize(objective, initial, jac=True, method="BFGS", options=options).x
        steps = 1e-4 * np.eye(len(best))
        hessian = np.array([objective(best + step)[1] - objective(best - step)[1] for step in steps]) / 2e-4
        loss, gradient = objective(best)
    # A singular Λ leaves directions in which nothing changes; they have no bearing on β.
    inverse = np.linalg.pinv((hessian + hessian.T) / 2, rtol=1e-12, hermitian=True)
    is_summit = np.linalg.eigvalsh(hessian).min() > -1e-2 and abs(gradient @ inverse @ gradient) < 1e-4
    beta, roots, dispersion = objective.unpack(best)
    if is_linear:
        # lmer's (X'V⁻¹X)⁻¹: in a linear model, β and the variances are orthogonal in expectation.
        inverse = np.linalg.pinv(hessian[: len(beta), : len(beta)])
    return MixedEstimates(
        coefficients=beta,
        covariance=inverse[: len(beta), : len(beta)],
        group_covariances=[root @ root.T for root in roots],
        group_effects=[
            modes @ root.T for modes, root in zip(groups.by_term(objective.mode), roots, strict=True)
        ],
        dispersion=dispersion,
        loglik=-loss,
        converged=bool(np.isfinite(loss) and is_summit),
    )
