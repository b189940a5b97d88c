"""A fitted choice model."""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats._numerics.student import t_margin
from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.fitting.fitter import PooledEstimates
from decisionstats.choice.games import Task, checked_dataset
from decisionstats.choice.inference import COLUMNS, PopulationMeans, ratios_of
from decisionstats.choice.predictions import one_decision, probabilities
from decisionstats.choice.study import ChoiceStudy
from decisionstats.choice.validation import ChoiceValidation, validate
from decisionstats.errors import DataError, Note, require_level, warn
from decisionstats.results import Result, Summary, counted, format_number, format_table, result

MOST_CELLS_DRAWN = 12
POOLED = {"partial": "partial pooling", "none": "each player alone", "complete": "one set of parameters"}


class Population(NamedTuple):
    """The normal distribution of players' parameters, on the unbounded scales.

    Attributes
    ----------
    means : pandas.DataFrame
        A row for each column of `between`, and a column for each (column of `within`, parameter).
    covariance : pandas.DataFrame
        Over players, with those columns on both sides.
    """

    means: pd.DataFrame
    covariance: pd.DataFrame


@result
class ChoiceFit(Result):
    """The result of `choice_model`.

    Attributes
    ----------
    data : xarray.Dataset
        What it was fitted to.
    pooling : str
        As it was fitted: with one player, or no free parameter, "complete".
    notes : tuple of Note
        What was left out, or did not converge.
    """

    data: xr.Dataset
    study: ChoiceStudy
    estimates: PooledEstimates
    pooling: str
    prior: bool
    inference: str
    losses: Floats
    notes: tuple[Note, ...]
    _same_model: Callable[..., "ChoiceFit"]

    @property
    def formula(self) -> str:
        """As it was written."""
        return self.study.rule.terms.formula.text

    @property
    def score_range(self) -> tuple[float, float] | str:
        """The scores that the learner sees as −0.5 and 0.5, or "running"."""
        return self.study.rule.score_range

    @property
    def loglik(self) -> float:
        """Of all modelled decisions, at each player's estimates. It cannot compare models."""
        return -float(self.losses.sum())

    @property
    def n_users(self) -> int:
        """The players with a modelled decision."""
        return len(self.estimates.players)

    @property
    def n_decisions(self) -> int:
        """The modelled decisions."""
        return len(self.losses)

    @property
    def population(self) -> Population:
        """The players' distribution."""
        study, to_plain = self.study, self.study.player_to_plain
        columns = pd.MultiIndex.from_product(
            [study.within.names, list(study.space.free)], names=["within", "parameter"]
        )
        means = self._means.coefficients.reshape(len(study.between.names), len(columns))
        return Population(
            pd.DataFrame(means, pd.Index(study.between.names, name="between"), columns),
            pd.DataFrame(to_plain @ self.estimates.spread @ to_plain.T, columns, columns),
        )

    @cached_property
    def _means(self) -> PopulationMeans:
        return PopulationMeans(self.study, self.estimates, self.inference == "robust")

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The population, with broom's columns and `parameter`, `effect` and `kind`.

        `kind` is "mean" or "difference" on the unbounded scale, as in `log(length_scale):grouppatient`;
        "median" for a bounded parameter in its own unit; "ratio" for β and τ and their differences, whose
        intervals are Fieller's; and "sd" for the spread over players. Rows without an effect are those
        of the first level of each factor, with covariates at 0.
        """
        require_level(level)
        return self._means.table(level, self.pooling != "complete")

    def by_group(self, level: float = 0.95) -> pd.DataFrame:
        """The median player's parameters, β and τ, with intervals, in each group and condition.

        Covariates of more than 12 values are held at their median.
        """
        require_level(level)
        study, means, rows = self.study, self._means, []
        groups = _cells(study.player_rows, study.between.reads)
        conditions = _cells(study.game_rows, study.within.reads)
        by_player = zip(groups.to_dict("index").values(), study.between.plain(groups), strict=True)
        by_game = zip(conditions.to_dict("index").values(), study.within.plain(conditions), strict=True)
        for name, (group, x), (condition, z) in itertools.product(
            [*study.space.free, *means.ratios], by_player, by_game
        ):
            found = means.natural(np.outer(x, z), name, level)
            numbers = {part: found[part] for part in ("estimate", "conf_low", "conf_high")}
            rows.append({"parameter": name, **group, **condition, **numbers})
        return pd.DataFrame(rows)

    def by_user(self, level: float | None = None) -> pd.DataFrame:
        """Each player's parameters in their own units, with `beta` and `tau`, in each `within` condition.

        Partial pooling shrinks them toward the population, so test groups by `between`, not on this table.
        With a `level`, each fitted parameter also has `<name>_low` and `<name>_high`. They allow for the
        population's own uncertainty, and with complete pooling they are those of `by_group`.
        """
        study, space = self.study, self.study.space
        table = study.game_rows[study.effect_columns].reset_index(drop=True)
        table.insert(0, "user", study.games.users[study.games.player_of])
        table = table.drop_duplicates()
        player, z = study.games.player_of[table.index], study.by_game[table.index]
        rows, shape = study.game_rows.iloc[table.index], (z.shape[1], len(space.free))
        standard = np.einsum("nq,nqp->np", z, self.estimates.players[player].reshape(len(z), *shape))
        values = space.values(standard)
        columns = {name: values[name] for name in (*space.free, *study.shown)}
        with np.errstate(divide="ignore", invalid="ignore"):
            columns |= {
                name: (values["sd"] if name == "beta" else 1) / values["mean"] for name in ratios_of(study)
            }
        if level is not None:
            require_level(level)
            if self.pooling == "complete":
                cells = np.einsum("na,nq->naq", study.between.plain(rows), study.within.plain(rows))
                margin = self._means.margins(cells, level) / space.sds
            else:
                covariances = self.estimates.player_covariances[player].reshape(len(z), *shape, *shape)
                margin = t_margin(np.sqrt(np.einsum("nq,nr,nqprp->np", z, z, covariances)), np.inf, level)
            low, high = space.values(standard - margin), space.values(standard + margin)
            for name in space.free:
                columns |= {f"{name}_low": low[name], f"{name}_high": high[name]}
        return table.assign(**columns).reset_index(drop=True)

    def by_decision(self) -> pd.DataFrame:
        """Each modelled decision's `loss`, which is −ln P(choice) at its player's estimates."""
        return self.study.games.labels(self.study.games.modelled).assign(loss=self.losses)

    def predict(self, data: xr.Dataset | None = None) -> xr.DataArray:
        """Each option's probability, on (user, function, iteration, option).

        It is 0 for an option that was not offered, and NaN for a decision that is not modelled. In new
        `data`, a player of the fit keeps their own estimates and any other gets the population's means.
        """
        if data is None:
            return probabilities(self.study, self.estimates.players)
        study = self.study.on(checked_dataset(data, "predict"))
        if _kind(study.games.task) != _kind(self.study.games.task):
            raise DataError(
                f"The model is of a {_kind(self.study.games.task)}, the data of a {_kind(study.games.task)}."
            )
        players = study.by_player @ self.estimates.coefficients
        known = self.study.games.users.get_indexer(study.games.users)
        players[known >= 0] = self.estimates.players[known[known >= 0]]
        return probabilities(study, players)

    def decision(self, user: Any, function: Any, iteration: int) -> pd.DataFrame:
        """One decision's offered options, with their beliefs, `utility`, `probability` and `chosen`."""
        return one_decision(self.study, self.estimates.players, user, function, iteration)[0]

    def refit(self, data: xr.Dataset, **changes: Any) -> "ChoiceFit":
        """The same model, with the same `score_range`, on other data. Keywords as in `choice_model`."""
        return self._same_model(data, **changes)

    def _cross_validate(
        self, *, folds: int | None = None, rng: Seed = None, workers: int | None = None, executor: Any = None
    ) -> ChoiceValidation:
        study = self.study
        fitter = study.fitter(study.batches(), self.pooling, self.prior, Workers(workers, executor))
        found = validate(study, fitter, self.estimates, folds, rng)
        warn(*found.notes)
        return found

    def summary(self) -> Summary:
        """The model, and its population."""
        study, task = self.study, self.study.games.task
        lines = [
            f"Choice model: {self.formula}",
            f"{counted(self.n_decisions, 'decision')} of {counted(self.n_users, 'player')}, among "
            f"{task.n_options:,} options of a {_kind(task)}; {POOLED[self.pooling]}"
            + ("" if self.prior else ", by maximum likelihood"),
        ]
        if study.rule.learner is not None:
            scores = "running" if self.score_range == "running" else "({:g}, {:g})".format(*self.score_range)
            lines.append(f"Learner: {study.rule.learner!r}; score_range {scores}")
        if study.shown:
            lines.append(
                "Fixed: " + ", ".join(f"{name} = {study.space.fixed[name]:g}" for name in study.shown)
            )
        lines.append(f"Log-likelihood {format_number(self.loglik)}")
        table = self.tidy()
        is_sd = table["kind"] == "sd"
        if len(table):
            lines += ["", format_table(table.loc[~is_sd, list(COLUMNS)])]
        if is_sd.any():
            spread = pd.DataFrame({"term": table["term"].str.removeprefix("sd__"), "sd": table["estimate"]})
            lines += ["", "Spread over players", format_table(spread[is_sd])]
        if self._means.ratios:
            meanings = {
                "beta": "beta is the weight of sd over that of mean",
                "tau": "tau is 1 over the weight of mean",
            }
            lines += ["", "; ".join(meanings[name] for name in self._means.ratios) + "."]
        return Summary("\n".join([*lines, *(f"Note: {note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """A panel a parameter: each player's dot, and each group's median player with a 95% interval."""
        from decisionstats.plots.choice import plot_parameters

        study = self.study
        if not study.space.free:
            raise DataError("Every parameter is fixed, so there is none to plot. Try plot_decision.")
        players = self.by_user()
        drawn = [name for name in study.effect_columns if not _is_covariate(players[name])]
        on_log_scale = [
            name
            for name, parameter in study.space.free.items()
            if parameter.transform == "log" and parameter.lower == 0
        ]
        return plot_parameters(players, self.by_group(), drawn, on_log_scale, ax)

    def plot_decision(self, user: Any, function: Any, iteration: int, ax: Any = None) -> Any:
        """One decision's beliefs, utility and probability, on its field or over its named options."""
        from decisionstats.plots.choice import plot_decision

        table, game = one_decision(self.study, self.estimates.players, user, function, iteration)
        row, task = int(game.modelled.argmax()), game.task
        clicks = game.clicks[: row + 1]
        if not task.is_bandit:
            field = task.fields[task.field_of[game.places[0, 1]]]
            clicks = field.lower + field.widths * clicks
        return plot_decision(table, task.axes, clicks, (user, function, iteration), ax)


def _kind(task: Task) -> str:
    return "bandit" if task.is_bandit else "board" if task.in_tiles else "continuous field"


def _is_covariate(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and column.nunique() > MOST_CELLS_DRAWN


def _cells(rows: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    """The combinations of these columns that occur, in order, with each covariate at its median."""
    if not names:
        return pd.DataFrame(index=[0])
    held = {name: rows[name].median() for name in names if _is_covariate(rows[name])}
    return rows[list(names)].assign(**held).drop_duplicates().sort_values(list(names), ignore_index=True)
