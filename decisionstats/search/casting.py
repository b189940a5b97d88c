"""Drawing a new study's players: which of a pilot's each is modelled on, and how they vary."""

from collections.abc import Sequence

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints


def strata_of(columns: Floats, first: Sequence[int] = ()) -> Ints:
    """Number the distinct rows of (player, column) in order: by `first`, then by the coarsest columns."""
    order = sorted(range(columns.shape[1]), key=lambda at: (at not in first, len(np.unique(columns[:, at]))))
    return np.unique(
        np.column_stack([np.zeros(len(columns)), columns[:, order]]), axis=0, return_inverse=True
    )[1].ravel()


def in_proportion(strata: Ints, count: int, rng: np.random.Generator) -> Ints:
    """A systematic sample: equal steps through the sorted players, so each stratum keeps its share."""
    order = np.lexsort((rng.random(len(strata)), strata))
    return order[(np.arange(count) * len(strata) + rng.integers(len(strata))) // count]


def in_turn(strata: Ints, count: int) -> Ints:
    """All the players, over and over, with the strata interleaved so that any first few are in proportion."""
    order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    rank = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # Strata of one player would all tie at one half; the golden ratio spreads them evenly instead.
    phase = (0.5 + strata[order] * 0.6180339887498949) % 1
    return np.resize(order[np.argsort((rank + phase) / sizes[strata[order]], kind="stable")], count)


def covariance_root(covariance: Floats) -> Floats:
    """R with RR' = covariance, which may be singular. Taken of the correlations, so that no unit matters."""
    sds = np.sqrt(np.diag(covariance))
    units = np.where(sds > 0, sds, 1)
    values, vectors = np.linalg.eigh(covariance / units / units[:, None])
    return sds[:, None] * (vectors * np.sqrt(values.clip(0)) @ vectors.T)
