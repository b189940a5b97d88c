"""The fit of θ after each click of one game.

Early on, every click gets all the descents of `fit`. Later one click changes little, so the known optima are
followed with the curvature that their last descents learnt, and fresh descents are made only now and then.
A fit depends on the clicks before it alone: not on later ones, nor on how many fits are asked for at once.
"""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp import fitting
from decisionstats._numerics.gp.process import squared_gaps, standardize

SETTLED_CLICKS = 40
# Fresh descents are made whenever the game has grown by this factor.
RESTART_GROWTH = 1.15
# An optimum is followed while its objective is within this of the best.
RIVAL_MARGIN = 6.0
# This decrement leaves θ about a fiftieth of a standard error from its optimum.
SETTLED_TOLERANCE = 3e-4


class _Optimum(NamedTuple):
    theta: Floats
    hessian: Floats


class FitPath:
    """One game's fits under one kernel, from `first` clicks on. Each is made once, when first asked for."""

    def __init__(self, x: Floats, scores: Floats, first: int, kernel: int, prior: bool) -> None:
        self._x, self._scores, self._first, self._kernel, self._prior = x, scores, first, kernel, prior
        self._fits: list[Floats] = []
        self._optima: list[_Optimum] = []  # the best first
        self._next_restart = 0.0

    def after(self, steps: range) -> Floats:
        """A row of θ and its objective after each of these numbers of clicks."""
        done, early = self._first + len(self._fits), min(steps.stop, SETTLED_CLICKS)
        if done < early:
            self._fits.extend(
                fitting.fit_steps(
                    self._x, self._scores, done, early, self._kernel, self._prior, self._latest()
                )
            )
        for n in range(self._first + len(self._fits), steps.stop):
            self._fits.append(self._settled_fit(n))
        return np.array(self._fits[steps.start - self._first : steps.stop - self._first])

    def _latest(self) -> Floats:
        return self._fits[-1][fitting.THETA].copy() if self._fits else fitting.prior_mode(self._x.shape[1])

    def _starts(self, n: int) -> list[_Optimum]:
        axes = self._x.shape[1]
        starts = self._optima or [_Optimum(self._latest(), fitting.typical_hessian(n, axes))]
        if n >= self._next_restart:
            self._next_restart = n * RESTART_GROWTH
            for start in range(fitting.NOISELESS, axes):
                theta = np.empty(axes + 2)
                fitting.place_fresh_start(start, self._kernel, theta)
                starts.append(_Optimum(theta, fitting.typical_hessian(n, axes)))
        return starts

    def _settled_fit(self, n: int) -> Floats:
        axes, y = self._x.shape[1], standardize(self._scores[:n])[0]
        if not y.any():
            return np.append(fitting.prior_mode(axes), math.nan)
        gaps, settings = squared_gaps(self._x[:n]), fitting.settings_for(axes, self._prior)
        starts = self._starts(n)
        found: list[_Optimum] = []
        losses: list[float] = []
        for start in starts:
            known = np.array([optimum.theta for optimum in found]).reshape(-1, axes + 2)
            loss = fitting.descend(gaps, y, self._kernel, settings, *start, known, SETTLED_TOLERANCE)
            if loss < math.inf:
                # As in `fit`, ties go to the earlier start.
                place = sum(other <= loss + fitting.TOLERANCE for other in losses)
                found.insert(place, start)
                losses.insert(place, loss)
        if not found:
            return np.append(starts[0].theta, -math.inf)
        self._optima = [
            one for one, loss in zip(found, losses, strict=True) if loss < losses[0] + RIVAL_MARGIN
        ]
        return np.append(found[0].theta, -losses[0])
