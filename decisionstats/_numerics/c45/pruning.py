"""C4.5's error-based pruning, with subtree raising.

A leaf's errors are estimated pessimistically, and a subtree's are the sum over its leaves. From the bottom
up, each split is compared with two simpler trees: one leaf, and its largest branch raised to take all of its
cases. Work waits on explicit stacks, so a tree can be as deep as it likes.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Ints
from decisionstats._numerics.c45.nodes import (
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
from decisionstats._numerics.compiled import as_int, compiled

# A simpler tree is preferred while it is expected to make no more than this many extra errors.
SLACK = 0.1 + 1e-6
# A node is met twice: on the way down to hand out its cases, and on the way up to be judged.
_DOWN, _UP = 0, 1


class Confidence(NamedTuple):
    """The pruning confidence CF, and the normal quantile z = Φ⁻¹(1 − CF)."""

    level: float
    z: float


@compiled
def pessimistic_errors(counts: Ints, confidence: Confidence) -> float:
    """n·U, where U is the upper confidence limit of the error rate of a leaf with e errors in n cases.

    If e = 0, the exact binomial limit is U = 1 − CF^(1/n). Otherwise it is Wilson's, with f = (e + ½)/n:

        U = (f + z²/2n + z·√(f(1 − f)/n + z²/4n²)) / (1 + z²/n)
    """
    n, e = cases_and_errors(counts)
    if e == 0:
        return n * (1 - confidence.level ** (1 / n))
    f, z = (e + 0.5) / n, confidence.z
    margin = z * np.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + margin) / (1 + z * z / n)


@compiled
def prune(
    nodes: Nodes,
    codes: Ints,
    classes: Ints,
    counts: Ints,
    confidence: Confidence,
    rows: Ints,
    work: Workspace,
) -> Nodes:
    """Judge each split by its estimated errors as a leaf, as it stands, and with its largest branch raised.

    it becomes a leaf          if as_leaf ≤ min(as_tree, as_raised) + SLACK
    else the branch is raised  if as_raised ≤ as_tree + SLACK, and the result is pruned again
    """
    used, moving = len(nodes), np.empty(len(rows), np.int64)
    nodes[0].start, nodes[0].stop = 0, len(rows)
    pending = [(as_int(0), as_int(_DOWN))]
    while pending:
        node, direction = pending.pop()
        start, stop = nodes[node].start, nodes[node].stop
        if direction == _DOWN:
            pending.append((node, as_int(_UP)))
            if nodes[node].column != NONE:
                for group in distribute(nodes, node, codes, rows, start, stop, work):
                    child = group.child
                    if child == NONE:  # raising has brought cases to a branch that had none
                        nodes = add_leaf(nodes, used, node, group.branch)
                        child, used = used, used + 1
                    nodes[child].start, nodes[child].stop = group.start, group.stop
                    pending.append((child, as_int(_DOWN)))
            continue

        here = nodes[node]
        counts[:] = 0
        add_class_counts(rows, start, stop, classes, counts)
        as_leaf = pessimistic_errors(counts, confidence)
        if here.column == NONE:
            here.errors = as_leaf
            continue
        as_tree, largest = errors_of_children(nodes, node), _largest_child(nodes, node)
        as_raised = _errors_if_raised(
            nodes, node, largest, codes, classes, counts, confidence, rows, moving, work
        )
        if as_leaf <= min(as_tree, as_raised) + SLACK:
            here.column, here.errors = NONE, as_leaf
        elif as_raised <= as_tree + SLACK:
            raised = nodes[largest]
            here.column, here.cut, here.child = raised.column, raised.cut, raised.child
            pending.append((node, as_int(_DOWN)))
        else:
            here.errors = as_tree
    return nodes[:used]


@compiled
def _largest_child(nodes: Nodes, node: int) -> int:
    """The child with the most cases; of equals, the last branch."""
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
    confidence: Confidence,
    rows: Ints,
    moving: Ints,
    work: Workspace,
) -> float:
    """The estimated errors if a child took all of the node's cases.

    Only its siblings' cases have to be sent down it, and only the leaves that they reach change.
    """
    n_moving = as_int(0)
    for place in range(nodes[node].start, nodes[node].stop):
        if not nodes[raised].start <= place < nodes[raised].stop:
            moving[n_moving] = rows[place]
            n_moving += 1
    total = nodes[raised].errors
    pending = [CaseGroup(raised, nodes[raised].branch, as_int(0), n_moving)]
    while pending:
        target, _, start, stop = pending.pop()
        if target != NONE and nodes[target].column != NONE:
            for group in distribute(nodes, target, codes, moving, start, stop, work):
                pending.append(group)
            continue
        counts[:] = 0
        add_class_counts(moving, start, stop, classes, counts)
        if target != NONE:
            add_class_counts(rows, nodes[target].start, nodes[target].stop, classes, counts)
            total -= nodes[target].errors
        total += pessimistic_errors(counts, confidence)
    return total
