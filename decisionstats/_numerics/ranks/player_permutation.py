"""The null distribution of T = Σ R·G, centred ranks times centred group labels, by whole players.

With k groups G has an indicator for each but the first, so T has k − 1 components. It is measured by
Q = T'V⁻T, where V is T's covariance if single rows were permuted within strata. In one stratum Q is
Kruskal and Wallis's H, and with two groups it rises with |T|.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.draws import (
    add_permuted_sums,
    fill_flipped_sums,
    monte_carlo_p,
    random_orders,
)
from decisionstats._numerics.ranks.midranks import (
    Ranked,
    centered,
    linked_sets,
    rank_scores,
    renumber,
    varies_within,
)
from decisionstats.errors import DataError

# More players than this are permuted within random blocks. That is still a permutation test, and it
# keeps time and memory linear in the players. A place in a block fits in one byte.
BLOCK = 256
DRAWS_AT_ONCE = 10_000
COVARIANCE_ROWS = 2_000
MAX_CELLS = 30_000_000


class PermutationOutcome(NamedTuple):
    """The observed T and Q, the number of independent components, and the p-value."""

    linear: Floats
    quadratic: float
    df: int
    p_value: float


class _Null(NamedTuple):
    """Draws of T*, with what is needed to tell whether they vary as much as T does."""

    draws: Floats  # (component, draw)
    covariance: Floats  # of T* about 0
    lacking: float  # the variance that unequal games take from T*, summed over components
    sandwich: Floats  # Σ t·t' over players' own parts t of T


def sign_flip_test(data: Ranked, draws: int, rng: np.random.Generator, *, paired: bool) -> PermutationOutcome:
    """Flip the sign of each player's part of T. If `paired`, ranks are first centred within the player.

    Otherwise centring in a stratum of m players ties their parts together, and flipped parts would vary too
    little. They are raised by m/(m − 1), as in the jackknife.
    """
    ranks, labels = rank_scores(data), _centered_labels(data, np.arange(len(data.strata)), data.strata)
    if paired:
        ranks = raised = _paired_ranks(data, ranks)
    else:
        players = np.bincount(data.cell_strata)
        raised = ranks * (players / np.maximum(players - 1, 1))[data.strata]
    seed, null = int(rng.integers(2**63)), np.empty((len(labels), draws))
    for label, sums in zip(labels, null, strict=True):
        fill_flipped_sums(np.bincount(data.players, raised * label).astype(float), seed, sums)
    return _tested(labels @ ranks, null, _row_covariance(ranks, labels, data.strata))


def is_balanced(data: Ranked) -> bool:
    """Whether there are two groups, and all players of a stratum have the same share of rows in each."""
    shares = np.bincount(data.cells, data.groups == data.groups[0]) / np.bincount(data.cells)
    return len(renumber(data.groups)[0]) == 2 and not varies_within(shares, data.cell_strata).any()


def _paired_ranks(data: Ranked, ranks: Floats) -> Floats:
    """Ranks among a player's own rows, which keep players' parts independent whatever the spreads.

    Common ranks stay for balanced pairs, where own ranks would make a mere sign test, and where some
    player's groups never share a stratum.
    """
    has_mixed_cell = np.bincount(data.cell_players, varies_within(data.groups, data.cells)) > 0
    if has_mixed_cell.all() and not is_balanced(data):
        return rank_scores(data._replace(strata=data.cells))
    return centered(ranks, data.players)


def permutation_test(
    data: Ranked, draws: int, rng: np.random.Generator, *, robust: bool
) -> PermutationOutcome:
    """Set each player's labels against another player's ranks. A player's rows in a stratum count as one.

    Where games differ in length, two players share fewer strata than each has, so T* varies too little. It
    is stretched by the variance that it lacks. If `robust`, it is also stretched to the sandwich variance,
    which is the larger one when a small group has the wider spread.
    """
    ranks = centered(np.bincount(data.cells, rank_scores(data)) / np.bincount(data.cells), data.cell_strata)
    labels = _centered_labels(data, data.cells, data.cell_strata)
    null = _permuted(ranks, labels, data.cell_players, data.cell_strata, draws, rng)
    stretched, covariance = null.draws, null.covariance
    if null.lacking > 0 and covariance.any():
        ratio = 1 + null.lacking / covariance.trace()
        stretched, covariance = stretched * np.sqrt(ratio), covariance * ratio
    if robust:
        stretched = _stretch(covariance, null.sandwich) @ stretched
    return _tested(labels @ ranks, stretched, _row_covariance(ranks, labels, data.cell_strata))


def _centered_labels(data: Ranked, cells: Ints, cell_strata: Ints) -> Floats:
    """(component, cell): each cell's share of a group, less the mean share in its stratum."""
    sizes = np.bincount(cells)
    later_groups = np.flatnonzero(np.bincount(data.groups))[1:]
    return np.array(
        [centered(np.bincount(cells, data.groups == group) / sizes, cell_strata) for group in later_groups]
    )


def _row_covariance(ranks: Floats, labels: Floats, strata: Ints) -> Floats:
    """V = Σ over strata of (Σ R²)(Σ G·G') / (n − 1)."""
    rank_variance = np.bincount(strata, ranks**2) / np.maximum(np.bincount(strata) - 1, 1)
    return (labels * rank_variance[strata]) @ labels.T


def _whitening(covariance: Floats) -> Floats:
    """W with W·covariance·W' = I, with a row for each direction in which there is any variance."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > max(1e-10 * variances.max(), 1e-24)
    return (axes[:, kept] / np.sqrt(variances[kept])).T


def _stretch(covariance: Floats, target: Floats) -> Floats:
    """The linear map that raises `covariance` to `target` in each direction where it is the smaller."""
    whitening = _whitening(covariance)
    ratios, axes = np.linalg.eigh(whitening @ target @ whitening.T)
    return covariance @ whitening.T @ (axes * np.sqrt(np.maximum(ratios, 1))) @ axes.T @ whitening


def _tested(linear: Floats, null: Floats, covariance: Floats) -> PermutationOutcome:
    whitening = _whitening(covariance)
    quadratic = float(np.sum((whitening @ linear) ** 2))
    p_value = monte_carlo_p(quadratic, np.sum((whitening @ null) ** 2, axis=0))
    return PermutationOutcome(linear, quadratic, len(whitening), p_value)


def _permuted(
    ranks: Floats, labels: Floats, players: Ints, strata: Ints, draws: int, rng: np.random.Generator
) -> _Null:
    components = len(labels)
    null, lacking = np.zeros((components, draws)), 0.0
    covariance, sandwich = np.zeros((2, components, components))
    for cells in _linked_cells(players, strata):
        rank_table, label_tables, present = _tables(
            ranks[cells], labels[:, cells], players[cells], strata[cells]
        )
        mean, spread = np.zeros(components), np.zeros((components, components))
        leverage_factors = _leverage_factors(label_tables)
        for block in np.array_split(rng.permutation(len(present)), -(-len(present) // BLOCK)):
            size = len(block)
            products = rank_table[block] @ label_tables[:, block].swapaxes(1, 2)  # R_i·G_j
            for start in range(0, draws, DRAWS_AT_ONCE):
                sums = null[:, start : start + DRAWS_AT_ONCE]
                orders = random_orders(sums.shape[1], size, rng.integers(2**63))
                for component in range(components):
                    add_permuted_sums(products[component], orders, sums[component])
            mean += products.sum(axis=(1, 2)) / size
            residuals = products - products.mean(axis=1, keepdims=True)
            residuals = (residuals - residuals.mean(axis=2, keepdims=True)).reshape(components, -1)
            spread += residuals @ residuals.T / max(size - 1, 1)  # Hoeffding's formula
            parts = products.diagonal(axis1=1, axis2=2) * leverage_factors[block]
            sandwich += parts @ parts.T * size / max(size - 1, 1)
        covariance += spread + np.outer(mean, mean)
        if not present.all():
            lacking += _null_variance(rank_table, label_tables, present, rng) - spread.trace() - mean @ mean
    return _Null(null, covariance, lacking, sandwich)


def _leverage_factors(labels: Floats) -> Floats:
    """(1 − 1/n) / (1 − w) for a player's share w of Σ G², as in the jackknife; 1 if all weigh the same.

    A sandwich that rests on the few players of a small group is often too small by chance. With more than
    two groups, taking the larger variance in every direction already makes up for that.
    """
    squares = np.sum(labels**2, axis=(0, 2))
    if len(labels) > 1 or not squares.any():
        return np.ones(len(squares))
    return (1 - 1 / len(squares)) / (1 - squares / squares.sum())


def _linked_cells(players: Ints, strata: Ints) -> Iterator[Ints]:
    """The cells of each set of players who meet in strata, directly or through others."""
    sets = linked_sets(players, strata)[players]
    yield from np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])


def _tables(ranks: Floats, labels: Floats, players: Ints, strata: Ints) -> tuple[Floats, Floats, Floats]:
    """Ranks, each component's labels and presence as player × stratum tables, 0 where a player is missing."""
    rows, columns = (renumber(codes)[1] for codes in (players, strata))
    shape, limit = (rows.max() + 1, columns.max() + 1), MAX_CELLS // len(labels)
    if shape[0] * shape[1] > limit:
        raise DataError(
            f"{shape[0]:,} players in {shape[1]:,} strata pass the limit of {limit:,} pairs for one "
            'test. Split it, as with by="function", or name fewer columns in strata.'
        )
    rank_table, label_tables, present = np.zeros(shape), np.zeros((len(labels), *shape)), np.zeros(shape)
    rank_table[rows, columns], label_tables[:, rows, columns], present[rows, columns] = ranks, labels, 1
    return rank_table, label_tables, present


def _null_variance(ranks: Floats, labels: Floats, present: Floats, rng: np.random.Generator) -> float:
    """Var T = Σ_st (R_s·R_t)(G_s·G_t) / f_st over pairs of strata, when ranks and labels are independent.

    f_st is the degrees of freedom that the two centred strata share: players − 1 if nobody is missing,
    which makes this the permutation variance. With very many strata, s runs over a sample of them. The
    variances of T's components are summed.
    """
    sizes, stacked = present.sum(axis=0), labels.reshape(-1, labels.shape[-1])
    rows = rng.permutation(len(sizes))[:COVARIANCE_ROWS]
    total = 0.0
    for some in np.array_split(rows, -(-len(rows) * len(sizes) // 1_000_000)):
        shared, own = present[:, some].T @ present, sizes[some, None]
        freedom = shared * (1 - 1 / own - 1 / sizes) + shared**2 / (own * sizes)
        products = (ranks[:, some].T @ ranks) * (stacked[:, some].T @ stacked)
        total += np.sum(products[freedom > 0] / freedom[freedom > 0])
    return total * len(sizes) / len(rows)
