"""What the histogram analyses return."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.errors import DataError, require_choice
from decisionstats.results import Result, Summary, counted, format_number, format_p, format_table, result

SHOWN_ROWS = 60


class Sources(NamedTuple):
    """Where each counted value came from, so that its players (or functions) can be resampled."""

    name: str
    codes: Ints
    cells: Ints  # positions in the flattened counts


class UnitMeans(NamedTuple):
    """The unbinned mean of each histogram on each player (or function), for the test of no structure."""

    name: str
    items: Ints
    units: Ints
    means: Floats


def _first_rows(table: pd.DataFrame) -> str:
    rest = len(table) - SHOWN_ROWS
    return format_table(table.head(SHOWN_ROWS)) + (f"\n… and {rest:,} more; see tidy()." if rest > 0 else "")


@result
class Histograms(Result):
    """Histograms on common bins, with all of a bin's mass at its centre.

    Attributes
    ----------
    counts : xarray.DataArray
        One row an item. The coordinate `bin` holds the centres. ``numpy.asarray`` gives its values.
    edges : numpy.ndarray
        The edges of the bins.
    quantity, counted_as : str
        What was binned and what was counted, as the axes of the plot name them.
    """

    counts: xr.DataArray
    edges: Floats
    quantity: str = "value"
    counted_as: str = "count"
    sources: Sources | None = None
    unit_means: UnitMeans | None = None

    @property
    def items(self) -> pd.Index:
        """The histograms' labels."""
        return self.counts.get_index(self.counts.dims[0])

    def label_columns(self) -> dict[str, pd.Index]:
        """The histograms' labels as columns of a table: one for each column of `of`."""
        dim, coords = self.counts.dims[0], self.counts.coords
        parts = {str(name): coords[name].to_index() for name in coords if name not in (dim, "bin")}
        return parts or {str(dim): self.items}

    @property
    def centers(self) -> Floats:
        """The bins' centres."""
        return np.array(self.counts.get_index("bin"), dtype=float)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.counts.to_numpy(), dtype=dtype, copy=copy)

    def tidy(self) -> pd.DataFrame:
        """One row for each bin of each histogram, with its `count` and `share`."""
        counts = self.counts.to_numpy()
        bins = {"bin": self.centers, "bin_low": self.edges[:-1], "bin_high": self.edges[1:]}
        return pd.DataFrame(
            {
                **{name: labels.repeat(counts.shape[1]) for name, labels in self.label_columns().items()},
                **{name: np.tile(values, len(counts)) for name, values in bins.items()},
                "count": counts.ravel(),
                "share": (counts / counts.sum(axis=1, keepdims=True)).ravel(),
            }
        )

    def summary(self) -> Summary:
        """The counts, under each bin's centre."""
        table = pd.DataFrame(self.counts.to_numpy(), self.items, [f"{center:.6g}" for center in self.centers])
        return Summary(
            f"{counted(len(table), 'histogram')} of {self.quantity}: {self.counted_as} in "
            f"{counted(table.shape[1], 'bin')} from {self.edges[0]:.6g} to {self.edges[-1]:.6g}\n\n"
            + _first_rows(table.reset_index())
        )

    def plot(self, ax: Any = None) -> Any:
        """One panel a histogram, or one image with a row for each when they are more than 60."""
        from decisionstats.plots.transport import plot_histograms

        return plot_histograms(self.counts.to_pandas(), self.edges, self.quantity, self.counted_as, ax)


@result
class Barycenter(Result):
    """The distribution with the least weighted sum of W_p^p to some histograms.

    Attributes
    ----------
    points, masses : numpy.ndarray
        The exact barycentre. Its points may lie between the bins' centres.
    shares : xarray.DataArray
        Its mass in each of the histograms' bins. ``numpy.asarray`` gives these values.
    """

    points: Floats
    masses: Floats
    shares: xr.DataArray
    members: Histograms
    p: int

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.shares.to_numpy(), dtype=dtype, copy=copy)

    @property
    def mean(self) -> float:
        """The mean of the exact barycentre."""
        return float(self.points @ self.masses)

    def tidy(self) -> pd.DataFrame:
        """The exact barycentre: each point's `value` and `mass`."""
        return pd.DataFrame({"value": self.points, "mass": self.masses})

    def summary(self) -> Summary:
        """The mean, and the mass in each bin."""
        return Summary(
            f"W{self.p} barycentre of {counted(len(self.members.items), 'histogram')} of "
            f"{self.members.quantity}: mean {format_number(self.mean)}\n\n"
            + format_table(self.shares.to_dataframe().reset_index())
        )

    def plot(self, ax: Any = None) -> Any:
        """The barycentre over its members, as cumulative shares."""
        from decisionstats.plots.transport import plot_barycenter

        members = self.members
        return plot_barycenter(members.counts.to_pandas(), members.edges, self.tidy(), members.quantity, ax)


@result
class WassersteinClusters(Result):
    """Clusters of histograms, numbered from 1 in rising order of their mean.

    Attributes
    ----------
    barycenters : dict of int to Barycenter
        Each cluster's barycentre.
    cost : float
        Σ W_p^p from the histograms to their barycentres.
    p_value : float
        For "no structure": the histograms differ in their mean by no more than noise. A small one says
        that they differ, not that they fall into separate kinds. It is NaN for your own counts.
    silhouette_curve : pandas.Series
        The mean silhouette at each k that was tried.
    together : pandas.DataFrame or None
        The share of resamples in which each pair fell in one cluster.
    tree : numpy.ndarray or None
        For hierarchical clustering, SciPy's linkage matrix.
    """

    histograms: Histograms
    table: pd.DataFrame
    barycenters: dict[int, Barycenter]
    cost: float
    silhouette_curve: pd.Series
    together: pd.DataFrame | None
    tree: Floats | None
    method: str
    p: int
    resamples: int
    p_value: float
    permutations: int

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.barycenters)

    @property
    def labels(self) -> pd.Series:
        """Each item's cluster."""
        return pd.Series(self.table["cluster"].to_numpy(), self.histograms.items, name="cluster")

    def tidy(self) -> pd.DataFrame:
        """One row an item: its `cluster`, `distance` to the barycentre, `silhouette` and `stability`.

        `stability` is how often the item was resampled into one cluster with each of its fellow members,
        or, if it has none, how often it stayed alone. It is left out when nothing was resampled.
        """
        return self.table.copy()

    def summary(self) -> Summary:
        """The clusters, the silhouette curve and the items."""
        curve, summed = self.silhouette_curve, "squared distances" if self.p == 2 else "distances"
        lines = [
            f"{counted(len(self.table), 'histogram')} of {self.histograms.quantity} in "
            f"{counted(self.k, 'cluster')} ({self.method}, W{self.p})",
            f"Sum of {summed} to the barycentres: {format_number(self.cost)}",
        ]
        if len(curve) > 1:
            scores = ", ".join(f"{k}: {score:.2f}" for k, score in curve.items())
            lines.append(f"k was chosen by mean silhouette ({scores})")
        elif self.k > 1:
            lines.append(f"Mean silhouette: {curve.iloc[0]:.2f}")
        if self.resamples:
            sources = self.histograms.sources
            drawn = f"by {sources.name}" if sources else "of each histogram's counts"
            lines.append(f"Stability from {counted(self.resamples, 'resample')} {drawn}")
        lines.append(self._structure())
        clusters = pd.DataFrame(
            [(number, len(center.members.items), center.mean) for number, center in self.barycenters.items()],
            columns=["cluster", "size", "mean"],
        )
        items = _first_rows(self.table.sort_values("cluster", kind="stable"))
        return Summary("\n".join([*lines, "", format_table(clusters), "", items]))

    def _structure(self) -> str:
        units = self.histograms.unit_means
        if units is None or np.isnan(self.p_value):
            return "Not tested against no structure; any histograms can be split."
        verdict = "differ by more than noise" if self.p_value <= 0.05 else "may differ by noise alone"
        return (
            f"Test of no structure: p {'' if self.p_value < 0.001 else '= '}{format_p(self.p_value)} "
            f"({counted(self.permutations, 'permutation')} by {units.name}); the means {verdict}"
        )

    def plot(self, ax: Any = None, *, kind: str | None = None) -> Any:
        """Each cluster's members with their barycentre, then the dendrogram and the curve that chose k.

        `kind` draws one of these alone: "members", "dendrogram", "silhouette", or "together" for how
        often each pair was resampled into one cluster.
        """
        from decisionstats.plots import transport as plots

        require_choice("kind", kind, (None, "members", "dendrogram", "silhouette", "together"))
        if kind == "silhouette":
            return plots.plot_silhouettes(self.silhouette_curve, self.k, ax)
        if kind == "together":
            if self.together is None:
                raise DataError("Nothing was resampled; call wasserstein_clusters with resamples=200.")
            return plots.plot_together(self.together, self.labels, ax)
        if kind == "dendrogram":
            if self.tree is None:
                raise DataError('A dendrogram needs wasserstein_clusters(..., method="hierarchical").')
            return plots.plot_dendrogram(self.tree, self.labels, self.p, ax)
        return plots.plot_clusters(
            self.histograms.counts.to_pandas(),
            self.histograms.edges,
            self.labels,
            {number: center.tidy() for number, center in self.barycenters.items()},
            self.histograms.quantity,
            self.p,
            tree=None if kind else self.tree,
            curve=None if kind or len(self.silhouette_curve) < 2 else self.silhouette_curve,
            ax=ax,
        )
