"""From draws of α at several group sizes to the size at which its mean falls under a tolerance."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints

# Draws are added until the seed can move the answer by no more than this factor, from end to end.
PRECISE_ENOUGH = 1.15
MOST_REPEATS = 960


def crossing(means: pd.Series, tolerance: float) -> float:
    """The size from which `means`, indexed by size, stay under the tolerance; infinite if there is none.

    α falls roughly as a power of the size, so between two sizes ln α is taken as linear in ln size.
    """
    sizes, values = means.index.to_numpy(float), means.to_numpy()
    if not len(values) or values[-1] >= tolerance:
        return math.inf
    above = np.flatnonzero(values >= tolerance)
    if not above.size:
        return float(sizes[0])
    (smaller, larger), (before, after) = sizes[above[-1] :][:2], values[above[-1] :][:2]
    # Against the full map α ends at 0, which has no logarithm.
    share = math.log(before / tolerance) / math.log(before / after) if after > 0 else 1 - tolerance / before
    return float(smaller * (larger / smaller) ** share)


def whole_people(size: float) -> int | None:
    """A size rounded up, or None for infinity."""
    return math.ceil(size - 1e-9) if math.isfinite(size) else None


def _variance_of_mean(alpha: Floats, people: Ints, n_people: int) -> float:
    """The variance of mean α over R draws, each a row of m of the N people. s is the SD of α.

    The draws add s²/R. Who was studied adds the infinitesimal jackknife's Σᵢ cov(i is drawn, α)²/(1 − m/N)²,
    less its bias from having only R draws, m·s²/(R·(1 − m/N)). That part is at most s²·m/N, which is
    Hoeffding's bound for a U-statistic.
    """
    repeats, drawn = people.shape
    variance, left_out = float(alpha.var(ddof=1)), 1 - drawn / n_people
    from_people = variance * drawn / n_people
    if left_out > 0:
        covariances = np.bincount(people.ravel(), np.repeat(alpha - alpha.mean(), drawn)) / (repeats - 1)
        jackknife = (covariances @ covariances) / left_out**2 - drawn * variance / (repeats * left_out)
        from_people = min(max(jackknife, 0.0), from_people)
    return variance / repeats + from_people


def crossing_limits(
    draws: pd.DataFrame,
    tolerance: float,
    level: float,
    members: Callable[[int, int], tuple[Ints, Ints]],
    n_people: int,
) -> tuple[float, float]:
    """Where the confidence limits of mean α between disjoint groups cross the tolerance.

    α is skewed, so the limits are the means times and over a factor. That comes from the relative error at
    the two sizes around the answer, which have the most draws.
    """
    by_size = draws.dropna(subset="alpha_disjoint").groupby("size")
    means = by_size["alpha_disjoint"].mean()
    if means.empty:
        return math.inf, math.inf
    if by_size.size().min() < 2:
        return float(means.index[0]), math.inf
    after = int(np.searchsorted(means.index, crossing(means, tolerance)))
    relative_variances = []
    for size in means.index[max(0, after - 1) : after + 1]:
        rows = by_size.get_group(size)
        people = np.array([np.concatenate(members(size, repeat)) for repeat in rows["repeat"]])
        variance = _variance_of_mean(rows["alpha_disjoint"].to_numpy(), people, n_people)
        relative_variances.append(variance / means[size] ** 2 if variance > 0 else 0.0)
    factor = math.exp(NormalDist().inv_cdf((1 + level) / 2) * math.sqrt(np.mean(relative_variances)))
    return crossing(means / factor, tolerance), crossing(means * factor, tolerance)


def draws_wanted(draws: pd.DataFrame, tolerance: float) -> list[tuple[int, int]]:
    """Each further (size, repeat): twice the draws at the sizes where the seed leaves the answer in doubt."""
    by_size = draws.dropna(subset="alpha_disjoint").groupby("size")["alpha_disjoint"]
    means, counts = by_size.mean(), by_size.count()
    factor = np.exp(2 * by_size.sem() / means).fillna(1.0)
    low, high = crossing(means / factor, tolerance), crossing(means * factor, tolerance)
    if high <= PRECISE_ENOUGH * low:
        return []
    first = max(0, int(np.searchsorted(counts.index, low, side="right")) - 1)
    last = int(np.searchsorted(counts.index, high))
    return [
        (size, repeat)
        for size, count in counts.iloc[first : last + 1].items()
        for repeat in range(count + 1, min(2 * count, MOST_REPEATS) + 1)
    ]
