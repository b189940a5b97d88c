"""Each player's posterior moments by importance sampling, from a normal approximation to the posterior.

Where there are points to spare, they are spread wider than that normal: a posterior has a long tail wherever
the likelihood levels off, and points that miss it bias the population. Weighted, they have the normal's mean
and covariance exactly, so a posterior that is normal has no sampling error at all.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.newton import times
from decisionstats._numerics.choice.population import Normal, Quadratics

FEWEST_PAIRS, PAIRS_A_PARAMETER = 32, 5
# Small studies, and players with few options to score, have the least normal posteriors. They get more pairs:
# up to this many, or options scored in the study, or else for each player.
MOST_PAIRS, MOST_SCORED, SCORED_A_PLAYER = 256, 10_000_000, 150_000
# The approximation counts as this many points. That keeps a covariance positive if one point takes all.
PRIOR_POINTS = 1.0
# The sampling error of a player's curvature, relative to the population's precision, times √pairs.
SAMPLING_ERROR = 1.5
# Widened points are worth at least this share of their number, and twice the fewest pairs. Widening fewer
# than that inflates the SD of a parameter that players say little about.
LEAST_EFFICIENCY = 0.4


class ImportanceDraws(NamedTuple):
    """Each player's normal approximation, and the log-likelihood at each (player, point) drawn from it."""

    seeds: list[int]
    means: Floats
    covariances: Floats
    logliks: Floats


class Moments(NamedTuple):
    """With g = θ − m and s = Σᵢ⁻¹g, and Σᵢ = DᵢΣDᵢ as in `widening.py`."""

    means: Floats
    covariances: Floats
    skews: Floats  # [a, p] is Σᵢ xᵢₐ E[sₚ · DᵢssᵀDᵢ]
    own_skews: Floats  # [i, p, j] is E[sₚsⱼgⱼ]


def fewest_pairs(size: int) -> int:
    """For players with this many parameters."""
    return max(FEWEST_PAIRS, PAIRS_A_PARAMETER * size)


def pair_count(size: int, options: int, players: int) -> int:
    """For players with this many parameters, in a study with this many options over all its decisions."""
    scored = max(MOST_SCORED, SCORED_A_PLAYER * players)
    return max(fewest_pairs(size), min(MOST_PAIRS, scored // (2 * options)))


def points_from(seeds: list[int], means: Floats, covariances: Floats, pairs: int) -> tuple[Floats, Floats]:
    """(player, point, parameter) opposite pairs around this normal, and their log density.

    Draws with s times its variance have the efficiency ((2s − 1) / s²)^(d/2) in d dimensions. Each stands for
    a `share` of the normal, and with those shares they are given exactly its covariance.
    """
    size = means.shape[1]
    efficiency = np.clip(2 * fewest_pairs(size) / pairs, LEAST_EFFICIENCY, 1)
    widening = 1 / (1 - np.sqrt(1 - efficiency ** (2 / size)))
    draws = np.array([np.random.default_rng(seed).normal(size=(size, pairs)) for seed in seeds])
    log_shares = special.log_softmax(-0.5 * (widening - 1) * (draws**2).sum(axis=1), axis=1)
    scatter = np.exp(log_shares)[:, None] * draws @ draws.transpose(0, 2, 1)
    draws = np.linalg.inv(np.linalg.cholesky(scatter)) @ draws
    gaps = (np.linalg.cholesky(covariances) @ draws).transpose(0, 2, 1)
    log_density = -0.5 * (draws**2).sum(axis=1) - log_shares
    return means[:, None] + np.concatenate([gaps, -gaps], axis=1), np.tile(log_density, 2)


def posterior_moments(draws: ImportanceDraws, x: Floats, normal: Normal) -> Moments:
    """Under this population. The same draws serve any population that is near the one they were made for."""
    prior_means, precision = x @ normal.coefficients, np.linalg.inv(normal.covariances(x))
    seeds, means, covariances, logliks = draws
    points, log_density = points_from(seeds, means, covariances, logliks.shape[1] // 2)
    from_prior = points - prior_means[:, None]
    log_prior = -0.5 * np.einsum("nkp,nkp->nk", from_prior @ precision, from_prior)
    weights = special.softmax(logliks + log_prior - log_density, axis=1)[..., None]
    kept = PRIOR_POINTS / (PRIOR_POINTS + 1 / (weights**2).sum(axis=1))
    found = (weights.transpose(0, 2, 1) @ points)[:, 0]
    gaps = points - found[:, None]
    spreads, scores = (weights * gaps).transpose(0, 2, 1) @ gaps, gaps @ precision
    weighted, scaled = (weights * scores).transpose(0, 2, 1), scores * normal.scales(x)[:, None]
    skews = [
        np.tensordot(x.T, scaled.transpose(0, 2, 1) * own[:, None] @ scaled, 1)
        for own in weighted.transpose(1, 0, 2)
    ]
    return Moments(
        means=found + kept * (means - found),
        covariances=spreads + kept[..., None] * (covariances - spreads),
        skews=np.stack(skews, axis=1),
        own_skews=weighted @ (scores * gaps),
    )


def corrected(
    exact: Quadratics, means: Floats, covariances: Floats, x: Floats, normal: Normal, pairs: int
) -> Quadratics:
    """The quadratics that would give these sampled moments: g = Σᵢ⁻¹(m − μᵢ) at m, and H = V⁻¹ − Σᵢ⁻¹.

    Where the players say little beside the population, that H is mostly sampling error, which would pass for
    evidence. So along a direction in which their `exact` derivatives have the mean curvature λ, relative to
    Σ⁻¹, H moves from theirs by only the share λ / √(λ² + error²).
    """
    precision = np.linalg.inv(normal.covariance)
    precisions = np.linalg.inv(normal.covariances(x)).astype(float, copy=False)
    values, vectors = linalg.eigh(exact.information.mean(axis=0), precision)
    shares = np.abs(values) / np.sqrt(values**2 + SAMPLING_ERROR**2 / pairs)
    made = precision @ vectors * shares @ vectors.T
    sampled_gradient = times(precisions, means - x @ normal.coefficients)
    sampled_information = np.linalg.inv(covariances) - precisions
    return Quadratics(
        means,
        sampled_gradient,
        exact.information + made @ (sampled_information - exact.information) @ made.T,
        normal.coefficients,
    )
