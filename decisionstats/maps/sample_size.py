"""From draws of α at several group sizes to the size at which its mean falls under a tolerance."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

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


def crossing_limits(
    draws: pd.DataFrame, tolerance: float, level: float, n_people: float = math.inf
) -> tuple[float, float]:
    """Where the lower and the upper confidence limit of mean α between disjoint groups cross the tolerance.

    Over R draws of two groups of n, with SD s, the mean's variance is s²/R from the draws and at most
    s²·2n/N from which N people were studied (Hoeffding's bound for a U-statistic). α is skewed, so the
    limits are taken on the log scale. Without `n_people` they cover the draws alone.
    """
    by_size = draws.dropna(subset="alpha_disjoint").groupby("size")["alpha_disjoint"]
    means = by_size.mean()
    std_error = by_size.std() * np.sqrt(1 / by_size.count() + 2 * means.index.to_numpy() / n_people)
    # One draw has no SD, and so no limits. Draws that are all 0 have no error.
    relative_error = (std_error / means).fillna(math.inf).where(std_error != 0, 0.0)
    factor = np.exp(NormalDist().inv_cdf((1 + level) / 2) * relative_error)
    return crossing(means / factor, tolerance), crossing((means * factor).fillna(math.inf), tolerance)


def draws_wanted(draws: pd.DataFrame, tolerance: float) -> list[tuple[int, int]]:
    """Each further (size, repeat): twice the draws at the sizes that leave the answer in doubt."""
    low, high = crossing_limits(draws, tolerance, 0.95)
    if high <= PRECISE_ENOUGH * low:
        return []
    counts = draws.dropna(subset="alpha_disjoint").groupby("size").size()
    first = max(0, int(np.searchsorted(counts.index, low, side="right")) - 1)
    last = int(np.searchsorted(counts.index, high))
    return [
        (size, repeat)
        for size, count in counts.iloc[first : last + 1].items()
        for repeat in range(count + 1, min(2 * count, MOST_REPEATS) + 1)
    ]
