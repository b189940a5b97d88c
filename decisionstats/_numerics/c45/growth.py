"""Growing a C4.5 tree on coded columns."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.c45.nodes import (
    NONE,
    Nodes,
    Stack,
    Workspace,
    add_class_counts,
    add_leaf,
    cases_and_errors,
    clear,
    distribute,
    errors_of_children,
)
from decisionstats._numerics.c45.splits import (
    ROW_BITS,
    ROW_MASK,
    Splits,
    best_column,
    score_categorical,
    score_numeric,
)
from decisionstats._numerics.compiled import as_int, compiled

ROUNDING = 4 * np.finfo(np.float64).eps


@compiled
def _cut_between(values: Floats, low: int, high: int) -> int:
    """The code of the largest training value that is not above the midpoint of two others."""
    largest = values[high] if values[high] > -values[low] else -values[low]
    midpoint = values[low] / 2 + values[high] / 2 + ROUNDING * largest
    while high - low > 1:
        middle = (low + high) // 2
        if values[middle] <= midpoint:
            low = middle
        else:
            high = middle
    return low


@compiled
def _follow_groups(
    sorted_cases: Ints, rows: Ints, stack: Stack, first: int, height: int, work: Workspace
) -> None:
    """Group each column's cases as `stack[first:height]` groups the rows, still sorted within each group."""
    _, next_place, group_of_row, grouped = work
    start, stop = stack[first].start, stack[height - 1].stop
    for index in range(first, height):
        for place in range(stack[index].start, stack[index].stop):
            group_of_row[rows[place]] = index
    for column in range(len(sorted_cases)):
        for index in range(first, height):
            next_place[index] = stack[index].start
        for place in range(start, stop):
            index = group_of_row[sorted_cases[column, place] & ROW_MASK]
            grouped[next_place[index]] = sorted_cases[column, place]
            next_place[index] += 1
        for place in range(start, stop):
            sorted_cases[column, place] = grouped[place]


@compiled
def grow(
    nodes: Nodes,
    stack: Stack,
    splits: Splits,
    sorted_cases: Ints,
    codes: Ints,
    values: Floats,
    classes: Ints,
    counts: Ints,
    part_counts: Ints,
    min_cases: int,
    xlogx: Floats,
    rows: Ints,
    work: Workspace,
) -> None:
    """Split the root, `stack[0]`, until each node is pure, has under 2·min_cases cases, or cannot gain.

    Then collapse each subtree that makes no fewer training errors than a leaf.
    """
    used = height = as_int(1)
    while height > 0:
        height -= 1
        node, start, stop = stack[height].node, stack[height].start, stack[height].stop
        clear(counts)
        add_class_counts(rows, start, stop, classes, counts)
        size, errors = cases_and_errors(counts)
        nodes[node].errors = errors
        if errors == 0 or size < 2 * min_cases:
            continue
        for column in range(len(splits)):
            split, cases = splits[column], sorted_cases[column]
            if split.is_numeric:
                score_numeric(split, cases, start, stop, classes, counts, part_counts, min_cases, xlogx)
            else:
                score_categorical(split, cases, start, stop, classes, counts, part_counts, min_cases, xlogx)
        column = best_column(splits)
        if column == NONE:
            continue
        nodes[node].column = column
        if splits[column].is_numeric:
            above = splits[column].first_above
            low, high = sorted_cases[column, above - 1] >> ROW_BITS, sorted_cases[column, above] >> ROW_BITS
            nodes[node].cut = _cut_between(values[column], low, high)
        first = height
        height = distribute(nodes, codes, rows, stack, first, first, work)
        _follow_groups(sorted_cases, rows, stack, first, height, work)
        for index in range(first, height):
            add_leaf(nodes, used, node, stack[index].branch)
            stack[index].node = used
            used += 1

    for node in range(used - 1, -1, -1):  # children come after their parents
        if nodes[node].column != NONE:
            as_tree = errors_of_children(nodes, node)
            if as_tree >= nodes[node].errors:
                nodes[node].column = NONE
            nodes[node].errors = as_tree
