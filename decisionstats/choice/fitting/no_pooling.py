"""Each player alone, under the weak priors."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.newton import Peaks, positive_inverse
from decisionstats.choice.fitting.fitter import (
    ALL_DATA,
    EXACT,
    HELD_OUT,
    Fitter,
    FoldEstimates,
    PooledEstimates,
    one_step_on,
)


class NoPooling(Fitter):
    """The population is described afterwards, by least squares on the players' estimates."""

    def _weak_priors(self, folds: int) -> tuple[Floats, Floats]:
        precisions = np.tile(self.prior_weight * np.eye(self.size), (folds, 1, 1))
        return np.zeros((folds, len(self.x), self.size)), precisions

    def _alone(self, folds: Ints, seeds: Floats, tolerance: float) -> Peaks:
        tries = self._climb(self._by_batch(seeds), folds, *self._weak_priors(len(folds)), tolerance)
        return self._highest(tries, len(folds))

    def _fit(self) -> PooledEstimates:
        seeds = self._seeds()
        found, (players, columns) = self._alone(ALL_DATA, seeds, EXACT).take(0), self.x.shape
        covariances = positive_inverse(found.information + self.prior_weight * np.eye(self.size))
        inverse = np.linalg.inv(self.x.T @ self.x)
        coefficients = inverse @ self.x.T @ found.parameters
        residuals = found.parameters - self.x @ coefficients
        return PooledEstimates(
            coefficients=coefficients,
            spread=residuals.T @ residuals / max(players - columns, 1),  # a report may have one player
            players=found.parameters,
            player_covariances=covariances,
            scores=residuals,
            bread=np.kron(inverse, np.eye(self.size)),
            prior_weight=0.0,
            converged=found.converged,
            settled=True,
            seeds=seeds,
        )

    def _fit_folds(self, folds: Ints, whole: PooledEstimates | None) -> FoldEstimates:
        """A player with no game outside the fold gets the others' mean."""
        found = self._alone(folds, self._seeds() if whole is None else self._fold_seeds(whole), HELD_OUT)
        players = one_step_on(found, *self._weak_priors(len(folds)))
        for parameters, has_games in zip(players, found.loglik != 0, strict=True):
            typical = np.linalg.lstsq(self.x[has_games], parameters[has_games])[0]
            parameters[~has_games] = self.x[~has_games] @ typical
        return FoldEstimates(players, np.asarray(found.converged.all(axis=0)))
