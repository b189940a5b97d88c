"""Plots of estimates with intervals: curves, marginal means and contrasts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from decisionstats.plots import style
from decisionstats.plots.style import axis_label, plain

MOST_OVERLAID = 4
MARKERS = "os^D"  # so that series can be told apart in grey
_INTERVAL = ["estimate", "conf_low", "conf_high"]


def padded_range(values: Any) -> tuple[float, float]:
    """Limits a little beyond the finite values."""
    finite = np.asarray(values)[np.isfinite(np.asarray(values))]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = 0.05 * (high - low) or 0.5
    return low - margin, high + margin


def write_in_row(ax: Axes, row: float, text: str) -> None:
    """Say why a row has no estimate."""
    ax.text(0.02, row, text, transform=ax.get_yaxis_transform(), va="center", color=style.GREY, fontsize=8)


def mark_no_effect(ax: Axes, is_ratio: bool, limits: tuple[float, float]) -> None:
    """Set up the horizontal axis with a line at 0, or for ratios a logarithmic one with a line at 1."""
    ax.axvline(1 if is_ratio else 0, color=style.GREY, linewidth=0.8)
    if is_ratio:
        ax.set_xscale("log")
        decades = np.ptp(np.log10(limits))
        steps = (1,) if decades > 2.5 else (1, 2, 5)
        ax.xaxis.set_major_locator(LogLocator(subs=steps) if decades > 0.9 else MaxNLocator(5))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(limits)


def _level_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _parts(table: pd.DataFrame, names: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each combination of these columns, with its label."""
    if not names:
        return [("", table)]
    parts = []
    for values, part in table.groupby(list(names), sort=False):
        words = [plain(f"{name} = {_level_text(value)}") for name, value in zip(names, values, strict=True)]
        parts.append((", ".join(words), part))
    return parts


def _draw_band(ax: Axes, table: pd.DataFrame, x: str, series: int, label: str) -> None:
    table, color = table.sort_values(x), style.color(series)
    ax.fill_between(
        table[x], table["conf_low"], table["conf_high"], color=color, alpha=style.BAND_ALPHA, linewidth=0
    )
    ax.plot(table[x], table["estimate"], color=color, label=label, marker="o" if len(table) < 3 else "")


def _draw_points(ax: Axes, table: pd.DataFrame, series: int, count: int, label: str, in_rows: bool) -> None:
    """One of `count` series of points with intervals, shifted so that none hides another."""
    places, color = np.arange(len(table)) + 0.18 * (series - (count - 1) / 2), style.color(series)
    (ax.hlines if in_rows else ax.vlines)(places, table["conf_low"], table["conf_high"], color=color)
    points = (table["estimate"], places) if in_rows else (places, table["estimate"])
    ax.plot(*points, MARKERS[series], color=color, markersize=5, label=label)
    for place in places[table["estimate"].isna()]:
        if in_rows:
            write_in_row(ax, place, "not estimable")
        else:
            where = ax.get_xaxis_transform()
            ax.text(
                place,
                0.03,
                "not estimable",
                transform=where,
                rotation=90,
                ha="center",
                color=color,
                fontsize=8,
            )


def plot_estimates(
    table: pd.DataFrame,
    x: str,
    by: Sequence[str],
    label: str,
    ax: Any,
    limits: tuple[float, float] | None,
    reference: float | None,
    is_curve: bool,
) -> Any:
    """Estimates along `x`: bands for a numeric curve, else points, in rows if the labels need the room.

    The first of `by` gives the colours if it has few levels, and the others give the panels.
    """
    levels = [_level_text(value) for value in table[x].unique()]
    is_band = table[x].dtype.kind in "fi" and (is_curve or len(levels) > 8)
    colours = by[:1] if by and table[by[0]].nunique() <= MOST_OVERLAID else []
    panels = _parts(table, by[len(colours) :])
    in_rows = not is_band and len(levels) * (2 + max(map(len, levels))) > (54 if len(panels) == 1 else 30)
    if len(panels) > 1:
        figure, axes = style.panels(ax, len(panels), (2.8, 0.8 + 0.25 * len(levels) if in_rows else 2.6))
    elif in_rows:
        axes = [style.row_panel(ax, levels)]
    else:
        axes = [style.one_panel(ax, (6.4, 4.0) if is_band else (4.8, 3.8))]
    marked = [] if reference is None else [reference]
    limits = limits or padded_range(np.append(table[_INTERVAL], marked))
    for panel, (title, rows) in zip(axes, panels, strict=True):
        for value in marked:
            (panel.axvline if in_rows else panel.axhline)(value, color=style.GREY, linewidth=0.8)
        series = _parts(rows, colours)
        for place, (name, part) in enumerate(series):
            if is_band:
                _draw_band(panel, part, x, place, name)
            else:
                _draw_points(panel, part, place, len(series), name, in_rows)
        if in_rows:
            style.row_panel(panel, levels)
        elif not is_band:
            panel.set_xticks(range(len(levels)), [plain(level) for level in levels])
            panel.set_xlim(-0.5, len(levels) - 0.5)
        (panel.set_xlim if in_rows else panel.set_ylim)(limits)
        if len(panels) > 1:
            panel.set_title(title.replace(", ", "\n"), fontsize=10)

    across, up = (axis_label(label), plain(x)) if in_rows else (plain(x), axis_label(label, 42))
    if len(panels) == 1:
        axes[0].set(xlabel=across, ylabel=up)
        if colours:
            style.legend_above(axes[0])
        return axes[0]
    figure.supxlabel(across, fontsize=10)
    figure.supylabel(up, fontsize=10, ma="center")
    if colours:
        entries = axes[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside upper center", ncols=MOST_OVERLAID, frameon=False, fontsize=9)
    return figure


def plot_contrasts(table: pd.DataFrame, by: Sequence[str], label: str, is_ratio: bool, ax: Any) -> Axes:
    """One row a contrast. Few levels of `by` share its row in colours; more get rows of their own."""
    series = _parts(table, by)
    names = list(series[0][1]["contrast"])
    if len(series) > MOST_OVERLAID:
        names = [f"{level}: {name}" for level, _ in series for name in names]
        series = [("", table)]
    ax = style.row_panel(ax, names)
    values = np.log(table[_INTERVAL].clip(1e-100, 1e100)) if is_ratio else table[_INTERVAL]
    limits = padded_range(np.append(values, 0))
    mark_no_effect(ax, is_ratio, tuple(np.exp(limits)) if is_ratio else limits)
    for place, (name, part) in enumerate(series):
        _draw_points(ax, part, place, len(series), name, in_rows=True)
    if len(series) > 1:
        style.legend_above(ax)
    ax.set(xlabel=axis_label(label), ylabel="Contrast")
    return ax
