"""A normal population of players, learnt from a quadratic approximation to each one's log-likelihood.

Player i has θᵢ ~ N(Bᵀxᵢ, Σ) and ℓᵢ(θ) ≈ gᵢᵀ(θ − aᵢ) − ½ (θ − aᵢ)ᵀHᵢ(θ − aᵢ). That is a linear mixed model,
which is solved without another look at the decisions; alternating it with the search for each player's peak
has the fixed point of Laplace's approximation and EM, and needs far fewer rounds.

Parameters are in units of their weak priors, so B has the prior N(0, I). Σ has the density
|Σ|^½ · exp(−½ tr Σ) · |R|^(ν/2), with R its correlations and ν its size: that keeps an SD off 0 and below
the weak prior's where the data say little, and lets few players claim only weak correlations.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.newton import times

# The approximations hold only near where they were made, so a variance grows at most this much on them,
# and shrinks at most by its square.
MOST_GROWTH = 1.5
# For the same reason, a mean moves by at most this many of the population's SDs.
LONGEST_MOVE = 2.0
# A log-likelihood may curve upward, which widens a posterior and weakens the evidence on B. It may cancel
# this share of the population's precision, and all players together this share of the others' evidence.
MOST_CONVEX, MOST_CANCELLED = 0.5, 0.85


class Quadratics(NamedTuple):
    """Each player's a, g and H; and the B under which they were taken, unless that was only a start."""

    at: Floats
    gradient: Floats
    information: Floats
    under: Floats | None


class Normal(NamedTuple):
    """B as (column of x, parameter), Σ, and the Γ of `widening.py`, which has B's shape."""

    coefficients: Floats
    covariance: Floats
    widening: Floats

    @classmethod
    def alike(cls, coefficients: Floats, covariance: Floats) -> "Normal":
        """With the same Σ for every player."""
        return cls(coefficients, covariance, np.zeros(coefficients.shape))

    def scales(self, x: Floats) -> Floats:
        """Each player's SDs, relative to those of Σ."""
        return np.exp(x @ self.widening)

    def covariances(self, x: Floats) -> Floats:
        """Each player's Σᵢ."""
        return _outer(self.scales(x)) * self.covariance


class Solution(NamedTuple):
    """What follows from one Σ."""

    coefficients: Floats
    uncertainty: Floats  # the covariance of B, flattened
    player_means: Floats
    player_covariances: Floats
    scores: Floats  # Σ⁻¹(mᵢ − μᵢ)
    weights: Floats  # Wᵢ = (Hᵢ⁻¹ + Σ)⁻¹


def summed_information(x: Floats, matrices: Floats) -> Floats:
    """Σ xᵢxᵢᵀ ⊗ Mᵢ."""
    (players, columns), size = x.shape, matrices.shape[1]
    pairs = _outer(x).reshape(players, -1)
    total = (pairs.T @ matrices.reshape(players, -1)).reshape(columns, columns, size, size)
    return total.transpose(0, 2, 1, 3).reshape(columns * size, columns * size)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _weights(information: Floats, x: Floats, normal: Normal) -> Floats:
    """Wᵢ = Σ⁻¹ − Σ⁻¹(Hᵢ + Σ⁻¹)⁻¹Σ⁻¹, which is λ/(1 + λ) along each eigenvector of Hᵢ where Σ is I."""
    root, scales = np.linalg.cholesky(normal.covariance), normal.scales(x)
    values, vectors = np.linalg.eigh(root.T @ (_outer(scales) * information) @ root)
    values, directions = np.maximum(values, -MOST_CONVEX), np.linalg.inv(root).T @ vectors / scales[..., None]
    shares = (values / (1 + values))[:, None, :]
    concave, convex = (
        (directions * np.maximum(part, 0)) @ directions.transpose(0, 2, 1) for part in (shares, -shares)
    )
    evidence = summed_information(x, concave) + 0.1 * np.eye(x.shape[1] * len(root))
    cancelled = linalg.eigvalsh(summed_information(x, convex), evidence).max()
    return concave - convex * MOST_CANCELLED / max(cancelled, MOST_CANCELLED)


def solve(players: Quadratics, x: Floats, normal: Normal, given: Floats | None = None) -> Solution:
    """Generalised least squares for B unless it is `given`, then each player's posterior N(mᵢ, Vᵢ):

    Vᵢ = Σ − ΣWᵢΣ,   Σ⁻¹(mᵢ − μᵢ) = Σ⁻¹Vᵢgᵢ + Wᵢ(aᵢ − μᵢ).
    """
    weights, own = _weights(players.information, x, normal), normal.covariances(x)
    information = summed_information(x, weights)
    uncertainty = np.linalg.inv(information + np.eye(len(information))).astype(float, copy=False)
    at_zero = players.gradient + times(weights, players.at - times(own, players.gradient))
    coefficients = (uncertainty @ (x.T @ at_zero).ravel()).reshape(x.shape[1], -1)
    if given is not None:
        coefficients = given
    elif players.under is not None:
        move = coefficients - players.under
        sds_moved = np.sqrt((move @ np.linalg.inv(normal.covariance) * move).sum(axis=1).max())
        coefficients = players.under + move / max(sds_moved / LONGEST_MOVE, 1)
    scores = at_zero - times(weights, x @ coefficients)
    means, spreads = x @ coefficients + times(own, scores), own - own @ weights @ own
    return Solution(coefficients, uncertainty, means, spreads, scores, weights)


def of_means(uncertainty: Floats, x: Floats) -> Floats:
    """Each player's Var(μᵢ), from the covariance of the flattened B."""
    columns, size = x.shape[1], len(uncertainty) // x.shape[1]
    blocks = uncertainty.reshape(columns, size, columns, size).transpose(0, 2, 1, 3)
    return np.tensordot(_outer(x), blocks)


def restricted_weights(found: Solution, x: Floats) -> Floats:
    """Pᵢ = Wᵢ − Wᵢ Var(μᵢ) Wᵢ: what a player says about the spread, once the means are estimated."""
    return found.weights - found.weights @ of_means(found.uncertainty, x) @ found.weights


def learn_population(
    players: Quadratics, x: Floats, normal: Normal, tolerance: float, updates: int
) -> Normal:
    """Move Σ toward the peak of the restricted likelihood times its prior, where Σ A Σ = S:

        S = Σ (mᵢ − μᵢ)(mᵢ − μᵢ)ᵀ + (1 + ν) Σ,   A = Σ Pᵢ + I + ν diag(Σ)⁻¹,

    with each player's part in units of their `scales`. Solving that for Σ always climbs; going twice as far
    is MacKay's update, which is much faster than EM's.
    """
    covariance, scales, size = normal.covariance, normal.scales(x), len(normal.covariance)
    start, least = covariance, 0.0 if players.under is None else MOST_GROWTH**-2
    for _ in range(updates):
        found = solve(players, x, normal._replace(covariance=covariance))
        deviations = (found.player_means - x @ found.coefficients) / scales
        scatter = deviations.T @ deviations + (1 + size) * covariance
        weight = (_outer(scales) * restricted_weights(found, x)).sum(axis=0)
        # Convex likelihoods may cancel the players' part of A, but never the prior's.
        values, vectors = linalg.eigh(weight, np.linalg.inv(covariance))
        directions = np.linalg.solve(covariance, vectors)
        weight = directions * np.maximum(values, 0) @ directions.T + np.diag(1 + size / np.diag(covariance))
        root = np.linalg.cholesky(weight)
        values, vectors = np.linalg.eigh(root.T @ scatter @ root)
        half = np.linalg.solve(root.T, vectors * values**0.25)
        solved = half @ half.T
        previous, covariance = covariance, solved @ np.linalg.solve(covariance, solved)
        growth, vectors = linalg.eigh((covariance + covariance.T) / 2, start)
        allowed = np.clip(growth, least, MOST_GROWTH)
        covariance = (start @ vectors) * allowed @ (start @ vectors).T
        if change_of_spread(previous, covariance) < tolerance or (allowed != growth).any():
            break
    normal = normal._replace(covariance=covariance)
    return normal._replace(coefficients=solve(players, x, normal).coefficients)


def error_from_spread(solution: Solution, x: Floats, normal: Normal, skews: Floats) -> Floats:
    """The covariance that B's equation gains because Σ is itself estimated.

    A skewed likelihood ties means to variances: rare lapses, say, fix mostly μ + σ²/2. Each score changes
    by ½ tr(T dΣ), with T its matrix of `skews`. Where Σ is I and the n players' mean W is diagonal,
    Var(Σⱼₖ) = (1 + δⱼₖ) / (n wⱼwₖ + 1); that last 1 is the prior's.
    """
    typical = (_outer(normal.scales(x)) * solution.weights).mean(axis=0)
    values, vectors = linalg.eigh(typical, np.linalg.inv(normal.covariance))
    values = np.maximum(values, 0)
    slopes = (vectors.T @ skews @ vectors).reshape(len(solution.uncertainty), -1)
    return 0.5 * slopes / (len(solution.weights) * np.outer(values, values) + 1).ravel() @ slopes.T


def change_of_spread(before: Floats, after: Floats) -> float:
    """The largest change of a covariance, relative to the product of its two SDs."""
    sds = np.sqrt(np.diag(after))
    return float(np.abs((after - before) / np.outer(sds, sds)).max())
