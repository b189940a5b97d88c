"""Best-so-far curves of simulated searchers."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from decisionstats.plots.style import BAND_ALPHA, color, legend_above, line_style, one_panel, panels, plain


def plot_curves(curves: pd.DataFrame, band: str, ax: Any) -> Axes | Figure:
    """Each agent's mean, shaded from conf_low to conf_high, in one panel a function."""
    by_function = list(curves.groupby("function", observed=True))
    y_label = f"Best score so far (mean, {band})"
    if len(by_function) == 1:
        ax = one_panel(ax)
        _draw(ax, by_function[0][1])
        ax.set(xlabel=f"Decision on {plain(by_function[0][0])}", ylabel=y_label)
        legend_above(ax)
        return ax
    figure, axes = panels(ax, len(by_function), size=(2.6, 2.5))
    for panel, (function, rows) in zip(axes, by_function, strict=True):
        _draw(panel, rows)
        panel.set_title(plain(function), fontsize=10)
    figure.supxlabel("Decision", fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _draw(ax: Axes, rows: pd.DataFrame) -> None:
    # The shared starts say nothing of the agents, and their poor scores would flatten the rest.
    differs = rows.groupby("iteration")["estimate"].nunique() > 1
    rows = rows[rows["iteration"] >= differs.idxmax() - 1]
    for index, (agent, curve) in enumerate(rows.groupby("agent", observed=True)):
        x, style = curve["iteration"], line_style(index)
        ax.fill_between(
            x, curve["conf_low"], curve["conf_high"], color=color(index), alpha=BAND_ALPHA, linewidth=0
        )
        ax.plot(x, curve["estimate"], style, color=color(index), label=plain(agent))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
