"""Power curves, recovery, and simulated against real behaviour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from decisionstats.plots.style import BAND_ALPHA, BLACK, BLUE, GREY, ORANGE, one_panel, panels, plain

BEHAVIOUR = {
    "score": ("Learning curve", "Score"),
    "step": ("Step lengths", "Share of steps"),
    "repeat": ("Repeats", "Same as the last choice"),
    "pareto": ("Pareto rate", "Pareto decisions"),
}
SOURCES = {"real": (BLACK, "-"), "simulated": (ORANGE, "--")}


def plot_power(table: pd.DataFrame, term: str, target: float, needed: float, ax: Any) -> Axes:
    """Each size's power with its interval, and the size that reaches the target if there is one."""
    ax = one_panel(ax)
    arms = [table["power"] - table["conf_low"], table["conf_high"] - table["power"]]
    ax.errorbar(table["players"], table["power"], arms, fmt="o-", color=BLUE, capsize=3, clip_on=False)
    ax.axhline(target, color=GREY, linestyle=":", linewidth=1)
    if not np.isnan(needed):
        ax.plot([needed, needed], [0, target], color=GREY, linestyle=":", linewidth=1)
        ax.annotate(f"{needed:,.0f} players", (needed, 0), (4, 6), textcoords="offset points", fontsize=9)
    ax.set(xlabel="Players in all", ylabel="Simulated studies that detect it (95% interval)", ylim=(0, 1))
    ax.set_title(f"Power for {plain(term)}", fontsize=10, pad=10)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def plot_recovered(
    true: pd.DataFrame, estimates: pd.DataFrame, correlations: Sequence[float], ax: Any
) -> Figure:
    """One panel a column, with the line on which perfect estimates would lie."""
    figure, axes = panels(ax, true.shape[1], size=(2.5, 2.5), columns=4 if true.shape[1] > 5 else 5)
    for panel, term, correlation in zip(axes, true.columns, correlations, strict=True):
        both = pd.concat([true[term], estimates[term]])
        panel.plot([both.min(), both.max()], [both.min(), both.max()], color=GREY, linewidth=1)
        panel.scatter(true[term], estimates[term], s=12, color=BLUE, alpha=0.6, linewidths=0)
        panel.set_title(f"{plain(term)}\nr = {correlation:.2f}", fontsize=9)
        panel.set_box_aspect(1)
        panel.locator_params(nbins=5)
    figure.supxlabel("True value of a simulated player", fontsize=10)
    figure.supylabel("Estimate", fontsize=10)
    return figure


def plot_trade_offs(correlations: pd.DataFrame, ax: Any) -> Axes:
    """The matrix, red for positive and blue for negative."""
    side = 2.5 + 0.55 * len(correlations)
    ax = one_panel(ax, (side, side))
    _matrix(ax, correlations, "RdBu_r", lowest=-1)
    ax.set_title("Correlation of the estimates' errors", fontsize=10)
    return ax


def plot_confusion(confusion: pd.DataFrame, inversion: pd.DataFrame, ax: Any) -> Figure:
    """Both have a row for each generating model."""
    side = 2.0 + 0.55 * len(confusion)
    figure, axes = panels(ax, 2, size=(side + 0.4, side - 0.5))
    titles = ("Confusion: P(best | simulated)", "Inversion: P(simulated | best)")
    for panel, matrix, title in zip(axes, (confusion, inversion), titles, strict=True):
        _matrix(panel, matrix, "Blues", lowest=0)
        panel.set(xlabel="Best model", ylabel="Simulated from")
        panel.set_title(title, fontsize=10)
    return figure


def _matrix(ax: Axes, matrix: pd.DataFrame, colormap: str, lowest: float) -> None:
    ax.imshow(matrix, cmap=colormap, vmin=lowest, vmax=1)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        text, shade = "" if np.isnan(value) else f"{value:z.2f}", "white" if abs(value) > 0.6 else BLACK
        ax.text(column, row, text, ha="center", va="center", color=shade, fontsize=9)
    ax.set_xticks(range(matrix.shape[1]), map(plain, matrix.columns), rotation=30, ha="right")
    ax.set_yticks(range(len(matrix)), map(plain, matrix.index))
    ax.spines[:].set_visible(False)


def plot_fit_check(table: pd.DataFrame, step_unit: str, ax: Any) -> Figure:
    """One panel a measure, with a line and a band for each source."""
    by_measure = list(table.groupby("measure", observed=True))
    figure, axes = panels(ax, len(by_measure), size=(3.0, 2.4))
    for panel, (measure, rows) in zip(axes, by_measure, strict=True):
        for source, curve in rows.groupby("source"):
            shade, style = SOURCES[str(source)]
            band = (
                curve[["conf_low", "conf_high"]]
                if measure == "score"
                else curve[["conf_low", "conf_high"]].clip(0, 1)
            )
            panel.fill_between(curve["x"], *band.to_numpy().T, color=shade, alpha=BAND_ALPHA, linewidth=0)
            panel.plot(curve["x"], curve["estimate"], style, color=shade, label=f"{source} players")
        title, y_label = BEHAVIOUR[str(measure)]
        panel.set(xlabel=f"Length, in {step_unit}" if measure == "step" else "Decision", ylabel=y_label)
        panel.set_title(title, fontsize=10)
        panel.xaxis.set_major_locator(
            MaxNLocator(5, steps=[1, 2, 5, 10], integer=measure != "step" or step_unit == "tiles")
        )
        if measure != "score":
            panel.set_ylim(0, max(panel.get_ylim()[1], 0.05))
            panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure
