"""Whether clicks lie on a board's tiles. Positions run from 0 at the lower bound to 1 at the upper."""

import numpy as np

from decisionstats._numerics.arrays import Floats

LEAST_CLICKS = 30
MOST_FOUND_TILES = 40
# How far from a tile's centre a rounded click may lie, in tiles.
MOST_OFFSET = 0.1
# How far beyond reach a tile's centre may lie, in tiles, so that a reach of 1.4 takes in the diagonal.
TILE_SLACK = 0.02
# From a bound to the centre of the outer tile, in tiles: bounds (0, 7) or (−0.5, 7.5) for eight tiles.
MARGINS = (0.0, 0.5)
# A lattice counts as found if values scattered at random would fit one this well at most this often.
MOST_COINCIDENCE = 0.01
# Offsets below this many tiles are floating-point error.
EXACT = 1e-5


def nearest_tiles(unit: Floats, tiles: int, margin: float) -> tuple[Floats, Floats]:
    """Each position's nearest tile, from 0, and its offset from that tile's centre, in tiles."""
    place = unit * (tiles - 1 + 2 * margin) - margin
    nearest = np.rint(place).clip(0, tiles - 1)
    return nearest, np.abs(place - nearest)


def best_margin(unit: Floats, tiles: int) -> float:
    """The margin with which positions lie closest to the centres of this many tiles."""
    return min(MARGINS, key=lambda margin: np.nansum(nearest_tiles(unit, tiles, margin)[1]))


def find_tiles(unit: Floats) -> tuple[int, float] | None:
    """The even lattice that holds all positions on one axis, as (tiles, margin), if there is one.

    k scattered values all lie within d tiles of a lattice's points with probability (2d)^k. The lattice
    with the least such probability wins, and the coarsest among equals. So a few favourite spots on a
    continuous field make no board, while many tiles are still found after coarse rounding.
    """
    most_values = 10 * MOST_FOUND_TILES
    # The first clicks of a continuous field settle it, which spares sorting them all.
    if len(np.unique(unit[: 5 * most_values])) > most_values:
        return None
    distinct = np.unique(unit)
    if len(distinct) > most_values:
        return None
    lattices = [(tiles, margin) for tiles in range(2, MOST_FOUND_TILES + 1) for margin in MARGINS]
    found, least = None, MOST_COINCIDENCE / len(lattices)
    for lattice in lattices:
        nearest, offsets = nearest_tiles(distinct, *lattice)
        if offsets.max() > MOST_OFFSET or (clicked := len(np.unique(nearest))) < 2:
            continue
        probability = (2 * max(offsets.max(), EXACT)) ** clicked
        if probability < least:
            found, least = lattice, probability
    return found
