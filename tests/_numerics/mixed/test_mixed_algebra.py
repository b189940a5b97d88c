"""The sparse algebra and the likelihoods of mixed models, against their dense definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, optimize

from decisionstats._numerics.mixed.dense_corner import Cholesky
from decisionstats._numerics.mixed.groups import Groups, solve_rows
from decisionstats._numerics.mixed.laplace import Laplace
from decisionstats._numerics.mixed.minimize import minimize
from decisionstats._numerics.mixed.reml import LinearModel
from decisionstats.errors import DataError
from decisionstats.models.families.distributions import find_family


def random_groups(rng, rows, levels, widths):
    codes = [pd.factorize(rng.integers(count, size=rows))[0] for count in levels]
    return Groups([rng.normal(size=(rows, width)) for width in widths], codes)


def dense(groups, z):
    matrix = np.zeros((len(z), groups.size))
    np.put_along_axis(matrix, groups.pattern.unknowns.astype(int), z, axis=1)
    return matrix


def assert_factor_is_dense_algebra(groups, rng):
    weights, right = rng.random(len(groups.z)), rng.normal(size=(groups.size, 2))
    z, factor = dense(groups, groups.z), Cholesky(groups.pattern, groups.z, weights)
    h = z.T * weights @ z + np.eye(groups.size)
    assert_allclose(factor.log_determinant(), np.linalg.slogdet(h)[1])
    assert_allclose(h @ factor.solve(right[:, 0].copy()), right[:, 0], atol=1e-9)
    assert_allclose(h @ factor.solve_columns(right), right, atol=1e-9)
    expected = np.take_along_axis(z @ np.linalg.inv(h), groups.pattern.unknowns.astype(int), axis=1)
    assert_allclose(solve_rows(groups.pattern, factor.selected_inverse(), groups.z), expected, atol=1e-9)
    return factor


@given(st.integers(0, 10**6))
def test_sparse_algebra_is_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    groups = random_groups(rng, rng.integers(20, 200), rng.integers(2, 30, 3), rng.integers(1, 4, 3))
    assert_factor_is_dense_algebra(groups, rng)


@pytest.mark.parametrize(("rows", "is_border_dense"), [(500, False), (3000, True)])
def test_both_kinds_of_border(rows, is_border_dense):
    rng = np.random.default_rng(0)
    factor = assert_factor_is_dense_algebra(random_groups(rng, rows, [90, 60], [2, 1]), rng)
    assert (factor.border is not None) == is_border_dense


def test_a_ring_of_shuffled_items_stays_sparse():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(600), 3)
    item = rng.permutation(500)[(user + np.tile([0, 1, 2], 600)) % 500]
    groups = Groups([np.ones((1800, 1))] * 2, [user, item])
    assert groups.pattern.starts[-1] <= 600 * 4 + 500 * 7  # a dense corner would have 500²
    assert_factor_is_dense_algebra(groups, rng)
    assert_allclose(
        groups.by_term(groups.multiply_transposed(groups.z, 1.0 * item))[1][:, 0], np.bincount(item, item)
    )


def test_too_wide_a_crossing_is_refused():
    with pytest.raises(DataError, match="cross in too many levels"):
        random_groups(np.random.default_rng(0), 150_000, [12_000, 11_000], [1, 1])


@pytest.mark.parametrize("name", ["binomial", "poisson", "negative_binomial"])
@pytest.mark.parametrize("seed", range(3))
def test_the_laplace_step_and_its_gradient_follow_the_equation(name, seed):
    rng, family, ones = np.random.default_rng(seed), find_family(name, None), np.ones(80)
    groups, x = random_groups(rng, 80, [7, 4], [2, 1]), rng.normal(size=(80, 2))
    y = 1.0 * rng.integers(2 if name == "binomial" else 5, size=80)

    def likelihood(eta, shape):
        return family.with_shape(shape).derivatives(y, ones, eta, 1.0)

    laplace, point = Laplace(likelihood, x, 0 * ones, groups), rng.normal(0, 0.4, 6 + len(family.shape))
    beta, shape, theta = laplace.split(point)
    z = dense(groups, groups.z @ groups.root(theta))
    u = optimize.root(lambda u: likelihood(x @ beta + z @ u, shape)[1] @ z - u, np.zeros(groups.size)).x
    terms, _, weights = likelihood(x @ beta + z @ u, shape)
    expected = terms.sum() - u @ u / 2 - np.linalg.slogdet(z.T * weights @ z + np.eye(len(u)))[1] / 2
    value, gradient = laplace(point)
    assert_allclose(-value, expected, atol=1e-6)
    slopes = [(laplace(point + h)[0] - laplace(point - h)[0]) / 2e-4 for h in 1e-4 * np.eye(len(point))]
    assert_allclose(gradient, slopes, atol=1e-5)


@pytest.mark.parametrize("sigma_is_one", [False, True])
@pytest.mark.parametrize("reml", [False, True])
def test_a_linear_fit_is_the_maximum_of_the_dense_likelihood(reml, sigma_is_one):
    rng = np.random.default_rng(0)
    groups, x, weights = (
        random_groups(rng, 150, [6, 3], [2, 1]),
        rng.normal(size=(150, 2)),
        rng.random(150) + 0.5,
    )
    y = dense(groups, groups.z) @ rng.normal(size=groups.size) + rng.normal(size=150)

    def deviance(parameters):
        z = dense(groups, groups.z @ groups.root(parameters[1:]))
        v = (1 if sigma_is_one else parameters[0] ** 2) * (np.diag(1 / weights) + z @ z.T)
        root = np.linalg.cholesky(v)
        white_x, white_y = (linalg.solve_triangular(root, part, lower=True) for part in (x, y))
        restriction = np.linalg.slogdet(white_x.T @ white_x)[1] if reml else 0
        return 2 * np.log(root.diagonal()).sum() + restriction + np.linalg.lstsq(white_x, white_y)[1].item()

    found = LinearModel(groups, x, weights).fit(y, reml=reml, sigma_is_one=sigma_is_one)
    point = np.append(found.sigma, found.theta)
    assert found.converged
    assert_allclose(optimize.approx_fprime(point, deviance, 1e-7), 0, atol=1e-3)


def test_the_search_leaves_a_saddle_point():
    def objective(point):
        return np.sum((point**2 - 1) ** 2), 4 * point * (point**2 - 1)

    found = minimize(objective, np.array([0.0, 2.0]), np.eye(2))
    assert found.converged
    assert_allclose(abs(found.point), 1, atol=1e-6)
    assert_allclose(found.covariance, np.eye(2) / 8, atol=1e-4)
