"""Growing a C4.5 tree on coded columns. Work waits on an explicit stack, so it can be as deep as it likes."""

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.c45.nodes import (
    NODE,
    NONE,
    CaseGroup,
    Nodes,
    Workspace,
    add_class_counts,
    add_leaf,
    cases_and_errors,
    distribute,
    errors_of_children,
)
from decisionstats._numerics.c45.splits import best_split, code_of, row_of
from decisionstats._numerics.compiled import as_int, compiled

ROUNDING = 4 * np.finfo(np.float64).eps


@compiled
def _cut_between(values: Floats, low: int, high: int) -> int:
    """The code of the largest training value that is not above the midpoint of two others."""
    midpoint = values[low] / 2 + values[high] / 2
    midpoint += ROUNDING * max(abs(values[low]), abs(values[high]))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if values[middle] <= midpoint else (low, middle)
    return low


@compiled
def _follow_groups(sorted_cases: Ints, rows: Ints, groups: list[CaseGroup], work: Workspace) -> None:
    """Group each column's cases as `rows` is grouped, and keep them sorted within each group."""
    next_place, group_of_row, grouped = np.empty(len(groups), np.int64), work.destination, work.copy
    start, stop = groups[0].start, groups[-1].stop
    for index in range(len(groups)):
        for place in range(groups[index].start, groups[index].stop):
            group_of_row[rows[place]] = index
    for column in range(len(sorted_cases)):
        cases = sorted_cases[column]
        for index in range(len(groups)):
            next_place[index] = groups[index].start
        for place in range(start, stop):
            index = group_of_row[row_of(cases[place])]
            grouped[next_place[index]] = cases[place]
            next_place[index] += 1
        for place in range(start, stop):
            cases[place] = grouped[place]


@compiled
def grow(
    sorted_cases: Ints,
    codes: Ints,
    values: Floats,
    classes: Ints,
    counts: Ints,
    is_numeric: Bools,
    in_average: Bools,
    min_cases: int,
    xlogx: Floats,
    rows: Ints,
    work: Workspace,
) -> Nodes:
    """Split until a node is pure, has under 2·min_cases cases, or has no split that gains."""
    root = as_int(0)
    nodes, used = add_leaf(np.empty(64, NODE), root, as_int(NONE), as_int(0)), as_int(1)
    pending = [(root, as_int(0), len(rows))]
    while pending:
        node, start, stop = pending.pop()
        counts[:] = 0
        add_class_counts(rows, start, stop, classes, counts)
        size, errors = cases_and_errors(counts)
        nodes[node].errors = errors
        if errors == 0 or size < 2 * min_cases:
            continue
        column, below = best_split(
            sorted_cases, start, stop, classes, counts, is_numeric, in_average, min_cases, xlogx
        )
        if column == NONE:
            continue
        nodes[node].column = column
        if is_numeric[column]:
            low, high = sorted_cases[column, start + below - 1], sorted_cases[column, start + below]
            nodes[node].cut = _cut_between(values[column], code_of(low), code_of(high))
        groups = distribute(nodes, node, codes, rows, start, stop, work)
        _follow_groups(sorted_cases, rows, groups, work)
        for group in groups:
            nodes = add_leaf(nodes, used, node, group.branch)
            pending.append((used, group.start, group.stop))
            used += 1
    _collapse(nodes[:used])
    return nodes[:used]


@compiled
def _collapse(nodes: Nodes) -> None:
    """Make a leaf of each subtree with no fewer training errors than one. Children follow parents."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node].column != NONE:
            as_tree = errors_of_children(nodes, node)
            if as_tree >= nodes[node].errors:
                nodes[node].column = NONE
            nodes[node].errors = as_tree
