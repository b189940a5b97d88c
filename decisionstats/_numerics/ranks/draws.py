"""Random permutations and signs, and the sums under them.

The generator is written out because it inlines into the loops, which NumPy's does not.
"""

from functools import lru_cache

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiled

DRAWS_IN_CACHE = 64


@compiled
def _next_bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Steele, Lea and Flood's SplitMix64: the next state and 64 random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@compiled
def next_below(state: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """The next state, and ⌊u·limit⌋ for a uniform u of 32 bits."""
    state, bits = _next_bits(state)
    return state, np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@compiled
def _shuffle(orders: np.ndarray, seed: int) -> None:
    """Fill each row with a uniform permutation, by Fisher and Yates."""
    state = np.uint64(seed)
    for order in orders:
        for place in range(len(order)):
            state, pick = next_below(state, place + 1)
            order[place] = order[pick]
            order[pick] = place


@lru_cache(maxsize=2)  # the functions of one study have the same players and seed, and so share these
def random_orders(draws: int, players: int, seed: int) -> np.ndarray:
    """(draw, place): permutations of at most 256 players."""
    orders = np.zeros((draws, players), dtype=np.uint8)
    _shuffle(orders, seed)
    return orders


@compiled
def add_permuted_sums(products: Floats, orders: np.ndarray, sums: Floats) -> None:
    """Add Σ_i products[i, π(i)] to each of `sums`, for the permutation π in that row of `orders`."""
    for start in range(0, len(sums), DRAWS_IN_CACHE):  # with the draws innermost, no sum waits for another
        some, totals = orders[start : start + DRAWS_IN_CACHE], sums[start : start + DRAWS_IN_CACHE]
        for player in range(len(products)):
            for draw in range(len(totals)):
                totals[draw] += products[player, some[draw, player]]


@compiled
def fill_flipped_sums(terms: Floats, seed: int, sums: Floats) -> None:
    """Each of `sums` = Σ_i ±terms[i], with fresh fair signs."""
    state = np.uint64(seed)
    for draw in range(len(sums)):
        total = 0.0
        for term in terms:
            state, coin = next_below(state, 2)
            total += term if coin else -term
        sums[draw] = total


def monte_carlo_p(observed: float, null: Floats) -> float:
    """(1 + #{null ≥ observed}) / (1 + draws), for a statistic that is not negative.

    Values that are equal but for rounding count as ties.
    """
    return (1 + np.count_nonzero(null >= observed * (1 - 1e-9) - 1e-20)) / (1 + len(null))
