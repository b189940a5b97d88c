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
from decisionstats.dataset.schema import DIMS, bounds_of, per_function, with_all_dims
from decisionstats.errors import DataError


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
    if "tiles" in ds and "tile_margin" in ds:
        tiles, margin = (
            np.nan_to_num(per_function(ds, name).to_numpy()) for name in ("tiles", "tile_margin")
        )
    else:
        clicks = ds["location"].transpose("function", ..., "axis").to_numpy()
        tiles, margin = find_boards([own.reshape(-1, own.shape[-1]) for own in clicks], lower, upper)
    is_board = tiles > 0
    tile_width = (upper - lower) / np.where(is_board, tiles - 1 + 2 * margin, 1)
    overhang = np.where(is_board, (0.5 - margin) * tile_width, 0)
    return Fields(lower - overhang, upper + overhang, tiles.astype(np.int64))


def find_boards(clicks: list[Floats], lower: Floats, upper: Floats) -> tuple[Ints, Floats]:
    """`tiles` and `tile_margin` from each function's (click, axis) locations, pooled over equal boxes."""
    tiles, margin = np.zeros(lower.shape, np.int64), np.zeros(lower.shape)
    box_of = np.unique(np.hstack([lower, upper]), axis=0, return_inverse=True)[1].ravel()
    for box in np.unique(box_of):
        functions = np.flatnonzero(box_of == box)
        pooled = np.concatenate([clicks[function] for function in functions])
        with np.errstate(divide="ignore", invalid="ignore"):
            unit = (pooled - lower[functions[0]]) / (upper - lower)[functions[0]]
        unit = unit[np.isfinite(unit).all(axis=1)]
        lattices = [find_tiles(axis) for axis in unit.T] if len(unit) >= LEAST_CLICKS else [None]
        if None not in lattices:
            tiles[functions], margin[functions] = np.transpose(np.array(lattices))
    return tiles, margin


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


def has_options(ds: xr.Dataset) -> bool:
    """Whether decisions are choices among named options."""
    return "choice" in ds and "option" in ds.coords


def choices_of(ds: xr.Dataset) -> Choices:
    """The options' names, and each decision's choice and offer as positions among them."""
    ds = with_all_dims(ds)
    options, names = pd.Index(ds["option"].to_numpy()), ds["choice"].transpose(*DIMS).to_numpy()
    chosen = options.get_indexer(pd.Index(names.ravel(), dtype=object)).reshape(names.shape)
    offered = (ds["offered"] == 1).transpose(*DIMS, "option").to_numpy() if "offered" in ds else None
    return Choices([str(option) for option in options], chosen.astype(np.int64), offered)
