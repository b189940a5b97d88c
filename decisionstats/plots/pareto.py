"""Pareto rates beside their baseline, by group or by setting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from decisionstats.plots import style

RATE_LABEL = "Pareto decisions"
BASELINE_LABELS = {"habit": "score-blind twins", "chance": "random clicks"}


def plot_rates(
    table: pd.DataFrame, by: Sequence[str], level: float, baseline: str | None, ax: Axes | None
) -> Axes:
    """A curve over iterations, or one row a group."""
    if list(by) == ["iteration"]:
        ax = style.one_panel(ax)
        _draw_curve(ax, table, level, baseline)
    else:
        ax = style.row_panel(ax, _names(table, by) if by else ["all decisions"])
        ax.set_ylabel(style.plain(", ".join(by)))
        _draw_rows(ax, table, level, baseline)
    style.legend_above(ax)
    return ax


def plot_sensitivity(
    table: pd.DataFrame, by: Sequence[str], level: float, baseline: str | None, ax: Sequence[Axes] | None
) -> Figure:
    """One row a variant: rates on the left, agreement with the first row on the right."""
    figure, (rates, agreement) = style.panels(ax, 2, (5.2, min(60.0, 0.9 + 0.28 * len(table))))
    variant = (table["setting"] + " = " + table["value"]).str.removesuffix(" = ")
    style.row_panel(rates, _names(table.assign(setting=variant), [*by, "setting"]))
    _draw_rows(rates, table, level, baseline)
    style.legend_above(rates)
    style.row_panel(agreement, [""] * len(table))
    agreement.bar_label(
        agreement.barh(np.arange(len(table)), table["agreement"], height=0.6, color=style.SKY),
        fmt="{:.0%}",
        padding=3,
        fontsize=8,
    )
    agreement.set(xlim=(0, 1.08), xlabel="labels that equal the first row's")
    agreement.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _names(table: pd.DataFrame, by: Sequence[str]) -> list[str]:
    return [", ".join(map(str, row)) for row in table[list(by)].itertuples(index=False)]


def _estimates(
    table: pd.DataFrame, level: float, baseline: str | None
) -> tuple[pd.Series, pd.Series, pd.Series, str]:
    """The excess and its interval are drawn from the baseline, so they clear its mark when they exclude 0."""
    if baseline is None:
        return table["rate"], table["rate_low"], table["rate_high"], f"{100 * level:g}% interval"
    rate, low, high = (table[baseline] + table[name] for name in ("excess", "conf_low", "conf_high"))
    return rate, low, high, f"{100 * level:g}% interval of the excess"


def _draw_rows(ax: Axes, table: pd.DataFrame, level: float, baseline: str | None) -> None:
    rows = np.arange(len(table))
    rate, low, high, label = _estimates(table, level, baseline)
    ax.plot(rate, rows, "o", color=style.PARETO, label="players", zorder=3, clip_on=False)
    if low.notna().any():
        ax.hlines(rows, low, high, color=style.PARETO, alpha=0.45, linewidth=3, label=label)
    if baseline is not None:
        ax.plot(
            table[baseline],
            rows,
            "D",
            color=style.BLACK,
            fillstyle="none",
            label=BASELINE_LABELS[baseline],
            clip_on=False,
        )
    ax.grid(axis="x", color=style.LIGHT_GREY)
    ax.set(xlim=(0, 1), xlabel=RATE_LABEL)
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_curve(ax: Axes, table: pd.DataFrame, level: float, baseline: str | None) -> None:
    rate, low, high, label = _estimates(table, level, baseline)
    steps = table["iteration"]
    ax.plot(steps, rate, "o-", color=style.PARETO, markersize=4, label="players")
    ax.fill_between(steps, low, high, color=style.PARETO, alpha=style.BAND_ALPHA, linewidth=0, label=label)
    if baseline is not None:
        ax.plot(steps, table[baseline], "--", color=style.BLACK, label=BASELINE_LABELS[baseline])
    ax.set(ylim=(0, 1), xlabel="iteration", ylabel=RATE_LABEL)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
