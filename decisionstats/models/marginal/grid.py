"""The reference grid: every combination of the factors' levels, with each covariate at its mean.

A marginal mean averages the grid over the factors that were not asked for. The linear predictor is a sum of
terms, so each term is averaged over its own factors only, and the whole grid is never built.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.names import remedy_for_missing
from decisionstats.errors import DataError, Keyword
from decisionstats.formula.factors import level_name
from decisionstats.formula.limits import check_size
from decisionstats.models.marginal.columns import categories_of, is_categorical, levels_of, require_used
from decisionstats.models.marginal.protocol import Fit

WEIGHTS = ("equal", "proportional")


class Axis(NamedTuple):
    """The values that one column takes in the grid."""

    labels: list[Any]  # as tables show them
    values: Any  # an array of the column's own type
    codes: Ints | None  # each fitted row's place among the levels, or −1; None for a covariate


class GridCells(NamedTuple):
    """η = fixed · β + offset for each marginal mean. `fixed` has the aliased columns too."""

    fixed: Floats
    offset: Floats


@dataclass(frozen=True, eq=False)
class Grid:
    """A fit's reference grid. The `shown` columns make the cells, the last one changing fastest."""

    fit: Fit
    axes: dict[str, Axis]
    shown: list[str]
    weights: str
    parents: dict[str, list[str]]  # for each nested factor, those that it lies within

    @cached_property
    def labels(self) -> pd.DataFrame:
        """One row a cell, with its value of each shown column."""
        places = self._places(self.shown)
        columns = {name: pd.Series(self.axes[name].labels).array.take(places[name]) for name in self.shown}
        return pd.DataFrame(columns, index=range(self._size(self.shown)))

    def with_values(self, name: str, values: Floats) -> "Grid":
        """The same grid with a covariate moved."""
        return replace(self, axes=self.axes | {name: self.axes[name]._replace(values=values)})

    def cells(self) -> GridCells:
        """The model's columns, averaged for each cell. A cell that nesting rules out has NaN."""
        design, count = self.fit.design, self._size(self.shown)
        check_size(design.formula.right, count, len(design.names))
        averaged_by_term = {term: self._averaged_in(term) for term in design.term_columns}
        averaged_in_offset = self._averaged_in(design.formula.offsets)
        means: dict[tuple[str, ...], GridCells] = {}
        distinct = dict.fromkeys([*averaged_by_term.values(), averaged_in_offset])
        for averaged in sorted(distinct, key=len, reverse=True):
            # Averaging a term over more factors than its own leaves it as it is.
            wider = [means[other] for other in means if {*averaged} < {*other}]
            means[averaged] = wider[0] if wider else self._mean_over(averaged)
        fixed = np.empty((count, len(design.names)))
        for term, columns in design.term_columns.items():
            fixed[:, columns] = means[averaged_by_term[term]].fixed[:, columns]
        return GridCells(fixed, means[averaged_in_offset].offset)

    def _size(self, names: Sequence[str]) -> int:
        return math.prod(len(self.axes[name].labels) for name in names)

    def _places(self, names: Sequence[str]) -> dict[str, Ints]:
        """Every combination of these axes' places."""
        places = np.indices([len(self.axes[name].labels) for name in names])
        return dict(zip(names, places.reshape(len(names), self._size(names)), strict=True))

    def _averaged_in(self, labels: Sequence[str]) -> tuple[str, ...]:
        """The columns over which a term is averaged: its own, and those that say where nested ones occur."""
        names = set(self.fit.design.columns_of(labels))
        names |= {parent for name in [*names, *self.shown] for parent in self.parents.get(name, [])}
        return tuple(name for name in self.axes if name in names - {*self.shown} and self._size([name]) > 1)

    def _mean_over(self, averaged: Sequence[str]) -> GridCells:
        design, names = self.fit.design, [*self.shown, *averaged]
        size = self._size(names)
        check_size(design.formula.right, size, len(design.names))
        places = dict.fromkeys(self.axes, np.zeros(size, dtype=int)) | self._places(names)
        rows = pd.DataFrame(
            {name: axis.values.take(places[name]) for name, axis in self.axes.items()}, index=range(size)
        )
        matrices = design.matrices(rows, design.groups)
        shares = self._weights(places, averaged, size).reshape(self._size(self.shown), -1)
        totals = shares.sum(axis=1, keepdims=True)
        shares = shares / np.where(totals > 0, totals, np.nan)
        return GridCells(
            np.einsum("ca,cap->cp", shares, matrices.fixed.reshape(*shares.shape, -1)),
            np.sum(shares * matrices.offset.reshape(shares.shape), axis=1),
        )

    def _weights(self, places: dict[str, Ints], averaged: Sequence[str], size: int) -> Floats:
        weights = np.ones(size)
        factors = [name for name in averaged if self.axes[name].codes is not None]
        if self.weights == "proportional" and factors:
            weights *= self._counts(factors)[tuple(places[name] for name in factors)]
        for child in [name for name in self.parents if name in (*self.shown, *averaged)]:
            names = [*self.parents[child], child]
            occurs = (self._counts(names) > 0).astype(float)
            if self.weights == "equal" and child in averaged:
                occurs /= np.maximum(occurs.sum(axis=-1, keepdims=True), 1)
            weights *= occurs[tuple(places[name] for name in names)]
        return weights

    def _counts(self, names: Sequence[str]) -> Floats:
        """The weight of the fitted rows in each combination of these factors' levels."""
        codes = np.array([self.axes[name].codes for name in names])
        counts = np.zeros([self._size([name]) for name in names])
        is_kept = (codes >= 0).all(axis=0)
        np.add.at(counts, tuple(codes[:, is_kept]), self.fit.weights[is_kept])
        return counts


def reference_grid(
    fit: Fit, shown: list[str], at: Mapping[str, Any] | None, weights: str, slope: str | None
) -> Grid:
    """The grid with the `shown` columns as its cells, and the values in `at` in place of the defaults."""
    design = fit.design
    if not isinstance(at, Mapping | None):
        raise DataError('at must be a dict of values by column, such as {"iteration": [1, 10, 20]}.')
    at = at or {}
    in_prediction = design.columns_of([label for term in design.term_columns for label in term])
    in_prediction += design.columns_of(design.formula.offsets)
    require_used([*shown, *at], in_prediction)
    axes = {}
    for name in design.columns_of(design.labels(design.groups)):
        is_covariate = not is_categorical(fit, name) and (name in at or name == slope)
        levels = None if is_covariate else levels_of(fit, name)
        given = _listed(name, at[name]) if name in at else None
        if levels is None and given is None and name in shown:
            raise DataError(
                f"{name} enters the model as a number, so say where to look, as in ",
                Keyword("at", {name: np.quantile(fit.rows[name], [0.25, 0.75], method="nearest").tolist()}),
                f". If its values are categories, fit factor({name}).",
            )
        axes[name] = _covariate(fit, name, given) if levels is None else _factor(fit, name, levels, given)
    factors = [name for name in axes if name in in_prediction and axes[name].codes is not None]
    # A nested factor always leaves some column aliased.
    return Grid(fit, axes, shown, weights, {} if fit.is_estimable.all() else _nesting(fit, factors))


def _listed(name: str, values: Any) -> list[Any]:
    listed = list(values) if pd.api.types.is_list_like(values) else [values]
    if not listed or not all(map(pd.api.types.is_scalar, listed)) or pd.isna(listed).any():
        raise DataError(f"at must list one or more values of {name}, none of them missing.")
    return list(dict.fromkeys(listed))


def _covariate(fit: Fit, name: str, given: list[Any] | None) -> Axis:
    try:
        values = np.array(given or [fit.rows[name].to_numpy(float).mean()], dtype=float)
    except ValueError:
        raise DataError(f"{name} holds numbers, so at must give numbers for it, not {given}.") from None
    return Axis(values.tolist(), values, None)


def level_place(name: str, levels: Sequence[Any], value: Any) -> int:
    """The place of a level, however it is typed: 2, 2.0 or "2"."""
    known = [level_name(level) for level in levels]
    if level_name(value) not in known:
        raise DataError(f"{name} has no level {value!r}. ", remedy_for_missing(level_name(value), known))
    return known.index(level_name(value))


def _factor(fit: Fit, name: str, levels: list[Any], given: list[Any] | None) -> Axis:
    column = fit.rows[name]
    if fit.design.variables.kinds[name] == "categories":
        codes = categories_of(fit, name).codes
    else:
        codes = np.searchsorted(levels, column.to_numpy(float))
    kept = range(len(levels)) if given is None else [level_place(name, levels, value) for value in given]
    examples, places = np.zeros(len(levels), dtype=int), np.full(len(levels), -1)
    examples[codes], places[kept] = np.arange(len(codes)), np.arange(len(kept))
    return Axis([levels[place] for place in kept], column.array.take(examples[kept]), places[codes])


def _nesting(fit: Fit, factors: list[str]) -> dict[str, list[str]]:
    """A factor lies within another if each of its levels meets only one of the other's, or as in a/b."""
    terms = [set(fit.design.columns_of(term)) for term in fit.design.term_columns]

    def lies_within(child: str, parent: str) -> bool:
        is_written = all(parent in term for term in terms if child in term)
        if is_written and any(parent in term and child not in term for term in terms):
            return any(child in term for term in terms)
        pairs = fit.rows[[child, parent]].drop_duplicates()
        return pairs[child].is_unique and not pairs[parent].is_unique

    found = {
        child: [parent for parent in factors if parent != child and lies_within(child, parent)]
        for child in factors
    }
    return {child: parents for child, parents in found.items() if parents}
