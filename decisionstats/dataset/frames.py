"""From a dataset to a table with one row for each decision."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.names import with_former_names
from decisionstats.dataset.schema import (
    DIMS,
    MAXIMIZE,
    SETTING,
    bounds_of,
    has_options,
    make_room,
    observed,
    require_dataset,
    spare_name,
    task_variables,
    with_all_dims,
)
from decisionstats.dataset.task import boards_in_clicks, choices_of, fields_of, given_of, reach_of
from decisionstats.errors import DataError


def to_frame(ds: xr.Dataset, *, settings: bool = False) -> pd.DataFrame:
    """Lay a dataset out as a table with one row for each real decision.

    Parameters
    ----------
    ds : xarray.Dataset
        A decision dataset, or a selection from one.
    settings : bool
        Add the task as columns, so that `read_decisions` needs no arguments to read the table back: the
        bounds (`lower_x1`, `upper_x1`, …) and, where they apply, `setting_tiles_x1`, …, `setting_reach`,
        `setting_given`, `setting_options` and `setting_offered`.

    Returns
    -------
    pandas.DataFrame
        The columns `user`, `function` and `iteration`, then one for each variable. `location` gives a
        column for each axis, and a variable with another dimension one for each label, such as
        `kernel_distance_matern32`. Padding is left out. A minimising study has the column `maximize`.

    Examples
    --------
    >>> import decisionstats as dst
    >>> frame = dst.to_frame(dst.load_dataset("search_simulated"))
    >>> list(frame.columns), len(frame)
    (['user', 'function', 'iteration', 'x1', 'x2', 'score'], 7800)
    """
    require_dataset(ds, "to_frame")
    if settings:
        ds = with_all_dims(ds)
        columns = _settings(ds)
        ds = make_room(ds, columns).assign(columns)
    return _rows(ds, None)


def _settings(ds: xr.Dataset) -> dict[str, Any]:
    """The task as variables that have a value for each decision."""
    columns: dict[str, Any] = {}
    if "location" in ds:
        lower, upper = bounds_of(ds)
        tiles = fields_of(ds).tiles
        # A continuous field goes without saying, unless its clicks would pass for a board's.
        needs_tiles = tiles.any() or boards_in_clicks(ds)[0].any()
        for position, axis in enumerate(ds["axis"].to_numpy()):
            columns[f"lower_{axis}"] = lower.sel(axis=axis, drop=True)
            columns[f"upper_{axis}"] = upper.sel(axis=axis, drop=True)
            if needs_tiles:
                columns[f"{SETTING}tiles_{axis}"] = "function", tiles[:, position]
    if reach_of(ds) < math.inf:
        columns[f"{SETTING}reach"] = reach_of(ds)
    if given_of(ds):
        columns[f"{SETTING}given"] = given_of(ds)
    if has_options(ds):
        options, chosen, offered = choices_of(ds)
        columns[f"{SETTING}options"] = "user", np.full(ds.sizes["user"], _listed(options), dtype=object)
        if offered is not None:
            offers, offer_of = np.unique(offered.reshape(-1, len(options)), axis=0, return_inverse=True)
            texts = np.array([_listed(compress(options, offer)) for offer in offers], dtype=object)
            columns[f"{SETTING}offered"] = DIMS, texts[offer_of].reshape(chosen.shape)
    return columns


def _listed(options: Iterable[str]) -> str:
    return json.dumps(list(options), ensure_ascii=False)


def as_frame(data: Any, columns: Iterable[str] | None = None) -> pd.DataFrame:
    """A table from a dataset, or from a pandas or polars frame.

    With `columns`, only those are made. Names that do not exist are left out, for the caller to report
    with the help of `column_names`.
    """
    wanted = None if columns is None else list(dict.fromkeys(columns))
    if isinstance(data, xr.Dataset):
        require_dataset(data, "A table of decisions")
        frame = _rows(data, wanted)
    elif isinstance(data, pd.DataFrame):
        frame = data
    elif hasattr(data, "to_pandas") and hasattr(data, "columns"):
        frame = data.to_pandas()
    else:
        raise DataError(
            f"The data must be a decision dataset or a pandas or polars frame, not a {type(data).__name__}. "
            "Read a file with read_decisions first."
        )
    return frame if wanted is None else frame[[name for name in wanted if name in frame.columns]]


def column_names(data: Any) -> list[str]:
    """The columns that `as_frame` can make."""
    if isinstance(data, xr.Dataset):
        require_dataset(data, "A table of decisions")
        return with_former_names((name for name, _ in _columns(data)), data.encoding)
    return [str(name) for name in as_frame(data).columns]


def _rows(ds: xr.Dataset, wanted: list[str] | None) -> pd.DataFrame:
    ds = with_all_dims(ds)
    real = observed(ds).to_numpy()
    places = dict(zip(DIMS, np.nonzero(real), strict=True))
    columns = {
        name: _column(variable, places) for name, variable in _columns(ds) if wanted is None or name in wanted
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(int(real.sum())), copy=False)


def _columns(ds: xr.Dataset) -> Iterator[tuple[str, xr.Variable]]:
    """Each column's name, with a variable that has no dimension beyond user, function and iteration."""
    coords = [name for name, values in ds.coords.items() if name not in DIMS and set(values.dims) & set(DIMS)]
    # Maximising goes without saying; a table of any other study must say so to be read back right.
    coords = [name for name in coords if name != MAXIMIZE]
    if MAXIMIZE in ds.coords and (ds.variables[MAXIMIZE] == 0).any():
        coords.append(MAXIMIZE)
    task = task_variables(ds)
    names = [name for name in (*DIMS, *ds.data_vars, *coords) if name not in task]
    taken = set(names)
    for name in names:
        variable = ds.variables[name]
        others = [dim for dim in variable.dims if dim not in DIMS]
        if not others:
            yield str(name), variable
            continue
        for position in np.ndindex(*(ds.sizes[dim] for dim in others)):
            place = dict(zip(others, position, strict=True))
            label = "_".join(str(ds[dim].to_numpy()[index]) for dim, index in place.items())
            column = spare_name(label if name == "location" else f"{name}_{label}", taken)
            taken.add(column)
            yield column, variable.isel(place)


def _column(variable: xr.Variable, places: dict[str, np.ndarray]) -> Any:
    values = variable.to_numpy()
    if variable.ndim == 0:
        return np.full(len(places["user"]), values)
    flat = np.ravel_multi_index(tuple(places[str(dim)] for dim in variable.dims), values.shape)
    # Text is converted once for each stored value if those are fewer than the rows.
    column = pd.Series(values.ravel()).array.take(flat) if values.size < flat.size else values.ravel()[flat]
    return as_declared(column, variable.attrs)


def as_declared(column: Any, attrs: Mapping[Any, Any]) -> Any:
    """A variable's values as the booleans or categories that its attributes say they were."""
    if attrs.get("boolean") and column.dtype.kind == "f":
        numbers = np.asarray(column)
        missing = np.isnan(numbers)
        # xarray carries attrs through arithmetic, so the values must still be truths.
        if np.isin(numbers[~missing], (0, 1)).all():
            return pd.arrays.BooleanArray(numbers == 1, missing) if missing.any() else numbers == 1
    if "categories" not in attrs or column.dtype.kind == "b":
        return column
    levels = pd.Index(np.atleast_1d(attrs["categories"]).tolist())
    others = pd.Index(pd.Series(column).unique()).dropna().difference(levels, sort=False)
    # xarray carries attrs through arithmetic, but numbers computed from a category are no category.
    if len(others) and column.dtype.kind in "iuf":
        return column
    # Text that was changed since reading keeps its place, after the declared levels.
    levels = levels.append(others.sort_values()) if len(others) else levels
    return pd.Categorical(column, categories=levels, ordered=bool(attrs.get("ordered")))
