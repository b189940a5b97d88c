"""Newton's method for a log-likelihood that is concave in η = Xβ + offset.

Written here because statsmodels decomposes the whole dense matrix at every step, which is slow for
a factor of 1,000 levels.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from decisionstats._numerics.arrays import Floats

# From η to the log-likelihood's terms ℓ, and for each row its slope ℓ' and its curvature −ℓ''.
Derivatives = Callable[[Floats], tuple[Floats, Floats, Floats]]
Columns = Any  # a dense or a sparse matrix

# The least reciprocal condition number of X'WX at which its Cholesky factor is used. Rounding errors are
# about 1e-16 over it; a step need only be rough, since the next one corrects it.
_FOR_RESULTS, _FOR_STEPS = 1e-9, 1e-13
_HALVINGS = 60


def compress(x: Floats) -> Columns:
    """`x` in the form that multiplies fastest: sparse if it is mostly the dummies of a large factor."""
    if x.shape[1] >= 40:
        is_filled = x.T != 0
        if np.count_nonzero(is_filled) < x.size / 10:
            columns, rows = np.divmod(np.flatnonzero(is_filled), len(x))
            return sparse.csr_array((x[rows, columns], (rows, columns)), shape=x.shape)
    return np.asfortranarray(x)


def cholesky(x: Columns, least_rcond: float = _FOR_RESULTS) -> Floats | None:
    """The upper triangle R with R'R = X'X, or None if X'X is too ill-conditioned to give it."""
    product = (x.T @ x).toarray() if sparse.issparse(x) else x.T @ x
    norms = np.sqrt(np.diag(product))
    if not (len(norms) and np.isfinite(norms).all() and norms.all()):
        return None
    product = product / norms / norms[:, None]
    factor, failure = lapack.dpotrf(product)
    if failure or lapack.dpocon(factor, abs(product).sum(axis=0).max())[0] < least_rcond:
        return None
    return factor * norms


def triangle(x: Columns, weights: Floats, least_rcond: float = _FOR_RESULTS) -> Floats:
    """The upper triangle R with R'R = X'WX: by Cholesky, or by the slower QR where accuracy needs it."""
    common = weights[0]
    if (weights != common).any():  # equal weights need no copy of X
        x, common = scale_rows(x, np.sqrt(weights)), 1.0
    factor = cholesky(x, least_rcond)
    if factor is None:
        factor = np.asarray(np.linalg.qr(x.toarray() if sparse.issparse(x) else x, mode="r"))
    return np.sqrt(common) * factor


def scale_rows(x: Columns, factors: Floats) -> Columns:
    """diag(factors) · X."""
    return sparse.diags_array(factors) @ x if sparse.issparse(x) else x * factors[:, None]


def solve(factor: Floats, right: Floats) -> Floats:
    """(R'R)⁻¹ · right."""
    return lapack.dpotrs(factor, right)[0]


def floored(curvatures: Floats, eta: Floats) -> Floats:
    """Curvatures kept above 0, so that X'WX has an inverse even where rows are predicted perfectly.

    The floor falls with η², so that a row with an extreme predictor gains no weight from it.
    """
    return np.maximum(curvatures, 1e-9 * min(curvatures.max(), 1.0) / (1 + eta**2))


class Maximum(NamedTuple):
    """Where Newton's method stopped."""

    coefficients: Floats
    eta: Floats
    converged: bool
    runaway: Floats | None = None  # a direction in which the likelihood seems to rise for ever


def maximize(
    derivatives: Derivatives, x: Columns, offset: Floats, start: Floats, most_steps: int, unit: float = 1.0
) -> Maximum:
    """Repeat β ← β + (X'WX)⁻¹X'ℓ' with W = −ℓ'', halving any step that lowers the likelihood.

    The steps shrink quadratically if there is a maximum. If there is none they keep their length while
    the gain vanishes. `unit` is the size of a large change in η.
    """
    coefficients, eta, flat_steps, last_weights = start, x @ start + offset, 0, np.empty(0)
    with np.errstate(all="ignore"):  # a step may overshoot into overflow before it is halved
        terms, slopes, curvatures = derivatives(eta)
        for _ in range(most_steps):
            gradient, weights = slopes @ x, floored(curvatures, eta / unit)
            if not np.array_equal(weights, last_weights):  # a gaussian model's never change
                factor, last_weights = triangle(x, weights, _FOR_STEPS), weights
            step = solve(factor, gradient)
            change = x @ step
            size = np.max(abs(change) / (unit + abs(eta)))
            if size < 1e-6:
                return Maximum(coefficients + step, eta + change, True)
            if gradient @ step < 1e-7 and size > 1e-3:
                flat_steps += 1
                if flat_steps == 3:
                    return Maximum(coefficients, eta, False, step)
            loglik = terms.sum()
            for _ in range(_HALVINGS):
                terms, slopes, curvatures = derivatives(eta + change)
                if terms.sum() >= loglik - 1e-12 * abs(loglik) - 1e-9:  # rounding is no loss
                    break
                step, change = step / 2, change / 2
            else:
                break
            coefficients, eta = coefficients + step, eta + change
    return Maximum(coefficients, eta, False)
