"""One decision in the search space and in the objective space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisionstats.plots import style

DECISION: dict[str, Any] = {
    "marker": "*",
    "s": 260,
    "color": style.VERMILION,
    "edgecolor": "white",
    "label": "judged decision",
    "zorder": 4,
    "clip_on": False,
}
CLICKS: dict[str, Any] = {
    "color": "white",
    "edgecolor": style.BLACK,
    "label": "earlier clicks",
    "zorder": 3,
    "clip_on": False,
}
MOST_NUMBERED = 30


def plot_explanation(
    surface: xr.DataArray,
    clicks: pd.DataFrame,
    scores: np.ndarray,
    points: pd.DataFrame,
    title: str,
    units: str,
    ax: Sequence[Axes] | None,
) -> Figure:
    """The last row of `clicks` and of `points` is the judged decision."""
    figure, (space, objectives) = style.panels(ax, 2, (5.2, 4.0))
    if surface.ndim == 1:
        _draw_curve(space, surface, clicks.iloc[:, 0].to_numpy(), scores)
    else:
        _draw_surface(space, surface, clicks)
    _draw_objectives(objectives, points, units)
    for panel in (space, objectives):
        style.legend_above(panel)
    if ax is None:
        figure.suptitle(title, parse_math=False)
    return figure


def _draw_curve(ax: Axes, surface: xr.DataArray, clicks: np.ndarray, scores: np.ndarray) -> None:
    ticks = surface[surface.dims[0]]
    ax.plot(ticks, surface, color=style.BLUE, label="expected score")
    ax.scatter(clicks[:-1], scores, **CLICKS)
    ax.scatter(clicks[-1], np.interp(clicks[-1], ticks, surface), **DECISION)
    ax.set(xlabel=style.plain(surface.dims[0]), ylabel="score")


def _draw_surface(ax: Axes, surface: xr.DataArray, clicks: pd.DataFrame) -> None:
    across, up = surface.dims
    mesh = ax.pcolormesh(surface[across], surface[up], surface.T, cmap=style.COLORMAP, rasterized=True)
    sliced = ", other axes as in the decision" if clicks.shape[1] > 2 else ""
    ax.figure.colorbar(mesh, ax=ax, label=f"expected score{sliced}")
    places = clicks.to_numpy()[:, :2]
    numbered = len(places) <= MOST_NUMBERED
    ax.scatter(places[:-1, 0], places[:-1, 1], s=130 if numbered else 25, **CLICKS)
    for number, (x, y) in enumerate(places[:-1] if numbered else [], start=1):
        ax.text(x, y, str(number), fontsize=7, ha="center", va="center_baseline", zorder=3)
    ax.scatter(*places[-1], **DECISION)
    ax.set(xlabel=style.plain(across), ylabel=style.plain(up))


def _draw_objectives(ax: Axes, points: pd.DataFrame, units: str) -> None:
    improvement, uncertainty, front = (
        points[name].to_numpy() for name in ("improvement", "uncertainty", "front")
    )
    ax.scatter(
        improvement[:-1], uncertainty[:-1], s=6, color=style.GREY, alpha=0.4, linewidths=0, label="candidates"
    )
    ax.scatter(improvement[front], uncertainty[front], s=16, color=style.PARETO, label="Pareto front")
    ax.scatter(improvement[-1], uncertainty[-1], **DECISION)
    ax.set(xlabel=f"improvement ({units})", ylabel=f"uncertainty ({units})")
