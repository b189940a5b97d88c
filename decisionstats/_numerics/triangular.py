"""Cholesky factors of small matrices, for which a call to LAPACK costs more than the arithmetic.

A factor L is stored in the lower triangle with 1/Lᵢᵢ on the diagonal, so that no loop divides.
Indices are unsigned to spare numba's check for negative ones.
"""

import math

from numba import uint64

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiler

# Reordering the sums lets them vectorise, which doubles the speed of long games.
_inlined = compiler(fastmath={"contract", "reassoc"}, forceinline=True)


@_inlined
def factorize(a: Floats) -> bool:
    """Overwrite A with L, where A = LLᵀ. False if A is not positive definite."""
    n = uint64(len(a))
    for j in range(n):
        pivot = a[j, j]
        for k in range(j):
            pivot -= a[j, k] * a[j, k]
        if not pivot > 0:
            return False
        reciprocal = 1 / math.sqrt(pivot)
        a[j, j] = reciprocal
        for i in range(j + uint64(1), n):
            total = a[i, j]
            for k in range(j):
                total -= a[i, k] * a[j, k]
            a[i, j] = total * reciprocal
    return True


@_inlined
def solve_lower(factor: Floats, b: Floats) -> None:
    """Overwrite b with L⁻¹b."""
    for i in range(uint64(len(b))):
        total = b[i]
        for k in range(i):
            total -= factor[i, k] * b[k]
        b[i] = total * factor[i, i]


@_inlined
def solve_upper(factor: Floats, b: Floats) -> None:
    """Overwrite b with L⁻ᵀb."""
    n = uint64(len(b))
    for done in range(n):
        i = n - uint64(1) - done
        solved = b[i] * factor[i, i]
        b[i] = solved
        for k in range(i):
            b[k] -= factor[i, k] * solved


@_inlined
def invert(factor: Floats) -> None:
    """Overwrite L with the lower triangle of A⁻¹ = L⁻ᵀL⁻¹, by way of L⁻ᵀ in the upper triangle."""
    n = uint64(len(factor))
    for i in range(n):
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total -= factor[i, k] * factor[j, k]
            factor[j, i] = total * factor[i, i]
    for i in range(n):
        for j in range(i + uint64(1)):
            total = 0.0
            for k in range(i, n):
                total += factor[i, k] * factor[j, k]
            factor[i, j] = total
