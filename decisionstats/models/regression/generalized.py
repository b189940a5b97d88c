"""Generalised linear models by statsmodels, with standard errors clustered by user."""

import warnings
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.regression.identifiability import rests_on_one_cluster, whiten
from decisionstats.dataset.frames import column_names
from decisionstats.errors import DataError
from decisionstats.formula import model_frame
from decisionstats.models.regression.families import find_family
from decisionstats.models.regression.inference import Wald
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import Problem, listed, require_variation, set_up, warn_of

MAX_ITERATIONS = 50


@announce_compilation()
def glm(
    formula: str,
    data: Any,
    *,
    family: str = "binomial",
    link: str | None = None,
    event: object = None,
    cluster: str | None = "auto",
) -> LikelihoodFit:
    """Fit a logistic or other generalised linear model.

    Parameters
    ----------
    formula : str
        An R formula without group terms, such as ``"pareto ~ acr + function"``.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    family : {"binomial", "gaussian", "poisson", "gamma"}
        The distribution of the response.
    link : str, optional
        "probit" in place of the binomial's "logit". Poisson and gamma use "log".
    event : optional
        The value of the response whose probability is modelled. Not needed for 0/1, booleans or
        "Pareto"/"Not-Pareto".
    cluster : str or None
        The column whose levels are the independent units. "auto" takes `user` if the data has more than
        one; None treats all rows as independent, as R's `glm` does.

    Returns
    -------
    LikelihoodFit

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]})
    >>> dst.glm("y ~ x", table).tidy(odds_ratios=True)[["term", "estimate"]].round(3)
              term  estimate
    0  (Intercept)     0.333
    1            x     9.000
    """
    fitter = partial(glm, formula, family=family, link=link, event=event, cluster=cluster)
    column = ("user" if "user" in column_names(data) else None) if cluster == "auto" else cluster
    if cluster == "auto" and column is None and "iteration" in column_names(data):
        raise DataError(
            "The data has iterations but no user column, so the errors cannot allow for a player's repeated "
            'decisions. Name that column, as in cluster="subject", or pass cluster=None.'
        )
    frame = model_frame(formula, data, extra=[] if column is None else [column])
    if frame.formula.groups:
        raise frame.formula.groups[0].node.error("glm takes no (… | group) terms; use glmer for them.")
    problem = set_up(frame, find_family(family, link), event)
    require_variation(problem)
    clusters = None if column is None else frame.rows[column].factorize()[0]
    if clusters is not None and not clusters.any():
        if cluster != "auto":
            raise DataError(f"Clustering needs at least two levels of {column}; pass cluster=None.")
        clusters = column = None

    x, transform = whiten(problem.matrices.fixed)
    is_untestable, separation_notes = problem.separation()
    fit = _fit(problem, x)
    notes = problem.alias_notes() + separation_notes
    if not fit.converged and not separation_notes:
        notes.append(
            f"The fit did not converge in {MAX_ITERATIONS} iterations. Look for extreme values, or "
            "use fewer terms."
        )
    plain = covariance = fit.cov_params()
    df = fit.df_resid if problem.family.has_dispersion else np.inf
    if clusters is not None:
        covariance, df = _sandwich(fit, clusters), clusters.max()
        is_single = rests_on_one_cluster(problem.matrices.fixed, clusters)
        is_untestable = is_untestable | is_single
        if is_single.any():
            notes.append(
                "No clustered standard error exists for "
                f"{listed(list(compress(problem.names, is_single)))}: each "
                f"rests on a single level of {column}. Use glmer with (1 | {column}), or pass cluster=None."
            )
    warn_of(notes)
    return LikelihoodFit(
        **problem.shared_fields(),
        fitter=fitter,
        parameters=Parameters((transform @ fit.params)[None], (), ()),
        converged=fit.converged and not separation_notes,
        notes=tuple(notes),
        loglik=_loglik(problem, x @ fit.params, fit.deviance),
        covariance=transform @ covariance @ transform.T,
        is_untestable=is_untestable,
        inference=Wald(float(df)),
        weights=problem.weights,
        dispersion=float(fit.scale),
        cluster=column,
        unclustered_covariance=transform @ plain @ transform.T,
    )


def _fit(problem: Problem, x: Floats) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    link = getattr(families.links, problem.family.link.capitalize())()
    family = getattr(families, problem.family.name.capitalize())(link)
    # The tolerance is on the coefficients, which have the response's units only under the identity link.
    unit = abs(problem.y).max() if problem.family.link == "identity" else 1.0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # separation and convergence get notes that name the terms
        model = GLM(problem.y, x, family, offset=problem.matrices.offset, var_weights=problem.trials)
        return model.fit(maxiter=MAX_ITERATIONS, tol=1e-9 * unit, tol_criterion="params")


def _sandwich(fit: Any, clusters: Ints) -> Floats:
    """The HC1 cluster-robust covariance, with the expected information as bread, as in R's `vcovCL`."""
    scores = fit.model.score_obs(fit.params, scale=1.0)
    sums = np.array([np.bincount(clusters, column) for column in scores.T])
    (rows, columns), count = scores.shape, sums.shape[1]
    influence = fit.normalized_cov_params @ sums
    return influence @ influence.T * count / (count - 1) * (rows - 1) / max(rows - columns, 1)


def _loglik(problem: Problem, fitted: Floats, deviance: float) -> float:
    """As in R, the dispersion here is the mean deviance, not the one behind the standard errors."""
    y, trials, eta = problem.y, problem.trials, fitted + problem.matrices.offset
    terms = problem.family.derivatives(y, trials, eta, deviance / len(y))[0]
    return float(terms.sum() + problem.family.constant(y, trials))
