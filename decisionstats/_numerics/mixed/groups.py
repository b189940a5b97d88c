"""The group terms of a mixed model: the matrix Z, and the root Λ of their covariance.

The group effects are b = Λu with u ~ Normal(0, I). Λ repeats one lower triangle for each level of a
term, and θ lists those triangles. No entry is bounded: a sign changes nothing in ΛΛ', so an SD of 0 is an
ordinary point of a smooth function.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.mixed import sparse_cholesky as sparse
from decisionstats._numerics.mixed.dense_corner import Cholesky
from decisionstats._numerics.mixed.sparse_pattern import Pattern, find_pattern, order_levels


class Groups:
    """Z is held as `z`, a column for each slot, beside the unknown that each entry multiplies."""

    def __init__(self, effects: Sequence[Floats], codes: Sequence[Ints]) -> None:
        self.z, self.codes = np.ascontiguousarray(np.hstack(effects)), codes
        self.widths = [columns.shape[1] for columns in effects]
        self.levels = [int(code.max()) + 1 for code in codes]
        self._positions = order_levels(codes)
        ordered = [positions[code] for positions, code in zip(self._positions, codes, strict=True)]
        self.pattern = find_pattern(ordered, self.widths, len(self.z), 0, dense_corner=True)
        self.size = len(self.pattern.starts) - 1
        self.slots = [slice(*ends) for ends in pairwise(accumulate(self.widths, initial=0))]
        places, runs = [], []
        for term, width in enumerate(self.widths):
            slot, first = self.slots[term].start, self.pattern.firsts[term]
            for row in range(width):
                for column in range(row + 1):
                    places.append((slot + row, slot + column))
                    runs.append((first + row, first + column, width, self.levels[term]))
        # For each θ: its place in `root`; and its first row and column in Λ, their stride and their count.
        self.places, self.runs = tuple(np.array(places).T), np.array(runs)
        self._no_fixed = np.empty((len(self.z), 0))

    def root(self, theta: Floats) -> Floats:
        """The terms' triangles along one diagonal, so that z · root holds ZΛ."""
        root = np.zeros((self.z.shape[1], self.z.shape[1]))
        root[self.places] = theta
        return root

    def roots(self, theta: Floats) -> list[Floats]:
        """Each term's triangle."""
        root = self.root(theta)
        return [root[slots, slots] for slots in self.slots]

    def by_term(self, values: np.ndarray) -> list[np.ndarray]:
        """An array whose first axis is the unknowns, as a (level, column, ...) array for each term."""
        terms = zip(self.pattern.firsts, self._positions, self.widths, strict=True)
        return [values[first + width * places[:, None] + np.arange(width)] for first, places, width in terms]

    @cached_property
    def by_grouping(self) -> list[list[int]]:
        """The terms, gathered by the way that their levels divide the rows."""
        gathered: list[list[int]] = []
        for term, codes in enumerate(self.codes):
            for terms in gathered:
                if self.levels[terms[0]] == self.levels[term]:
                    renamed = np.empty(self.levels[term], dtype=np.int64)
                    renamed[codes] = self.codes[terms[0]]
                    if (renamed[codes] == self.codes[terms[0]]).all():
                        terms.append(term)
                        break
            else:
                gathered.append([term])
        return gathered

    def information(self, weights: Floats) -> list[Floats]:
        """For each term, the sum of each level's weights."""
        return [np.bincount(code, weights).astype(float, copy=False) for code in self.codes]

    def multiply(self, z: Floats, unknown: Floats, offset: Floats) -> Floats:
        """offset + Z · unknown, for the Z that `z` holds."""
        return sparse.multiply(self.pattern, z, self._no_fixed, unknown, offset)

    def multiply_transposed(self, z: Floats, values: Floats) -> Floats:
        """Z' · values."""
        return sparse.multiply_transposed(self.pattern, z, self._no_fixed, values)

    def sum_over_levels(self, left: Floats, right: Floats) -> Floats:
        """tr(left' (∂Λ/∂θ) right) for each θ, where both matrices have a row for each unknown."""
        return _sum_over_levels(self.runs, left, right)

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """Each cell's first row, and each row's cell. A cell's rows share their level of every group."""
        cell = np.zeros(len(self.z), dtype=np.int64)
        for code, levels in zip(self.codes, self.levels, strict=True):
            _, firsts, cell = np.unique(cell * levels + code, return_index=True, return_inverse=True)
        return firsts, cell

    def condensed(self, weights: Floats) -> tuple[Pattern, Floats]:
        """As few rows as give the same Z'WZ with weights of 1: the square root of each cell's own z'Wz."""
        z, pattern = self.z * np.sqrt(weights)[:, None], self.pattern
        most_cells = len(z) // 4
        if len(pattern.rows) > most_cells * pattern.pairs.shape[1] or len(self.cells[0]) > most_cells:
            return pattern, z
        firsts, cell = self.cells
        products = np.zeros((len(firsts), z.shape[1], z.shape[1]))
        for a, b in np.ndindex(products.shape[1:]):
            if b <= a:
                products[:, a, b] = np.bincount(cell, z[:, a] * z[:, b])
        values, vectors = np.linalg.eigh(products)
        cell, which = np.nonzero(values > 1e-14 * values[:, -1:])
        rows = firsts[cell]
        return (
            pattern._replace(unknowns=pattern.unknowns[rows], pairs=pattern.pairs[rows]),
            np.ascontiguousarray(vectors[cell, :, which] * np.sqrt(values[cell, which])[:, None]),
        )

    def conditional_sds(self, covariances: Sequence[Floats], weights: Floats) -> list[Floats]:
        """The SDs of the group effects given the data and the estimates: the diagonal of Λ H⁻¹ Λ'."""
        roots = [vectors * np.sqrt(values.clip(0)) for values, vectors in map(np.linalg.eigh, covariances)]
        z = np.hstack([self.z[:, slots] @ root for slots, root in zip(self.slots, roots, strict=True)])
        inverse = Cholesky(self.pattern, z, weights).selected_inverse()
        sds = []
        for root, diagonal in zip(roots, self.by_term(self.pattern.starts), strict=True):
            a, b = np.indices(root.shape)
            blocks = inverse[diagonal[:, np.minimum(a, b)] + abs(a - b)]
            sds.append(np.sqrt(np.einsum("ia,lab,ib->li", root, blocks, root).clip(0)))
        return sds


@compiled
def solve_rows(pattern: Pattern, inverse: Floats, z: Floats) -> Floats:
    """ZH⁻¹ where Z itself has entries, from H⁻¹ on the pattern."""
    solved = np.zeros(z.shape)
    for i in range(len(z)):
        pair = 0
        for a in range(z.shape[1]):
            for b in range(a, z.shape[1]):
                entry = inverse[pattern.pairs[i, pair]]
                solved[i, a] += entry * z[i, b]
                if b != a:
                    solved[i, b] += entry * z[i, a]
                pair += 1
    return solved


@compiled
def multiply_columns_transposed(pattern: Pattern, z: Floats, values: Floats) -> Floats:
    """Z' · values, for a matrix."""
    product = np.zeros((len(pattern.starts) - 1, values.shape[1]))
    for i in range(len(z)):
        for a in range(z.shape[1]):
            unknown, entry = pattern.unknowns[i, a], z[i, a]
            for c in range(values.shape[1]):
                product[unknown, c] += entry * values[i, c]
    return product


@compiled
def _sum_over_levels(runs: Ints, left: Floats, right: Floats) -> Floats:
    """Σ left[i, c] right[j, c] over the places (i, j) of each θ in Λ, and over the columns c."""
    sums = np.zeros(len(runs))
    for j in range(len(runs)):
        row, column, stride, levels = runs[j, 0], runs[j, 1], runs[j, 2], runs[j, 3]
        for level in range(levels):
            for c in range(left.shape[1]):
                sums[j] += left[row + level * stride, c] * right[column + level * stride, c]
    return sums
