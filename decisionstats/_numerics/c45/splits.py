"""How C4.5 chooses the split of one node.

With H the entropy of the classes, a split into branches of nᵢ cases has

    gain = H(node) − Σ (nᵢ/n)·H(branch i)      split entropy = −Σ (nᵢ/n)·log₂(nᵢ/n)

and its gain ratio is the one over the other. Entropies are kept as n·H, which is n log₂ n − Σ c log₂ c over
the class counts c, so that moving one case changes one term. `xlogx[c]` is c log₂ c.

A node's cases arrive once for each column, sorted by that column. Each is one integer that holds its code,
`case >> ROW_BITS`, and its row, `case & ROW_MASK`, so that a scan reads memory in order.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.c45.nodes import NONE, clear
from decisionstats._numerics.compiled import compiled

Splits: TypeAlias = NDArray[Any]  # of SPLIT

# A column, and its best split of the present node. `first_above` is a place among its sorted cases.
SPLIT = np.dtype(
    [
        ("is_numeric", np.bool_),
        ("in_average", np.bool_),
        ("gain", np.float64),
        ("entropy", np.float64),
        ("first_above", np.int64),
    ],
    align=True,
)
ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1
NO_GAIN = -1.0
# As in J48, gains and gain ratios closer than this are tied, and the earlier cut or column wins.
TIE = 1e-6
AVERAGE_SLACK = 1e-3
LARGEST_MINIMUM_SIDE = 25.0


@compiled
def _total_entropy(counts: Ints, size: int, xlogx: Floats) -> float:
    """n·H of a node."""
    total = xlogx[size]
    for label in range(len(counts)):
        total -= xlogx[counts[label]]
    return total


@compiled
def score_numeric(
    split: Any,
    cases: Ints,
    start: int,
    stop: int,
    classes: Ints,
    counts: Ints,
    left: Ints,
    min_cases: int,
    xlogx: Floats,
) -> None:
    """Fill in `split` for the cut with the highest gain, which is reduced by log₂(admissible cuts)/n."""
    size = stop - start
    side = 0.1 * size / len(counts)
    least = math.ceil((side if side < LARGEST_MINIMUM_SIDE else LARGEST_MINIMUM_SIDE) - TIE)
    if least < min_cases:
        least = min_cases
    clear(left)
    # Σ c log c over both sides, less its value with every case on the right.
    class_terms = 0.0
    best, best_below, cuts = 0.0, 0, 0
    for below in range(1, size - least + 1):
        case, following = cases[start + below - 1], cases[start + below]
        label = classes[case & ROW_MASK]
        moved, staying = left[label], counts[label] - left[label]
        class_terms += xlogx[moved + 1] - xlogx[moved] + xlogx[staying - 1] - xlogx[staying]
        left[label] = moved + 1
        if below >= least and case >> ROW_BITS != following >> ROW_BITS:
            cuts += 1
            gain = class_terms + xlogx[size] - xlogx[below] - xlogx[size - below]
            if gain > best + TIE * size:
                best, best_below = gain, below
    gain = (best - math.log2(cuts)) / size if cuts > 0 else 0.0
    split.gain = gain if gain >= TIE else NO_GAIN
    split.entropy = (xlogx[size] - xlogx[best_below] - xlogx[size - best_below]) / size
    split.first_above = start + best_below


@compiled
def score_categorical(
    split: Any,
    cases: Ints,
    start: int,
    stop: int,
    classes: Ints,
    counts: Ints,
    within: Ints,
    min_cases: int,
    xlogx: Floats,
) -> None:
    """Fill in `split` for one branch a level."""
    size = stop - start
    gain, entropy = _total_entropy(counts, size, xlogx), xlogx[size]
    level_start, large_branches = start, 0
    clear(within)
    for end in range(start + 1, stop + 1):
        within[classes[cases[end - 1] & ROW_MASK]] += 1
        if end == stop or cases[end - 1] >> ROW_BITS != cases[end] >> ROW_BITS:
            gain -= _total_entropy(within, end - level_start, xlogx)
            entropy -= xlogx[end - level_start]
            if end - level_start >= min_cases:
                large_branches += 1
            clear(within)
            level_start = end
    if gain < 0:  # by rounding
        gain = 0.0
    split.gain = gain / size if large_branches >= 2 else NO_GAIN
    split.entropy = entropy / size


@compiled
def best_column(splits: Splits) -> int:
    """The column with the highest gain ratio among those of at least average gain, or NONE."""
    total, averaged = 0.0, 0
    for column in range(len(splits)):
        if splits[column].gain >= 0 and splits[column].in_average:
            total += splits[column].gain
            averaged += 1
    if averaged == 0:
        return NONE
    best, best_ratio = NONE, 0.0
    for column in range(len(splits)):
        gain = splits[column].gain
        if gain > 0 and gain >= total / averaged - AVERAGE_SLACK:
            ratio = gain / splits[column].entropy
            if ratio > best_ratio + TIE:
                best, best_ratio = column, ratio
    return best
