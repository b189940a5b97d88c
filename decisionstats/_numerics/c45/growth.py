"""Growing and pruning a C4.5 tree on coded columns.

A node owns `rows[start:stop]`. Its children form a linked list and exist only where cases arrive, so a column
with thousands of levels costs no more than its cases. Work waits on explicit stacks: a tree can be as deep as
it likes.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.c45.splits import ROW, best_split
from decisionstats._numerics.compiled import as_int, compiled

Nodes: TypeAlias = NDArray[Any]
Group: TypeAlias = tuple[int, int, int, int]

NONE = -1
# `cut` is the highest code of branch 0, or NONE for a categorical split, whose branches are the codes.
NODE = np.dtype(
    [(name, np.int64) for name in ("column", "cut", "branch", "child", "sibling", "start", "stop")]
    + [("errors", np.float64)]
)
ROUNDING = 4 * np.finfo(np.float64).eps
# A simpler tree is preferred while it is expected to make no more than this many extra errors.
PRUNING_SLACK = 0.1 + 1e-6


@compiled
def _add_leaf(nodes: Nodes, used: int, parent: int, branch: int) -> Nodes:
    """The node table, enlarged if need be, with a new leaf at `used`."""
    if used == len(nodes):
        larger = np.empty(2 * used, NODE)
        for index in range(used):
            larger[index] = nodes[index]
        nodes = larger
    leaf = nodes[used]
    leaf.column, leaf.cut, leaf.branch, leaf.child, leaf.sibling = NONE, NONE, branch, NONE, NONE
    if parent != NONE:
        leaf.sibling, nodes[parent].child = nodes[parent].child, used
    return nodes


@compiled
def _count(rows: Ints, start: int, stop: int, classes: Ints, counts: Ints) -> None:
    for place in range(start, stop):
        counts[classes[rows[place]]] += 1


@compiled
def _majority(counts: Ints) -> tuple[int, int]:
    """The number of cases, and of those outside the largest class."""
    size, most = 0, 0
    for count in counts:
        size, most = size + count, max(most, count)
    return size, size - most


@compiled
def _distribute(
    nodes: Nodes, node: int, codes: Ints, rows: Ints, start: int, stop: int, scratch: Ints
) -> list[Group]:
    """Group `rows[start:stop]` by the node's split: (child or NONE, branch, start, stop) for each group."""
    code, cut = codes[nodes[node].column], nodes[node].cut
    tally, child_of, branches, original = scratch[0], scratch[1], scratch[2], scratch[3]
    seen = []
    for place in range(start, stop):
        row = rows[place]
        branch = code[row] if cut == NONE else as_int(code[row] > cut)
        branches[place], original[place] = branch, row
        if tally[branch] == 0:
            seen.append(branch)
            child_of[branch] = NONE
        tally[branch] += 1
    child = nodes[node].child
    while child != NONE:
        child_of[nodes[child].branch] = child
        child = nodes[child].sibling
    groups = []
    edge = start
    for branch in seen:
        groups.append((child_of[branch], branch, edge, edge + tally[branch]))
        tally[branch], edge = edge, edge + tally[branch]
    for place in range(start, stop):
        rows[tally[branches[place]]] = original[place]
        tally[branches[place]] += 1
    for branch in seen:
        tally[branch] = 0
    return groups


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
def _follow_groups(sorted_cases: Ints, rows: Ints, groups: list[Group], scratch: Ints) -> None:
    """Group each column's cases as `rows` is grouped, and keep them sorted within each group."""
    cursor, group_of, grouped = scratch[1], scratch[2], scratch[3]
    start, stop = groups[0][2], groups[-1][3]
    for index in range(len(groups)):
        for place in range(groups[index][2], groups[index][3]):
            group_of[rows[place]] = index
    for column in range(len(sorted_cases)):
        cases = sorted_cases[column]
        for index in range(len(groups)):
            cursor[index] = groups[index][2]
        for place in range(start, stop):
            index = group_of[cases[place] & ROW]
            grouped[cursor[index]] = cases[place]
            cursor[index] += 1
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
    scratch: Ints,
) -> Nodes:
    """The unpruned tree, less the subtrees that make no fewer training errors than a leaf would."""
    used = as_int(0)
    nodes = _add_leaf(np.empty(64, NODE), used, as_int(NONE), used)
    pending = [(used, used, len(rows))]
    used += 1
    while pending:
        node, start, stop = pending.pop()
        counts[:] = 0
        _count(rows, start, stop, classes, counts)
        size, errors = _majority(counts)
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
            nodes[node].cut = _cut_between(values[column], low >> 32, high >> 32)
        groups = _distribute(nodes, node, codes, rows, start, stop, scratch)
        _follow_groups(sorted_cases, rows, groups, scratch)
        for _, branch, first, last in groups:
            nodes = _add_leaf(nodes, used, node, branch)
            pending.append((used, first, last))
            used += 1
    for node in range(used - 1, -1, -1):
        if nodes[node].column != NONE:
            below_errors = _errors_below(nodes, node)
            if below_errors >= nodes[node].errors:
                nodes[node].column = NONE
            nodes[node].errors = below_errors
    return nodes[:used]


@compiled
def _errors_below(nodes: Nodes, node: int) -> float:
    total, child = 0.0, nodes[node].child
    while child != NONE:
        total, child = total + nodes[child].errors, nodes[child].sibling
    return total


@compiled
def _pessimistic_errors(counts: Ints, confidence: float, z: float) -> float:
    """n times the upper confidence limit of a leaf's error rate: Wilson's, with continuity correction."""
    size, errors = _majority(counts)
    if errors == 0:
        return size * (1 - confidence ** (1 / size))
    rate = (errors + 0.5) / size
    margin = z * np.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
    return size * (rate + z * z / (2 * size) + margin) / (1 + z * z / size)


@compiled
def _largest_child(nodes: Nodes, node: int) -> int:
    largest = child = nodes[node].child
    while child != NONE:
        one, other = nodes[child], nodes[largest]
        lead = (one.stop - one.start) - (other.stop - other.start)
        if lead > 0 or (lead == 0 and one.branch > other.branch):
            largest = child
        child = one.sibling
    return largest


@compiled
def _errors_if_raised(
    nodes: Nodes,
    node: int,
    raised: int,
    codes: Ints,
    classes: Ints,
    counts: Ints,
    confidence: float,
    z: float,
    rows: Ints,
    scratch: Ints,
) -> float:
    """The estimated errors if a child took all of the node's cases. Only its siblings' cases have to move."""
    moving, size = scratch[4], as_int(0)
    for place in range(nodes[node].start, nodes[node].stop):
        if not nodes[raised].start <= place < nodes[raised].stop:
            moving[size] = rows[place]
            size += 1
    total = nodes[raised].errors
    pending = [(raised, size, as_int(0), size)]
    while pending:
        target, _, start, stop = pending.pop()
        if target != NONE and nodes[target].column != NONE:
            for group in _distribute(nodes, target, codes, moving, start, stop, scratch):
                pending.append(group)
            continue
        counts[:] = 0
        _count(moving, start, stop, classes, counts)
        if target != NONE:
            _count(rows, nodes[target].start, nodes[target].stop, classes, counts)
            total -= nodes[target].errors
        total += _pessimistic_errors(counts, confidence, z)
    return total


@compiled
def prune(
    nodes: Nodes,
    codes: Ints,
    classes: Ints,
    counts: Ints,
    confidence: float,
    z: float,
    rows: Ints,
    scratch: Ints,
) -> Nodes:
    """From the bottom up, replace a subtree by a leaf or by its largest branch where that is no worse."""
    used = len(nodes)
    # A node is met twice: on the way down to hand out its cases, and on the way up to be judged.
    pending = [(as_int(0), as_int(0), len(rows))]
    while pending:
        node, start, stop = pending.pop()
        if start != NONE:
            nodes[node].start, nodes[node].stop = start, stop
            pending.append((node, as_int(NONE), stop))
            if nodes[node].column != NONE:
                for child, branch, first, last in _distribute(nodes, node, codes, rows, start, stop, scratch):
                    if child == NONE:
                        nodes = _add_leaf(nodes, used, node, branch)
                        child, used = used, used + 1
                    pending.append((child, first, last))
            continue
        here = nodes[node]
        counts[:] = 0
        _count(rows, here.start, here.stop, classes, counts)
        here.errors = _pessimistic_errors(counts, confidence, z)
        if here.column == NONE:
            continue
        as_tree, largest = _errors_below(nodes, node), _largest_child(nodes, node)
        as_branch = _errors_if_raised(
            nodes, node, largest, codes, classes, counts, confidence, z, rows, scratch
        )
        if here.errors <= min(as_tree, as_branch) + PRUNING_SLACK:
            here.column = NONE
        elif as_branch <= as_tree + PRUNING_SLACK:
            here.column, here.cut, here.child = (
                nodes[largest].column,
                nodes[largest].cut,
                nodes[largest].child,
            )
            pending.append((node, here.start, here.stop))
        else:
            here.errors = as_tree
    return nodes[:used]


@compiled
def surviving(nodes: Nodes, classes: Ints, n_classes: int, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """The nodes still in the tree, breadth first, with each one's parent in that order and class counts."""
    order, parents = np.zeros(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    parents[0], done, found = NONE, 0, 1
    while done < found:
        child = NONE if nodes[order[done]].column == NONE else nodes[order[done]].child
        while child != NONE:
            order[found], parents[found] = child, done
            found, child = found + 1, nodes[child].sibling
        done += 1
    counts = np.zeros((found, n_classes), np.int64)
    for index in range(found):
        _count(rows, nodes[order[index]].start, nodes[order[index]].stop, classes, counts[index])
    return order[:found], parents[:found], counts
