"""Compare two groups by their ranks within strata: the probability of superiority and its interval."""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.midranks import Ranked, centered, centered_ranks, varies_within
from decisionstats._numerics.student import t_p_value, wilson_interval

# Permutations stand while their variance is short by no more than this: a 5% test then rejects 6.2%.
TOLERATED_VARIANCE = 1.1


class Superiority(NamedTuple):
    """The estimate and its jackknife standard error, which is NaN if one player carries a whole group."""

    estimate: float
    error: float
    df: float  # of the error: Welch's between players, and otherwise infinite


def pair_weights(n: Floats | Ints, n1: Floats | Ints) -> Floats:
    """n₁n₀/(n + 1), the weight of a stratum of n observations with n₁ in the group."""
    return n1 * (n - n1) / (n + 1)


def superiority(data: Ranked) -> Superiority:
    """1/2 + Σ (U − n₁n₀/2)/(n + 1) / Σ n₁n₀/(n + 1) over strata, and its jackknife standard error.

    The jackknife leaves out one player at a time, which changes each stratum by that player's pairs alone.
    """
    values, strata, cells, cell_strata = data.values, data.strata, data.cells, data.cell_strata
    in_group = data.groups == 1
    ranks = centered_ranks(values, strata)
    n, n1 = np.bincount(strata), np.bincount(strata, in_group)
    excess = np.bincount(strata, np.where(in_group, ranks, 0))  # U − n₁n₀/2
    score, weight = excess / (n + 1), pair_weights(n, n1)

    # An observation's placement among the other group is its rank among all less its rank within its own.
    placements = ranks - centered_ranks(values, 2 * strata + data.groups)
    # A pair with both ends in one player would be taken away twice.
    lost = np.bincount(cells, np.where(in_group, placements - centered_ranks(values, cells), -placements))
    n_left, n1_left = n[cell_strata] - np.bincount(cells), n1[cell_strata] - np.bincount(cells, in_group)
    score_change = (excess[cell_strata] - lost) / (n_left + 1) - score[cell_strata]
    weight_change = pair_weights(n_left, n1_left) - weight[cell_strata]
    scores = score.sum() + np.bincount(data.cell_players, score_change)
    weights = weight.sum() + np.bincount(data.cell_players, weight_change)

    estimate = float(min(max(0.5 + score.sum() / weight.sum(), 0), 1))
    if weights.min() < 1e-6:  # one player carries a whole group
        return Superiority(estimate, np.nan, np.nan)
    left_out, players = scores / weights, len(scores)
    squared_deviations = (left_out - left_out.sum() / players) ** 2
    error = float(np.sqrt((players - 1) / players * squared_deviations.sum()))
    if varies_within(data.groups, data.players).any() or error < 1e-12:
        return Superiority(estimate, error, np.inf)
    sides = np.bincount(data.players, in_group) > 0
    squares = np.bincount(sides, squared_deviations)
    return Superiority(estimate, error, squares.sum() ** 2 / np.sum(squares**2 / (np.bincount(sides) - 1)))


def least_p_value(estimate: float, error: float, df: float) -> float:
    """The p of a score test of superiority θ = 1/2, whose variance there is error² / 4θ(1 − θ).

    Unlike permutations of ranks, it holds for large groups of any two spreads.
    """
    if not error > 1e-12:
        return 0.0
    null_variance = error**2 / (4 * estimate * (1 - estimate)) / TOLERATED_VARIANCE
    return float(t_p_value((estimate - 0.5) / np.sqrt(null_variance), df))


def superiority_interval(data: Ranked, estimate: float, error: float, level: float) -> tuple[float, float]:
    """Wilson's interval for as many trials as give this standard error, with Student's quantile.

    The degrees of freedom are Satterthwaite's, which are few if a few players carry the comparison.
    """
    leverage = np.bincount(data.players, centered(data.groups, data.strata) ** 2)
    df = leverage.sum() ** 2 / np.sum(leverage**2)
    if error > 1e-12:
        trials = estimate * (1 - estimate) / error**2
    else:  # every player tells the same story, so the spread says nothing: a player is one trial
        trials = min(len(np.unique(data.players[data.groups == side])) for side in (0, 1))
    low, high = wilson_interval(estimate, trials, df, level)
    return float(low), float(high)
