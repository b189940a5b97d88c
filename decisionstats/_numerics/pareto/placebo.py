"""A player's own paths, scored on simulated surfaces that they never saw.

Whatever goes with the label there is owed to the paths and not to any use of scores.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp import fitting, process
from decisionstats._numerics.gp.kernels import MATERN52, TINY, correlate
from decisionstats._numerics.pareto.game import Rule, judgeable
from decisionstats._numerics.pareto.labelling import Labelling


class Placebo(NamedTuple):
    """(surface, function, iteration) arrays."""

    score: Floats
    cell: Floats
    habit: Floats


def placebo_labels(location: Floats, scores: Floats, rule: Rule, surfaces: int, seed: int) -> Placebo:
    """One player's (function, iteration) games on new surfaces, each as rough and noisy as the real one.

    Their labels take the surface's true θ in place of a fit after each click, which halves the time.
    """
    rng = np.random.default_rng(seed)
    drawn = np.full((surfaces, *scores.shape), np.nan)
    thetas = np.zeros((len(scores), location.shape[-1] + 2))
    for function, end in enumerate(judgeable(location, scores).sum(axis=-1)):
        if end > rule.warmup:
            x, real = rule.fields[function].to_unit_box(location[function, :end]), scores[function, :end]
            is_scored = ~np.isnan(real)  # the last score may be missing
            _, centre, scale = process.standardize(real[is_scored])
            n, start = int(is_scored.sum()), fitting.prior_mode(x.shape[1])
            (fit,) = fitting.fit_steps(x[is_scored], real[is_scored], n, n + 1, MATERN52, True, start)
            thetas[function] = fit[fitting.THETA]
            drawn[:, function, :end] = centre + scale * _draw(x, thetas[function], surfaces, rng)
    labelling = Labelling(np.broadcast_to(location, (surfaces, *location.shape)), drawn, [rule], thetas)
    labelling.judge_games(1, None)
    labelling.compare_with_twin(range(surfaces))
    return Placebo(drawn, labelling.labels[0].cell, labelling.labels[0].habit)


def _draw(x: Floats, theta: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, click) draws of a Matérn process with variance 1, noise included."""
    scaled, noise = x / np.exp(theta[: x.shape[1]]), np.exp(theta[process.LOG_NUGGET])
    r2 = ((scaled[:, None] - scaled) ** 2).sum(axis=-1).ravel() + TINY
    correlations = np.empty_like(r2)
    correlate(MATERN52, 2.0, r2, correlations)
    covariance = (correlations.reshape(len(x), len(x)) + noise * np.eye(len(x))) / (1 + noise)
    return rng.standard_normal((count, len(x))) @ np.linalg.cholesky(covariance).T
