"""What the three poolings share. Each fits all the data, or every fold of a cross-validation at once.

Parameters are in standard units, and a player has one set for each column of `within`. `x` is the players'
standard `between` matrix, so the population's means are x · coefficients.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.newton import (
    Peaks,
    times,
    uphill,
)
from decisionstats.choice.fitting import peaks
from decisionstats.choice.fitting.batches import NO_FOLD, Batch, Workers
from decisionstats.choice.parameters import Space
from decisionstats.errors import DataError, Keyword

ALL_DATA = np.array([NO_FOLD])
# Maximum likelihood keeps this much of the prior, so that a direction without information is still solved.
NO_PRIOR = 1e-12
# The log-likelihood that one more Newton step may promise: in the end, and in a fold.
EXACT, HELD_OUT = 1e-11, 1e-3


class PooledEstimates(NamedTuple):
    """A fit to all the data. The coefficients' error is `bread` · (Σ xᵢ ⊗ `scores`ᵢ + the prior's part)."""

    coefficients: Floats  # (column of x, parameter)
    spread: Floats  # the covariance over players
    players: Floats  # (player, parameter)
    player_covariances: Floats  # of their errors
    scores: Floats  # (player, parameter)
    bread: Floats
    prior_weight: float
    converged: Bools  # for each player
    settled: bool
    seeds: Floats
    spread_error: Floats | None = None  # with partial pooling, the part due to estimating `spread`


class FoldEstimates(NamedTuple):
    """The fits of a cross-validation."""

    players: Floats  # (fold, player, parameter)
    converged: Bools  # for each player, in all folds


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
class Fitter(ABC):
    """The players, and how to fit them."""

    batches: list[Batch]
    space: Space
    x: Floats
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
        return self._fit()

    @_explaining_failure()
    def fit_folds(self, count: int, whole: PooledEstimates | None) -> FoldEstimates:
        """Each without its fold's games. `whole`, the fit to all the data, only says where to start."""
        return self._fit_folds(np.arange(count), whole)

    @abstractmethod
    def _fit(self) -> PooledEstimates: ...

    @abstractmethod
    def _fit_folds(self, folds: Ints, whole: PooledEstimates | None) -> FoldEstimates: ...

    def _seeds(self) -> Floats:
        """(player, start, parameter)."""
        return np.concatenate(
            self.workers.map(partial(peaks.seed, space=self.space), self.batches, what="Starting")
        )

    def _fold_seeds(self, whole: PooledEstimates) -> Floats:
        """The peak of all the data, unless there is a learner.

        A learner can have several peaks, and those of all the data would tell a fold which one suits its
        held-out games: that adds up to 0.002 to the pseudo-R².
        """
        return whole.players[:, None] if whole.seeds.shape[1] == 1 and self.prior else whole.seeds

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


def one_step_on(found: Peaks, means: Floats, precisions: Floats) -> Floats:
    """Near a peak one more Newton step squares the error, and needs no further look at the decisions."""
    precision = precisions[:, None]
    slope = found.gradient - times(precision, found.parameters - means)
    step = uphill(slope, found.information + precision)
    is_near = found.converged & (np.abs(step).max(axis=2, initial=0) < peaks.LONGEST_STEP)
    return found.parameters + np.where(is_near[..., None], step, 0)
