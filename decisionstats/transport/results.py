"""Histograms and their barycentre, as results."""

from dataclasses import field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.transport.bins import bin_positions
from decisionstats._numerics.transport.wasserstein import barycenter, cumulative_shares
from decisionstats.results import Result, Summary, counted, format_number, format_table, result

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


def first_rows(table: pd.DataFrame) -> str:
    """The start of a table as text."""
    rest = len(table) - SHOWN_ROWS
    return format_table(table.head(SHOWN_ROWS)) + (f"\n… and {rest:,} more; see tidy()." if rest > 0 else "")


@result
class Histograms(Result):
    """Histograms on common bins, with all of a bin's mass at its centre.

    Attributes
    ----------
    items : pandas.Index
        The histograms' labels.
    centers, edges : numpy.ndarray
        Of the bins.
    quantity, counted_as : str
        What was binned and what was counted, as the axes of the plot name them.
    """

    values: np.ndarray  # (item, bin)
    items: pd.Index
    centers: Floats
    edges: Floats
    quantity: str = "value"
    counted_as: str = "count"
    sources: Sources | None = None
    unit_means: UnitMeans | None = None
    levels: dict[str, np.ndarray] = field(default_factory=dict)  # if `of` has several columns

    @cached_property
    def counts(self) -> xr.DataArray:
        """One row an item. The coordinate `bin` holds the centres. ``numpy.asarray`` gives its values."""
        counts = xr.DataArray(
            self.values, [(self.items.name, self.items), ("bin", self.centers)], name="count"
        )
        return counts.assign_coords({name: (self.items.name, own) for name, own in self.levels.items()})

    def label_columns(self) -> dict[str, Any]:
        """The histograms' labels as columns of a table: one for each column of `of`."""
        return self.levels or {str(self.items.name): self.items}

    def select(self, rows: Bools) -> "Histograms":
        """These histograms alone, without the decisions that they came from."""
        levels = {name: own[rows] for name, own in self.levels.items()}
        values, items = self.values[rows], self.items[rows]
        return replace(self, values=values, items=items, sources=None, unit_means=None, levels=levels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def tidy(self) -> pd.DataFrame:
        """One row for each bin of each histogram, with its `count` and `share`."""
        counts = self.values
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
        table = pd.DataFrame(self.values, self.items, [f"{center:.6g}" for center in self.centers])
        return Summary(
            f"{counted(len(table), 'histogram')} of {self.quantity}: {self.counted_as} in "
            f"{counted(table.shape[1], 'bin')} from {self.edges[0]:.6g} to {self.edges[-1]:.6g}\n\n"
            + first_rows(table.reset_index())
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


def barycenter_of(found: Histograms, weights: Floats, p: int) -> Barycenter:
    """The barycentre for weights that have been checked."""
    points, masses = barycenter(found.centers, cumulative_shares(found), weights, p)
    shares = np.bincount(bin_positions(points, found.edges), masses, len(found.centers))
    return Barycenter(points, masses, xr.DataArray(shares, {"bin": found.centers}, name="share"), found, p)
