"""Marginal means or slopes with their uncertainty, and any weighted sums of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.formula.design import Matrices
from decisionstats.models.marginal.columns import (
    difference_step,
    fixed_columns,
    has_steps,
    is_categorical,
    require_used,
    undetermined,
)
from decisionstats.models.marginal.grid import Grid, GridCells
from decisionstats.models.marginal.protocol import Fit, Tested
from decisionstats.models.marginal.scales import Scale


@dataclass(frozen=True, eq=False)
class CellEstimates:
    """One quantity for each cell: the sum, over `parts`, of weight × scale(η).

    A mean has one part. A slope has two, a little above and a little below the covariate's value.
    """

    fit: Fit
    scale: Scale
    parts: list[tuple[Floats, GridCells]]

    @np.errstate(over="ignore", invalid="ignore")  # a separated fit's means can be infinite
    def table(self, sums: Any, level: float) -> pd.DataFrame:
        """Estimates and intervals for each row of `sums`, which weighs the cells; NaN if not estimable."""
        fit = self.fit
        if not isinstance(fit, Tested):
            draws = sums @ self._values().T
            table = fit._infer(draws, level, is_mean=False).assign(prob_positive=(draws > 0).mean(axis=1))
        elif fit.family.name == "ordinal" and not self.scale.is_linear:
            table = fit._infer(sums @ self._with_thresholds(), level, is_mean=False)
        else:
            table = fit._test_each(
                self._gradients(sums)[:, fit.is_estimable], level, sums @ self._values()[0]
            )
        table.loc[~self._is_estimable(sums)] = np.nan
        return table

    def correlation(self, sums: Any) -> Floats:
        """Between the estimates of those rows, for a `Tested` fit."""
        assert isinstance(self.fit, Tested)
        gradients = self._gradients(sums)[:, self.fit.is_estimable]
        covariance = gradients @ self.fit.covariance @ gradients.T
        return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))

    def _eta(self, cells: GridCells) -> Floats:
        """By (draw, cell)."""
        fixed = np.nan_to_num(cells.fixed[:, self.fit.is_estimable])
        return self.fit.parameters.coefficients @ fixed.T + np.nan_to_num(cells.offset)

    def _values(self) -> Floats:
        return np.sum([weight * self.scale.value(self._eta(cells)) for weight, cells in self.parts], axis=0)

    def _gradients(self, sums: Any) -> Floats:
        """In all of the design's coefficients. What cancels to within rounding is exactly 0."""
        terms = [
            (weight * self.scale.slope(self._eta(cells)[0]))[:, None] * np.nan_to_num(cells.fixed)
            for weight, cells in self.parts
        ]
        gradients, sizes = sums @ np.sum(terms, axis=0), abs(sums) @ np.sum(np.abs(terms), axis=0)
        return np.where(abs(gradients) > 1e-13 * sizes, gradients, 0)

    def _with_thresholds(self) -> Floats:
        """Each cell's value and gradient as the fit makes them, which allows for uncertain thresholds."""
        fit, groups = self.fit, self.fit.design.groups
        effects = tuple(np.zeros((1, len(group.terms))) for group in groups)
        new_levels = tuple(np.full(1, -1) for _ in groups)
        terms = []
        for weights, cells in self.parts:
            fixed, offsets = np.nan_to_num(cells.fixed[:, fit.is_estimable]), np.nan_to_num(cells.offset)
            rows = (
                Matrices(x[None], o[None], effects, new_levels) for x, o in zip(fixed, offsets, strict=True)
            )
            terms.append(weights[:, None] * [fit._average(row, np.ones(1), "typical") for row in rows])
        return np.sum(terms, axis=0)

    def _is_estimable(self, sums: Any) -> Any:
        """A linear sum can be estimable though its cells are not; any other needs every cell that it uses."""
        _, cells = self.parts[0]
        is_lacking = np.isnan(cells.fixed).any(axis=1)
        if not self.scale.is_linear:
            is_lacking |= undetermined(self.fit, cells.fixed).any(axis=1)
        uses_lacking = abs(sums) @ is_lacking > 0
        return ~uses_lacking & ~undetermined(self.fit, self._gradients(sums)).any(axis=1)


def estimates_on(grid: Grid, scale: Scale, slope: str | None) -> CellEstimates:
    """The grid's marginal means, or their slopes in a column."""
    fit, count = grid.fit, len(grid.labels)
    if slope is None:
        return CellEstimates(fit, scale, [(np.ones(count), grid.cells())])
    values = grid.axes[slope].values
    step = difference_step(values, float(fit.rows[slope].to_numpy(float).std()))
    if slope in grid.shown:
        widths = 2 * step[pd.Index(values).get_indexer(pd.Index(grid.labels[slope]))]
    else:
        step = np.full(len(values), step.min())
        widths = np.full(count, 2 * step[0])
    above, below = (grid.with_values(slope, values + side).cells() for side in (step, -step))
    return CellEstimates(fit, scale, [(1 / widths, above), (-1 / widths, below)])


def require_slope(fit: Fit, slope: str) -> None:
    """Refuse a column along which the predictions have no slope."""
    require_used([slope], fixed_columns(fit))
    if is_categorical(fit, slope) or has_steps(fit, slope) or fit.rows[slope].nunique() < 2:
        raise DataError(
            f"The model does not change smoothly with {slope}, so it has no slope. Compare its values with "
            f'contrasts("{slope}").'
        )
