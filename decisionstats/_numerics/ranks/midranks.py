"""Sort observations once, and rank them within strata or any other sets."""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiled


class Ranked(NamedTuple):
    """Observations in rising order of their value. Players and strata are numbered from 0 without gaps."""

    values: Floats
    groups: Ints  # of two groups, 1 is "the group" and 0 the other
    players: Ints
    strata: Ints
    cells: Ints  # numbers the pairs of a player and a stratum
    cell_players: Ints
    cell_strata: Ints
    order: Ints  # where each observation came from


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in rising order, and each code's place among them."""
    if codes.max(initial=0) > 16 * len(codes):  # too sparse to count
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes) > 0
    return used.nonzero()[0], (used.cumsum() - 1)[codes]


def rank(values: Floats, groups: Ints, players: Ints, strata: Ints) -> Ranked:
    """Sort and number the observations, so that nothing depends on the order in which they came."""
    order = np.argsort(values)
    players, strata = (renumber(codes[order])[1] for codes in (players, strata))
    width = strata.max() + 1
    pairs, cells = renumber(players * width + strata)
    cell_players, cell_strata = np.divmod(pairs, width)
    return Ranked(values[order], groups[order], players, strata, cells, cell_players, cell_strata, order)


@compiled
def _fill_centered_ranks(values: Floats, sets: Ints, balance: Floats, ranks: Floats) -> None:
    """rank = (#{smaller} − #{larger}) / 2 in one's own set, for ascending `values`.

    `balance` starts as each set's −n/2, and gains 1 for each of its values that has been passed.
    """
    start = 0
    while start < len(values):
        stop = start + 1
        while stop < len(values) and values[stop] == values[start]:
            stop += 1
        # A tied value counts as half passed.
        for tied in range(start, stop):
            balance[sets[tied]] += 0.5
        for tied in range(start, stop):
            ranks[tied] = balance[sets[tied]]
        for tied in range(start, stop):
            balance[sets[tied]] += 0.5
        start = stop


def centered_ranks(values: Floats, sets: Ints) -> Floats:
    """Midrank − (n + 1)/2 of ascending `values` among the n of the same set."""
    ranks = np.empty(len(values))
    _fill_centered_ranks(values, sets, np.bincount(sets) / -2, ranks)
    return ranks


def rank_scores(data: Ranked) -> Floats:
    """R = (midrank − (n + 1)/2) / (n + 1) in each stratum of n observations."""
    return centered_ranks(data.values, data.strata) / (np.bincount(data.strata)[data.strata] + 1)


def centered(values: Floats | Bools | Ints, sets: Ints) -> Floats:
    """Each value less the mean of its set."""
    return values - (np.bincount(sets, values) / np.bincount(sets))[sets]


def varies_within(values: Floats | Ints, sets: Ints) -> Bools:
    """For each set, whether its values differ."""
    one_value = np.empty(sets.max() + 1, values.dtype)
    one_value[sets] = values
    return np.bincount(sets, values != one_value[sets]) > 0


def linked_sets(players: Ints, strata: Ints) -> Ints:
    """Number the sets of players who meet in strata, directly or through others. No pair may repeat."""
    player_count, sizes = players.max() + 1, np.bincount(strata)
    if sizes.max() == player_count:
        return np.zeros(player_count, np.int64)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = player_count + len(sizes)
    links = coo_array((np.ones(len(players)), (players, player_count + strata)), (nodes, nodes))
    return connected_components(links, directed=False)[1][:player_count].astype(np.int64)
