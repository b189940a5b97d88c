"""Adjusting p-values for the number of tests."""

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import require_choice

# Each method, with its name in a summary.
ADJUSTMENTS = {
    "holm": "Holm",
    "hochberg": "Hochberg",
    "bonferroni": "Bonferroni",
    "fdr_bh": "Benjamini–Hochberg",
    "fdr_by": "Benjamini–Yekutieli",
    "none": "no",
}


def adjust_p_values(p_values: ArrayLike, adjust: str = "holm") -> Floats:
    """Adjusted p-values for one family of tests. A NaN stays NaN and does not count as a test."""
    require_choice("adjust", adjust, tuple(ADJUSTMENTS))
    adjusted = np.array(p_values, dtype=float)
    tested = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[tested] = np.minimum(_adjust_ascending(adjusted[tested], adjust), 1.0)
    return adjusted


def _adjust_ascending(p: Floats, adjust: str) -> Floats:
    tests = len(p)
    rank = np.arange(1, tests + 1)
    if adjust == "none":
        return p
    if adjust == "bonferroni":
        return p * tests
    if adjust == "holm":
        return np.maximum.accumulate(p * rank[::-1])
    factor = rank[::-1] if adjust == "hochberg" else tests / rank
    if adjust == "fdr_by":
        factor = factor * np.sum(1 / rank)
    return np.minimum.accumulate((p * factor)[::-1])[::-1]
