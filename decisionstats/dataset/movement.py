"""How a player moved: the option columns of the choice models, taken at each decision as it was made."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.choice.movement import COUNTS, MOVES, count_choices, measure_clicks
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
from decisionstats.dataset.task import fields_of, given_of, require_choices
from decisionstats.errors import require_choice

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
DISTANCES = ("step", "from_best", "nearest", "from_centre")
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
    require_choices(ds, "add_movement")
    require_whole_games(ds, "add_movement")
    whole = with_all_dims(ds)
    if "location" in ds:
        require_variables(ds, ["lower", "upper"], "add_movement")
        names: tuple[str, ...] = MOVES
        inputs = _click_inputs(whole)
        fill = partial(_fill_clicks, in_task_units=unit == "task", city_block=metric == "cityblock")
    else:
        names, inputs = COUNTS, [whole["choice"].transpose(*DIMS)]
        fill = partial(_fill_choices, options=ds["option"].to_numpy())
    if inputs[0].chunks is not None:
        workers = workers or 1
    computed = xr.apply_ufunc(
        partial(_of_block, fill=fill, columns=len(names), given=given_of(ds), workers=workers),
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
    for name in MOVEMENT_VARIABLES:
        if name not in names or (name == "from_best" and "score" not in ds):
            continue
        added[name] = computed[names.index(name)].transpose(*DIMS).isel(selected)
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
    *arrays: Any, fill: Callable[..., None], columns: int, given: int, workers: int | None
) -> tuple[Floats, ...]:
    """The columns, from arrays on (user, function, …) or on (function, axis)."""
    users, functions, length = arrays[0].shape[:3]
    arrays = tuple(array if array.ndim > 2 else array[None].repeat(users, 0) for array in arrays)
    games = [array.reshape(users * functions, *array.shape[2:]) for array in arrays]
    found = np.empty((columns, users * functions, length))
    size = 1 + DECISIONS_A_TASK // max(1, length)

    def fill_from(first: int) -> None:
        fill(*(np.ascontiguousarray(array[first : first + size]) for array in games), out=found, first=first)

    map_threads(fill_from, range(0, users * functions, size), workers, None)
    found[..., :given] = np.nan
    return tuple(values.reshape(users, functions, length) for values in found)


def _fill_choices(names: np.ndarray, *, options: np.ndarray, out: Floats, first: int) -> None:
    codes, distinct = pd.factorize(names.ravel())
    positions = np.append(pd.Index(options).get_indexer(pd.Index(distinct)), -1).astype(np.int64)
    count_choices(positions[codes].reshape(names.shape), len(options), out, first)


def _fill_clicks(
    locations: Floats,
    scores: Floats,
    *field: Any,
    in_task_units: bool,
    city_block: bool,
    out: Floats,
    first: int,
) -> None:
    lower, upper, tiles = field
    locations, scores = np.asarray(locations, float), np.asarray(scores, float)
    measure_clicks(locations, scores, lower, upper, tiles, in_task_units, city_block, out, first)
