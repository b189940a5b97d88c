"""Likelihood-ratio tests and information criteria for models of the same rows."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.regression.identifiability import whiten
from decisionstats.errors import DataError
from decisionstats.formula.design import Matrices
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.results import Result, Summary, counted, format_p, format_table, result


@result
class ModelComparison(Result):
    """Models in order of size, each tested against the one before it."""

    table: pd.DataFrame
    n_rows: int
    notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """One row a model: `term` (its formula), `n_parameters`, `loglik`, `aic`, `bic` and the test."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The formulas, the table and what to know about the tests."""
        numbers = range(1, len(self.table) + 1)
        shown = self.table.assign(term=numbers).rename(columns={"term": "model"})
        for name in ("loglik", "aic", "bic"):
            shown[name] = shown[name].map("{:.2f}".format)
        shown["p_value"] = shown["p_value"].map(format_p)
        lines = [f"Likelihood-ratio tests on {counted(self.n_rows, 'row')}"]
        lines += [f"Model {number}: {text}" for number, text in zip(numbers, self.table["term"], strict=True)]
        return Summary("\n".join([*lines, "", format_table(shown), *(f"\n{note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """Draw how far each model's AIC and BIC lie above the best."""
        from decisionstats.plots.models import plot_criteria

        return plot_criteria(self.table, ax)


def anova(*models: LikelihoodFit) -> ModelComparison:
    """Compare models by likelihood-ratio tests, AIC and BIC.

    Models are put in order of size, and each is tested against the one before if that is nested in it.
    Between `glm` fits with clustered errors, the p-value has Rao and Scott's correction for the clusters.

    Parameters
    ----------
    *models : LikelihoodFit
        Two or more fits by `glm` or `glmer`, of one response and family on the same rows.

    Returns
    -------
    ModelComparison

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]})
    >>> dst.anova(dst.glm("y ~ 1", table), dst.glm("y ~ x", table)).tidy()["p_value"].round(3).tolist()
    [nan, 0.148]
    """
    if len(models) < 2 or not all(isinstance(model, LikelihoodFit) for model in models):
        raise DataError(
            "anova compares two or more fits by glm or glmer, as in anova(smaller, larger). "
            "For Bayesian fits, give each one's .posterior to ArviZ's compare."
        )
    for other in models[1:]:
        _require_same_data(models[0], other)
    ordered = sorted(models, key=lambda model: model.n_parameters)
    tests = [_test(smaller, larger) for smaller, larger in pairwise(ordered)]
    rows = [
        (model.formula, model.n_parameters, model.loglik, model.aic, model.bic, *test[:3])
        for model, test in zip(ordered, [(np.nan,) * 3, *tests], strict=True)
    ]
    columns = ["term", "n_parameters", "loglik", "aic", "bic", "statistic", "df", "p_value"]
    notes = [
        f"Model {number} against {number - 1}: {test[3]}" for number, test in enumerate(tests, 2) if test[3]
    ]
    notes += [
        f"Model {number} did not converge; see its summary."
        for number, model in enumerate(ordered, 1)
        if not model.converged
    ]
    return ModelComparison(pd.DataFrame(rows, columns=columns), len(models[0].rows), tuple(notes))


def _order(model: LikelihoodFit) -> Any:
    return model.rows.index.argsort(kind="stable")


def _require_same_data(one: LikelihoodFit, other: LikelihoodFit) -> None:
    pair = f"{one.formula!r} and {other.formula!r}"
    shared = [name for name in one.rows.columns if name in other.rows.columns]
    rows, other_rows = (model.rows[shared].iloc[_order(model)] for model in (one, other))
    if not rows.index.equals(other_rows.index) or not rows.astype(object).equals(other_rows.astype(object)):
        raise DataError(
            f"{pair} were fitted to different rows ({len(rows):,} and {len(other_rows):,}), so their "
            "likelihoods "
            "cannot be compared. Fit both to one table without missing values in either's columns: "
            "to_frame(ds).dropna(subset=[...])."
        )
    response, other_response = [
        np.array([model.response, model.trials])[:, _order(model)] for model in (one, other)
    ]
    if one.family.name != other.family.name or not np.array_equal(response, other_response):
        raise DataError(
            f"{pair} differ in their response or family, so their likelihoods cannot be compared."
        )


def _spans(wide: Floats, narrow: Floats) -> bool:
    basis = whiten(wide)[0]
    rest = narrow - basis @ (basis.T @ narrow) / len(wide)
    return bool((np.linalg.norm(rest, axis=0) <= 1e-7 * np.linalg.norm(narrow, axis=0)).all())


def _is_nested(small: Matrices, large: Matrices) -> bool:
    """Whether the larger model can give every η and group covariance that the smaller can."""
    if not _spans(large.fixed, np.column_stack([small.fixed, small.offset - large.offset])):
        return False
    return all(
        any(
            np.array_equal(pd.factorize(codes)[0], pd.factorize(other_codes)[0])
            and _spans(other_effects, effects)
            for other_effects, other_codes in zip(large.effects, large.codes, strict=True)
        )
        for effects, codes in zip(small.effects, small.codes, strict=True)
    )


def _test(smaller: LikelihoodFit, larger: LikelihoodFit) -> tuple[float, float, float, str]:
    """The statistic, its degrees of freedom, the p-value and a note."""
    small, large = (model._matrices(model.rows).take(_order(model)) for model in (smaller, larger))
    df = larger.n_parameters - smaller.n_parameters
    if df == 0 or smaller.family != larger.family or not _is_nested(small, large):
        return (
            np.nan,
            np.nan,
            np.nan,
            "no test, as neither is a special case of the other; compare AIC or BIC.",
        )
    statistic = max(0.0, 2 * (larger.loglik - smaller.loglik))
    if larger.cluster is not None:
        return statistic, df, *_rao_scott(statistic, larger, small.fixed, large.fixed)
    tests_groups = df > len(larger.terms) - len(smaller.terms)
    note = "as in lme4, the p-value is too large if it tests an SD, which cannot lie below 0." * tests_groups
    return statistic, df, special.chdtrc(df, statistic), note


def _rao_scott(statistic: float, larger: LikelihoodFit, small: Floats, large: Floats) -> tuple[float, str]:
    """With clusters the statistic is Σ λχ²₁, where λ are the design effects of the constraints tested.

    An F distribution with the same mean and variance stands in for it (Rao and Scott 1984).
    """
    basis, transform = whiten(large)
    directions = np.linalg.svd(basis.T @ whiten(small)[0])[0][:, small.shape[1] :]
    constraints = directions.T @ np.linalg.inv(transform)
    if (abs(directions.T @ (basis.T @ large[:, larger.is_untestable])) > 1e-6 * len(large)).any():
        return np.nan, "no p-value, as the added terms have no clustered standard errors."
    plain, robust = (
        constraints @ part @ constraints.T for part in (larger.unclustered_covariance, larger.covariance)
    )
    effects = np.linalg.solve(plain, robust)
    total = np.trace(effects)
    p_value = special.fdtrc(total**2 / np.trace(effects @ effects), larger.df, statistic / total)
    return (
        p_value,
        f"the p-value allows for clustering by {larger.cluster} (design effect {total / len(effects):.3g}).",
    )
