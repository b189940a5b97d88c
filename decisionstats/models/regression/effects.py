"""Curves and marginal effects: predictions averaged over the fitted rows, with one column changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.formula import Factor, as_factor
from decisionstats.formula.factors import level_name
from decisionstats.formula.syntax import suggestion
from decisionstats.results import Result, Summary, format_table, result

if TYPE_CHECKING:
    from decisionstats.models.regression.fitted import Regression

GRID_POINTS = 25
_STEPPING = {"floor", "ceiling", "sign", "<", ">", "<=", ">=", "==", "!=", "%in%", "%%"}


@result
class Curve(Result):
    """Average predictions along one column, with intervals."""

    table: pd.DataFrame
    x: str
    by: str | None
    quantity: str
    outcome: str
    level: float

    def tidy(self) -> pd.DataFrame:
        """One row a point: the column's value, `estimate`, `std_error`, `conf_low` and `conf_high`."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The table, under a line that says what is predicted."""
        title = f"{self.quantity} of {self.outcome} by {self.x}, with {self.level * 100:g}% intervals"
        return Summary(f"{title}\n\n{format_table(self.table)}")

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve with its band; over four levels of `by` get a panel each."""
        from decisionstats.plots.models import plot_curve

        return plot_curve(self.table, self.x, self.by, self.quantity, self.outcome, self.level, ax)


def _fixed_labels(model: "Regression") -> list[str]:
    return [label for term in model.design.formula.fixed.terms for label in term]


def _levels(model: "Regression", name: str) -> list[Any] | None:
    """The values of a column that has nothing between its values; None for a continuous one."""
    column, kind = model.rows[name], model.design.variables.kinds[name]
    if kind == "categories":
        return list(as_factor(column).levels)
    distinct = np.unique(column.to_numpy(bool if kind == "booleans" else float)).tolist()
    is_factor = any(
        isinstance(model.frame.values[label], Factor) and name in node.columns() and not _steps(model, name)
        for label in _fixed_labels(model)
        for node in [model.design.formula.variables[label]]
    )
    return distinct if is_factor or len(distinct) == 2 else None


def _steps(model: "Regression", name: str) -> bool:
    """Whether predictions jump as the column changes, as with I(x > 3), so that a slope would mislead."""
    return any(
        name in part.columns() and _STEPPING & {*part.operators, part.value if part.kind == "call" else ""}
        for label in _fixed_labels(model)
        for part in model.design.formula.variables[label].walk()
    )


def _average_with(
    model: "Regression", changes: dict[str, Any], new_groups: str, weights: Floats | None = None
) -> Floats:
    rows = model.rows.copy()
    for name, values in changes.items():
        rows[name] = values
    weights = model.trials / model.trials.mean() * (1 if weights is None else weights)
    return model._average(model._matrices(rows, model.design.groups), weights, new_groups)


def curve(
    model: "Regression", x: str, by: str | None, at: Sequence[Any] | None, new_groups: str, level: float
) -> Curve:
    """See `Regression.curve`."""
    known = model.design.columns_of(_fixed_labels(model))
    for name in [x] if by is None else [x, by]:
        if name not in known:
            raise DataError(f"The fixed effects use no column {name}{suggestion(str(name), known)}")
    if x == by:
        raise DataError(f"by must be another column than {x}.")
    if at is not None and (np.ndim(at) != 1 or not len(at) or pd.isna(list(at)).any()):
        raise DataError(f"at must list one or more values of {x}, none of them missing.")
    if at is None:
        at = _levels(model, x) or np.linspace(model.rows[x].min(), model.rows[x].max(), GRID_POINTS).tolist()
    points = [{x: value} for value in at]
    if by is not None:
        values = _levels(model, by) or _quantiles(model, by, [0.25, 0.5, 0.75])
        points = [{by: value} | point for value in values for point in points]
    averages = np.array([_average_with(model, point, new_groups) for point in points])
    table = pd.concat([pd.DataFrame(points), model._infer(averages, level, is_mean=True)], axis=1)
    quantity = "Probability" if model.family.name == "binomial" else "Mean"
    return Curve(table, x, by, quantity, model._outcome(), level)


def _quantiles(model: "Regression", name: str, shares: list[float]) -> list[float]:
    return np.unique(np.quantile(model.rows[name].to_numpy(float), shares, method="nearest")).tolist()


def _average_slope(model: "Regression", name: str, new_groups: str) -> Floats:
    """Central differences that stay within the column's range, where its transforms are defined."""
    values = model.rows[name].to_numpy(float)
    # A step no larger than the value's own size keeps log(x) accurate over many orders of magnitude.
    step = 1e-4 * np.clip(abs(values), 1e-5 * values.std(), values.std())
    above, below = (np.clip(values + side, values.min(), values.max()) for side in (step, -step))
    high, low = (
        _average_with(model, {name: side}, new_groups, 1 / (above - below)) for side in (above, below)
    )
    return high - low


def marginal_effects(model: "Regression", new_groups: str, level: float) -> pd.DataFrame:
    """See `Regression.marginal_effects`."""
    labels, contrasts = [], []
    for name in model.design.columns_of(_fixed_labels(model)):
        values = _levels(model, name)
        if values is None and _steps(model, name):
            values = _quantiles(model, name, [0, 1])
        if values is None and model.rows[name].nunique() > 1:
            labels.append((name, "slope"))
            contrasts.append(_average_slope(model, name, new_groups))
        elif values is not None:
            first, *others = (_average_with(model, {name: value}, new_groups) for value in values)
            labels += [(name, f"{level_name(value)} - {level_name(values[0])}") for value in values[1:]]
            contrasts += [other - first for other in others]
    if not labels:
        raise DataError("This model has no predictor among its fixed effects, so it has no marginal effects.")
    table = pd.DataFrame(labels, columns=["term", "contrast"])
    # A column whose terms were all aliased changes nothing, which is no evidence that its effect is 0.
    known = np.where(np.any(contrasts, axis=1, keepdims=True), contrasts, np.nan)
    return pd.concat([table, model._infer(known, level, is_mean=False)], axis=1)
