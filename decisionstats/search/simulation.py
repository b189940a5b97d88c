"""Let agents play search games, and record them as people are recorded."""

import inspect
from typing import Any

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.threads import map_tasks, with_progress
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.reading.places import natural_key
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.search.agents import MixingAgent
from decisionstats.search.arenas import by_name, make_arenas, record, require_room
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
    tasks, places = [], []
    for row, (name, agent) in enumerate(named_agents.items()):
        together = agent.runs_together if isinstance(agent, MixingAgent) else 1
        for first in range(0, runs, together):
            some = numbers[first : first + together]
            rows = slice(row * runs + first, row * runs + first + len(some))
            for column, arena in enumerate(arenas):
                tasks.append(Plays(name, agent, arena, some, starts, entropy))
                places.append((rows, slice(column, column + 1)))
    if executor is None:  # users' functions and agents need not be safe in threads
        played = [task.play() for task in with_progress(tasks, len(tasks), "Searching")]
    else:
        played = map_tasks(Plays.play, tasks, executor=executor, description="Searching")
    shape = (len(named_agents) * runs, len(games), budget)
    locations, scores, bo_steps = np.empty((*shape, len(games[0].lower))), np.empty(shape), np.empty(shape)
    for place, outcome in zip(places, played, strict=True):
        locations[place], scores[place], bo_steps[place] = outcome

    users = [f"{agent} {run}" for agent in named_agents for run in numbers]
    ds = record(users, games, locations, scores, given=starts if games[0].tiles else 0).assign(
        agent=("user", np.array(list(named_agents), object).repeat(runs), {"categories": list(named_agents)}),
        run=("user", np.tile(numbers, len(named_agents))),
        bo_step=(DIMS, bo_steps),
    )
    return ds.isel(user=sorted(range(len(users)), key=lambda at: natural_key(users[at])))


def _agents(agents: Any, games: list[Game]) -> dict[str, Any]:
    named = by_name(agents, "agents")
    for name, agent in named.items():
        if isinstance(agent, type) and issubclass(agent, MixingAgent):
            raise DataError(f"Agent {name!r} is the class itself; make one with {agent.__name__}(…).")
        try:
            inspect.signature(agent).bind("game", "rng")
        except TypeError:
            raise DataError(
                f"Agent {name!r} cannot start a game. An agent is called with (game, rng) and gives an "
                "object with ask() and tell(location, score): pass your class itself, or a model as "
                "SyntheticHuman(model)."
            ) from None
        if isinstance(agent, MixingAgent):
            for game in games:
                agent.require_playable(game)
    return named
