"""Plots of two groups compared by ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.plots.style import BLACK, BLUE, GREY, NOT_PARETO, PARETO, panels, plain, row_panel

MAX_PANELS = 100


def plot_boxes(
    samples: Sequence[tuple[Floats, Floats]],
    labels: Sequence[str],
    verdicts: Sequence[str],
    names: tuple[str, str],
    response: str,
    ax: Any,
) -> Figure | Axes:
    """A panel of two box plots for each test, each on its own scale."""
    if len(samples) > MAX_PANELS:
        raise DataError(f'{len(samples):,} tests are too many panels to read; use plot(kind="effects").')
    size = (2.4, 2.4) if len(samples) > 1 else (4.8, 3.3)
    columns = 5 if len(samples) <= 30 else 8
    figure, axes = panels(ax, len(samples), size, columns)
    for panel, pair, label, verdict in zip(axes, samples, labels, verdicts, strict=True):
        drawn = panel.boxplot(
            list(pair),
            widths=0.6,
            patch_artist=True,
            medianprops={"color": BLACK, "linewidth": 1.5},
            flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY, "alpha": 0.6},
        )
        for box, hue in zip(drawn["boxes"], (PARETO, NOT_PARETO), strict=True):
            box.set_facecolor((hue, 0.7))
        panel.set_xticks(
            [1, 2], [f"{plain(name)}\nn = {len(own):,}" for name, own in zip(names, pair, strict=True)]
        )
        panel.set_title(f"{plain(label)}\n{verdict}", fontsize=10)
    for panel in axes[:: columns if ax is None else 1]:
        panel.set_ylabel(plain(response))
    return figure if len(axes) > 1 else axes[0]


def plot_effects(table: pd.DataFrame, group: str, response: str, level: float, ax: Axes | None) -> Axes:
    """Each test's superiority with its interval, against the 1/2 of no difference."""
    ax = row_panel(ax, list(table.index))
    rows = np.arange(len(table))
    ax.axvline(0.5, color=GREY, lw=1, ls="--")
    ax.hlines(rows, table["conf_low"], table["conf_high"], color=BLUE)
    ax.plot(table["superiority"], rows, "o", color=BLUE, clip_on=False)
    for row in rows[table["superiority"].isna()]:
        ax.text(0.51, row, "not testable", color=GREY, fontsize=9, va="center")
    ax.set(
        xlim=(0, 1),
        xlabel=f"chance that {plain(group)} has the higher {plain(response)} ({100 * level:g}% interval)",
        ylabel=plain(table.index.name),
    )
    return ax
