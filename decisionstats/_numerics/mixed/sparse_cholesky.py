"""The sparse normal equations of a mixed model: M'WM for M = [Z X], its Cholesky factor and its inverse.

SciPy has no sparse Cholesky factor, CHOLMOD has no wheels, and neither gives the inverse on the factor's
pattern. `sparse_pattern` says how a matrix is stored. The loops here stop at the pattern's dense corner,
if it has one; `dense_corner` does the rest.
"""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.mixed.sparse_pattern import Pattern


@compiled
def multiply(pattern: Pattern, z: Floats, x: Floats, unknown: Floats, offset: Floats) -> Floats:
    """offset + M · unknown."""
    product = np.empty(len(offset))
    fixed = unknown[len(unknown) - x.shape[1] :]
    for i in range(len(offset)):
        total = offset[i]
        for a in range(z.shape[1]):
            total += z[i, a] * unknown[pattern.unknowns[i, a]]
        for f in range(x.shape[1]):
            total += x[i, f] * fixed[f]
        product[i] = total
    return product


@compiled
def multiply_transposed(pattern: Pattern, z: Floats, x: Floats, values: Floats) -> Floats:
    """M' · values."""
    product = np.zeros(len(pattern.starts) - 1)
    fixed = product[len(product) - x.shape[1] :]
    for i in range(len(values)):
        for a in range(z.shape[1]):
            product[pattern.unknowns[i, a]] += z[i, a] * values[i]
        for f in range(x.shape[1]):
            fixed[f] += x[i, f] * values[i]
    return product


@compiled
def cross_product(pattern: Pattern, z: Floats, x: Floats, weights: Floats) -> Floats:
    """M'WM."""
    size, fixed = len(pattern.starts) - 1, x.shape[1]
    entries, border = np.zeros(pattern.starts[size]), np.zeros((size, fixed))
    corner = border[size - fixed :]
    for i in range(len(weights)):
        pair = 0
        for a in range(z.shape[1]):
            weighted, column = weights[i] * z[i, a], pattern.unknowns[i, a]
            for b in range(a, z.shape[1]):
                entries[pattern.pairs[i, np.uint32(pair)]] += weighted * z[i, np.uint32(b)]
                pair += 1
            for f in range(fixed):
                border[column, f] += weighted * x[i, f]
        for f in range(fixed):
            weighted = weights[i] * x[i, f]
            for g in range(f + 1):
                corner[f, g] += weighted * x[i, g]
    for column in range(size):
        own = column - (size - fixed)  # the column's place among the fixed effects
        for f in range(max(0, own), fixed):
            entries[pattern.starts[column + 1] - fixed + f] = border[column, f] if own < 0 else corner[f, own]
    return entries


@compiled
def factorize(pattern: Pattern, entries: Floats) -> None:
    """Replace A by L, where A = LL'. NaN follows if A is not positive definite.

    Column j is divided by √A[j, j], and then A[m, k] −= L[m, j] L[k, j] for its rows m ≥ k > j.
    """
    starts, rows = pattern.starts, pattern.rows
    one = np.uint64(1)
    for column in range(pattern.corner):
        first, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
        entries[first] = np.sqrt(entries[first])
        inverse = 1 / entries[first]
        for k in range(first + one, end):
            entries[k] *= inverse
        for k in range(first + one, np.uint64(pattern.borders[column])):
            target, multiplier = np.uint64(starts[rows[k]]), entries[k]
            for m in range(k, end):
                while rows[target] != rows[m]:
                    target += one
                entries[target] -= multiplier * entries[m]
                target += one


@compiled
def solve_lower(pattern: Pattern, factor: Floats, right: Floats) -> Floats:
    """L⁻¹ · right."""
    solution = right.copy()
    for column in range(pattern.corner):
        solution[column] /= factor[pattern.starts[column]]
        for k in range(np.uint64(pattern.starts[column] + 1), np.uint64(pattern.starts[column + 1])):
            solution[pattern.rows[k]] -= factor[k] * solution[column]
    return solution


@compiled
def solve_upper(pattern: Pattern, factor: Floats, right: Floats) -> Floats:
    """L'⁻¹ · right."""
    solution = right.copy()
    for column in range(pattern.corner - 1, -1, -1):
        for k in range(pattern.starts[column] + 1, pattern.starts[column + 1]):
            solution[column] -= factor[k] * solution[pattern.rows[k]]
        solution[column] /= factor[pattern.starts[column]]
    return solution


@compiled
def solve_lower_columns(pattern: Pattern, factor: Floats, right: Floats) -> None:
    """Replace a matrix by L⁻¹ · right. For a single column, `solve_lower` is twice as fast."""
    for column in range(pattern.corner):
        first = pattern.starts[column]
        for c in range(right.shape[1]):
            right[column, c] /= factor[first]
        for k in range(first + 1, pattern.starts[column + 1]):
            row, entry = pattern.rows[k], factor[k]
            for c in range(right.shape[1]):
                right[row, c] -= entry * right[column, c]


@compiled
def solve_upper_columns(pattern: Pattern, factor: Floats, right: Floats) -> None:
    """Replace a matrix by L'⁻¹ · right."""
    for column in range(pattern.corner - 1, -1, -1):
        first = pattern.starts[column]
        for k in range(first + 1, pattern.starts[column + 1]):
            row, entry = pattern.rows[k], factor[k]
            for c in range(right.shape[1]):
                right[column, c] -= entry * right[row, c]
        for c in range(right.shape[1]):
            right[column, c] /= factor[first]


@compiled
def selected_inverse(pattern: Pattern, factor: Floats, inverse: Floats) -> None:
    """Fill `inverse` with S = A⁻¹ on the pattern, by Takahashi's recurrence from the last column back:

        S[i, j] L[j, j] = δ(i, j) / L[j, j] − Σ S[i, k] L[k, j],   summed over k > j.

    `inverse` starts at 0, but for the dense corner and the terms of the sum with both i and k in it.
    """
    starts, rows = pattern.starts, pattern.rows
    for column in range(pattern.corner - 1, -1, -1):
        first, end = starts[column], starts[column + 1]
        for k in range(first + 1, pattern.borders[column]):
            source = starts[rows[k]]
            for m in range(k, end):
                while rows[source] != rows[m]:
                    source += 1
                inverse[k] -= inverse[source] * factor[m]
                if m != k:
                    inverse[m] -= inverse[source] * factor[k]
        diagonal = 1 / factor[first]
        for k in range(first + 1, end):
            inverse[k] /= factor[first]
            diagonal -= inverse[k] * factor[k]
        inverse[first] = diagonal / factor[first]
