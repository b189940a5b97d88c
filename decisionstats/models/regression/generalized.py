"""Generalised linear models, with standard errors clustered by user."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError, Keyword, Note, require_choice, warn
from decisionstats.formula import model_frame
from decisionstats.models.families.distributions import find_family
from decisionstats.models.families.ordinal import Ordinal
from decisionstats.models.families.responses import weight_columns
from decisionstats.models.regression.clustering import cluster_column
from decisionstats.models.regression.covariance import standard_errors
from decisionstats.models.regression.estimation import Estimates, estimate, for_known_shape
from decisionstats.models.regression.inference import INFERENCES
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import Problem, require_variation, set_up, shape_notes
from decisionstats.results import listed, result


@result
class GeneralizedFit(LikelihoodFit):
    """A regression without group terms, fitted by `glm`."""

    @cached_property
    def r_squared(self) -> float:
        """The share of the deviance that the predictors explain, 1 − deviance / null deviance.

        It is the usual R² for a gaussian response, and McFadden's for a binary or ordinal one. As in R,
        the null model keeps the offset and any intercept.
        """
        family, y, weights = self.family, self.response, self.weights
        matrices, ones = self._own_matrices(), np.ones((len(y), 1))
        deviance = family.deviance(y, weights, self.parameters.predictor(matrices)[0])
        if not self.frame.formula.fixed.intercept:
            return 1 - deviance / family.deviance(y, weights, matrices.offset)
        fitter = estimate if isinstance(family, Ordinal) else for_known_shape
        null = fitter(family, y, weights, ones, matrices.offset)
        null_deviance = null.family.deviance(y, weights, null.eta)
        return max(1 - deviance / null_deviance, 0.0) if null_deviance > 0 else np.nan

    def _fit_lines(self) -> list[str]:
        if self.family.name != "gaussian":
            return [*super()._fit_lines(), f"R² (share of deviance explained): {self.r_squared:.3f}"]
        rows = len(self.rows)
        null_df = rows - 1 if self.frame.formula.fixed.intercept else rows
        adjusted = 1 - (1 - self.r_squared) * null_df / (rows - len(self.terms))
        return [*super()._fit_lines(), f"R²: {self.r_squared:.3f}, adjusted {adjusted:.3f}"]


@announce_compilation()
def glm(
    formula: str,
    data: Any,
    *,
    family: str = "binomial",
    link: str | None = None,
    event: object = None,
    weights: str | None = None,
    cluster: str | None = "auto",
    inference: str = "small_sample",
) -> GeneralizedFit:
    """Fit a logistic or other generalised linear model.

    Parameters
    ----------
    formula : str
        An R formula without group terms, such as ``"pareto ~ acr + function"``.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    family : {"binomial", "gaussian", "poisson", "negative_binomial", "gamma", "ordinal"}
        The distribution of the response.
    link : str, optional
        "probit" or "cloglog" in place of "logit" for a binomial or ordinal response; "inverse" in place
        of "log" for a gamma one.
    event : optional
        The value of the response whose probability is modelled. Not needed for 0/1, booleans or
        "Pareto"/"Not-Pareto".
    weights : str, optional
        A column of weights, as in R: the number of trials behind a proportion, the precision of a
        gaussian or gamma row, or else how many times a row counts.
    cluster : str or None
        The column whose levels are the independent units. "auto" takes `user` if the data has more than
        one; None treats all rows as independent, as R's `glm` does.
    inference : {"small_sample", "wald"}
        For clustered errors. The default is CR2 with Bell and McCaffrey's degrees of freedom, which holds
        its error rate with few clusters. "wald" is R's `vcovCL(type = "HC1")` with t on clusters − 1.

    Returns
    -------
    GeneralizedFit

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
    require_choice("inference", inference, INFERENCES)
    settings: dict[str, Any] = {"family": family, "link": link, "event": event, "weights": weights}
    fitter = partial(glm, formula, **settings, cluster=cluster, inference=inference)
    column = cluster_column(data, cluster)
    frame = model_frame(formula, data, extra=weight_columns(weights) + ([] if column is None else [column]))
    if frame.formula.groups:
        raise frame.formula.groups[0].node.error("glm takes no (… | group) terms; use glmer for them.")
    problem = set_up(frame, find_family(family, link), event, weights)
    require_variation(problem)
    clusters = None if column is None else frame.rows[column].factorize()[0]
    if clusters is not None and not clusters.any():
        if cluster != "auto":
            raise DataError(
                f"Clustering needs at least two levels of {column}; pass ", Keyword("cluster", None), "."
            )
        clusters = column = None

    found = estimate(
        problem.family, problem.y, problem.weights, problem.matrices.fixed, problem.matrices.offset
    )
    is_infinite, failures = _failures(problem, found)
    errors = standard_errors(problem, found, clusters, inference)
    is_single = errors.is_single & ~is_infinite
    notes = problem.alias_notes() + failures + shape_notes(found.family)
    if is_single.any():
        message = (
            f"No clustered standard error exists for {listed(list(compress(problem.names, is_single)))}: "
            f"each rests on a single level of {column}. Use glmer with (1 | {column}), or pass "
        )
        notes.append(Note(message, Keyword("cluster", None), ".", kind="one_cluster"))
    width = len(found.coefficients)
    fit = GeneralizedFit(
        **replace(problem, family=found.family).shared_fields(),
        fitter=fitter,
        parameters=Parameters(found.coefficients[None], (), ()),
        converged=not failures,
        notes=tuple(notes),
        loglik=_loglik(problem, found),
        covariance=errors.covariance[:width, :width],
        is_untestable=is_infinite | is_single,
        inference=errors.inference,
        weights=problem.weights,
        dispersion=errors.dispersion,
        cluster=column,
        unclustered_covariance=errors.unclustered[:width, :width],
        unseen_covariance=errors.unseen,
        shape_covariance=errors.covariance if isinstance(found.family, Ordinal) else None,
    )
    if (is_unanimous := fit._is_unanimous() & ~fit.is_untestable).any():
        message = (
            f"No clustered standard error exists for {listed(list(compress(problem.names, is_unanimous)))}: "
            f"every level of {column} gives exactly the same estimate. Use glmer with (1 | {column})."
        )
        fit = replace(fit, notes=(*fit.notes, Note(message, kind="unanimous")))
    warn(*fit.notes)
    return fit


def refitted_p_value(problem: Problem, clusters: Ints | None, inference: str, contrasts: Floats) -> float:
    """`glm`'s test that all the rows of `contrasts` are 0, without a result object; NaN if it has none."""
    matrices = problem.matrices
    found = estimate(problem.family, problem.y, problem.weights, matrices.fixed, matrices.offset)
    is_infinite, failures = _failures(problem, found)
    if failures and not is_infinite.any():
        return np.nan
    errors, width = standard_errors(problem, found, clusters, inference), len(found.coefficients)
    if contrasts[:, is_infinite | errors.is_single].any():
        return np.nan
    return errors.inference.joint(contrasts, found.coefficients, errors.covariance[:width, :width]).p_value


def _failures(problem: Problem, found: Estimates) -> tuple[Bools, list[Note]]:
    """The coefficients that are infinite, and why the fit is no maximum if it is none."""
    is_infinite = np.zeros(len(found.coefficients), dtype=bool)
    notes: list[Note] = []
    # A maximum at which every row still has some weight rules out separation.
    if not found.converged or (found.information < 1e-8 * problem.weights[found.rows]).any():
        is_infinite, notes = problem.separation()
    if not found.converged and not notes:
        message = "The fit did not converge. Look for extreme values, or use fewer terms."
        notes = [Note(message, kind="not_converged")]
    return is_infinite, notes


def _loglik(problem: Problem, found: Estimates) -> float:
    """As in R, the dispersion here is the mean deviance, not the one behind the standard errors."""
    family, y, weights, dispersion = found.family, problem.y, problem.weights, 1.0
    if family.has_dispersion:
        count = len(y) if family.name == "gaussian" else weights.sum()
        dispersion = family.deviance(y, weights, found.eta) / count
    terms = family.derivatives(y, weights, found.eta, dispersion)[0]
    return float(terms.sum() + family.constant(y, problem.trials, weights))
