"""Whether items (such as functions) differ at all, from one value for each item and unit (such as a player).

    S = Σ over items of (Σ r)² / Σ r²,   r = a value less the mean of its unit

Each term is near 1 whatever the item's spread or number of values. A distance between histograms would not
do: it also grows when short games or rates near one half merely make some values noisier than others.
"""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import as_int, compiled
from decisionstats._numerics.ranks.draws import monte_carlo_p, next_below
from decisionstats._numerics.ranks.midranks import centered, linked_sets, renumber

# Fewer units than this have too few patterns of signs to give a small p.
LEAST_FLIPPED = 8
ROUNDING = 1e-13


@compiled
def _statistic(residuals: Floats, items: Ints, sums: Floats, squares: Floats) -> float:
    """S = Σ over items of (Σ r)² / Σ r². `sums` and `squares` have a 0 for each item, before and after."""
    for cell in range(len(residuals)):
        sums[items[cell]] += residuals[cell]
        squares[items[cell]] += residuals[cell] * residuals[cell]
    total = 0.0
    for item in range(len(sums)):
        if squares[item] > 0:
            total += sums[item] * sums[item] / squares[item]
        sums[item] = squares[item] = 0.0
    return total


@compiled
def _fill_statistics(
    residuals: Floats,
    items: Ints,
    starts: Ints,
    flip: bool,
    seed: int,
    sums: Floats,
    squares: Floats,
    statistics: Floats,
) -> None:
    """S as observed, and then each time that every block is shuffled or, if `flip`, given one fair sign."""
    state = np.uint64(seed)
    for draw in range(len(statistics)):
        statistics[draw] = _statistic(residuals, items, sums, squares)
        for block in range(len(starts) - 1):
            start, stop = starts[block], starts[block + 1]
            if flip:
                state, coin = next_below(state, as_int(2))
                for cell in range(start, stop):
                    residuals[cell] = residuals[cell] if coin else -residuals[cell]
            else:
                for cell in range(start + 1, stop):
                    state, pick = next_below(state, cell - start + 1)
                    residuals[cell], residuals[start + pick] = residuals[start + pick], residuals[cell]


def _p_value(
    values: Floats, items: Ints, blocks: Ints, units: Ints, flip: bool, draws: int, rng: np.random.Generator
) -> float:
    """The larger of the p from shuffling within `blocks` and the p from flipping whole `units`.

    Shuffling allows for skewed values, and flipping for items that differ in spread or are correlated.
    """
    residuals = centered(values, blocks)
    residuals[np.abs(residuals) < ROUNDING] = 0
    sums, squares = np.zeros((2, items.max() + 1))
    statistics, p_values = np.empty(1 + draws), []
    for sets, flipped in [(blocks, False), (units, True)] if flip else [(blocks, False)]:
        starts, seed = np.append(0, np.bincount(sets).cumsum()), int(rng.integers(2**63))
        _fill_statistics(residuals.copy(), items, starts, flipped, seed, sums, squares, statistics)
        p_values.append(monte_carlo_p(statistics[0], statistics[1:]))
    return max(p_values)


def structure_p_value(
    values: Floats, items: Ints, units: Ints, units_are_players: bool, draws: int, rng: np.random.Generator
) -> float:
    """The p-value for "the items have the same mean"; NaN if there is nothing to compare.

    Items that share units are compared within them. Sets of items that share none, such as groups of
    players, are compared by their units' means. Where both apply, the smaller p is doubled.
    """
    order = np.lexsort((items, units))
    items, units = renumber(items[order])[1], renumber(units[order])[1]
    values = np.ldexp(values[order], -np.frexp(np.abs(values).max())[1])
    sizes = np.bincount(units)
    if len(sizes) < 2:
        return np.nan
    flip = units_are_players or len(sizes) >= LEAST_FLIPPED
    p_values = []
    if sizes.max() > 1:
        p_values.append(_p_value(values, items, units, units, flip, draws, rng))
    if (sets := linked_sets(units, items)).any():
        means, each = np.bincount(units, values) / sizes, np.arange(len(sizes))
        p_values.append(_p_value(means, sets, np.zeros_like(each), each, flip, draws, rng))
    return min(1.0, len(p_values) * min(p_values)) if p_values else np.nan
