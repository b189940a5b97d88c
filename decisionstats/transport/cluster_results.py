"""Clusters of histograms, as a result."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.background import interruptible
from decisionstats._numerics.transport.silhouette import silhouettes
from decisionstats._numerics.transport.wasserstein import cumulative_shares, pairwise_distances
from decisionstats.errors import DataError, require_choice
from decisionstats.results import Result, Summary, counted, format_number, format_p, format_table, result
from decisionstats.transport.results import Barycenter, Histograms, barycenter_of, first_rows


@result
class WassersteinClusters(Result):
    """Clusters of histograms, numbered from 1 in rising order of their mean.

    Attributes
    ----------
    p_value : float
        For "no structure": the histograms differ in their mean by no more than noise. A small one says
        that they differ, not that they fall into separate kinds. It is NaN for your own counts.
    together : pandas.DataFrame or None
        The share of resamples in which each pair fell in one cluster.
    tree : numpy.ndarray or None
        For hierarchical clustering, SciPy's linkage matrix.
    """

    histograms: Histograms
    numbers: Ints  # each item's cluster
    costs: Floats  # each item's W_p^p to its barycentre
    scored: Ints  # the items that get a silhouette
    tried: dict[int, float]  # the mean silhouette at each k; empty if k was given
    stability: Floats | None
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
        return int(self.numbers.max())

    @property
    def cost(self) -> float:
        """Σ W_p^p from the histograms to their barycentres."""
        return float(self.costs.sum())

    @property
    def labels(self) -> pd.Series:
        """Each item's cluster."""
        return pd.Series(self.numbers, self.histograms.items, name="cluster", copy=True)

    # In a small study these three cost more than the clustering, so they are made when first asked for.
    @cached_property
    def barycenters(self) -> dict[int, Barycenter]:
        """Each cluster's barycentre."""
        clusters = {number: self.histograms.select(self.numbers == number) for number in range(1, self.k + 1)}
        return {
            number: barycenter_of(own, np.ones(len(own.items)), self.p) for number, own in clusters.items()
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """What `tidy` copies."""
        found, scores = self.histograms, np.full(len(self.numbers), np.nan)
        cdfs = cumulative_shares(found.values[self.scored])
        distances = interruptible(pairwise_distances, found.centers, cdfs, self.p)
        scores[self.scored] = silhouettes(distances, self.numbers[self.scored])
        columns = {"cluster": self.numbers, "distance": self.costs ** (1 / self.p), "silhouette": scores}
        if self.stability is not None:
            columns["stability"] = self.stability
        return pd.DataFrame({**found.label_columns(), **columns})

    @cached_property
    def silhouette_curve(self) -> pd.Series:
        """The mean silhouette at each k that was tried."""
        scores = self.tried or {self.k: self.table["silhouette"].mean()}
        return pd.Series(scores, name="silhouette").rename_axis("k")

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
        items = first_rows(self.table.sort_values("cluster", kind="stable"))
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
