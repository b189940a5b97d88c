"""The table of nodes that growing and pruning share, and how a node hands its cases to its children.

A node owns `rows[start:stop]`. Its children form a linked list and exist only where cases arrive, so a column
with thousands of levels costs no more than its cases. Work waits on a stack, so a tree can be of any depth.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Ints
from decisionstats._numerics.compiled import compiled

Nodes: TypeAlias = NDArray[Any]  # of NODE
Stack: TypeAlias = NDArray[Any]  # of CASE_GROUP

NONE = -1
# `column` is NONE at a leaf. `cut` is the highest code of branch 0, or NONE for a categorical split, whose
# branches are the codes.
NODE = np.dtype(
    [(name, np.int64) for name in ("column", "cut", "branch", "child", "sibling", "start", "stop")]
    + [("errors", np.float64)]
)
# The cases that take one branch. `node` is NONE if the branch has none yet.
CASE_GROUP = np.dtype(
    [(name, np.int64) for name in ("node", "branch", "start", "stop")] + [("is_distributed", np.bool_)],
    align=True,
)


class Workspace(NamedTuple):
    """Arrays with an entry for each case, made once and reused at every node. `tally` is left at zero."""

    tally: Ints
    group_of_branch: Ints
    destination: Ints
    copy: Ints


@compiled
def add_leaf(nodes: Nodes, new: int, parent: int, branch: int) -> None:
    """Make node `new` a leaf on a branch of `parent`."""
    leaf = nodes[new]
    leaf.column, leaf.cut, leaf.child = NONE, NONE, NONE
    leaf.branch, leaf.sibling = branch, nodes[parent].child
    nodes[parent].child = new


@compiled
def clear(counts: Ints) -> None:
    """`counts[:] = 0`, which is slow to compile."""
    for label in range(len(counts)):
        counts[label] = 0


@compiled
def add_class_counts(rows: Ints, start: int, stop: int, classes: Ints, counts: Ints) -> None:
    """Add the classes of `rows[start:stop]` to `counts`."""
    for place in range(start, stop):
        counts[classes[rows[place]]] += 1


@compiled
def cases_and_errors(counts: Ints) -> tuple[int, int]:
    """The number of cases, and of those outside the largest class."""
    size, most = 0, 0
    for label in range(len(counts)):
        size += counts[label]
        if counts[label] > most:
            most = counts[label]
    return size, size - most


@compiled
def errors_of_children(nodes: Nodes, node: int) -> float:
    """The sum of `errors` over a node's children."""
    total, child = 0.0, nodes[node].child
    while child != NONE:
        total, child = total + nodes[child].errors, nodes[child].sibling
    return total


@compiled
def distribute(
    nodes: Nodes, codes: Ints, rows: Ints, stack: Stack, given: int, first: int, work: Workspace
) -> int:
    """Sort the group `stack[given]` by the branch that each case takes at its node, with a counting sort.

    The branches' groups go on the stack from `first`, which may be `given`. Returns the stack's new height.
    """
    node, start, stop = nodes[stack[given].node], stack[given].start, stack[given].stop
    tally, group_of_branch, destination, copy = work
    column, cut, height = node.column, node.cut, first
    for place in range(start, stop):
        row = rows[place]
        branch = codes[column, row]
        if cut != NONE:
            branch = 1 if branch > cut else 0
        destination[place], copy[place] = branch, row
        if tally[branch] == 0:
            group = stack[height]
            group.node, group.branch, group.is_distributed = NONE, branch, False
            group_of_branch[branch] = height
            height += 1
        tally[branch] += 1

    child = node.child
    while child != NONE:
        if tally[nodes[child].branch] > 0:
            stack[group_of_branch[nodes[child].branch]].node = child
        child = nodes[child].sibling

    edge = start
    for index in range(first, height):
        group = stack[index]
        group.start, group.stop = edge, edge  # it grows as its cases arrive
        edge += tally[group.branch]
        tally[group.branch] = 0
    for place in range(start, stop):
        group = stack[group_of_branch[destination[place]]]
        rows[group.stop] = copy[place]
        group.stop += 1
    return height
