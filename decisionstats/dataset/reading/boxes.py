"""The box in which each function is searched."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.functions import BENCHMARK_NAMES, benchmark
from decisionstats.dataset.reading.places import Ids
from decisionstats.dataset.reading.problems import Problems
from decisionstats.errors import Keyword, Message
from decisionstats.results import listed

Bounds: TypeAlias = ArrayLike | Mapping[Any, ArrayLike] | str | None

# A click on the edge may have been rounded to just beyond it, as in single precision. A share of the width.
EDGE_SLACK = 1e-6
_BY_FUNCTION = Keyword("bounds", {"easy": [(0, 1), (0, 1)], "hard": [(0, 9), (0, 9)]})
_FORMS = Message(
    "Give a lower and an upper bound for each axis, as in ",
    Keyword("bounds", [(0, 800), (0, 600)]),
    "; a box for each function, as in ",
    _BY_FUNCTION,
    "; or ",
    Keyword("bounds", "benchmark"),
    " for the ten named test functions.",
)


def by_function(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """The caller's settings under the functions' names, which are text and join several columns by "/"."""
    return {
        "/".join(map(str, key)) if isinstance(key, tuple) else str(key): setting
        for key, setting in settings.items()
    }


def given_boxes(bounds: Bounds, functions: list[str], axes: int, problems: Problems) -> Floats:
    """The caller's bounds as an array (function, axis, 2), with NaN where they are at fault."""
    boxes = np.full((len(functions), axes, 2), np.nan)
    if isinstance(bounds, str) and bounds == "benchmark":
        bounds = {
            name: benchmark(name.lower()).bounds for name in functions if name.lower() in BENCHMARK_NAMES
        }
        known = f" knows {', '.join(BENCHMARK_NAMES)}; give others a box each, as in "
        remedy = Message(Keyword("bounds", "benchmark"), known, _BY_FUNCTION, ".")
    else:
        remedy = Message("Add a box for each to ", Keyword("bounds"), ".")
    if bounds is None:
        problems.add("The locations have no bounds, and these are never guessed from the clicks. ", _FORMS)
    elif isinstance(bounds, Mapping):
        by_name = by_function(bounds)
        if missing := [name for name in functions if name not in by_name]:
            problems.add(
                f"There are no bounds for function {listed(map(repr, missing), len(missing))}. ", remedy
            )
        for position, name in enumerate(functions):
            if name in by_name:
                boxes[position] = _box(by_name[name], axes, f"The bounds of {name!r}", problems)
    else:
        boxes[:] = _box(bounds, axes, "The bounds", problems)
    return boxes


def _box(pairs: Any, axes: int, subject: str, problems: Problems) -> Floats | float:
    try:
        box = np.atleast_2d(np.asarray(pairs, dtype=float))
    except (TypeError, ValueError):
        box = np.empty(0)
    if box.shape != (axes, 2):
        problems.add(f"{subject}, {pairs!r}, are not a pair for each of the {axes} axes. ", _FORMS)
    elif not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
        problems.add(f"{subject}, {pairs!r}, must be finite, with each lower bound below its upper. ", _FORMS)
    else:
        return box
    return np.nan


def boxes_in_table(lower: Floats, upper: Floats, functions: Ids, problems: Problems) -> Floats:
    """Bounds from columns such as lower_x and upper_x, as an array (function, axis, 2)."""
    rows = np.stack([lower, upper], axis=-1)
    boxes = np.full((len(functions.names) + 1, *rows.shape[1:]), np.nan)
    boxes[functions.codes[::-1]] = rows[::-1]
    wrong = (rows != boxes[functions.codes]).any(axis=(1, 2)) | (lower >= upper).any(axis=1)
    problems.add_rows(
        wrong & (functions.codes >= 0),
        "The bounds are missing, out of order or not those of the function's first row",
        Message("Give each function one box, or pass ", Keyword("bounds"), "."),
    )
    return boxes[:-1]


def check_inside(
    locations: Floats, boxes: Floats, functions: Ids, cells: pd.DataFrame, problems: Problems
) -> None:
    """Report the locations that lie outside their function's box."""
    if not functions.names:
        return
    for axis, (name, column) in enumerate(cells.items()):
        lower, upper = boxes[:, axis, 0], boxes[:, axis, 1]
        slack = EDGE_SLACK * (upper - lower)
        values = locations[:, axis]
        if lower.max() <= values.min() and values.max() <= upper.min():
            continue
        outside = (values < (lower - slack)[functions.codes]) | (values > (upper + slack)[functions.codes])
        outside &= functions.codes >= 0
        if outside.any():
            first = functions.codes[outside.argmax()]
            problems.add_rows(
                outside,
                f"Column {name!r} lies outside the bounds",
                Message(
                    f"The first of these must lie in [{lower[first]:g}, {upper[first]:g}]. Correct the "
                    "values, or give the task's true bounds, in the order of ",
                    Keyword("location"),
                    ".",
                ),
                column,
            )
