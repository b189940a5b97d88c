"""Each function's box and candidates, from what the dataset says of its task."""

import math
from typing import Any

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.candidates import (
    MOST_AXES_WITH_REACH,
    PER_AXIS,
    Candidates,
    Field,
    board_candidates,
    candidate_count,
    field_candidates,
    listed_candidates,
)
from decisionstats.dataset.reading.boxes import EDGE_SLACK
from decisionstats.dataset.schema import bounds_of, per_function, with_all_dims
from decisionstats.dataset.task import fields_of, reach_of
from decisionstats.errors import DataError

MOST_CANDIDATES = 100_000
# How a dataset records that boards were labelled on their tiles.
ON_TILES = "tiles"


def search_fields(ds: xr.Dataset, candidates: Any = None) -> list[Field]:
    """One field for each function; functions with the same box share theirs.

    `candidates` is as in `label_pareto`. Given any, a board counts as a continuous field within its bounds.
    """
    if candidates is None:
        lower, upper, tiles = fields_of(ds)
    else:
        lower, upper = (bound.to_numpy().astype(float) for bound in bounds_of(with_all_dims(ds)))
        tiles = np.zeros(lower.shape, np.int64)
    boxes, box_of = np.unique(np.stack([lower, upper, tiles], axis=1), axis=0, return_inverse=True)
    reach = reach_of(ds)
    candidates = PER_AXIS if candidates is None else candidates
    fields = [_field(low, high, counts, reach, candidates) for low, high, counts in boxes]
    return [fields[box] for box in box_of.ravel()]


def _field(lower: Floats, upper: Floats, tiles: Floats, reach: float, candidates: Any) -> Field:
    # An empty or missing box holds nothing: a click in it is refused later, by name.
    widths = np.where(upper > lower, upper - lower, np.nan)
    unit_reach = None if math.isinf(reach) or np.isnan(widths).any() else reach / widths
    if (tiles > 0).all():
        counts = tiles.astype(np.int64)
        return Field(lower, widths, board_candidates(counts, unit_reach), counts)
    if isinstance(candidates, int | np.integer):
        return Field(lower, widths, _grid(len(lower), int(candidates), unit_reach))
    listed = _listed_points(candidates, len(lower))
    unit = (listed - lower) / widths
    if (outside := is_outside(unit)).any():
        raise DataError(
            f"The candidate {listed[outside.argmax()].tolist()} lies outside the bounds of a function. List "
            "candidates in the task's own units, and label functions with different boxes separately."
        )
    return Field(lower, widths, listed_candidates(unit.T, unit_reach))


def is_outside(unit: Floats) -> np.ndarray:
    """Whether each (…, axis) point lies beyond the unit box, or is missing."""
    return np.asarray(~((unit >= -EDGE_SLACK) & (unit <= 1 + EDGE_SLACK)).all(axis=-1))


def _grid(axes: int, per_axis: int, reach: Floats | None) -> Candidates:
    _require_few(candidate_count(axes, per_axis))
    if reach is not None and axes > MOST_AXES_WITH_REACH:
        raise DataError(
            f"A reach on a continuous field works for at most {MOST_AXES_WITH_REACH} axes, and the task has "
            f"{axes}. List the candidates."
        )
    return field_candidates(axes, per_axis, reach)


def _listed_points(candidates: Any, axes: int) -> Floats:
    remedy = f"give candidates as a number of cells an axis, or as rows of {axes} finite coordinates"
    try:
        points = np.asarray(candidates, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"The candidates are not numbers; {remedy}.") from error
    points = points[:, None] if points.ndim == 1 and axes == 1 else points
    if points.ndim != 2 or points.shape[1] != axes or len(points) < 2 or not np.isfinite(points).all():
        raise DataError(f"Candidates of shape {points.shape} cannot be used; {remedy}, at least two.")
    _require_few(len(points))
    return points


def _require_few(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise DataError(
            f"{count:,} candidates are more than the limit of {MOST_CANDIDATES:,}. Use fewer: a number "
            f"counts the cells along each axis, so the usual {PER_AXIS} gives {PER_AXIS**2} on two axes."
        )


def describe_task(ds: xr.Dataset) -> str:
    """What the labels took from the task, such as "A board of 8 × 8 tiles."; empty for a plain field."""
    sentences = []
    if "tiles" in ds:
        tiles = per_function(with_all_dims(ds), "tiles").fillna(0).to_numpy().astype(int)
        boards = np.unique(tiles[(tiles > 0).all(axis=1)], axis=0)
        if len(boards) and str(ds.attrs.get("pareto_candidates")) == ON_TILES:
            sizes = ", ".join(" × ".join(map(str, board)) for board in boards)
            sentences.append(f"The clicks lie on a board ({sizes}), so its tiles are the candidates.")
    if math.isfinite(reach := reach_of(ds)):
        sentences.append(f"Only places within {reach:g} of the previous click are candidates.")
    return " ".join(sentences)
