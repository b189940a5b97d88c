"""The Pareto front of two objectives, and how far points lie from it.

`gain` and `doubt` (improvement and uncertainty) hold the m candidates and then the decision.
`order` lists the candidates by rising doubt. Under `strict`, a point dominates another only if it is
better on both objectives; otherwise it is enough to be as good on both and better on one.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiled, compiler


@compiler(fastmath={"nnan", "nsz"})
def rescale(values: Floats) -> None:
    """Map the candidates onto [0, 1], and the decision with them. Rounding lets true ties tie."""
    low = high = values[0]
    for i in range(len(values) - 1):
        low, high = min(low, values[i]), max(high, values[i])
    factor = 1e9 / (high - low) if high - low >= 1e-12 else 0.0
    for i in range(len(values)):
        values[i] = np.rint((values[i] - low) * factor) * 1e-9


@compiled
def sweep_front(gain: Floats, doubt: Floats, order: Ints, strict: bool, on_front: Bools) -> Floats:
    """Mark the candidates that none dominates, and return their (gain, doubt) rows by falling doubt."""
    front, size = np.empty((2, len(order))), 0
    record = -math.inf  # the highest gain at a higher doubt
    stop = len(order)
    while stop > 0:
        start, level, top = stop - 1, doubt[order[stop - 1]], gain[order[stop - 1]]
        while start > 0 and doubt[order[start - 1]] == level:
            start -= 1
            top = max(top, gain[order[start]])
        if top >= record:
            for place in range(start, stop):
                i = order[place]
                if gain[i] >= record if strict else gain[i] == top and top > record:
                    on_front[i] = True
                    front[0, size], front[1, size] = gain[i], level
                    size += 1
            record = top
        stop = start
    return front[:, :size]


@compiled
def judge_decision(gain: Floats, doubt: Floats, front: Floats, strict: bool) -> tuple[float, float]:
    """The decision's squared distance to the front (0 if undominated), and the share that dominates it."""
    own_gain, own_doubt, m = gain[-1], doubt[-1], len(gain) - 1
    dominating = 0
    for i in range(m):
        more_gain, more_doubt = gain[i] > own_gain, doubt[i] > own_doubt
        no_worse = (gain[i] >= own_gain) & (doubt[i] >= own_doubt)
        dominating += (more_gain & more_doubt) if strict else no_worse & (more_gain | more_doubt)
    if dominating == 0:
        return 0.0, 0.0
    distance = math.inf
    for j in range(front.shape[1]):
        distance = min(distance, (front[0, j] - own_gain) ** 2 + (front[1, j] - own_doubt) ** 2)
    return distance, dominating / m


@compiled
def mark_near_front(
    gain: Floats, doubt: Floats, order: Ints, front: Floats, threshold: float, near: Bools
) -> None:
    """Also mark each candidate within a squared distance of `threshold` of the front."""
    reach, size = math.sqrt(threshold) * (1 + 1e-6), front.shape[1]
    # Tied doubts leave the gains unsorted, so search their running extremes.
    least_gain, most_gain = np.full(size + 1, math.inf), np.full(size + 1, -math.inf)
    for j in range(size):
        least_gain[size - 1 - j] = min(least_gain[size - j], front[0, size - 1 - j])
        most_gain[j + 1] = max(most_gain[j], front[0, j])
    first = 0  # front points before this one have too much doubt to be in reach
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        while first < size and front[1, first] > doubt[i] + reach:
            first += 1
        if near[i] or least_gain[first] > gain[i] + reach:
            continue
        j, stride = first, size
        while stride := stride // 2:  # skip the points with too little gain
            if j + stride <= size and most_gain[j + stride] < gain[i] - reach:
                j += stride
        while least_gain[j] <= gain[i] + reach and not near[i] and front[1, j] >= doubt[i] - reach:
            near[i] = (front[0, j] - gain[i]) ** 2 + (front[1, j] - doubt[i]) ** 2 <= threshold
            j += 1


@compiled
def judge(
    gain: Floats, doubt: Floats, order: Ints, strict: bool, threshold: float
) -> tuple[Floats, Floats, Floats]:
    """Each kernel's distance, `chance` and `dominated` for several decisions.

    Arrays are (decision, kernel, point). Kernels that share their doubt and order give them once.
    """
    decisions, kernels, points = gain.shape
    distance, chance, dominated = np.empty((decisions, kernels)), np.zeros(decisions), np.ones(decisions)
    for step in range(decisions):
        pareto = np.zeros(points - 1, np.bool_)
        for kernel in range(kernels):
            own = min(kernel, doubt.shape[1] - 1)
            gains, doubts, rising = gain[step, kernel], doubt[step, own], order[step, own]
            front = sweep_front(gains, doubts, rising, strict, pareto)
            mark_near_front(gains, doubts, rising, front, threshold, pareto)
            distance[step, kernel], share = judge_decision(gains, doubts, front, strict)
            dominated[step] = min(dominated[step], share)
        count = 0
        for is_pareto in pareto:
            count += is_pareto
        chance[step] = count / len(pareto)
    return distance, chance, dominated
