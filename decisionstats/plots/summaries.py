"""Means over players: curves over a number, and each player's dot for groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from decisionstats.errors import DataError
from decisionstats.plots.style import (
    BAND_ALPHA,
    BLACK,
    MOST_MARKED_POINTS,
    PALETTE,
    color,
    jitter,
    one_panel,
    panels,
    plain,
)
from decisionstats.results import format_number

MOST_PANELS = 60
MOST_GROUPS = 200


def plot_means(
    table: pd.DataFrame, terms: tuple[str, ...], dots: pd.DataFrame, response: str, level: float, ax: Any
) -> Axes | Figure:
    """`table` has one row a cell, and `dots` the `cell` and `value` of each player's own mean."""
    sizes = {term: table[term].nunique() for term in terms}
    # A number with two values, such as a group coded 0 and 1, makes no curve.
    numbers = [term for term in terms if table[term].dtype.kind in "if" and sizes[term] > 2]
    x = max(numbers, key=sizes.__getitem__) if numbers else next(iter(terms), None)
    hue = next((term for term in terms if term != x and sizes[term] <= len(PALETTE)), None)
    split_by = [term for term in terms if term not in (x, hue)]
    parts = list(table.groupby(split_by, observed=True)) if split_by else [((), table)]
    if len(parts) > MOST_PANELS or (x and not numbers and sizes[x] > MOST_GROUPS):
        raise DataError(
            f"A plot holds up to {MOST_PANELS} panels of {MOST_GROUPS} groups. Select fewer, or use tidy()."
        )
    series = _places(table, hue)
    if split_by:
        figure, axes = panels(ax, len(parts), size=(2.8, 2.5), columns=3 if len(parts) in (6, 9) else 5)
    else:
        groups = sizes[x] * len(series.labels) if x and not numbers else 0
        axes = [one_panel(ax, (min(40, max(6.4, 0.28 * groups)), 4.0))]
    for panel, (levels, rows) in zip(axes, parts, strict=True):
        if x and numbers:
            _draw_curves(panel, rows, x, series)
        else:
            _draw_groups(panel, rows, _places(table, x), series, dots)
        if split_by:
            named = (_titled(term, value) for term, value in zip(split_by, levels, strict=True))
            panel.set_title(", ".join(named), fontsize=10)

    y_label = f"{plain(response)}\n(mean over players, {100 * level:g}% interval)"
    handles = [axes[0].plot([], [], "o-", color=color(index))[0] for index in range(len(series.labels))]
    legend: dict[str, Any] = {"title": plain(hue), "ncols": 4, "frameon": False, "fontsize": 9}
    legend |= {"handles": handles, "labels": list(series.labels)}
    if not split_by:
        axes[0].set(xlabel=plain(x or ""), ylabel=y_label)
        if hue:
            axes[0].legend(loc="lower left", bbox_to_anchor=(0, 1), alignment="left", **legend)
        return axes[0]
    if "function" not in split_by:  # each function has a scale of its own
        limits = np.array([panel.get_ylim() for panel in axes])
        for panel in axes:
            panel.set_ylim(limits.min(), limits.max())
    figure.supxlabel(plain(x), fontsize=10)
    figure.supylabel(y_label, fontsize=10, ma="center")
    if hue:
        figure.legend(loc="outside upper center", **legend)
    return figure


def _shown(value: Any) -> str:
    return format_number(value) if isinstance(value, float) else plain(value)


def _titled(term: str, value: Any) -> str:
    is_telling = isinstance(value, str) and value not in ("TRUE", "FALSE") and not value.isdigit()
    return _shown(value) if is_telling else f"{plain(term)} = {_shown(value)}"


class _Places(NamedTuple):
    """Each cell's position among a term's values, and their labels."""

    codes: np.ndarray
    labels: list[str]


def _places(table: pd.DataFrame, term: str | None) -> _Places:
    if term is None:
        return _Places(np.zeros(len(table), int), [""])
    codes, values = pd.factorize(table[term], sort=True)
    return _Places(codes, [_shown(value) for value in values])


def _draw_curves(ax: Axes, rows: pd.DataFrame, x: str, series: _Places) -> None:
    for index in np.unique(series.codes[rows.index]):
        curve = rows[series.codes[rows.index] == index].sort_values(x)
        marker = "o" if len(curve) <= MOST_MARKED_POINTS else ""
        band = curve[x], curve["conf_low"], curve["conf_high"]
        ax.fill_between(*band, color=color(index), alpha=BAND_ALPHA, linewidth=0)
        ax.plot(curve[x], curve["estimate"], marker=marker, markersize=3, color=color(index))
    if rows[x].dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _draw_groups(ax: Axes, rows: pd.DataFrame, groups: _Places, series: _Places, dots: pd.DataFrame) -> None:
    width = 0.8 / len(series.labels)
    centres = groups.codes + width * (series.codes - (len(series.labels) - 1) / 2)
    own = dots[dots["cell"].isin(rows.index)]
    cell = own["cell"].to_numpy()
    ax.scatter(
        centres[cell] + 0.55 * width * jitter(len(own)),
        own["value"],
        s=14,
        color=np.array(PALETTE)[series.codes[cell]],
        alpha=float(np.clip(6 / np.sqrt(rows["n_users"].max()), 0.05, 0.6)),
        linewidths=0,
        rasterized=len(own) > 10_000,
    )
    at = centres[rows.index]
    ax.vlines(at, rows["conf_low"], rows["conf_high"], BLACK, linewidth=1.6)
    ax.plot(
        at, rows["estimate"], "o", color=BLACK, markerfacecolor="white", markeredgewidth=1.6, markersize=6
    )
    is_crowded = len(groups.labels) * max(map(len, groups.labels)) > 8 * ax.bbox.width / ax.figure.dpi
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(groups.labels)), groups.labels, **slant)
    ax.set_xlim(-0.6, len(groups.labels) - 0.4)
