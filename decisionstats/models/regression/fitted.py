"""What glm, glmer and bayes_glmer have in common once fitted: tables, predictions and plots."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.errors import DataError, require_choice, require_count, require_level
from decisionstats.formula.design import INTERCEPT, Design, Group, Matrices
from decisionstats.formula.syntax import suggestion
from decisionstats.models.base import FittedModel
from decisionstats.models.regression.effects import Curve, curve, marginal_effects
from decisionstats.models.regression.families import Family
from decisionstats.models.regression.parameters import Parameters
from decisionstats.results import counted, result

NEW_GROUPS = ("average", "typical")
PREDICTION_DRAWS = 1_000
_CELLS_AT_ONCE = 200_000


@result
class Regression(FittedModel):
    """A fitted regression.

    Attributes
    ----------
    converged : bool
        Whether the estimates can be relied on as the method's answer.
    notes : tuple of str
        The warnings that the fit gave.
    """

    design: Design
    is_estimable: Bools
    family: Family
    trials: Floats
    parameters: Parameters
    converged: bool
    notes: tuple[str, ...]

    @abstractmethod
    def _coefficient_table(self, level: float) -> pd.DataFrame:
        """One row for each estimable coefficient."""

    @abstractmethod
    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        """For each group term, one row for each level and effect."""

    @abstractmethod
    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The mean of weight × prediction with its uncertainty, in a form that can be subtracted."""

    @abstractmethod
    def _infer(self, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
        """Estimates and intervals for a stack of `_average`s, or of contrasts of them."""

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients that were estimated."""
        return list(compress(self.design.names, self.is_estimable))

    def tidy(self, *, odds_ratios: bool = False, level: float = 0.95) -> pd.DataFrame:
        """The coefficients, one a row; an aliased one has NaN.

        Parameters
        ----------
        odds_ratios : bool
            Exponentiate the estimates and intervals. As in broom, `std_error` stays that of the log odds.
        level : float
            The probability of the intervals.
        """
        require_level(level)
        table = self._coefficient_table(level).set_axis(self.terms).reindex(self.design.names)
        if odds_ratios:
            if self.family.link != "logit":
                raise DataError(f"Odds ratios need the logit link, and this model's is {self.family.link}.")
            with np.errstate(over="ignore"):
                table[["estimate", "conf_low", "conf_high"]] = np.exp(
                    table[["estimate", "conf_low", "conf_high"]]
                )
        return table.rename_axis("term").reset_index()

    def group_effects(self, *, level: float = 0.95) -> pd.DataFrame:
        """How far each level of each group lies from the coefficients, like lme4's `ranef`."""
        require_level(level)
        if not self.design.groups:
            raise DataError("This model has no group terms; add one such as (1 | user) in glmer.")
        labelled = []
        for group, table in zip(self.design.groups, self._effect_tables(level), strict=True):
            index = pd.MultiIndex.from_product([[group.name], group.levels, group.terms])
            labelled.append(table.set_axis(index.set_names(["group", "level", "term"])))
        return pd.concat(labelled).reset_index()

    def predict(
        self,
        newdata: Any = None,
        *,
        new_groups: str = "average",
        as_new: bool | str | Sequence[str] = False,
        scale: str = "response",
    ) -> Floats:
        """The event's probability, or the mean response, for each row; NaN where a predictor is missing.

        Parameters
        ----------
        newdata : Dataset or DataFrame, optional
            By default the rows that were fitted. A Dataset gives the rows of `to_frame`.
        new_groups : {"average", "typical"}
            For a user (or other group level) that was not fitted: the average over all possible users,
            which is the right forecast, or the typical user, whose effects are 0, as lme4 gives.
        as_new : bool or column names
            Treat these grouping columns, or with True all of them, as new. They may then be absent.
        scale : {"response", "link"}
            "link" gives the linear predictor, such as the log odds.
        """
        require_choice("new_groups", new_groups, NEW_GROUPS)
        require_choice("scale", scale, ("response", "link"))
        groups = self._named_groups(as_new)

        def compute(rows: pd.DataFrame) -> Floats:
            return self._predictions(self._matrices(rows, groups), new_groups, scale)

        return self._on_complete_rows(newdata, compute, self.design.columns_of(self.design.labels(groups)))

    def curve(
        self,
        x: str,
        *,
        by: str | None = None,
        at: Sequence[Any] | None = None,
        new_groups: str = "average",
        level: float = 0.95,
    ) -> Curve:
        """The predicted probability (or mean) as one column varies, with intervals.

        Each point is the average prediction over the fitted rows with `x` set to that value, for new
        levels of every group.

        Parameters
        ----------
        x : str
            A column of the data that the fixed effects use.
        by : str, optional
            A second column, with one curve for each level, or for each quartile if it is numeric.
        at : sequence, optional
            The values of `x`. By default its levels, or 25 points across its range.
        new_groups : {"average", "typical"}
            As in `predict`.
        level : float
            The probability of the intervals.
        """
        require_choice("new_groups", new_groups, NEW_GROUPS)
        require_level(level)
        return curve(self, x, by, at, new_groups, level)

    def marginal_effects(self, *, new_groups: str = "average", level: float = 0.95) -> pd.DataFrame:
        """Each column's average effect on the probability (or mean), through all the terms that use it.

        A numeric column gives the average slope for one of its own units, and a categorical one the
        average difference from its first level. Groups are new, as in `curve`.
        """
        require_choice("new_groups", new_groups, NEW_GROUPS)
        require_level(level)
        return marginal_effects(self, new_groups, level)

    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """The observed against the predicted mean, in bins of the fitted rows of about equal size."""
        require_count("bins", bins)
        predicted = self.predict()
        edges = np.quantile(predicted, np.linspace(0, 1, min(bins, len(predicted)) + 1)[1:-1])
        table = pd.DataFrame({"predicted": predicted, "observed": self.response}).mul(self.trials, axis=0)
        sums = table.assign(n=self.trials.astype(int)).groupby(np.searchsorted(edges, predicted)).sum()
        return sums.assign(predicted=sums.predicted / sums.n, observed=sums.observed / sums.n).reset_index(
            drop=True
        )

    def plot(self, ax: Any = None, *, odds_ratios: bool = False, level: float = 0.95) -> Any:
        """Draw the coefficients with their intervals; the intercept only if it is alone."""
        from decisionstats.plots.models import plot_coefficients

        table = self.tidy(odds_ratios=odds_ratios, level=level)
        unit = {"logit": "log odds", "identity": "mean", "log": "log mean", "probit": "probit"}[
            self.family.link
        ]
        shown = table if len(table) == 1 else table[table["term"] != INTERCEPT]
        return plot_coefficients(
            shown,
            "Odds ratio" if odds_ratios else f"Change in {unit}",
            self._outcome(),
            level,
            odds_ratios,
            ax,
        )

    def plot_calibration(self, ax: Any = None, *, bins: int = 10) -> Any:
        """Draw `calibration`; a model that fits keeps to the diagonal."""
        from decisionstats.plots.models import plot_calibration

        return plot_calibration(self.calibration(bins), self._outcome(), self.family.name == "binomial", ax)

    def _outcome(self) -> str:
        name = self.frame.formula.response.label
        return name if self.event is None else self.event if name == "pareto" else f"{name} = {self.event}"

    def _named_groups(self, as_new: bool | str | Sequence[str]) -> list[Group]:
        if isinstance(as_new, bool):
            return list(self.design.groups) * as_new
        columns = {group: self.design.columns_of(group.labels) for group in self.design.groups}
        known = [name for names in columns.values() for name in names]
        wanted = [as_new] if isinstance(as_new, str) else list(as_new)
        for name in wanted:
            if name not in known:
                raise DataError(
                    f"as_new names {name!r}, which is not a group of this model{suggestion(str(name), known)}"
                )
        return [group for group, names in columns.items() if set(names) & set(wanted)]

    def _matrices(self, rows: pd.DataFrame, as_new: Sequence[Group] = ()) -> Matrices:
        matrices = self.design.matrices(rows, as_new)
        return matrices._replace(fixed=matrices.fixed[:, self.is_estimable])

    def _means(self, parameters: Parameters, matrices: Matrices, new_groups: str) -> Floats:
        """The predictions by (draw, row)."""
        variance = parameters.unseen_variance(matrices) if new_groups == "average" else 0.0
        return self.family.mean(parameters.predictor(matrices), variance)

    def _predictions(self, matrices: Matrices, new_groups: str, scale: str) -> Floats:
        parameters = self._some_draws(PREDICTION_DRAWS)
        length, parts = _CELLS_AT_ONCE // len(parameters.coefficients), []
        for first in range(0, len(matrices.offset), length):
            part = matrices.take(slice(first, first + length))
            values = (
                parameters.predictor(part) if scale == "link" else self._means(parameters, part, new_groups)
            )
            parts.append(values.mean(axis=0))
        return np.concatenate(parts)

    def _some_draws(self, most: int) -> Parameters:
        return self.parameters.take(slice(None, None, -(-len(self.parameters.coefficients) // most)))

    def _heading(self, title: str) -> list[str]:
        sizes = {group.name: len(group.levels) for group in self.design.groups}
        event = f"; the event is {self._outcome()}" if self.event else ""
        return [
            title,
            f"Formula: {self.formula}",
            f"Family: {self.family.name} ({self.family.link} link){event}",
            f"Data: {self._describe_rows()}"
            + "".join(f"; {counted(size, 'level')} of {name}" for name, size in sizes.items()),
        ]
