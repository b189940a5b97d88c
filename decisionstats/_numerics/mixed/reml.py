"""Linear mixed models, by restricted (REML) or plain maximum likelihood.

With rows scaled to weights of 1, y ~ Normal(Xβ, σ²V), where V = I + ZΛΛ'Z' and |V| = |H| for
H = Λ'Z'ZΛ + I. For a given θ, β is the generalised least squares estimate and r² = (y − Xβ)'V⁻¹(y − Xβ).
Then σ² = r²/ν, and the search is over θ alone, for the least

    −2 log-likelihood = log|H| + log|X'V⁻¹X| + ν (1 + log(2π r²/ν)),      ν = n − p.

Plain maximum likelihood drops log|X'V⁻¹X| and has ν = n. Where σ is known to be 1, the last term is r².

All of it comes from K = [X y] through U = H⁻¹Λ'Z'K, since K'V⁻¹K = K'K − K'ZΛU. With E = Z'V⁻¹K, the
derivatives are d log|H| = 2 tr(H⁻¹Λ'Z'Z dΛ) and d(K'V⁻¹K) = −(E' dΛ U + U' dΛ' E).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.mixed.dense_corner import Cholesky
from decisionstats._numerics.mixed.groups import Groups, multiply_columns_transposed, solve_rows
from decisionstats._numerics.mixed.minimize import descend, minimize
from decisionstats._numerics.mixed.sparse_pattern import Pattern
from decisionstats._numerics.mixed.starting_values import moment_start, rival_starts, rough_curvature


class LinearEstimates(NamedTuple):
    """A linear mixed model at its maximum."""

    coefficients: Floats
    covariance: Floats  # σ²(X'V⁻¹X)⁻¹
    # (k, p, p): how `covariance` changes over one standard error of each of k independent combinations
    # of θ and σ. Satterthwaite's degrees of freedom come from it.
    covariance_errors: Floats
    # What the uncertainty of θ adds to the variance of β, by the delta method; `covariance` leaves it out.
    covariance_from_theta: Floats
    theta: Floats  # in units of σ
    modes: Floats  # u
    sigma: float
    loglik: float
    converged: bool


class LinearModel:
    """All of a model that does not depend on the response. X and each term's columns should be white."""

    def __init__(self, groups: Groups, x: Floats, weights: Floats) -> None:
        self.groups, self.weights = groups, weights
        self.x, self.weighted_x = x, np.multiply(x, weights[:, None], order="C")
        self.xx = self.weighted_x.T @ x
        self.xx_inverse = np.linalg.inv(self.xx)
        self.zx = multiply_columns_transposed(groups.pattern, groups.z, self.weighted_x)
        self.pattern, self.z = groups.condensed(weights)
        self.information = groups.information(weights)
        self.most_information = max(sums.max() for sums in self.information)

    def rounding(self, theta: Floats) -> float:
        """The relative error of K'V⁻¹K, a difference that cancels where the group SDs dwarf σ."""
        return 2e-16 * self.most_information * (theta @ theta)

    def fit(
        self, y: Floats, *, reml: bool, sigma_is_one: bool = False, start: Floats | None = None
    ) -> LinearEstimates:
        """Fit a response, from the θ in `start` or else from a moment estimate."""
        # Taking out the least squares fit changes only β, and keeps K'V⁻¹K from cancelling.
        shift = self.xx_inverse @ (y @ self.weighted_x)
        deviance = _Deviance(self, y - self.x @ shift, reml, sigma_is_one)
        curvature = partial(rough_curvature, self.groups, information=self.information)
        if start is None:
            start = deviance.start()
            if others := rival_starts(self.groups, start):
                ends = [descend(deviance, theta, curvature(theta), close=1e-4) for theta in (start, *others)]
                start = min(ends, key=lambda end: end.value).point
        found = minimize(deviance, start, curvature(start), self.rounding)
        estimates = deviance.estimates(found.point, found.covariance)
        return estimates._replace(
            coefficients=estimates.coefficients + shift,
            loglik=np.log(self.weights).sum() / 2 - found.value,
            converged=found.converged,
        )


class _Deviance:
    """Half the −2 log-likelihood above, and its gradient in θ. It keeps the parts of its last call."""

    def __init__(self, model: LinearModel, residuals: Floats, reml: bool, sigma_is_one: bool) -> None:
        self.model, self.reml, self.sigma_is_one = model, reml, sigma_is_one
        rows, self.p = model.x.shape
        self.df = rows - self.p if reml else rows
        weighted = model.weights * residuals
        self.zk = np.column_stack([model.zx, model.groups.multiply_transposed(model.groups.z, weighted)])
        self.kk = np.zeros((self.p + 1, self.p + 1))
        self.kk[: self.p, : self.p], self.kk[self.p, self.p] = model.xx, weighted @ residuals
        self.ones = np.ones(len(model.z))

    def start(self) -> Floats:
        """`moment_start`, with σ² as what the group terms leave of the residuals."""
        groups, scores, squares = self.model.groups, self.zk[:, self.p], self.kk[self.p, self.p]
        variance = 1.0
        if not self.sigma_is_one:
            terms = zip(groups.by_term(scores), self.model.information, strict=True)
            explained = sum(np.sum(score**2 / sums[:, None]) for score, sums in terms)
            variance = squares / self.df
            if groups.size < self.df / 2:
                variance = max((squares - explained) / (self.df - groups.size), variance / 20)
        return moment_start(groups, scores / np.sqrt(variance), self.model.information)

    def __call__(self, theta: Floats) -> tuple[float, Floats]:
        model, groups, p = self.model, self.model.groups, self.p
        scaled_z = model.z @ groups.root(theta)
        factor = Cholesky(model.pattern, scaled_z, self.ones)
        scaled_zk = _root_transposed_times(groups.runs, theta, self.zk)
        self.u = factor.solve_columns(scaled_zk)
        self.e = _unexplained(model.pattern, model.z, scaled_z, self.u, self.zk)
        # With K'V⁻¹K = R'R, the last pivot of R is r, and the last column of R⁻¹ is (−β, 1)/r.
        triangle, failed = lapack.dpotrf(self.kk - scaled_zk.T @ self.u)
        self.inverse_root = lapack.dtrtri(triangle)[0]
        self.r = triangle[p, p]
        value, by_column = _criterion(triangle.diagonal().copy(), self.df, self.reml, self.sigma_is_one)
        value += factor.log_determinant()
        if failed or not math.isfinite(value):
            return np.inf, np.full(len(theta), np.nan)
        trace = model.z.T @ solve_rows(model.pattern, factor.selected_inverse(), scaled_z)
        weighted_e = self.e @ (self.inverse_root * by_column @ self.inverse_root.T)
        return value / 2, trace[groups.places] - groups.sum_over_levels(weighted_e, self.u)

    def estimates(self, theta: Floats, theta_covariance: Floats) -> LinearEstimates:
        """The estimates at the last call's θ, but for the log-likelihood and convergence."""
        p = self.p
        sigma = 1.0 if self.sigma_is_one else self.r / np.sqrt(self.df)
        to_residual = self.inverse_root[:, p] * self.r  # (−β, 1)
        unscaled = self.inverse_root[:p, :p] @ self.inverse_root[:p, :p].T
        changes = np.empty((len(theta), p + 1, p + 1))  # −d(K'V⁻¹K)/dθ
        for place, (row, column, stride, levels) in enumerate(self.model.groups.runs.tolist()):
            changes[place] = self.e[row::stride][:levels].T @ self.u[column::stride][:levels]
        changes = changes + changes.transpose(0, 2, 1)
        slopes = unscaled @ changes[:, :p, :p] @ unscaled
        if not self.sigma_is_one:  # σ² follows θ through r²
            slopes -= (changes @ to_residual @ to_residual / self.r**2)[:, None, None] * unscaled
        variances, axes, _ = lapack.dsyev(theta_covariance)
        errors = np.einsum("jk,jab->kab", axes * np.sqrt(variances.clip(0)), slopes)
        if not self.sigma_is_one:  # given θ, σ² has the relative variance 2/ν
            errors = np.concatenate([errors, [unscaled * np.sqrt(2 / self.df)]])
        beta_slopes = -changes[:, :p] @ to_residual @ unscaled
        return LinearEstimates(
            coefficients=-to_residual[:p],
            covariance=sigma**2 * unscaled,
            covariance_errors=sigma**2 * errors,
            covariance_from_theta=beta_slopes.T @ theta_covariance @ beta_slopes,
            theta=theta,
            modes=self.u @ to_residual,
            sigma=sigma,
            loglik=np.nan,
            converged=False,
        )


@compiled
def _criterion(pivots: Floats, df: int, reml: bool, sigma_is_one: bool) -> tuple[float, Floats]:
    """The −2 log-likelihood less log|H|, from the pivots of R, where K'V⁻¹K = R'R.

    The second result is its derivative c in each log pivot², so that its differential is
    tr(R⁻¹ diag(c) R⁻¹' d(K'V⁻¹K)).
    """
    p = len(pivots) - 1
    r_squared, by_column = pivots[p] ** 2, np.zeros(p + 1)
    if sigma_is_one:
        value, by_column[p] = r_squared, r_squared
    else:
        value, by_column[p] = df * (1 + math.log(2 * math.pi * r_squared / df)), df
    if reml:
        for column in range(p):
            value += 2 * math.log(pivots[column])
            by_column[column] = 1
    return value, by_column


@compiled
def _root_transposed_times(runs: Ints, theta: Floats, values: Floats) -> Floats:
    """Λ' · values."""
    product = np.zeros(values.shape)
    for j in range(len(theta)):
        row, column, stride, levels = runs[j, 0], runs[j, 1], runs[j, 2], runs[j, 3]
        for level in range(levels):
            for c in range(values.shape[1]):
                product[column + level * stride, c] += theta[j] * values[row + level * stride, c]
    return product


@compiled
def _unexplained(pattern: Pattern, z: Floats, scaled_z: Floats, u: Floats, zk: Floats) -> Floats:
    """E = Z'V⁻¹K = Z'K − Z'ZΛU."""
    e, fitted = zk.copy(), np.empty(u.shape[1])
    for i in range(len(z)):
        for c in range(len(fitted)):
            fitted[c] = 0.0
        for a in range(z.shape[1]):
            unknown, entry = pattern.unknowns[i, a], scaled_z[i, a]
            for c in range(len(fitted)):
                fitted[c] += entry * u[unknown, c]
        for a in range(z.shape[1]):
            unknown, entry = pattern.unknowns[i, a], z[i, a]
            for c in range(len(fitted)):
                e[unknown, c] -= entry * fitted[c]
    return e
