"""Decision maps, the clusters behind them, and their stability."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from decisionstats._numerics.arrays import Floats
from decisionstats.plots import style
from decisionstats.results import counted


def plot_map(
    curve: pd.DataFrame, histogram: tuple[Floats, Floats], variable: str, band: pd.DataFrame | None, ax: Any
) -> Axes:
    """The density over a histogram of the decisions."""
    ax = style.one_panel(ax)
    ax.stairs(*histogram, fill=True, color=style.LIGHT_GREY, label="decisions")
    ax.plot(curve["x"], curve["density"], color=style.BLUE, label="decision map")
    if band is not None:
        level = f"{100 * band.attrs['level']:g}% " if "level" in band.attrs else ""
        limits = band["x"], band["conf_low"], band["conf_high"]
        ax.fill_between(*limits, color=style.BLUE, alpha=style.BAND_ALPHA, lw=0, label=f"{level}band")
    _share_axis(ax, variable, "density")
    style.legend_above(ax)
    return ax


def plot_clusters(
    needed: pd.Series,
    chosen: float,
    values: pd.DataFrame,
    grid: Floats,
    bells: Floats,
    variable: str,
    owner: object,
    ax: Axes | Sequence[Axes] | None,
) -> Figure:
    """The tolerance curve with its chosen point, beside the values and each cluster's bell."""
    figure, (left, right, *_) = style.panels(ax, 2, size=(4.4, 3.0))
    left.plot(needed.index, needed, "o-", color=style.BLACK, markersize=3, lw=1)
    label = f"{style.plain(owner)}: {counted(len(bells), 'cluster')} at tolerance {chosen:g}"
    left.plot(chosen, needed[chosen], "o", color=style.VERMILION, mfc="none", ms=11, mew=1.5, label=label)
    left.set(xlabel="tolerance", ylabel="clusters needed", ylim=(0, 1.1 * needed.max() + 0.3))
    left.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend_above(left)

    for number, cluster in values.groupby("cluster"):
        color = style.color(number)
        right.plot(grid, bells[number], "--" if len(cluster) == 1 else "-", color=color, lw=1.2)
        right.vlines(cluster["value"], 0, cluster["count"], color=color, lw=2.5, alpha=0.5)
    right.plot([], [], "--", color=style.GREY, lw=1.2, label="one value")
    right.plot([], [], "-", color=style.GREY, lw=1.2, label="several values")
    right.plot([], [], "|", color=style.GREY, mew=2.5, ms=9, alpha=0.5, label="decisions")
    right.yaxis.set_major_locator(MaxNLocator(integer=True))
    _share_axis(right, variable, "decisions")
    style.legend_above(right)
    return figure


def plot_stability(table: pd.DataFrame, tolerance: float, ax: Any) -> Axes:
    """Mean α ± SD by size, against the full map and between disjoint groups."""
    ax = style.one_panel(ax)
    series = (("alpha_disjoint", "between disjoint groups"), ("alpha", "against the full map"))
    for (column, label), color, marker in zip(series, (style.ORANGE, style.BLUE), "so", strict=True):
        rows = table.dropna(subset=column)
        if len(rows):
            points = rows["size"], rows[column], rows[f"{column}_sd"].fillna(0)
            ax.errorbar(*points, marker=marker, color=color, ms=4, capsize=2, elinewidth=0.8, label=label)
    ax.axhline(tolerance, color=style.GREY, ls=":", label=f"tolerance {tolerance:g}")
    if table["size"].max() > 20 * table["size"].min():
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 10]))
    ax.set(xlabel="people in the sub-group", ylabel="α (mean ± SD over draws)", ylim=(0, None))
    style.legend_above(ax)
    return ax


def plot_subgroups(
    grid: Floats, full: Floats, examples: Mapping[int, Floats], variable: str, ax: Any
) -> Figure:
    """Sub-groups' maps over the full map: a row for each size and a column for each draw."""
    columns = len(next(iter(examples.values())))
    figure, axes = style.panels(ax, len(examples) * columns, size=(2.4, 1.6), columns=columns)
    maps = ((size, curve) for size, curves in examples.items() for curve in curves)
    for place, (panel, (size, curve)) in enumerate(zip(axes, maps, strict=True)):
        panel.fill_between(grid, full, color=style.LIGHT_GREY, lw=0, label="full map")
        panel.plot(grid, curve, color=style.BLUE, lw=1, label="sub-group")
        panel.set(xlim=(0, 1), ylim=(0, 1.05), xticks=[0, 0.5, 1], yticks=[0, 1])
        if place % columns == 0:
            panel.set_ylabel(f"{counted(size, 'person', 'people')}\nφ / max φ")
        if place >= len(axes) - columns:
            panel.set_xlabel(style.plain(variable))
    axes[0].legend(loc="lower left", bbox_to_anchor=(-0.05, 1), ncols=2, frameon=False, fontsize=8)
    return figure


def plot_comparison(grid: Floats, densities: Mapping[Any, Floats], variable: str, by: str, ax: Any) -> Axes:
    """Each group's density."""
    ax = style.one_panel(ax, (7.4, max(4.0, 0.8 + 0.22 * len(densities))))
    for place, (label, density) in enumerate(densities.items()):
        name = ", ".join(map(str, label)) if isinstance(label, tuple) else label
        dashes = style.line_style(place)
        ax.plot(grid, density, dashes, color=style.color(place), lw=1.3, label=style.plain(name))
    _share_axis(ax, variable, "density")
    ax.legend(title=style.plain(by), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax


def _share_axis(ax: Axes, variable: str, ylabel: str) -> None:
    # The margin keeps peaks at 0 and 1 clear of the frame.
    ax.set(xlim=(-0.01, 1.01), ylim=(0, None), xlabel=style.plain(variable), ylabel=ylabel)
