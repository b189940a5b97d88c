"""One game's decisions, in order."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.plots.style import (
    BLACK,
    COLORMAP,
    GREY,
    LIGHT_GREY,
    VERMILION,
    color,
    legend_above,
    one_panel,
    plain,
    row_panel,
)

MOST_NUMBERED = 40


class Walk(NamedTuple):
    """A game's decisions. `places` is (decision, axis), and `best` a position among them."""

    title: tuple[str, str]
    iterations: Ints
    places: Floats
    scores: Floats
    is_given: Bools
    best: int | None


def plot_clicks(
    walk: Walk, axes: list[str], lower: Floats, upper: Floats, tiles: Ints, ax: Axes | None
) -> Axes:
    """The path on its field if that has two axes, and otherwise against the iteration."""
    if len(axes) == 2:
        return _on_field(walk, axes, lower, upper, tiles, one_panel(ax, (5.8, 5.0)))
    ax = one_panel(ax)
    if len(axes) == 1:
        ax.set(ylim=(lower[0], upper[0]), ylabel=plain(axes[0]))
        return _over_time(walk, ax)
    for index, (axis, values) in enumerate(
        zip(axes, ((walk.places - lower) / (upper - lower)).T, strict=True)
    ):
        ax.plot(walk.iterations, values, ".-", color=color(index), label=plain(axis), clip_on=False)
    ax.set(ylim=(0, 1), xlabel="iteration", ylabel="Place between the bounds")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _titled(walk, ax)


def plot_choices(walk: Walk, options: list[str], ax: Axes | None) -> Axes:
    """One row an option, against the iteration."""
    return _over_time(walk, row_panel(one_panel(ax) if len(options) < 10 else ax, options))


def _over_time(walk: Walk, ax: Axes) -> Axes:
    points = np.column_stack([walk.iterations, walk.places[:, 0]])
    ax.plot(*points.T, color=LIGHT_GREY, zorder=1)
    ax.set_xlabel("iteration")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _mark(walk, points, ax)


def _on_field(walk: Walk, axes: list[str], lower: Floats, upper: Floats, tiles: Ints, ax: Axes) -> Axes:
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]), xlabel=plain(axes[0]), ylabel=plain(axes[1]))
    ax.set_box_aspect(np.clip((upper - lower)[1] / (upper - lower)[0], 0.4, 1.5))
    ax.spines[:].set(visible=True, color=GREY)
    if tiles.all():
        x, y = (np.linspace(*side) for side in zip(lower, upper, tiles + 1, strict=True))
        ax.vlines(x, lower[1], upper[1], LIGHT_GREY, linewidth=0.7, zorder=0)
        ax.hlines(y, lower[0], upper[0], LIGHT_GREY, linewidth=0.7, zorder=0)
    if len(walk.places) > MOST_NUMBERED:
        ax.plot(*walk.places.T, color=GREY, linewidth=0.6, alpha=0.6, zorder=1)
        return _mark(walk, walk.places, ax)
    arrow = {"arrowstyle": "-|>", "color": GREY, "linewidth": 0.8, "shrinkA": 5, "shrinkB": 5}
    for start, end in zip(walk.places[:-1], walk.places[1:], strict=True):
        if (start != end).any():
            ax.annotate("", end, start, arrowprops=arrow, zorder=1, annotation_clip=False)
    # Clicks that nearly coincide share one label, which would otherwise be unreadable.
    unit = (walk.places - lower) / (upper - lower)
    is_near = np.abs(unit[:, None] - unit).max(axis=2) < 0.08
    leader = np.arange(len(unit))
    for click in range(len(unit)):
        is_leader = leader == np.arange(len(unit))
        leader[click] = np.argmax(is_near[click] & is_leader)
    for first in np.unique(leader):
        side, rise = (-1 if place > 0.9 else 1 for place in unit[first])
        ax.annotate(
            _runs(walk.iterations[leader == first]),
            walk.places[first],
            (7 * side, 7 * rise),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="bottom" if rise > 0 else "top",
            fontsize=8,
            color=BLACK,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
            zorder=5,
        )
    return _mark(walk, walk.places, ax)


def _runs(numbers: Ints) -> str:
    """Such as "2, 5–8"."""
    runs = np.split(numbers, 1 + np.flatnonzero(np.diff(numbers) != 1))
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _mark(walk: Walk, points: Floats, ax: Axes) -> Axes:
    size = 60 if len(points) <= MOST_NUMBERED else 20
    is_scored = ~np.isnan(walk.scores)
    x, y = points.T
    ax.scatter(x[~is_scored], y[~is_scored], s=size, color=GREY, zorder=3, clip_on=False)
    ring: dict[str, Any] = {"facecolors": "none", "s": 3 * size, "zorder": 4, "clip_on": False}
    if walk.is_given.any():
        ax.scatter(x[walk.is_given], y[walk.is_given], marker="s", edgecolors=BLACK, label="given", **ring)
    else:
        ax.scatter(x[0], y[0], marker="s", edgecolors=BLACK, label="first", **ring)
    if walk.best is not None:
        dots = ax.scatter(
            x[is_scored],
            y[is_scored],
            s=size,
            c=walk.scores[is_scored],
            cmap=COLORMAP,
            zorder=3,
            clip_on=False,
        )
        ax.figure.colorbar(dots, ax=ax, label="score", shrink=0.8)
        ax.scatter(x[walk.best], y[walk.best], edgecolors=VERMILION, linewidths=1.5, label="best", **ring)
    return _titled(walk, ax)


def _titled(walk: Walk, ax: Axes) -> Axes:
    legend_above(ax)
    ax.set_title(
        f"User {plain(walk.title[0])}, function {plain(walk.title[1])}", loc="left", fontsize=11, pad=28
    )
    return ax
