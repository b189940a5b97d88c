"""How C4.5 chooses the split of one node.

With H the entropy of the classes, a split into branches of nᵢ cases has

    gain = H(node) − Σ (nᵢ/n)·H(branch i)      split entropy = −Σ (nᵢ/n)·log₂(nᵢ/n)

and its gain ratio is the one over the other. Entropies are kept as n·H, which is n log₂ n − Σ c log₂ c over
the class counts c, so that moving one case changes one term. `xlogx[c]` is c log₂ c.

A node's cases arrive once for each column, sorted by that column. Each is one integer that holds its code and
its row, so that a scan reads memory in order.
"""

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.c45.nodes import NONE
from decisionstats._numerics.compiled import compiled

ROW_BITS = 32
NO_GAIN = -1.0
# As in J48, gains and gain ratios closer than this are tied, and the earlier cut or column wins.
TIE = 1e-6
AVERAGE_SLACK = 1e-3
LARGEST_MINIMUM_SIDE = 25.0


@compiled
def code_of(case: int) -> int:
    """The rank or level of a sorted case."""
    return case >> ROW_BITS


@compiled
def row_of(case: int) -> int:
    """The row of a sorted case."""
    return case & ((1 << ROW_BITS) - 1)


@compiled
def _total_entropy(counts: Ints, size: int, xlogx: Floats) -> float:
    """n·H of a node."""
    total = xlogx[size]
    for count in counts:
        total -= xlogx[count]
    return total


@compiled
def _numeric_gain(
    cases: Ints, classes: Ints, counts: Ints, left: Ints, min_cases: int, xlogx: Floats
) -> tuple[float, float, int]:
    """The best cut's gain less log₂(admissible cuts)/n, its split entropy, and the size of its lower side."""
    size = len(cases)
    side = max(float(min_cases), min(LARGEST_MINIMUM_SIDE, 0.1 * size / len(counts)))
    least = int(np.ceil(side - TIE))
    left[:] = 0
    # Σ c log c over both sides, less its value with every case on the right.
    class_terms = 0.0
    best, best_below, cuts = 0.0, 0, 0
    for below in range(1, size - least + 1):
        label = classes[row_of(cases[below - 1])]
        moved, staying = left[label], counts[label] - left[label]
        class_terms += xlogx[moved + 1] - xlogx[moved] + xlogx[staying - 1] - xlogx[staying]
        left[label] = moved + 1
        if below >= least and code_of(cases[below - 1]) != code_of(cases[below]):
            cuts += 1
            gain = class_terms + xlogx[size] - xlogx[below] - xlogx[size - below]
            if gain > best + TIE * size:
                best, best_below = gain, below
    if cuts == 0 or best - np.log2(cuts) < TIE * size:
        return NO_GAIN, 0.0, 0
    entropy = xlogx[size] - xlogx[best_below] - xlogx[size - best_below]
    return (best - np.log2(cuts)) / size, entropy / size, best_below


@compiled
def _categorical_gain(
    cases: Ints, classes: Ints, counts: Ints, within: Ints, min_cases: int, xlogx: Floats
) -> tuple[float, float, int]:
    """The gain and the split entropy of one branch a level."""
    size = len(cases)
    gain, entropy = _total_entropy(counts, size, xlogx), xlogx[size]
    start, large_branches = 0, 0
    within[:] = 0
    for stop in range(1, size + 1):
        within[classes[row_of(cases[stop - 1])]] += 1
        if stop == size or code_of(cases[stop - 1]) != code_of(cases[stop]):
            gain -= _total_entropy(within, stop - start, xlogx)
            entropy -= xlogx[stop - start]
            if stop - start >= min_cases:
                large_branches += 1
            within[:] = 0
            start = stop
    if large_branches < 2:
        return NO_GAIN, 0.0, 0
    return max(gain, 0.0) / size, entropy / size, 0


@compiled
def best_split(
    sorted_cases: Ints,
    start: int,
    stop: int,
    classes: Ints,
    counts: Ints,
    is_numeric: Bools,
    in_average: Bools,
    min_cases: int,
    xlogx: Floats,
) -> tuple[int, int]:
    """The column with the highest gain ratio among those of at least average gain, or NONE.

    The second value is the number of cases below the cut, if that column is numeric.
    """
    width = len(is_numeric)
    gains, entropies, belows = np.empty(width), np.empty(width), np.empty(width, np.int64)
    tally = np.empty(len(counts), np.int64)
    total, averaged = 0.0, 0
    for column in range(width):
        cases = sorted_cases[column, start:stop]
        if is_numeric[column]:
            found = _numeric_gain(cases, classes, counts, tally, min_cases, xlogx)
        else:
            found = _categorical_gain(cases, classes, counts, tally, min_cases, xlogx)
        gains[column], entropies[column], belows[column] = found
        if gains[column] >= 0 and in_average[column]:
            total += gains[column]
            averaged += 1
    if averaged == 0:
        return NONE, 0
    best, best_ratio = NONE, 0.0
    for column in range(width):
        if gains[column] > 0 and gains[column] >= total / averaged - AVERAGE_SLACK:
            ratio = gains[column] / entropies[column]
            if ratio > best_ratio + TIE:
                best, best_ratio = column, ratio
    return best, belows[best]
