"""Estimated marginal means and slopes, as R's emmeans and emtrends give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from decisionstats.dataset.names import as_names
from decisionstats.errors import DataError, Note, require_choice, require_level
from decisionstats.formula.factors import level_name
from decisionstats.models.baseline import FUNCTION_EFFECT
from decisionstats.models.marginal.columns import fixed_columns, shown_name
from decisionstats.models.marginal.estimates import estimates_on, require_slope
from decisionstats.models.marginal.grid import WEIGHTS, Grid, reference_grid
from decisionstats.models.marginal.protocol import Fit, Tested
from decisionstats.models.marginal.scales import Scale, link_scale, response_scale
from decisionstats.results import Result, Summary, format_number, format_table, result

Names = str | Sequence[str] | None


@result
class MarginalTable(Result):
    """Estimates from a reference grid.

    Attributes
    ----------
    quantity : str
        What the estimates are, such as "Probability of Pareto".
    details : tuple of str
        How they were made: what is averaged over, what is held fixed, and any adjustment.
    notes : tuple of Note
        What needs the reader's attention.
    """

    table: pd.DataFrame
    of: tuple[str, ...]
    by: tuple[str, ...]
    quantity: str
    level: float
    details: tuple[str, ...]
    notes: tuple[Note, ...]

    def tidy(self) -> pd.DataFrame:
        """One row an estimate. One that the data do not determine has NaN."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The table, and how it was made."""
        shown = self.table.drop(columns="term", errors="ignore")
        if "df" in shown and not np.isfinite(shown["df"]).any():
            shown = shown.drop(columns="df")
        shown["estimate"] = shown["estimate"].map(format_number, na_action="ignore").fillna("not estimable")
        of = f" by {' and '.join(self.of)}" if self.of else ""
        title = f"{self.quantity}{of}, with {self.level * 100:g}% intervals"
        return Summary("\n".join([title, "", format_table(shown), "", *self.details, *self.notes]).rstrip())


@result
class Means(MarginalTable):
    """Marginal means, or marginal slopes."""

    reference: float | None  # a value to mark in the plot
    is_probability: bool

    def plot(self, ax: Any = None) -> Any:
        """Draw the estimates along the first column; a second gives the colours, and any more the panels."""
        from decisionstats.plots.estimates import plot_estimates

        table, names = self.table, [shown_name(name) for name in (*self.of, *self.by)]
        if not names:
            table, names = table.assign(term="all rows"), ["term"]
        label = f"{self.quantity} ({self.level * 100:g}% interval)"
        limits = (0, 1) if self.is_probability else None
        return plot_estimates(table, names[0], names[1:], label, ax, limits, self.reference, is_curve=False)


@dataclass(frozen=True)
class Request:
    """The settings that `Regression.means` and `Regression.contrasts` share."""

    of: Names
    by: Names
    slope: str | None
    at: Mapping[str, Any] | None
    weights: str
    level: float

    def grid(self, fit: Fit) -> Grid:
        """The checked grid. Within each combination of `by`, the first of `of` changes fastest, as in R."""
        require_choice("weights", self.weights, WEIGHTS)
        require_level(self.level)
        of, by = as_names(self.of), as_names(self.by)
        if twice := [name for name in by if name in of]:
            raise DataError(f"by must be another column than {twice[0]}.")
        if self.slope is not None:
            require_slope(fit, self.slope)
        return reference_grid(fit, [*of, *by][::-1], self.at, self.weights, self.slope)

    def quantity(self, scale: Scale) -> str:
        """Such as "probability of Pareto" or "slope of step on score"."""
        if self.slope is None:
            return scale.name
        return f"slope of {scale.outcome if scale.quantity == 'mean' else scale.name} on {self.slope}"

    def result_fields(self, grid: Grid, table: pd.DataFrame, quantity: str, *details: str) -> dict[str, Any]:
        """The fields of a `MarginalTable`."""
        return {
            "table": table,
            "of": tuple(as_names(self.of)),
            "by": tuple(as_names(self.by)),
            "quantity": quantity[0].upper() + quantity[1:],
            "level": self.level,
            "details": (*_describe(grid), *details),
            "notes": tuple(_notes(grid.fit, table)),
        }


def _describe(grid: Grid) -> list[str]:
    design = grid.fit.design
    used = [*fixed_columns(grid.fit), *design.columns_of(design.formula.offsets)]
    others = {
        name: axis.labels for name, axis in grid.axes.items() if name in used and name not in grid.shown
    }
    lines = []
    if effects := [name for name in grid.fit._added_terms if name.startswith(FUNCTION_EFFECT)]:
        others = {name: labels for name, labels in others.items() if name not in effects}
        lines.append("Averaged over the functions' own effects.")
    if averaged := [name for name, labels in others.items() if len(labels) > 1]:
        lines.append(f"Averaged over {', '.join(averaged)}, with {grid.weights} weights.")
    if held := [f"{name} = {label_text(labels[0])}" for name, labels in others.items() if len(labels) == 1]:
        lines.append(f"At {', '.join(held)}.")
    lines += [f"{child} is nested in {', '.join(parents)}." for child, parents in grid.parents.items()]
    if not isinstance(grid.fit, Tested):
        lines.append("Posterior means, SDs and central intervals.")
    return lines


def label_text(value: Any) -> str:
    """A level or a covariate's value as text."""
    return f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else level_name(value)


def _notes(fit: Fit, table: pd.DataFrame) -> list[Note]:
    notes = []
    if table["estimate"].isna().any():
        text = "Not estimable: the data lack a cell that the estimate needs. Leave it out with by= or at=."
        notes.append(Note(text, kind="not_estimable"))
    if not fit.converged:
        notes.append(Note("The model did not converge; see its summary.", kind="not_converged"))
    elif (table["std_error"].isna() & table["estimate"].notna()).any():
        text = "Some estimates have no standard error; the model's summary says why."
        notes.append(Note(text, kind="untestable"))
    return notes


def scale_details(fit: Fit, scale: Scale) -> list[str]:
    """With group terms, a mean on a curved scale depends on whose it is."""
    if scale.is_linear or not fit.design.groups:
        return []
    return [f"For the typical {' and '.join(dict.fromkeys(group.name for group in fit.design.groups))}."]


def transformed(table: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Estimates and intervals carried through a monotone function, with errors by the delta method."""
    estimate, low, high = (table[name].to_numpy() for name in ("estimate", "conf_low", "conf_high"))
    with np.errstate(all="ignore"):
        value, slope = scale.value(estimate), scale.slope(estimate)
        ends = [scale.value(low), scale.value(high)]
    # The inverse link falls, and has a pole at 0.
    low, high = np.where(slope < 0, [ends[1], np.where(low <= 0, np.inf, ends[0])], ends)
    return table.assign(
        estimate=value, std_error=table["std_error"] * abs(slope), conf_low=low, conf_high=high
    )


def means(fit: Fit, request: Request, scale_name: str) -> Means:
    """See `Regression.means`."""
    require_choice("scale", scale_name, ("link", "response"))
    grid, is_mean = request.grid(fit), request.slope is None
    scale = link_scale(fit) if scale_name == "link" else response_scale(fit)
    each = sparse.eye_array(len(grid.labels), format="csr")
    if is_mean and isinstance(fit, Tested) and fit.family.name != "ordinal":
        # An interval made on the link scale keeps a probability between 0 and 1.
        table = transformed(estimates_on(grid, link_scale(fit), None).table(each, request.level), scale)
    else:
        table = estimates_on(grid, scale, request.slope).table(each, request.level)
    if is_mean:
        table = table.drop(columns=["statistic", "p_value", "prob_positive"], errors="ignore")
    table = pd.concat([grid.labels.iloc[:, ::-1].rename(columns=shown_name), table], axis=1)
    return Means(
        **request.result_fields(grid, table, request.quantity(scale), *scale_details(fit, scale)),
        reference=None if is_mean else 0.0,
        is_probability=is_mean and scale.quantity == "probability",
    )
