"""Bayesian logistic and linear mixed models by Gibbs sampling."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.mixed import gibbs
from decisionstats._numerics.mixed.sparse_pattern import find_pattern
from decisionstats.errors import DataError, require_choice, require_count, warn
from decisionstats.formula import model_frame
from decisionstats.formula.limits import MAX_CELLS
from decisionstats.models.bayesian.datatrees import Draws
from decisionstats.models.bayesian.posterior import BayesianFit, diagnose, mixing_notes
from decisionstats.models.bayesian.priors import choose_priors, coefficient_prior, residual_sds, spread_priors
from decisionstats.models.families.distributions import find_family
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import Problem, require_variation, set_up


def bayes_glmer(
    formula: str,
    data: Any,
    *,
    family: str = "binomial",
    event: object = None,
    priors: Mapping[str, Any] | None = None,
    prior_scale: float = 2.5,
    draws: int = 1_000,
    warmup: int = 300,
    chains: int = 4,
    rng: Seed = None,
    workers: int | None = None,
) -> BayesianFit:
    """Fit a Bayesian logistic or linear model, with or without group terms.

    Parameters
    ----------
    formula : str
        An R formula, as for `glm` or `glmer`.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    family : {"binomial", "gaussian"}
        A response with two values, or any number.
    event : optional
        As in `glm`.
    priors : dict, optional
        Priors to change, by their names in the summary: ``{"acr": (mean, sd)}`` or ``{"acr": sd}`` for a
        coefficient, ``{"sd (Intercept)|user": scale}`` for a half-normal, ``{"cor|user": shape}`` for an LKJ.
    prior_scale : float
        The default priors are Normal(0, prior_scale / sd(x)) for slopes, Normal(0, prior_scale) for the
        log odds at the predictors' means, half-normals of the same scales for group SDs, and LKJ(2).
        For a gaussian response each scale is multiplied by sd(y), the intercept's prior is centred on
        mean(y), and "sd residual" has a half-normal prior too.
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
    require_choice("family", family, ("binomial", "gaussian"))
    frame = model_frame(formula, data)
    problem = set_up(frame, find_family(family, None), event)
    if family == "gaussian":
        require_variation(problem)
    elif problem.event is None:
        raise frame.formula.response.error("bayes_glmer needs one row a decision; glmer takes counts.")
    table = choose_priors(problem, prior_scale, priors)
    found = _sample(problem, table, chains, warmup, draws, rng, workers)
    diagnostics = diagnose(found, problem.names, problem.design.groups)
    poor_mixing = mixing_notes(diagnostics)
    notes = problem.alias_notes() + poor_mixing
    warn(*notes)
    settings: dict[str, Any] = {
        "family": family,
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
        weights=problem.weights,
        dispersion=1.0 if found.residual_sds is None else float(np.mean(found.residual_sds**2)),
        parameters=found.parameters,
        residual_sds=found.residual_sds,
        converged=not poor_mixing,
        notes=tuple(notes),
        priors=table,
        chains=chains,
        diagnostics=diagnostics,
    )


def _sample(
    problem: Problem,
    priors: pd.DataFrame,
    chains: int,
    warmup: int,
    draws: int,
    rng: Seed,
    workers: int | None,
) -> Draws:
    """The sampler sees coefficients with standard normal priors."""
    x, offset, effects, codes = problem.matrices
    groups = problem.design.groups
    widths, levels = [len(group.terms) for group in groups], [len(group.levels) for group in groups]
    n_effects = int(np.dot(widths, levels))
    if (size := n_effects + x.shape[1]) * chains * draws > MAX_CELLS:
        raise DataError(
            f"{chains * draws:,} draws of {size:,} parameters pass the limit of {MAX_CELLS:,} values; "
            "ask for fewer draws or chains, or use glmer."
        )
    centre, root = coefficient_prior(x, priors)
    sd_scales, beta_shapes = spread_priors(groups, priors)
    model = gibbs.Model(
        pattern=find_pattern(codes, widths, *x.shape),
        z=np.ascontiguousarray(np.hstack([np.empty((len(x), 0)), *effects])),
        x=x @ root,
        offset=offset + x @ centre,
        y=np.array(problem.y),  # a read-only view would be compiled for separately
        is_linear=problem.family.name == "gaussian",
        widths=np.array(widths, dtype=np.int64),
        levels=np.array(levels, dtype=np.int64),
        places=gibbs.theta_places(widths),
        sd_scales=sd_scales,
        beta_shapes=beta_shapes,
    )
    unknowns, thetas = gibbs.sample(model, chains, warmup, draws, rng, workers)
    parameters = Parameters(
        coefficients=centre + unknowns[:, n_effects:] @ root.T,
        covariances=tuple(lower @ lower.mT for lower in gibbs.covariance_roots(thetas, widths)),
        effects=tuple(
            unknowns[:, first : first + count * width].reshape(-1, count, width)
            for first, count, width in zip(model.pattern.firsts, levels, widths, strict=True)
        ),
    )
    return Draws(parameters, residual_sds(thetas, groups, priors), chains)
