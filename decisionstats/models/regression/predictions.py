"""What a regression predicts for rows, and how well that fits them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats, Seed
from decisionstats.dataset.names import as_names, remedy_for_missing
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.formula.design import Design, Group, Matrices
from decisionstats.models.base import FittedModel
from decisionstats.models.families.distributions import Family
from decisionstats.models.families.residuals import quantile_residuals
from decisionstats.models.regression.parameters import Parameters
from decisionstats.results import result

NEW_GROUPS = ("average", "typical")
PREDICTION_DRAWS = 1_000
_CELLS_AT_ONCE = 200_000


@result
class Predictor(FittedModel):
    """The part of `Regression` that predicts: a linear predictor and a family."""

    design: Design
    is_estimable: Bools
    family: Family
    trials: Floats
    weights: Floats
    dispersion: float
    parameters: Parameters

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

        if newdata is None and not groups:
            return self._predictions(self._own_matrices(), new_groups, scale)

        def compute(rows: pd.DataFrame) -> Floats:
            return self._predictions(self._matrices(rows, groups), new_groups, scale)

        return self._on_complete_rows(newdata, compute, self.design.columns_of(self.design.labels(groups)))

    def residuals(self, *, rng: Seed = None) -> Floats:
        """The rows' quantile residuals, given the group effects: standard normal if the model is right.

        For a gaussian response it is the residual over its SD. For a discrete one it is randomised, by `rng`.
        """
        eta = self.predict(scale="link")
        return quantile_residuals(
            self.family, self.response, self.trials, self.weights, eta, self.dispersion, rng
        )

    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """The observed against the predicted mean, in bins of the fitted rows of about equal size."""
        require_count("bins", bins)
        predicted = self.predict()
        edges = np.quantile(predicted, np.linspace(0, 1, min(bins, len(predicted)) + 1)[1:-1])
        table = pd.DataFrame({"predicted": predicted, "observed": self.response, "n": 1.0})
        sums = table.mul(self._frequencies, axis=0).groupby(np.searchsorted(edges, predicted)).sum()
        sums[["predicted", "observed"]] = sums[["predicted", "observed"]].div(sums["n"], axis=0)
        return sums.astype({"n": float if (sums["n"] % 1).any() else int}).reset_index(drop=True)

    def plot_calibration(self, ax: Any = None, *, bins: int = 10) -> Any:
        """Draw `calibration`; a model that fits keeps to the diagonal."""
        from decisionstats.plots.models import plot_calibration

        return plot_calibration(self.calibration(bins), self._outcome(), self.family.name == "binomial", ax)

    def plot_residuals(self, ax: Any = None, *, rng: Seed = None) -> Any:
        """Draw `residuals` against the predictions and normal quantiles, and check the group effects."""
        from decisionstats.plots.residuals import plot_residuals

        effects = {
            f"{term} | {group.name}": values[0, :, place]
            for group, values in zip(self.design.groups, self.parameters.mean().effects, strict=True)
            for place, term in enumerate(group.terms)
        }
        predicted = f"Predicted {self.family.mean_name} of {self._outcome()}"
        return plot_residuals(self.predict(), self.residuals(rng=rng), effects, predicted, ax)

    @property
    def _frequencies(self) -> Floats:
        """How many observations each row stands for. A gaussian or gamma row's weight is only a precision."""
        return self.trials if self.family.has_dispersion else self.weights

    def _outcome(self) -> str:
        name = self.frame.formula.response.label
        if self.event is None:
            return name
        return self.event if name in ("pareto", "pareto_cell") else f"{name} = {self.event}"

    def _named_groups(self, as_new: bool | str | Sequence[str]) -> list[Group]:
        if isinstance(as_new, bool):
            return list(self.design.groups) if as_new else []
        columns = {group: self.design.columns_of(group.labels) for group in self.design.groups}
        known = [name for names in columns.values() for name in names]
        wanted = as_names(as_new)
        for name in wanted:
            if name not in known:
                remedy = remedy_for_missing(name, known) if known else "Leave it out."
                raise DataError(f"as_new names {name!r}, which is not a group of this model. ", remedy)
        return [group for group, names in columns.items() if set(names) & set(wanted)]

    def _matrices(self, rows: pd.DataFrame, as_new: Sequence[Group] = ()) -> Matrices:
        matrices = self.design.matrices(rows, as_new)
        return matrices._replace(fixed=matrices.fixed[:, self.is_estimable])

    def _own_matrices(self) -> Matrices:
        """Those of the fitted rows, whose variables need not be computed again."""
        matrices = self.design.from_values(self.frame.values, len(self.response))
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
        thinning = math.ceil(len(self.parameters.coefficients) / most)
        return self.parameters.take(slice(None, None, thinning))
