"""The logistic log-likelihood, compiled: a mixed model spends most of its time here."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.elementary import exp, log
from decisionstats._numerics.regression.newton import maximize


def logistic_derivatives(y: Floats, trials: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """ℓ = n(yη − ln(1 + e^η)) for each row, with ℓ' = n(y − p) and −ℓ'' = np(1 − p), where p = expit(η)."""
    terms, slopes, curvatures, odds = (np.empty(len(eta)) for _ in range(4))
    # A view that is strided or read-only would be compiled for separately.
    y, trials = (part if part.flags.carray else part.copy() for part in (y, trials))
    _fill_derivatives(y, trials, eta, odds, terms, slopes, curvatures)
    return terms, slopes, curvatures


@fused
def _fill_derivatives(
    y: Floats, trials: Floats, eta: Floats, odds: Floats, terms: Floats, slopes: Floats, curvatures: Floats
) -> None:
    """`odds` are those of the less likely outcome, e^−|η|, which cannot overflow."""
    for i in range(len(eta)):
        odds[i] = exp(-abs(eta[i]))
    for i in range(len(eta)):
        terms[i] = trials[i] * (y[i] * eta[i] - (eta[i] if eta[i] > 0 else 0.0) - log(1 + odds[i]))
    for i in range(len(eta)):
        likelier = 1 / (1 + odds[i])
        rarer = odds[i] * likelier
        slopes[i] = trials[i] * (y[i] - (likelier if eta[i] > 0 else rarer))
        curvatures[i] = trials[i] * rarer * likelier


def ridge_logistic(x: Floats, y: Floats, penalty: float) -> tuple[float, Floats]:
    """The intercept and the slopes β that maximise Σ ℓ − penalty · β'β / 2."""
    rows, width = x.shape
    ones, penalties = np.ones(rows), np.full(width, penalty)
    # The penalty is one more row for each slope, whose η is that slope.
    columns = np.block([[ones[:, None], x], [np.zeros((width, 1)), np.eye(width)]])

    def derivatives(eta: Floats) -> tuple[Floats, Floats, Floats]:
        (terms, slopes, curvatures), beta = logistic_derivatives(y, ones, eta[:rows]), eta[rows:]
        return (
            np.append(terms, -penalty * beta**2 / 2),
            np.append(slopes, -penalty * beta),
            np.append(curvatures, penalties),
        )

    found = maximize(derivatives, columns, np.zeros(rows + width), np.zeros(1 + width), 100).coefficients
    return float(found[0]), found[1:]
