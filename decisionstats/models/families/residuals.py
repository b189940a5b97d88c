"""Quantile residuals (Dunn and Smyth 1996): Φ⁻¹ of the response's place in its fitted distribution."""

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats.models.families.distributions import Family, NegativeBinomial
from decisionstats.models.families.ordinal import Ordinal

_LEAST_TAIL = 1e-15  # keeps a response that the model thinks impossible on the plot, at about ±8


def _cumulative(family: Family, count: Floats, trials: Floats, eta: Floats) -> Floats:
    """P(Y ≤ count)."""
    mean, least_zero = family.mean(eta), np.maximum(count, 0)
    if family.name == "binomial":
        probability = special.bdtr(least_zero, trials.round().astype(int), mean)
    elif isinstance(family, NegativeBinomial):
        probability = special.betainc(family.theta, least_zero + 1, family.theta / (family.theta + mean))
    else:
        probability = special.pdtr(least_zero, mean)
    return np.where(count < 0, 0, probability)


def _step(family: Family, y: Floats, trials: Floats, eta: Floats) -> tuple[Floats, Floats]:
    """P(Y < y) and P(Y ≤ y) for a discrete response."""
    if isinstance(family, Ordinal):
        probabilities, own = family.probabilities(eta), (np.arange(len(y)), family.codes(y))
        up_to = probabilities.cumsum(axis=1)[own]
        return up_to - probabilities[own], up_to
    count = np.round(y * trials)
    return _cumulative(family, count - 1, trials, eta), _cumulative(family, count, trials, eta)


def quantile_residuals(
    family: Family, y: Floats, trials: Floats, weights: Floats, eta: Floats, dispersion: float, rng: Seed
) -> Floats:
    """A discrete response takes a uniform place within its step of the distribution function."""
    if family.name == "gaussian":
        return (y - eta) * np.sqrt(weights / dispersion)
    if family.name == "gamma":
        shape = weights / dispersion
        place = special.gammainc(shape, shape * y / family.mean(eta))
    else:
        below, up_to = _step(family, y, trials, eta)
        place = below + np.random.default_rng(rng).random(len(y)) * (up_to - below)
    return special.ndtri(place.clip(_LEAST_TAIL, 1 - _LEAST_TAIL))
