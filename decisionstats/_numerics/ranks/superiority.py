"""Compare two groups by their ranks within strata: the probability of superiority and its interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiled


class Ranked(NamedTuple):
    """Observations in rising order of their value. Players and strata are numbered from 0 without gaps."""

    values: Floats
    in_group: Bools
    players: Ints
    strata: Ints
    cells: Ints  # numbers the pairs of a player and a stratum
    cell_players: Ints
    cell_strata: Ints


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in rising order, and each code's place among them."""
    if codes.max(initial=0) > 16 * len(codes):  # too sparse to count
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes) > 0
    return used.nonzero()[0], (used.cumsum() - 1)[codes]


def rank(values: Floats, in_group: Bools, players: Ints, strata: Ints) -> Ranked:
    """Sort and number the observations, so that nothing depends on the order in which they came."""
    order = np.argsort(values)
    players, strata = (renumber(codes[order])[1] for codes in (players, strata))
    width = strata.max() + 1
    pairs, cells = renumber(players * width + strata)
    return Ranked(values[order], in_group[order], players, strata, cells, *np.divmod(pairs, width))


@compiled
def _midranks(values: Floats, sets: Ints, set_count: int) -> Floats:
    ranks, seen = np.empty(len(values)), np.zeros(set_count)
    start = 0
    while start < len(values):
        stop = start + 1
        while stop < len(values) and values[stop] == values[start]:
            stop += 1
        for tied in range(start, stop):
            ranks[tied] = seen[sets[tied]]
        for tied in range(start, stop):
            seen[sets[tied]] += 1
        for tied in range(start, stop):
            ranks[tied] = (ranks[tied] + seen[sets[tied]] + 1) / 2
        start = stop
    return ranks


def centered_ranks(values: Floats, sets: Ints) -> Floats:
    """Midrank − (n + 1)/2 of ascending `values` among the n of the same set."""
    sizes = np.bincount(sets)
    return _midranks(values, sets, len(sizes)) - (sizes[sets] + 1) / 2


def centered(values: Floats | Bools, sets: Ints) -> Floats:
    """Each value less the mean of its set."""
    return values - (np.bincount(sets, values) / np.bincount(sets))[sets]


def superiority(data: Ranked) -> tuple[float, float]:
    """1/2 + Σ (U − n₁n₀/2)/(n + 1) / Σ n₁n₀/(n + 1) over strata, and its jackknife standard error.

    The jackknife leaves out one player at a time, which changes each stratum by that player's pairs alone.
    """
    values, in_group, _, strata, cells, cell_players, cell_strata = data
    ranks = centered_ranks(values, strata)
    excess, n, n1 = np.bincount(strata, ranks * in_group), np.bincount(strata), np.bincount(strata, in_group)
    score, weight = excess / (n + 1), n1 * (n - n1) / (n + 1)

    # An observation's part in the excess: its rank among all, less its rank within its own group.
    parts = (ranks - centered_ranks(values, 2 * strata + in_group)) * np.where(in_group, 1, -1)
    # A pair with both ends in one player would be taken away twice.
    lost = np.bincount(cells, parts - centered_ranks(values, cells) * in_group)
    left, left1 = n[cell_strata] - np.bincount(cells), n1[cell_strata] - np.bincount(cells, in_group)
    score_change = (excess[cell_strata] - lost) / (left + 1) - score[cell_strata]
    weight_change = left1 * (left - left1) / (left + 1) - weight[cell_strata]
    scores = score.sum() + np.bincount(cell_players, score_change)
    weights = weight.sum() + np.bincount(cell_players, weight_change)

    estimate = float(np.clip(0.5 + score.sum() / weight.sum(), 0, 1))
    if weights.min() < 1e-6:  # one player carries a whole group
        return estimate, np.nan
    return estimate, float(np.sqrt((len(scores) - 1) * np.var(scores / weights)))


def superiority_interval(data: Ranked, estimate: float, error: float, level: float) -> tuple[float, float]:
    """Wilson's interval for as many trials as give this standard error, with Student's quantile.

    The degrees of freedom are Satterthwaite's, which are few if a few players carry the comparison.
    """
    leverage = np.bincount(data.players, centered(data.in_group, data.strata) ** 2)
    quantile = stdtrit(leverage.sum() ** 2 / np.sum(leverage**2), (1 + level) / 2)
    if error > 1e-12:
        trials = estimate * (1 - estimate) / error**2
    else:  # every player tells the same story, so the spread says nothing: a player is one trial
        trials = min(len(np.unique(data.players[data.in_group == side])) for side in (True, False))
    pull = quantile**2 / trials
    middle, reach = estimate + pull / 2, np.sqrt(pull * estimate * (1 - estimate) + pull**2 / 4)
    low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
    return float(np.clip(low, 0, estimate)), float(np.clip(high, estimate, 1))


def mann_whitney(values: Floats, in_group: Bools) -> tuple[float, float]:
    """U of the group and its two-sided p, for ascending `values` taken as independent."""
    n, n1 = len(values), int(in_group.sum())
    ranks = centered_ranks(values, np.zeros(n, dtype=np.int64))
    excess = ranks[in_group].sum()
    u = excess + n1 * (n - n1) / 2
    if min(n1, n - n1) <= 8 and n <= 1_000 and np.diff(values).all():
        from scipy.stats import mannwhitneyu

        return u, float(mannwhitneyu(values[in_group], values[~in_group], method="exact").pvalue)
    spread = np.sqrt(n1 * (n - n1) / (n * (n - 1)) * (ranks @ ranks))
    return u, min(1.0, float(2 * ndtr((0.5 - abs(excess)) / spread)))
