"""The table of nodes that growing and pruning share, and how a node hands its cases to its children.

A node owns `rows[start:stop]`. Its children form a linked list and exist only where cases arrive, so a column
with thousands of levels costs no more than its cases.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decisionstats._numerics.arrays import Ints
from decisionstats._numerics.compiled import compiled

Nodes: TypeAlias = NDArray[Any]

NONE = -1
# `column` is NONE at a leaf. `cut` is the highest code of branch 0, or NONE for a categorical split, whose
# branches are the codes.
NODE = np.dtype(
    [(name, np.int64) for name in ("column", "cut", "branch", "child", "sibling", "start", "stop")]
    + [("errors", np.float64)]
)


class CaseGroup(NamedTuple):
    """The cases that take one branch. `child` is NONE if the branch has no node yet."""

    child: int
    branch: int
    start: int
    stop: int


class Workspace(NamedTuple):
    """Arrays with an entry for each case, made once and reused at every node. `tally` is left at zero."""

    tally: Ints
    child_of_branch: Ints
    destination: Ints
    copy: Ints


@compiled
def add_leaf(nodes: Nodes, used: int, parent: int, branch: int) -> Nodes:
    """The node table, enlarged if need be, with a new leaf at `used`."""
    if used == len(nodes):
        larger = np.empty(2 * used, NODE)
        for index in range(used):
            larger[index] = nodes[index]
        nodes = larger
    leaf = nodes[used]
    leaf.column, leaf.cut, leaf.branch, leaf.child, leaf.sibling = NONE, NONE, branch, NONE, NONE
    if parent != NONE:
        leaf.sibling = nodes[parent].child
        nodes[parent].child = used
    return nodes


@compiled
def add_class_counts(rows: Ints, start: int, stop: int, classes: Ints, counts: Ints) -> None:
    """Add the classes of `rows[start:stop]` to `counts`."""
    for place in range(start, stop):
        counts[classes[rows[place]]] += 1


@compiled
def cases_and_errors(counts: Ints) -> tuple[int, int]:
    """The number of cases, and of those outside the largest class."""
    size, most = 0, 0
    for count in counts:
        size, most = size + count, max(most, count)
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
    nodes: Nodes, node: int, codes: Ints, rows: Ints, start: int, stop: int, work: Workspace
) -> list[CaseGroup]:
    """Sort `rows[start:stop]` by the branch that each takes at the node, with a counting sort."""
    code, cut = codes[nodes[node].column], nodes[node].cut
    tally, child_of_branch, destination, copy = work
    taken = []
    for place in range(start, stop):
        row = rows[place]
        branch = code[row]
        if cut != NONE:
            branch = 1 if code[row] > cut else 0
        destination[place], copy[place] = branch, row
        if tally[branch] == 0:
            taken.append(branch)
            child_of_branch[branch] = NONE
        tally[branch] += 1
    child = nodes[node].child
    while child != NONE:
        child_of_branch[nodes[child].branch] = child
        child = nodes[child].sibling

    groups, edge, next_place = [], start, tally
    for branch in taken:
        size = tally[branch]
        groups.append(CaseGroup(child_of_branch[branch], branch, edge, edge + size))
        next_place[branch] = edge
        edge += size
    for place in range(start, stop):
        rows[next_place[destination[place]]] = copy[place]
        next_place[destination[place]] += 1
    for branch in taken:
        tally[branch] = 0
    return groups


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
        add_class_counts(rows, nodes[order[index]].start, nodes[order[index]].stop, classes, counts[index])
    return order[:found], parents[:found], counts
