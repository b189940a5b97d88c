"""Let agents play search games, and record them as people are recorded."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Seed, draw_seed
from decisionstats._numerics.threads import map_tasks, with_progress
from decisionstats.dataset.functions import Benchmark, benchmark
from decisionstats.dataset.reading.boxes import Bounds, given_boxes
from decisionstats.dataset.reading.cube import MAX_VALUES
from decisionstats.dataset.reading.places import natural_key
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.schema import DIMS, direction
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.search.agents import MixingAgent
from decisionstats.search.playing import Objective, Plays
from decisionstats.search.protocol import Agent, Game


def simulate_search(
    functions: Any,
    agents: Any,
    runs: int = 30,
    budget: int = 20,
    *,
    bounds: Bounds = None,
    maximize: bool = True,
    starts: int = 3,
    rng: Seed = None,
    executor: Any = None,
) -> xr.Dataset:
    """Let every agent play every function, from the same random starts in each run.

    Parameters
    ----------
    functions
        A benchmark's name or your own function of an array of coordinates; a list of these; or a dict of
        them by name.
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
        Whether your own functions' higher scores are better.
    starts : int
        The uniform draws that open a game.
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
    require_count("starts", starts)
    require_count("budget", budget, least=starts + 1)
    require_choice("maximize", maximize, (True, False))
    objectives = _objectives(functions, maximize)
    boxes = _boxes(objectives, bounds)
    games = [Game(name, box[:, 0], box[:, 1], budget, maximize) for name, box in boxes.items()]
    named_agents = _agents(agents, games)
    shape = (len(named_agents), int(runs), len(games), int(budget))
    if (values := np.prod(shape, dtype=float) * (len(games[0].lower) + 2)) > MAX_VALUES:
        raise DataError(
            f"The simulation would hold {values:,.0f} values; the limit is {MAX_VALUES:,}. "
            "Simulate fewer runs, or the functions one at a time."
        )

    entropy = draw_seed(rng)
    tasks, places = [], []
    for row, (name, agent) in enumerate(named_agents.items()):
        together = agent.runs_together if isinstance(agent, MixingAgent) else 1
        for column, game in enumerate(games):
            for first in range(0, runs, together):
                numbers = range(1, runs + 1)[first : first + together]
                tasks.append(Plays(name, agent, game, objectives[game.name], numbers, starts, entropy))
                places.append((row, slice(first, first + together), column))
    if executor is None:  # users' functions and agents need not be safe in threads
        played = [task.play() for task in with_progress(tasks, len(tasks), "Searching")]
    else:
        played = map_tasks(Plays.play, tasks, executor=executor, description="Searching")
    locations, scores, bo_steps = np.empty((*shape, len(games[0].lower))), np.empty(shape), np.empty(shape)
    for place, outcome in zip(places, played, strict=True):
        locations[place], scores[place], bo_steps[place] = outcome
    return _dataset(list(named_agents), games, locations, scores, bo_steps)


def _by_name(given: Any, kind: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        pairs = [(_name_of(item), item) for item in items]
    names = [name for name, _ in pairs]
    if not names:
        raise DataError(f"There are no {kind}; give at least one.")
    if repeated := [name for name in dict(pairs) if names.count(name) > 1]:
        raise DataError(f"Two {kind} are named {repeated[0]!r}; give the {kind} as a dict by name.")
    return dict(pairs)


def _name_of(item: Any) -> str:
    if isinstance(item, str | Benchmark):
        return str(getattr(item, "name", item))
    return getattr(item, "__name__", type(item).__name__)


def _objectives(functions: Any, maximize: bool) -> dict[str, Objective]:
    named = _by_name(functions, "functions")
    objectives = {}
    for name in sorted(named, key=natural_key):
        objective = objectives[name] = benchmark(named[name]) if isinstance(named[name], str) else named[name]
        if not callable(objective):
            raise DataError(
                f"Function {name!r} is a {type(objective).__name__}. Give a benchmark's name, or a callable "
                "with its box in bounds=."
            )
        if isinstance(objective, Benchmark) and not maximize:
            raise DataError(f"{name} is already negated so that higher is better; leave maximize=True.")
    return objectives


def _boxes(objectives: dict[str, Objective], bounds: Bounds) -> dict[str, Floats]:
    """Each function's (axis, 2) box."""
    boxes: dict[str, Any] = {
        name: one.bounds for name, one in objectives.items() if isinstance(one, Benchmark)
    }
    if isinstance(bounds, Mapping):
        if unknown := [name for name in bounds if str(name) not in objectives]:
            raise DataError(f"bounds names {unknown[0]!r}, which is none of {', '.join(objectives)}.")
        boxes |= {str(name): box for name, box in bounds.items()}
    elif bounds is not None and not (isinstance(bounds, str) and bounds == "benchmark"):
        boxes = dict.fromkeys(objectives, bounds)
    widths = {name: max(1, np.array(box, dtype=object).size // 2) for name, box in boxes.items()}
    if len(set(widths.values())) > 1:
        listed = ", ".join(f"{name} has {width}" for name, width in widths.items())
        raise DataError(f"The functions of one dataset need the same number of axes, but {listed}.")
    problems = Problems(pd.RangeIndex(0))
    checked = given_boxes(boxes, list(objectives), max(widths.values(), default=1), problems)
    problems.raise_any()
    return dict(zip(objectives, checked, strict=True))


def _agents(agents: Any, games: list[Game]) -> dict[str, Agent]:
    named = _by_name(agents, "agents")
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


def _dataset(
    agents: list[str], games: list[Game], locations: Floats, scores: Floats, bo_steps: Floats
) -> xr.Dataset:
    """The arrays, which lie on (agent, run, function, iteration), in the layout of every decision dataset."""
    _, runs, _, budget, axes = locations.shape
    plays = [(agent, run) for agent in agents for run in range(1, runs + 1)]
    users = [f"{agent} {run}" for agent, run in plays]
    shape = (len(users), len(games), budget)
    ds = xr.Dataset(
        {
            "location": ((*DIMS, "axis"), locations.reshape(*shape, axes)),
            "score": (DIMS, scores.reshape(shape)),
            "lower": (("function", "axis"), [game.lower for game in games]),
            "upper": (("function", "axis"), [game.upper for game in games]),
            "tiles": (("function", "axis"), np.zeros((len(games), axes), np.int64)),
            "tile_margin": (("function", "axis"), np.zeros((len(games), axes))),
            "agent": ("user", np.array([agent for agent, _ in plays], dtype=object), {"categories": agents}),
            "run": ("user", [run for _, run in plays]),
            "bo_step": (DIMS, bo_steps.reshape(shape)),
        },
        coords={
            "user": np.array(users, dtype=object),
            "function": np.array([game.name for game in games], dtype=object),
            "iteration": np.arange(1, budget + 1),
            "axis": np.array([f"x{axis}" for axis in range(1, axes + 1)], dtype=object),
            **direction(len(users), games[0].maximize),
        },
        attrs={"source": "simulated by simulate_search"},
    )
    return ds.isel(user=sorted(range(len(users)), key=lambda at: natural_key(users[at])))
