"""Generalised linear mixed models by Laplace maximum likelihood."""

from functools import partial
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.regression.identifiability import whiten
from decisionstats._numerics.regression.laplace import Groups, MixedEstimates, maximize_laplace
from decisionstats.errors import DataError
from decisionstats.formula import model_frame
from decisionstats.formula.design import Matrices
from decisionstats.models.regression.families import find_family
from decisionstats.models.regression.inference import Wald
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import Problem, listed, require_variation, set_up, warn_of

# A group SD below this, on the link scale or in residual SDs, is 0 for every purpose.
SINGULAR_SD = 1e-3


def glmer(
    formula: str, data: Any, *, family: str = "binomial", link: str | None = None, event: object = None
) -> LikelihoodFit:
    """Fit a mixed model, as lme4's `glmer` does; for the gaussian family, as `lmer(REML = FALSE)`.

    Parameters
    ----------
    formula : str
        An R formula with at least one group term, such as ``"pareto ~ acr + (1 + acr | user)"``.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    family, link, event
        As in `glm`.

    Returns
    -------
    LikelihoodFit

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.add_history(dst.load_dataset("search_simulated"))
    >>> fit = dst.glmer("I(score > best) ~ iteration + (1 | user) + (1 | function)", ds)
    >>> fit.converged, list(fit.group_sds()["term"])
    (True, ['sd (Intercept)|user', 'sd (Intercept)|function'])
    """
    frame = model_frame(formula, data)
    if not frame.formula.groups:
        raise frame.formula.right.error(
            "glmer needs a group term such as + (1 | user); without one, use glm."
        )
    problem = set_up(frame, find_family(family, link), event)
    require_variation(problem)
    is_infinite, separation_notes = problem.separation()

    # The fit sees whitened columns and a response of unit SD, so the data's units cannot affect it.
    unit = float(problem.y.std()) if problem.family.link == "identity" else 1.0
    x, transform = whiten(problem.matrices.fixed)
    effects, transforms = zip(*map(whiten, problem.matrices.effects), strict=True)
    white = Matrices(x, problem.matrices.offset / unit, effects, problem.matrices.codes)
    found = _fit(problem, white, problem.y / unit)

    least = SINGULAR_SD**2 * (found.dispersion if problem.family.link == "identity" else 1)
    singular = [
        f"({' + '.join(group.terms)} | {group.name})"
        for group, covariance in zip(problem.design.groups, found.group_covariances, strict=True)
        if np.linalg.eigvalsh(covariance)[0] < least
    ]
    notes = problem.alias_notes() + (separation_notes or _fit_notes(found.converged, singular))
    warn_of(notes)
    covariances, modes = [], []
    for back, covariance, mode in zip(transforms, found.group_covariances, found.group_effects, strict=True):
        back = back * unit * (np.trace(covariance) >= least)
        covariances.append((back @ covariance @ back.T)[None])
        modes.append((mode @ back.T)[None])
    return LikelihoodFit(
        **problem.shared_fields(),
        fitter=partial(glmer, formula, family=family, link=link, event=event),
        parameters=Parameters(
            (unit * transform @ found.coefficients)[None], tuple(covariances), tuple(modes)
        ),
        converged=found.converged and not separation_notes,
        notes=tuple(notes),
        loglik=float(found.loglik - len(x) * np.log(unit)),
        covariance=unit**2 * transform @ found.covariance @ transform.T,
        is_untestable=is_infinite | ~(np.diag(found.covariance) > 0).all(),
        inference=Wald(),
        weights=problem.weights,
        dispersion=float(found.dispersion * unit**2),
        singular=bool(singular),
    )


def _fit_notes(converged: bool, singular: list[str]) -> list[str]:
    failure = (
        "The search for the maximum likelihood did not converge, so the estimates may be wrong. "
        "Simplify the group terms, or use bayes_glmer for a binary response."
    )
    boundary = (
        f"Singular fit in {listed(singular)}: an SD is estimated at 0 or a correlation at ±1, so the data "
        "cannot support the whole term. Drop it, drop its correlations with ||, or use bayes_glmer."
    )
    return [failure] * (not converged) + [boundary] * bool(singular)


@announce_compilation()
def _fit(problem: Problem, matrices: Matrices, y: Floats) -> MixedEstimates:
    family, x = problem.family, matrices.fixed
    start = (family.to_link(y.mean()) - matrices.offset.mean()) * x.mean(axis=0)
    likelihood = partial(family.derivatives, y, problem.trials)
    groups = Groups(matrices.effects, matrices.codes)
    found = maximize_laplace(
        likelihood, x, matrices.offset, groups, start, family.has_dispersion, family.name == "gaussian"
    )
    if not np.isfinite(found.loglik):
        raise DataError(
            "The search for the maximum likelihood broke down. Look for extreme values of the response, "
            "simplify the group terms, or use bayes_glmer for a binary response."
        )
    return found._replace(loglik=found.loglik + family.constant(y, problem.trials))
