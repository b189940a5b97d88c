"""Each player's peak under a normal prior. A learner can give several, so all that are found are followed."""

import zlib
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.moments import ImportanceDraws, points_from
from decisionstats._numerics.choice.newton import Evaluate, Peaks, find_peaks, log_prior
from decisionstats.choice.fitting.batches import NO_FOLD, Batch
from decisionstats.choice.parameters import Space
from decisionstats.choice.scoring import ChoiceRule

# In standard units, like all that follows. A second peak lies most often at a very long length-scale.
STARTS = (0.0, -1.0, 1.0, 2.5)
LONGEST_STEP = 1.0
# Near enough to the best weights, in log-likelihood, to start from.
ROUGHLY = 0.5
# Two climbs whose learners' first parameters come this close are on the same hill.
SAME_HILL = 0.15
FAR_BELOW = 10.0  # in log-likelihood


class Tries(NamedTuple):
    """The peaks of a batch's players, by fold and then player, the highest first."""

    fold: Ints
    player: Ints
    peaks: Peaks

    def take(self, rows: Ints | Bools) -> "Tries":
        """Only these."""
        return Tries(self.fold[rows], self.player[rows], self.peaks.take(rows))

    def highest(self) -> Peaks:
        """One for each fold and player."""
        return self.peaks.take(
            (np.diff(self.fold, prepend=-2) != 0) | (np.diff(self.player, prepend=-1) != 0)
        )


def _varied(rule: ChoiceRule, space: Space) -> int | None:
    """The place of the parameter that has several starts: the learner's first."""
    learnt = [place for place, name in enumerate(space.free) if name not in (*rule.terms.names, "lapse")]
    return learnt[0] if learnt else None


def fit_starts(evaluate: Evaluate, rule: ChoiceRule, space: Space, decisions: Ints, size: int) -> Floats:
    """(problem, start, parameter): rough weights at each of `STARTS`, for problems of so many `decisions`.

    `evaluate` has derivatives in the weights alone. With all weights at 0 a learner has no effect, so its
    parameters could only drift.
    """

    def fit_weights(problem: Ints, start: Floats) -> Floats:
        def damped(rows: Ints, parameters: Floats) -> tuple[Floats, Floats, Floats]:
            # Far from its peak, a rare column's curvature is so small that Newton's step overshoots
            # many times over. Adding gradient² / n, as the outer product of scores would, prevents that.
            loglik, gradient, information = evaluate(problem[rows], parameters)
            damping = gradient**2 / decisions[problem[rows], None]
            return loglik, gradient, information + damping[:, :, None] * np.eye(size)

        mean = np.where(is_varied, start, 0)
        return find_peaks(damped, start, mean, np.eye(size), ROUGHLY, LONGEST_STEP).parameters

    count, varied = len(decisions), _varied(rule, space)
    is_varied = np.arange(size) == varied
    first = fit_weights(np.arange(count), np.zeros((count, size)))[:, None]
    if varied is None:
        return first
    others = np.where(is_varied, np.array(STARTS[1:])[:, None], first)
    fitted = fit_weights(np.arange(count).repeat(len(STARTS) - 1), others.reshape(-1, size))
    return np.concatenate([first, fitted.reshape(others.shape)], axis=1)


def seed(batch: Batch, space: Space) -> Floats:
    """(player, start, parameter) points from which to climb."""
    scorer = batch.scorer()

    def evaluate(players: Ints, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        return batch.derivatives(scorer, space, players, np.full(len(players), NO_FOLD), parameters, True)

    decisions = np.diff(scorer.decisions.first[batch.games.first_game])
    return fit_starts(evaluate, batch.rule, space, decisions, len(space.free) * batch.within.shape[1])


def climb(
    batch: Batch,
    start: Floats | Tries,
    means: Floats,
    space: Space,
    folds: Ints,
    precisions: Floats,
    tolerance: float,
) -> Tries:
    """The peaks under each fold's prior, from seeds or earlier peaks. `means` is (fold, player, …)."""
    scorer = batch.scorer()
    if not isinstance(start, Tries):
        fold, player, which = np.indices((len(folds), *start.shape[:2])).reshape(3, -1)
        points, same = start[player, which], player * start.shape[1] + which
        found = batch.derivatives(scorer, space, player, folds[fold], points, same=same)
        start = Tries(fold, player, Peaks(points, *found, np.zeros(len(points), bool)))
    fold, player, origin = start

    def evaluate(rows: Ints, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        return batch.derivatives(scorer, space, player[rows], folds[fold[rows]], parameters)

    mean, precision = means[fold, player], precisions[fold]
    rivals = _Rivals(fold * means.shape[1] + player, _varied(batch.rule, space))
    peaks = find_peaks(evaluate, origin, mean, precision, tolerance, LONGEST_STEP, rivals.give_up)
    order = np.lexsort((-peaks.loglik - log_prior(peaks.parameters, mean, precision), player, fold))
    return Tries(fold, player, peaks).take(order[~rivals.gave_up[order]])


class _Rivals:
    """The climbs of one player in one fold, which share an `owner` and lie side by side.

    Peaks differ in the `varied` parameter. A climb that would meet a higher one within half of its next step
    could only follow it, and is given up. So is an outer one that heads for a climb far above it. That
    spares about a third of the time; `python -m benchmarks.choice peaks` counts the peaks that are missed.
    """

    def __init__(self, owner: Ints, varied: int | None) -> None:
        own = np.arange(len(owner))[:, None]
        beside = (own + np.arange(1 - len(STARTS), len(STARTS))).clip(0, len(owner) - 1)
        self.rivals = np.where(owner[beside] == owner[own], beside, own)
        self.varied, self.gave_up = varied, np.zeros(len(owner), bool)

    def give_up(self, rows: Ints, trial: Floats, points: Floats, heights: Floats) -> Bools:
        if self.varied is None:
            return self.gave_up[rows]
        own, rivals = rows[:, None], self.rivals[rows]
        here, there = points[own, self.varied], points[rivals, self.varied]
        halfway, lead = (here + trial[:, [self.varied]]) / 2, heights[rivals] - heights[own]
        is_higher = (lead > 0) | ((lead == 0) & (rivals < own))
        low, high = np.minimum(here, halfway) - SAME_HILL, np.maximum(here, halfway) + SAME_HILL
        meets = is_higher & (low < there) & (there < high)
        heads_inward = (np.abs(there) < np.abs(here)) & ((halfway - here) * (there - here) > 0)
        self.gave_up[rows] = (meets | (heads_inward & (lead > FAR_BELOW))).any(axis=1)
        return self.gave_up[rows]


def derivatives_at(
    batch: Batch, points: Floats, space: Space, folds: Ints, weights_only: bool = False
) -> Peaks:
    """Each player's log-likelihood and its derivatives at (point, player, parameter), with a fold a point."""
    point, player = np.indices(points.shape[:2]).reshape(2, -1)
    found = batch.derivatives(
        batch.scorer(), space, player, folds[point], points[point, player], weights_only
    )
    loglik, gradient, information = (part.reshape(*points.shape[:2], *part.shape[1:]) for part in found)
    return Peaks(points, loglik, gradient, information, np.isfinite(loglik))


def draw(batch: Batch, means: Floats, covariances: Floats, space: Space, pairs: int) -> ImportanceDraws:
    """Score points around each player. Each one's own choices seed them, so names and order do not."""
    games = batch.games
    choices = np.split(games.cells, games.first_click[games.first_game[1:-1]])
    seeds = [zlib.crc32(own.tobytes()) for own in choices]
    points = points_from(seeds, means, covariances, pairs)[0]
    game, point = np.divmod(np.arange(len(games.player_of) * 2 * pairs), 2 * pairs)
    values = space.values(batch.in_games(game, points[games.player_of[game], point]))
    logliks = batch.scorer().score(game, [values], derivatives=False).loglik.reshape(-1, 2 * pairs)
    return ImportanceDraws(seeds, means, covariances, np.add.reduceat(logliks, games.first_game[:-1]))
