"""Missing text in stores that xarray writes itself, such as Zarr."""

import xarray as xr

MISSING_MARKER = "<missing text>"


def mark_missing_text(ds: xr.Dataset) -> xr.Dataset:
    """Tell xarray, in place, how to store this dataset's missing text, which would come back as ""."""
    for name, variable in ds.variables.items():
        if variable.dtype == object and name not in ds.dims and "missing_value" not in variable.attrs:
            variable.encoding["missing_value"] = MISSING_MARKER
    return ds
