"""A normal population of players, learnt from a quadratic approximation to each one's log-likelihood.

Player i has θᵢ ~ N(Bᵀxᵢ, Σ) and ℓᵢ(θ) ≈ hᵢᵀθ − ½ θᵀHᵢθ. That is a linear mixed model, which is solved
without another look at the decisions; alternating it with the search for each player's peak has the fixed
point of Laplace's approximation and EM, and needs far fewer rounds.

Parameters are in units of their weak priors, so B has the prior N(0, I). Σ has the density
|Σ|^½ · exp(−½ tr Σ) · |R|^(ν/2), with R its correlations and ν its size: that keeps an SD off 0 and below
the weak prior's where the data say little, and lets few players claim only weak correlations.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.newton import times

# The approximations hold only near where they were made, so a variance grows at most this much on them.
MOST_GROWTH = 1.5


class Quadratics(NamedTuple):
    """Each player's h and H."""

    linear: Floats
    information: Floats


class Normal(NamedTuple):
    """B as (column of x, parameter), and Σ."""

    coefficients: Floats
    covariance: Floats


class Solution(NamedTuple):
    """What follows from one Σ."""

    coefficients: Floats
    uncertainty: Floats  # the covariance of B, flattened
    player_means: Floats
    player_covariances: Floats
    weights: Floats  # Wᵢ = (Hᵢ⁻¹ + Σ)⁻¹


def quadratics(at: Floats, gradient: Floats, information: Floats, covariance: Floats) -> Quadratics:
    """The approximation with this gradient at each point. A convex direction counts as flat."""
    root = np.linalg.cholesky(covariance)
    values, vectors = np.linalg.eigh(root.T @ information @ root)
    directions = np.linalg.inv(root).T @ vectors
    concave = (directions * np.maximum(values, 0)[:, None, :]) @ directions.transpose(0, 2, 1)
    return Quadratics(gradient + times(concave, at), concave)


def summed_information(x: Floats, matrices: Floats) -> Floats:
    """Σ xᵢxᵢᵀ ⊗ Mᵢ."""
    (players, columns), size = x.shape, matrices.shape[1]
    pairs = (x[:, :, None] * x[:, None, :]).reshape(players, -1)
    total = (pairs.T @ matrices.reshape(players, -1)).reshape(columns, columns, size, size)
    return total.transpose(0, 2, 1, 3).reshape(columns * size, columns * size)


def solve(players: Quadratics, x: Floats, covariance: Floats) -> Solution:
    """Generalised least squares for B, then each player's N(mᵢ, Vᵢ): Vᵢ = (Hᵢ + Σ⁻¹)⁻¹, mᵢ = Vᵢ(hᵢ + Σ⁻¹μᵢ)."""
    precision = np.linalg.inv(covariance)
    spreads = np.linalg.inv(players.information + precision)
    weights = players.information @ spreads @ precision
    information = summed_information(x, weights)
    uncertainty = np.linalg.inv(information + np.eye(len(information)))
    own = times(spreads, players.linear)
    coefficients = (uncertainty @ (x.T @ own @ precision).ravel()).reshape(x.shape[1], -1)
    means = own + times(spreads, x @ coefficients @ precision)
    return Solution(coefficients, uncertainty, means, spreads, weights)


def learn_population(
    players: Quadratics, x: Floats, covariance: Floats, tolerance: float, updates: int
) -> Normal:
    """Move Σ toward the peak of the restricted likelihood times its prior, where Σ A Σ = S:

        S = Σ (mᵢ − μᵢ)(mᵢ − μᵢ)ᵀ + (1 + ν) Σ,   A = Σ (Wᵢ − Wᵢ Var(μᵢ) Wᵢ) + I + ν diag(Σ)⁻¹.

    Solving that for Σ always climbs; going twice as far is MacKay's update, which is much faster than EM's.
    """
    columns, size = x.shape[1], len(covariance)
    pairs = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    limit = MOST_GROWTH * np.diag(covariance)
    for _ in range(updates):
        found = solve(players, x, covariance)
        blocks = found.uncertainty.reshape(columns, size, columns, size).transpose(0, 2, 1, 3)
        of_means = (pairs @ blocks.reshape(columns**2, -1)).reshape(-1, size, size)
        deviations = found.player_means - x @ found.coefficients
        scatter = deviations.T @ deviations + (1 + size) * covariance
        weight = (found.weights - found.weights @ of_means @ found.weights).sum(axis=0)
        weight += np.diag(1 + size / np.diag(covariance))
        root = np.linalg.cholesky((weight + weight.T) / 2)
        values, vectors = np.linalg.eigh(root.T @ scatter @ root)
        half = np.linalg.solve(root.T, vectors * values**0.25)
        solved = half @ half.T
        previous, covariance = covariance, solved @ np.linalg.solve(covariance, solved)
        shrink = np.sqrt(np.minimum(limit / np.diag(covariance), 1))
        covariance = (covariance + covariance.T) / 2 * np.outer(shrink, shrink)
        if change_of_spread(previous, covariance) < tolerance or shrink.min() < 1:
            break
    return Normal(solve(players, x, covariance).coefficients, covariance)


def blend(old: Quadratics, new: Quadratics, at: Solution, share: float) -> Quadratics:
    """Move this share of the way, or less for a player whose mean would move by over a posterior SD."""
    pull = (new.linear - old.linear) - times(new.information - old.information, at.player_means)
    sds_moved = np.sqrt((times(at.player_covariances, pull) * pull).sum(axis=1))
    own = share / np.maximum(share * sds_moved, 1)
    return Quadratics(
        old.linear + own[:, None] * (new.linear - old.linear),
        old.information + own[:, None, None] * (new.information - old.information),
    )


def change_of_spread(before: Floats, after: Floats) -> float:
    """The largest change of a covariance, relative to the product of its two SDs."""
    sds = np.sqrt(np.diag(after))
    return float(np.abs((after - before) / np.outer(sds, sds)).max())


def sigma_points(means: Floats, covariances: Floats) -> Floats:
    """(2P, player, P) equally weighted points with each player's mean, covariance and skewness of 0.

    The cosine basis moves every parameter a little at each point, where the axes would move one by √P SDs.
    """
    size = means.shape[1]
    centres = np.arange(size) + 0.5
    directions = np.sqrt(2) * np.cos(np.pi * np.outer(centres, centres) / size)
    values, vectors = np.linalg.eigh(covariances)
    roots = (vectors * np.sqrt(values)[:, None, :]) @ vectors.transpose(0, 2, 1)
    offsets = (roots @ directions).transpose(2, 0, 1)
    return means + np.concatenate([offsets, -offsets])
