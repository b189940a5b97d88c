"""The one visual style. It is set on each axes, so matplotlib's global settings stay as they are."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from decisionstats.errors import DataError

# The report takes its colours from here, and must not wait for matplotlib.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, BLACK = "#CC79A7", "#56B4E9", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, BLACK)
GREY, LIGHT_GREY = "#777777", "#DDDDDD"
PARETO, NOT_PARETO = BLUE, ORANGE
COLORMAP = "viridis"
BAND_ALPHA = 0.2
LONGEST_LABEL = 40
MOST_MARKED_POINTS = 30
LINE_STYLES = ("-", "--", ":", "-.")
GOLDEN_RATIO = (5**0.5 - 1) / 2


def color(index: int) -> str:
    """The colour of the index-th series."""
    return PALETTE[index % len(PALETTE)]


def line_style(index: int) -> str:
    """The dashes of the index-th series, which change each time that the colours run out."""
    return LINE_STYLES[index // len(PALETTE) % len(LINE_STYLES)]


def jitter(count: int) -> np.ndarray:
    """Offsets from −0.5 to 0.5 that spread dots evenly, the same at every drawing."""
    return np.arange(count) * GOLDEN_RATIO % 1 - 0.5


def plain(text: object) -> str:
    """Users' text, made safe to draw: `$` starts no mathematics, and a leading `_` hides no legend entry."""
    label = str(text)
    if len(label) > LONGEST_LABEL:
        half = LONGEST_LABEL // 2
        label = f"{label[:half]}…{label[1 - half :]}"
    label = label.replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def axis_label(text: str, width: int = 70) -> str:
    """A label with users' names in it, made safe and wrapped."""
    safe = " ".join(plain(word).strip() for word in text.split())
    return textwrap.fill(safe.replace("% interval", "%\N{NO-BREAK SPACE}interval"), width)


def _new_figure(size: tuple[float, float]) -> Figure:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def _styled(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def one_panel(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The caller's axes, or new ones, in the package's style."""
    return _styled(_new_figure(size).add_subplot() if ax is None else ax)


def row_panel(ax: Axes | None, labels: Sequence[object], width: float = 6.4) -> Axes:
    """Axes with one labelled row an item, the first on top at y = 0, tall enough to read them all."""
    ax = one_panel(ax, (width, min(60.0, 1.6 + 0.28 * len(labels))))
    ax.set_yticks(range(len(labels)), [plain(label) for label in labels])
    ax.set_ylim(len(labels) - 0.5, -0.5)
    return ax


def panels(
    ax: Axes | Sequence[Axes] | None, count: int, size: tuple[float, float] = (2.4, 2.1), columns: int = 5
) -> tuple[Figure, list[Axes]]:
    """The caller's `count` axes, or a new grid of panels of that size each, with their figure."""
    if ax is None:
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        whole = (max(4.8, size[0] * columns), size[1] * rows + 0.7)
        figure = _new_figure(whole)
        return figure, [_styled(figure.add_subplot(rows, columns, place + 1)) for place in range(count)]
    given = list(np.ravel(np.array(ax, dtype=object)))
    if len(given) < count:
        raise DataError(f"This plot has {count} panels: pass that many axes as ax, or leave ax out.")
    return cast("Figure", given[0].figure), [_styled(one) for one in given[:count]]


def legend_above(ax: Axes, columns: int = 4) -> None:
    """A legend over the axes, where it hides no data."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9)
