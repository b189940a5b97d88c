"""The population's table: means, their differences between groups and conditions, β and τ, and SDs."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.ratios import Ratios
from decisionstats._numerics.student import t_margin, t_p_value
from decisionstats.choice.fitting.fitter import PooledEstimates
from decisionstats.choice.study import ChoiceStudy

COLUMNS = ("term", "estimate", "std_error", "statistic", "df", "p_value", "conf_low", "conf_high")
# The field's names for two ratios: each one's numerator, over the weight of `mean`.
RATIOS = {"beta": "sd", "tau": None}
ALONE = 1 - 1e-8  # the leverage of a player who is a group alone


@dataclass(frozen=True, eq=False)
class PopulationMeans:
    """The population's means on the unbounded scales, as a linear model with R's columns.

    A cell is a (between column, within column) matrix of weights, and picks a mean or a difference of means.
    """

    study: ChoiceStudy
    estimates: PooledEstimates
    is_robust: bool

    @cached_property
    def _leverage(self) -> Floats:
        return (np.linalg.qr(self.study.by_player)[0] ** 2).sum(axis=1)

    @cached_property
    def coefficients(self) -> Floats:
        """(between column, within column, parameter)."""
        shape = len(self.study.between.names), len(self.study.within.names), len(self.study.space.free)
        plain = (self.study.population_to_plain @ self.estimates.coefficients.ravel()).reshape(shape)
        plain[0, 0] += self.study.space.centres
        return plain

    @cached_property
    def covariance(self) -> Floats:
        """Of the flattened coefficients. The robust one is a sandwich of scores over √(1 − leverage).

        With partial pooling its meat is in no direction below the model's: where most players say little
        about a parameter, a small study's scores tend to spread too little.
        """
        estimates, bread = self.estimates, self.estimates.bread
        meat = information = np.linalg.inv(bread)
        if self.is_robust:
            # A player who is a group alone has no residual, and must not lend the others the prior's pull.
            left = np.where(self._leverage > ALONE, np.inf, 1 - self._leverage)
            scores = estimates.scores / np.sqrt(left)[:, None]
            each = (self.study.by_player[:, :, None] * scores[:, None, :]).reshape(len(scores), len(bread))
            meat = each.T @ each + estimates.prior_weight * np.eye(len(bread))
        if estimates.spread_error is not None:
            ratios, vectors = linalg.eigh(meat, information)
            directions = information @ vectors
            meat = directions * np.maximum(ratios, 1) @ directions.T + estimates.spread_error
        standard = bread if meat is information else bread @ meat @ bread
        return self.study.population_to_plain @ standard @ self.study.population_to_plain.T

    def df(self, cell: Floats) -> float:
        """Bell and McCaffrey's, near Welch's for two groups. NaN if one player stands for a group."""
        if not self.is_robust:
            return math.inf
        q, r = np.linalg.qr(self.study.by_player)
        row = cell[:, np.abs(cell).sum(axis=0).argmax()] @ self.study.between.to_standard
        shares, leverage = (q @ np.linalg.solve(r.T, row)) ** 2, self._leverage
        if shares[leverage > ALONE].sum() > 1e-8 * shares.sum():
            return math.nan
        a = np.where(leverage > ALONE, 0, shares / (1 - np.minimum(leverage, ALONE)))
        return float(shares.sum() ** 2 / (a**2 @ (1 - 2 * leverage) + ((q.T * a @ q) ** 2).sum()))

    def _picked(self, cell: Floats, name: str | None) -> tuple[float, Floats]:
        """A parameter's value in a cell, and its weights on the coefficients. None is the number 1."""
        free = list(self.study.space.free)
        weights = np.zeros(self.coefficients.shape)
        if name not in free:
            return 1.0 if name is None else self.study.space.fixed[name], weights.ravel()
        weights[:, :, free.index(name)] = cell
        return float((weights * self.coefficients).sum()), weights.ravel()

    def linear(self, cell: Floats, name: str, level: float) -> dict[str, float]:
        """A parameter's mean, or a difference, on its unbounded scale."""
        (estimate, weights), df = self._picked(cell, name), self.df(cell)
        error = math.nan if math.isnan(df) else math.sqrt(max(float(weights @ self.covariance @ weights), 0))
        margin, statistic = t_margin(error, df, level), estimate / error if error else math.nan
        return _row(estimate, error, statistic, df, estimate - margin, estimate + margin)

    def margins(self, cells: Floats, level: float) -> Floats:
        """(cell, parameter): half the width of each interval on the unbounded scale."""
        distinct, which = np.unique(cells, axis=0, return_inverse=True)
        found = [[self.linear(cell, name, level) for name in self.study.space.free] for cell in distinct]
        return np.array([[own["conf_high"] - own["estimate"] for own in row] for row in found])[which.ravel()]

    def natural(self, cell: Floats, name: str, level: float) -> dict[str, float]:
        """The median player's parameter or ratio, in its own unit."""
        if name in self.ratios:
            return self.ratio([cell], [1.0], name, level, self.df(cell))
        found, back = self.linear(cell, name, level), self.study.space.free[name].natural
        low, estimate, high = (float(back(found[part])) for part in ("conf_low", "estimate", "conf_high"))
        return _row(estimate, math.nan, math.nan, found["df"], low, high)

    @property
    def ratios(self) -> list[str]:
        """Those of β and τ that the model has, and that are not wholly fixed."""
        return [name for name in ratios_of(self.study) if {"mean", RATIOS[name]} & set(self.study.space.free)]

    def ratio(
        self, cells: list[Floats], signs: list[float], name: str, level: float, df: float
    ) -> dict[str, float]:
        """A signed sum of β or τ over cells."""
        picked = [self._picked(cell, part) for part in (RATIOS[name], "mean") for cell in cells]
        values, weights = (np.array(part) for part in zip(*picked, strict=True))
        ratios = Ratios(np.array(signs), values, weights @ self.covariance @ weights.T)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate, gradient = ratios.at(values)
            error = (
                math.nan
                if math.isnan(df)
                else math.sqrt(max(float(gradient @ ratios.covariance @ gradient), 0))
            )
            can_be_zero = (name == "beta" or len(cells) > 1) and not math.isnan(df)
            statistic = ratios.statistic() if can_be_zero else math.nan
            return _row(estimate, error, statistic, df, *ratios.limits(float(t_margin(1.0, df, level))))

    def table(self, level: float, has_spread: bool) -> pd.DataFrame:
        """One row for each parameter and effect, then β and τ, then the SDs over players."""
        study = self.study
        effects, free, scaled = study.effects, study.space.free, study.space.scaled_names
        rows: list[dict[str, Any]] = []

        def add(term: str, parameter: str, effect: str, kind: str, found: dict[str, float]) -> None:
            name = f"{term}:{effect}" if effect else term
            rows.append({"term": name, **found, "parameter": parameter, "effect": effect, "kind": kind})

        for name, parameter in free.items():
            for place, effect in effects.items():
                found = self.linear(self._cell([place]), name, level)
                if parameter.transform and not effect:
                    add(name, name, "", "median", self.natural(self._cell([place]), name, level))
                    found |= {"statistic": math.nan, "p_value": math.nan}
                add(scaled[name], name, effect, "difference" if effect else "mean", found)
        for name, (place, effect) in itertools.product(self.ratios, effects.items()):
            cells, signs = self._difference(*place)
            found = self.ratio(cells, signs, name, level, self.df(self._cell([place])))
            add(name, name, effect, "ratio", found)
        if has_spread:
            sds = np.sqrt(np.diag(study.player_to_plain @ self.estimates.spread @ study.player_to_plain.T))
            for (q, name), sd in zip(
                itertools.product(range(len(study.within.names)), free), sds, strict=True
            ):
                add(f"sd__{scaled[name]}", name, effects[0, q], "sd", {"estimate": sd})
        return pd.DataFrame(rows, columns=[*COLUMNS, "parameter", "effect", "kind"])

    def _cell(self, places: Any) -> Floats:
        cell = np.zeros(self.coefficients.shape[:2])
        for place in places:
            cell[place] = 1
        return cell

    def _difference(self, a: int, q: int) -> tuple[list[Floats], list[float]]:
        """An effect as a signed sum of cells: a level less the baseline, or a difference of those."""
        by_player, by_game = _corners(self.study.between.columns, a), _corners(self.study.within.columns, q)
        corners = list(itertools.product(by_player, by_game))
        cells = [self._cell(itertools.product(rows, columns)) for (rows, _), (columns, _) in corners]
        return cells, [one * other for (_, one), (_, other) in corners]


def _corners(columns: Any, column: int) -> list[tuple[list[int], float]]:
    """With each of a column's variables at 0 or 1: the columns that are then 1, and their sign."""
    parts = [
        frozenset(combined)
        for term in columns.terms
        for combined in itertools.product(
            *([(c.label, suffix) for suffix in c.suffixes] for c in reversed(term))
        )
    ]
    own = sorted(parts[column])
    subsets = [set(chosen) for size in range(len(own) + 1) for chosen in itertools.combinations(own, size)]
    return [
        ([place for place, part in enumerate(parts) if part <= subset], (-1.0) ** (len(own) - len(subset)))
        for subset in subsets
    ]


def ratios_of(study: ChoiceStudy) -> list[str]:
    """Which of β and τ the model has."""
    names, fixed = study.rule.terms.names, study.space.fixed
    if "mean" not in names or fixed.get("mean") == 0:
        return []
    return [
        name for name, top in RATIOS.items() if (top is None or top in names) and name not in study.space.free
    ]


def _row(
    estimate: float, error: float, statistic: float, df: float, low: float, high: float
) -> dict[str, float]:
    values = estimate, error, statistic, df, float(t_p_value(statistic, df)), low, high
    return dict(zip(COLUMNS[1:], values, strict=True))
