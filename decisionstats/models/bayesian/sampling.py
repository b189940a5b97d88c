"""Bayesian logistic mixed models by Pólya-Gamma Gibbs sampling."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.regression import gibbs
from decisionstats._numerics.regression.sparse_pattern import find_pattern
from decisionstats.errors import DataError, require_count
from decisionstats.formula import model_frame
from decisionstats.formula.limits import MAX_CELLS
from decisionstats.models.bayesian.posterior import BayesianFit, diagnose, mixing_notes
from decisionstats.models.bayesian.priors import choose_priors, coefficient_prior, spread_priors
from decisionstats.models.regression.families import Family
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import set_up, warn_of


def bayes_glmer(
    formula: str,
    data: Any,
    *,
    event: object = None,
    priors: Mapping[str, Any] | None = None,
    prior_scale: float = 2.5,
    draws: int = 1_000,
    warmup: int = 300,
    chains: int = 4,
    rng: Seed = None,
    workers: int | None = None,
) -> BayesianFit:
    """Fit a Bayesian logistic model, with or without group terms.

    Parameters
    ----------
    formula : str
        An R formula with a binary response, as for `glm` or `glmer`.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    event : optional
        As in `glm`.
    priors : dict, optional
        Priors to change, by their names in the summary: ``{"acr": (mean, sd)}`` or ``{"acr": sd}`` for a
        coefficient, ``{"sd (Intercept)|user": scale}`` for a half-normal, ``{"cor|user": shape}`` for an LKJ.
    prior_scale : float
        The default priors are Normal(0, prior_scale / sd(x)) for slopes, Normal(0, prior_scale) for the
        log odds at the predictors' means, half-normals of the same scales for group SDs, and LKJ(2).
    draws, warmup, chains : int
        Each chain keeps `draws` draws after `warmup` steps.
    rng : int or numpy.random.Generator, optional
        The seed.
    workers : int, optional
        The number of threads; all cores by default. The draws do not depend on it.

    Returns
    -------
    BayesianFit

    Examples
    --------
    Here x separates y, so maximum likelihood has no answer.

    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 1]})
    >>> fit = dst.bayes_glmer("y ~ x", table, rng=0)
    >>> round(fit.tidy()["estimate"][1])
    5
    >>> sorted(fit.posterior.children)
    ['log_likelihood', 'observed_data', 'posterior']
    """
    for name, value, least in (("draws", draws, 10), ("warmup", warmup, 0), ("chains", chains, 1)):
        require_count(name, value, least)
    frame = model_frame(formula, data)
    problem = set_up(frame, Family("binomial", "logit"), event)
    if problem.event is None:
        raise frame.formula.response.error("bayes_glmer needs one row a decision; glmer takes counts.")
    table = choose_priors(problem, prior_scale, priors)
    centre, root = coefficient_prior(problem.matrices.fixed, table)
    x, offset, effects, codes = problem.matrices
    widths = np.array([columns.shape[1] for columns in effects], dtype=np.int64)
    levels = np.array([len(group.levels) for group in problem.design.groups], dtype=np.int64)
    if (size := int(widths @ levels) + len(centre)) * chains * draws > MAX_CELLS:
        raise DataError(
            f"{chains * draws:,} draws of {size:,} parameters pass the limit of {MAX_CELLS:,} values; "
            "ask for fewer draws or chains, or use glmer."
        )
    pattern = find_pattern(codes, widths.tolist(), *x.shape)
    z = np.ascontiguousarray(np.hstack([np.empty((len(x), 0)), *effects]))
    scales, shapes = spread_priors(problem.design.groups, table)
    model = gibbs.Model(pattern, z, x @ root, offset + x @ centre, problem.y, widths, levels, scales, shapes)
    unknowns, thetas = gibbs.sample(model, chains, warmup, draws, rng, workers)
    parameters = Parameters(
        coefficients=centre + unknowns[:, size - len(centre) :] @ root.T,
        covariances=tuple(lower @ lower.mT for lower in gibbs.covariance_roots(thetas, widths.tolist())),
        effects=tuple(
            unknowns[:, first : first + count * width].reshape(-1, count, width)
            for first, count, width in zip(pattern.firsts, levels, widths, strict=True)
        ),
    )
    diagnostics = diagnose(parameters, chains, problem.names, problem.design.groups)
    poor_mixing = mixing_notes(diagnostics)
    notes = problem.alias_notes() + poor_mixing
    warn_of(notes)
    settings: dict[str, Any] = {
        "event": event,
        "priors": priors,
        "prior_scale": prior_scale,
        "draws": draws,
        "warmup": warmup,
    }
    return BayesianFit(
        **problem.shared_fields(),
        # A seed of its own makes a refit repeatable, whatever happens to the caller's generator.
        fitter=partial(bayes_glmer, formula, **settings, chains=chains, rng=draw_seed(rng), workers=workers),
        parameters=parameters,
        converged=not poor_mixing,
        notes=tuple(notes),
        priors=table,
        chains=chains,
        diagnostics=diagnostics,
    )
