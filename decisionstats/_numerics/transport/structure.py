"""Whether items (such as functions) differ at all, from one value for each item and unit (such as a player).

    S = Σ over items of (Σ r)² / Σ r²,   r = a value less the mean of its unit

Each term is near 1 whatever the item's spread or number of values. A distance between histograms would not
do: it also grows when short games or rates near one half merely make some values noisier than others.
"""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.ranks.draws import monte_carlo_p, next_below
from decisionstats._numerics.ranks.midranks import centered, linked_sets, renumber

# Fewer units than this have too few patterns of signs to give a small p.
LEAST_FLIPPED = 8
ROUNDING = 1e-13


@compiled
def _statistic(residuals: Floats, items: Ints, item_count: int) -> float:
    """S = Σ over items of (Σ r)² / Σ r²."""
    sums, squares = np.zeros(item_count), np.zeros(item_count)
    for cell in range(len(residuals)):
        sums[items[cell]] += residuals[cell]
        squares[items[cell]] += residuals[cell] ** 2
    total = 0.0
    for item in range(item_count):
        if squares[item] > 0:
            total += sums[item] ** 2 / squares[item]
    return total


@compiled
def _redrawn(
    residuals: Floats, items: Ints, item_count: int, starts: Ints, flip: bool, draws: int, seed: int
) -> Floats:
    """S after each block of residuals is shuffled or, if `flip`, given one fair sign."""
    state, drawn, null = np.uint64(seed), residuals.copy(), np.empty(draws)
    for draw in range(draws):
        for block in range(len(starts) - 1):
            start, stop = starts[block], starts[block + 1]
            if flip:
                state, coin = next_below(state, 2)
                for cell in range(start, stop):
                    drawn[cell] = residuals[cell] if coin else -residuals[cell]
            else:
                for cell in range(start + 1, stop):
                    state, pick = next_below(state, cell - start + 1)
                    drawn[cell], drawn[start + pick] = drawn[start + pick], drawn[cell]
        null[draw] = _statistic(drawn, items, item_count)
    return null


def _p_value(
    values: Floats, items: Ints, blocks: Ints, units: Ints, flip: bool, draws: int, rng: np.random.Generator
) -> float:
    """The larger of the p from shuffling within `blocks` and the p from flipping whole `units`.

    Shuffling allows for skewed values, and flipping for items that differ in spread or are correlated.
    """
    residuals = centered(values, blocks)
    residuals[np.abs(residuals) < ROUNDING] = 0
    item_count = int(items.max()) + 1
    observed, p_values = _statistic(residuals, items, item_count), []
    for sets, flipped in [(blocks, False), (units, True)] if flip else [(blocks, False)]:
        starts = np.append(0, np.bincount(sets).cumsum())
        null = _redrawn(residuals, items, item_count, starts, flipped, draws, int(rng.integers(2**63)))
        p_values.append(monte_carlo_p(observed, null))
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
