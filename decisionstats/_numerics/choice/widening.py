"""Groups whose players differ more from one another than other groups' do.

Player i has the covariance Σᵢ = DᵢΣDᵢ, with Dᵢ = diag(exp(Γᵀxᵢ)). Some values of a parameter are measured
better than others, so under one Σ for all, a group that is only more varied would seem to differ in its mean.
"""

import numpy as np
from scipy import linalg

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.population import (
    Normal,
    Solution,
    restricted_weights,
    summed_information,
)

# The prior SD of each of two parts of an entry of Γ: one that all parameters share, and its own. Two groups'
# SDs are then within a factor of 2 with a probability of 0.95.
PRIOR_SD = 0.25
LONGEST_STEP = 0.2


def learn_widening(found: Solution, x: Floats, normal: Normal) -> tuple[Floats, Floats]:
    """Γ after one step of Fisher scoring, and the covariance of its rows but the intercept's, which is 0.

    With the restricted weights P and the scores s, a player's restricted likelihood has in ln dⱼ the slope
    sⱼ(Σᵢs)ⱼ − (PΣᵢ)ⱼⱼ and the information (PΣᵢ)ⱼₖ(PΣᵢ)ₖⱼ + Pⱼₖ(ΣᵢPΣᵢ)ⱼₖ.
    """
    effects, size = x[:, 1:], len(normal.covariance)
    if effects.shape[1] == 0:
        return normal.widening, np.empty((0, 0))
    own, weights = normal.covariances(x), restricted_weights(found, x)
    explained = weights @ own
    slopes = found.scores * (found.player_means - x @ found.coefficients) - np.einsum("njj->nj", explained)
    each = explained * explained.transpose(0, 2, 1) + weights * (own @ explained)
    values, vectors = linalg.eigh(summed_information(effects, each))
    prior = np.kron(np.eye(effects.shape[1]), np.linalg.inv(PRIOR_SD**2 * (np.eye(size) + 1)))
    uncertainty = np.linalg.inv(vectors * np.maximum(values, 0) @ vectors.T + prior)
    step = uncertainty @ ((effects.T @ slopes).ravel() - prior @ normal.widening[1:].ravel())
    step /= max(np.abs(step).max() / LONGEST_STEP, 1)
    return normal.widening + np.vstack([np.zeros(size), step.reshape(-1, size)]), uncertainty


def error_from_widening(uncertainty: Floats, x: Floats, own_skews: Floats) -> Floats:
    """The covariance that B's equation gains because Γ is estimated. `own_skews[i, p, j]` is ∂sₚ/∂ln dⱼ."""
    slopes = summed_information(x, own_skews)[:, own_skews.shape[1] :]
    return slopes @ uncertainty @ slopes.T
