"""The response distributions, against SciPy's and against numerical derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from decisionstats.models.families.distributions import LINKS, NegativeBinomial, find_family
from decisionstats.models.families.ordinal import Ordinal

LATENT = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
CUTS = (-1.0, 0.2, 0.8)


def family_of(name, link):
    if name == "ordinal":
        return Ordinal(name, link, tuple("abcd"), (1.0, 2.0, 3.0, 4.0), CUTS)
    return NegativeBinomial(name, link, 2.5) if name == "negative_binomial" else find_family(name, link)


FAMILIES = [
    pytest.param(family_of(name, link), id=f"{name} {link}") for name in LINKS for link in LINKS[name]
]


@pytest.mark.parametrize("family", [one for one in FAMILIES if "inverse" not in one.id])
@pytest.mark.parametrize("sd", [0.0, 0.5, 3.0])
def test_means_over_groups_and_their_slopes_are_those_of_quadrature(family, sd):
    eta, u = np.linspace(-6, 6, 9), np.linspace(-12, 12, 2001)
    exact = family.mean(eta[:, None] + sd * u) @ stats.norm.pdf(u) * (u[1] - u[0])
    assert_allclose(family.mean(eta, sd**2), exact, atol=1e-8)
    rise = family.mean(eta + 1e-5, sd**2) - family.mean(eta - 1e-5, sd**2)
    assert_allclose(family.slope(eta, sd**2), rise / 2e-5, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_likelihood_is_scipys_and_its_derivatives_are_numerical_ones(family):
    counts, eta, weights = np.array([1.0, 2, 3, 4]), np.array([0.3, 1.5, 0.1, 0.9]), np.array([4.0, 5, 6, 4])
    mean, cuts = family.mean(eta), np.array([-np.inf, *CUTS, np.inf])
    expected = {
        "binomial": lambda: stats.binom.logpmf(counts, weights, LATENT[family.link].cdf(eta)),
        "gaussian": lambda: stats.norm.logpdf(counts, eta, np.sqrt(0.5 / weights)),
        "poisson": lambda: weights * stats.poisson.logpmf(counts, mean),
        "negative_binomial": lambda: weights * stats.nbinom.logpmf(counts, 2.5, 2.5 / (2.5 + mean)),
        "gamma": lambda: weights * stats.gamma.logpdf(counts, 2, scale=mean / 2),
        "ordinal": lambda: weights * np.log(np.diff(LATENT[family.link].cdf(cuts - eta[:, None])).diagonal()),
    }[family.name]()
    y, trials = (counts / weights, weights) if family.name == "binomial" else (counts, np.ones(4))
    below, at, above = (
        np.array(family.derivatives(y, weights, eta + step, 0.5)) for step in (-1e-5, 0, 1e-5)
    )
    assert_allclose(at[0].sum() + family.constant(y, trials, weights), expected.sum())
    assert_allclose((above - below)[:2] / 2e-5, [at[1], -at[2]], rtol=1e-6, atol=1e-8)
    assert_allclose(family.to_link(mean), eta)


@pytest.mark.parametrize("family", [one for one in FAMILIES if one.id.startswith(("binomial", "ordinal"))])
def test_derivatives_stay_finite_far_in_the_tails(family):
    y, eta = np.meshgrid(
        [0.0, 1] if family.name == "binomial" else [1.0, 2, 4], [-60.0, -25, -12, 12, 25, 60]
    )
    terms, slopes, curvatures = family.derivatives(y.ravel(), np.ones(y.size), eta.ravel(), 1.0)
    assert np.isfinite([terms, slopes, curvatures]).all()
    assert (curvatures >= -1e-7 * slopes**2).all()
