"""Plots of groups compared by ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.plots.style import (
    BLACK,
    BLUE,
    GREY,
    NOT_PARETO,
    PARETO,
    axis_label,
    color,
    panels,
    plain,
    row_panel,
)

MAX_PANELS = 100


def plot_boxes(
    samples: Sequence[tuple[Floats, ...]],
    labels: Sequence[str],
    verdicts: Sequence[str],
    names: tuple[str, ...],
    response: str,
    reference: float | None,
    ax: Any,
) -> Figure | Axes:
    """A panel of box plots for each test, each on its own scale, with a line at any `reference`."""
    if len(samples) > MAX_PANELS:
        raise DataError(f'{len(samples):,} tests are too many panels to read; use plot(kind="effects").')
    width = max(2.4, 0.9 * len(names))
    size = (width, 2.4) if len(samples) > 1 else (max(4.8, width), 3.3)
    columns = max(1, round((12 if len(samples) <= 30 else 19) / width))
    hues = (PARETO, NOT_PARETO) if len(names) == 2 else [color(place) for place in range(len(names))]
    figure, axes = panels(ax, len(samples), size, columns)
    for panel, groups, label, verdict in zip(axes, samples, labels, verdicts, strict=True):
        drawn = panel.boxplot(
            list(groups),
            widths=0.6,
            patch_artist=True,
            medianprops={"color": BLACK, "linewidth": 1.5},
            flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY, "alpha": 0.6},
        )
        for box, hue in zip(drawn["boxes"], hues, strict=True):
            box.set_facecolor((hue, 0.7))
        ticks = [f"{plain(name)}\nn = {len(own):,}" for name, own in zip(names, groups, strict=True)]
        panel.set_xticks(range(1, len(names) + 1), ticks)
        if reference is not None:
            panel.axhline(reference, color=GREY, lw=1, ls="--")
        panel.set_title(f"{plain(label)}\n{verdict}", fontsize=10)
    for panel in axes[:: columns if ax is None else 1]:
        panel.set_ylabel(plain(response))
    return figure if len(axes) > 1 else axes[0]


def plot_effects(
    table: pd.DataFrame, column: str, reference: float, quantity: str, level: float, ax: Axes | None
) -> Axes:
    """Each test's estimate with its interval, against the `reference` of no difference."""
    ax = row_panel(ax, list(table.index))
    rows = np.arange(len(table))
    ax.axvline(reference, color=GREY, lw=1, ls="--")
    ax.hlines(rows, table["conf_low"], table["conf_high"], color=BLUE)
    ax.plot(table[column], rows, "o", color=BLUE, clip_on=False)
    for row in rows[table[column].isna()]:
        ax.text(reference, row, " not testable", color=GREY, fontsize=9, va="center")
    ax.set(xlabel=axis_label(f"{quantity} ({100 * level:g}% interval)", 60), ylabel=plain(table.index.name))
    return ax
