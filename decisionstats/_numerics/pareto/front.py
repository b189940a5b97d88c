"""The Pareto front of two objectives, and how far points lie from it.

`improvement` and `uncertainty` hold the m candidates and then the decision. `order` lists the candidates
by rising uncertainty. A point dominates another if it is as good on both objectives and better on one;
under `strict`, only if it is better on both. With I the improvement and U the uncertainty,

    front       = the candidates that no candidate dominates
    distance(x) = 0 if none dominates x, else the least (I(x) − I(f))² + (U(x) − U(f))² over f in front

and x is Pareto if its distance is at most the threshold.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiled

# The rows of a front.
IMPROVEMENT, UNCERTAINTY = 0, 1
# Among the points, the decision follows the candidates.
CANDIDATES, DECISION = slice(-1), -1


@compiled
def sweep_front(
    improvement: Floats, uncertainty: Floats, order: Ints, strict: bool, on_front: Bools
) -> Floats:
    """Mark the candidates that none dominates, and return them as columns, by falling uncertainty.

    The sweep takes one level of uncertainty at a time, from the highest. A candidate is on the front if
    no higher level improves as much as it does (strict: more), and, unless strict, none of its own level
    improves more.
    """
    front, size = np.empty((2, len(order))), 0
    best_above = -math.inf  # the highest improvement among more uncertain candidates
    stop = len(order)
    while stop > 0:
        start = stop - 1
        level, best_of_level = uncertainty[order[start]], improvement[order[start]]
        while start > 0 and uncertainty[order[start - 1]] == level:
            start -= 1
            best_of_level = max(best_of_level, improvement[order[start]])
        if best_of_level >= best_above:
            for place in range(start, stop):
                i = order[place]
                if strict:
                    is_dominated = best_above > improvement[i]
                else:
                    is_dominated = best_above >= improvement[i] or best_of_level > improvement[i]
                if not is_dominated:
                    on_front[i] = True
                    front[IMPROVEMENT, size], front[UNCERTAINTY, size] = improvement[i], level
                    size += 1
            best_above = best_of_level
        stop = start
    return front[:, :size]


@compiled
def _squared_distance(front: Floats, point: int, improvement: float, uncertainty: float) -> float:
    return (front[IMPROVEMENT, point] - improvement) ** 2 + (front[UNCERTAINTY, point] - uncertainty) ** 2


@compiled
def judge_decision(
    improvement: Floats, uncertainty: Floats, front: Floats, strict: bool
) -> tuple[float, float]:
    """The decision's squared distance to the front (0 if undominated), and the share that dominates it."""
    m = len(improvement) - 1
    own_improvement, own_uncertainty = improvement[m], uncertainty[m]
    dominating = 0
    # With & and | in place of `and` and `or`, this loop has no branches and vectorises.
    for i in range(m):
        improves_more, is_more_uncertain = improvement[i] > own_improvement, uncertainty[i] > own_uncertainty
        is_no_worse = (improvement[i] >= own_improvement) & (uncertainty[i] >= own_uncertainty)
        if strict:
            dominates = improves_more & is_more_uncertain
        else:
            dominates = is_no_worse & (improves_more | is_more_uncertain)
        dominating += 1 if dominates else 0
    if dominating == 0:
        return 0.0, 0.0
    distance = math.inf
    for point in range(front.shape[1]):
        distance = min(distance, _squared_distance(front, point, own_improvement, own_uncertainty))
    return distance, dominating / m


@compiled
def mark_near_front(
    improvement: Floats, uncertainty: Floats, order: Ints, front: Floats, threshold: float, near: Bools
) -> None:
    """Also mark each candidate within a squared distance of `threshold` of a point of the front.

    Only front points within √threshold on both objectives can qualify, and they form one short run.
    """
    radius, size = math.sqrt(threshold) * (1 + 1e-6), front.shape[1]
    # Tied uncertainties leave the front's improvements unsorted, so search their running extremes.
    least_from, most_before = np.empty(size + 1), np.empty(size + 1)
    least_from[size], most_before[0] = math.inf, -math.inf
    for point in range(size):
        most_before[point + 1] = max(most_before[point], front[IMPROVEMENT, point])
    for point in range(size - 1, -1, -1):
        least_from[point] = min(least_from[point + 1], front[IMPROVEMENT, point])

    first = 0  # front points before this one are too uncertain to be near
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        while first < size and front[UNCERTAINTY, first] > uncertainty[i] + radius:
            first += 1
        if near[i] or least_from[first] > improvement[i] + radius:
            continue
        point, stride = first, size // 2
        while stride > 0:  # skip the points that improve too little
            if point + stride <= size and most_before[point + stride] < improvement[i] - radius:
                point += stride
            stride //= 2
        while least_from[point] <= improvement[i] + radius:
            if front[UNCERTAINTY, point] < uncertainty[i] - radius:
                break
            if _squared_distance(front, point, improvement[i], uncertainty[i]) <= threshold:
                near[i] = True
                break
            point += 1


@compiled
def judge(
    improvement: Floats, uncertainty: Floats, order: Ints, strict: bool, threshold: float
) -> tuple[Floats, Floats, Bools]:
    """For several decisions: each kernel's distance, the share that dominates, and the Pareto candidates.

    Arrays are (decision, kernel, point). Kernels that share their uncertainty and order give them once.
    A candidate is Pareto if it is so under any kernel.
    """
    decisions, kernels, points = improvement.shape
    distance, dominated = np.empty((decisions, kernels)), np.empty(decisions)
    is_pareto = np.zeros((decisions, points - 1), np.bool_)
    for decision in range(decisions):
        dominated[decision] = 1.0
        for kernel in range(kernels):
            own = min(kernel, uncertainty.shape[1] - 1)
            its_improvement, its_uncertainty = improvement[decision, kernel], uncertainty[decision, own]
            its_order, marks = order[decision, own], is_pareto[decision]
            front = sweep_front(its_improvement, its_uncertainty, its_order, strict, marks)
            mark_near_front(its_improvement, its_uncertainty, its_order, front, threshold, marks)
            distance[decision, kernel], share = judge_decision(
                its_improvement, its_uncertainty, front, strict
            )
            dominated[decision] = min(dominated[decision], share)
    return distance, dominated, is_pareto
