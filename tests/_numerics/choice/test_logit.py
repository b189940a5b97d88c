import numpy as np
import pytest
from scipy import optimize, special

from decisionstats._numerics.choice.logit import fit_logit


@pytest.mark.parametrize(("terms", "options"), [(1, 2), (3, 7), (6, 64), (9, 601)])
def test_the_peak_matches_a_general_optimiser(terms, options):
    rng = np.random.default_rng(terms)
    columns, offered = rng.normal(size=(terms, 40, options)), rng.random((40, options)) < 0.8
    chosen = (columns[0] + rng.gumbel(size=(40, options))).argmax(axis=1)
    offered[np.arange(40), chosen] = True

    def log_p(weights):
        return special.log_softmax(np.where(offered, np.tensordot(weights, columns, 1), -np.inf), axis=1)

    expected = optimize.minimize(lambda w: w @ w / 8 - log_p(w)[np.arange(40), chosen].sum(), np.zeros(terms))
    fit = fit_logit(columns, chosen, offered, 2.0, np.full(terms, 3.0))
    assert fit.converged
    np.testing.assert_allclose(fit.weights, expected.x, atol=1e-4)
    np.testing.assert_allclose(fit.probabilities, np.exp(log_p(fit.weights)), atol=1e-12)
