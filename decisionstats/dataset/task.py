"""What a dataset says about its task: the field or board, the reach, given decisions and named options.

| variable | on | holds |
|---|---|---|
| `tiles` | function, axis | a board's tiles along the axis; 0 on a continuous field |
| `tile_margin` | function, axis | 0 if the bounds are the outer tiles' centres, 0.5 if their edges |
| `reach` | user (coordinate) | the longest step allowed, in the task's units; absent if there is no limit |
| `given` | user (coordinate) | how many of a game's first rows were shown, not chosen; absent if none |
| `choice` | user, function, iteration | the chosen option's name, one of the coordinate `option` |
| `offered` | user, function, iteration, option | 1 if the option was on offer; absent if all always were |
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.boards import LEAST_CLICKS, find_tiles
from decisionstats.dataset.schema import DIMS, bounds_of, per_function, task_variables, with_all_dims
from decisionstats.dataset.schema import has_options as has_options
from decisionstats.errors import DataError, Keyword, Note

# Fewer clicks than this may well stay in one half of a field.
MANY_CLICKS = 50


class Fields(NamedTuple):
    """(function, axis) arrays. A board's box reaches half a tile beyond the centres of its outer tiles."""

    lower: Floats
    upper: Floats
    tiles: Ints


class Choices(NamedTuple):
    """`chosen` is (user, function, iteration), with −1 for no choice; `offered` adds the options."""

    options: list[str]
    chosen: Ints
    offered: Bools | None


def fields_of(ds: xr.Dataset) -> Fields:
    """Each function's box and tiles. A dataset that does not record its boards has them found now."""
    ds = with_all_dims(ds)
    lower, upper = (bound.to_numpy().astype(float) for bound in bounds_of(ds))
    if {"tiles", "tile_margin"} <= set(task_variables(ds)):
        tiles, margin = (
            np.nan_to_num(per_function(ds, name).to_numpy()) for name in ("tiles", "tile_margin")
        )
    else:
        tiles, margin = boards_in_clicks(ds)
    is_board = tiles > 0
    tile_width = (upper - lower) / np.where(is_board, tiles - 1 + 2 * margin, 1)
    overhang = np.where(is_board, (0.5 - margin) * tile_width, 0)
    return Fields(lower - overhang, upper + overhang, tiles.astype(np.int64))


def boards_in_clicks(ds: xr.Dataset) -> tuple[Ints, Floats]:
    """`tiles` and `tile_margin` as the clicks show them, whatever the dataset records."""
    lower, upper = (bound.to_numpy().astype(float) for bound in bounds_of(ds))
    clicks = ds["location"].transpose("function", ..., "axis").to_numpy()
    functions = np.repeat(np.arange(len(lower)), math.prod(clicks.shape[1:-1]))
    return find_boards(clicks.reshape(-1, lower.shape[1]), functions, lower, upper)


def find_boards(clicks: Floats, functions: Ints, lower: Floats, upper: Floats) -> tuple[Ints, Floats]:
    """`tiles` and `tile_margin` from (click, axis) locations and their functions, pooled over equal boxes."""
    tiles, margin = np.zeros(lower.shape, np.int64), np.zeros(lower.shape)
    box_of = np.unique(np.hstack([lower, upper]), axis=0, return_inverse=True)[1].ravel()
    in_each_box = (
        pd.Series(functions).groupby(box_of[functions]).indices if box_of.any() else {0: slice(None)}
    )
    for box, rows in in_each_box.items():
        members = np.flatnonzero(box_of == box)
        lattices = _lattices(clicks[rows], lower[members[0]], upper[members[0]])
        if lattices:
            tiles[members], margin[members] = np.transpose(lattices)
    return tiles, margin


def _lattices(clicks: Floats, lower: Floats, upper: Floats) -> list[tuple[int, float]]:
    """(tiles, margin) for every axis, or for none."""
    lattices = []
    for values, low, high in zip(clicks.T, lower, upper, strict=True):
        values = values[~np.isnan(values)]
        if len(values) < LEAST_CLICKS or not low < high:
            return []
        if (lattice := find_tiles((values - low) / (high - low))) is None:
            return []
        lattices.append(lattice)
    return lattices


def bounds_notes(ds: xr.Dataset) -> list[Note]:
    """A note if some function's clicks use so little of its box that the bounds are probably wrong.

    Bounds in the wrong units, or the screen's in place of the field's, make any clicks look rational.
    Functions with few clicks are judged together with the others that have the same box.
    """
    if "location" not in ds or "lower" not in ds:
        return []
    ds = with_all_dims(ds)
    lower, upper = (bound.to_numpy() for bound in bounds_of(ds))
    clicks = ds.variables["location"].transpose(*DIMS, "axis").to_numpy()
    # Over users first, which runs along memory.
    low, high = (
        extreme.reduce(extreme.reduce(clicks, axis=0, initial=np.nan), axis=1, initial=np.nan)
        for extreme in (np.fmin, np.fmax)
    )
    count = (~np.isnan(clicks[..., 0])).sum(axis=0).sum(axis=1)
    box_of = np.unique(np.hstack([lower, upper]), axis=0, return_inverse=True)[1].ravel()
    group = np.where(count >= MANY_CLICKS, np.arange(len(count)), -1 - box_of)
    low, high, count = (
        pd.DataFrame(values).groupby(group).transform(pool).to_numpy()
        for values, pool in ((low, "min"), (high, "max"), (count, "sum"))
    )
    is_narrow = (high - low < (upper - lower) / 2) & (count >= MANY_CLICKS)
    if not is_narrow.any():
        return []
    function, axis = place = tuple(np.argwhere(is_narrow)[0])
    others = int(is_narrow.any(axis=1).sum()) - 1
    return [
        Note(
            f"In function {ds['function'].to_numpy()[function]!r}",
            f" (and likewise in {others:,} more)" if others else "",
            f", the clicks' {ds['axis'].to_numpy()[axis]} runs from {low[place]:g} to {high[place]:g}, under "
            f"half of its bounds, {lower[place]:g} to {upper[place]:g}. Check that ",
            Keyword("bounds"),
            " is the field's box, in the clicks' units: too wide a box makes even random clicks look Pareto.",
            kind="wide_bounds",
        )
    ]


def reach_of(ds: xr.Dataset) -> float:
    """The longest step allowed, in the task's units; infinite if there is no limit."""
    return _study_setting(ds, "reach", math.inf)


def given_of(ds: xr.Dataset) -> int:
    """How many of each game's first rows were shown, not chosen."""
    return int(_study_setting(ds, "given", 0))


def _study_setting(ds: xr.Dataset, name: str, default: float) -> float:
    # A study's own column of that name is a data variable, and says nothing about the task.
    if name not in ds.coords:
        return default
    stated = np.unique(np.nan_to_num(ds[name].to_numpy().astype(float), nan=default, posinf=math.inf))
    if len(stated) > 1:
        raise DataError(f"The users differ in {name}. Analyse each study before joining them.")
    return float(stated[0]) if len(stated) else default


def require_choices(ds: xr.Dataset, needed_by: str) -> None:
    """Refuse a study that holds neither locations nor named options."""
    if "location" not in ds and not has_options(ds):
        raise DataError(
            f"{needed_by} needs to know what was chosen. Read the study with ",
            *(Keyword("location"), " or ", Keyword("choice"), "."),
        )


def choices_of(ds: xr.Dataset) -> Choices:
    """The options' names, and each decision's choice and offer as positions among them."""
    ds = with_all_dims(ds)
    options, names = pd.Index(ds["option"].to_numpy()), ds["choice"].transpose(*DIMS).to_numpy()
    chosen = options.get_indexer(pd.Index(names.ravel(), dtype=object)).reshape(names.shape)
    varies = "offered" in task_variables(ds)
    offered = (ds["offered"] == 1).transpose(*DIMS, "option").to_numpy() if varies else None
    return Choices([str(option) for option in options], chosen.astype(np.int64), offered)
