"""How far a candidate departs from what the player did at the same click of their other games.

A routine, such as a sweep, ties each click to a place or a move, which no style of moving describes.
For click n of another game x′, a candidate c departs from it in three ways:

    place    ‖c − x′ₙ‖
    move     ‖(c − xₙ₋₁) − (x′ₙ − x′ₙ₋₁)‖
    shape    √Σⱼ wⱼ (‖c − xⱼ‖ − ‖x′ₙ − x′ⱼ‖)², over the earlier clicks j

The last holds however the routine is turned or mirrored. Its weights sum to 1, with wⱼ ∝ 1/(vⱼ + h²/4)²,
where vⱼ is the variance of ‖x′ₙ − x′ⱼ‖ over the other games. Each departure is the least over those games.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.pareto.habit import TwinDecisions

WAYS = 3
PLACE, MOVE, SHAPE = range(WAYS)
MOST_OTHER_GAMES = 12


@fused
def _other_games(clicks: Floats, game: int, click: int) -> Ints:
    """The games that come next, wrapping around, and have this click."""
    others, count = np.empty(MOST_OTHER_GAMES, np.int64), 0
    for ahead in range(1, len(clicks)):
        other = (game + ahead) % len(clicks)
        if count < MOST_OTHER_GAMES and not math.isnan(clicks[other, click, 0]):
            others[count] = other
            count += 1
    return others[:count]


@fused
def _usual_shape(clicks: Floats, others: Ints, n: int, h: float) -> tuple[Floats, Floats]:
    """‖x′ₙ − x′ⱼ‖ by (other game, j), and the weights wⱼ."""
    gaps, weights, total_weight = np.empty((len(others), n)), np.empty(n), 0.0
    for j in range(n):
        mean = mean_square = 0.0
        for place, other in enumerate(others):
            square = 0.0
            for axis in range(clicks.shape[2]):
                square += (clicks[other, n, axis] - clicks[other, j, axis]) ** 2
            gaps[place, j] = math.sqrt(square)
            mean += gaps[place, j] / len(others)
            mean_square += square / len(others)
        weights[j] = 1 / (mean_square - mean**2 + h**2 / 4) ** 2
        total_weight += weights[j]
    for j in range(n):
        weights[j] /= total_weight
    return gaps, weights


@fused
def departures(decisions: TwinDecisions) -> Floats:
    """(way, decision, candidate) departures plus h; just h where no other game lasts as long."""
    clicks, (_, axes, m) = decisions.clicks, decisions.points.shape
    least, squares = np.zeros((WAYS, len(decisions.game), m)), np.empty((WAYS, m))
    for at in range(len(decisions.game)):
        game, n, points = decisions.game[at], decisions.earlier[at], decisions.points[decisions.layout[at]]
        h, others = decisions.cell_width[game], _other_games(clicks, game, n)
        gaps, weights = _usual_shape(clicks, others, n, h)
        own_gaps = np.zeros((n, m))
        for j in range(n):
            for axis in range(axes):
                for i in range(m):
                    own_gaps[j, i] += (points[axis, i] - clicks[game, j, axis]) ** 2
            for i in range(m):
                own_gaps[j, i] = math.sqrt(own_gaps[j, i])

        for place, other in enumerate(others):
            squares.fill(0.0)
            for axis in range(axes):
                same_place = clicks[other, n, axis]
                same_move = clicks[game, n - 1, axis] + same_place - clicks[other, n - 1, axis]
                for i in range(m):
                    squares[PLACE, i] += (points[axis, i] - same_place) ** 2
                    squares[MOVE, i] += (points[axis, i] - same_move) ** 2
            for j in range(n):
                for i in range(m):
                    squares[SHAPE, i] += weights[j] * (own_gaps[j, i] - gaps[place, j]) ** 2
            for way in range(WAYS):
                for i in range(m):
                    if place == 0 or squares[way, i] < least[way, at, i]:
                        least[way, at, i] = squares[way, i]
        for way in range(WAYS):
            for i in range(m):
                least[way, at, i] = math.sqrt(least[way, at, i]) + h
    return least
