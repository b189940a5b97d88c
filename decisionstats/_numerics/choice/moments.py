"""Each player's posterior moments by importance sampling, from a normal approximation to the posterior.

The points have that normal's mean and covariance exactly, so a posterior that is normal has no sampling
error at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.newton import log_prior

FEWEST_PAIRS, PAIRS_A_PARAMETER = 32, 5
# Small studies have the least normal posteriors, and get more pairs: up to this many, or options scored.
MOST_PAIRS, MOST_SCORED = 256, 10_000_000
# The approximation counts as this many points. That keeps a covariance positive if one point takes all.
PRIOR_POINTS = 1.0


class Moments(NamedTuple):
    """`skews[a, p]` is Σᵢ xᵢₐ E[sₚ · ssᵀ] over the players, where s = Σ⁻¹(θ − m)."""

    means: Floats
    covariances: Floats
    skews: Floats


def pair_count(size: int, options: int) -> int:
    """For players with this many parameters, in a study with this many options over all its decisions."""
    return max(FEWEST_PAIRS, PAIRS_A_PARAMETER * size, min(MOST_PAIRS, MOST_SCORED // (2 * options)))


def standard_points(seeds: list[int], size: int, pairs: int) -> Floats:
    """(player, point, parameter) normal draws in opposite pairs, scaled to a covariance of exactly I."""
    draws = np.array([np.random.default_rng(seed).normal(size=(size, pairs)) for seed in seeds])
    draws = np.linalg.solve(np.linalg.cholesky(draws @ draws.transpose(0, 2, 1) / pairs), draws)
    return np.concatenate([draws, -draws], axis=2).transpose(0, 2, 1)


def posterior_moments(
    loglik: Callable[[Floats], Floats],
    standard: Floats,
    means: Floats,
    covariances: Floats,
    prior_means: Floats,
    precision: Floats,
    x: Floats,
) -> Moments:
    """Improve on N(`means`, `covariances`). `loglik` takes (player, point, parameter)."""
    points = means[:, None] + standard @ np.linalg.cholesky(covariances).transpose(0, 2, 1)
    log_ratios = loglik(points) + log_prior(points, prior_means[:, None], precision)
    weights = special.softmax(log_ratios + 0.5 * (standard**2).sum(axis=2), axis=1)[..., None]
    kept = PRIOR_POINTS / (PRIOR_POINTS + 1 / (weights**2).sum(axis=1))
    found = (weights * points).sum(axis=1)
    gaps = points - found[:, None]
    spreads, scores = (weights * gaps).transpose(0, 2, 1) @ gaps, gaps @ precision
    flat = scores.reshape(-1, len(precision))
    shares = [(weights * column[:, None, None] * scores).reshape(flat.shape) for column in x.T]
    return Moments(
        means=found + kept * (means - found),
        covariances=spreads + kept[..., None] * (covariances - spreads),
        skews=np.array([[flat.T * share @ flat for share in own.T] for own in shares]),
    )
