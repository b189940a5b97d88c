"""Datasets on disk: netCDF-4, with notes on whatever netCDF has no exact type for."""

import io
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.names import RENAMED
from decisionstats.dataset.schema import require_dataset, spare_name
from decisionstats.dataset.storage.migration import from_format_1
from decisionstats.dataset.storage.replacing import replacing
from decisionstats.dataset.storage.text import mark_missing_text
from decisionstats.errors import DataError, warn

FORMAT_VERSION = 2
# Attributes of the file, and of a variable.
FORMAT, JSON_ATTRS, FULL_NAMES = "decisionstats_format", "decisionstats_json", "decisionstats_names"
FORMER_NAMES = "decisionstats_renamed"
DTYPE, MISSING_TEXT, CATEGORIES = "decisionstats_dtype", "decisionstats_missing", "decisionstats_categories"
TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
NOT_A_TIME = np.iinfo(np.int64).min
# R's ncdf4 crashes on names of about 128 bytes or more.
LONGEST_NAME = 100


def save(ds: xr.Dataset, path: str | PathLike[str]) -> None:
    """Write a dataset to a netCDF file, which `load` gives back exactly.

    Plain xarray and R read the file too. If writing fails or is killed, an earlier file stays whole.

    Parameters
    ----------
    ds : xarray.Dataset
        A decision dataset.
    path : str or path
        The file to write, ending in .nc.

    Examples
    --------
    >>> import tempfile
    >>> import decisionstats as dst
    >>> ds = dst.load_dataset("guessing_simulated")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dst.save(ds, f"{folder}/study.nc")
    ...     dst.load(f"{folder}/study.nc").identical(ds)
    True
    """
    require_dataset(ds, "save")
    path = Path(path)
    if path.suffix.lower() != ".nc":  # so that a slip cannot replace the study's own file
        raise DataError(f"save writes netCDF; name the file {path.stem}.nc. For a table, use to_frame.")
    short_names = _short_names(ds)
    attrs = _stored_attrs("the dataset", ds.attrs) | {FORMAT: np.int32(FORMAT_VERSION)}
    if short_names:
        attrs[FULL_NAMES] = json.dumps({short: name for name, short in short_names.items()})
    if renamed := ds.encoding.get(RENAMED):
        attrs[FORMER_NAMES] = json.dumps(renamed)
    with replacing(path) as draft:
        if any(variable.chunks for variable in ds.variables.values()):
            ds = ds.compute()
        variables = {name: _stored(name, variable) for name, variable in ds.variables.items()}
        # HDF5 crashes the process when a write to the disk fails, so it only ever writes to memory.
        image = io.BytesIO()
        try:
            _dataset(variables, ds, attrs).rename(short_names).to_netcdf(image, engine="h5netcdf")
        except (AttributeError, TypeError, ValueError) as error:
            raise DataError(f"netCDF cannot hold this dataset: {error}. Change or drop that part.") from error
        draft.write_bytes(image.getbuffer())


def load(path: str | PathLike[str]) -> xr.Dataset:
    """Read a file that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    xarray.Dataset
        In memory, with the file closed.

    Examples
    --------
    >>> import tempfile
    >>> import decisionstats as dst
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dst.save(dst.load_dataset("search_simulated"), f"{folder}/study.nc")
    ...     dst.load(f"{folder}/study.nc").sizes["user"]
    39
    """
    path = Path(path).expanduser().resolve()
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}; check the name and the working directory.")
    as_stored: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "mask_and_scale": False}
    try:
        with xr.open_dataset(path, engine="h5netcdf", **as_stored) as stored:
            version = stored.attrs.pop(FORMAT, None)
            _require_known_format(path, version)
            full_names = json.loads(stored.attrs.pop(FULL_NAMES, "{}"))
            renamed = json.loads(stored.attrs.pop(FORMER_NAMES, "{}"))
            variables = {name: _restored(variable) for name, variable in stored.variables.items()}
            ds = _dataset(variables, stored, _restored_attrs(stored.attrs)).rename(full_names)
    except DataError:
        raise
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise DataError(
            f"{path.name} is not a whole file from save: it is cut short, damaged or of another kind. "
            f"Copy it again, or read a table with read_decisions. The cause: {error}"
        ) from error
    ds.encoding[RENAMED] = renamed
    if version == 1:
        ds, notes = from_format_1(ds)
        warn(*notes)
    return mark_missing_text(ds)


def _short_names(ds: xr.Dataset) -> dict[str, str]:
    """A name that R can read for each variable or dimension whose own is too long."""
    names = [name for name in (*ds.variables, *ds.dims) if isinstance(name, str)]
    shortened: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if len(name.encode()) > LONGEST_NAME:
            start = name.encode()[: LONGEST_NAME - 20].decode(errors="ignore")
            shortened[name] = spare_name(f"{start}_{len(shortened) + 1}", names)
    return shortened


def _require_known_format(path: Path, version: Any) -> None:
    if not isinstance(version, np.integer):
        raise DataError(f"{path.name} was not written by decisionstats; open it with xarray.open_dataset.")
    if version > FORMAT_VERSION:
        raise DataError(
            f"{path.name} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade "
            "decisionstats."
        )


def _dataset(variables: dict[Any, xr.Variable], like: xr.Dataset, attrs: dict[str, Any]) -> xr.Dataset:
    data_vars, coords = ({name: variables[name] for name in names} for names in (like.data_vars, like.coords))
    return xr.Dataset(data_vars, coords, attrs)


def _stored(name: Any, variable: xr.Variable) -> xr.Variable:
    """The variable in a type that netCDF has, with attributes that tell how to undo that."""
    attrs, dtype = _stored_attrs(repr(name), variable.attrs), variable.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        attrs[CATEGORIES] = json.dumps({"categories": dtype.categories.tolist(), "ordered": dtype.ordered})
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    values = variable.to_numpy()
    encoding: dict[str, Any] = {"_FillValue": None}
    if not is_plain:
        attrs[DTYPE] = "T" if dtype.kind == "T" else str(dtype)
    if values.dtype.kind in "Mm":
        since = " since 1970-01-01" if values.dtype.kind == "M" else ""
        attrs |= {"units": TIME_UNITS[np.datetime_data(values.dtype)[0]] + since, "_FillValue": NOT_A_TIME}
        values, encoding = values.view(np.int64), {}
    elif values.dtype.kind in "OUT":
        values, attrs[MISSING_TEXT] = _stored_text(name, values.astype(object))
        encoding["dtype"] = str
    if values.dtype != object and values.ndim and values.size:
        encoding["fletcher32"] = True  # a checksum, so that damage is an error and not a wrong number
    return xr.Variable(variable.dims, values, attrs, encoding)


def _stored_text(name: Any, values: np.ndarray) -> tuple[np.ndarray, str]:
    """The texts, and the marker that stands for missing ones: one that none of them equals."""
    missing = pd.isna(values)
    if pd.api.types.infer_dtype(values[~missing]) not in ("string", "empty"):
        raise DataError(
            f"{name!r} holds objects other than text; convert it with astype(float) or astype(str)."
        )
    marker = spare_name("NA", pd.unique(values[~missing]))
    return np.where(missing, marker, values), marker


def _restored(variable: xr.Variable) -> xr.Variable:
    attrs, values = dict(variable.attrs), variable.to_numpy()
    dtype = attrs.pop(DTYPE, None)
    if MISSING_TEXT in attrs:
        values = values.astype(object)
        values[values == attrs.pop(MISSING_TEXT)] = np.nan
    if CATEGORIES in attrs:
        dtype = pd.CategoricalDtype(**json.loads(attrs.pop(CATEGORIES)))
    elif dtype == "str":  # pandas 2 takes this name for NumPy's text, which has no missing value
        dtype = pd.StringDtype(na_value=np.nan)
    if dtype is not None:
        dtype = pd.api.types.pandas_dtype(dtype)
        if dtype.kind in "Mm":
            del attrs["units"], attrs["_FillValue"]
        values = values.astype(dtype) if isinstance(dtype, np.dtype) else pd.array(values, dtype)
    return xr.Variable(variable.dims, values, _restored_attrs(attrs))


def _stored_attrs(owner: str, attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """Text and numbers stay. The rest becomes JSON, since netCDF takes [1] for 1 and has no True."""
    stored, as_json = dict(attrs), []
    for key, value in attrs.items():
        if isinstance(value, bool) or not isinstance(value, str | int | float | np.number):
            try:
                stored[key] = json.dumps(value, default=lambda array: array.tolist())
            except (AttributeError, TypeError) as error:
                raise DataError(
                    f"The attribute {key!r} of {owner} cannot be stored; make it text, a number or a list."
                ) from error
            as_json.append(key)
        elif isinstance(value, int) and abs(value) < 2**31:
            stored[key] = np.int32(value)  # R warns of every 64-bit attribute.
    return stored | ({JSON_ATTRS: json.dumps(as_json)} if as_json else {})


def _restored_attrs(stored: Mapping[str, Any]) -> dict[str, Any]:
    attrs = {key: value.item() if isinstance(value, np.number) else value for key, value in stored.items()}
    for key in json.loads(attrs.pop(JSON_ATTRS, "[]")):
        attrs[key] = json.loads(attrs[key])
    return attrs
