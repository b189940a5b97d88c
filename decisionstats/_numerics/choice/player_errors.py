"""How far a player's estimate may lie from their true parameters, when the population is only estimated.

A posterior under the estimated population takes that population as known. Where players hardly differ, or say
little, its width shrinks toward 0 while the estimate still shares all the error of the population's mean.
The symbols are those of `population.py`.
"""

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.population import Normal, Solution, of_means, restricted_weights

# The SDs that are weighed, relative to the estimated one.
SD_RATIOS = np.exp(np.linspace(-3, 5, 81))


def player_errors(estimates: Floats, found: Solution, x: Floats, normal: Normal, of_b: Floats) -> Floats:
    """E(θᵢ − estimate)(θᵢ − estimate)ᵀ, where B has the covariance `of_b`:

        Vᵢ + (mᵢ − estimate)(mᵢ − estimate)ᵀ + Gᵢ (Var(μᵢ) + diag(eᵢ)) Gᵢᵀ,   Gᵢ = I − ΣᵢWᵢ.

    Gᵢ is how far mᵢ follows μᵢ, and eᵢ is due to the estimated variances.
    """
    identity, shift = np.eye(estimates.shape[1]), found.player_means - estimates
    follows = identity - normal.covariances(x) @ found.weights
    unknown = of_means(of_b, x) + _from_variances(found, x, normal)[:, :, None] * identity
    inherited = follows @ unknown @ follows.transpose(0, 2, 1)
    return found.player_covariances + shift[:, :, None] * shift[:, None, :] + inherited


def _from_variances(found: Solution, x: Floats, normal: Normal) -> Floats:
    """eᵢⱼ = E[k + k²sᵢⱼ²] with k = t / (1 + t Wᵢⱼⱼ), where t is what parameter j's variance lacks.

    Adding t moves Vᵢ by k, and mᵢ by k·sᵢⱼ, along column j of Gᵢ. With w = Pᵢⱼⱼ, the expected restricted
    log-likelihood of t is −½ Σᵢ [ln(1 + tw) + 1 / (1 + tw)]. The parameter's SD, given the other
    parameters, has a half-normal prior as wide as the weak one.
    """
    scales, errors = normal.scales(x), np.empty(found.scores.shape)
    own, restricted = (
        np.einsum("njj->nj", part).clip(0) for part in (found.weights, restricted_weights(found, x))
    )
    for j, variance in enumerate(1 / np.diag(np.linalg.inv(normal.covariance))):
        tried = variance * SD_RATIOS**2
        t = np.outer(tried - variance, scales[:, j] ** 2)
        growth = 1 + t * restricted[:, j]
        loglik = -0.5 * (np.log(growth) + 1 / growth).sum(axis=1)
        posterior = special.softmax(loglik - tried / 2 + np.log(SD_RATIOS))
        k = t / (1 + t * own[:, j])
        errors[:, j] = posterior @ (k + (k * found.scores[:, j]) ** 2)
    return errors.clip(0)
