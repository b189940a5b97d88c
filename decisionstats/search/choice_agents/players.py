"""The players of a choice model, and those whose parameters are set by hand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.choice.parameters import Parameter
from decisionstats.choice.scoring import ChoiceRule
from decisionstats.dataset.history import HISTORY_VARIABLES
from decisionstats.errors import Note
from decisionstats.search.arenas import Arena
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
