"""Plots of cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from decisionstats.plots.style import BLACK, BLUE, GREY, LIGHT_GREY, legend_above, one_panel, panels, plain

AXIS_LABELS = {"accuracy": "Held-out accuracy", "rmse": "Held-out RMSE"}
MOST_COUNTS_WRITTEN = 100
MOST_CLASSES_WITH_SHARES = 5


def plot_folds(folds: pd.DataFrame, held_out: str, ax: Axes | None) -> Axes:
    """The model's score in each fold, joined to the baseline's."""
    ax = one_panel(ax)
    metric = folds.columns[2]
    ax.vlines(folds["fold"], folds["baseline"], folds[metric], color=LIGHT_GREY)
    ax.plot(folds["fold"], folds[metric], "o", color=BLUE, label="Model")
    ax.plot(folds["fold"], folds["baseline"], "o", color=GREY, fillstyle="none", label="Baseline")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"Fold, holding out {plain(held_out)}", ylabel=AXIS_LABELS[metric])
    legend_above(ax)
    return ax


def plot_class_validation(folds: pd.DataFrame, confusion: pd.DataFrame, held_out: str, ax: Any) -> Figure:
    """The folds, and the confusion matrix shaded by the share of each observed class."""
    side = min(12.0, max(3.0, 0.45 * len(confusion)))
    figure, (left, right) = panels(ax, 2, size=(side + 1.4, side))
    plot_folds(folds, held_out, left)
    counts = confusion.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)
    right.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if counts.size <= MOST_COUNTS_WRITTEN:
        for (row, column), share in np.ndenumerate(shares):
            text = f"{counts[row, column]:,}"
            if len(counts) <= MOST_CLASSES_WITH_SHARES:
                text += f"\n{share:.0%}"
            right.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                fontsize=9,
                color="white" if share > 0.6 else BLACK,
            )
    names = [plain(name) for name in confusion.index]
    right.set_xticks(range(len(names)), names, rotation=90 if len(names) > 3 else 0)
    right.set_yticks(range(len(names)), names)
    right.set(xlabel="Predicted", ylabel="Observed")
    return figure
