"""The places, in the unit box, that a decision is compared with: a grid, a board's tiles, or a list."""

import math
from dataclasses import dataclass

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.boards import TILE_SLACK
from decisionstats._numerics.compiled import compiled

PER_AXIS = 30
MOST_TILES = 10_000
# A ball fills ever less of its box, so beyond this too few points fall within reach.
MOST_AXES_WITH_REACH = 8


@dataclass(frozen=True, eq=False)
class Candidates:
    """The candidates of one function's games.

    Attributes
    ----------
    points : (axes, m)
        The places on offer where there is no limit to a step.
    cell_width : float
        How far apart they lie.
    reach : (axes,) or None
        The longest step along each axis.
    pool : (axes, many) or None
        With a reach on a continuous field, an even sequence from which the m places within reach are taken.
    """

    points: Floats
    cell_width: float
    reach: Floats | None = None
    pool: Floats | None = None

    def after(self, previous: Floats, click: Floats | None = None) -> tuple[Floats, Bools]:
        """The (axes, m) places that follow the previous click, and which of them are on offer.

        The place nearest to `click` always is, since a recorded step may exceed the reach by rounding.
        """
        m = self.points.shape[1]
        if self.reach is None:
            return self.points, np.ones(m, bool)
        centre, reach = previous[:, None], self.reach[:, None]
        if self.pool is None:
            offered = (((self.points - centre) / reach) ** 2).sum(axis=0) <= 1
            offered[nearest_candidate(self.points, previous if click is None else click)] = True
            return self.points, offered
        low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)
        spread = low + self.pool * (high - low)
        is_within = (((spread - centre) / reach) ** 2).sum(axis=0) <= 1
        first = np.argsort(~is_within, kind="stable")[:m]
        return np.ascontiguousarray(spread[:, first]), is_within[first]


@dataclass(frozen=True, eq=False)
class Field:
    """Where a game is played: its box in the task's units, and its candidates."""

    lower: Floats
    widths: Floats
    candidates: Candidates
    tiles: Ints | None = None

    @property
    def is_board(self) -> bool:
        return self.tiles is not None

    def to_unit_box(self, location: Floats) -> Floats:
        """(…, axis) locations, from 0 to 1 on each axis. On a board, exactly their tiles' centres."""
        unit = (location - self.lower) / self.widths
        if self.tiles is not None:
            unit = (np.floor(unit * self.tiles) + 0.5) / self.tiles
        return np.ascontiguousarray(unit)


def field_candidates(axes: int, per_axis: int = PER_AXIS, reach: Floats | None = None) -> Candidates:
    """The candidates of a continuous field. A reach leaves as many as usual, closer together."""
    points = unit_candidates(axes, per_axis)
    cell_width = 1 / per_axis if axes <= 2 else 1 / PER_AXIS
    if reach is None or (1 / reach**2).sum() <= 1:  # the second: even the far corner is within reach
        return Candidates(points, cell_width)
    ball_share = math.pi ** (axes / 2) / math.gamma(axes / 2 + 1) / 2**axes
    pool = _sobol(axes, 1 << math.ceil(math.log2(1.1 * points.shape[1] / ball_share)))
    return Candidates(points, cell_width * min(1.0, 2 * reach.max()), reach, pool)


def board_candidates(tiles: Ints, reach: Floats | None = None) -> Candidates:
    """A board's tiles, or where they are very many, the tiles under the usual candidates."""
    if math.prod(tiles.tolist()) <= MOST_TILES:
        points = _cell_centres(tiles.tolist())
    else:
        under = np.floor(unit_candidates(len(tiles), PER_AXIS) * tiles[:, None])
        points = np.ascontiguousarray(np.unique((under + 0.5) / tiles[:, None], axis=1))
    return Candidates(points, 1 / tiles.min(), None if reach is None else reach + TILE_SLACK / tiles)


def listed_candidates(points: Floats, reach: Floats | None = None) -> Candidates:
    """These (axes, m) places."""
    return Candidates(
        np.ascontiguousarray(points), 1 / PER_AXIS, None if reach is None else reach * (1 + 1e-9)
    )


@compiled
def nearest_candidates(points: Floats, clicks: Floats) -> tuple[Ints, Floats]:
    """For each (click, axis) location, the position of the nearest (axis, m) point, and its distance."""
    nearest, distance = np.zeros(len(clicks), np.int64), np.empty(len(clicks))
    squares = np.empty(points.shape[1])
    for click in range(len(clicks)):
        squares.fill(0.0)
        for axis in range(len(points)):
            for i in range(len(squares)):
                squares[i] += (points[axis, i] - clicks[click, axis]) ** 2
        least = math.inf
        for i in range(len(squares)):
            if squares[i] < least:
                nearest[click], least = i, squares[i]
        distance[click] = math.sqrt(least)
    return nearest, distance


def nearest_candidate(points: Floats, click: Floats) -> int:
    """The position of the (axis, m) point that is nearest to one click."""
    return int(nearest_candidates(points, np.array(click, ndmin=2))[0][0])


def candidate_count(axes: int, per_axis: int) -> int:
    """A full grid for one or two axes; with more, the two-axis count raised to a power of two."""
    return per_axis**axes if axes <= 2 else 1 << (per_axis**2 - 1).bit_length()


def unit_candidates(axes: int, per_axis: int) -> Floats:
    """(axes, m) centres of equal cells: a grid, or for more than two axes the first Sobol points."""
    return _cell_centres([per_axis] * axes) if axes <= 2 else _sobol(axes, candidate_count(axes, per_axis))


def _cell_centres(cells: list[int]) -> Floats:
    centres = [(np.arange(count) + 0.5) / count for count in cells]
    return np.stack(np.meshgrid(*centres, indexing="ij")).reshape(len(cells), -1)


def _sobol(axes: int, count: int) -> Floats:
    from scipy.stats.qmc import Sobol

    return np.ascontiguousarray(Sobol(axes, scramble=False).random(count).T + 0.5 / count)
