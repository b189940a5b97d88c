"""Likelihood-ratio tests and information criteria for models of the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.regression.identifiability import whiten
from decisionstats.errors import DataError, Note
from decisionstats.formula.design import Matrices
from decisionstats.models.baseline import FUNCTION_EFFECT
from decisionstats.models.mixed.fit import MixedFit, fit_mixed
from decisionstats.models.regression.inference import JointTest, Wald, f_test
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.results import Result, Summary, counted, format_table, result

_COUNTS = ("poisson", "negative_binomial")  # the first is the limit of the second
_NO_ERRORS = "no p-value, as the added terms have no standard errors; see the model's summary."


@result
class ModelComparison(Result):
    """Models in order of size, each tested against the one before it."""

    table: pd.DataFrame
    n_rows: int
    notes: tuple[Note, ...]

    def tidy(self) -> pd.DataFrame:
        """One row a model: `term` (its formula), `n_parameters`, `loglik`, `aic`, `bic` and the test.

        `statistic` is the likelihood ratio's χ² on `df` degrees of freedom. Where there is an `f_statistic`,
        the p-value is that of F on `df` and `den_df`.
        """
        return self.table.copy()

    def summary(self) -> Summary:
        """The formulas, the table and what to know about the tests."""
        numbers = range(1, len(self.table) + 1)
        shown = self.table.assign(term=numbers).rename(columns={"term": "model"})
        if shown["f_statistic"].isna().all():
            shown = shown.drop(columns=["f_statistic", "den_df"])
        for name in ("loglik", "aic", "bic"):
            shown[name] = shown[name].map("{:.2f}".format)
        lines = [f"Comparison of models on {counted(self.n_rows, 'row')}"]
        lines += [f"Model {number}: {text}" for number, text in zip(numbers, self.table["term"], strict=True)]
        return Summary("\n".join([*lines, "", format_table(shown), *(f"\n{note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """Draw how far each model's AIC and BIC lie above the best."""
        from decisionstats.plots.models import plot_criteria

        return plot_criteria(self.table, ax)


class _Test(NamedTuple):
    statistic: float = np.nan
    df: float = np.nan
    f_statistic: float = np.nan
    den_df: float = np.nan
    p_value: float = np.nan
    remark: str = ""

    def by_f(self, test: JointTest, remark: str) -> "_Test":
        return self._replace(
            f_statistic=test.statistic, den_df=test.den_df, p_value=test.p_value, remark=remark
        )


class _Model(NamedTuple):
    """A fit, ready to be compared."""

    given: LikelihoodFit
    fit: LikelihoodFit  # with a likelihood that is comparable with the others'
    matrices: Matrices  # with the rows in the order of their index


def compare_fits(fits: Sequence[LikelihoodFit], test: str) -> ModelComparison:
    """See `anova`."""
    for other in fits[1:]:
        _require_same_data(fits[0], other)
    ordered = sorted(fits, key=lambda fit: fit.n_parameters)
    models = [_Model(fit, fit, fit._own_matrices().take(_order(fit))) for fit in ordered]
    notes = []
    if all(_is_reml(model.fit) and _has_same_reml(models[0].matrices, model.matrices) for model in models):
        notes.append(Note("The fixed effects are the same, so the likelihoods are REML's.", kind="reml"))
    elif any(_is_reml(fit) for fit in fits):
        models = [model._replace(fit=_without_reml(model.fit)) for model in models]
        notes.append(
            Note("Refitted by maximum likelihood, as REML cannot compare fixed effects.", kind="refit")
        )

    tests = [_Test(), *(_test(smaller, larger, test) for smaller, larger in pairwise(models))]
    rows = [(fit.formula, fit.n_parameters, fit.loglik, fit.aic, fit.bic) for _, fit, _ in models]
    table = pd.DataFrame(rows, columns=["term", "n_parameters", "loglik", "aic", "bic"])
    for number, (model, found) in enumerate(zip(models, tests, strict=True), 1):
        if found.remark:
            notes.append(Note(f"Model {number} against {number - 1}: {found.remark}", kind="test"))
        if not model.fit.converged:
            notes.append(Note(f"Model {number} did not converge; see its summary.", kind="not_converged"))
    if len({fit._added_terms for fit in fits if fit._added_terms}) > 1:
        text = (
            "Each model has an effect for every function, so a term that is constant within functions adds "
            "nothing to it and is not tested here. anova() of the larger model alone tests such terms."
        )
        notes.append(Note(text, kind="test"))
    table = table.join(pd.DataFrame(tests).drop(columns="remark"))
    return ModelComparison(table, len(fits[0].rows), tuple(notes))


def _is_reml(fit: LikelihoodFit) -> bool:
    return isinstance(fit, MixedFit) and fit.reml


def _without_reml(fit: LikelihoodFit) -> LikelihoodFit:
    return fit.by_maximum_likelihood() if isinstance(fit, MixedFit) else fit


def _with_reml(fit: LikelihoodFit) -> LikelihoodFit:
    """Satterthwaite's test holds its error rate only with REML's variances."""
    if isinstance(fit, MixedFit) and fit.tests == "satterthwaite" and not fit.reml:
        return fit_mixed(fit._problem(), fit.fitter, reml=True, tests=fit.tests)
    return fit


def _has_same_reml(one: Matrices, other: Matrices) -> bool:
    """REML's likelihood depends on the span of the fixed effects, and on their units through |X'X|."""
    if one.fixed.shape != other.fixed.shape or not _spans_fixed(one, other):
        return False
    volumes = [np.log(np.diag(whiten(matrices.fixed)[1])).sum() for matrices in (one, other)]
    return bool(abs(volumes[0] - volumes[1]) < 1e-8)


def _order(model: LikelihoodFit) -> Any:
    return model.rows.index.argsort(kind="stable")


def _made_columns(fit: LikelihoodFit) -> set[str]:
    """The columns of function effects that `pareto_model` made for this fit alone."""
    return {term for term in fit._added_terms if term.startswith(FUNCTION_EFFECT)}


def _require_same_data(one: LikelihoodFit, other: LikelihoodFit) -> None:
    pair = f"{one.formula!r} and {other.formula!r}"
    shared = [name for name in one.rows if name in other.rows and name not in _made_columns(one)]
    rows, other_rows = (model.rows[shared].iloc[_order(model)] for model in (one, other))
    is_same = rows.equals(other_rows) or rows.astype(object).equals(other_rows.astype(object))
    if not rows.index.equals(other_rows.index) or not is_same:
        raise DataError(
            f"{pair} were fitted to different rows ({len(rows):,} and {len(other_rows):,}), so their "
            "likelihoods cannot be compared. Fit both to one table without missing values in either's "
            "columns: to_frame(ds).dropna(subset=[...])."
        )
    response, other_response = [
        np.array([model.response, model.trials, model.weights])[:, _order(model)] for model in (one, other)
    ]
    families = {one.family.name, other.family.name}
    if (len(families) > 1 and families != {*_COUNTS}) or not np.array_equal(response, other_response):
        raise DataError(
            f"{pair} differ in their weights, response or family, so their likelihoods cannot be compared."
        )


def _spans(wide: Floats, narrow: Floats) -> bool:
    basis = whiten(wide)[0]
    rest = narrow - basis @ (basis.T @ narrow) / len(wide)
    return bool((np.linalg.norm(rest, axis=0) <= 1e-7 * np.linalg.norm(narrow, axis=0)).all())


def _spans_fixed(small: Matrices, large: Matrices) -> bool:
    return _spans(large.fixed, np.column_stack([small.fixed, small.offset - large.offset]))


def _is_nested(smaller: _Model, larger: _Model) -> bool:
    """Whether the larger model can give every distribution of the response that the smaller can."""
    small, large, families = smaller.matrices, larger.matrices, (smaller.fit.family, larger.fit.family)
    is_same_family = families[0].name == families[1].name or (families[0].name, families[1].name) == _COUNTS
    if not is_same_family or families[0].link != families[1].link or not _spans_fixed(small, large):
        return False
    return all(
        any(
            np.array_equal(pd.factorize(codes)[0], pd.factorize(other_codes)[0])
            and _spans(other_effects, effects)
            for other_effects, other_codes in zip(large.effects, large.codes, strict=True)
        )
        for effects, codes in zip(small.effects, small.codes, strict=True)
    )


def _test(smaller: _Model, larger: _Model, test: str) -> _Test:
    df, fit = larger.fit.n_parameters - smaller.fit.n_parameters, larger.fit
    if df == 0 or not _is_nested(smaller, larger):
        return _Test(remark="no test, as neither is a special case of the other; compare AIC or BIC.")
    statistic = max(0.0, 2 * (fit.loglik - smaller.fit.loglik))
    added = larger.matrices.fixed.shape[1] - smaller.matrices.fixed.shape[1]
    plain = _Test(statistic, df, p_value=special.chdtrc(df, statistic))
    if df > added:
        plain = plain._replace(
            remark="as in lme4, the p-value is too large for a variance, which cannot lie below 0."
        )
    if test == "chisq":
        return plain
    if fit.cluster is not None and df > added:
        remark = "no p-value, as the likelihood ratio takes the rows as independent; use glmer."
        return plain._replace(p_value=np.nan, remark=remark)
    if not added:
        return plain
    if not fit.design.groups and fit.cluster is None:
        return _deviance_f(plain, smaller.fit, fit) if fit.family.has_dispersion else plain
    if isinstance(fit.inference, Wald) and fit.cluster is not None:
        return _rao_scott(plain, fit, _constraints(smaller, larger))
    if isinstance(fit.inference, Wald) and np.isinf(fit.inference.den_df):
        return plain
    return _small_sample(plain, smaller, larger)


def _constraints(smaller: _Model, larger: _Model) -> Floats:
    """The C for which the larger model's coefficients give the smaller's span where Cβ = 0."""
    small, large = smaller.matrices.fixed, larger.matrices.fixed
    is_shared = np.isin(larger.fit.terms, smaller.fit.terms)
    if is_shared.sum() == small.shape[1] and _spans(small, large[:, is_shared]):
        return np.eye(len(is_shared))[~is_shared]
    basis, transform = whiten(large)
    directions = np.linalg.svd(basis.T @ whiten(small)[0])[0][:, small.shape[1] :]
    return directions.T @ np.linalg.inv(transform)


def _deviance_f(plain: _Test, smaller: LikelihoodFit, larger: LikelihoodFit) -> _Test:
    """R's F test: the fall in deviance for each degree of freedom, over the dispersion."""
    small, large = (
        fit.family.deviance(fit.response, fit.weights, fit.predict(scale="link")) for fit in (smaller, larger)
    )
    statistic = max(0.0, small - large) / plain.df / larger.dispersion
    return plain.by_f(f_test(statistic, plain.df, len(larger.rows) - len(larger.terms)), "")


def _rao_scott(plain: _Test, larger: LikelihoodFit, constraints: Floats) -> _Test:
    """With clusters the statistic is Σ λχ²₁, where λ are the design effects of the constraints tested.

    An F distribution with the same mean and variance stands in for it (Rao and Scott 1984).
    """
    if larger.unclustered_covariance is None or larger._lacks_error(constraints).any():
        return plain._replace(p_value=np.nan, remark=_NO_ERRORS)
    unclustered, clustered = (
        constraints @ part @ constraints.T for part in (larger.unclustered_covariance, larger.covariance)
    )
    effects = np.linalg.solve(unclustered, clustered)
    total = np.trace(effects)
    p_value = special.fdtrc(total**2 / np.trace(effects @ effects), larger.df, plain.statistic / total)
    mean = total / len(effects)
    remark = f"the p-value allows for clustering by {larger.cluster} (design effect {mean:.3g})."
    return plain._replace(p_value=p_value, remark=remark)


def _bartlett(plain: _Test, den_dfs: Floats) -> _Test:
    """The likelihood ratio's test, shrunk for the fixed effects' degrees of freedom.

    In a linear model, q effects tested on ν degrees of freedom inflate it by (ν + q + 1) / (ν + q/2 − 1).
    For each effect, q counts those whose ν is of about its size.
    """
    alike = np.sum((den_dfs <= 2 * den_dfs[:, None]) & (2 * den_dfs >= den_dfs[:, None]), axis=1)
    if not (den_dfs + alike / 2 > 1).all():
        return plain._replace(p_value=np.nan, remark=_NO_ERRORS)
    divisor = 1 + np.sum((alike / 2 + 2) / (den_dfs + alike / 2 - 1)) / plain.df
    return plain._replace(
        p_value=special.chdtrc(plain.df, plain.statistic / divisor),
        remark=f"for the p-value, the statistic is divided by {divisor:.3f} to allow for the few groups.",
    )


def _columns_by_term(fit: LikelihoodFit) -> set[frozenset[str]]:
    return {frozenset(fit.design.columns_of(term)) for term in fit.design.term_columns}


def _small_sample(plain: _Test, smaller: _Model, larger: _Model) -> _Test:
    """The larger model's own F test of the added fixed effects, which knows how few the players are.

    Bartlett's test stands in if variances are added too, or if the fit has no standard errors. Several terms
    get the more cautious of the two, as a mixed model's F takes the correlation between their estimates,
    such as intercepts' and slopes', as known.
    """
    fit, constraints = _with_reml(larger.given), _constraints(smaller, larger)
    # An offset that only the smaller model has is a value of the coefficients other than 0.
    null = np.linalg.lstsq(larger.matrices.fixed, smaller.matrices.offset - larger.matrices.offset)[0]
    centred = replace(
        fit, parameters=fit.parameters._replace(coefficients=fit.parameters.coefficients - null)
    )
    joint = centred._test_jointly(constraints)
    clustered = f", clustered by {fit.cluster}" if fit.cluster else ""
    by_f = plain.by_f(joint, f"the p-value is that of the F test of the added effects{clustered}.")
    if fit.cluster is not None:
        return by_f if np.isfinite(joint.p_value) else plain._replace(p_value=np.nan, remark=_NO_ERRORS)
    by_ratio = _bartlett(plain, fit.inference.df(constraints))
    if plain.df > len(constraints) or np.isnan(joint.p_value):
        return by_ratio
    is_one_term = len(_columns_by_term(fit) - _columns_by_term(smaller.fit)) <= 1
    return by_ratio if not is_one_term and by_ratio.p_value > by_f.p_value else by_f
