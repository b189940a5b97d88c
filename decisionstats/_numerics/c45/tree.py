"""Quinlan's C4.5, with the choices of Weka's J48: fit a tree to arrays, and send cases down it."""

import math
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.c45.growth import ROUNDING, grow
from decisionstats._numerics.c45.nodes import CASE_GROUP, NODE, NONE, Nodes, Workspace
from decisionstats._numerics.c45.pruning import Confidence, prune
from decisionstats._numerics.c45.splits import ROW_BITS, SPLIT
from decisionstats._numerics.compiled import announce_compilation, compiled
from decisionstats.errors import DataError, require_count

MANY_LEVELS = 0.3


@dataclass(frozen=True, eq=False)
class Structure:
    """A fitted tree, one entry a node. The root is node 0, and branches that no case took have no node."""

    column: Ints
    """The column that a node tests, or −1 at a leaf."""
    threshold: Floats
    """Values up to it take branch 0 and others branch 1. NaN where the branches are a column's levels."""
    branch: Ints
    """The branch of its parent that leads to a node."""
    children: Ints
    """Every node but the root, sorted by parent and then by branch."""
    edges: Ints
    """The children of node i are `children[edges[i]:edges[i + 1]]`."""
    counts: Ints
    """The training cases of each class, shaped (node, class)."""

    @announce_compilation()
    def shares(self, table: Floats) -> Floats:
        """Each class's share where each case of a (column, case) table ends: at a leaf, or a new level."""
        ends = np.empty(table.shape[1], np.int64)
        _descend(table, self.column, self.threshold, self.branch, self.children, self.edges, ends)
        counts = self.counts[ends]
        return counts / counts.sum(axis=1, keepdims=True)


@compiled
def _descend(
    table: Floats, column: Ints, threshold: Floats, branch: Ints, children: Ints, edges: Ints, ends: Ints
) -> None:
    """Fill `ends`. A case finds its branch among a node's children by bisection."""
    for case in range(len(ends)):
        node = 0
        while column[node] != NONE:
            wanted = table[column[node], case]
            if not math.isnan(threshold[node]):
                wanted = 1.0 if wanted > threshold[node] else 0.0
            low, high = edges[node], edges[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                if branch[children[middle]] <= wanted:
                    low = middle
                else:
                    high = middle
            if branch[children[low]] != wanted:
                break
            node = children[low]
        ends[case] = node


def _rank(column: Floats, codes: Ints, sorted_cases: Ints, values: Floats) -> None:
    """Fill in each case's rank, the cases in order, and each rank's value.

    Values that differ by rounding alone share a rank, so the tree does not depend on a column's unit.
    """
    order = np.argsort(column)
    ordered = column[order]
    rises = ordered[1:] / 2 - ordered[:-1] / 2 > ROUNDING / 2 * np.abs(ordered[1:])
    ranks = np.concatenate([[0], np.cumsum(rises)])
    codes[order] = ranks
    sorted_cases[:] = ranks << ROW_BITS | order
    values[: ranks[-1] + 1] = ordered[np.append(rises, True)] + 0.0  # −0 would print as such.


def _level_order(column: Ints, classes: Ints, numeric_ranks: Ints) -> Ints:
    """A column's levels from the rarest to the commonest, with ties settled by their cases, not their names.

    Of equally large branches, pruning tries to raise the last. In J48 that is the last level declared.
    """
    totals = [np.bincount(column, weights) for weights in (*numeric_ranks, classes, None)]
    return np.lexsort(totals)


@announce_compilation()
def fit_c45(table: Floats, levels: Ints, classes: Ints, confidence: float, min_cases: int) -> Structure:
    """Grow and prune a tree.

    `table` is shaped (column, case). A column with `levels` > 0 holds codes from 0, each of them in use, and
    so does `classes`.
    """
    if not isinstance(confidence, Real) or not 0 < confidence <= 0.5:
        raise DataError(f"confidence must be above 0 and at most 0.5, not {confidence!r}.")
    require_count("min_cases", min_cases)
    size, confidence, min_cases = len(classes), float(confidence), int(min_cases)
    codes, sorted_cases = np.empty(table.shape, np.int64), np.empty(table.shape, np.int64)
    values = np.empty(table.shape)  # What each code stands for: a number, or the level's code in `table`.
    for index in np.flatnonzero(levels == 0):
        _rank(table[index], codes[index], sorted_cases[index], values[index])
    for index in np.flatnonzero(levels):
        given = table[index].astype(np.int64)
        order = _level_order(given, classes, codes[levels == 0])
        _rank(np.argsort(order).astype(np.float64)[given], codes[index], sorted_cases[index], values[index])
        values[index, : len(order)] = order
    splits = np.zeros(len(levels), SPLIT)
    splits["is_numeric"] = levels == 0
    # An id-like column has a huge gain, which would shut every other column out if it entered the average.
    has_few_levels = levels < MANY_LEVELS * size
    splits["in_average"] = has_few_levels if has_few_levels.any() else True
    whole = np.arange(size + 1.0)
    xlogx = whole * np.log2(np.maximum(whole, 1))
    counts, part_counts = np.zeros((2, classes.max() + 1), np.int64)
    rows, moving = np.arange(size, dtype=np.int64), np.empty(size, np.int64)
    work = Workspace(*np.zeros((len(Workspace._fields), size), np.int64))
    # A tree has under two nodes a case, and pruning needs one more. Memory is taken only where it is written.
    nodes, stack = np.empty(3 * size, NODE), np.empty(3 * size, CASE_GROUP)
    nodes[0] = NONE

    stack[0] = all_at_root = (0, NONE, 0, size, False)
    grow(
        nodes,
        stack,
        splits,
        sorted_cases,
        codes,
        values,
        classes,
        counts,
        part_counts,
        min_cases,
        xlogx,
        rows,
        work,
    )
    stack[0] = all_at_root
    z = NormalDist().inv_cdf(1 - confidence)
    prune(nodes, stack, codes, classes, counts, Confidence(confidence, z), rows, moving, work)
    return _structure(nodes, values, classes[rows])


def _surviving(nodes: Nodes) -> tuple[Ints, Ints]:
    """The nodes that are still in the tree, breadth first, and each one's parent's place in that order."""
    column, first_child, sibling = nodes["column"].item, nodes["child"].item, nodes["sibling"].item
    order, parents = [0], [NONE]
    for place, node in enumerate(order):  # it grows on the way
        child = NONE if column(node) == NONE else first_child(node)
        while child != NONE:
            order.append(child)
            parents.append(place)
            child = sibling(child)
    return np.array(order), np.array(parents)


def _class_counts(classes: Ints, starts: Ints, stops: Ints) -> Ints:
    """By (node, class), the counts of `classes[start:stop]`."""
    edges, n_classes = np.append(np.unique(starts), len(classes)), classes.max() + 1
    next_edge = np.repeat(np.arange(1, len(edges)), np.diff(edges))
    between = np.bincount(next_edge * n_classes + classes, minlength=len(edges) * n_classes)
    before = between.reshape(len(edges), n_classes).cumsum(axis=0)
    return before[np.searchsorted(edges, stops)] - before[np.searchsorted(edges, starts)]


def _structure(nodes: Nodes, values: Floats, classes: Ints) -> Structure:
    """The pruned tree, with values in place of codes. `classes` are in the order of the nodes' cases."""
    order, parents = _surviving(nodes)
    counts = _class_counts(classes, nodes["start"][order], nodes["stop"][order])
    column, cut, branch = (nodes[field][order] for field in ("column", "cut", "branch"))
    threshold = np.where((column != NONE) & (cut != NONE), values[column, cut], np.nan)
    by_level = np.flatnonzero(cut[parents[1:]] == NONE) + 1
    branch[by_level] = values[column[parents[by_level]], branch[by_level]]
    children = np.lexsort((branch, parents))[1:]
    edges = np.searchsorted(parents[1:], np.arange(len(order) + 1))
    return Structure(column, threshold, branch, children, edges, counts)
