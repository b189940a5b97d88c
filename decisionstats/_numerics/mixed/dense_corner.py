"""The Cholesky factor of H = Z'WZ + I, with LAPACK for the corner that crossed groups fill.

    H = | H₁₁  H₂₁' |      L = | L₁₁   0  |      L₂₂L₂₂' = H₂₂ − L₂₁L₂₁'
        | H₂₁  H₂₂  |          | L₂₁  L₂₂ |

L₁₁ and the border L₂₁ are sparse, and the corner L₂₂ is dense. Nested groups have no corner.
"""

import numpy as np
from scipy.linalg import blas, lapack

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.mixed import sparse_cholesky as sparse
from decisionstats._numerics.mixed.sparse_pattern import Pattern

# BLAS does a multiplication in about 1/25 of the sparse loops' time, and their work goes with density².
DENSE_BORDER = 0.2


class Cholesky:
    """The factor of H, and what follows from it. All is NaN if H is not positive definite."""

    def __init__(self, pattern: Pattern, z: Floats, weights: Floats) -> None:
        self.pattern, self.diagonal = pattern, pattern.starts[:-1]
        self.has_corner = pattern.corner < len(self.diagonal)
        self.entries = sparse.cross_product(pattern, z, np.empty((len(z), 0)), weights)
        self.entries[self.diagonal] += 1
        sparse.factorize(pattern, self.entries)
        if self.has_corner:
            self._factorize_corner()

    def _factorize_corner(self) -> None:
        pattern, corner = self.pattern, self.pattern.square(self.entries)
        filled = np.sum(pattern.starts[1 : pattern.corner + 1] - pattern.borders)
        self.border = None
        if filled > DENSE_BORDER * pattern.corner * len(corner):
            self.border = np.zeros((len(corner), pattern.corner), order="F")
            _copy_border(pattern, self.entries, self.border.T, to_dense=True)
            blas.dsyrk(-1.0, self.border, 1.0, corner, lower=True, overwrite_c=True)
        else:
            _subtract_border_products(pattern, self.entries)
        _, failed = lapack.dpotrf(corner, lower=True, clean=False, overwrite_a=True)
        if failed:
            corner[:] = np.nan

    def log_determinant(self) -> float:
        """log|H|."""
        return 2 * np.log(self.entries[self.diagonal]).sum()

    def solve(self, right: Floats) -> Floats:
        """H⁻¹ · right, for a vector."""
        solution = sparse.solve_lower(self.pattern, self.entries, right)
        self._solve_corner(solution)
        return sparse.solve_upper(self.pattern, self.entries, solution)

    def solve_columns(self, right: Floats) -> Floats:
        """H⁻¹ · right, for a matrix."""
        solution = right.copy()
        sparse.solve_lower_columns(self.pattern, self.entries, solution)
        self._solve_corner(solution)
        sparse.solve_upper_columns(self.pattern, self.entries, solution)
        return solution

    def _solve_corner(self, solution: Floats) -> None:
        if self.has_corner:
            part = solution[self.pattern.corner :]
            part[:] = lapack.dpotrs(self.pattern.square(self.entries), part, lower=True)[0]

    def selected_inverse(self) -> Floats:
        """H⁻¹ on the pattern of the factor."""
        pattern, inverse = self.pattern, np.zeros(len(self.entries))
        if self.has_corner:
            corner = pattern.square(inverse)
            corner[:] = pattern.square(self.entries)
            lapack.dpotri(corner, lower=True, overwrite_c=True)
            if self.border is None:
                _multiply_border(pattern, self.entries, inverse)
            else:
                product = blas.dsymm(-1.0, corner, self.border, lower=True)
                _copy_border(pattern, inverse, product.T, to_dense=False)
        sparse.selected_inverse(pattern, self.entries, inverse)
        return inverse


@compiled
def _copy_border(pattern: Pattern, entries: Floats, dense: Floats, to_dense: bool) -> None:
    """Copy the border between `entries` and a (column, row of the corner) array."""
    for column in range(pattern.corner):
        for k in range(pattern.borders[column], pattern.starts[column + 1]):
            if to_dense:
                dense[column, pattern.rows[k] - pattern.corner] = entries[k]
            else:
                entries[k] = dense[column, pattern.rows[k] - pattern.corner]


@compiled
def _subtract_border_products(pattern: Pattern, entries: Floats) -> None:
    """H₂₂ −= L₂₁L₂₁'."""
    starts, rows = pattern.starts, pattern.rows
    for column in range(pattern.corner):
        end = np.uint64(starts[column + 1])
        for k in range(np.uint64(pattern.borders[column]), end):
            row_zero, multiplier = np.uint64(starts[rows[k]] - rows[k]), entries[k]
            for m in range(k, end):
                entries[row_zero + rows[m]] -= multiplier * entries[m]


@compiled
def _multiply_border(pattern: Pattern, factor: Floats, inverse: Floats) -> None:
    """Set the border of `inverse` to −S₂₂L₂₁, where S₂₂ is its corner."""
    starts, rows = pattern.starts, pattern.rows
    for column in range(pattern.corner):
        end = np.uint64(starts[column + 1])
        for k in range(np.uint64(pattern.borders[column]), end):
            row_zero = np.uint64(starts[rows[k]] - rows[k])
            total = inverse[row_zero + rows[k]] * factor[k]
            for m in range(k + np.uint64(1), end):
                entry = inverse[row_zero + rows[m]]
                total += entry * factor[m]
                inverse[m] -= entry * factor[k]
            inverse[k] -= total
