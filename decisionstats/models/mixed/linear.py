"""Linear mixed models by REML, with Satterthwaite's degrees of freedom."""

from functools import partial
from typing import Any

from decisionstats.errors import require_choice
from decisionstats.formula import model_frame
from decisionstats.models.families.distributions import find_family
from decisionstats.models.families.responses import weight_columns
from decisionstats.models.mixed.fit import MixedFit, fit_mixed
from decisionstats.models.regression.problem import set_up


def lmer(formula: str, data: Any, *, reml: bool = True, weights: str | None = None) -> MixedFit:
    """Fit a linear mixed model, with t and F tests on Satterthwaite's degrees of freedom, as lmerTest does.

    Parameters
    ----------
    formula : str
        An R formula with at least one group term, such as ``"score ~ iteration + (iteration | user)"``.
    data : Dataset or DataFrame
        Rows that lack any of the formula's columns are dropped and counted.
    reml : bool
        False fits by plain maximum likelihood, whose SDs and standard errors are too small with few users.
    weights : str, optional
        A column of positive numbers. A row's residual variance is the common one over its weight.

    Returns
    -------
    MixedFit

    Examples
    --------
    With every user measured at both times, the test is the paired t test:

    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"user": list("abcdabcd"), "time": [0] * 4 + [1] * 4})
    >>> table["y"] = [1, 4, 6, 9, 3, 5, 9, 11]
    >>> fit = dst.lmer("y ~ time + (1 | user)", table)
    >>> fit.tidy().loc[1:, ["term", "estimate", "df", "p_value"]].round(3)
       term  estimate   df  p_value
    1  time       2.0  3.0    0.016
    """
    require_choice("reml", reml, (True, False))
    frame = model_frame(formula, data, extra=weight_columns(weights))
    if not frame.formula.groups:
        raise frame.formula.right.error(
            'lmer needs a group term such as + (1 | user); without one, use glm with family="gaussian".'
        )
    problem = set_up(frame, find_family("gaussian", None), None, weights)
    fitter = partial(lmer, formula, reml=reml, weights=weights)
    return fit_mixed(problem, fitter, reml=bool(reml), tests="satterthwaite")
