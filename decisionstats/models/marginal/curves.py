"""Curves and marginal effects: predictions averaged over the fitted rows, with some columns changed."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.names import as_names
from decisionstats.errors import DataError
from decisionstats.formula.factors import level_name
from decisionstats.models.marginal.columns import (
    difference_step,
    fixed_columns,
    has_steps,
    levels_of,
    require_used,
    shown_name,
    undetermined,
)
from decisionstats.models.marginal.protocol import Fit
from decisionstats.results import Result, Summary, format_table, result

GRID_POINTS = 25


@result
class Curve(Result):
    """Average predictions along one column, with intervals."""

    table: pd.DataFrame
    x: str
    by: str | Sequence[str] | None
    quantity: str
    outcome: str
    level: float

    def tidy(self) -> pd.DataFrame:
        """One row a point: the columns' values, `estimate`, `std_error`, `conf_low` and `conf_high`."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The table, under a line that says what is predicted."""
        lines = [f"{self.quantity} of {self.outcome} by {self.x}, with {self.level * 100:g}% intervals"]
        lines.append(format_table(self.table))
        if self.table["estimate"].isna().any():
            lines.append("A blank point is not estimable: it needs a cell that the data lack.")
        return Summary("\n\n".join(lines))

    def plot(self, ax: Any = None) -> Any:
        """Draw the curves with their bands. The first of `by` gives up to four colours, the rest panels."""
        from decisionstats.plots.estimates import plot_estimates

        label = f"{self.quantity} of {self.outcome} ({self.level * 100:g}% interval)"
        by = [shown_name(name) for name in as_names(self.by)]
        limits = (0, 1) if self.quantity == "Probability" else None
        return plot_estimates(self.table, shown_name(self.x), by, label, ax, limits, None, is_curve=True)


def _average_with(
    fit: Fit, changes: dict[str, Any], new_groups: str, weights: Floats | float = 1.0
) -> Floats:
    """`Fit._average` of the changed rows; NaN if any falls in an empty cell of an interaction."""
    rows = fit.rows.copy()
    for name, values in changes.items():
        rows[name] = values
    matrices = fit.design.matrices(rows, fit.design.groups)
    is_known = True
    if not fit.is_estimable.all():
        is_interaction = np.zeros(len(fit.is_estimable), dtype=bool)
        for term, columns in fit.design.term_columns.items():
            is_interaction[columns] = len(term) > 1
        is_known = not undetermined(fit, matrices.fixed)[:, is_interaction[~fit.is_estimable]].any()
        matrices = matrices._replace(fixed=matrices.fixed[:, fit.is_estimable])
    average = fit._average(matrices, fit._frequencies / fit._frequencies.mean() * weights, new_groups)
    return average if is_known else np.full_like(average, np.nan)


def _inferred(fit: Fit, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
    """`Fit._infer`, with a row of NaN for each unknown average."""
    is_known = ~np.isnan(averages[:, 0])
    table = fit._infer(np.where(is_known[:, None], averages, 0.0), level, is_mean)
    table.loc[~is_known] = np.nan
    return table


def curve(
    fit: Fit, x: str, by: str | Sequence[str] | None, at: Sequence[Any] | None, new_groups: str, level: float
) -> Curve:
    """See `Regression.curve`."""
    others = as_names(by)
    require_used([x, *others], fixed_columns(fit))
    if x in others:
        raise DataError(f"by must be another column than {x}.")
    if at is not None and (np.ndim(at) != 1 or not len(at) or pd.isna(list(at)).any()):
        raise DataError(f"at must list one or more values of {x}, none of them missing.")
    if at is None:
        at = levels_of(fit, x) or np.linspace(fit.rows[x].min(), fit.rows[x].max(), GRID_POINTS).tolist()
    values = [levels_of(fit, name) or _quantiles(fit, name, [0.25, 0.5, 0.75]) for name in others]
    points = [dict(zip([*others, x], point, strict=True)) for point in product(*values, at)]
    averages = np.array([_average_with(fit, point, new_groups) for point in points])
    labels = pd.DataFrame(points).rename(columns=shown_name)
    table = pd.concat([labels, _inferred(fit, averages, level, is_mean=True)], axis=1)
    return Curve(table, x, by, fit.family.mean_name.capitalize(), fit._outcome(), level)


def _quantiles(fit: Fit, name: str, shares: list[float]) -> list[float]:
    return np.unique(np.quantile(fit.rows[name].to_numpy(float), shares, method="nearest")).tolist()


def _average_slope(fit: Fit, name: str, new_groups: str) -> Floats:
    """Central differences that stay within the column's range, where its transforms are defined."""
    values = fit.rows[name].to_numpy(float)
    step = difference_step(values, values.std())
    above, below = (np.clip(values + side, values.min(), values.max()) for side in (step, -step))
    high, low = (_average_with(fit, {name: side}, new_groups, 1 / (above - below)) for side in (above, below))
    return high - low


def marginal_effects(fit: Fit, new_groups: str, level: float) -> pd.DataFrame:
    """See `Regression.marginal_effects`."""
    labels, contrasts = [], []
    own_terms = [term for term in fit.design.formula.fixed.terms if ":".join(term) not in fit._added_terms]
    for name in fit.design.columns_of([label for term in own_terms for label in term]):
        values = levels_of(fit, name)
        if values is None and has_steps(fit, name):
            values = _quantiles(fit, name, [0, 1])
        if values is None and fit.rows[name].nunique() > 1:
            labels.append((name, "slope"))
            contrasts.append(_average_slope(fit, name, new_groups))
        elif values is not None:
            first, *others = (_average_with(fit, {name: value}, new_groups) for value in values)
            labels += [(name, f"{level_name(value)} - {level_name(values[0])}") for value in values[1:]]
            contrasts += [other - first for other in others]
    if not labels:
        raise DataError("This model has no predictor among its fixed effects, so it has no marginal effects.")
    table = pd.DataFrame(labels, columns=["term", "contrast"])
    # A column whose terms were all aliased changes nothing, which is no evidence that its effect is 0.
    known = np.where(np.any(contrasts, axis=1, keepdims=True), contrasts, np.nan)
    return pd.concat([table, _inferred(fit, known, level, is_mean=False)], axis=1)
