"""Posterior moments by importance sampling, against exact ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from decisionstats._numerics.choice.moments import ImportanceDraws, points_from, posterior_moments
from decisionstats._numerics.choice.population import Normal


def sampled(loglik, mean, covariance, pairs, players=40):
    """Under a standard normal population, for players who differ only in their seeds."""
    seeds, size = list(range(players)), len(mean)
    means, covariances = np.tile(mean, (players, 1)), np.tile(covariance, (players, 1, 1))
    draws = ImportanceDraws(
        seeds, means, covariances, loglik(points_from(seeds, means, covariances, pairs)[0])
    )
    return posterior_moments(draws, np.ones((players, 1)), Normal.alike(np.zeros((1, size)), np.eye(size)))


@pytest.mark.parametrize(("size", "pairs"), [(1, 256), (5, 32), (5, 256), (100, 500)])
def test_a_normal_posterior_has_no_sampling_error(size, pairs):
    rng = np.random.default_rng(0)
    root, peak = rng.normal(size=(size, size)), rng.normal(size=size)
    covariance = np.linalg.inv(root @ root.T + np.eye(size))
    mean = covariance @ root @ root.T @ peak
    found = sampled(
        lambda points: -0.5 * (((points - peak) @ root) ** 2).sum(axis=-1), mean, covariance, pairs, 2
    )
    assert_allclose(found.means[1], mean, atol=1e-9)
    assert_allclose(found.covariances[1], covariance, atol=1e-9)


def test_the_tail_of_a_likelihood_that_levels_off_is_found():
    def loglik(points):
        return np.logaddexp(-0.5 * (points[..., 0] / 0.2) ** 2, -4)

    grid = np.linspace(-8, 8, 4001)
    variance = np.average(grid**2, weights=np.exp(loglik(grid[:, None]) - grid**2 / 2))
    found = sampled(loglik, np.zeros(4), np.diag([variance, 1, 1, 1]), 256)
    assert found.covariances[:, 0, 0].mean() == pytest.approx(variance, rel=0.15)
