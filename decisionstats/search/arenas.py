"""The tasks of a simulation, checked and named; one play's luck in them; and the dataset that records it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.functions import Benchmark, benchmark
from decisionstats.dataset.reading.boxes import Bounds, given_boxes
from decisionstats.dataset.reading.cube import MAX_VALUES
from decisionstats.dataset.reading.places import natural_key
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.schema import DIMS, direction
from decisionstats.errors import DataError
from decisionstats.search.protocol import Game
from decisionstats.search.tasks import DiscreteTask


@dataclass(frozen=True, eq=False)
class Arena:
    """A game, with the task that scores it."""

    game: Game
    task: DiscreteTask | Callable[[Floats], Any]


class Round:
    """One play in an arena. Its luck depends on the arena's name and the run alone, so agents share it."""

    def __init__(self, arena: Arena, agent: str, run: int, starts: int, entropy: int) -> None:
        self.game, self.task, self.agent, self.run = arena.game, arena.task, agent, run
        key = (run, *self.game.name.encode())
        self.rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))
        self.starts = self.game.from_unit_box(self.rng.random((starts, len(self.game.lower))))
        if isinstance(self.task, DiscreteTask):
            self.payoffs = self.task.payoffs(self.game.budget, self.rng)

    def place(self, step: int) -> str:
        """A decision, for a message."""
        return f"agent {self.agent!r}, run {self.run}, iteration {step + 1}"

    def score(self, location: Floats, step: int) -> float:
        """What a location in the box, or a tile's indices, score at this decision."""
        if isinstance(self.task, DiscreteTask):
            return self.payoffs.score(tuple(map(round, location.tolist())), step)
        cause = None
        try:
            returned = self.task(location.copy())
        except Exception as error:
            outcome, cause = f"raised {error!r}", error
        else:
            value = returned.item() if getattr(returned, "size", None) == 1 else returned
            if isinstance(value, Real) and math.isfinite(value):
                return float(value)
            outcome = f"returned {returned!r}"
        raise DataError(
            f"Function {self.game.name!r} {outcome} at location {location.tolist()} ({self.place(step)}). "
            "It has to take an array of coordinates and give one finite number everywhere within its bounds."
        ) from cause


def by_name(given: Any, kind: str) -> dict[str, Any]:
    """One item, a list or a dict, as a dict. Boards and bandits in a list are numbered."""
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        pairs = [(_name_of(item, number), item) for number, item in enumerate(items, 1)]
    names = pd.Index([name for name, _ in pairs])
    if names.empty:
        raise DataError(f"There are no {kind}; give at least one.")
    if not names.is_unique:
        raise DataError(
            f"Two {kind} are named {names[names.duplicated()][0]!r}; give the {kind} as a dict by name."
        )
    return dict(pairs)


def _name_of(item: Any, number: int) -> str:
    if isinstance(item, DiscreteTask):
        return f"{'bandit' if item.options else 'board'} {number}"
    if isinstance(item, str | Benchmark):
        return str(getattr(item, "name", item))
    return getattr(item, "__name__", type(item).__name__)


def make_arenas(functions: Any, bounds: Bounds, budget: int, maximize: bool) -> list[Arena]:
    """The tasks in the order of their names. They are all of one kind, as a dataset's games are."""
    tasks = _tasks(functions, maximize)
    discrete = {name: task for name, task in tasks.items() if isinstance(task, DiscreteTask)}
    if not discrete:
        boxes = _boxes(tasks, bounds).items()
        return [Arena(Game(name, box[:, 0], box[:, 1], budget, maximize), tasks[name]) for name, box in boxes]
    if bounds is not None:
        raise DataError("Boards and bandits have their own bounds, so leave bounds out.")
    (first, kind), *others = ((name, _kind(task)) for name, task in tasks.items())
    for name, other in others:
        if other != kind:
            raise DataError(
                f"One dataset holds one kind of task, but {first!r} is {kind} and {name!r} is {other}."
            )
    arenas = []
    for name, task in discrete.items():
        upper = np.array(task.shape) - 1.0
        game = Game(name, np.zeros_like(upper), upper, budget, maximize, task.shape, task.options)
        arenas.append(Arena(game, task))
    return arenas


def _kind(task: Any) -> str:
    if not isinstance(task, DiscreteTask):
        return "a continuous field"
    return (
        f"a bandit with the arms {list(task.options)}" if task.options else f"a {len(task.shape)}-axis board"
    )


def _tasks(functions: Any, maximize: bool) -> dict[str, Any]:
    if isinstance(functions, np.ndarray) and functions.dtype.kind in "iuf":
        raise DataError("An array is no task; pass Board(values) or Bandit(means).")
    named, tasks = by_name(functions, "functions"), {}
    for name in sorted(named, key=natural_key):
        task = tasks[name] = benchmark(named[name]) if isinstance(named[name], str) else named[name]
        if not (callable(task) or isinstance(task, DiscreteTask)):
            raise DataError(
                f"Function {name!r} is a {type(task).__name__}. Give a Board, a Bandit, a benchmark's name, "
                "or a callable with its box in bounds=."
            )
        if isinstance(task, Benchmark) and not maximize:
            raise DataError(f"{name} is already negated so that higher is better; leave maximize=True.")
    return tasks


def _boxes(objectives: dict[str, Any], bounds: Bounds) -> dict[str, Floats]:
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


def require_room(users: int, games: Sequence[Game]) -> None:
    """Refuse a simulation that no dataset could hold."""
    values = float(users) * len(games) * games[0].budget * (len(games[0].lower) + 2)
    if values > MAX_VALUES:
        raise DataError(
            f"The simulation would hold {values:,.0f} values; the limit is {MAX_VALUES:,}. "
            "Simulate fewer players, or the functions one at a time."
        )


def record(
    users: Sequence[str], games: Sequence[Game], locations: Floats, scores: Floats, given: int
) -> xr.Dataset:
    """Arrays on (user, function, iteration) as a decision dataset. An arm's location is its position."""
    first, axes, per_axis = games[0], locations.shape[-1], ("function", "axis")
    coords: dict[str, Any] = {
        "user": np.array(users, dtype=object),
        "function": np.array([game.name for game in games], dtype=object),
        "iteration": np.arange(1, first.budget + 1),
    }
    variables: dict[str, Any]
    if first.options:
        coords["option"] = np.array(first.options, dtype=object)
        variables = {
            "choice": (DIMS, coords["option"][locations[..., 0].astype(int)]),
            "score": (DIMS, scores),
        }
    else:
        coords["axis"] = np.array([f"x{axis}" for axis in range(1, axes + 1)], dtype=object)
        variables = {
            "location": ((*DIMS, "axis"), locations),
            "score": (DIMS, scores),
            "lower": (per_axis, [game.lower for game in games]),
            "upper": (per_axis, [game.upper for game in games]),
            "tiles": (per_axis, np.array([game.tiles or (0,) * axes for game in games], np.int64)),
            "tile_margin": (per_axis, np.zeros((len(games), axes))),
        }
    coords |= direction(len(users), first.maximize)
    if given:
        coords["given"] = "user", np.full(len(users), given)
    return xr.Dataset(variables, coords, {"source": "simulated by simulate_search"})
