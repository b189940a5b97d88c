"""Whether clicks lie on a board's tiles."""

import numpy as np

from decisionstats._numerics.arrays import Floats

LEAST_CLICKS = 30
MOST_FOUND_TILES = 40
# How far from a tile's centre a rounded click may lie, in tiles.
TILE_SLACK = 0.02
# From a bound to the centre of the outer tile, in tiles: bounds (0, 7) or (−0.5, 7.5) for eight tiles.
MARGINS = (0.0, 0.5)


def lies_on_tiles(unit: Floats, tiles: int, margin: float) -> bool:
    """Whether all positions, from 0 at the lower bound to 1 at the upper, are centres of tiles."""
    place = unit * (tiles - 1 + 2 * margin) - margin
    return bool((np.abs(place - np.rint(place).clip(0, tiles - 1)) <= TILE_SLACK).all())


def find_tiles(unit: Floats) -> tuple[int, float] | None:
    """The coarsest even lattice that holds all positions on one axis, as (tiles, margin), if there is one."""
    distinct = np.unique(unit)
    if len(distinct) > 10 * MOST_FOUND_TILES:
        return None
    for tiles in range(2, MOST_FOUND_TILES + 1):
        for margin in MARGINS:
            if lies_on_tiles(distinct, tiles, margin):
                return tiles, margin
    return None
