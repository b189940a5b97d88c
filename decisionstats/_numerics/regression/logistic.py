"""The logistic log-likelihood, compiled: a mixed model spends most of its time here."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.elementary import exp, log


@fused
def logistic_derivatives(y: Floats, trials: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """ℓ = n(yη − ln(1 + e^η)) for each row, with ℓ' = n(y − p) and −ℓ'' = np(1 − p), where p = expit(η)."""
    terms, slopes, curvatures = np.empty(len(eta)), np.empty(len(eta)), np.empty(len(eta))
    odds = np.empty(len(eta))  # of the less likely outcome, which cannot overflow
    for i in range(len(eta)):
        odds[i] = exp(-abs(eta[i]))
    for i in range(len(eta)):
        terms[i] = trials[i] * (y[i] * eta[i] - max(eta[i], 0.0) - log(1 + odds[i]))
    for i in range(len(eta)):
        likelier = 1 / (1 + odds[i])
        rarer = odds[i] * likelier
        slopes[i] = trials[i] * (y[i] - (likelier if eta[i] > 0 else rarer))
        curvatures[i] = trials[i] * rarer * likelier
    return terms, slopes, curvatures
