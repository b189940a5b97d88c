"""Plots of regressions: coefficients, tests of terms, calibration and information criteria."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from decisionstats.plots import style
from decisionstats.plots.estimates import mark_no_effect, padded_range, write_in_row
from decisionstats.plots.style import plain

ROWS_A_PANEL = 36
MOST_PANELS = 3
ROW_INCHES = 0.17


def plot_coefficients(
    table: pd.DataFrame, unit: str, outcome: str, level: float, is_ratio: bool, ax: Any
) -> Any:
    """One row a coefficient. Many are split over panels with one scale, which fit on a page."""
    label = f"{unit} of {plain(outcome)} ({level * 100:g}% interval)"
    names = _short_names(list(table["term"]))
    if len(table) <= ROWS_A_PANEL // 2 or ax is not None:
        ax = style.row_panel(ax, names)
        _draw_coefficients(ax, table, is_ratio, _limits(table, is_ratio))
        ax.set(xlabel=label, ylabel="Term")
        return ax
    count = min(MOST_PANELS, math.ceil(len(table) / ROWS_A_PANEL))
    length = math.ceil(len(table) / count)
    width = 2.6 + 0.06 * max(len(plain(name)) for name in names)
    figure, axes = style.panels(None, count, (width, min(60.0, ROW_INCHES * length)))
    for place, panel in enumerate(axes):
        part = slice(place * length, (place + 1) * length)
        style.row_panel(panel, names[part]).set_ylim(length - 0.5, -0.5)
        _draw_coefficients(panel, table.iloc[part], is_ratio, _limits(table, is_ratio))
    if count == 1:
        axes[0].set(xlabel=label, ylabel="Term")
        return axes[0]
    figure.supxlabel(label, fontsize=10)
    return figure


def _short_names(names: list[str]) -> list[str]:
    """Long interactions lose the middle of each part, so that every part's level stays to be read."""
    shortened = []
    for name in names:
        parts = name.split(":")
        room = max(7, (style.LONGEST_LABEL + 1) // len(parts) - 1)
        if len(name) > style.LONGEST_LABEL:
            parts = [
                part if len(part) <= room else f"{part[: room // 3]}…{part[room // 3 + 1 - room :]}"
                for part in parts
            ]
        shortened.append(":".join(parts))
    return shortened


def _limits(table: pd.DataFrame, is_ratio: bool) -> tuple[float, float]:
    """Room for every estimate, and for every interval that is not far wider than most."""
    values = table.dropna(subset="std_error")[["conf_low", "estimate", "conf_high"]].to_numpy()
    if is_ratio:
        values = np.log(values.clip(1e-100, 1e100))
    low, estimate, high = values.T
    is_shown = high - low <= 8 * np.median(high - low) if len(table) > ROWS_A_PANEL // 2 else np.isfinite(low)
    limits = padded_range(np.concatenate([[0], estimate, low[is_shown], high[is_shown]]))
    return tuple(np.exp(limits)) if is_ratio else limits


def _draw_coefficients(ax: Axes, table: pd.DataFrame, is_ratio: bool, limits: tuple[float, float]) -> None:
    """A coefficient without an interval is named as such. An interval that runs off ends in an arrow."""
    rows, is_known = np.arange(len(table)), table["std_error"].notna().to_numpy()
    is_dense = len(table) > ROWS_A_PANEL // 2
    if is_dense:
        room = 72 * ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi / len(table)
        ax.tick_params(axis="y", labelsize=min(8, 0.9 * room), length=0)
        for row in rows[::2]:
            ax.axhspan(row - 0.5, row + 0.5, color=style.LIGHT_GREY, alpha=0.35, linewidth=0)
    mark_no_effect(ax, is_ratio, limits)
    known = table[is_known]
    for is_beyond, end, marker in (
        (table["conf_low"] < limits[0], limits[0], "<"),
        (table["conf_high"] > limits[1], limits[1], ">"),
    ):
        if is_beyond.any():
            ax.plot(
                [end] * is_beyond.sum(),
                rows[is_beyond],
                marker,
                color=style.BLUE,
                markersize=4,
                clip_on=False,
            )
    ax.hlines(
        rows[is_known], known["conf_low"].clip(*limits), known["conf_high"].clip(*limits), color=style.BLUE
    )
    ax.plot(known["estimate"], rows[is_known], "o", color=style.BLUE, markersize=3.5 if is_dense else 5)
    for row in rows[~is_known]:
        write_in_row(ax, row, "no interval: see the summary")


def plot_p_values(table: pd.DataFrame, ax: Any) -> Axes:
    """Each term's p-value on a logarithmic axis, beside 0.05."""
    ax = style.row_panel(ax, _short_names(list(table["term"])))
    ax.axvline(0.05, color=style.GREY, linewidth=0.8, linestyle="--")
    ax.plot(table["p_value"].clip(1e-4), np.arange(len(table)), "o", color=style.BLUE, markersize=5)
    for row in np.flatnonzero(table["p_value"].isna()).tolist():
        write_in_row(ax, row, "no test: see the summary")
    ax.set(xscale="log", xlim=(7e-5, 1.3), xlabel="p-value", ylabel="Term")
    ax.set_xticks([1e-4, 0.001, 0.01, 0.05, 1], ["≤ 0.0001", "0.001", "0.01", "0.05", "1"])
    ax.minorticks_off()
    return ax


def plot_calibration(table: pd.DataFrame, outcome: str, is_share: bool, ax: Any) -> Axes:
    """Observed against predicted means, beside the line on which they agree."""
    ax = style.one_panel(ax, (4.6, 4.6))
    limits = (-0.02, 1.02) if is_share else padded_range(table[["predicted", "observed"]])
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
