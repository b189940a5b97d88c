"""Studies like a choice model's pilot: its rules and columns, with simulated players; and their refits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Ints
from decisionstats._numerics.candidates import Field
from decisionstats.choice import ChoiceFit
from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.predictions import decision_losses
from decisionstats.dataset.functions import BENCHMARK_NAMES, Benchmark, benchmark
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.task import given_of, reach_of
from decisionstats.errors import DataError, Keyword, Note, require_count
from decisionstats.results import counted
from decisionstats.search.arenas import Arena, make_arenas, require_room
from decisionstats.search.choice_agents.fitted_players import (
    FittedPlayers,
    columns_read,
    require_playable_terms,
)
from decisionstats.search.choice_agents.plays import ChoicePlays, Simulated
from decisionstats.search.planning.stand_ins import StandIn, stand_in
from decisionstats.search.tasks import DiscreteTask


@dataclass(frozen=True, eq=False)
class Replicas:
    """The games of every simulated player."""

    arenas: list[Arena]
    starts: int
    reach: float
    carried: tuple[str, ...]

    def __str__(self) -> str:
        task, games = self.arenas[0].task, counted(len(self.arenas), "game")
        text = f"Each player has {games} of {counted(self.arenas[0].game.budget, 'decision')}"
        return (
            f"{text}, on stand-ins for the real tasks:\nrandom {task}."
            if isinstance(task, StandIn)
            else f"{text}."
        )

    def threads(self, workers: int | None) -> int | None:
        """One by default for users' own functions, which need not be safe in threads."""
        are_safe = all(isinstance(arena.task, DiscreteTask | Benchmark) for arena in self.arenas)
        return 1 if workers is None and not are_safe else workers

    def players(self, fit: ChoiceFit, are_own: bool = False) -> FittedPlayers:
        """A fit's players, with every column that the study needs."""
        return FittedPlayers(fit, are_own, carried=self.carried)

    def simulate(self, players: FittedPlayers, models: Ints, entropy: int, first: int = 0) -> Simulated:
        """One player for each of `models`, numbered after `first`."""
        runs = range(first + 1, first + len(models) + 1)
        return ChoicePlays(
            "simulated", players, self.arenas, runs, models, self.starts, entropy, self.reach
        ).simulate()


def plan_replicas(
    fits: Sequence[ChoiceFit], tasks: Any, budget: int | None, bounds: Bounds, most_players: int
) -> tuple[Replicas, list[Note]]:
    """Games that all these fits can play. What is not given is as in the first fit's study."""
    pilot, games = fits[0].data, fits[0].study.games
    starts = max(given_of(pilot), 0 if games.task.is_bandit else 1)
    if budget is None:
        budget = int(np.ceil(np.median(np.diff(games.first_click))))
    require_count("budget", budget, least=starts + 1)
    for fit in fits:
        require_playable_terms(fit.study)
    arenas = make_arenas(
        _own_tasks(fits) if tasks is None else tasks, bounds, int(budget), games.task.maximize
    )
    played = [arena.game for arena in arenas]
    require_room(most_players, played)
    carried = [name for fit in fits for name in columns_read(fit)]
    if games.offered is not None:
        if list(played[0].options) != games.task.options:
            raise DataError(
                f"The study offers some options at a time, so the tasks need its own: {games.task.options}."
            )
        carried.append("offered")
    if lacking := [name for name in carried for fit in fits if name not in fit.data.variables]:
        raise DataError(
            f"Not every model's data have the variable {lacking[0]}. Fit them all to one dataset that has."
        )
    replicas, notes = Replicas(arenas, starts, reach_of(pilot), tuple(carried)), []
    for fit in fits:
        replicas.players(fit).require_playable(played)
        notes += replicas.players(fit).notes(arenas)
    return replicas, list(dict.fromkeys(notes))


def _own_tasks(fits: Sequence[ChoiceFit]) -> Any:
    """The study's benchmarks, or stand-ins for its boards or bandits."""
    games = fits[0].study.games
    task, names = games.task, [str(name) for name in games.task.functions]
    if task.is_bandit or task.in_tiles:
        if not any("function" in columns_read(fit) for fit in fits):
            count = int(np.ceil(np.median(np.diff(games.first_game))))
            names = names if count == len(names) else [f"game {number + 1}" for number in range(count)]
        return dict.fromkeys(names, stand_in(games))
    fields = [task.fields[place] for place in task.field_of]
    if not all(map(_is_benchmark, names, fields)):
        raise DataError(
            "The dataset does not hold the functions that were searched. Pass them as ", Keyword("tasks"), "."
        )
    return {name: benchmark(name.lower()) for name in names}


def _is_benchmark(name: str, field: Field) -> bool:
    if name.lower() not in BENCHMARK_NAMES:
        return False
    box, own = np.column_stack([field.lower, field.lower + field.widths]), benchmark(name.lower()).bounds
    return box.shape == np.shape(own) and np.allclose(box, own)


def require_spread(fit: ChoiceFit, needed_by: str) -> list[Note]:
    """Refuse a fit whose players do not differ, and note one whose players differ too much."""
    if fit.pooling == "complete":
        raise DataError(
            f"{needed_by} needs to know how players differ, and this fit has one set of parameters for all. "
            "Fit two or more players with ",
            Keyword("pooling", "partial"),
            ".",
        )
    if fit.pooling == "partial":
        return []
    message = (
        "Without pooling, the players' spread includes the errors of their estimates, so the simulated "
        "players differ more than real ones. That flatters recovery and misstates power; use "
    )
    return [Note(message, Keyword("pooling", "partial"), ".", kind="no_pooling")]


def refit(fit: ChoiceFit, ds: xr.Dataset, workers: Workers) -> ChoiceFit:
    """The model on a simulated study. It keeps the pilot's transforms and priors, and so its units."""
    study = fit.study.on(ds, workers.workers)
    x, batches = study.by_player, study.batches()
    if len(x) <= x.shape[1] or np.linalg.matrix_rank(x) < x.shape[1]:
        raise DataError(f"{counted(len(x), 'player')} are too few for the columns of between. Simulate more.")
    estimates = study.fitter(batches, fit.pooling, fit.prior, workers).fit()
    losses = decision_losses(batches, study.space, estimates.players[None], workers)[0]
    return replace(fit, data=ds, study=study, estimates=estimates, losses=losses, notes=())


def count_unconverged(fit: ChoiceFit) -> int:
    """The players without a peak; all of them if the population did not settle."""
    return int((~fit.estimates.converged).sum()) if fit.estimates.settled else fit.n_users
