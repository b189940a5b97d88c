"""Bring a dataset of an earlier format up to the current one. No value changes, and none is dropped."""

import numpy as np
import xarray as xr

from decisionstats.dataset.schema import spare_name
from decisionstats.errors import Note

FRONT_DISTANCE_IN_FORMAT_1 = "squared distance to the Pareto front, smallest over the kernels"
PUBLISHED_LABELS = "Candelieri, Ponti and Archetti (2022)"


def from_format_1(ds: xr.Dataset) -> tuple[xr.Dataset, list[Note]]:
    """The label's `distance` becomes `front_distance`, and a study's own variables keep their meaning.

    The notes name each variable of the study's own whose name changed.
    """
    # As coordinates, these would now describe the task.
    ds = ds.reset_coords(
        [name for name in ("reach", "given", "option") if name in ds.coords.keys() - ds.dims]
    )
    has_front_distance = _is_front_distance(ds)
    needed = ["habit", "pareto_cell"] if "pareto" in ds else []
    if has_front_distance:
        needed.append("front_distance")
    names = {name: spare_name(name, ds.variables) for name in needed if name in ds.data_vars}
    notes = [
        Note(f"The study's own {name} is now {spare}, since labels use that name.", kind="renamed")
        for name, spare in names.items()
    ]
    ds = ds.rename_vars(names)
    if has_front_distance:
        ds = ds.rename_vars(distance="front_distance")
        # Labelling had moved the study's own distance out of the way.
        moved = ds["distance_original"].attrs.get("column", "") if "distance_original" in ds else ""
        if moved.strip().lower() == "distance":
            ds = ds.rename_vars(distance_original="distance")
            notes.append(
                Note(
                    "distance is the study's own column again, which this file calls distance_original. The "
                    "distance to the Pareto front is now front_distance.",
                    kind="renamed",
                )
            )
    return ds, notes


def _is_front_distance(ds: xr.Dataset) -> bool:
    if "distance" not in ds.data_vars or ds["distance"].dtype.kind != "f":
        return False
    distance = ds["distance"]
    if distance.attrs.get("long_name") == FRONT_DISTANCE_IN_FORMAT_1:
        return True
    if "location" not in ds and str(ds.attrs.get("source")).startswith(PUBLISHED_LABELS):
        return True
    # Labels that lost their attributes, or were read back from a table, are known by their values.
    by_kernel = [values for name, values in ds.items() if str(name).startswith("kernel_distance")]
    if not by_kernel or any(values.dtype.kind != "f" for values in by_kernel):
        return False
    smallest = xr.concat(
        [values.min("kernel", skipna=False) if "kernel" in values.dims else values for values in by_kernel],
        "each",
        coords="minimal",
    ).min("each", skipna=False)
    ours, theirs = xr.broadcast(smallest, distance)
    return bool(np.allclose(ours, theirs, rtol=1e-12, atol=0, equal_nan=True))
