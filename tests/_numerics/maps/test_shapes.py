import numpy as np
import pytest
from scipy import optimize, stats

from decisionstats._numerics.maps.shapes import ShapeSum, areas, fit_shapes
from tests.maps.plain import bell

DOFS = [np.inf, *(20 / j for j in range(1, 21))]


def fit(values, floor=0.005):
    distinct, counts = np.unique(values, return_counts=True)
    return fit_shapes(distinct, counts, np.array([0, distinct.size]), np.array([0.04]), floor)[0]


def test_one_value_is_a_gaussian_of_half_the_tolerance():
    assert fit([0.3, 0.3]).tolist() == [0.3, 0.02, np.inf]


@pytest.mark.parametrize("seed", range(6))
def test_no_optimiser_finds_a_likelier_shape(seed):
    rng = np.random.default_rng(seed)
    values = np.round(0.5 + 0.012 * rng.standard_t(2, rng.integers(3, 12)), 2 + seed % 2)

    def loss(point, dof):
        center, scale = point
        return -np.sum(np.log(bell(values, center, scale, dof) * stats.t.pdf(0, dof) / scale + 1e-300))

    center, scale, dof = fit(values)
    assert scale >= 0.005
    for rival in DOFS[::4]:
        bounds = [(0, 1), (0.005, 1)]
        found = optimize.minimize(loss, [np.median(values), 0.02], args=(rival,), bounds=bounds)
        assert loss((center, scale), dof) <= found.fun + 1e-9


def test_a_large_sample_gives_back_its_t():
    values = 0.5 + 0.02 * np.random.default_rng(0).standard_t(2, 20_000)
    assert fit(values) == pytest.approx([0.5, 0.02, 2], rel=0.03)


@pytest.mark.parametrize("floor", [0.001, 0.005, 0.02])
def test_repeated_values_stop_at_the_floor(floor):
    assert fit([0.5] * 9 + [0.53], floor)[1] == pytest.approx(floor)


@pytest.mark.parametrize("dof", DOFS)
def test_each_shape_is_within_the_stated_error(dof):
    rng = np.random.default_rng(0)
    for center, scale in zip([0, 1, *rng.random(10)], np.geomspace(0.001, 0.25, 12), strict=True):
        x = np.clip(np.r_[0, 1, rng.random(500), center + scale * rng.uniform(-13, 13, 500)], 0, 1)
        shapes = np.array([[center, scale, dof]])
        total, exact = ShapeSum(shapes, np.ones(1)), bell(x, center, scale, dof)
        assert (np.abs(total(x) - exact) <= 1e-12 * exact + 1e-31).all()
        area = scale / stats.t.pdf(0, dof)
        assert areas(shapes)[0] == pytest.approx(area, rel=1e-12)
        inside = np.diff(stats.t.cdf([0, 1], dof, center, scale))[0]
        assert total.integral() == pytest.approx(area * inside, rel=1e-11)


def test_a_sum_of_very_unequal_shapes_is_within_the_stated_error():
    rng = np.random.default_rng(1)
    shapes = np.column_stack([rng.beta(9, 9, 3000), rng.uniform(0.005, 0.05, 3000), rng.choice(DOFS, 3000)])
    amplitudes, x = 10 ** rng.uniform(0, 10, 3000), rng.random(400)
    exact = amplitudes @ np.array([bell(x, *shape) for shape in shapes])
    np.testing.assert_allclose(ShapeSum(shapes, amplitudes)(x), exact, rtol=1e-12)
