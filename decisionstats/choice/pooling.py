"""The three poolings. Each fits all the data, or every fold of a cross-validation at once.

Parameters are in standard units, and a player has one set for each column of `within`. `x` is the players'
standard `between` matrix, so the population's means are x · coefficients.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice import population
from decisionstats._numerics.choice.moments import corrected, fewest_pairs, pair_count, posterior_moments
from decisionstats._numerics.choice.newton import (
    Peaks,
    find_peaks,
    log_prior,
    positive_inverse,
    times,
    uphill,
)
from decisionstats._numerics.choice.widening import error_from_widening, learn_widening
from decisionstats.choice import peaks
from decisionstats.choice.batches import NO_FOLD, Batch, Workers
from decisionstats.choice.parameters import Space
from decisionstats.errors import DataError, Keyword

POOLINGS = ("partial", "none", "complete")
ALL_DATA = np.array([NO_FOLD])
# Maximum likelihood keeps this much of the prior, so that a direction without information is still solved.
NO_PRIOR = 1e-12
# What one more Newton step may promise: in the end, in a fold, and while the population still moves.
EXACT, HELD_OUT, ON_THE_WAY = 1e-11, 1e-3, 1e-2
# The population has settled when a round moves no mean, and no SD, by this many SDs over players.
SETTLED = 0.01
# Points are drawn and scored anew once it has moved by this many.
REDRAW = 0.25
# Rounds of Laplace and EM: in a fold, and before smoothing. More would only drift along a flat ridge.
FOLD_ROUNDS, FIRST_ROUNDS, MOST_SMOOTHINGS = 12, 4, 25
# Updates of the population in a round. Late rounds make one, which stops a swing between two states.
UPDATES, EARLY_ROUNDS = 6, 8


class PooledEstimates(NamedTuple):
    """A fit to all the data. The coefficients' error is `bread` · (Σ xᵢ ⊗ `scores`ᵢ + the prior's part)."""

    coefficients: Floats  # (column of x, parameter)
    spread: Floats  # the covariance over players
    players: Floats  # (player, parameter)
    player_covariances: Floats
    scores: Floats  # (player, parameter)
    bread: Floats
    prior_weight: float
    converged: Bools  # for each player
    settled: bool
    seeds: Floats
    spread_error: Floats | None = None  # with partial pooling, the part due to estimating `spread`


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise DataError(
            "The data cannot tell this model's parameters apart. Fix one, as in ",
            *(Keyword("fixed", {"lapse": 0.02}), ", use fewer terms, or keep the default priors."),
        ) from error


@dataclass(frozen=True, eq=False)
class Fitter:
    """The players, and how to fit them."""

    batches: list[Batch]
    space: Space
    x: Floats
    pooling: str
    prior: bool
    workers: Workers

    @property
    def size(self) -> int:
        """A player's parameters."""
        return len(self.space.free) * self.batches[0].within.shape[1]

    @property
    def prior_weight(self) -> float:
        """The precision of the weak priors."""
        return 1.0 if self.prior else NO_PRIOR

    @_explaining_failure()
    def fit(self) -> PooledEstimates:
        """To all the data."""
        if self.pooling == "complete":
            return self._complete()
        seeds = np.concatenate(
            self.workers.map(partial(peaks.seed, space=self.space), self.batches, what="Starting")
        )
        return self._partial(seeds) if self.pooling == "partial" else self._none(seeds)

    @_explaining_failure()
    def fit_folds(self, count: int, whole: PooledEstimates) -> Floats:
        """(fold, player, parameter), each without its fold's games. `whole` only says where to start."""
        folds = np.arange(count)
        if self.pooling == "complete":
            return self.x @ self._shared_peaks(folds, whole.seeds).parameters.reshape(
                count, self.x.shape[1], self.size
            )
        # A learner can have several peaks, and those of all the data would tell a fold which one suits its
        # held-out games: that adds up to 0.002 to the pseudo-R². So only other models start from their peak.
        seeds = whole.players[:, None] if whole.seeds.shape[1] == 1 and self.prior else whole.seeds
        if self.pooling == "partial":
            normals = [population.Normal.alike(whole.coefficients, whole.spread)] * count
            tries, normals = self._alternate(folds, self._by_batch(seeds), normals, FOLD_ROUNDS)
            found = self._highest(self._climb_under(tries, folds, normals, HELD_OUT), count)
            return _one_step_on(found, *self._priors(normals))
        found = self._alone(folds, seeds, HELD_OUT)
        players = _one_step_on(found, *self._weak_priors(count))
        for parameters, has_games in zip(players, found.loglik != 0, strict=True):
            typical = np.linalg.lstsq(self.x[has_games], parameters[has_games])[0]
            parameters[~has_games] = self.x[~has_games] @ typical
        return players

    def _by_batch(self, values: Floats, axis: int = 0) -> list:
        return np.split(values, [batch.players.start for batch in self.batches[1:]], axis=axis)

    def _climb(self, starts: list, folds: Ints, means: Floats, precisions: Floats, tolerance: float) -> list:
        work = partial(peaks.climb, space=self.space, folds=folds, precisions=precisions, tolerance=tolerance)
        return self.workers.map(work, self.batches, starts, self._by_batch(means, 1), what="Fitting players")

    def _highest(self, tries: list[peaks.Tries], folds: int) -> Peaks:
        """Every part with the leading axes (fold, player)."""
        by_part = zip(*(own.highest() for own in tries), strict=True)
        return Peaks(
            *(
                np.concatenate(
                    [own.reshape(folds, len(own) // folds, *own.shape[1:]) for own in parts], axis=1
                )
                for parts in by_part
            )
        )

    # No pooling

    def _weak_priors(self, folds: int) -> tuple[Floats, Floats]:
        precisions = np.tile(self.prior_weight * np.eye(self.size), (folds, 1, 1))
        return np.zeros((folds, len(self.x), self.size)), precisions

    def _alone(self, folds: Ints, seeds: Floats, tolerance: float) -> Peaks:
        tries = self._climb(self._by_batch(seeds), folds, *self._weak_priors(len(folds)), tolerance)
        return self._highest(tries, len(folds))

    def _none(self, seeds: Floats) -> PooledEstimates:
        """The population is described afterwards, by least squares on the players' estimates."""
        found, (players, columns) = self._alone(ALL_DATA, seeds, EXACT).take(0), self.x.shape
        covariances = positive_inverse(found.information + self.prior_weight * np.eye(self.size))
        inverse = np.linalg.inv(self.x.T @ self.x)
        coefficients = inverse @ self.x.T @ found.parameters
        residuals = found.parameters - self.x @ coefficients
        return PooledEstimates(
            coefficients=coefficients,
            spread=residuals.T @ residuals / (players - columns),
            players=found.parameters,
            player_covariances=covariances,
            scores=residuals,
            bread=np.kron(inverse, np.eye(self.size)),
            prior_weight=0.0,
            converged=found.converged,
            settled=True,
            seeds=seeds,
        )

    # Partial pooling

    def _priors(self, normals: list[population.Normal]) -> tuple[Floats, Floats]:
        means = self.x @ np.array([normal.coefficients for normal in normals])
        precisions = np.linalg.inv([normal.covariance for normal in normals]).astype(float, copy=False)
        return means, precisions

    def _climb_under(
        self, starts: list, folds: Ints, normals: list[population.Normal], tolerance: float
    ) -> list:
        return self._climb(starts, folds, *self._priors(normals), tolerance)

    def _alternate(
        self, folds: Ints, tries: list, normals: list[population.Normal], rounds: int
    ) -> tuple[list, list[population.Normal]]:
        """Laplace and EM: the players' peaks under the population, then the population given those."""
        normals, moving = list(normals), list(range(len(folds)))
        for done in range(rounds):
            updates = UPDATES if done < EARLY_ROUNDS else 1
            tries = self._climb_under(tries, folds, normals, ON_THE_WAY)
            found = self._highest(tries, len(folds))
            for fold in list(moving):
                own, before = found.take(fold), normals[fold]
                players = population.Quadratics(
                    own.parameters, own.gradient, own.information, before.coefficients if done else None
                )
                normals[fold] = population.learn_population(players, self.x, before, SETTLED, updates)
                if _moved(before, normals[fold]) < SETTLED:
                    moving.remove(fold)
            if not moving:
                break
        return tries, normals

    def _smooth(
        self, found: Peaks, normal: population.Normal
    ) -> tuple[population.Normal, population.Solution, Floats, bool]:
        """Replace each player's peak and curvature by the posterior's own mean and covariance.

        A peak is off centre where the likelihood is skewed, as a lapse's or a large weight's is. That bias
        does not shrink with more players, and so would outgrow the intervals. Here groups may also differ in
        their SDs. The third result is the error that the means gain from the estimated spread.
        """
        exact = population.Quadratics(
            found.parameters, found.gradient, found.information, normal.coefficients
        )
        solution = population.solve(exact, self.x, normal)
        pairs = pair_count(
            self.size, sum(len(own.games.cells) * own.games.task.n_options for own in self.batches)
        )
        share, step, drawn_under = 1.0, np.zeros(normal.coefficients.shape), normal
        for done in range(MOST_SMOOTHINGS):
            # The first few points lie around the peaks, and only say where to put the second.
            if done < 2 or _moved(drawn_under, normal) > REDRAW:
                draw = partial(peaks.draw, space=self.space, pairs=pairs if done else fewest_pairs(self.size))
                around = map(self._by_batch, (solution.player_means, solution.player_covariances))
                draws, drawn_under = self.workers.map(draw, self.batches, *around, what="Refining"), normal
            weigh = partial(posterior_moments, normal=normal)
            by_batch = self.workers.map(weigh, draws, self._by_batch(self.x), what="Refining")
            means = np.concatenate([own.means for own in by_batch])
            covariances = np.concatenate([own.covariances for own in by_batch])
            players = corrected(exact, means, covariances, self.x, normal, draws[0].logliks.shape[1] // 2)
            before = normal
            widening, of_widening = learn_widening(population.solve(players, self.x, normal), self.x, normal)
            aim = population.learn_population(players, self.x, normal._replace(widening=widening), SETTLED, 2)
            normal = population.Normal(
                *(old + share * (new - old) for old, new in zip(before, aim, strict=True))
            )
            solution = population.solve(players, self.x, normal, normal.coefficients)
            if settled := done > 0 and _moved(before, normal) < 3 * SETTLED:
                break
            last_step, step = step, normal.coefficients - before.coefficients
            if done > 0 and ((step * last_step).sum() < 0 or done >= EARLY_ROUNDS):
                share *= 0.75  # shorter steps stop a swing
        skews = np.sum([own.skews for own in by_batch], axis=0)
        error = population.error_from_spread(solution, self.x, normal, skews)
        error += error_from_widening(of_widening, self.x, np.concatenate([own.own_skews for own in by_batch]))
        return normal, solution, error, settled

    def _partial(self, seeds: Floats) -> PooledEstimates:
        weak = population.Normal.alike(np.zeros((self.x.shape[1], self.size)), np.eye(self.size))
        tries, (normal,) = self._alternate(ALL_DATA, self._by_batch(seeds), [weak], FIRST_ROUNDS)
        normal, solution, spread_error, settled = self._smooth(self._highest(tries, 1).take(0), normal)
        found = self._highest(self._climb_under(tries, ALL_DATA, [normal], EXACT), 1).take(0)
        precision = np.linalg.inv(normal.covariance)
        return PooledEstimates(
            coefficients=normal.coefficients,
            spread=normal.covariance,
            players=found.parameters,
            player_covariances=positive_inverse(found.information + precision),
            scores=solution.scores,
            bread=solution.uncertainty,
            prior_weight=1.0,
            spread_error=spread_error,
            converged=found.converged,
            settled=settled,
            seeds=seeds,
        )

    # Complete pooling

    def _players_at(self, coefficients: Floats, folds: Ints, weights_only: bool = False) -> list[Peaks]:
        points = self.x @ coefficients.reshape(len(folds), self.x.shape[1], self.size)
        work = partial(peaks.derivatives_at, space=self.space, folds=folds, weights_only=weights_only)
        return self.workers.map(work, self.batches, self._by_batch(points, 1), what="Fitting")

    def _summed(
        self, coefficients: Floats, folds: Ints, weights_only: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        by_part = zip(*self._players_at(coefficients, folds, weights_only), strict=True)
        each = Peaks(*(np.concatenate(parts, axis=1) for parts in by_part))
        information = np.array([population.summed_information(self.x, own) for own in each.information])
        return each.loglik.sum(axis=1), (self.x.T @ each.gradient).reshape(coefficients.shape), information

    def _shared_peaks(self, folds: Ints, seeds: Floats) -> Peaks:
        """The highest peak of each fold."""
        fold, (count, size) = np.repeat(folds, len(seeds)), seeds.shape
        mean, precision = np.zeros(size), self.prior_weight * np.eye(size)
        start = np.tile(seeds, (len(folds), 1))
        found = find_peaks(
            lambda rows, at: self._summed(at, fold[rows]), start, mean, precision, 1e-9, peaks.LONGEST_STEP
        )
        height = (found.loglik + log_prior(found.parameters, mean, precision)).reshape(len(folds), count)
        return found.take(np.arange(len(folds)) * count + height.argmax(axis=1))

    def _complete(self) -> PooledEstimates:
        (players, columns), size = self.x.shape, self.size
        starts = peaks.starts(self.batches[0].rule, self.space, columns * size)
        seeds = peaks.fit_weights(
            lambda rows, at: self._summed(at, np.full(len(rows), NO_FOLD), True), starts
        )
        found = self._shared_peaks(ALL_DATA, seeds).take(0)
        coefficients = found.parameters.reshape(columns, size)
        bread = positive_inverse(found.information + self.prior_weight * np.eye(columns * size))
        blocks = bread.reshape(columns, size, columns, size)
        return PooledEstimates(
            coefficients=coefficients,
            spread=np.zeros((size, size)),
            players=self.x @ coefficients,
            player_covariances=np.einsum("na,nb,aibj->nij", self.x, self.x, blocks),
            scores=np.concatenate([own.gradient[0] for own in self._players_at(found.parameters, ALL_DATA)]),
            bread=bread,
            prior_weight=self.prior_weight,
            converged=np.full(players, found.converged),
            settled=True,
            seeds=seeds,
        )


def _one_step_on(found: Peaks, means: Floats, precisions: Floats) -> Floats:
    """Near a peak one more Newton step squares the error, and needs no further look at the decisions."""
    precision = precisions[:, None]
    slope = found.gradient - times(precision, found.parameters - means)
    step = uphill(slope, found.information + precision)
    is_near = found.converged & (np.abs(step).max(axis=2, initial=0) < peaks.LONGEST_STEP)
    return found.parameters + np.where(is_near[..., None], step, 0)


def _moved(before: population.Normal, after: population.Normal) -> float:
    shift = np.abs(after.coefficients - before.coefficients) / np.sqrt(np.diag(after.covariance))
    widened = np.abs(after.widening - before.widening)
    return max(
        float(shift.max()),
        float(widened.max()),
        population.change_of_spread(before.covariance, after.covariance) / 2,
    )
