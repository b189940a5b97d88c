"""Generalised linear mixed models by Laplace maximum likelihood."""

from functools import partial
from typing import Any

from decisionstats.errors import DataError, Keyword, require_choice
from decisionstats.formula import model_frame
from decisionstats.models.families.distributions import find_family
from decisionstats.models.families.responses import weight_columns
from decisionstats.models.mixed.fit import MixedFit, fit_mixed
from decisionstats.models.regression.inference import INFERENCES
from decisionstats.models.regression.problem import set_up


def glmer(
    formula: str,
    data: Any,
    *,
    family: str = "binomial",
    link: str | None = None,
    event: object = None,
    weights: str | None = None,
    inference: str = "small_sample",
) -> MixedFit:
    """Fit a mixed model by maximum likelihood, as lme4's `glmer` does. For a gaussian response, see `lmer`.

    Parameters
    ----------
    formula : str
        An R formula with at least one group term, such as ``"pareto ~ acr + (1 + acr | user)"``.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    family, link, event, weights
        As in `glm`.
    inference : {"small_sample", "wald"}
        By default the standard errors and t tests allow for the group SDs being estimated, which matters
        with few users. "wald" gives R's standard errors and z tests. The estimates are the same.

    Returns
    -------
    MixedFit

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.add_history(dst.load_dataset("search_simulated"))
    >>> fit = dst.glmer("I(score > best) ~ iteration + (1 | user) + (1 | function)", ds)
    >>> fit.converged, list(fit.group_sds()["term"])
    (True, ['sd (Intercept)|user', 'sd (Intercept)|function'])
    """
    require_choice("inference", inference, INFERENCES)
    distribution = find_family(family, link)
    if distribution.link == "inverse":
        raise DataError(
            "With the inverse link, normal group effects give no finite mean. Pass ",
            Keyword("link", "log"),
            ".",
        )
    frame = model_frame(formula, data, extra=weight_columns(weights))
    if not frame.formula.groups:
        raise frame.formula.right.error(
            "glmer needs a group term such as + (1 | user); without one, use glm."
        )
    fitter = partial(
        glmer, formula, family=family, link=link, event=event, weights=weights, inference=inference
    )
    tests = "wald" if inference == "wald" else "corrected"
    return fit_mixed(set_up(frame, distribution, event, weights), fitter, reml=False, tests=tests)
