"""Exact k-medoids on a line, with k chosen by the tolerance rule of the decision maps.

Optimal clusters are runs of the sorted values, and the best partitions into k and k + 1 runs interleave:
cut j of the finer one lies between cuts j − 1 and j of the coarser one. So each partition follows from the
one before by a dynamic programme with about m states, in O(m log(m/k)) time and O(m) memory.
"""

from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled

TOLERANCES = np.arange(1, 16) / 100
SPAN_MARGIN = 1e-9
TIE = 1e-11

# What is kept for each state "the first i values in j runs": the least cost, the largest span, where the
# last run starts, and the earliest and latest such start among the tied partitions.
_STATE_ROWS = 5
_COST, _SPAN, _START, _EARLIEST, _LATEST = range(_STATE_ROWS)
# Cut j lies from windows[_FIRST, j] to windows[_LAST, j]. Its state for place i is windows[_OFFSET, j] + i.
_FIRST, _LAST, _OFFSET = range(3)
_HUGE = 2**63 - 1


class Runs(NamedTuple):
    """Sequences laid end to end, each as its sorted distinct values with their counts."""

    values: Floats
    counts: Ints
    edges: Ints  # run r is edges[r]:edges[r + 1]

    def totals(self, per_value: np.ndarray | float = 1) -> np.ndarray:
        """Each run's sum of `per_value` over its values, with repeats. No run may be empty."""
        return np.add.reduceat(self.counts * per_value, self.edges[:-1])

    def select(self, kept: np.ndarray) -> "Runs":
        """The runs for which `kept` is true."""
        lengths = np.diff(self.edges)
        inside = np.repeat(kept, lengths)
        return Runs(self.values[inside], self.counts[inside], np.append(0, np.cumsum(lengths[kept])))


class Clusters(NamedTuple):
    """The clusters of several sequences, each with the sequence that it came from and its tolerance."""

    runs: Runs
    sequence: Ints
    tolerance: Floats


def cluster_sequences(sequences: Runs) -> Clusters:
    """Cluster each sequence at the first tolerance where its number of clusters levels off."""
    needed, cuts = _search_all(*sequences, False)
    lengths = np.diff(sequences.edges)
    drops = needed[:, :-1] - needed[:, 1:]
    is_plateau = (drops == 0) & (needed[:, :-1] < lengths[:, None])
    chosen = np.where(is_plateau, -1, drops).argmin(axis=1)
    chosen_bit = 1 << np.repeat(chosen, lengths)
    starts = np.flatnonzero(cuts & chosen_bit)
    sequence = np.searchsorted(sequences.edges, starts, side="right") - 1
    runs = sequences._replace(edges=np.append(starts, sequences.values.size))
    return Clusters(runs, sequence, TOLERANCES[chosen[sequence]])


def tolerance_curve(values: Floats, counts: Ints) -> Ints:
    """For each tolerance, the fewest clusters of one sequence whose spans are all below it."""
    return _search_all(values, counts, np.array([0, values.size]), True)[0][0]


@compiled
def _search_all(values: Floats, counts: Ints, edges: Ints, whole_curve: bool) -> tuple[Ints, Ints]:
    needed = np.zeros((edges.size - 1, TOLERANCES.size), np.int64)
    cuts = np.zeros(values.size, np.int64)
    for sequence in range(edges.size - 1):
        start, stop = edges[sequence], edges[sequence + 1]
        if stop > start:
            _search(values[start:stop], counts[start:stop], whole_curve, needed[sequence], cuts[start:stop])
    return needed, cuts


@compiled
def _search(values: Floats, counts: Ints, whole_curve: bool, needed: Ints, cuts: Ints) -> None:
    """Raise k until every tolerance t is met. Bit t of `cuts` marks the values that start its clusters."""
    m = values.size
    fixed, before, sums, tie = _fixed_point(values, counts)
    # Rows _START, _EARLIEST and _LATEST: the best partition's cuts, and the limits of all that tie with it.
    path = np.zeros((_STATE_ROWS, m + 1), np.int64)
    for row in range(_STATE_ROWS):
        path[row, 1] = m
    windows = np.zeros((3, m + 1), np.int64)
    states = np.empty((_STATE_ROWS, 0), np.int64)
    k, unmet = 1, TOLERANCES.size - 1
    while True:
        span = 0.0
        for j in range(k):
            span = max(span, values[path[_START, j + 1] - 1] - values[path[_START, j]])
        while unmet >= 0 and span < TOLERANCES[unmet] - SPAN_MARGIN:
            needed[unmet] = k
            for j in range(k):
                cuts[path[_START, j]] |= 1 << unmet
            unmet -= 1
        if unmet < 0:
            return
        if unmet == 0 and not whole_curve and _cannot_be_chosen(needed, k):
            needed[0] = k + 1
            return
        k += 1
        size = _interleave(path, k, m, windows)
        if size > states.shape[1]:
            states = np.empty((_STATE_ROWS, 2 * size), np.int64)
        _solve(fixed, before, sums, tie, windows, k, states)
        _trace_back(states, windows, k, m, path)


@compiled
def _cannot_be_chosen(needed: Ints, k: int) -> bool:
    """Whether the finest tolerance, which needs over k clusters, already drops by more than another does.

    Meeting it would take about as long again as meeting all the others.
    """
    smallest_drop = _HUGE
    for t in range(1, needed.size - 1):
        smallest_drop = min(smallest_drop, needed[t] - needed[t + 1])
    return k - needed[1] >= smallest_drop


@compiled
def _fixed_point(values: Floats, counts: Ints) -> tuple[Ints, Ints, Ints, int]:
    """The values, the decisions before each, the running sum over decisions, and TIE, as integers.

    Floating-point running sums of a large pool would be off by more than TIE. These are each rounded once.
    """
    before = np.zeros(values.size + 1, np.int64)
    for i in range(values.size):
        before[i + 1] = before[i] + counts[i]
    scale = 2.0**61
    while scale * before[-1] > 2.0**61:
        scale /= 2
    fixed, sums = np.zeros(values.size, np.int64), np.zeros(before[-1] + 1, np.int64)
    whole, fraction = 0, 0.0
    for i in range(values.size):
        fixed[i] = int(values[i] * scale)
        for decision in range(before[i], before[i + 1]):
            whole += fixed[i]
            fraction += values[i] * scale - fixed[i]
            sums[decision + 1] = whole + int(fraction + 0.5)
    return fixed, before, sums, int(TIE * scale)


@compiled
def _interleave(path: Ints, k: int, m: int, windows: Ints) -> int:
    """Where each cut of k runs can lie, given the cuts of k − 1. Returns the number of states."""
    size = 1
    for j in range(1, k + 1):
        first = max(path[_EARLIEST, j - 1], windows[_FIRST, j - 1] + 1)
        last = m if j == k else min(path[_LATEST, j], m - k + j)
        windows[_FIRST, j], windows[_LAST, j], windows[_OFFSET, j] = first, last, size - first
        size += last - first + 1
    return size


@compiled
def _solve(fixed: Ints, before: Ints, sums: Ints, tie: int, windows: Ints, k: int, states: Ints) -> None:
    """cost(j, i) = min over s of cost(j − 1, s) + the distances of values s…i − 1 to their median.

    The best s never falls as i rises, so the places are visited by halving, each between solved neighbours.
    """
    states[_COST, 0] = states[_SPAN, 0] = 0
    for j in range(1, k + 1):
        first, last = windows[_FIRST, j], windows[_LAST, j]
        here, previous = windows[_OFFSET, j], windows[_OFFSET, j - 1]
        stride = 1
        while 2 * stride <= last - first + 1:
            stride *= 2
        while stride > 0:
            i = first + stride - 1
            while i <= last:
                low = states[_EARLIEST, here + i - stride] if i - stride >= first else windows[_FIRST, j - 1]
                high = states[_LATEST, here + i + stride] if i + stride <= last else windows[_LAST, j - 1]
                high = min(high, i - 1)
                least, runner_up, start = _HUGE, _HUGE, low
                for s in range(low, high + 1):
                    cost = states[_COST, np.uint64(previous + s)] + _distances(before, sums, s, i)
                    runner_up = min(runner_up, max(least, cost))
                    start = s if cost < least else start
                    least = min(least, cost)
                earliest = latest = start
                span = max(states[_SPAN, previous + start], fixed[i - 1] - fixed[start])
                if runner_up - least <= tie:
                    span = _HUGE
                    for s in range(low, high + 1):
                        if states[_COST, previous + s] + _distances(before, sums, s, i) - least <= tie:
                            earliest, latest = min(earliest, s), s
                            its_span = max(states[_SPAN, previous + s], fixed[i - 1] - fixed[s])
                            if its_span < span - tie:
                                span, start = its_span, s
                state = np.uint64(here + i)
                states[_COST, state], states[_SPAN, state], states[_START, state] = least, span, start
                states[_EARLIEST, state], states[_LATEST, state] = earliest, latest
                i += 2 * stride
            stride //= 2


@compiled
def _distances(before: Ints, sums: Ints, start: int, stop: int) -> int:
    """Σ |x − median| over a run: the sum of its upper half less the sum of its lower half."""
    # Unsigned indices spare numba's check for negative ones, in the innermost loop.
    first, last = before[np.uint64(start)], before[np.uint64(stop)]
    lower = sums[np.uint64((first + last) >> 1)] - sums[np.uint64(first)]
    return sums[np.uint64(last)] - sums[np.uint64((first + last + 1) >> 1)] - lower


@compiled
def _trace_back(states: Ints, windows: Ints, k: int, m: int, path: Ints) -> None:
    """Fill `path` with the cuts, from the last state back to the first."""
    for row in range(_START, _LATEST + 1):
        path[row, k] = m
        for j in range(k, 0, -1):
            path[row, j - 1] = states[row, windows[_OFFSET, j] + path[row, j]]
