"""Let agents play search games, and record them as people are recorded."""

import inspect
from collections.abc import Iterator
from itertools import product
from operator import methodcaller
from typing import Any

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.threads import map_tasks, with_progress
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.reading.places import natural_key
from decisionstats.dataset.schema import DIMS, spare_name
from decisionstats.errors import DataError, require_choice, require_count, warn
from decisionstats.search.agents import MixingAgent
from decisionstats.search.arenas import Arena, by_name, make_arenas, record, require_room
from decisionstats.search.choice_agents.agent import ChoiceAgent
from decisionstats.search.choice_agents.plays import ChoicePlays
from decisionstats.search.playing import Plays
from decisionstats.search.protocol import Game


def simulate_search(
    functions: Any,
    agents: Any,
    runs: int = 30,
    budget: int = 20,
    *,
    bounds: Bounds = None,
    maximize: bool = True,
    starts: int | None = None,
    rng: Seed = None,
    executor: Any = None,
) -> xr.Dataset:
    """Let every agent play every function, from the same random starts in each run.

    Parameters
    ----------
    functions
        A `Board`, a `Bandit`, a benchmark's name or your own function of an array of coordinates; a list of
        one kind; or a dict of them by name.
    agents
        An agent, a list of agents, or a dict of them by name. Your own is a class built from ``(game, rng)``
        with ``ask()`` and ``tell(location, score)``; see `decisionstats.search.Searcher`.
    runs : int
        The number of plays of each function by each agent.
    budget : int
        The decisions in a game, the starts included.
    bounds : optional
        A (lower, upper) pair for each axis, or a dict of such boxes by function. Benchmarks have their own.
    maximize : bool
        Whether your own tasks' higher scores are better.
    starts : int, optional
        The uniform draws that open a game: by default 3 on a continuous field, 1 on a board, 0 on a bandit.
    rng : int or numpy.random.Generator, optional
        With the same seed, a play does not depend on which other agents, functions or runs are simulated.
    executor : concurrent.futures.Executor or Dask client, optional
        Where to play, such as a process pool. The result is the same.

    Returns
    -------
    xarray.Dataset
        A decision dataset with one user for each agent and run, and the variables `agent` and `run`.
        `bo_step` is 1 for a step of Bayesian optimisation, 0 for a uniform draw, and NaN for the starts.
        On boards and bandits, and with a `ChoiceAgent`, the starts are recorded as `given`.

    Examples
    --------
    >>> import decisionstats as dst
    >>> agents = {"bo": dst.BayesOpt(), "random": dst.RandomSearch()}
    >>> ds = dst.simulate_search(["branin", "levy"], agents, runs=2, rng=0)
    >>> ds["user"].values.tolist(), ds["score"].shape
    (['bo 1', 'bo 2', 'random 1', 'random 2'], (4, 2, 20))
    """
    require_count("runs", runs)
    require_count("budget", budget)
    require_choice("maximize", maximize, (True, False))
    arenas = make_arenas(functions, bounds, int(budget), maximize)
    games = [arena.game for arena in arenas]
    if starts is None:
        starts = 0 if games[0].options else 1 if games[0].tiles else 3
    require_count("starts", starts, least=0 if games[0].options else 1)
    require_count("budget", budget, least=starts + 1)
    named_agents = _agents(agents, games)
    require_room(len(named_agents) * int(runs), games)

    entropy, numbers = draw_seed(rng), range(1, runs + 1)
    tasks: list[Plays | ChoicePlays] = []
    places = []
    for row, (name, agent) in enumerate(named_agents.items()):
        for task, columns in _tasks(name, agent, arenas, numbers, starts, entropy):
            tasks.append(task)
            places.append((row * runs + np.array(task.runs) - 1, columns))
    if executor is None:  # users' functions and agents need not be safe in threads
        played = [task.play() for task in with_progress(tasks, len(tasks), "Searching")]
    else:
        played = map_tasks(methodcaller("play"), tasks, executor=executor, description="Searching")
    shape = (len(named_agents) * runs, len(games), budget)
    locations, scores, bo_steps = np.empty((*shape, len(games[0].lower))), np.empty(shape), np.empty(shape)
    for place, outcome in zip(places, played, strict=True):
        locations[place], scores[place], bo_steps[place] = outcome.locations, outcome.scores, outcome.bo_steps

    users = [f"{agent} {run}" for agent in named_agents for run in numbers]
    modelled = [outcome.columns for outcome in played if outcome.columns is not None]
    # No model may take the starts for choices.
    given = starts if games[0].tiles or modelled else 0
    ds = record(users, games, locations, scores, given).assign(
        agent=("user", np.array(list(named_agents), object).repeat(runs), {"categories": list(named_agents)}),
        run=("user", np.tile(numbers, len(named_agents))),
        bo_step=(DIMS, bo_steps),
    )
    if modelled:
        ds = _with_columns(ds, modelled)
    return ds.isel(user=sorted(range(len(users)), key=lambda at: natural_key(users[at])))


def _tasks(
    name: str, agent: Any, arenas: list[Arena], runs: range, starts: int, entropy: int
) -> Iterator[tuple[Plays | ChoicePlays, slice]]:
    """An agent's pieces of work, each with the functions that it covers."""
    if isinstance(agent, ChoiceAgent):
        players = agent.players_for(arenas, starts)
        warn(*players.notes(arenas))
        models = players.models_in_turn(len(runs))
        for first in range(0, len(runs), ChoicePlays.together):
            some = slice(first, first + ChoicePlays.together)
            yield ChoicePlays(name, players, arenas, runs[some], models[some], starts, entropy), slice(None)
        return
    together = agent.runs_together if isinstance(agent, MixingAgent) else 1
    for first, (column, arena) in product(range(0, len(runs), together), enumerate(arenas)):
        yield (
            Plays(name, agent, arena, runs[first : first + together], starts, entropy),
            slice(column, column + 1),
        )


def _with_columns(ds: xr.Dataset, parts: list[xr.Dataset]) -> xr.Dataset:
    """Add the parameters and columns of choice agents' players, which are missing for the others."""
    names = dict.fromkeys(str(name) for part in parts for name in part.data_vars)
    columns = {name: xr.concat([part[name] for part in parts if name in part], "user") for name in names}
    ds = ds.assign(
        {
            spare_name(name, ds.variables): column.reindex(user=ds.indexes["user"])
            for name, column in columns.items()
        }
    )
    return ds.assign_coords(axis=parts[0]["axis"].variable) if "axis" in ds.coords else ds


def _agents(agents: Any, games: list[Game]) -> dict[str, Any]:
    named = by_name(agents, "agents")
    for name, agent in named.items():
        if isinstance(agent, type) and issubclass(agent, MixingAgent):
            raise DataError(f"Agent {name!r} is the class itself; make one with {agent.__name__}(…).")
        if isinstance(agent, ChoiceAgent):
            continue
        try:
            inspect.signature(agent).bind("game", "rng")
        except TypeError:
            raise DataError(
                f"Agent {name!r} cannot start a game. An agent is called with (game, rng) and gives an "
                "object with ask() and tell(location, score): pass your class itself, or a model as "
                "ChoiceAgent(fit) or SyntheticHuman(model)."
            ) from None
        if isinstance(agent, MixingAgent):
            for game in games:
                agent.require_playable(game)
    return named
