"""`anova`: the terms of one model, or several models against each other."""

from decisionstats.errors import DataError, Keyword, require_choice
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.significance.likelihood_ratio import ModelComparison, compare_fits
from decisionstats.models.significance.terms import TermTests, tests_of_terms

_TYPES = {2: 2, 3: 3, "2": 2, "3": 3, "II": 2, "III": 3}


def anova(
    *models: LikelihoodFit, type: int | str | None = None, test: str = "auto"
) -> TermTests | ModelComparison:
    """Test each term of one model, or compare several models.

    One model gives the table of lmerTest's `anova` or car's `Anova`, with the fit's own small-sample tests.
    It does not depend on the contrasts that code the factors.

    Several models are put in order of size, and each is tested against the one before if that is nested in
    it. REML fits whose fixed effects differ are refitted by maximum likelihood.

    Parameters
    ----------
    *models : LikelihoodFit
        Fits by `glm`, `lmer` or `glmer`; several must be of one response on the same rows.
    type : {3, 2}
        For one model. Type III (the default) tests each term given all others, with equal weight on the
        cells. Type II tests it given those that do not contain it.
    test : {"auto", "chisq"}
        For several models. "auto" allows for clusters, an estimated dispersion and few players. "chisq"
        refers the likelihood ratio to χ², as lme4 does, which finds too many effects with few players.

    Returns
    -------
    TermTests or ModelComparison

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]})
    >>> dst.anova(dst.glm("y ~ x", table)).tidy().round(3)
      term  statistic   df  den_df  p_value
    0    x       1.81  1.0     inf    0.178
    >>> dst.anova(dst.glm("y ~ 1", table), dst.glm("y ~ x", table)).tidy()["p_value"].round(3).tolist()
    [nan, 0.148]
    """
    if not models or not all(isinstance(model, LikelihoodFit) for model in models):
        raise DataError(
            "anova takes fits by glm, lmer or glmer, as in anova(fit) or anova(smaller, larger). "
            "For Bayesian fits, use .contrasts, or give each one's .posterior to ArviZ's compare."
        )
    require_choice("test", test, ("auto", "chisq"))
    if len(models) > 1:
        if type is not None:
            raise DataError(Keyword("type"), " is for the terms of one model; leave it out.")
        return compare_fits(models, test)
    if test != "auto":
        raise DataError(
            Keyword("test"), " is for several models. For χ² tests of terms, fit with inference='wald'."
        )
    require_choice("type", 3 if type is None else type, tuple(_TYPES))
    return tests_of_terms(models[0], _TYPES[3 if type is None else type])
