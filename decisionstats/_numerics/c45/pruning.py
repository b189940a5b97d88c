"""C4.5's error-based pruning, with subtree raising.

A leaf's errors are estimated pessimistically, and a subtree's are the sum over its leaves. From the bottom
up, each split is compared with two simpler trees: one leaf, and its largest branch raised to take all of its
cases.
"""

import math
from typing import NamedTuple

from decisionstats._numerics.arrays import Ints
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
from decisionstats._numerics.compiled import as_int, compiled

# A simpler tree is preferred while it is expected to make no more than this many extra errors.
SLACK = 0.1 + 1e-6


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
    margin = z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + margin) / (1 + z * z / n)


@compiled
def prune(
    nodes: Nodes,
    stack: Stack,
    codes: Ints,
    classes: Ints,
    counts: Ints,
    confidence: Confidence,
    rows: Ints,
    moving: Ints,
    work: Workspace,
) -> None:
    """Judge each split by its estimated errors as a leaf, as it stands, and with its largest branch raised.

        it becomes a leaf          if as_leaf ≤ min(as_tree, as_raised) + SLACK
        else the branch is raised  if as_raised ≤ as_tree + SLACK, and the result is pruned again

    The root is `stack[0]`. A split is met twice: to distribute its cases, and later to be judged.
    """
    # Raising can bring cases to a branch that had none. Its new leaf takes the spare node of its first case,
    # which is free because a case lies in one leaf at a time.
    first_spare, height = len(nodes) - len(rows), as_int(1)
    while height > 0:
        group = stack[height - 1]
        here = nodes[group.node]
        here.start, here.stop = group.start, group.stop
        if here.column != NONE and not group.is_distributed:
            group.is_distributed, first = True, height
            height = distribute(nodes, codes, rows, stack, first - 1, first, work)
            for index in range(first, height):
                if stack[index].node == NONE:
                    stack[index].node = first_spare + rows[stack[index].start]
                    add_leaf(nodes, stack[index].node, group.node, stack[index].branch)
            continue

        clear(counts)
        add_class_counts(rows, here.start, here.stop, classes, counts)
        as_leaf = pessimistic_errors(counts, confidence)
        if here.column == NONE:
            here.errors = as_leaf
            height -= 1
            continue
        as_tree, largest = errors_of_children(nodes, group.node), _largest_child(nodes, group.node)
        as_raised = _errors_if_raised(
            nodes, stack, height, largest, codes, classes, counts, confidence, rows, moving, work
        )
        if as_leaf <= as_tree + SLACK and as_leaf <= as_raised + SLACK:
            here.column, here.errors = NONE, as_leaf
            height -= 1
        elif as_raised <= as_tree + SLACK:
            raised = nodes[largest]
            here.column, here.cut, here.child = raised.column, raised.cut, raised.child
            group.is_distributed = False
        else:
            here.errors = as_tree
            height -= 1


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
    stack: Stack,
    floor: int,
    raised: int,
    codes: Ints,
    classes: Ints,
    counts: Ints,
    confidence: Confidence,
    rows: Ints,
    moving: Ints,
    work: Workspace,
) -> float:
    """The estimated errors if a child took all the cases of its parent, which is `stack[floor - 1]`.

    Only its siblings' cases have to be sent down it, and only the leaves that they reach change.
    """
    parent, sent = stack[floor - 1], stack[floor]
    sent.node, sent.start, sent.stop = raised, 0, 0
    for place in range(parent.start, parent.stop):
        if not nodes[raised].start <= place < nodes[raised].stop:
            moving[sent.stop] = rows[place]
            sent.stop += 1
    total, height = nodes[raised].errors, floor + 1
    while height > floor:
        height -= 1
        target = stack[height].node
        if target != NONE and nodes[target].column != NONE:
            height = distribute(nodes, codes, moving, stack, height, height, work)
            continue
        clear(counts)
        add_class_counts(moving, stack[height].start, stack[height].stop, classes, counts)
        if target != NONE:
            add_class_counts(rows, nodes[target].start, nodes[target].stop, classes, counts)
            total -= nodes[target].errors
        total += pessimistic_errors(counts, confidence)
    return total
