"""Plots for a web page. They are drawn at a phone's width, with text that the browser sets."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from decisionstats.plots import style

INCHES = 3.5, 2.7
MOST_MARKED_POINTS = 30
MOST_BANDS = 4
# A fixed salt makes the same plot the same text.
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "decisionstats", "font.size": 9}


def as_svg(draw: Callable[[Axes], Any]) -> str:
    """What `draw` puts on the axes, as an <svg> element. No window opens."""
    text = io.StringIO()
    with matplotlib.style.context(["default", SETTINGS]):
        figure = Figure(INCHES, layout="constrained")
        ax = style.one_panel(figure.add_subplot())
        draw(ax)
        if ax.get_legend():
            style.legend_above(ax, columns=1)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    # Every plot has the same names for its groups, and a page may hold a name only once.
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def line_style(index: int) -> tuple[str, bool]:
    """The colour of the index-th curve, and whether it is dashed since the colours have run out."""
    return style.color(index), index >= len(style.PALETTE)


def draw_curves(
    ax: Axes, curves: Sequence[pd.DataFrame], x_label: str, y_label: str, null: float | None = None
) -> None:
    """Each table's `estimate` over `x`, with a band from `conf_low` to `conf_high` if it has these.

    The page writes the legend, where names in any script and of any length can wrap.
    """
    for index, curve in enumerate(curves):
        color, is_dashed = line_style(index)
        marker = "o" if len(curve) <= MOST_MARKED_POINTS else ""
        line = "--" if is_dashed else "-"
        ax.plot(curve["x"], curve["estimate"], line, color=color, marker=marker, markersize=2.5, lw=1.3)
    if null is not None:
        ax.axhline(null, color=style.GREY, linewidth=0.8, zorder=0)
    low, high = ax.get_ylim()
    for index, curve in enumerate(curves):
        if "conf_low" in curve and len(curves) <= MOST_BANDS:
            band = curve["x"], curve["conf_low"], curve["conf_high"]
            ax.fill_between(*band, color=style.color(index), alpha=style.BAND_ALPHA, linewidth=0)
    # The band of a click that only two players reached must not flatten the curves.
    ax.set_ylim(*np.clip(ax.get_ylim(), low - (high - low), high + (high - low)))
    ax.set(xlabel=x_label, ylabel=y_label)
    if all(curve["x"].dtype.kind == "i" for curve in curves):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
