"""Players under a normal population that is learnt from them."""

from functools import partial

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice import population
from decisionstats._numerics.choice.moments import corrected, fewest_pairs, pair_count, posterior_moments
from decisionstats._numerics.choice.newton import Peaks
from decisionstats._numerics.choice.player_errors import player_errors
from decisionstats._numerics.choice.population import Normal
from decisionstats._numerics.choice.widening import error_from_widening, learn_widening
from decisionstats.choice.fitting import peaks
from decisionstats.choice.fitting.fitter import (
    ALL_DATA,
    EXACT,
    HELD_OUT,
    Fitter,
    FoldEstimates,
    PooledEstimates,
    one_step_on,
)

# The log-likelihood that one more Newton step may promise while the population still moves.
ON_THE_WAY = 1e-2
# The population has settled when a round moves no mean, and no SD, by this many SDs over players.
SETTLED = 0.01
# Points are drawn and scored anew once it has moved by this many.
REDRAW = 0.25
# Rounds of Laplace and EM: in a fold, and before smoothing. More would only drift along a flat ridge.
FOLD_ROUNDS, FIRST_ROUNDS, MOST_SMOOTHINGS = 12, 4, 25
# Updates of the population in a round. Late rounds make one, which stops a swing between two states.
UPDATES, EARLY_ROUNDS = 6, 8


class PartialPooling(Fitter):
    """Laplace's approximation and EM, which importance sampling then corrects."""

    def _priors(self, normals: list[Normal]) -> tuple[Floats, Floats]:
        means = self.x @ np.array([normal.coefficients for normal in normals])
        precisions = np.linalg.inv([normal.covariance for normal in normals]).astype(float, copy=False)
        return means, precisions

    def _climb_under(self, starts: list, folds: Ints, normals: list[Normal], tolerance: float) -> list:
        return self._climb(starts, folds, *self._priors(normals), tolerance)

    def _alternate(
        self, folds: Ints, tries: list, normals: list[Normal], rounds: int
    ) -> tuple[list, list[Normal]]:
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

    def _smooth(self, found: Peaks, normal: Normal) -> tuple[Normal, population.Solution, Floats, bool]:
        """Replace each player's peak and curvature by the posterior's own mean and covariance.

        A peak is off centre where the likelihood is skewed, as a lapse's or a large weight's is. That bias
        does not shrink with more players, and so would outgrow the intervals. Here groups may also differ in
        their SDs. The third result is the error that the means gain from the estimated spread.
        """
        exact = population.Quadratics(
            found.parameters, found.gradient, found.information, normal.coefficients
        )
        solution = population.solve(exact, self.x, normal)
        options = sum(len(own.games.cells) * own.games.task.n_options for own in self.batches)
        pairs = pair_count(self.size, options, len(self.x))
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
            normal = Normal(*(old + share * (new - old) for old, new in zip(before, aim, strict=True)))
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

    def _fit(self) -> PooledEstimates:
        seeds = self._seeds()
        weak = Normal.alike(np.zeros((self.x.shape[1], self.size)), np.eye(self.size))
        tries, (normal,) = self._alternate(ALL_DATA, self._by_batch(seeds), [weak], FIRST_ROUNDS)
        normal, solution, spread_error, settled = self._smooth(self._highest(tries, 1).take(0), normal)
        found = self._highest(self._climb_under(tries, ALL_DATA, [normal], EXACT), 1).take(0)
        bread = solution.uncertainty
        of_coefficients = bread + bread @ spread_error @ bread
        return PooledEstimates(
            coefficients=normal.coefficients,
            spread=normal.covariance,
            players=found.parameters,
            player_covariances=player_errors(found.parameters, solution, self.x, normal, of_coefficients),
            scores=solution.scores,
            bread=bread,
            prior_weight=1.0,
            spread_error=spread_error,
            converged=found.converged,
            settled=settled,
            seeds=seeds,
        )

    def _fit_folds(self, folds: Ints, whole: PooledEstimates | None) -> FoldEstimates:
        whole = whole or self._fit()
        normals = [Normal.alike(whole.coefficients, whole.spread)] * len(folds)
        tries, normals = self._alternate(folds, self._by_batch(self._fold_seeds(whole)), normals, FOLD_ROUNDS)
        found = self._highest(self._climb_under(tries, folds, normals, HELD_OUT), len(folds))
        return FoldEstimates(
            one_step_on(found, *self._priors(normals)), np.asarray(found.converged.all(axis=0))
        )


def _moved(before: Normal, after: Normal) -> float:
    shift = np.abs(after.coefficients - before.coefficients) / np.sqrt(np.diag(after.covariance))
    widened = np.abs(after.widening - before.widening)
    return max(
        float(shift.max()),
        float(widened.max()),
        population.change_of_spread(before.covariance, after.covariance) / 2,
    )
