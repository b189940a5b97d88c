"""The null distribution of T = Σ R·G, centred ranks times centred group labels, by whole players."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled
from decisionstats._numerics.ranks.superiority import Ranked, centered, centered_ranks, renumber
from decisionstats.errors import DataError

# More players than this are permuted within random blocks. That is still a permutation test, and it
# keeps time and memory linear in the players. A place in a block fits in one byte.
BLOCK = 256
DRAWS_AT_ONCE = 10_000
COVARIANCE_ROWS = 2_000
MAX_CELLS = 30_000_000


@compiled
def _next_bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Steele, Lea and Flood's SplitMix64: the next state and 64 random bits. It inlines, unlike NumPy's."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@compiled
def _shuffle(orders: np.ndarray, seed: int) -> None:
    """Fill each row with a uniform permutation, by Fisher and Yates."""
    state = np.uint64(seed)
    for order in orders:
        for place in range(len(order)):
            state, bits = _next_bits(state)
            pick = ((bits >> np.uint64(32)) * np.uint64(place + 1)) >> np.uint64(32)
            order[place] = order[pick]
            order[pick] = place


@lru_cache(maxsize=2)  # the functions of one study have the same players and seed, and so share these
def _orders(draws: int, players: int, seed: int) -> np.ndarray:
    orders = np.zeros((draws, players), dtype=np.uint8)
    _shuffle(orders, seed)
    return orders


@compiled
def _add_permuted_sums(products: Floats, orders: np.ndarray, sums: Floats) -> None:
    """Add Σ_i products[i, π(i)] to each of `sums`, for the permutation π in that row of `orders`."""
    for start in range(0, len(sums), 64):  # these orders stay in the cache, and no sum waits for another
        some, totals = orders[start : start + 64], sums[start : start + 64]
        for player in range(len(products)):
            for draw in range(len(totals)):
                totals[draw] += products[player, some[draw, player]]


@compiled
def _add_flipped_sums(terms: Floats, seed: int, sums: Floats) -> None:
    """Add Σ_i ±terms[i] to each of `sums`, with fresh fair signs."""
    state = np.uint64(seed)
    for draw in range(len(sums)):
        total = 0.0
        for term in terms:
            state, bits = _next_bits(state)
            total += term * (2.0 * (bits >> np.uint64(63)) - 1.0)
        sums[draw] += total


def permutation_test(data: Ranked, draws: int, rng: np.random.Generator) -> tuple[float, float, str]:
    """T, its two-sided p, and how the null distribution was drawn."""
    sizes = np.bincount(data.strata)
    ranks = centered_ranks(data.values, data.strata) / (sizes[data.strata] + 1)
    cell_sizes = np.bincount(data.cells)
    player_shares = np.bincount(data.players, data.in_group) / np.bincount(data.players)
    if cell_sizes.max() > 1 and (player_shares % 1).any():
        # With several rows in one stratum, a player's labels do not line up with another's responses.
        terms = np.bincount(data.players, ranks * centered(data.in_group, data.strata)).astype(float)
        statistic, null, scheme = terms.sum(), np.zeros(draws), "sign flips"
        _add_flipped_sums(terms, int(rng.integers(2**63)), null)
    else:
        ranks, labels = (
            centered(np.bincount(data.cells, column) / cell_sizes, data.cell_strata)
            for column in (ranks, data.in_group)
        )
        statistic, scheme = ranks @ labels, "permutations"
        null = _permuted_statistics(ranks, labels, data.cell_players, data.cell_strata, draws, rng)
    # Sums that are equal but for rounding count as ties.
    as_large = np.count_nonzero(np.abs(null) >= abs(statistic) * (1 - 1e-10) - 1e-12)
    return float(statistic), (1 + as_large) / (1 + draws), scheme


def _permuted_statistics(
    ranks: Floats, labels: Floats, players: Ints, strata: Ints, draws: int, rng: np.random.Generator
) -> Floats:
    """T with each player's labels set against another player's ranks.

    Where games differ in length, two players share fewer strata than each has, so the permuted T
    varies too little. It is stretched by the variance that it lacks.
    """
    null = np.zeros(draws)
    permuted_variance = lacking = 0.0
    for cells in _linked_cells(players, strata):
        rank_table, label_table, present = _tables(ranks[cells], labels[cells], players[cells], strata[cells])
        mean = variance = 0.0
        for block in np.array_split(rng.permutation(len(present)), -(-len(present) // BLOCK)):
            products = rank_table[block] @ label_table[block].T
            for start in range(0, draws, DRAWS_AT_ONCE):
                sums = null[start : start + DRAWS_AT_ONCE]
                _add_permuted_sums(products, _orders(len(sums), len(block), rng.integers(2**63)), sums)
            mean += products.sum() / len(block)
            residuals = products - products.mean(axis=0)
            residuals -= residuals.mean(axis=1, keepdims=True)
            variance += np.vdot(residuals, residuals) / (len(block) - 1)  # Hoeffding's formula
        permuted_variance += variance + mean**2
        if not present.all():
            lacking += _null_variance(rank_table, label_table, present, rng) - variance - mean**2
    return null * np.sqrt(1 + lacking / permuted_variance) if lacking > 0 and permuted_variance else null


def _linked_cells(players: Ints, strata: Ints) -> Iterator[Ints]:
    """The cells of each set of players who meet in strata, directly or through others."""
    player_count, sizes = players.max() + 1, np.bincount(strata)
    if sizes.max() == player_count:
        yield np.arange(len(players))
        return
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array(
        (np.ones(len(players)), (players, player_count + strata)), (player_count + len(sizes),) * 2
    )
    component = connected_components(links, directed=False)[1][players]
    yield from np.split(np.argsort(component, kind="stable"), np.cumsum(np.bincount(component))[:-1])


def _tables(ranks: Floats, labels: Floats, players: Ints, strata: Ints) -> Floats:
    """Ranks, labels and presence as player × stratum tables, 0 where a player is missing."""
    rows, columns = (renumber(codes)[1] for codes in (players, strata))
    shape = (rows.max() + 1, columns.max() + 1)
    if shape[0] * shape[1] > MAX_CELLS:
        raise DataError(
            f"{shape[0]:,} players in {shape[1]:,} strata pass the limit of {MAX_CELLS:,} pairs for one "
            'test. Split it, as with by="function", or name fewer columns in strata.'
        )
    tables = np.zeros((3, *shape))
    for table, values in zip(tables, (ranks, labels, 1.0), strict=True):
        table[rows, columns] = values
    return tables


def _null_variance(ranks: Floats, labels: Floats, present: Floats, rng: np.random.Generator) -> float:
    """Var T = Σ_st (R_s·R_t)(G_s·G_t) / f_st over pairs of strata, when ranks and labels are independent.

    f_st is the degrees of freedom that the two centred strata share: players − 1 if nobody is missing,
    which makes this the permutation variance. With very many strata, s runs over a sample of them.
    """
    sizes = present.sum(axis=0)
    rows = rng.permutation(len(sizes))[:COVARIANCE_ROWS]
    total = 0.0
    for some in np.array_split(rows, -(-len(rows) * len(sizes) // 1_000_000)):
        shared, own = present[:, some].T @ present, sizes[some, None]
        freedom = shared * (1 - 1 / own - 1 / sizes) + shared**2 / (own * sizes)
        products = (ranks[:, some].T @ ranks) * (labels[:, some].T @ labels)
        total += np.sum(products[shared > 0] / freedom[shared > 0])
    return total * len(sizes) / len(rows)
