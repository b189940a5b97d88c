"""Games laid end to end, and what had happened before each of their decisions."""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import nearest_candidates
from decisionstats._numerics.choice.options import COLUMNS, best_after, option_columns
from decisionstats._numerics.compiled import as_int, compiled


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


def earlier_scores(first_click: Ints, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The best, the mean and the SD (over n) of the game's scores before each click. With none: NaN, 0, 0."""
    best, means, sds = np.empty((3, len(scores)))
    _follow_scores(first_click, scores, best, means, sds)
    return best, means, sds


@compiled
def _follow_scores(first_click: Ints, scores: Floats, best: Floats, means: Floats, sds: Floats) -> None:
    """Welford's updates: mean += (y − mean) / n, and squares += (y − old mean)(y − new mean)."""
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


def decision_columns(plays: PlayedGames, centres: Floats, cell_widths: Floats, wanted: Ints) -> Floats:
    """The `wanted` option columns, as (column, decision, option). The other arguments have a row a game.

    Where the options move with each click, an earlier click has visited the nearest one within a cell's
    width; elsewhere that width is 0.
    """
    m = plays.points.shape[2]
    columns = np.empty((len(wanted), len(plays.earlier), m))
    visits = np.empty((0, 0), np.int64)
    if cell_widths.any():
        visits = np.empty((len(plays.points), plays.earlier.max(initial=0)), np.int64)
    for game in np.flatnonzero(cell_widths):
        for decision in range(*plays.first_decision[game : game + 2]):
            point_set, earlier = plays.point_set[decision], plays.earlier[decision]
            clicks = plays.clicks[plays.first_click[game] :][:earlier]
            nearest, distances = nearest_candidates(plays.points[point_set], clicks)
            visits[point_set, :earlier] = np.where(distances > cell_widths[game], -1, nearest)
    _fill_columns(plays, centres, cell_widths > 0, visits, wanted, np.empty((len(COLUMNS), m)), columns)
    return columns


@compiled
def _fill_columns(
    plays: PlayedGames,
    centres: Floats,
    moves: Bools,
    visits: Ints,
    wanted: Ints,
    out: Floats,
    columns: Floats,
) -> None:
    """In a game whose options move, `visits` (set of points, click) stands for the clicks' cells."""
    for game in range(len(plays.first_click) - 1):
        first = plays.first_click[game]
        clicks, cells, scores = plays.clicks[first:], plays.cells[first:], plays.scores[first:]
        seen, best, centre = as_int(0), as_int(-1), centres[game:]
        for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
            point_set, earlier, known = plays.point_set[decision], plays.earlier[decision], seen
            for click in range(seen, earlier):
                best = best_after(scores, best, click)
            seen = earlier
            if moves[game]:
                known, cells = as_int(0), visits[point_set]
            option_columns(plays.points[point_set], clicks, cells, known, earlier, best, centre, out)
            for column in range(len(wanted)):
                source = wanted[column]
                for point in range(out.shape[1]):
                    columns[column, decision, point] = out[source, point]
