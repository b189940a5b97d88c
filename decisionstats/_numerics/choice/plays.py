"""Games laid end to end, and what had happened before each of their decisions."""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.candidates import nearest_candidates
from decisionstats._numerics.choice.options import COLUMNS, best_after, option_columns
from decisionstats._numerics.compiled import as_bool, as_int, compiled


class PlayedGames(NamedTuple):
    """Coordinates are in the unit of `step`. A bandit has no axes."""

    first_click: Ints  # each game's, then the count of all
    clicks: Floats  # (click, axis)
    cells: Ints  # the option that each click chose
    scores: Floats  # higher is better; NaN where none was seen
    first_decision: Ints  # each game's, then the count of all
    earlier: Ints  # the clicks of its game that precede each decision
    shift: Floats  # at each decision a learner sees (score − shift) · scale
    scale: Floats
    points: Floats  # (set, axis, option)
    point_set: Ints  # each decision's


@compiled
def earlier_scores(first_click: Ints, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The best, the mean and the SD (over n) of the game's scores before each click. With none: NaN, 0, 0."""
    best, means, sds = np.empty(len(scores)), np.empty(len(scores)), np.empty(len(scores))
    for game in range(len(first_click) - 1):
        top, seen, mean, squares = math.nan, 0, 0.0, 0.0
        for click in range(first_click[game], first_click[game + 1]):
            best[click], means[click], sds[click] = top, mean, math.sqrt(squares / max(seen, 1))
            score = scores[click]
            if not math.isnan(score):
                top = score if seen == 0 else max(top, score)
                seen += 1
                gap = score - mean
                mean += gap / seen
                squares += gap * (score - mean)
    return best, means, sds


@compiled
def decision_columns(plays: PlayedGames, centres: Floats, cell_widths: Floats, wanted: Ints) -> Floats:
    """The `wanted` option columns, as (column, decision, option). The other arguments have a row a game.

    Where the options move with each click, an earlier click has visited the nearest one within a cell's
    width; elsewhere that width is 0.
    """
    m = plays.points.shape[2]
    columns, out = np.empty((len(wanted), len(plays.earlier), m)), np.empty((len(COLUMNS), m))
    for game in range(len(plays.first_click) - 1):
        first, end = plays.first_click[game], plays.first_click[game + 1]
        clicks, cells, scores = plays.clicks[first:end], plays.cells[first:end], plays.scores[first:end]
        seen, best, centre = as_int(0), as_int(-1), centres[game : game + 1]
        for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
            points, earlier, known = plays.points[plays.point_set[decision]], plays.earlier[decision], seen
            for click in range(seen, earlier):
                best = best_after(scores, best, click)
            seen = earlier
            if cell_widths[game] > 0:
                known = as_int(0)
                cells, distances = nearest_candidates(points, clicks[:earlier])
                for click in range(earlier):
                    if distances[click] > cell_widths[game]:
                        cells[click] = -1
            option_columns(points, clicks, cells, known, earlier, best, centre, as_bool(False), out)
            for column in range(len(wanted)):
                source, target = out[wanted[column]], columns[column, decision]
                for point in range(m):
                    target[point] = source[point]
    return columns
