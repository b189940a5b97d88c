"""The response distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from decisionstats.models.regression.families import Family


@pytest.mark.parametrize("link", ["logit", "probit", "log", "identity"])
@pytest.mark.parametrize("sd", [0.0, 0.5, 3.0])
def test_means_over_groups_and_their_slopes_are_those_of_quadrature(link, sd):
    family = Family({"log": "poisson", "identity": "gaussian"}.get(link, "binomial"), link)
    eta, u = np.linspace(-6, 6, 9), np.linspace(-12, 12, 2001)
    exact = family.mean(eta[:, None] + sd * u) @ stats.norm.pdf(u) * (u[1] - u[0])
    assert_allclose(family.mean(eta, sd**2), exact, atol=1e-8)
    rise = family.mean(eta + 1e-5, sd**2) - family.mean(eta - 1e-5, sd**2)
    assert_allclose(family.slope(eta, sd**2), rise / 2e-5, rtol=1e-6, atol=1e-9)
