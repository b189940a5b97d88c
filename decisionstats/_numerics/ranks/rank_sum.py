"""Mann and Whitney's test. SciPy's gives the same numbers, but would sort again and take longer."""

import math

import numpy as np
from scipy.special import ndtr

from decisionstats._numerics.ranks.midranks import Ranked, centered_ranks

# The exact count is slow beside a long other side.
MOST_EXACT_SIDE, MOST_EXACT_ROWS = 8, 1_000


def rank_sum_test(data: Ranked) -> tuple[float, float]:
    """The group's U and its two-sided p, for one stratum.

    With centred midranks R, z = (|U − n₁n₀/2| − 1/2) / √(n₁n₀ ΣR² / n(n − 1)). A small side without ties
    gets the exact p.
    """
    ranks, in_group = centered_ranks(data.values, data.strata), data.groups == 1
    n, n1 = len(ranks), int(np.count_nonzero(in_group))
    pairs, excess = n1 * (n - n1), float(ranks @ data.groups)
    if min(n1, n - n1) <= MOST_EXACT_SIDE and n <= MOST_EXACT_ROWS and np.diff(ranks).all():
        from scipy.stats import mannwhitneyu

        p_value = mannwhitneyu(ranks[in_group], ranks[~in_group], method="exact").pvalue
    else:
        z = (abs(excess) - 0.5) / math.sqrt(pairs * float(ranks @ ranks) / (n * (n - 1)))
        p_value = min(1.0, 2 * ndtr(-z))
    return excess + pairs / 2, float(p_value)
