"""Each player's peak under a normal prior. A learner can give several, so all that are found are followed."""

import zlib
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.moments import ImportanceDraws, points_from
from decisionstats._numerics.choice.newton import Evaluate, Peaks, find_peaks, log_prior, times, uphill
from decisionstats.choice.fitting.batches import NO_FOLD, Batch
from decisionstats.choice.parameters import Space
from decisionstats.choice.scoring import ChoiceRule

# In standard units, like all that follows.
STARTS = (0.0, -1.0, 1.0)
LONGEST_STEP = 1.0
# Near enough to a peak, in log-likelihood, to tell which one it is.
ROUGHLY = 0.1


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


def starts(rule: ChoiceRule, space: Space, size: int) -> Floats:
    """(start, parameter): the weak priors' means, with the learner's first parameter also below and above."""
    learnt = [place for place, name in enumerate(space.free) if name not in (*rule.terms.names, "lapse")]
    points = np.zeros((len(STARTS) if learnt else 1, size))
    if learnt:
        points[:, learnt[0]] = STARTS
    return points


def fit_weights(evaluate: Evaluate, start: Floats) -> Floats:
    """Rough weights for each start, where `evaluate` has no derivatives in the other parameters.

    With all weights at 0 a learner has no effect, so it could only drift from its start.
    """
    return find_peaks(evaluate, start, start, np.eye(start.shape[1]), ROUGHLY, LONGEST_STEP).parameters


def seed(batch: Batch, space: Space) -> Floats:
    """(player, start, parameter) points from which to climb."""
    scorer, count = batch.scorer(), len(batch.games.first_game) - 1
    points = starts(batch.rule, space, len(space.free) * batch.within.shape[1])
    player = np.repeat(np.arange(count), len(points))

    def evaluate(rows: Ints, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        return batch.derivatives(scorer, space, player[rows], np.full(len(rows), NO_FOLD), parameters, True)

    return fit_weights(evaluate, np.tile(points, (count, 1))).reshape(count, *points.shape)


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

    def rise(fold: Ints, player: Ints, origin: Floats | Peaks, enough: float) -> Tries:
        def evaluate(rows: Ints, parameters: Floats) -> tuple[Floats, Floats, Floats]:
            return batch.derivatives(scorer, space, player[rows], folds[fold[rows]], parameters, False)

        mean, precision = means[fold, player], precisions[fold]
        peaks = find_peaks(evaluate, origin, mean, precision, enough, LONGEST_STEP)
        return _distinct(Tries(fold, player, peaks), mean, precision)

    if not isinstance(start, Tries):
        fold, player, which = np.indices((len(folds), *start.shape[:2])).reshape(3, -1)
        start = rise(fold, player, start[player, which], max(ROUGHLY, tolerance))
    return rise(*start, tolerance)


def _distinct(tries: Tries, mean: Floats, precision: Floats) -> Tries:
    """Sorted, and without the climbs that are heading for the same peak as a higher one."""
    peaks = tries.peaks
    curvature = peaks.information + precision
    heading = peaks.parameters + uphill(peaks.gradient - times(precision, peaks.parameters - mean), curvature)
    order = np.lexsort(
        (-peaks.loglik - log_prior(peaks.parameters, mean, precision), tries.player, tries.fold)
    )
    is_new = np.ones(len(order), bool)
    for lag in range(1, len(STARTS)):
        higher, lower = order[:-lag], order[lag:]
        gap = heading[higher] - heading[lower]
        is_close = np.abs((times(curvature[higher], gap) * gap).sum(axis=1)) < 0.5
        is_close &= np.abs(gap).max(axis=1, initial=0) < 0.25
        is_new[lag:] &= ~(
            is_close
            & (tries.player[higher] == tries.player[lower])
            & (tries.fold[higher] == tries.fold[lower])
        )
    return tries.take(order[is_new])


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
    logliks = batch.scorer().logliks(game, values).reshape(-1, 2 * pairs)
    return ImportanceDraws(seeds, means, covariances, np.add.reduceat(logliks, games.first_game[:-1]))
