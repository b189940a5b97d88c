"""A dataset's choices, checked and laid end to end, one row a click."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import Field, nearest_candidates
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import (
    DIMS,
    is_maximizing,
    require_dataset,
    require_whole_games,
    with_all_dims,
)
from decisionstats.dataset.task import choices_of, given_of, has_options
from decisionstats.errors import DataError, Keyword
from decisionstats.pareto.fields import is_outside, search_fields
from decisionstats.pareto.settings import Settings

ScoreRange = tuple[float, float] | Literal["running"]


@dataclass(frozen=True, eq=False)
class Task:
    """What all games share. A bandit has `options` and no `fields`."""

    users: pd.Index
    functions: pd.Index
    iterations: int
    options: list[str]
    axes: list[str]
    fields: list[Field]  # the distinct ones
    units: Floats  # (field, axis): the box's width in the unit of `step`
    field_of: Ints  # for each function
    maximize: bool

    @property
    def is_bandit(self) -> bool:
        """Whether the options have names and no places."""
        return not self.fields

    @property
    def in_tiles(self) -> bool:
        """Whether every game is on a board."""
        return not self.is_bandit and all(field.is_board for field in self.fields)

    @property
    def options_move(self) -> bool:
        """Whether the options are the places around the previous click."""
        return any(field.candidates.pool is not None for field in self.fields)

    @property
    def n_options(self) -> int:
        """The most that any game has."""
        return max((field.candidates.points.shape[1] for field in self.fields), default=len(self.options))


@dataclass(frozen=True, eq=False)
class Games:
    """Clicks in the order of user, function and iteration. Skipped trials have no row."""

    task: Task
    places: Ints  # (click, 3): positions along user, function and iteration
    clicks: Floats  # (click, axis), in the unit box
    cells: Ints  # the chosen option
    scores: Floats  # negated if lower is better
    modelled: Bools
    table: pd.DataFrame  # the decisions' own columns
    offered: Bools | None  # (click, option)
    by_option: dict[str, np.ndarray]  # (click, option) columns

    @cached_property
    def first_click(self) -> Ints:
        """Each game's first row, then the count of all."""
        return run_starts(self.places[:, 0] * len(self.task.functions) + self.places[:, 1])

    @cached_property
    def game_of(self) -> Ints:
        """For each click."""
        return np.repeat(np.arange(len(self.first_click) - 1), np.diff(self.first_click))

    @cached_property
    def first_game(self) -> Ints:
        """Each player's first game, then the count of all."""
        return run_starts(self.places[self.first_click[:-1], 0])

    @cached_property
    def player_of(self) -> Ints:
        """For each game, counting only the players who are here."""
        return np.repeat(np.arange(len(self.first_game) - 1), np.diff(self.first_game))

    @property
    def users(self) -> pd.Index:
        """The players who are here."""
        return self.task.users[self.places[self.first_click[self.first_game[:-1]], 0]]

    def take(self, rows: Any) -> "Games":
        """Only these rows, which must be whole games."""
        return Games(
            self.task,
            self.places[rows],
            self.clicks[rows],
            self.cells[rows],
            self.scores[rows],
            self.modelled[rows],
            self.table.iloc[rows],
            None if self.offered is None else self.offered[rows],
            {name: values[rows] for name, values in self.by_option.items()},
        )

    def modelling(self, rows: Bools) -> "Games":
        """With only these of the modelled decisions, and without the games that then have none."""
        modelled = self.modelled & rows
        has_any = np.bincount(self.game_of, modelled, len(self.first_click) - 1) > 0
        games = replace(self, modelled=modelled)
        return games if has_any.all() else games.take(has_any[self.game_of])

    def labels(self, rows: Any) -> pd.DataFrame:
        """The user, function and iteration of some rows."""
        user, function, step = self.places[rows].T
        task = self.task
        return pd.DataFrame(
            {"user": task.users[user], "function": task.functions[function], "iteration": step + 1}
        )

    def name(self, row: int) -> str:
        """A row, for a message."""
        user, function, iteration = self.labels([row]).iloc[0]
        return f"user {str(user)!r}, function {str(function)!r}, iteration {iteration}"


def run_starts(keys: Ints) -> Ints:
    """Where each run of equal keys starts, then the count of all."""
    return np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))


def checked_dataset(data: Any, needed_by: str) -> xr.Dataset:
    """Whole games of choices, with all three dimensions."""
    require_dataset(data, needed_by)
    require_whole_games(data, needed_by)
    if not has_options(data) and "location" not in data:
        raise DataError(
            f"{needed_by} needs to know what was chosen. Read the study with ",
            Keyword("location"),
            " for places, or ",
            Keyword("choice"),
            " for named options.",
        )
    return with_all_dims(data)


def read_games(ds: xr.Dataset, columns: Sequence[str] = ()) -> Games:
    """The games of a checked dataset, with these columns. Every decision that was chosen is modelled."""
    task = _task(ds)
    if task.is_bandit:
        choices = choices_of(ds)
        is_click = choices.chosen >= 0
        named = ds["choice"].transpose(*DIMS).to_numpy()[~is_click]
        if unknown := {name for name in named.tolist() if isinstance(name, str) and name}:
            raise DataError(
                f"The choice {min(unknown)!r} is not among the options; keep them all in a selection."
            )
        cells, clicks = choices.chosen[is_click], np.empty((int(is_click.sum()), 0))
        offered = None if choices.offered is None else choices.offered[is_click]
    else:
        location = _on_decisions(ds, "location", "axis").astype(float, copy=False)
        is_click = ~np.isnan(location).any(axis=-1)
        clicks, offered = location[is_click], None
        cells = np.zeros(len(clicks), np.int64)
    places = np.argwhere(is_click)
    scores = (
        _on_decisions(ds, "score")[is_click].astype(float) if "score" in ds else np.full(len(cells), np.nan)
    )
    modelled = places[:, 2] >= given_of(ds)
    by_option = [name for name in columns if name in ds.variables and "option" in ds[name].dims]
    # The table has a row wherever there is a score, so give it one at each click.
    marked = ds.drop_vars("location", errors="ignore").assign(score=(DIMS, np.where(is_click, 0.0, np.nan)))
    games = Games(
        task,
        places,
        clicks,
        cells,
        scores if task.maximize else -scores,
        modelled,
        as_frame(marked, [name for name in columns if name not in by_option]),
        offered,
        {name: _on_decisions(ds, name, "option")[is_click] for name in by_option},
    )
    if (faulty := np.isinf(scores)).any():
        raise DataError(
            f"A score is infinite, first at {games.name(int(faulty.argmax()))}. Correct it, or set it to NaN."
        )
    if offered is not None:
        _require_offered(games, offered)
        modelled &= offered.sum(axis=1) > 1
    if not task.is_bandit:
        _place_clicks(games)
        modelled[games.first_click[:-1]] = False
    return games


def _on_decisions(ds: xr.Dataset, name: str, *others: str) -> np.ndarray:
    sizes = {dim: ds.sizes[dim] for dim in (*DIMS, *others)}
    return ds[name].variable.set_dims(sizes).to_numpy()


def _task(ds: xr.Dataset) -> Task:
    users, functions = pd.Index(ds["user"].to_numpy()), pd.Index(ds["function"].to_numpy())
    maximize, iterations = "score" not in ds or is_maximizing(ds), ds.sizes["iteration"]
    if has_options(ds):
        options = [str(name) for name in ds["option"].to_numpy()]
        field_of = np.zeros(len(functions), np.int64)
        return Task(users, functions, iterations, options, [], [], np.empty((1, 0)), field_of, maximize)
    each = search_fields(ds, Settings.of(ds, {}).candidates)
    _, firsts, field_of = np.unique(
        [each.index(field) for field in each], return_index=True, return_inverse=True
    )
    axes, fields = [str(axis) for axis in ds["axis"].to_numpy()], [each[first] for first in firsts]
    units = [np.ones(len(axes)) if field.tiles is None else field.tiles for field in fields]
    return Task(users, functions, iterations, [], axes, fields, np.array(units, float), field_of, maximize)


def _require_offered(games: Games, offered: Bools) -> None:
    faulty = ~offered[np.arange(len(offered)), games.cells] & games.modelled
    if faulty.any():
        row = int(faulty.argmax())
        raise DataError(
            f"The choice {games.task.options[games.cells[row]]!r} was not offered at {games.name(row)}. "
            "Correct the choice or the offer."
        )


def _place_clicks(games: Games) -> None:
    """Move the clicks into the unit box, and find each one's option."""
    field_of = games.task.field_of[games.places[:, 1]]
    for place, field in enumerate(games.task.fields):
        rows = np.flatnonzero(field_of == place)
        unit, points = field.to_unit_box(games.clicks[rows]), field.candidates.points
        if (faulty := is_outside(unit)).any():
            raise DataError(
                f"A click lies outside its function's bounds, first at {games.name(rows[faulty.argmax()])}. "
                "If you moved or rescaled location, do the same to lower and upper."
            )
        games.clicks[rows], games.cells[rows] = unit, nearest_candidates(points, unit)[0]


def score_range_of(games: Games, given: Any) -> ScoreRange:
    """The range that is given, or the default for the task."""
    if given is None and (games.task.is_bandit or games.task.in_tiles):
        scores = games.scores[~np.isnan(games.scores)] * (1 if games.task.maximize else -1)
        low, high = (float(scores.min()), float(scores.max())) if len(scores) else (0.0, 0.0)
        return (low, high) if low < high else (low - 0.5, high + 0.5)
    if given is None or (isinstance(given, str) and given == "running"):
        return "running"
    try:
        low, high = np.asarray(given, dtype=float).tolist()
        if -math.inf < low < high < math.inf:
            return low, high
    except (TypeError, ValueError):
        pass
    raise DataError(f'score_range must be (lowest, highest), such as (0, 100), or "running"; not {given!r}.')
