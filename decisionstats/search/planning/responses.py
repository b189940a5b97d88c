"""Simulated responses of a regression, with the dependence that a clustered fit allows for."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.errors import DataError
from decisionstats.models.families.distributions import Family, NegativeBinomial
from decisionstats.models.families.links import LATENTS
from decisionstats.models.families.ordinal import Ordinal
from decisionstats.models.regression.likelihood import LikelihoodFit

# The design effect is matched on this many simulated players, unless they have more rows than this.
MATCHED_PLAYERS, MATCHED_ROWS = 10_000, 300_000
# At this strength a player's effect is all but the whole of each row's noise.
STRONGEST = 10.0
# A design effect that is this much above the largest that can be simulated is no sampling error.
OUT_OF_REACH = 1.25


def responses(family: Family, dispersion: float, eta: Floats, weights: Floats, noise: Floats) -> Floats:
    """Each row's response: the quantile of its distribution at which its standard normal `noise` lies."""
    if family.name == "gaussian":
        return eta + np.sqrt(dispersion / weights) * noise
    shares = special.ndtr(noise)
    if isinstance(family, Ordinal):
        latent = eta + LATENTS[family.link].quantile(shares)
        return np.array(family.scores)[np.searchsorted(family.thresholds, latent)]
    mean = family.mean(eta)
    if family.name == "gamma":
        shape = weights / dispersion
        return special.gammaincinv(shape, shares) * mean / shape
    if family.name == "binomial" and (weights == 1).all():
        return (shares > 1 - mean).astype(float)
    from scipy import stats

    if family.name == "binomial":
        return stats.binom.ppf(shares, weights, mean) / weights
    if isinstance(family, NegativeBinomial):
        return stats.nbinom.ppf(shares, family.theta, family.theta / (family.theta + mean))
    return stats.poisson.ppf(shares, mean)


@dataclass(frozen=True, eq=False)
class Dependence:
    """Ties a player's rows together and leaves each row's own distribution as it is (a Gaussian copula).

    A row's noise is (e + λ·b) / √(1 + λ·λ), with standard normal e for the row and b for its player. So a
    coefficient keeps its meaning as an average over players, which a random intercept would shrink.
    """

    loadings: Floats  # λ, on (row of the pilot, effect)
    variance_factor: float = 1.0  # on the dispersion, where loadings cannot give the whole variance

    def noise(self, rows: Ints, own: Floats, shared: Floats) -> Floats:
        """For these rows of the pilot, from e (row) and b (row, effect)."""
        loadings = self.loadings[rows]
        return (own + (loadings * shared).sum(axis=1)) / np.sqrt(1 + (loadings**2).sum(axis=1))


def match_dependence(fit: LikelihoodFit, x: Floats, eta: Floats, players: Ints, tested: Ints) -> Dependence:
    """The dependence under which the tested coefficients vary as much as the fit's clustered errors say.

    Power depends on dependence only through the design effect D: their clustered variance over that of
    independent rows. Their error is Σ hℓ', with ℓ' a row's score and h its row of X(X'WX)⁻¹, so
    D = E Σ_players (Σ hℓ')² / E Σ (hℓ')². Loadings along h raise D, as players' own effects of the term do.
    Equal loadings lower it for a term that changes within players, as in a paired design. Their strength
    is solved for on fixed random numbers.
    """
    assert fit.unclustered_covariance is not None
    family, block = fit.family, np.ix_(tested, tested)
    white = np.linalg.inv(np.linalg.cholesky(fit.unclustered_covariance[block]))
    wanted = float(np.trace(white @ fit.covariance[block] @ white.T)) / len(tested)
    influence = x @ fit.unclustered_covariance[:, tested] @ white.T

    n_players, rng = int(players.max()) + 1, np.random.default_rng(0)
    copies = max(1, min(MATCHED_PLAYERS // n_players, MATCHED_ROWS // len(x)))
    rows = np.tile(np.arange(len(x)), copies)
    player = players[rows] + n_players * np.arange(copies).repeat(len(x))
    own, shared = rng.standard_normal(len(rows)), rng.standard_normal((copies * n_players, len(tested)))
    shared = (shared / np.sqrt(np.mean(shared**2, axis=0)))[player]
    eta_rows, weights = eta[rows], fit.weights[rows]

    def design_effect(loadings: Floats) -> float:
        y = responses(
            family, fit.dispersion, eta_rows, weights, Dependence(loadings).noise(rows, own, shared)
        )
        errors = influence[rows].T * family.derivatives(y, weights, eta_rows, fit.dispersion)[1]
        return float(sum(np.sum(np.bincount(player, part) ** 2) for part in errors) / np.sum(errors**2))

    if wanted > 1:
        direction = influence
        if not isinstance(family, Ordinal):
            direction = influence * np.sqrt(family.information(fit.weights, eta))[:, None]
    else:
        direction = np.ones((len(x), 1))
    direction = direction / np.sqrt(np.mean(direction**2) * direction.shape[1])
    if wanted <= 1:
        direction = np.pad(direction, ((0, 0), (0, len(tested) - 1)))

    independent, furthest = design_effect(0 * direction), design_effect(STRONGEST * direction)
    if (independent - wanted) * (furthest - wanted) < 0:
        # D is nearly linear in the player's share of the variance, so the search over it takes few steps.
        most = STRONGEST**2 / (1 + STRONGEST**2)
        known = {0.0: independent, most: furthest}

        def excess(share: float) -> float:
            return (known.get(share) or design_effect(np.sqrt(share / (1 - share)) * direction)) - wanted

        share = optimize.brentq(excess, 0.0, most, xtol=1e-4)
        return Dependence(np.sqrt(share / (1 - share)) * direction)
    if abs(independent - wanted) <= abs(furthest - wanted) + 1e-9:
        furthest, direction = independent, 0 * direction
    if wanted > furthest and family.has_dispersion:
        return Dependence(STRONGEST * direction, wanted / furthest)
    if wanted > OUT_OF_REACH * furthest:
        raise DataError(
            f"The pilot varies more between levels of {fit.cluster} than {family.name} responses can, so "
            "simulated studies would overstate the power. Fit it with glmer, or counts with "
            'family="negative_binomial".'
        )
    return Dependence(STRONGEST * direction)
