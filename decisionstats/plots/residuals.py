"""The checks on a regression's residuals and group effects, in one figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats.plots import style
from decisionstats.plots.style import axis_label, plain

MOST_POINTS = 4_000
MOST_EFFECTS = 4
BINS = 12


def _some_ranks(count: int) -> Any:
    """Evenly spaced ranks, with all of both tails."""
    tail = np.arange(min(count, 100))
    return np.unique(
        np.concatenate([tail, count - 1 - tail, np.linspace(0, count - 1, MOST_POINTS).astype(int)])
    )


def _draw_against_predictions(ax: Axes, predicted: Floats, residuals: Floats) -> None:
    shown = np.argsort(residuals)[_some_ranks(len(residuals))]
    opacity = float(np.clip(300 / len(shown), 0.15, 0.7))
    ax.scatter(
        predicted[shown], residuals[shown], 7, style.GREY, alpha=opacity, linewidths=0, rasterized=True
    )
    edges = np.quantile(predicted, np.linspace(0, 1, min(BINS, max(2, len(predicted) // 30)) + 1)[1:-1])
    bins = pd.DataFrame({"predicted": predicted, "residual": residuals}).groupby(
        np.searchsorted(edges, predicted)
    )
    for share in (0.1, 0.5, 0.9):
        ax.axhline(special.ndtri(share), color=style.BLACK, linewidth=0.8, linestyle="--")
        ax.plot(bins["predicted"].median(), bins["residual"].quantile(share), ".-", color=style.BLUE)
    ax.set_title("10%, 50% and 90% of residuals", fontsize=10)


def _draw_against_normal(ax: Axes, values: Floats, sd: float) -> None:
    ranks = _some_ranks(len(values))
    expected = special.ndtri((ranks + 0.5) / len(values))
    ax.plot(expected, sd * expected, color=style.BLACK, linewidth=0.8, linestyle="--")
    ax.plot(expected, np.sort(values)[ranks], ".", color=style.BLUE, markersize=4, rasterized=True)
    ax.set_xlabel("Normal quantile")


def plot_residuals(
    predicted: Floats, residuals: Floats, effects: dict[str, Floats], label: str, ax: Any
) -> Figure:
    """If the model is right, the blue follows the dashed lines in every panel."""
    shown = list(effects.items())[:MOST_EFFECTS]
    figure, axes = style.panels(ax, 2 + len(shown), (3.2, 2.7), 2 if len(shown) == 2 else 3)
    _draw_against_predictions(axes[0], predicted, residuals)
    axes[0].set(xlabel=axis_label(label, 36), ylabel="Quantile residual")
    _draw_against_normal(axes[1], residuals, 1.0)
    axes[1].set_ylabel("Quantile residual")
    axes[1].set_title("Residuals", fontsize=10)
    for panel, (name, values) in zip(axes[2:], shown, strict=True):
        _draw_against_normal(panel, values, float(values.std(ddof=1)))
        panel.set_ylabel("Group effect")
        panel.set_title(plain(name), fontsize=10 if len(name) <= 30 else 8)
    return figure
