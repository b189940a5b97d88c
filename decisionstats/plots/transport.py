"""Plots of histograms, their barycentres and their clusters."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.transport.wasserstein import cumulative_shares
from decisionstats.errors import DataError
from decisionstats.plots.style import (
    BLACK,
    BLUE,
    COLORMAP,
    GREY,
    PALETTE,
    color,
    one_panel,
    panels,
    plain,
    row_panel,
)
from decisionstats.results import counted

MAX_LABELLED = 60
MAX_LINES = 200


def plot_histograms(
    counts: pd.DataFrame, edges: Floats, quantity: str, counted_as: str, ax: Any
) -> Figure | Axes:
    """A panel for each row of `counts`, on common scales."""
    if len(counts) > MAX_LABELLED:
        return _plot_as_image(counts, edges, quantity, ax)
    figure, axes = panels(ax, len(counts), (2.2, 1.8), 5 if len(counts) <= 30 else 8)
    for panel, (label, row) in zip(axes, counts.iterrows(), strict=True):
        panel.bar(edges[:-1], row, np.diff(edges), align="edge", color=BLUE, ec="white", lw=5 / len(edges))
        panel.set(xlim=edges[[0, -1]], ylim=(0, 1.05 * counts.max(axis=None)))
        panel.set_title(plain(label), fontsize=10)
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if ax is not None or len(axes) == 1:
            panel.set(xlabel=plain(quantity), ylabel=counted_as)
    if len(axes) == 1:
        return axes[0]
    if ax is None:
        figure.supxlabel(plain(quantity), fontsize=11)
        figure.supylabel(counted_as, fontsize=11)
    return figure


def _plot_as_image(counts: pd.DataFrame, edges: Floats, quantity: str, ax: Axes | None) -> Axes:
    ax = one_panel(ax)
    shares = counts.to_numpy() / counts.to_numpy().sum(axis=1, keepdims=True)
    shares = shares[np.argsort(shares @ counts.columns.to_numpy())]
    image = ax.pcolorfast(edges, np.arange(len(shares) + 1), shares, cmap=COLORMAP)
    ax.set(xlabel=plain(quantity), ylabel=f"{plain(counts.index.name)}, ranked by mean")
    ax.figure.colorbar(image, ax=ax, label="share of the histogram")
    return ax


def plot_barycenter(
    counts: pd.DataFrame, edges: Floats, center: pd.DataFrame, quantity: str, ax: Axes | None
) -> Axes:
    """Cumulative shares, in which a barycentre is the horizontal average of its members."""
    ax = one_panel(ax)
    shown = counts.iloc[:: -(-len(counts) // MAX_LINES)]
    is_named = len(counts) <= 2 * (len(PALETTE) - 1)

    def draw(points: Any, masses: Any, **style: Any) -> None:
        ax.step([edges[0], *points, edges[-1]], [0, *cumulative_shares(masses), 1], where="post", **style)

    for place, (label, row) in enumerate(shown.iterrows()):
        if is_named:
            lap, hue = divmod(place, len(PALETTE) - 1)  # black is the barycentre's
            draw(counts.columns, row, color=color(hue), ls="--" if lap else "-", lw=1.1, label=plain(label))
        else:
            name = "members" if len(shown) == len(counts) else f"{len(shown)} of the members"
            draw(counts.columns, row, color=GREY, lw=0.7, alpha=0.35, label=None if place else name)
    draw(center["value"], center["mass"], color=BLACK, lw=2.4, label="barycentre")
    ax.set(xlim=edges[[0, -1]], xlabel=plain(quantity), ylabel="cumulative share")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handlelength=1.5)
    return ax


def plot_clusters(
    counts: pd.DataFrame,
    edges: Floats,
    labels: pd.Series,
    centers: dict[int, pd.DataFrame],
    quantity: str,
    p: int,
    *,
    tree: Floats | None,
    curve: pd.Series | None,
    ax: Any,
) -> Figure | Axes:
    """A panel for each cluster, then the dendrogram and the silhouette curve where they are given."""
    if len(centers) > MAX_LABELLED:
        raise DataError(
            f"{len(centers):,} clusters are too many panels; plot barycenters[n] for one of them."
        )
    count = len(centers) + (tree is not None) + (curve is not None)
    height = 3.4 if tree is None else max(3.4, 0.4 + 0.13 * min(len(labels), MAX_LABELLED))
    figure, axes = panels(ax, count, (4.3, height), 2 if count == 4 else 3)
    for panel, (number, center) in zip(axes, centers.items(), strict=False):
        members = counts[labels.to_numpy() == number]
        plot_barycenter(members, edges, center, quantity, panel)
        panel.set_title(f"Cluster {number}: {counted(len(members), 'member')}", fontsize=10)
    if tree is not None:
        plot_dendrogram(tree, labels, p, axes[len(centers)])
    if curve is not None:
        plot_silhouettes(curve, len(centers), axes[-1])
    return figure if count > 1 else axes[0]


def plot_silhouettes(curve: pd.Series, k: int, ax: Axes | None) -> Axes:
    """The mean silhouette against the number of clusters."""
    ax = one_panel(ax)
    ax.plot(curve.index, curve, color=GREY, marker="o", markersize=4)
    ax.plot(k, curve[k], color=BLUE, marker="o", markersize=9, ls="", label=f"chosen: k = {k}")
    ax.set(xticks=curve.index, xlabel="number of clusters, k", ylabel="mean silhouette")
    ax.legend(frameon=False, fontsize=8)
    return ax


def plot_dendrogram(tree: Floats, labels: pd.Series, p: int, ax: Axes | None) -> Axes:
    """The last merges of the tree, coloured by cluster. A leaf of several items gives their number."""
    count = len(labels)
    children = tree[:, :2].astype(int)
    clusters = labels.tolist()
    for left, right in children:
        clusters.append(clusters[left] if clusters[left] == clusters[right] else 0)
    first_drawn = max(0, count - MAX_LABELLED)
    leaves, pending = [], [2 * count - 2]
    while pending:
        if (node := pending.pop()) < count + first_drawn:
            leaves.append(node)
        else:
            pending.extend(children[node - count])
    ax = row_panel(ax, [labels.index[n] if n < count else f"{tree[n - count, 3]:,.0f} items" for n in leaves])
    places = {leaf: (0.0, float(row)) for row, leaf in enumerate(leaves)}
    for merge in range(first_drawn, count - 1):
        (x0, y0), (x1, y1) = (places[child] for child in children[merge])
        height = tree[merge, 2]
        places[count + merge] = (height, (y0 + y1) / 2)
        for child, x, y in zip(children[merge], (x0, x1), (y0, y1), strict=True):
            hue = color(clusters[child] - 1) if clusters[child] else GREY
            ax.plot([x, height, height], [y, y, (y0 + y1) / 2], color=hue, lw=1.3)
    ax.set(xlim=(0, None), xlabel=f"W{p} linkage distance", ylabel=plain(labels.index.name))
    return ax


def plot_together(together: pd.DataFrame, labels: pd.Series, ax: Axes | None) -> Axes:
    """How often each pair fell in one cluster, with the items in order of cluster."""
    side = 3.5 + 0.12 * min(len(labels), MAX_LABELLED)
    ax = one_panel(ax, (side + 1.2, side))
    order = np.argsort(labels.to_numpy(), kind="stable")
    image = ax.imshow(together.iloc[order, order], cmap=COLORMAP, vmin=0, vmax=1)
    names = [plain(name) for name in labels.index[order]] if len(order) <= MAX_LABELLED else []
    ax.set_xticks(range(len(names)), names, rotation=90)
    ax.set_yticks(range(len(names)), names)
    for border in np.flatnonzero(np.diff(labels.iloc[order])) + 0.5:
        ax.axhline(border, color="white")
        ax.axvline(border, color="white")
    title = f"{plain(labels.index.name)}, by cluster"
    ax.set(xlabel=title, ylabel=title)
    ax.figure.colorbar(image, ax=ax, label="share of resamples in one cluster")
    return ax
