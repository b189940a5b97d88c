import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

import decisionstats as dst

COUNTS = st.lists(st.lists(st.integers(0, 5), min_size=5, max_size=5).filter(any), min_size=2, max_size=5)
CENTERS = np.array([-3.0, 0.0, 0.5, 2.0, 9.0])


def quantiles(counts, size):
    """The quantile function at `size` even levels, which is exact if the total divides `size`."""
    return np.repeat(CENTERS, np.multiply(counts, size // sum(counts)))


@given(COUNTS)
def test_distances_match_scipy_and_sorted_samples(counts):
    a, b = counts[:2]
    first, second = (dst.wasserstein_distances(counts, p=p, bins=CENTERS).to_numpy() for p in (1, 2))
    assert first[0, 1] == pytest.approx(wasserstein_distance(CENTERS, CENTERS, a, b), abs=1e-10)
    gaps = quantiles(a, sum(a) * sum(b)) - quantiles(b, sum(a) * sum(b))
    assert second[1, 0] == pytest.approx(np.sqrt(np.mean(gaps**2)), abs=1e-10)
    assert (second[:, None, :] <= second[:, :, None] + second[None] + 1e-12).all()


@pytest.mark.parametrize("p", [1, 2])
def test_distances_match_pot(p):
    ot = pytest.importorskip("ot")
    shares = np.random.default_rng(0).dirichlet(np.full(5, 0.5), size=12)
    expected = [[ot.wasserstein_1d(CENTERS, CENTERS, a, b, p=p) ** (1 / p) for a in shares] for b in shares]
    np.testing.assert_allclose(
        dst.wasserstein_distances(shares, p=p, bins=CENTERS), expected, rtol=0, atol=1e-10
    )


def test_counts_are_weights_and_not_samples():
    assert dst.wasserstein_distances([[6, 1, 1, 1, 1], [1, 6, 1, 1, 1]], p=1).loc[0, 1] == pytest.approx(0.5)


def test_counts_are_at_no_distance_from_their_shares():
    assert dst.wasserstein_distances([[1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4]]).loc[0, 1] == 0


@pytest.mark.parametrize("p", [1, 2])
def test_barycenter_of_point_masses_is_a_point_mass(p):
    center = dst.wasserstein_barycenter(np.eye(9)[[2, 6]], p=p)
    assert center.tidy().to_dict("list") == {"value": [4], "mass": [1]}
    np.testing.assert_array_equal(center, np.eye(9)[4])


@given(COUNTS, st.lists(st.integers(0, 3), min_size=4, max_size=4), st.sampled_from([1, 2]))
def test_barycenter_is_the_mean_or_median_quantile_function(counts, weights, p):
    counts = [[*row[:4], 20 - sum(row[:4])] for row in counts]
    weights = [1, *weights][: len(counts)]
    members = np.repeat([quantiles(row, 20) for row in counts], weights, axis=0)
    expected = np.mean(members, axis=0) if p == 2 else np.median(members, axis=0)
    center = dst.wasserstein_barycenter(counts, weights=weights, p=p, bins=CENTERS)
    assert wasserstein_distance(center.points, expected, center.masses) < 1e-12
    assert center.shares.sum() == pytest.approx(1)


def test_weights_are_matched_by_label():
    center = dst.wasserstein_barycenter({"a": [1, 0], "b": [0, 1]}, weights={"b": 3, "a": 1})
    assert center.mean == 0.75
    assert "mean 0.75" in center.summary()
    assert [line.get_label() for line in center.plot().lines] == ["a", "b", "barycentre"]


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], ["1", "2"], {0: 1, 2: 1}])
def test_bad_weights(weights):
    with pytest.raises(dst.DataError, match="weights must"):
        dst.wasserstein_barycenter([[1, 0], [0, 1]], weights=weights)


def test_bad_settings():
    with pytest.raises(dst.DataError, match="p=3"):
        dst.wasserstein_distances([[1, 0]], p=3)
    with pytest.raises(dst.DataError, match="limit is 10,000"):
        dst.wasserstein_distances(np.ones((10_001, 2)))
    with pytest.raises(dst.DataError, match="bins already"):
        dst.wasserstein_distances(dst.histograms([[1, 0]]), bins=[1, 2])


@pytest.mark.parametrize("p", [1, 2])
def test_many_sparse_bins_and_near_copies_match_sorted_samples(p):
    rng = np.random.default_rng(1)
    samples = np.sort(rng.integers(1_000, size=(20, 30)))
    samples[1], samples[2] = samples[0], np.sort(samples[0] + (np.arange(30) == 0))
    counts = [np.bincount(sample, minlength=1_001) for sample in samples]
    expected = np.mean(np.abs(samples - samples[:, None]) ** p, axis=-1) ** (1 / p)
    found = dst.wasserstein_distances(counts, p=p, bins=1e9 + np.arange(1_001))
    np.testing.assert_allclose(found, expected, rtol=1e-10)
