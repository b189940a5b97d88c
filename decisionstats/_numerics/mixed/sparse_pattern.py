"""Which entries of a mixed model's Cholesky factor can differ from 0, and where each is stored.

Group terms are ordered from most levels to fewest, and the fixed effects come last. Nested groups then
cause no fill, and crossed ones fill only the corner of the smaller groups, so the work is linear in the
levels of the largest group.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats.errors import DataError

MAX_ENTRIES = 40_000_000
# Below this size, calling LAPACK takes longer than the sparse loops.
LEAST_CORNER = 24
# With fewer levels than this, a dense corner takes less time than finding an order.
LEAST_ORDERED = 400

# Unsigned, so that compiled loops skip the test for negative indices.
Places = NDArray[np.uint32]


class Pattern(NamedTuple):
    """A symmetric or triangular matrix is one array: its lower triangle's entries, column by column.

    A column starts with its diagonal. The columns from `corner` on are stored whole, as a square for
    LAPACK. A slot is one column of one group term, such as the slope of x by user.
    """

    starts: Ints  # each column's diagonal, and the length of the array
    rows: Places  # of each entry before the corner
    borders: Ints  # for each column before the corner, its first entry in a row of the corner
    corner: int
    unknowns: Places  # (observation, slot): the group effect that each column of z multiplies
    pairs: Places  # (observation, pair of slots a ≤ b): the entry that their product adds to
    firsts: Ints  # each group term's first unknown; those of one level are adjacent

    def square(self, entries: Floats) -> Floats:
        """A view of the corner, in Fortran's order."""
        size = len(self.starts) - 1 - self.corner
        return entries[len(self.rows) :].reshape(size, size).T


def find_pattern(
    codes: Sequence[Ints], widths: Sequence[int], observations: int, fixed: int, dense_corner: bool = False
) -> Pattern:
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
    # The entry in row i and column j < i has the key i · size + j.
    keys = [np.empty(0, dtype=np.int64)]
    keys += [_distinct(np.maximum(a, b) * size + np.minimum(a, b)) for a, b in combinations(slots, 2)]
    keys += [row * size + np.arange(row) for row in range(random, size)]
    starts, rows = _filled(np.sort(np.concatenate(keys), kind="stable"), size)

    corner = _first_dense_column(starts, rows) if dense_corner else size
    rows = rows[: starts[corner]].copy()
    starts[corner:size] = len(rows) + np.arange(size - corner) * (size - corner + 1)
    starts[size] = len(rows) + (size - corner) ** 2
    _require_room(starts[size] - (size - corner) ** 2 // 2)
    borders = starts[:corner] + np.add.reduceat(rows < corner, starts[:corner], dtype=np.int64)
    unknowns = np.array(slots, dtype=np.uint32).reshape(len(slots), observations).T.copy()
    pairs = np.empty((observations, len(slots) * (len(slots) + 1) // 2), dtype=np.uint32)
    pattern = Pattern(starts, rows, borders, corner, unknowns, pairs, firsts)
    _locate_pairs(pattern)
    return pattern


def order_levels(codes: Sequence[Ints]) -> list[Ints]:
    """For each term, a position for each level that keeps the fill small.

    Eliminating a level of a larger group links all the levels that it meets. Where those links are few, as
    when each lab has its own items, reverse Cuthill–McKee puts linked levels side by side.
    Where they are many, no order helps.
    """
    levels = [int(code.max()) + 1 for code in codes]
    positions, largest = [np.arange(count) for count in levels], codes[int(np.argmax(levels))]
    for term, (code, count) in enumerate(zip(codes, levels, strict=True)):
        if count < LEAST_ORDERED or np.array_equal(code, largest) or len(code) > count * max(levels) / 10:
            continue
        from scipy.sparse import csgraph, csr_array

        meetings = csr_array((np.ones(len(code)), (code, largest)))
        links = meetings @ meetings.T
        if count < links.nnz < count**2 / 10:
            positions[term] = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    return positions


def _distinct(keys: Ints) -> Ints:
    """As `np.unique`, whose hashing is ten times slower on a million distinct keys."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])]


def _require_room(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise DataError(
            f"The groups cross in too many levels: their equations pass {MAX_ENTRIES:,} entries. "
            "Drop a group term, or nest one group in another."
        )


def _filled(keys: Ints, size: int) -> tuple[Ints, Places]:
    """The starts and rows of the factor: one walk counts each column's entries, and a second lists them."""
    key_rows, key_columns = np.divmod(keys, size)
    counts = np.ones(size, dtype=np.int64)
    _walk_rows(key_rows, key_columns, counts, np.empty(0, dtype=np.uint32), np.full((2, size), -1))
    _require_room(counts.sum())
    starts = np.append(0, counts.cumsum())
    rows = np.empty(starts[-1], dtype=np.uint32)
    rows[starts[:-1]] = np.arange(size)
    _walk_rows(key_rows, key_columns, starts[:-1] + 1, rows, np.full((2, size), -1))
    return starts, rows


@compiled
def _walk_rows(key_rows: Ints, key_columns: Ints, next_free: Ints, rows: Places, tree: Ints) -> None:
    """Visit each entry of L below the diagonal, row by row, and list it in `rows` unless that is empty.

    L[i, k] ≠ 0 where k lies on the path from some j with A[i, j] ≠ 0 up to i in the elimination tree, in
    which a column's parent is its first row below the diagonal.
    """
    parents, last_rows = tree[0], tree[1]
    visited = 0
    for key in range(len(key_rows)):
        row, column = key_rows[key], key_columns[key]
        while column != row and last_rows[column] != row:
            last_rows[column] = row
            if len(rows) > 0:
                rows[next_free[column]] = row
            next_free[column] += 1
            visited += 1
            if parents[column] < 0:
                parents[column] = row
            column = parents[column]
        if visited > MAX_ENTRIES:
            return


def _first_dense_column(starts: Ints, rows: Places) -> int:
    """The first column that reaches half of the next 16 unknowns, and an eighth of all later ones."""
    size = len(starts) - 1
    columns, counts = np.arange(size), np.diff(starts)
    is_long = (counts > 8) & (8 * counts >= size - columns) & (size - columns >= LEAST_CORNER)
    dense = [column for column in columns[is_long] if rows[starts[column] + 8] <= column + 16]
    return int(dense[0]) if dense else size


@compiled
def _locate_pairs(pattern: Pattern) -> None:
    """Fill `pattern.pairs`, by bisection within each column."""
    unknowns, starts = pattern.unknowns, pattern.starts
    for i in range(len(unknowns)):
        pair = 0
        for a in range(unknowns.shape[1]):
            for b in range(a, unknowns.shape[1]):
                column, row = np.int64(unknowns[i, a]), np.int64(unknowns[i, b])
                if row < column:
                    column, row = row, column
                place = starts[column]
                if column >= pattern.corner:
                    place += row - column
                elif row > column:
                    end = starts[column + 1]
                    while end - place > 1:
                        middle = (place + end) // 2
                        if pattern.rows[middle] <= row:
                            place = middle
                        else:
                            end = middle
                pattern.pairs[i, pair] = place
                pair += 1
