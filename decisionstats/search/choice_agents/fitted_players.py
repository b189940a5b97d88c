"""Players who are modelled on those of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.choice import ChoiceFit
from decisionstats.choice.study import ChoiceStudy
from decisionstats.dataset.schema import DIMS, with_all_dims
from decisionstats.errors import DataError
from decisionstats.pareto.settings import PREFIX
from decisionstats.search.casting import covariance_root, in_proportion, in_turn, strata_of
from decisionstats.search.choice_agents.choosing import is_history
from decisionstats.search.choice_agents.players import Cast, Players
from decisionstats.search.protocol import Game


@dataclass(frozen=True, eq=False)
class FittedPlayers(Players):
    """Each is modelled on a player of the fit, and takes that one's columns: group, conditions and so on.

    `carried` names more variables to take, for other models or for the rules of the task.
    """

    fit: ChoiceFit
    are_own: bool = False
    pinned: Mapping[str, float] = field(default_factory=dict)
    carried: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", self.fit.study.rule)

    @property
    def axes(self) -> list[str]:
        return self.fit.study.games.task.axes

    @property
    def label_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.fit.data.attrs.items() if str(name).startswith(PREFIX)}

    @cached_property
    def _read(self) -> list[str]:
        """The variables that simulated players need."""
        names = dict.fromkeys([*columns_read(self.fit), *self.carried])
        return [name for name in names if name not in DIMS]

    @cached_property
    def _variables(self) -> dict[str, xr.Variable]:
        """Those that are copied from the pilot. History is worked out afresh."""
        data = with_all_dims(self.fit.data)
        copied = [name for name in self._read if not is_history(data, name)]
        return {name: data[name].variable.to_base_variable().compute() for name in copied}

    @cached_property
    def _codes(self) -> Floats:
        """Their values' ranks on (game, variable), at each game's last decision."""
        games = self.fit.study.games
        last = games.places[games.first_click[1:] - 1]
        at = {dim: xr.Variable("game", places) for dim, places in zip(DIMS, last.T, strict=True)}
        columns = [own.isel(at, missing_dims="ignore") for own in self._variables.values()]
        codes = [pd.factorize(own.to_numpy(), sort=True)[0] for own in columns if own.dims == ("game",)]
        return np.reshape(codes, (len(codes), len(last))).T

    @cached_property
    def strata(self) -> Ints:
        """The players' groups, in order."""
        games = self.fit.study.games
        first = self._codes[games.first_game[:-1]]
        return strata_of(first[:, (first[games.player_of] == self._codes).all(axis=0)])

    @cached_property
    def _conditions(self) -> Ints:
        """The same for their games."""
        return strata_of(self._codes)

    def models_in_turn(self, count: int) -> Ints:
        return np.arange(count) % self.fit.n_users if self.are_own else in_turn(self.strata, count)

    def require_playable(self, games: Sequence[Game]) -> None:
        """Refuse games in which the fitted parameters would mean something else."""
        study, first = self.fit.study, games[0]
        task, reads = study.games.task, columns_read(self.fit)
        fitted = _kind(task.is_bandit, task.in_tiles, len(task.axes))
        if fitted != (played := _kind(bool(first.options), bool(first.tiles), len(first.lower))):
            raise DataError(f"The model was fitted to {fitted}, and cannot play {played}.")
        names_options = "option" in self.rule.terms.formula.predictors or set(reads) & set(
            study.games.by_option
        )
        if names_options and (
            list(first.options) != task.options or (first.tiles and np.prod(first.tiles) != task.n_options)
        ):
            raise DataError(
                f"The model depends on its own options, so the tasks need its {task.options or 'tiles'}."
            )
        if "function" in reads and (new := [game.name for game in games if game.name not in task.functions]):
            raise DataError(
                f"The model depends on function and has not seen {new[0]!r}. Name the tasks as its games."
            )

    def cast(self, models: Ints, games: Sequence[Game], rngs: Sequence[np.random.Generator]) -> Cast:
        study, estimates = self.fit.study, self.fit.estimates
        standard = estimates.players[models]
        if not self.are_own:
            normal = np.array([rng.standard_normal(standard.shape[1]) for rng in rngs])
            standard = (
                study.by_player[models] @ estimates.coefficients
                + normal @ covariance_root(estimates.spread).T
            )
        named = study.games.task.functions.astype(str).get_indexer(pd.Index([game.name for game in games]))
        like = np.array(
            [self._games_like(model, named, rng) for model, rng in zip(models, rngs, strict=True)]
        )
        by_column = standard.reshape(len(models), study.by_game.shape[1], len(study.space.free))
        values = study.space.values(
            np.einsum("ngq,nqp->ngp", study.by_game[like], by_column).reshape(like.size, -1)
        )
        values |= {name: np.full(like.size, float(value)) for name, value in self.pinned.items()}
        truth = {
            name: xr.Variable(DIMS[:2], values[name].reshape(like.shape))
            for name in (*study.space.free, *self.pinned)
        }
        if not study.within.reads:
            truth = {name: column.isel(function=0) for name, column in truth.items()}
        history = [name for name in self._read if name not in self._variables]
        return Cast(values, truth, self._columns(like, games[0].budget), history, standard)

    def _games_like(self, model: int, named: Ints, rng: np.random.Generator) -> Ints:
        """For each task, one of the player's games: that of the same name, or else one dealt at random."""
        games = self.fit.study.games
        own = np.arange(*games.first_game[model : model + 2])
        dealt = own[rng.permutation(in_proportion(self._conditions[own], len(named), rng))]
        functions = games.places[games.first_click[own], 1]
        place = np.searchsorted(functions, named).clip(max=len(own) - 1)
        return np.where(functions[place] == named, own[place], dealt)

    def _columns(self, like: Ints, budget: int) -> dict[str, xr.Variable]:
        """The pilot's variables in those games. A shorter game's last decision stands for the later ones."""
        games = self.fit.study.games
        first, last = games.first_click[like], games.first_click[like + 1] - 1
        places = games.places[np.minimum(first[..., None] + np.arange(budget), last[..., None])]
        at = {
            "user": xr.Variable(DIMS[:1], places[:, 0, 0, 0]),
            "function": xr.Variable(DIMS[:2], places[:, :, 0, 1]),
            "iteration": xr.Variable(DIMS, places[..., 2]),
        }
        return {name: own.isel(at, missing_dims="ignore") for name, own in self._variables.items()}


def columns_read(fit: ChoiceFit) -> list[str]:
    """The dataset's own columns that a fit uses."""
    return [*fit.study.games.table.columns, *(name for name in fit.study.games.by_option if name != "pareto")]


def require_playable_terms(study: ChoiceStudy) -> None:
    """Refuse a model whose columns no simulation can supply."""
    if "user" in study.games.table:
        raise DataError(
            "A model that names its users cannot be simulated. Every parameter varies by player already."
        )


def _kind(is_bandit: bool, is_board: bool, axes: int) -> str:
    return "bandits" if is_bandit else f"{axes}-axis {'boards' if is_board else 'continuous fields'}"
