"""The decisions behind a map, and how one sequence was clustered, laid out for drawing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.maps.medoids import TOLERANCES, tolerance_curve
from decisionstats.errors import DataError
from decisionstats.maps.groups import GRID, shapes_on_grid
from decisionstats.maps.shares import Shares
from decisionstats.maps.strategies import People, Strategies, strategies_of

# Bins are centred on the hundredths, so that common values such as 0.5 do not sit on an edge.
BIN_EDGES = np.clip(np.arange(-1, 102, 2) / 100, 0, 1)


def histogram_of(shares: Floats) -> tuple[Floats, Floats]:
    """The bins' densities and edges."""
    return np.histogram(shares, BIN_EDGES, density=True)


class ClusterView(NamedTuple):
    """Clusters needed at each tolerance, the chosen tolerance, the values, and each cluster's λ·g."""

    needed: pd.Series
    chosen: float
    values: pd.DataFrame
    grid: Floats
    bells: Floats


def person_view(shares: Shares, people: People, user: object) -> ClusterView:
    """One person's clusters, before the one-value clusters go to the pool."""
    is_asked = np.array([str(name) == str(user) for name in shares.names])
    if is_asked.sum() != 1:
        examples = ", ".join(map(str, shares.names[:3]))
        raise DataError(f"The map has no user {user!r}; name one of its people, such as {examples}.")
    return _view(strategies_of(people.sequences.select(is_asked), people.min_scale))


def pool_view(pooled: Strategies) -> ClusterView:
    """The clusters of the pool."""
    if not pooled.sizes.size:
        raise DataError("The pool is empty: nobody has a cluster with a single value.")
    return _view(pooled)


@announce_compilation()
def _view(strategies: Strategies) -> ClusterView:
    runs = strategies.runs
    needed = pd.Series(tolerance_curve(runs.values, runs.counts), TOLERANCES)
    cluster = np.repeat(np.arange(strategies.sizes.size), np.diff(runs.edges))
    values = pd.DataFrame({"value": runs.values, "count": runs.counts, "cluster": cluster})
    bells = strategies.sizes[:, None] * shapes_on_grid(strategies.shapes)
    return ClusterView(needed, float(strategies.tolerance[0]), values, GRID, bells)
