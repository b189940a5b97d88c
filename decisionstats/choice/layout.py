"""Each modelled decision's options: where they lie, which are on offer, and their columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import nearest_candidate
from decisionstats._numerics.choice.options import COLUMNS
from decisionstats._numerics.choice.plays import PlayedGames, decision_columns, earlier_scores
from decisionstats.choice.games import Games, ScoreRange

# A running map spreads this many SDs of the scores so far over a range of 1.
RUNNING_SDS = 4


@dataclass(frozen=True, eq=False)
class Layout:
    """Some games' modelled decisions. A game with fewer options than another has the rest not offered."""

    games: Games
    rows: Ints  # each decision's row of `games`
    plays: PlayedGames
    offered: Bools  # (decision, option)
    best: Floats  # the best mapped score so far

    @property
    def chosen(self) -> Ints:
        """Each decision's option."""
        return self.plays.cells[self.rows]

    def locations(self) -> Floats:
        """The options as (axis, decision, option), in the task's units."""
        task = self.games.task
        field = task.field_of[self.games.places[self.rows, 1]]
        lower = np.array([own.lower for own in task.fields])[field]
        per_unit = (np.array([own.widths for own in task.fields]) / task.units)[field]
        located = lower[:, :, None] + per_unit[:, :, None] * self.plays.points[self.plays.point_set]
        return located.transpose(1, 0, 2)

    def frame(self, names: Iterable[str], cells: Ints | None = None) -> pd.DataFrame:
        """These columns, with a row for every option of every decision, or for those `cells` of them."""
        task, (count, m) = self.games.task, self.offered.shape
        names = list(names)
        moving = [name for name in names if name in COLUMNS]
        grids = dict(zip(moving, self._movement(moving), strict=True)) if moving else {}
        if set(names) & set(task.axes):
            grids |= dict(zip(task.axes, self.locations(), strict=True))
        grids |= {name: values[self.rows] for name, values in self.games.by_option.items()}
        columns: dict[str, Any] = {}
        for name in names:
            if name in grids:
                values = grids[name].ravel() if cells is None else grids[name].ravel()[cells]
                columns[name] = values.astype(float, copy=False) if values.dtype == bool else values
                continue
            decision, option = np.divmod(np.arange(count * m) if cells is None else cells, m)
            if name == "option":
                columns[name] = pd.Categorical.from_codes(option, pd.Index(task.options or range(m)))
            else:
                columns[name] = self.games.table[name].array.take(self.rows[decision])
        return pd.DataFrame(
            columns, index=pd.RangeIndex(count * m if cells is None else len(cells)), copy=False
        )

    def _movement(self, names: list[str]) -> Floats:
        task = self.games.task
        field = task.field_of[self.games.places[self.games.first_click[:-1], 1]]
        widths = [0.0 if own.candidates.pool is None else own.candidates.cell_width for own in task.fields]
        wanted = np.array([COLUMNS.index(name) for name in names])
        return decision_columns(self.plays, task.units[field] / 2, np.array(widths or [0.0])[field], wanted)


def lay_out(games: Games, score_range: ScoreRange) -> Layout:
    """The options of the games' modelled decisions."""
    task, rows = games.task, np.flatnonzero(games.modelled)
    best, mean, sd = (values[rows] for values in earlier_scores(games.first_click, games.scores))
    if score_range == "running":
        shift, scale = mean, np.divide(1, RUNNING_SDS * sd, out=np.zeros(len(rows)), where=sd > 0)
    else:
        low, high = score_range
        middle = (low + high) / 2 if task.maximize else -(low + high) / 2
        shift, scale = np.full(len(rows), middle), np.full(len(rows), 1 / (high - low))
    points, point_set, offered, cells = _options(games, rows)
    plays = PlayedGames(
        first_click=games.first_click,
        clicks=games.clicks * task.units[task.field_of[games.places[:, 1]]],
        cells=cells,
        scores=games.scores,
        first_decision=np.searchsorted(rows, games.first_click),
        earlier=rows - games.first_click[games.game_of[rows]],
        shift=shift,
        scale=scale,
        points=points,
        point_set=point_set,
    )
    return Layout(games, rows, plays, offered, (best - shift) * scale)


def _options(games: Games, rows: Ints) -> tuple[Floats, Ints, Bools, Ints]:
    """The sets of points, each decision's set, what it offers, and each click's option."""
    task, m = games.task, games.task.n_options
    field_of = task.field_of[games.places[rows, 1]]
    if task.is_bandit:
        offered = np.ones((len(rows), m), bool) if games.offered is None else games.offered[rows]
        return np.empty((1, 0, m)), field_of, offered, games.cells

    sets = len(task.fields) + len(rows) if task.options_move else len(task.fields)
    points, offered = np.zeros((sets, len(task.axes), m)), np.zeros((len(rows), m), bool)
    point_set, cells = field_of.copy(), games.cells.copy()
    for place, field in enumerate(task.fields):
        candidates, own = field.candidates, np.flatnonzero(field_of == place)
        count = candidates.points.shape[1]
        points[place, :, :count] = candidates.points * task.units[place][:, None]
        if candidates.reach is None:
            offered[own, :count] = True
        elif candidates.pool is None:
            previous, which = np.unique(games.clicks[rows[own] - 1], axis=0, return_inverse=True)
            within = np.array([candidates.after(click)[1] for click in previous], bool).reshape(-1, count)
            offered[own, :count] = within[which.ravel()]
            offered[own, cells[rows[own]]] = True  # a recorded step may exceed the reach by rounding
        else:
            point_set[own] = len(task.fields) + own
            for decision, row in zip(own, rows[own], strict=True):
                around, within = candidates.after(games.clicks[row - 1], games.clicks[row])
                points[point_set[decision], :, :count], offered[decision, :count] = around, within
                cells[row] = np.flatnonzero(within)[nearest_candidate(around[:, within], games.clicks[row])]
    return points, point_set, offered, cells
