"""How a player moves, as features of each candidate that use the path alone and no score.

With h a cell's width and t = ln(earlier clicks / 10), the features are

    ln(step + h)    step    ln(nearest + h)    nearest    z    (distance from the centre)²    wall
    cos(turn)    repeat    visited    t·ln(step + h)    t·step    t·ln(nearest + h)

where z is the label's remoteness, and wall counts the axes on which the candidate lies within h of a wall.
"""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice import options
from decisionstats._numerics.choice.options import option_columns
from decisionstats._numerics.compiled import as_int, fused
from decisionstats._numerics.elementary import log
from decisionstats._numerics.pareto.objectives import add_crowding, remoteness

FEATURES = 13
LOG_STEP, STEP, LOG_NEAREST, NEAREST, REMOTENESS, OFF_CENTRE, WALL, TURN, REPEAT, VISITED = range(10)
LATE_LOG_STEP, LATE_STEP, LATE_LOG_NEAREST = range(10, FEATURES)
_COPIED = (
    (STEP, options.STEP),
    (NEAREST, options.NEAREST),
    (TURN, options.TURN),
    (REPEAT, options.REPEAT),
    (VISITED, options.VISITED),
)
_TIMED = ((LATE_LOG_STEP, LOG_STEP), (LATE_STEP, STEP), (LATE_LOG_NEAREST, LOG_NEAREST))


class TwinDecisions(NamedTuple):
    """Some of one player's decisions. Those with the same game and candidates share a layout."""

    clicks: Floats  # (game, click, axis), padded with NaN
    cell_width: Floats  # (game,)
    points: Floats  # (layout, axis, candidate)
    cells: Ints  # (layout, click): the candidate that each click counts as, or −1
    game: Ints  # (decision,), like the next three
    earlier: Ints  # the number of clicks before it
    layout: Ints
    chosen: Ints
    offered: Bools  # (decision, candidate)


@fused
def _count_walls(points: Floats, h: float) -> Floats:
    walls = np.zeros(points.shape[1])
    for axis in range(len(points)):
        for i in range(len(walls)):
            if min(points[axis, i], 1 - points[axis, i]) < h:
                walls[i] += 1
    return walls


@fused
def fill_habit_features(decisions: TwinDecisions, features: Floats) -> None:
    """Fill the first `FEATURES` rows of (feature, decision, candidate)."""
    _, axes, m = decisions.points.shape
    columns, crowding, walls = np.empty((len(options.COLUMNS), m)), np.empty(m), np.empty(m)
    centre, unit_widths = np.full((1, axes), 0.5), np.ones(axes)
    known = as_int(0)  # the clicks that `columns` and `crowding` have taken in
    for at in range(len(decisions.game)):
        game, layout, earlier = decisions.game[at], decisions.layout[at], decisions.earlier[at]
        points, clicks, h = decisions.points[layout], decisions.clicks[game], decisions.cell_width[game]
        if at == 0 or layout != decisions.layout[at - 1]:
            known, crowding, walls = as_int(0), np.zeros(m), _count_walls(points, h)
        cells, no_best = decisions.cells[layout], as_int(-1)
        option_columns(points, clicks, cells, known, earlier, no_best, centre, columns)
        add_crowding(clicks[known:earlier], points, unit_widths, crowding)
        known = earlier

        # One short loop a feature, because each then vectorises.
        for feature, column in _COPIED:
            for i in range(m):
                features[feature, at, i] = columns[column, i]
        for i in range(m):
            features[LOG_STEP, at, i] = log(columns[options.STEP, i] + h)
        for i in range(m):
            features[LOG_NEAREST, at, i] = log(columns[options.NEAREST, i] + h)
        remoteness(crowding, features[REMOTENESS, at])
        for i in range(m):
            features[OFF_CENTRE, at, i] = columns[options.FROM_CENTRE, i] ** 2
        for i in range(m):
            features[WALL, at, i] = walls[i]
        t = math.log(earlier / 10)
        for late, plain in _TIMED:
            for i in range(m):
                features[late, at, i] = t * features[plain, at, i]
