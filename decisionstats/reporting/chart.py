"""Curves with bands, laid out for the page's template to write as SVG.

matplotlib would add 0.7 s to every report, and on a new machine the search for fonts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.plots.style import MOST_MARKED_POINTS, PALETTE, color

# In pixels at a phone's width. page.html has the same frame.
WIDTH, TOP, BOTTOM = 340, 8, 212
RIGHT_MARGIN, TITLE_WIDTH, CHARACTER_WIDTH = 14, 28, 7.5
PADDING = 0.05
MOST_TICKS = 6
MOST_BANDS = 4


class Axis(NamedTuple):
    """Maps the values from `low` to `high` onto the pixels from `start` to `stop`."""

    low: float
    high: float
    start: float
    stop: float

    def pixels(self, values: Floats | float) -> Floats:
        share = (np.asarray(values) - self.low) / (self.high - self.low)
        return (self.start + share * (self.stop - self.start)).round(1)


class Line(NamedTuple):
    """`path` and `band` are SVG paths, and `dots` the points to mark."""

    name: str
    color: str
    is_dashed: bool
    path: str
    band: str
    dots: list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Everything in pixels. A tick is a place and its label; `backdrop` is the path of a histogram."""

    labels: tuple[str, str]
    left: float
    right: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]
    null: float | None
    backdrop: str


def lay_out(
    curves: Sequence[tuple[str, pd.DataFrame]],
    x: str,
    labels: tuple[str, str],
    null: float | None = None,
    histogram: tuple[Floats, Floats] | None = None,
    is_log: bool = False,
) -> Chart:
    """Each named table's `estimate` over `x`, with a band from `conf_low` to `conf_high` if it has these.

    `null` is the height of a reference line, and `histogram` has heights and edges. `is_log` is for `x`.
    """
    tables = [
        table.sort_values(x).reindex(columns=[x, "estimate", "conf_low", "conf_high"]) for _, table in curves
    ]
    values = [table.to_numpy(float, copy=True).T for table in tables]
    for own in values:
        if is_log:
            own[0] = np.log10(own[0])
        if len(curves) > MOST_BANDS:
            own[2:] = np.nan
    places, estimates, *limits = np.hstack(values)
    heights, edges = histogram or (np.empty(0), np.empty(0))
    shown = np.concatenate([estimates, heights, [] if null is None else [null], [0] if histogram else []])
    # A typical band is shown whole, but that of a click that only two players reached must not flatten
    # the curves.
    low, high = _padded(shown)
    widths = (limits[1] - limits[0])[np.isfinite(limits).all(axis=0)]
    room = max(high - low, np.median(widths) if widths.size else 0)
    bands = np.clip(np.concatenate(limits), low - room, high + room)
    up = Axis(*_padded(np.append(shown, bands)), BOTTOM, TOP)
    y_ticks = _labelled(up, _round_numbers(up, is_whole=False))

    left = TITLE_WIDTH + CHARACTER_WIDTH * max(len(label) for _, label in y_ticks)
    across = Axis(*_padded(np.append(places, edges)), left, WIDTH - RIGHT_MARGIN)
    if is_log:
        powers = range(math.floor(across.low), math.ceil(across.high))
        sizes = [digit * 10.0**power for power in powers for digit in (1, 3)]
        sizes = [size for size in sizes if across.low <= math.log10(size) <= across.high]
        x_ticks = [(float(across.pixels(math.log10(size))), f"{size:,g}") for size in sizes]
    else:
        x_ticks = _labelled(across, _round_numbers(across, tables[0][x].dtype.kind == "i"))

    lines = [
        _line(name, index, across.pixels(own[0]), *up.pixels(own[1:]))
        for index, ((name, _), own) in enumerate(zip(curves, values, strict=True))
    ]
    backdrop = ""
    if histogram:
        backdrop = _path(across.pixels(edges.repeat(2)), up.pixels(np.pad(heights.repeat(2), 1)))
    level = None if null is None else float(up.pixels(null))
    return Chart(labels, across.start, across.stop, x_ticks, y_ticks, lines, level, backdrop)


def _padded(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    is_constant = math.isclose(low, high, rel_tol=1e-12)
    margin = PADDING * ((abs(low) or 1) if is_constant else high - low)
    return low - margin, high + margin


def _round_numbers(axis: Axis, is_whole: bool) -> Floats:
    """The multiples of 1, 2 or 5 times a power of ten that lie on the axis."""
    least = max((axis.high - axis.low) / MOST_TICKS, 1 if is_whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
    return step * np.arange(math.ceil(axis.low / step), math.floor(axis.high / step) + 1, dtype=float)


def _labelled(axis: Axis, ticks: Floats) -> list[tuple[float, str]]:
    """With enough digits to tell the ticks apart."""
    size = max(abs(axis.low), abs(axis.high))
    digits = max(6, 2 + math.ceil(math.log10(size / (axis.high - axis.low))))
    return [(float(axis.pixels(tick)), f"{tick:,.{digits}g}".replace("-", "−")) for tick in ticks]


def _line(name: str, index: int, x: Floats, y: Floats, low: Floats, high: Floats) -> Line:
    """A missing value leaves a gap. Lines are dashed once the colours have run out."""
    path = "".join(_path(x[run], y[run]) for run in _finite_runs(y))
    band = "".join(
        _path(np.append(x[run], x[run][::-1]), np.append(low[run], high[run][::-1]))
        for run in _finite_runs(high - low)
    )
    dots = np.column_stack([x, y])[np.isfinite(y)].tolist() if len(x) <= MOST_MARKED_POINTS else []
    return Line(name, color(index), index >= len(PALETTE), path, band, dots)


def _finite_runs(values: Floats) -> list[slice]:
    return np.ma.clump_unmasked(np.ma.masked_invalid(values))


def _path(x: Floats, y: Floats) -> str:
    return "M" + " ".join(f"{across:g},{up:g}" for across, up in zip(x, y, strict=True))
