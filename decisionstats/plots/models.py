"""Plots of regressions: coefficients, predicted curves, calibration and information criteria."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from decisionstats.plots import style
from decisionstats.plots.style import plain

MOST_OVERLAID = 4


def plot_coefficients(
    table: pd.DataFrame, unit: str, outcome: str, level: float, is_ratio: bool, ax: Any
) -> Axes:
    """One row a coefficient. One without an interval is named as such, and not drawn."""
    ax = style.row_panel(ax, list(table["term"]))
    rows, is_known = np.arange(len(table)), table["std_error"].notna().to_numpy()
    known = table[is_known]
    ax.axvline(1 if is_ratio else 0, color=style.GREY, linewidth=0.8)
    ax.hlines(rows[is_known], known["conf_low"], known["conf_high"], color=style.BLUE)
    ax.plot(known["estimate"], rows[is_known], "o", color=style.BLUE, markersize=5)
    for row in rows[~is_known]:
        ax.text(
            0.02,
            row,
            "no interval: see the summary",
            transform=ax.get_yaxis_transform(),
            va="center",
            color=style.GREY,
            fontsize=9,
        )
    if is_ratio:
        ax.set_xscale("log")
        decades = np.ptp(np.log10(ax.get_xlim()))
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1,) if decades > 3 else (1, 2, 5) if decades > 1 else "all")
        )
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel=f"{unit} of {plain(outcome)} ({level * 100:g}% interval)", ylabel="Term")
    return ax


def _draw_band(ax: Axes, table: pd.DataFrame, x: str, color: str, label: str | None) -> None:
    table = table.sort_values(x)
    ax.fill_between(
        table[x], table["conf_low"], table["conf_high"], color=color, alpha=style.BAND_ALPHA, linewidth=0
    )
    ax.plot(table[x], table["estimate"], color=color, label=label, marker="o" if len(table) < 3 else "")


def _draw_rows(ax: Axes, table: pd.DataFrame, shift: float, color: str, label: str | None) -> None:
    rows = np.arange(len(table)) + shift
    ax.hlines(rows, table["conf_low"], table["conf_high"], color=color)
    ax.plot(table["estimate"], rows, "o", color=color, markersize=5, label=label)


def _level_label(by: str, value: Any) -> str:
    return plain(
        f"{by} = {value:.4g}"
        if isinstance(value, float)
        else value
        if isinstance(value, str)
        else f"{by} = {value}"
    )


def plot_curve(
    table: pd.DataFrame, x: str, by: str | None, quantity: str, outcome: str, level: float, ax: Any
) -> Any:
    """A line with a band for a numeric column, and one row a level for a categorical one."""
    parts = (
        [(None, table)]
        if by is None
        else [(_level_label(by, value), part) for value, part in table.groupby(by, sort=False)]
    )
    is_numeric, levels = table[x].dtype.kind in "fi", list(parts[0][1][x])
    predicted = f"{quantity} of {plain(outcome)} ({level * 100:g}% interval)"
    labels = (plain(x), predicted) if is_numeric else (predicted, plain(x))
    is_overlaid = len(parts) <= MOST_OVERLAID
    if is_overlaid:
        axes = [style.one_panel(ax) if is_numeric else style.row_panel(ax, levels)] * len(parts)
    else:
        figure, axes = style.panels(ax, len(parts), (2.4, 2.1 if is_numeric else 0.8 + 0.22 * len(levels)))
    for place, (panel, (label, part)) in enumerate(zip(axes, parts, strict=True)):
        color = style.color(place if is_overlaid else 0)
        if is_numeric:
            _draw_band(panel, part, x, color, label)
        else:
            shift = 0.18 * (place - (len(parts) - 1) / 2) * is_overlaid
            _draw_rows(style.row_panel(panel, levels), part, shift, color, label)
        if not is_overlaid:
            panel.set_title(str(label), fontsize=10)
        low, high = (
            (0, 1)
            if quantity == "Probability"
            else _padded_range(table[["estimate", "conf_low", "conf_high"]])
        )
        (panel.set_ylim if is_numeric else panel.set_xlim)(low, high)
    if not is_overlaid:
        figure.supxlabel(labels[0], fontsize=10)
        figure.supylabel(labels[1], fontsize=10)
        return figure
    axes[0].set(xlabel=labels[0], ylabel=labels[1])
    if by is not None:
        style.legend_above(axes[0])
    return axes[0]


def _padded_range(table: pd.DataFrame) -> tuple[float, float]:
    low, high = np.nanmin(table), np.nanmax(table)
    margin = 0.05 * (high - low) or 0.5
    return low - margin, high + margin


def plot_calibration(table: pd.DataFrame, outcome: str, is_share: bool, ax: Any) -> Axes:
    """Observed against predicted means, beside the line on which they agree."""
    ax = style.one_panel(ax, (4.6, 4.6))
    limits = (-0.02, 1.02) if is_share else _padded_range(table[["predicted", "observed"]])
    ax.plot(limits, limits, color=style.GREY, linewidth=0.8, linestyle="--", label="Perfect")
    ax.plot(table["predicted"], table["observed"], "o-", color=style.BLUE, label="Bins of the fitted rows")
    predicted, observed = ("probability", "share") if is_share else ("mean", "mean")
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.set(xlabel=f"Predicted {predicted} of {plain(outcome)}", ylabel=f"Observed {observed}")
    style.legend_above(ax)
    return ax


def plot_criteria(table: pd.DataFrame, ax: Any) -> Axes:
    """Each model's AIC and BIC, less the lowest."""
    ax = style.row_panel(ax, [f"{number}: {text}" for number, text in enumerate(table["term"], 1)], 7.5)
    for place, (name, marker) in enumerate((("aic", "o"), ("bic", "s"))):
        rows = np.arange(len(table)) + 0.24 * place - 0.12
        ax.plot(table[name] - table[name].min(), rows, marker, color=style.color(place), label=name.upper())
    ax.set(xlabel="Criterion less the lowest (0 is best)", ylabel="Model")
    style.legend_above(ax)
    return ax
