"""The hypothesis Lβ = 0 that tests one term, whatever contrasts code its factors.

Give every cell of every term a column of its own. That matrix is X·B, so the combination c'β puts the weights
B'c on the cells. A term's hypothesis holds the combinations that

1. put no weight on any term but itself and those that contain it, and
2. are orthogonal to the combinations that weigh the containing terms alone.

Type III measures that angle between the cells' weights, and type II by the estimates' covariance. Only
combinations of fitted coefficients arise, so empty cells need no special case.
"""

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.regression.identifiability import independent_columns
from decisionstats._numerics.regression.newton import cholesky

_ROUNDING = 1e-8


def _without_weight_on(cells: Floats) -> Floats:
    """An orthonormal basis of the c with c'·cells = 0."""
    # A cell that is one column alone sets that entry of c to 0, which spares a large factor the SVD.
    is_free = ~cells[:, np.count_nonzero(cells, axis=0) == 1].any(axis=1)
    sizes, rest = np.linalg.norm(cells, axis=0), cells[is_free]
    basis = np.eye(len(cells))[:, is_free]
    if not rest.any():
        return basis
    is_used = rest.any(axis=0)
    _, values, directions = np.linalg.svd((rest[:, is_used] / sizes[is_used]).T)
    return basis @ directions[np.count_nonzero(values > _ROUNDING) :].T


def term_hypothesis(cells: Floats, own: Ints, is_containing: Bools, covariance: Floats | None) -> Floats:
    """L, with a row for each degree of freedom; none if the term is wholly aliased.

    Parameters
    ----------
    cells
        B, by (coefficient, cell).
    own
        The term's cells. Each row of L gives weight 1 to one of the first that can have any.
    is_containing
        The cells of the terms that contain it.
    covariance
        Of the coefficients for type II, and None for type III.
    """
    is_own = np.isin(np.arange(cells.shape[1]), own)
    allowed = _without_weight_on(cells[:, ~is_own & ~is_containing])
    higher = _without_weight_on(cells[:, ~is_containing])
    if allowed.shape[1] <= higher.shape[1]:
        return np.empty((0, len(cells)))
    weighed = cells[:, is_own | is_containing]
    metric = weighed @ weighed.T if covariance is None else covariance
    rows: np.ndarray = allowed.T
    if higher.size:
        rows = np.linalg.svd(higher.T @ metric @ allowed)[2][higher.shape[1] :] @ rows

    # F is the same for any basis, but Satterthwaite's degrees of freedom are not: this one gives lmerTest's.
    weights = rows @ cells[:, own]
    weights[abs(weights) < _ROUNDING * abs(weights).max()] = 0
    leading = weights[:, : len(rows)]
    if cholesky(leading) is None:
        leading = weights[:, independent_columns(weights)][:, : len(rows)]
    rows = np.linalg.solve(leading, rows)
    if covariance is not None and is_containing.any():
        rows = sequential(rows, covariance)
    return np.where(abs(rows) > _ROUNDING * abs(rows).max(axis=1, keepdims=True), rows, 0)


def sequential(rows: Floats, covariance: Floats) -> Floats:
    """The same hypothesis, with each row made uncorrelated with the later ones by adding parts of them."""
    root = np.linalg.cholesky(rows[::-1] @ covariance @ rows[::-1].T)
    return np.linalg.solve(root / np.diag(root), rows[::-1])[::-1]
