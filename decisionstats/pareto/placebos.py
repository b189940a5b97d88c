"""A study's decisions as they would have been on surfaces unrelated to the players' paths."""

import hashlib
import pickle
import threading
from collections import OrderedDict
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.pareto.game import Rule, judgeable
from decisionstats._numerics.pareto.placebo import Placebo, placebo_labels
from decisionstats._numerics.threads import map_threads
from decisionstats.dataset.history import history_variables
from decisionstats.dataset.schema import DIMS, is_maximizing, with_all_dims
from decisionstats.pareto.clicks import click_arrays, label_clicks, real_decisions
from decisionstats.pareto.settings import Settings

WHOLE_GAMES = (
    "Pass the dataset with its whole games and enough of them; to model only some decisions, mask just "
    "their labels, as in ds.assign(pareto_cell=ds.pareto_cell.where(ds.iteration > 10))"
)
# As a share of its range, how far a column may lie from the history variable that it was made from.
ROUNDING = 1e-3
# Every model of one study needs the same placebos, so the latest players' are kept.
MOST_KEPT_VALUES = 2_000_000
_kept: OrderedDict[bytes, Placebo] = OrderedDict()
_keeping = threading.Lock()


class Rescored(NamedTuple):
    """A model's rows, once for each surface, and those of its columns that kept their real values."""

    rows: pd.DataFrame
    unchanged: list[str]


def obstacle_to_rescoring(data: object, workers: int | None) -> str | None:
    """The remedy, unless this is a dataset with games from their first clicks and known settings."""
    if not isinstance(data, xr.Dataset) or not {"location", "score", "lower", "upper"} <= set(data.variables):
        return WHOLE_GAMES
    if not np.array_equal(data["iteration"], np.arange(1, data["iteration"].size + 1)):
        return WHOLE_GAMES
    if not (Settings.are_recorded(data) or _has_default_labels(with_all_dims(data), workers)):
        return "The labels have lost the record of their settings; run label_pareto again"
    return None


def _has_default_labels(ds: xr.Dataset, workers: int | None) -> bool:
    """Whether the default settings give the most labelled player the labels that they have."""
    player = ds.isel(user=[int(ds["pareto_cell"].count(["function", "iteration"]).to_numpy().argmax())])
    arrays = click_arrays(player, "pareto_model")
    (labels,) = label_clicks(arrays, [Settings().rule(ds)], workers, None)
    recorded = player["pareto_cell"].transpose(*DIMS).to_numpy().astype(float)
    return not (np.abs(labels.cell - recorded) > 0).any()


def rescored_rows(
    ds: xr.Dataset, rows: pd.DataFrame, terms: list[str], surfaces: int, seed: int, workers: int | None
) -> Rescored:
    """These rows of `to_frame(ds)` with each surface's labels, and its values of the columns `terms`.

    A column is known by its values and not its name, so a history variable is still rescored after it has
    been renamed, centred or scaled, or read back from a table.
    """
    score = with_all_dims(ds)["score"].transpose(*DIMS).to_numpy()
    history = _as_table(history_variables(score, is_maximizing(ds)), real_decisions(ds)).loc[rows.index]
    lines = {name: line for name in terms if (line := _line_through(history, rows[name]))}
    tables = []
    for table in placebo_rows(ds, surfaces, seed, workers):
        own = table.loc[rows.index]
        changed = {name: shift + slope * own[source] for name, (source, shift, slope) in lines.items()}
        tables.append(rows.assign(**changed, pareto_cell=own["pareto_cell"], habit=own["habit"]))
    return Rescored(pd.concat(tables, ignore_index=True), [name for name in terms if name not in lines])


def _line_through(history: pd.DataFrame, column: pd.Series) -> tuple[str, float, float] | None:
    """(variable, a, b) if the column is a + b × one of the history variables."""
    if column.dtype.kind not in "iuf" or column.name == "iteration":
        return None
    for source in sorted(history.columns, key=lambda name: name != column.name):
        x, y = pd.concat([history[source], column], axis=1).dropna().to_numpy(float).T
        if len(x) == 0 or np.ptp(x) == 0 or np.ptp(y) == 0:
            continue
        if np.array_equal(x, y):
            return source, 0.0, 1.0
        centred = x - x.mean()
        slope = centred @ y / (centred @ centred)
        if np.abs(y.mean() + slope * centred - y).max() <= ROUNDING * np.ptp(y):
            return source, y.mean() - slope * x.mean(), slope
    return None


def stale_columns(ds: xr.Dataset, unchanged: list[str]) -> list[str]:
    """Those that may come from scores: they were not read with the study, and differ from click to click."""
    dims = {dim for dim in DIMS if dim in ds.dims}
    return [
        name
        for name in unchanged
        if name.startswith("kernel_fit_")
        or (name in ds.data_vars and dims <= set(ds[name].dims) and "column" not in ds[name].attrs)
    ]


def _as_table(columns: dict[str, Floats], real: Bools) -> pd.DataFrame:
    """(user, function, iteration) arrays as the rows of `to_frame`."""
    return pd.DataFrame({name: values[real] for name, values in columns.items()})


def placebo_rows(ds: xr.Dataset, surfaces: int, seed: int, workers: int | None) -> list[pd.DataFrame]:
    """For each surface, `pareto_cell`, `habit` and the history variables, with the rows of `to_frame`."""
    _, _, location, score = click_arrays(ds, "pareto_model")
    rule = Settings.of(ds, {}).rule(ds)
    setting = pickle.dumps((rule, surfaces, seed))
    players = map_threads(
        lambda user: _placebo_of(location[user], score[user], rule, surfaces, seed, setting),
        range(len(score)),
        workers,
        "Rescoring the paths",
    )
    maximize, real, tables = is_maximizing(ds), real_decisions(ds), []
    by_surface = (np.stack(part, axis=1) for part in zip(*players, strict=True))
    for scores, cell, habit in zip(*by_surface, strict=True):
        history = history_variables(scores if maximize else -scores, maximize)
        tables.append(_as_table({**history, "pareto_cell": cell, "habit": habit}, real))
    return tables


def _placebo_of(
    location: Floats, score: Floats, rule: Rule, surfaces: int, seed: int, setting: bytes
) -> Placebo:
    key = hashlib.sha256(setting + location.tobytes() + score.tobytes()).digest()
    with _keeping:
        if key in _kept:
            _kept.move_to_end(key)
            return _kept[key]
    # The path seeds the surfaces, so they depend on no other player, nor on the task's units.
    path = [
        field.to_unit_box(own[judgeable(own, np.zeros(len(own)))])
        for field, own in zip(rule.fields, location, strict=True)
    ]
    # Rounded, so that a change of units leaves the seed as it is.
    entropy = hashlib.sha256(np.rint(np.concatenate(path) * 997).astype("<i8").tobytes()).digest()
    placebo = placebo_labels(location, score, rule, surfaces, int.from_bytes(entropy[:8]) ^ seed)
    with _keeping:
        _kept[key] = placebo
        while len(_kept) * placebo.score.size > MOST_KEPT_VALUES:
            _kept.popitem(last=False)
    return placebo
