"""The layout of a decision dataset, and the checks that its users share."""

from collections.abc import Hashable, Iterable
from functools import reduce
from operator import or_

import numpy as np
import xarray as xr

from decisionstats.dataset.names import renaming_note, require_columns, with_former_names
from decisionstats.errors import DataError, warn

DIMS = ("user", "function", "iteration")
BOUNDS = ("lower", "upper")
# Tells decisions from padding in a study that has neither locations nor scores.
RECORDED = "recorded"
# A coordinate on user, not an attribute, so that joining studies cannot drop one's direction.
MAXIMIZE = "maximize"
# Starts the names of the columns in which a table keeps its task's tiles, reach, given rows and options.
SETTING = "setting_"


def has_options(ds: xr.Dataset) -> bool:
    """Whether decisions are choices among named options."""
    return "choice" in ds and "option" in ds.coords


def task_variables(ds: xr.Dataset) -> list[str]:
    """The variables that describe the task. A study's own columns of these names are not among them."""
    own_dim = {"tiles": "axis", "tile_margin": "axis", "offered": "option"}
    names = [name for name in (*BOUNDS, RECORDED) if name in ds]
    names += [name for name, dim in own_dim.items() if name in ds and dim in ds[name].coords]
    names = [name for name in names if name not in own_dim or "column" not in ds[name].attrs]
    return names + [name for name in ("reach", "given") if name in ds.coords]


def observed(ds: xr.Dataset) -> xr.DataArray:
    """True for real decisions and False for padding. Lazy if the dataset is."""
    dims = [dim for dim in DIMS if dim in ds.dims]
    names: list[Hashable] = [name for name in ("score", "location") if name in ds]
    if has_options(ds):
        names.append("choice")
    if not names and RECORDED in ds:
        return _labelled((ds.variables[RECORDED] == 1).transpose(*DIMS, missing_dims="ignore"), ds)
    # Booleans and integers cannot be missing, so they say nothing about padding.
    names = names or [
        name for name, values in ds.items() if values.dtype.kind in "fOMm" and set(dims) <= set(values.dims)
    ]
    if not names:
        raise DataError(
            "The dataset has no variable with a value for each decision; keep one, such as score."
        )
    return _labelled(reduce(or_, (_is_filled(ds.variables[name]) for name in names)).transpose(*dims), ds)


def _is_filled(variable: xr.Variable) -> xr.Variable:
    """Whether each decision has any value."""
    filled = variable.notnull()
    if "axis" in filled.dims:
        # NumPy's `any` is ten times slower along a short last dimension.
        filled = reduce(or_, (filled.isel(axis=axis) for axis in range(filled.sizes["axis"])))
    others = [dim for dim in filled.dims if dim not in DIMS]
    return filled.any(others) if others else filled


def _labelled(variable: xr.Variable, ds: xr.Dataset) -> xr.DataArray:
    """The values with the dataset's coordinates, and without attributes.

    This module computes on bare variables, since aligning labels costs a millisecond an operation.
    """
    array = ds.assign(labelled=(variable.dims, variable.data))["labelled"]
    array.name = None
    return array


def require_dataset(ds: object, needed_by: str) -> None:
    """Refuse anything but a dataset with the coordinates user, function and iteration."""
    if not isinstance(ds, xr.Dataset):
        raise DataError(
            f"{needed_by} needs a decision dataset, not a {type(ds).__name__}; make one with read_decisions."
        )
    if missing := [dim for dim in DIMS if dim not in ds.coords]:
        raise DataError(
            f"{needed_by} needs a dataset with the coordinates user, function and iteration, and this one "
            f"has no {' or '.join(missing)}; make one with read_decisions. For a summary such as a mean "
            "over iterations, pass its table: .to_dataframe().reset_index()."
        )
    for dim in DIMS[:2]:
        if dim in ds.indexes and not (names := ds.indexes[dim]).is_unique:
            raise DataError(
                f"The {dim} {names[names.duplicated()][0]!r} occurs twice, and would be counted as one. "
                f'Before joining studies, tell them apart, as in a.assign_coords({dim}="a_" + a.{dim}).'
            )
    for name in ("score", "pareto", "ratio"):
        if name in ds and (extra := set(ds[name].dims) - set(DIMS)):
            raise DataError(f"{name} has the extra dimension {extra.pop()!r}; join studies along user.")


def require_variables(ds: xr.Dataset, names: Iterable[str], needed_by: str) -> None:
    """Refuse a dataset that lacks any of `names`, and say where each comes from."""
    require_dataset(ds, needed_by)
    require_columns(names, with_former_names(ds.variables, ds.encoding), needed_by)


def require_whole_games(ds: xr.Dataset, needed_by: str) -> None:
    """Refuse a dataset from which earlier decisions were cut, since each is judged by those before it."""
    iterations = ds["iteration"].to_numpy()
    if "iteration" not in ds.dims or not np.array_equal(iterations, np.arange(1, iterations.size + 1)):
        raise DataError(
            f"{needed_by} needs every game from its first decision, in order, but the iterations are "
            f"{np.array2string(iterations, threshold=8)}. Run {needed_by} on the whole games and select "
            "iterations afterwards."
        )


def direction(users: int, maximize: bool) -> dict[str, xr.Variable]:
    """The coordinate that says whether higher scores are better."""
    return {MAXIMIZE: xr.Variable("user", np.full(users, maximize, np.int8))}


def is_maximizing(ds: xr.Dataset) -> bool:
    """Whether higher scores are better."""
    stated = {setting for setting in np.ravel(ds.get(MAXIMIZE, [])).tolist() if setting in (0, 1)}
    if not stated:
        raise DataError(
            "The dataset does not say whether higher scores are better. Use ds.assign_coords(maximize=1) if "
            "they are, or 0 if lower scores are better."
        )
    if len(stated) > 1:
        raise DataError(
            "Higher scores are better for some users and lower ones for others. Label each study and add "
            "its history before joining them."
        )
    return bool(stated.pop())


def with_all_dims(ds: xr.Dataset) -> xr.Dataset:
    """Bring back the dimensions that a selection such as ``ds.sel(user="p01")`` dropped."""
    dropped = [dim for dim in DIMS if dim not in ds.dims]
    if not dropped:
        return ds
    whole = ds.expand_dims(dropped).transpose(*DIMS, ...)
    if all(name in ds for name in BOUNDS):
        whole["lower"], whole["upper"] = bounds_of(whole)
    return whole


def bounds_of(ds: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """`lower` and `upper` on (function, axis)."""
    return per_function(ds, "lower"), per_function(ds, "upper")


def per_function(ds: xr.Dataset, name: str) -> xr.DataArray:
    """A variable on (function, axis), also after ``where`` or ``concat`` has spread it."""
    stored = ds.variables[name]
    spread = [dim for dim in stored.dims if dim not in ("function", "axis")]
    values = stored.max(spread).compute() if spread else stored.compute()
    if spread and (stored.min(spread) < values).any():
        subject = f"{name} bounds" if name in BOUNDS else "tiles"
        raise DataError(
            f"The {subject} of one function differ between users. Give tasks with different boxes "
            "different function names."
        )
    return _labelled(
        values.set_dims({dim: ds.sizes[dim] for dim in ("function", "axis") if dim in ds.dims}), ds
    )


def spare_name(name: str, taken: Iterable[Hashable]) -> str:
    """The name under which a study's own column is kept when the package needs `name`."""
    used = set(taken)
    while name in used:
        name += "_original"
    return name


def make_room(ds: xr.Dataset, names: Iterable[str]) -> xr.Dataset:
    """Rename the study's own columns among `names`, with a warning, so that nothing replaces them."""
    kept_as = {}
    for name in names:
        if name in ds.data_vars and "column" in ds[name].attrs:
            kept_as[name] = spare_name(name, ds.variables)
            ds = ds.rename_vars({name: kept_as[name]})
    if kept_as:
        warn(renaming_note(kept_as))
    return ds
