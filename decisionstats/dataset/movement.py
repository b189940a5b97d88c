"""How a player moved: the option columns of the choice models, taken at each decision as it was made."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.boards import TILE_SLACK
from decisionstats._numerics.choice.counts import chosen_columns
from decisionstats._numerics.choice.options import COLUMNS, FROM_BEST, TURN, clicked_columns
from decisionstats._numerics.threads import map_threads
from decisionstats.dataset.schema import (
    DIMS,
    is_maximizing,
    make_room,
    require_dataset,
    require_variables,
    require_whole_games,
    with_all_dims,
)
from decisionstats.dataset.task import fields_of, given_of, has_options
from decisionstats.errors import DataError, Keyword, require_choice

MOVEMENT_VARIABLES = {
    "step": "distance from the previous click",
    "from_best": "distance from the best earlier click",
    "nearest": "distance from the closest earlier click",
    "from_centre": "distance from the centre",
    "repeat": "whether it was the previous choice too",
    "visited": "whether it was chosen before",
    "times_chosen": "how often it was chosen before",
    "turn": "cosine of the angle between this step and the previous one",
    "n_unique": "number of different choices so far, this one included",
}
COUNTS = ("repeat", "visited", "times_chosen", "n_unique")
DISTANCES = ("step", "from_best", "nearest", "from_centre")
# How many decisions before this one a variable needs; the others need all of them.
LOOKS_BACK = {"from_centre": 0, "step": 1, "repeat": 1, "turn": 2}
# Steps that are equal on paper stay tied, which rank tests need.
DIGITS = 13
DECISIONS_A_TASK = 2**15


def add_movement(
    ds: xr.Dataset, *, unit: str = "field", metric: str = "euclidean", workers: int | None = None
) -> xr.Dataset:
    """Add variables that say where each decision lies relative to the game's earlier ones.

    Each is NaN at given decisions, in padding, and where it needs a click or score that does not exist or
    is missing.

    Parameters
    ----------
    ds : xarray.Dataset
        Whole games with locations or choices. A dataset chunked by user stays lazy.
    unit : {"field", "task"}
        "field" measures in tiles on a board, and otherwise in a box with sides of 1, as the choice models
        do. "task" keeps the unit of the locations, such as pixels.
    metric : {"euclidean", "cityblock"}
        The straight line, or the sum over the axes. `turn` is the same in both.
    workers : int, optional
        Threads to use: by default one a core, or one a chunk under Dask.

    Returns
    -------
    xarray.Dataset
        A copy with the distances `step` (from the previous click), `from_best` (from the best earlier one,
        if there are scores), `nearest` (from the closest earlier one) and `from_centre`; `turn` (1 for
        straight on, −1 for straight back); and the counts `repeat` (it was the previous choice too),
        `visited` (it was chosen before), `times_chosen` (how often) and `n_unique` (different choices so
        far, this one included). A study without locations, such as a bandit, gets the counts.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> game = pd.DataFrame({"user": "ann", "x": [0, 3, 3, 0], "y": [0, 4, 4, 0], "score": [2, 6, 5, 1]})
    >>> ds = dst.read_decisions(game, iteration=None, location=["x", "y"], bounds=[(0, 10), (0, 10)])
    >>> dst.to_frame(dst.add_movement(ds, unit="task"))[["step", "nearest", "repeat", "visited", "n_unique"]]
       step  nearest  repeat  visited  n_unique
    0   NaN      NaN     NaN      0.0       1.0
    1   5.0      5.0     0.0      0.0       2.0
    2   0.0      0.0     1.0      1.0       2.0
    3   5.0      0.0     0.0      1.0       2.0
    """
    require_dataset(ds, "add_movement")
    require_choice("unit", unit, ("field", "task"))
    require_choice("metric", metric, ("euclidean", "cityblock"))
    if "location" not in ds and not has_options(ds):
        raise DataError(
            "add_movement needs to know what was chosen. Read the study with ",
            *(Keyword("location"), " or ", Keyword("choice"), "."),
        )
    require_whole_games(ds, "add_movement")
    whole = with_all_dims(ds)
    if "location" in ds:
        require_variables(ds, ["lower", "upper"], "add_movement")
        names = [name for name in MOVEMENT_VARIABLES if name != "from_best" or "score" in ds]
        inputs = _click_inputs(whole)
        columns_of = partial(_columns_of_clicks, unit=unit, city_block=metric == "cityblock")
    else:
        names, inputs = list(COUNTS), [whole["choice"]]
        columns_of = partial(_columns_of_choices, options=ds["option"].to_numpy())
    if inputs[0].chunks is not None:
        workers = workers or 1
    computed = xr.apply_ufunc(
        partial(_of_block, columns_of=columns_of, names=names, given=given_of(ds), workers=workers),
        *(array.variable for array in inputs),
        input_core_dims=[[dim for dim in ("iteration", "axis") if dim in array.dims] for array in inputs],
        output_core_dims=[["iteration"]] * len(names),
        dask="parallelized",
        output_dtypes=[float] * len(names),
        dask_gufunc_kwargs={"allow_rechunk": True},
        keep_attrs=False,
    )
    selected = {dim: 0 for dim in DIMS if dim not in ds.dims}
    added = {}
    for name, values in zip(names, computed, strict=True):
        added[name] = values.transpose(*DIMS).isel(selected)
        added[name].attrs = {"long_name": MOVEMENT_VARIABLES[name]}
        if name in DISTANCES:
            added[name].attrs |= {"unit": unit, "metric": metric}
    return make_room(ds, added).assign(added)


def _click_inputs(ds: xr.Dataset) -> list[xr.DataArray]:
    """Locations, scores with higher as better, and each game's box and tiles."""
    if "score" not in ds:
        scores = xr.zeros_like(ds["location"].isel(axis=0, drop=True))
    else:
        scores = ds["score"] if is_maximizing(ds) else -ds["score"]
    fields = [xr.DataArray(values, dims=("function", "axis")) for values in fields_of(ds)]
    return [ds["location"].transpose(*DIMS, "axis"), scores.transpose(*DIMS), *fields]


def _of_block(
    *arrays: Any,
    columns_of: Callable[..., tuple[Bools, Floats]],
    names: list[str],
    given: int,
    workers: int | None,
) -> tuple[Floats, ...]:
    """The named variables, from arrays on (user, function, …) or on (function, axis)."""
    shape = arrays[0].shape[:3]
    arrays = tuple(array if array.ndim > 2 else array[None].repeat(shape[0], 0) for array in arrays)
    games = [array.reshape(shape[0] * shape[1], *array.shape[2:]) for array in arrays]
    found = np.full((len(names), len(games[0]), shape[2]), np.nan)

    def fill(part: slice) -> None:
        made, columns = columns_of(*(array[part] for array in games))
        values = dict(zip(COLUMNS, columns, strict=True))
        values["n_unique"] = 1 - values["visited"]
        for name, out in zip(names, found[:, part], strict=True):
            out[made] = values[name]
            if name == "n_unique":
                np.cumsum(out, axis=1, out=out)
            out[~_is_known(made, LOOKS_BACK.get(name))] = np.nan
            out[:, :given] = np.nan

    size = 1 + DECISIONS_A_TASK // max(1, shape[2])
    map_threads(fill, [slice(first, first + size) for first in range(0, len(games[0]), size)], workers, None)
    return tuple(values.reshape(shape) for values in found)


def _is_known(made: Bools, looks_back: int | None) -> Bools:
    """Whether each (game, iteration) was made, and so were that many before it, or all of them."""
    if looks_back is None:
        return np.logical_and.accumulate(made, axis=1)
    known = made.copy()
    known[:, :looks_back] = False
    for lag in range(1, looks_back + 1):
        known[:, lag:] &= made[:, :-lag]
    return known


def _starts(made: Bools) -> Ints:
    return np.concatenate([[0], np.cumsum(made.sum(axis=1))]).astype(np.int64)


def _columns_of_choices(names: np.ndarray, *, options: np.ndarray) -> tuple[Bools, Floats]:
    chosen = pd.Index(options, dtype=object).get_indexer(pd.Index(names.ravel(), dtype=object))
    made = (chosen >= 0).reshape(names.shape)
    return made, chosen_columns(chosen[chosen >= 0].astype(np.int64), _starts(made), len(options))


def _columns_of_clicks(
    locations: Floats,
    scores: Floats,
    lower: Floats,
    upper: Floats,
    tiles: Ints,
    *,
    unit: str,
    city_block: bool,
) -> tuple[Bools, Floats]:
    """Which (game, iteration) has a click, and the (column, click) values of those."""
    made = ~np.isnan(locations.sum(axis=-1))
    starts = _starts(made)
    game = np.repeat(np.arange(len(made)), np.diff(starts))
    sides = np.maximum(tiles, 1)
    task_units = (upper - lower) / sides
    clicks = (locations[made] - lower[game]) / task_units[game]

    # On a board the tile is what was chosen, and a click that misses its centre only by rounding is on it.
    places = clicks
    if tiles.any():
        places = np.where(tiles[game] > 0, np.floor(clicks).clip(0, sides[game] - 1) + 0.5, clicks)
        clicks = np.where(np.abs(clicks - places) <= TILE_SLACK, places, clicks)
    is_off_centre = not np.array_equal(clicks, places)
    if unit == "task":
        clicks, sides = clicks * task_units[game], upper - lower

    is_scored = np.logical_and.accumulate(~np.isnan(scores), axis=1)
    own_scores, centres = scores[made].astype(float), np.ascontiguousarray(sides / 2)
    columns = clicked_columns(clicks, own_scores, starts, centres, city_block)
    if is_off_centre:
        counts = [row for row, name in enumerate(COLUMNS) if name in COUNTS]
        columns[counts] = clicked_columns(places, own_scores, starts, centres, city_block)[counts]
    columns[FROM_BEST, ~np.roll(is_scored, 1, axis=1)[made]] = np.nan
    precision = 10.0 ** (DIGITS - np.ceil(np.log10(sides.max(axis=1))))[game]
    for row in map(COLUMNS.index, DISTANCES):
        columns[row] = np.rint(columns[row] * precision) / precision
    columns[TURN] = columns[TURN].round(DIGITS - 1)
    return made, columns
