"""A rank test for the part of a yes/no label that a baseline does not explain."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.midranks import Ranked, centered, rank_scores, renumber
from decisionstats._numerics.ranks.superiority import pair_weights

MAX_STEPS = 30
MAX_LOG_ODDS = 15.0  # where a function's labels are all alike, the fit has no finite peak


class Adjusted(NamedTuple):
    """T, and the superiority that it implies with a standard error on `df` degrees of freedom."""

    statistic: float
    superiority: float
    std_error: float
    df: float


def label_residuals(labels: Floats, covariates: Floats, functions: Ints) -> Floats:
    """Each 0/1 label less its fit from logit P = a_function + covariates·b.

    Reweighted least squares, with the functions' effects swept out as weighted means so that their number
    costs nothing. Constant and collinear covariates are allowed.
    """
    functions = renumber(functions)[1]
    log_odds, fitted = logit((labels + 0.5) / 2), (labels + 0.5) / 2
    for _ in range(MAX_STEPS):
        weights = fitted * (1 - fitted)
        columns = np.vstack([log_odds + (labels - fitted) / weights, covariates.T])
        totals = np.array([np.bincount(functions, weights * column) for column in columns])
        swept = columns - (totals / np.bincount(functions, weights))[:, functions]
        response, design = swept[0], swept[1:]
        information = (design * weights) @ design.T + 1e-9 * np.eye(len(design))
        slopes = np.linalg.solve(information, design @ (weights * response))
        log_odds = (columns[0] - response + slopes @ design).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        previous, fitted = fitted, expit(log_odds)
        if np.abs(fitted - previous).max() < 1e-7:
            break
    return labels - fitted


def adjusted_superiority(data: Ranked, residuals: Floats) -> Adjusted:
    """T = Σ R·G, where G is the label's residual centred in its stratum, with an error from players' parts.

    A player with part t and a share w of Σ G² adds ((t − wT) / (1 − w))² to T's variance: the jackknife
    of a ratio. The degrees of freedom are 1/Σ w² − 1, which is players − 1 if all weigh the same.
    """
    labels = centered(residuals[data.order], data.strata)
    parts = np.bincount(data.players, rank_scores(data) * labels)
    statistic = float(parts.sum())
    denominator = pair_weights(np.bincount(data.strata), np.bincount(data.strata, data.groups)).sum()
    squares = np.bincount(data.players, labels**2)
    estimate = 0.5 + statistic / denominator
    if squares.sum() < 1e-6:  # the baseline explains every label
        return Adjusted(statistic, estimate, np.nan, np.nan)
    shares = squares / squares.sum()
    variance = np.sum(((parts - shares * statistic) / (1 - shares)) ** 2)
    return Adjusted(statistic, estimate, np.sqrt(variance) / denominator, max(1 / np.sum(shares**2) - 1, 1))
