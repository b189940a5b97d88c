"""The sparse normal equations of a mixed model: M'WM for M = [Z X], its Cholesky factor and its inverse.

Group terms are ordered from most levels to fewest, and the fixed effects come last. Nested groups then
cause no fill, and crossed ones fill only the corner of the smaller groups, so the work is linear in the
levels of the largest group. A matrix is the array of its lower triangle's entries, column by column.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats.errors import DataError

MAX_ENTRIES = 20_000_000

# Unsigned, so that compiled loops skip the test for negative indices.
Places = NDArray[np.uint32]


class Pattern(NamedTuple):
    """Where the entries are. A column starts with its diagonal and ends with the fixed effects' rows."""

    starts: Ints  # of each column, and the end of the last
    rows: Places  # of each entry
    unknowns: Places  # (observation, slot): the group effect that each column of z multiplies
    pairs: Places  # (observation, pair of slots a ≤ b): the entry that their product adds to
    firsts: Ints  # each group term's first unknown; those of one level are adjacent


def find_pattern(codes: Sequence[Ints], widths: Sequence[int], observations: int, fixed: int) -> Pattern:
    """The pattern for group terms with these level codes (none unused) and numbers of columns."""
    levels = [int(code.max()) + 1 for code in codes]
    firsts, random = np.zeros(len(codes), dtype=np.int64), 0
    for term in sorted(range(len(codes)), key=lambda term: -levels[term]):
        firsts[term] = random
        random += levels[term] * widths[term]
    size = random + fixed
    slots = [
        first + code * width + place
        for first, code, width in zip(firsts, codes, widths, strict=True)
        for place in range(width)
    ]
    slot_pairs = list(combinations_with_replacement(range(len(slots)), 2))

    def keys(a: int, b: int) -> Ints:
        return np.minimum(slots[a], slots[b]) * size + np.maximum(slots[a], slots[b])

    below: list[set[int]] = [set() for _ in range(random)]
    for a, b in slot_pairs:
        for key in np.unique(keys(a, b)).tolist() if a != b else ():
            below[key // size].add(key % size)
    starts, rows = _filled(below, size)
    entry_keys = np.repeat(np.arange(size), np.diff(starts)) * size + rows
    pairs = np.empty((observations, len(slot_pairs)), dtype=np.uint32)
    for place, (a, b) in enumerate(slot_pairs):
        pairs[:, place] = np.searchsorted(entry_keys, keys(a, b))
    unknowns = np.array(slots, dtype=np.uint32).reshape(len(slots), observations).T.copy()
    return Pattern(starts, rows, unknowns, pairs, firsts)


def _filled(below: list[set[int]], size: int) -> tuple[Ints, Places]:
    """Eliminating a column passes its rows on to the first of them."""
    starts, rows = [0], []
    fixed = list(range(len(below), size))
    for column in range(len(below)):
        found = sorted(below[column])
        below[column].clear()
        if found:
            below[found[0]].update(found[1:])
        rows += [column, *found, *fixed]
        starts.append(len(rows))
        if len(rows) > MAX_ENTRIES:
            raise DataError(
                f"The groups cross in too many levels: their equations pass {MAX_ENTRIES:,} entries. "
                "Drop a group term, or nest one group in another."
            )
    for place in range(len(fixed)):
        rows += fixed[place:]
        starts.append(len(rows))
    return np.array(starts), np.array(rows, dtype=np.uint32)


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
    entries, border = np.zeros(len(pattern.rows)), np.zeros((size, fixed))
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
        own = column - (size - fixed)
        for f in range(max(0, own), fixed):
            entries[pattern.starts[column + 1] - fixed + f] = border[column, f] if own < 0 else corner[f, own]
    return entries


@compiled
def factorize(pattern: Pattern, entries: Floats) -> None:
    """Replace A by L, where A = LL'. NaN follows if A is not positive definite."""
    starts, rows = pattern.starts, pattern.rows
    one = np.uint64(1)
    for column in range(len(starts) - 1):
        first, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
        entries[first] = np.sqrt(entries[first])
        inverse = 1 / entries[first]
        for k in range(first + one, end):
            entries[k] *= inverse
        for k in range(first + one, end):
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
    for column in range(len(solution)):
        solution[column] /= factor[pattern.starts[column]]
        for k in range(np.uint64(pattern.starts[column] + 1), np.uint64(pattern.starts[column + 1])):
            solution[pattern.rows[k]] -= factor[k] * solution[column]
    return solution


@compiled
def solve_upper(pattern: Pattern, factor: Floats, right: Floats) -> Floats:
    """L'⁻¹ · right."""
    solution = right.copy()
    for column in range(len(solution) - 1, -1, -1):
        for k in range(pattern.starts[column] + 1, pattern.starts[column + 1]):
            solution[column] -= factor[k] * solution[pattern.rows[k]]
        solution[column] /= factor[pattern.starts[column]]
    return solution


@compiled
def selected_inverse(pattern: Pattern, factor: Floats) -> Floats:
    """S = A⁻¹ on the pattern, by Takahashi's S[i, j] L[j, j] = δ/L[j, j] − Σ S[i, k] L[k, j]."""
    starts, rows = pattern.starts, pattern.rows
    inverse = np.zeros(len(factor))
    for column in range(len(starts) - 2, -1, -1):
        first, end = starts[column], starts[column + 1]
        for k in range(first + 1, end):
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
    return inverse
