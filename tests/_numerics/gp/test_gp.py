import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from decisionstats._numerics import elementary
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.fitting import fit, prior_mode
from decisionstats._numerics.gp.kernels import KERNELS
from tests.pareto import plain_labels


def sample(seed, n=12, axes=2):
    rng = np.random.default_rng(seed)
    x = rng.random((n, axes))
    theta = np.array([*np.log(rng.uniform(0.1, 0.8, axes)), rng.uniform(-8, -1), rng.uniform(1, 2)])
    return x, gp.standardize(np.sin(5 * x).sum(axis=1) + rng.normal(0, 0.1, n))[0], theta


@given(st.floats(-100, 700))
def test_exp_and_log_match_numpy(x):
    assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-13, abs=0)
    assert elementary.log(np.exp(x)) == pytest.approx(np.log(np.exp(x)), rel=1e-14, abs=1e-300)


@pytest.mark.parametrize("axes", [1, 2, 5])
@pytest.mark.parametrize(
    ("name", "power", "nu", "stretch"),
    [
        ("squared_exponential", 2, np.inf, 1),
        ("exponential", 2, 0.5, 1),
        ("matern32", 2, 1.5, 1),
        ("matern52", 2, 2.5, 1),
        ("power_exponential", 1, 0.5, 1),
        ("power_exponential", 2, np.inf, 0.5**0.5),
    ],
)
def test_mean_and_sd_match_scikit_learn(name, power, nu, stretch, axes):
    x, y, theta = sample(axes, axes=axes)
    theta[-1], points = power, np.random.default_rng(1).random((50, axes))
    belief = gp.condition(x, y, KERNELS.index(name), theta)
    _, level, variance = plain_labels.profile(x, y, name, theta)
    scales = stretch * np.exp(theta[:-2])
    shape = RBF(scales) if nu == np.inf else Matern(scales, nu=nu)
    kernel = ConstantKernel(variance) * (shape + WhiteKernel(np.exp(theta[-2])))
    mean, sd = (
        GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y - level).predict(points, True)
    )
    np.testing.assert_allclose(gp.mean(belief, points.T.copy()), level + mean, rtol=0, atol=1e-8)
    np.testing.assert_allclose(gp.sd(belief, points.T.copy()), sd, rtol=0, atol=1e-8)


@given(st.integers(0, 10_000), st.sampled_from(KERNELS), st.integers(1, 4))
def test_likelihood_and_gradient_match_the_plain_formula(seed, name, axes):
    x, y, theta = sample(seed, axes=axes)
    x[3] = x[0]
    gradient = np.empty_like(theta)
    value = gp.negative_log_likelihood(gp.squared_gaps(x), y, KERNELS.index(name), theta, gradient)

    def plain(at):
        return -plain_labels.objective(at, x, y, name, prior=False)

    assert value == pytest.approx(plain(theta), abs=1e-8)
    central = (approx_fprime(theta, plain, 1e-5) + approx_fprime(theta, plain, -1e-5)) / 2
    np.testing.assert_allclose(gradient, central, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize("name", KERNELS)
def test_fit_reaches_scipys_optimum(name, prior):
    x, y, _ = sample(7)
    theta, objective = fit(x, y, KERNELS.index(name), prior, prior_mode(2))
    assert objective == pytest.approx(plain_labels.objective(theta, x, y, name, prior), abs=1e-6)
    assert objective >= plain_labels.fit(x, y, name, np.random.default_rng(0), 2, prior)[1] - 0.01


def test_scores_that_differ_only_by_rounding_are_equal():
    y, centre, scale = gp.standardize(np.array([0.3, 0.1 + 0.2, 0.3]))
    assert (y.tolist(), centre, scale) == ([0, 0, 0], 0.3, 1)
