"""Plots of choice models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.plots.style import (
    BLACK,
    BLUE,
    COLORMAP,
    GREY,
    LIGHT_GREY,
    VERMILION,
    color,
    jitter,
    panels,
    plain,
    row_panel,
)

TITLES = {"beta": "β = sd / mean", "tau": "τ = 1 / mean"}
LAYERS = {"mean": "Belief: mean", "sd": "Belief: sd", "utility": "Utility", "probability": "Probability"}


def _dot_style(count: int) -> dict[str, Any]:
    return {"s": 14 if count < 100 else 7, "alpha": 0.55 if count < 1000 else 0.15, "linewidths": 0}


def plot_parameters(
    players: pd.DataFrame, groups: pd.DataFrame, by: list[str], on_log_scale: Sequence[str], ax: Any
) -> Figure:
    """A panel a parameter, with each player's dot and each group's interval."""

    def labels(table: pd.DataFrame) -> pd.Series:
        rows = table[by].to_numpy(dtype=object)
        return pd.Series(["\n".join(map(plain, row)) or "All players" for row in rows], table.index)

    names, cell_of = list(dict.fromkeys(groups["parameter"])), labels(players)
    cells = list(dict.fromkeys(labels(groups)))
    figure, axes = panels(
        ax, len(names), size=(max(2.0, 0.9 + 0.75 * len(cells)), 2.4), columns=3 if len(cells) > 2 else 5
    )
    for panel, name in zip(axes, names, strict=True):
        own = groups[groups["parameter"] == name]
        for place, cell in enumerate(cells):
            values = players.loc[cell_of == cell, name]
            panel.scatter(
                place + jitter(len(values)) / 2, values, color=color(place), **_dot_style(len(players))
            )
        if name in on_log_scale:
            panel.set_yscale("log")
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            panel.yaxis.set_minor_formatter(NullFormatter())
        if name in TITLES:
            _hide_far_ratios(panel, players[name], own["estimate"])
        places = [cells.index(cell) for cell in labels(own)]
        panel.plot(places, own["estimate"], "o", color=BLACK, markersize=4)
        is_unbounded, heights = np.isinf(own["conf_low"]), own[["conf_low", "conf_high"]].to_numpy()
        for place, runs_off, (low, high) in zip(places, is_unbounded, heights, strict=True):
            if runs_off:
                panel.axvline(place, color=BLACK, linestyle=":", linewidth=1)
            else:
                panel.vlines(place, low, high, color=BLACK)
        panel.set_xticks(range(len(cells)), cells, fontsize=8)
        panel.set_xlim(-0.6, len(cells) - 0.4)
        panel.set_title(TITLES.get(name, plain(name)), fontsize=10)
    key = "Dots: players. Black: the median player, with a 95% interval"
    key += ", dotted if unbounded." if np.isinf(groups["conf_low"]).any() else "."
    figure.supxlabel(key, fontsize=9, color=GREY)
    return figure


def _hide_far_ratios(panel: Axes, values: pd.Series, estimates: pd.Series) -> None:
    """A weight of `mean` near 0 throws a ratio far enough to flatten all the others."""
    finite = values[np.isfinite(values)]
    first, third = finite.quantile([0.25, 0.75])
    near = finite[finite.between(first - 5 * (third - first), third + 5 * (third - first))]
    if len(near) < len(values) and third > first:
        shown = pd.concat([near, estimates[np.isfinite(estimates)]])
        margin = 0.1 * (shown.max() - shown.min())
        panel.set_ylim(shown.min() - margin, shown.max() + margin)
        panel.set_xlabel(f"{len(values) - len(near)} beyond the axis", fontsize=8, color=GREY)


def plot_pseudo_r2(players: pd.DataFrame, means: pd.DataFrame, ax: Axes | None) -> Axes:
    """A row a model, with each player's dot and the mean's interval."""
    is_new = ax is None
    ax = row_panel(ax, list(players.columns))
    if is_new and isinstance(ax.figure, Figure):
        ax.figure.set_figheight(1.2 + 0.7 * players.shape[1])
    ax.axvline(0, color=LIGHT_GREY, zorder=0)
    for place, (_, values) in enumerate(players.items()):
        ax.scatter(values, place + jitter(len(values)) / 2, color=BLUE, **_dot_style(len(values)))
        ax.annotate(
            f"{values.mean():.3f}",
            (1, place),
            (6, 0),
            ("axes fraction", "data"),
            "offset points",
            va="center",
            fontsize=9,
        )
    ax.hlines(range(len(means)), means["conf_low"], means["conf_high"], color=BLACK, linewidth=2)
    ax.plot(means["estimate"], range(len(means)), "o", color=BLACK)
    ax.set_xlabel("Held-out pseudo-R²: players, and their mean with a 95% interval")
    return ax


def plot_decision(
    table: pd.DataFrame, axes: list[str], clicks: Floats, which: tuple[Any, ...], ax: Any
) -> Figure:
    """A panel for each belief, the utility and the probability. The last of `clicks` is the choice."""
    if len(axes) > 2:
        raise DataError(f"A field of {len(axes)} axes cannot be drawn; fit.decision(...) gives the table.")
    layers = [name for name in LAYERS if name in table]
    figure, drawn = panels(ax, len(layers), size=(3.0, 2.6))
    for panel, name in zip(drawn, layers, strict=True):
        panel.set_title(LAYERS[name], fontsize=10)
        if len(axes) == 2:
            _draw_field(panel, table, name, axes, clicks)
        elif len(axes) == 1:
            panel.plot(
                *table.sort_values(axes[0])[[axes[0], name]].to_numpy().T, ".-", color=BLUE, markersize=3
            )
            panel.plot(
                clicks[:-1, 0],
                np.zeros(len(clicks) - 1),
                "^",
                color=GREY,
                transform=panel.get_xaxis_transform(),
                clip_on=False,
            )
            panel.axvline(clicks[-1, 0], color=VERMILION)
            panel.set_xlabel(plain(axes[0]))
        else:
            panel.bar(range(len(table)), table[name], color=np.where(table["chosen"], VERMILION, BLUE))
            panel.set_xticks(range(len(table)), [plain(option) for option in table["option"]])
    user, function, iteration = map(plain, which)
    earlier = ("", " Grey: earlier clicks.", " White: earlier clicks.")[len(axes)]
    figure.supxlabel(
        f"User {user}, function {function}, iteration {iteration}. Red: the choice.{earlier}",
        fontsize=9,
        color=GREY,
    )
    return figure


def _draw_field(panel: Axes, table: pd.DataFrame, name: str, axes: list[str], clicks: Floats) -> None:
    across, up = axes
    if table[across].nunique() * table[up].nunique() <= 4 * len(table):
        grid = table.pivot_table(name, up, across)
        shades: Any = panel.pcolormesh(grid.columns, grid.index, grid, cmap=COLORMAP, shading="nearest")
    else:
        size = min(30_000 / len(table), 60)  # about as large as leaves no gaps
        shades = panel.scatter(table[across], table[up], c=table[name], s=size, cmap=COLORMAP, linewidths=0)
    panel.figure.colorbar(shades, ax=panel, shrink=0.8).ax.tick_params(labelsize=8)
    panel.scatter(clicks[:-1, 0], clicks[:-1, 1], s=18, color="white", edgecolors=BLACK, linewidths=0.6)
    panel.scatter(
        clicks[-1, 0], clicks[-1, 1], s=70, marker="X", color=VERMILION, edgecolors="white", linewidths=0.8
    )
    panel.set(xlabel=plain(across), ylabel=plain(up), box_aspect=1)
