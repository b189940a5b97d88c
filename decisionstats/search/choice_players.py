"""The players of a choice model, set by hand or taken from a fit, and their plays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.choice import ChoiceFit
from decisionstats.choice.parameters import LAPSE, Parameter, weight
from decisionstats.choice.scoring import ChoiceRule
from decisionstats.choice.study import ChoiceStudy
from decisionstats.dataset.history import HISTORY_VARIABLES, add_history
from decisionstats.dataset.schema import DIMS, with_all_dims
from decisionstats.errors import DataError, Note
from decisionstats.pareto.settings import PREFIX
from decisionstats.search.arenas import Arena, Round, record
from decisionstats.search.casting import covariance_root, in_proportion, in_turn, strata_of
from decisionstats.search.choosing import is_history, play_choices
from decisionstats.search.playing import Played
from decisionstats.search.protocol import Game
from decisionstats.search.tasks import DiscreteTask

# Scores that span this many times more or less than a learner's range are on another scale.
OTHER_SCALE = 5


class Cast(NamedTuple):
    """Some players, before they play."""

    values: dict[str, Floats]  # every parameter in its own unit, for each game of each player
    truth: dict[str, xr.Variable]  # those that a dataset records
    columns: dict[str, xr.Variable]  # what the model reads, other than history
    history: list[str]
    standard: Floats  # a fit's (player, parameter), in the units of its estimates


class Players(ABC):
    """Whoever a `ChoiceAgent` stands for."""

    rule: ChoiceRule

    @property
    def axes(self) -> list[str]:
        """The names by which the formula knows the axes, if not x1, x2, …."""
        return []

    @property
    def label_settings(self) -> dict[str, Any]:
        """Attributes that give a dataset the model's candidates and Pareto labels, if not the defaults."""
        return {}

    def models_in_turn(self, count: int) -> Ints:
        """For each run, the player of the pilot on whom it is modelled."""
        return np.zeros(count, np.int64)

    @abstractmethod
    def cast(self, models: Ints, games: Sequence[Game], rngs: Sequence[np.random.Generator]) -> Cast:
        """One player for each of `models`, drawn by their own generator."""

    def notes(self, arenas: Sequence[Arena]) -> list[Note]:
        """A note if the tasks' scores are not on the scale that the learner expects."""
        tasks = [arena.task for arena in arenas if isinstance(arena.task, DiscreteTask)]
        if not tasks or self.rule.learner is None or self.rule.score_range == "running":
            return []
        drawn = [task.payoffs(arenas[0].game.budget, np.random.default_rng(0)) for task in tasks]
        least = min((own.means.min(axis=0) - 2 * own.sds).min() for own in drawn)
        most = max((own.means.max(axis=0) + 2 * own.sds).max() for own in drawn)
        low, high = self.rule.score_range
        if 1 / OTHER_SCALE < (most - least) / (high - low) < OTHER_SCALE and low < (least + most) / 2 < high:
            return []
        message = (
            f"The tasks score from about {least:.3g} to {most:.3g}, but the learner's score_range is "
            f"{low:.3g} to {high:.3g}. Its weights mean something else on another scale, so use that one."
        )
        return [Note(message, kind="score_range")]


@dataclass(frozen=True, eq=False)
class HandSetPlayers(Players):
    """Independent normal parameters on the unbounded scales; `varying` has each one's SD."""

    rule: ChoiceRule
    medians: dict[str, float]
    varying: dict[str, tuple[Parameter, float]]
    shown: tuple[str, ...]

    def cast(self, models: Ints, games: Sequence[Game], rngs: Sequence[np.random.Generator]) -> Cast:
        own = {name: np.full(len(rngs), median) for name, median in self.medians.items()}
        normal = np.array([rng.standard_normal(len(self.varying)) for rng in rngs])
        for (name, (parameter, sd)), draws in zip(self.varying.items(), normal.T, strict=True):
            own[name] = parameter.natural(parameter.unbounded(own[name]) + sd * draws)
        return Cast(
            values={name: column.repeat(len(games)) for name, column in own.items()},
            truth={name: xr.Variable("user", own[name]) for name in self.shown},
            columns={},
            history=[name for name in self.rule.terms.formula.predictors if name in HISTORY_VARIABLES],
            standard=normal,
        )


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
    def _between(self) -> Floats:
        return self.fit.study.between.standard(self.fit.study.player_rows)

    @cached_property
    def _within(self) -> Floats:
        return self.fit.study.within.standard(self.fit.study.game_rows)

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
                self._between[models] @ estimates.coefficients + normal @ covariance_root(estimates.spread).T
            )
        named = study.games.task.functions.astype(str).get_indexer(pd.Index([game.name for game in games]))
        like = np.array(
            [self._games_like(model, named, rng) for model, rng in zip(models, rngs, strict=True)]
        )
        by_column = standard.reshape(len(models), self._within.shape[1], len(study.space.free))
        values = study.space.values(
            np.einsum("ngq,nqp->ngp", self._within[like], by_column).reshape(like.size, -1)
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


class Simulated(NamedTuple):
    """Players' games as a dataset, with what the dataset does not show as it is."""

    ds: xr.Dataset
    cast: Cast
    locations: Floats


@dataclass(frozen=True, eq=False)
class ChoicePlays:
    """Some runs of all the games by a choice agent: the piece of work that an executor is given."""

    agent_name: str
    players: Players
    arenas: list[Arena]
    runs: range
    models: Ints
    starts: int
    entropy: int
    reach: float = np.inf
    # Asking the scorer costs about as much for one game as for hundreds.
    together: ClassVar[int] = 100

    def play(self) -> Played:
        """For `simulate_search`."""
        ds, cast, locations = self.simulate()
        columns = (
            ds[[*cast.columns, *cast.history]].reset_coords(drop=True).assign_coords(user=ds["user"].variable)
        )
        columns = columns.assign({f"true_{name}": column for name, column in cast.truth.items()})
        if "axis" in ds.coords:
            columns = columns.assign_coords(axis=ds["axis"].variable)
        return Played(locations, ds["score"].to_numpy(), np.full(locations.shape[:3], np.nan), columns)

    @announce_compilation()
    def simulate(self) -> Simulated:
        """Draw the players, and let them play."""
        games = [arena.game for arena in self.arenas]
        cast = self.players.cast(self.models, games, [self._generator(run) for run in self.runs])
        rounds = [
            Round(arena, self.agent_name, run, self.starts, self.entropy)
            for run in self.runs
            for arena in self.arenas
        ]
        draws = np.array([self._generator(own.run, own.game.name).random(own.game.budget) for own in rounds])
        shape = (len(self.runs), len(games), games[0].budget)
        corners = np.broadcast_to(
            np.array([game.lower for game in games])[:, None], (*shape, len(games[0].lower))
        )
        blank = self._record(cast, corners, np.zeros(shape), is_blank=True)
        locations, scores = play_choices(self.players.rule, cast.values, blank, rounds, draws)
        return Simulated(self._record(cast, locations, scores), cast, locations)

    def _generator(self, run: int, game: str = "") -> np.random.Generator:
        """Keyed by the agent too: two groups that shared their players' luck would not be independent."""
        key = (0, run, *self.agent_name.encode(), 256, *game.encode())
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=key))

    def _record(self, cast: Cast, locations: Floats, scores: Floats, is_blank: bool = False) -> xr.Dataset:
        users = [f"{self.agent_name} {run}" for run in self.runs]
        if is_blank and "offered" in cast.columns:  # even a stand-in for a choice must be on offer
            locations = (
                (cast.columns["offered"] == 1)
                .transpose(*DIMS, "option")
                .to_numpy()
                .argmax(axis=-1)[..., None]
            )
        ds = record(users, [arena.game for arena in self.arenas], locations, scores, self.starts)
        if self.players.axes:
            ds = ds.assign_coords(axis=np.array(self.players.axes, dtype=object))
        if self.reach < np.inf:
            ds = ds.assign_coords(reach=("user", np.full(len(users), self.reach)))
        if cast.history:
            ds = ds.assign(add_history(ds)[cast.history].data_vars)
        return ds.assign(cast.columns).assign_attrs(self.players.label_settings)


def parameters_of(rule: ChoiceRule, in_tiles: bool) -> dict[str, Parameter]:
    """Every parameter, with its range."""
    learnt = {} if rule.learner is None else rule.learner.priors(in_tiles)
    return {**dict.fromkeys(rule.terms.names, weight(1.0)), **learnt, "lapse": LAPSE}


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
