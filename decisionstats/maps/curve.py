"""The curve φ of one group: its values, area, peaks and random draws."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.maps.shapes import SCALE, ShapeSum, areas
from decisionstats.maps.strategies import amplitudes_by_size

STEPS_A_SCALE, ZOOM, ZOOMS = 8, 8, 7


class MapCurve:
    """φ(x) = Σ w_i λ_i g_i(x) on [0, 1], and 0 elsewhere."""

    def __init__(self, shapes: Floats, sizes: Ints) -> None:
        distinct, size_of, tallies = np.unique(sizes, return_inverse=True, return_counts=True)
        # Summing in a fixed order makes the last digit, too, independent of people's names.
        order = np.lexsort((sizes, *shapes.T))
        self._shapes = shapes[order]
        amplitudes = amplitudes_by_size(distinct, tallies[None].astype(float))[0, size_of[order]]
        self._sum = ShapeSum(self._shapes, amplitudes)
        self._masses = amplitudes * areas(self._shapes)
        self.integral = self._sum.integral()
        self.mass_outside = max(0.0, 1 - self.integral / float(self._masses.sum()))

    def __call__(self, x: ArrayLike) -> Floats:
        points = np.asarray(x, dtype=float)
        heights = np.where(np.isnan(points), np.nan, 0.0)
        inside = (points >= 0) & (points <= 1)
        heights[inside] = self._sum(points[inside])
        return heights

    @cached_property
    def peak(self) -> float:
        """The largest value of φ."""
        grid, _, tops = self._survey()
        return float(self(self._summits(grid, tops)).max())

    def modes(self) -> tuple[Floats, Floats]:
        """Each local maximum's place, and how far φ must fall on the way to a higher one or to an end."""
        from scipy.signal import peak_prominences

        grid, padded, tops = self._survey()
        places = self._summits(grid, tops)
        padded[tops + 1] = self(places)
        return places, peak_prominences(padded, tops + 1)[0]

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws from the mixture of shapes; those outside [0, 1] are drawn again."""
        draws, wanting = np.empty(size), np.arange(size)
        while wanting.size:
            centre, scale, dof = rng.choice(self._shapes, wanting.size, p=self._masses / self._masses.sum()).T
            z, is_t = rng.standard_normal(wanting.size), np.isfinite(dof)
            z[is_t] = rng.standard_t(dof[is_t])
            draws[wanting] = centre + scale * z
            wanting = wanting[(draws[wanting] < 0) | (draws[wanting] > 1)]
        return draws

    def _survey(self) -> tuple[Floats, Floats, Ints]:
        """A grid finer than any shape, φ on it between two zeros, and the points above their neighbours."""
        grid = np.linspace(0, 1, int(STEPS_A_SCALE / self._shapes[:, SCALE].min()) + 1)
        padded = np.pad(self(grid), 1)
        heights = padded[1:-1]
        return grid, padded, np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))

    def _summits(self, grid: Floats, tops: Ints) -> Floats:
        places, step = grid[tops], grid[1]
        for _ in range(ZOOMS):
            step /= ZOOM
            near = np.clip(places[:, None] + step * np.arange(-ZOOM, ZOOM + 1), 0, 1)
            places = near[np.arange(len(near)), self(near).argmax(axis=1)]
        return places
