"""The covariance of glm's estimates, plain or clustered."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.regression.newton import triangle
from decisionstats._numerics.regression.sandwich import find_leverages
from decisionstats.models.regression.clustering import BellMcCaffrey
from decisionstats.models.regression.estimation import Estimates
from decisionstats.models.regression.inference import Inference, Wald
from decisionstats.models.regression.problem import Problem


class Errors(NamedTuple):
    """Covariances of the coefficients and then the family's shape, and the tests that go with them."""

    covariance: Floats
    unclustered: Floats
    dispersion: float
    inference: Inference
    is_single: Bools  # the coefficients that rest on one cluster
    unseen: Floats | None = None  # if there are any, the part of `unclustered` that a sandwich cannot see


def standard_errors(problem: Problem, found: Estimates, clusters: Ints | None, inference: str) -> Errors:
    """The covariance φ(X'WX)⁻¹, or with clusters the sandwich (X'WX)⁻¹ Σ u·u' (X'WX)⁻¹ of their scores."""
    whitening = _whitening(found, found.information)
    bread = whitening @ whitening.T
    n_rows, width = problem.matrices.fixed.shape
    residual_df = max(n_rows - len(bread), 1)
    dispersion, df = 1.0, np.inf
    if problem.family.has_dispersion:
        dispersion, df = float(np.sum(found.slopes**2 / found.information) / residual_df), residual_df
    plain = dispersion * bread
    if clusters is None:
        return Errors(plain, plain, dispersion, Wald(df), np.zeros(width, dtype=bool))

    clusters, count = clusters[found.rows], int(clusters.max()) + 1
    information, to_estimates = found.information, whitening
    if inference != "wald" and problem.family.link == "log":
        information = information * _own_levels(found, clusters, dispersion)[clusters]
        of_fit, whitening = whitening, _whitening(found, information)
        to_estimates = of_fit @ linalg.solve_triangular(whitening, of_fit).T
    white = found.x @ whitening
    scores = sparse.csc_array((found.slopes, clusters, np.arange(len(clusters) + 1))) @ white
    white *= np.sqrt(information)[:, None]
    leverages = find_leverages(white, clusters)
    unseen = whitening @ leverages.unseen_directions().T
    is_single = (np.sum(unseen**2, axis=1) > 1e-6 * np.sum(whitening**2, axis=1))[:width]
    tests: Inference
    if inference == "wald":
        scores *= np.sqrt(count / (count - 1) * (n_rows - 1) / residual_df)
        tests = Wald(count - 1)
    else:
        scores, tests = leverages.adjust(scores), BellMcCaffrey(leverages, whitening[:width])
    influence = scores @ to_estimates.T
    lacking = dispersion * (unseen[:width] @ unseen[:width].T) if is_single.any() else None
    return Errors(influence.T @ influence, plain, dispersion, tests, is_single, lacking)


def _whitening(found: Estimates, information: Floats) -> Floats:
    """The triangle T with T'X'WXT = I."""
    return lapack.dtrtri(triangle(found.x, information))[0]


def _own_levels(found: Estimates, clusters: Ints, dispersion: float) -> Floats:
    """Each cluster's weighted mean of y/μ under the log link, drawn towards 1 where it rests on little.

    A player with twice the fitted counts pulls every ratio of means twice as hard, so the fit shrinks their
    residuals as if they had twice the rows. Leverages that ignore this make tests within players liberal.
    """
    return 1 + np.bincount(clusters, found.slopes) / (np.bincount(clusters, found.information) + dispersion)
