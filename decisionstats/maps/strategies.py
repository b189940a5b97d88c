"""From decisions to strategies: each person's clusters, the pool of one-value clusters, and their weights."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.maps.medoids import Clusters, Runs, cluster_sequences
from decisionstats._numerics.maps.shapes import fit_shapes
from decisionstats.errors import DataError

MIN_SCALE = 0.005
# A narrower shape would fall between the points of the grid; a wider one lies mostly outside [0, 1].
MIN_SCALE_LIMITS = (0.001, 0.25)
# Values this close differ by rounding alone, as 0.1 + 0.2 and 0.3 do.
SAME_VALUE = 1e-14


class Strategies(NamedTuple):
    """Clusters with their shapes. `owner` is the person, or the pool, that each came from."""

    runs: Runs
    owner: Ints
    tolerance: Floats
    sizes: Ints
    shapes: Floats

    @property
    def low(self) -> Floats:
        return self.runs.values[self.runs.edges[:-1]]

    @property
    def high(self) -> Floats:
        return self.runs.values[self.runs.edges[1:] - 1]


class People(NamedTuple):
    """What is known of each person alone, and so holds in every group that they are part of."""

    sequences: Runs
    own: Strategies
    # The one-value clusters: a run for each value, with a count for each person who brings it to the pool.
    lone: Runs
    lone_owner: Ints
    # For each decision, its value, and its place among `own` or -1 if it goes to the pool.
    values: Floats
    own_strategy: Ints
    min_scale: float

    @property
    def size(self) -> int:
        return self.sequences.edges.size - 1


def cluster_people(person: Ints, values: Floats, min_scale: float) -> People:
    """Cluster each person's decisions. People are numbered from 0 without gaps."""
    least, most = MIN_SCALE_LIMITS
    if not isinstance(min_scale, Real) or not least <= min_scale <= most:
        raise DataError(f"min_scale must lie between {least} and {most}, not {min_scale!r}.")
    distinct, code = np.unique(values, return_inverse=True)
    is_new = np.diff(distinct, prepend=-1) > SAME_VALUE
    distinct, code = distinct[is_new], (np.cumsum(is_new) - 1)[code]
    keys, place, counts = np.unique(person * distinct.size + code, return_inverse=True, return_counts=True)
    owner, codes = np.divmod(keys, distinct.size)
    sequences = Runs(distinct[codes], counts, _edges(owner))
    clusters = cluster_sequences(sequences)

    lengths = np.diff(clusters.runs.edges)
    is_own = lengths > 1
    own = Clusters(clusters.runs.select(is_own), clusters.sequence[is_own], clusters.tolerance[is_own])
    own_strategy = np.repeat(np.where(is_own, np.cumsum(is_own) - 1, -1), lengths)
    pooled = np.flatnonzero(own_strategy < 0)
    pooled = pooled[np.argsort(codes[pooled])]
    lone = Runs(sequences.values[pooled], counts[pooled], _edges(codes[pooled]))
    floor = float(min_scale)
    return People(
        sequences, _with_shapes(own, floor), lone, owner[pooled], distinct[code], own_strategy[place], floor
    )


def _pools(people: People, members: np.ndarray) -> Runs:
    brought = members[:, people.lone_owner] * people.lone.counts
    counts = np.add.reduceat(brought, people.lone.edges[:-1], axis=1)
    group, value = np.nonzero(counts)
    edges = np.searchsorted(group, np.arange(len(members) + 1))
    return Runs(people.lone.values[people.lone.edges[value]], counts[group, value], edges)


def pooled_strategies(people: People, members: np.ndarray) -> Strategies:
    """The clusters of each group's pool. `members[g, p]` is how often person p is in group g."""
    return strategies_of(_pools(people, members), people.min_scale)


def strategies_of(sequences: Runs, min_scale: float) -> Strategies:
    """Every cluster of every sequence."""
    return _with_shapes(cluster_sequences(sequences), min_scale)


def amplitudes_by_size(sizes: Ints, tallies: Floats) -> Floats:
    """λ·w for each size λ, in groups that have `tallies[g, s]` strategies of size `sizes[s]`.

    w_i = Σ_{j≠i} λ_i/(λ_i + λ_j) depends on λ_i alone, and n decisions allow under √(2n) different sizes.
    """
    weights = tallies @ (sizes / (sizes + sizes[:, None])) - 0.5
    weights[tallies.sum(axis=1) == 1] = 1
    return weights * sizes


def _with_shapes(clusters: Clusters, min_scale: float) -> Strategies:
    runs, owner, tolerance = clusters
    return Strategies(runs, owner, tolerance, runs.totals(), fit_shapes(*runs, tolerance, min_scale))


def _edges(labels: Ints) -> Ints:
    """Where each run of equal labels starts, and the end."""
    return np.append(np.flatnonzero(np.diff(labels, prepend=-1)), labels.size)
