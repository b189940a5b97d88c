"""One set of parameters for all players, but for the effects of `between` and `within`."""

from functools import partial

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice import population
from decisionstats._numerics.choice.newton import Peaks, find_peaks, log_prior, positive_inverse
from decisionstats.choice.fitting import peaks
from decisionstats.choice.fitting.batches import NO_FOLD
from decisionstats.choice.fitting.fitter import ALL_DATA, Fitter, FoldEstimates, PooledEstimates


class CompletePooling(Fitter):
    """Newton's method on the players' summed log-likelihood."""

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

    def _fit(self) -> PooledEstimates:
        (players, columns), size = self.x.shape, self.size

        def evaluate(rows: Ints, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
            return self._summed(coefficients, np.full(len(rows), NO_FOLD), weights_only=True)

        decisions = np.array([sum(batch.games.modelled.sum() for batch in self.batches)])
        (seeds,) = peaks.fit_starts(evaluate, self.batches[0].rule, self.space, decisions, columns * size)
        found = self._shared_peaks(ALL_DATA, seeds).take(0)
        coefficients = found.parameters.reshape(columns, size)
        bread = positive_inverse(found.information + self.prior_weight * np.eye(columns * size))
        return PooledEstimates(
            coefficients=coefficients,
            spread=np.zeros((size, size)),
            players=self.x @ coefficients,
            player_covariances=population.of_means(bread, self.x),
            scores=np.concatenate([own.gradient[0] for own in self._players_at(found.parameters, ALL_DATA)]),
            bread=bread,
            prior_weight=self.prior_weight,
            converged=np.full(players, found.converged),
            settled=True,
            seeds=seeds,
        )

    def _fit_folds(self, folds: Ints, whole: PooledEstimates | None) -> FoldEstimates:
        found = self._shared_peaks(folds, (whole or self._fit()).seeds)
        players = self.x @ found.parameters.reshape(len(folds), self.x.shape[1], self.size)
        return FoldEstimates(players, np.full(len(self.x), found.converged.all()))
