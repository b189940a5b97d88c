"""The logistic log-likelihood, compiled: a mixed model spends most of its time here."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.elementary import exp, log


@fused
def logistic_derivatives(y: Floats, trials: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """ℓ = n(yη − ln(1 + e^η)) for each row, with ℓ' and −ℓ''."""
    terms, slopes, weights = np.empty(len(eta)), np.empty(len(eta)), np.empty(len(eta))
    for i in range(len(eta)):
        weights[i] = exp(-abs(eta[i]))
    for i in range(len(eta)):
        terms[i] = trials[i] * (y[i] * eta[i] - max(eta[i], 0.0) - log(1 + weights[i]))
    for i in range(len(eta)):
        smaller, likelier = weights[i], 1 / (1 + weights[i])
        slopes[i] = trials[i] * (y[i] - (likelier if eta[i] > 0 else smaller * likelier))
        weights[i] = trials[i] * smaller * likelier * likelier
    return terms, slopes, weights
