import pickle

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import decisionstats as dst
from benchmarks.bayes_calibration import uniformity
from decisionstats._numerics.mixed.polya_gamma import draw_polya_gamma
from decisionstats.models.bayesian import posterior
from tests.models.regression_cases import FROZEN, SIMULATED, D


@pytest.fixture(scope="module")
def fit():
    return dst.bayes_glmer("y ~ x + (x || user) + (1 | task)", SIMULATED, rng=0)


@pytest.mark.parametrize("tilt", [0, 1, -3, 3.2, 8, 60, 5000])
def test_polya_gamma_draws_have_the_exact_laplace_transform(tilt):
    draws = draw_polya_gamma(np.full(400_000, float(tilt)), np.random.default_rng(0))
    for rate in np.array([0.1, 1, 4]) / draws.mean():
        high, low = tilt / 2, np.sqrt(tilt**2 / 4 + rate / 2)
        exact = np.exp(np.logaddexp(high, -high) - np.logaddexp(low, -low))
        values = np.exp(-rate * draws)
        assert abs(values.mean() - exact) < 4 * stats.sem(values)


def test_polya_gamma_draws_end_on_values_that_are_not_finite():
    assert np.isnan(draw_polya_gamma(np.array([np.nan, np.inf]), np.random.default_rng(0))).all()


@pytest.mark.parametrize(
    ("scenario", "family"),
    [("SD near zero", "binomial"), ("correlated slopes", "binomial"), ("correlated slopes", "gaussian")],
)
def test_simulation_based_calibration(scenario, family):
    assert uniformity(scenario, family, 80, seed=0).min() > 0.001


def test_gaussian_posterior_is_that_of_quadrature():
    """Given the two SDs the response is multivariate normal, so dense algebra on a grid of them is exact."""
    table = SIMULATED[SIMULATED.user < "u06"][::9]
    fit = dst.bayes_glmer(
        "measure ~ x + offset(w) + (1 | user)", table, family="gaussian", draws=10_000, rng=0
    )
    y, x = (table.measure - table.w).to_numpy(), (table.x - table.x.mean()).to_numpy()
    scale, same_user = 2.5 * y.std(ddof=1), np.equal.outer(*[table.user.to_numpy(str)] * 2)
    slope_variance = (scale / x.std(ddof=1)) ** 2
    user_sd, sigma = (axis.ravel() for axis in np.meshgrid(np.arange(0.5, 130), np.arange(3, 30, 0.7)))
    covariance = scale**2 + slope_variance * np.outer(x, x) + np.multiply.outer(user_sd**2, same_user)
    covariance += np.multiply.outer(sigma**2, np.eye(len(y)))
    solved = np.linalg.solve(covariance, y - y.mean())
    twice_log = (
        np.linalg.slogdet(covariance)[1] + solved @ (y - y.mean()) + (user_sd**2 + sigma**2) / scale**2
    )
    weights = special.softmax(-twice_log / 2)
    ours = pd.concat([fit.group_sds(), fit.tidy()[1:]])
    for row, values in zip(ours.itertuples(), (user_sd, sigma, slope_variance * solved @ x), strict=True):
        assert abs(row.estimate - weights @ values) < 4 * row.std_error / row.ess_bulk**0.5
    exact_sds = [np.sqrt(np.cov(values, aweights=weights, ddof=0)) for values in (user_sd, sigma)]
    assert_allclose(ours.std_error[:2], exact_sds, rtol=0.04)


def test_a_gaussian_fit_offers_what_a_binary_one_does():
    fit = dst.bayes_glmer("measure ~ x + mood", SIMULATED, family="gaussian", rng=0)
    plain = dst.glm("measure ~ x + mood", SIMULATED, family="gaussian", cluster=None)
    assert "Bayesian linear model" in fit.summary()
    assert_allclose(fit.loglik, plain.loglik - 2.5, atol=0.2)
    assert_allclose(fit.posterior["posterior"]["sigma"].mean(), plain.dispersion**0.5, rtol=0.005)
    ours, theirs = (each.curve("x").tidy().set_index("x") for each in (fit, plain))
    assert (ours - theirs).div(theirs.std_error, axis=0).abs().max(axis=None) < 0.3  # Monte Carlo error
    simulated = fit.posterior_predictive(rng=0)["posterior_predictive"]["measure"]
    assert_allclose(simulated.std(), SIMULATED.measure.std(), rtol=0.01)
    assert fit.prior_predictive(rng=0)["prior_predictive"]["measure"].std() > SIMULATED.measure.std()
    rescaled = fit.refit(SIMULATED.assign(measure=1e6 + SIMULATED.measure / 1e4))
    assert_allclose(rescaled.tidy().estimate[1] * 1e4, fit.tidy().estimate[1], rtol=0.01)


def test_posterior_of_separated_data_with_an_offset_is_that_of_quadrature():
    table = D.assign(y=[1, 0, 0, 0, 1, 1, 1, 1], o=np.linspace(-1, 2, 8))
    fit = dst.bayes_glmer("y ~ x + offset(o)", table, draws=20_000, rng=0)
    centred, slope = np.meshgrid(np.linspace(-15, 15, 300), np.linspace(-20, 30, 300))
    density = stats.norm.pdf(centred, 0, 2.5) * stats.norm.pdf(slope, 0, 2.5 / table.x.std())
    for x, y, offset in table.to_numpy():
        density *= special.expit((2 * y - 1) * (centred + slope * (x - 0.5) + offset))
    for row, values in zip(fit.tidy().itertuples(), (centred - slope / 2, slope), strict=True):
        mean = np.average(values, weights=density)
        assert abs(row.estimate - mean) < 4 * row.std_error / row.ess_bulk**0.5
        assert_allclose(row.std_error**2, np.average((values - mean) ** 2, weights=density), rtol=0.04)


def test_agrees_with_bambi_to_monte_carlo_error(fit):
    bambi = pd.read_csv(FROZEN / "models_bambi.csv", index_col="term")
    bambi.index = bambi.index.str.replace(r"^1\|", "(Intercept)|", regex=True)
    bambi.index = bambi.index.str.replace(r"(.*)_sigma", r"sd[\1]", regex=True)
    bambi = bambi.rename({"Intercept": "coefficient[(Intercept)]", "x": "coefficient[x]"})
    ours = arviz_stats.summary(fit.posterior, round_to="none")
    assert sorted(ours.index) == sorted(bambi.index)
    for name in ("mean", "sd"):
        errors = np.hypot(ours[f"mcse_{name}"], bambi[f"mcse_{name}"])
        assert ((ours[name] - bambi[name]) / errors).abs().max() < 4


def test_arviz_compares_fits(fit):
    plain = dst.bayes_glmer("y ~ x", SIMULATED, rng=0)
    loo = arviz_stats.loo(plain.posterior)
    assert_allclose(loo.elpd, -dst.glm("y ~ x", SIMULATED).aic / 2, atol=0.5)
    assert_allclose(plain.loglik, dst.glm("y ~ x", SIMULATED).loglik - 1, atol=0.2)
    assert arviz_stats.compare({"plain": plain.posterior, "mixed": fit.posterior}).index[0] == "mixed"


def test_arviz_plots_it(fit):
    arviz = pytest.importorskip("arviz", minversion="1", reason="ArviZ 1 needs Python 3.12")
    assert "coefficient" in arviz.plot_trace(fit.posterior, var_names=["coefficient", "sd"]).data
    assert "x|user" in arviz.plot_forest(fit.posterior, combined=True).data
    assert arviz.plot_ppc_pava(fit.posterior_predictive(rng=0)).viz["figure"].item().axes


def test_draws_depend_on_the_seed_alone_and_not_on_units():
    one, two = (dst.bayes_glmer("y ~ x", D, rng=1, workers=count) for count in (1, 2))
    assert_array_equal(one.parameters.coefficients, two.parameters.coefficients)
    rescaled = dst.bayes_glmer("y ~ x", D.assign(x=D.x * 1e5), rng=1)
    assert_allclose(rescaled.parameters.coefficients * [1, 1e5], one.parameters.coefficients, atol=1e-6)


def test_short_chains_are_warned_of():
    with pytest.warns(dst.DecisionStatsWarning, match="least ESS .* largest R-hat .* more draws"):
        short = dst.bayes_glmer("y ~ x + (1 | user)", SIMULATED, draws=20, rng=0)
    assert not short.converged
    assert "NOT CONVERGED" in short.summary()


def test_priors_are_stated_and_settable():
    fit = dst.bayes_glmer(
        "y ~ x + (x | user)", SIMULATED[:288], priors={"x": (3, 0.001), "cor|user": 1}, rng=0
    )
    assert_allclose(fit.tidy().estimate[1], 3, atol=0.001)
    assert "x ~ normal(3, 0.001)" in fit.summary()
    prior = fit.prior_predictive(2000, rng=0)["prior"]
    assert stats.kstest(prior["cor"].to_numpy().ravel(), stats.uniform(-1, 2).cdf).pvalue > 0.001
    assert stats.kstest(prior["sd"][0, :, 0], stats.halfnorm(scale=2.5).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": {"X": 1}}, "Did you mean 'x'"),
        ({"priors": {"x": -1}}, "SD above 0"),
        ({"priors": [1]}, "dict by name"),
        ({"prior_scale": 0}, "above 0"),
        ({"draws": 1.5}, "whole number"),
        ({"draws": 10**9}, "pass the limit"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.bayes_glmer("y ~ x", D, **settings)


def test_posterior_predictive_draws_follow_the_predictions(fit):
    simulated = fit.posterior_predictive(rng=0)["posterior_predictive"]["y"].mean(["chain", "draw"])
    assert_allclose(simulated, fit.predict(), atol=0.04)
    assert "posterior_predictive" not in fit.posterior


def test_averages_from_some_rows_are_those_from_all(fit, monkeypatch):
    quick = fit.curve("x", at=[-1, 2]).tidy(), fit.marginal_effects()
    monkeypatch.setattr(posterior, "AVERAGED_ROWS", len(SIMULATED))
    for some, whole in zip(quick, (fit.curve("x", at=[-1, 2]).tidy(), fit.marginal_effects()), strict=True):
        assert_allclose(some.select_dtypes(float), whole.select_dtypes(float), atol=0.001)


def test_pickles_without_its_large_tree(fit):
    tree, stored = fit.posterior, pickle.dumps(fit)
    assert len(stored) < tree["log_likelihood"].nbytes
    assert_array_equal(pickle.loads(stored).predict(SIMULATED[:5]), fit.predict(SIMULATED[:5]))
