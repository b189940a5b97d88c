import numpy as np
import pytest
from scipy.stats import wasserstein_distance as scipy_distance
from sklearn.metrics import silhouette_samples

from decisionstats._numerics.transport.silhouette import silhouettes
from decisionstats._numerics.transport.wasserstein import wasserstein_distance


@pytest.mark.parametrize("seed", range(5))
def test_different_unsorted_supports_match_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=7).round(1), rng.normal(size=12).round(1)
    weights_a, weights_b = rng.random(7), rng.poisson(1, 12)
    expected = scipy_distance(a, b, weights_a, weights_b)
    assert wasserstein_distance(a, weights_a, b, weights_b) == pytest.approx(expected, abs=1e-12)


def test_silhouettes_match_scikit_learn():
    points = np.random.default_rng(0).normal(size=12)
    distances = np.abs(points - points[:, None])
    labels = np.array([7, 2, 2, 2, 5, 5, 5, 5, 2, 2, 5, 5])
    expected = silhouette_samples(distances, labels, metric="precomputed")
    np.testing.assert_allclose(silhouettes(distances, labels), expected, atol=1e-12)
