"""What makes a Pareto decision likelier, beyond what a score-blind twin would show."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Seed, draw_seed
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.names import require_columns
from decisionstats.errors import (
    DataError,
    DecisionStatsWarning,
    FormulaError,
    Keyword,
    Note,
    require_count,
    warn,
)
from decisionstats.formula import model_frame, parse_formula
from decisionstats.formula.frames import chosen_rows
from decisionstats.models.baseline import BASELINE_COLUMNS, BASELINE_TERMS, RESPONSE, has_baseline
from decisionstats.models.regression.generalized import GeneralizedFit, glm
from decisionstats.pareto.labels import require_unedited
from decisionstats.pareto.model_terms import (
    function_contrasts,
    own_formula,
    require_known_beforehand,
    with_contrasts,
)
from decisionstats.pareto.placebos import WHOLE_GAMES, obstacle_to_rescoring, rescored_rows, stale_columns
from decisionstats.results import format_number, result

INTERCEPT = 0
ANY_SCORES = (
    "Simulated scores take other values than the real ones, such as negative ones, and a term is undefined "
    "there; use acr_scaled, or a transform that takes any number, such as scale() or ns()"
)


@result
class ParetoModel(GeneralizedFit):
    """A logistic model of Pareto labels that allows for each player's twin and for each function.

    Attributes
    ----------
    baseline : str or None
        "habit", or None for labels that come with no baseline.
    baseline_terms : tuple of str
        The terms that were added to the formula.
    placebo : pandas.Series or None
        The coefficients of the same paths on simulated surfaces.
    """

    baseline: str | None = None
    baseline_terms: tuple[str, ...] = ()
    placebo: pd.Series | None = None
    function_contrasts: pd.DataFrame | None = None

    def tidy(self, *, odds_ratios: bool = False, level: float = 0.95, baseline: bool = False) -> pd.DataFrame:
        """The coefficients of the formula's own terms.

        Parameters
        ----------
        odds_ratios : bool
            Exponentiate the estimates and intervals.
        level : float
            The probability of the intervals.
        baseline : bool
            Also give the intercept and the coefficients of `baseline_terms`.
        """
        table = super().tidy(odds_ratios=odds_ratios, level=level)
        return table if baseline else table[self._is_own()].reset_index(drop=True)

    def _is_own(self) -> Bools:
        """For each column of the design, whether the formula asked for it."""
        added = {(), *((term,) for term in self.baseline_terms)}
        is_own = np.ones(len(self.design.names), bool)
        for term, columns in self.design.term_columns.items():
            is_own[columns] = term not in added
        return is_own

    @property
    def _added_terms(self) -> tuple[str, ...]:
        return self.baseline_terms

    def _title(self) -> str:
        return "Model of Pareto decisions" + (", beyond score-blind twins" if self.baseline else "")

    def _fit_lines(self) -> list[str]:
        if self.baseline is None:
            reading = "With no baseline, an effect may only mean that the label became easier to earn."
        else:
            reading = "The coefficients of habit and of the functions are in tidy(baseline=True)."
        if self.placebo is None:
            return [self._likelihood_line(), reading]
        shown = ", ".join(f"{term} {format_number(value)}" for term, value in self.placebo.items())
        return [
            f"{self._likelihood_line()}, before the correction below",
            reading,
            f"The same paths on unrelated surfaces give: {shown}",
            "Half of that is taken off, and the intervals allow for none or all of it.",
        ]

    def _fit_fold(self, rows: pd.DataFrame) -> Any:
        """The plain fit: a forecast may use the paths' shape, though an effect may not."""
        plain: Callable[..., Any] = self.fitter
        return plain(rows, placebos=0)

    def _on_complete_rows(
        self, newdata: Any, compute: Callable[[pd.DataFrame], Floats], columns: Sequence[str] | None = None
    ) -> Floats:
        if newdata is not None and self.function_contrasts is not None:
            newdata = with_contrasts(as_frame(newdata), self.function_contrasts)
        return super()._on_complete_rows(newdata, compute, columns)


def pareto_model(
    formula: str,
    data: Any,
    *,
    cluster: str = "user",
    placebos: int = 3,
    rng: Seed = 0,
    workers: int | None = None,
) -> ParetoModel:
    """Model which decisions are Pareto, beyond what each player's score-blind twin would show.

    The label is easier to earn after some histories than after others, so a plain model of it finds effects
    even in players who never see a score. This is a logistic model of `pareto_cell` that also has `habit`,
    its log odds and an effect for each function, with errors clustered by player. What the twin misses of a
    path can still go with reward, so the same paths are scored on simulated surfaces, and the estimates
    allow for the coefficients found there.

    Parameters
    ----------
    formula : str
        The terms, such as ``"~ acr_scaled * group"``. They must be known before the click.
    data : Dataset or DataFrame
        Decisions from `label_pareto`. Only a dataset with whole games can be rescored.
    cluster : str
        The column whose levels are the independent units.
    placebos : int
        The simulated surfaces for each game. More give narrower intervals; 0 gives the plain fit.
    rng : int or numpy.random.Generator
        Decides the surfaces.
    workers : int, optional
        Threads for the rescoring; by default one a core.

    Returns
    -------
    ParetoModel

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.add_history(dst.label_pareto(dst.load_dataset("search_simulated").isel(user=slice(6))))
    >>> dst.pareto_model("~ acr_scaled + iteration", ds).tidy()["term"].tolist()
    ['acr_scaled', 'iteration']
    """
    require_count("placebos", placebos, least=0)
    known = column_names(data)
    has_twin = has_baseline(known, "pareto_model")
    response = RESPONSE if has_twin else "pareto"
    require_columns([response, cluster], known, "pareto_model")
    if has_twin and isinstance(data, xr.Dataset):
        require_unedited(data)
    written = own_formula(formula, response, known)
    require_known_beforehand(written, data)

    added = list(BASELINE_TERMS) if has_twin else []
    needed = [cluster, *(BASELINE_COLUMNS if has_twin else ())]
    rows = chosen_rows(data, [*written.columns, *needed, "user", "function", "iteration"])
    if rows.loc[rows[response].notna(), cluster].nunique() == 1:
        raise DataError(
            f"pareto_model takes each {cluster} as one piece of evidence, and the labels have only one. To "
            "describe a single player, take their games as the evidence with ",
            Keyword("cluster", "function"),
            ".",
        )
    contrasts = None
    if "function" in rows:
        contrasts = function_contrasts(model_frame(written.text, rows, extra=[*needed, "function"]), cluster)
        if contrasts is None:
            added.append("function")
        else:
            rows = with_contrasts(rows, contrasts)
            added += list(contrasts.columns)
    fit = glm(" + ".join([written.text, *added]), rows, cluster=cluster)
    model = ParetoModel(
        **{field.name: getattr(fit, field.name) for field in fields(fit) if field.name != "fitter"},
        fitter=partial(pareto_model, formula, cluster=cluster, placebos=placebos, rng=rng, workers=workers),
        baseline="habit" if has_twin else None,
        baseline_terms=tuple(parse_formula(f"{response} ~ {term}", list(rows)).right.label for term in added),
        function_contrasts=contrasts,
    )
    if not (has_twin and placebos and written.fixed.terms):
        return model
    if obstacle := obstacle_to_rescoring(data, workers):
        return _uncorrected(model, obstacle)
    if not model.converged:
        return _uncorrected(model, "The model has not converged; simplify it")
    terms = [name for name in written.columns if name != response]
    rescored = rescored_rows(data, model.rows, terms, placebos, draw_seed(rng), workers)
    try:
        placebo = _fit_placebo(model, rescored.rows, placebos, cluster)
    except FormulaError:  # its message would quote simulated scores as if they were the user's
        return _uncorrected(model, ANY_SCORES)
    if placebo is None:
        return _uncorrected(model, WHOLE_GAMES)
    if stale := stale_columns(data, rescored.unchanged):
        note = Note(
            f"{', '.join(stale)} kept its values when the paths were rescored. If it comes from the scores, "
            "its effect may be owed to the paths' shape alone: write it in the formula instead, from the "
            "variables of add_history, as in log(acr_scaled).",
            kind="not_rescored",
        )
        warn(note)
        model = replace(model, notes=(*model.notes, note))
    return _less_placebo(model, placebo)


def _uncorrected(model: ParetoModel, remedy: str) -> ParetoModel:
    note = Note(
        "The paths could not be rescored, so effects of reward and iteration may come from their shape "
        f"alone. {remedy}. To accept this, pass ",
        Keyword("placebos", 0),
        ".",
        kind="not_rescored",
    )
    warn(note)
    return replace(model, notes=(*model.notes, note))


def _less_placebo(model: ParetoModel, placebo: GeneralizedFit) -> ParetoModel:
    """β − b with b = Sβ₀/2, and variance V + SV₀Sᵀ/4 + bbᵀ.

    A score-blind player's β holds all of the placebo's β₀. A player whose path follows the scores may have
    none of it, and taking it all off would give them the opposite effect. With both equally likely, the bias
    has mean b and SD b, and a t test holds its level at either end.

    S picks the formula's own terms. Its row for the intercept puts back their mean, so that the mean log
    odds stay as they were.
    """
    is_own = model._is_own()[model.is_estimable]
    s = np.diag(np.where(is_own, 1.0, 0.0))
    s[INTERCEPT] = -model._matrices(model.rows).fixed.mean(axis=0) @ s
    bias = placebo.parameters.coefficients @ s.T / 2
    return replace(
        model,
        parameters=model.parameters._replace(coefficients=model.parameters.coefficients - bias),
        covariance=model.covariance + s @ placebo.covariance @ s.T / 4 + bias.T @ bias,
        placebo=pd.Series(placebo.parameters.coefficients.ravel(), model.terms)[is_own],
    )


def _fit_placebo(
    model: ParetoModel, rescored: pd.DataFrame, surfaces: int, cluster: str
) -> GeneralizedFit | None:
    """The model's own columns fitted to the rescored rows, or None if they do not determine it."""
    rows = rescored.dropna(subset=list(model.frame.formula.columns))
    if len(rows) < len(model.rows) * surfaces / 2:
        return None
    columns = pd.DataFrame(model._matrices(rows).fixed, rows.index).add_prefix("column_")
    formula = f"event ~ 0 + {' + '.join(columns)}"
    with warnings.catch_warnings(action="ignore", category=DecisionStatsWarning), suppress(DataError):
        fit = glm(formula, columns.assign(event=rows[RESPONSE], unit=rows[cluster]), cluster="unit")
        return fit if fit.converged and fit.is_estimable.all() else None
    return None
