from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decisionstats._numerics.maps.medoids import Runs, cluster_sequences, tolerance_curve
from tests.maps import plain


def clustered(values):
    distinct, counts = np.unique(np.array(values, float), return_counts=True)
    found = cluster_sequences(Runs(distinct, counts, np.array([0, distinct.size])))
    groups = np.split(np.repeat(distinct, counts), np.cumsum(found.runs.totals())[:-1])
    return (
        tolerance_curve(distinct, counts).tolist(),
        found.tolerance[0],
        [group.tolist() for group in groups],
    )


def test_the_papers_two_people():
    assert clustered(plain.P1) == (
        [7, 7, 7, 6, 6, 6, 6, 6, 4, 4, 3, 3, 3, 3, 3],
        0.04,
        [[0.4], [0.5] * 4, [0.6], [2 / 3], [0.75], [0.8, 5 / 6]],
    )
    assert clustered(plain.P2) == (
        [7, 7, 7, 7, 7, 6, 4, 4, 4, 4, 4, 4, 4, 3, 3],
        0.07,
        [[1 / 3, 0.4], [0.5] * 3, [0.6, 2 / 3], [0.75, 0.75, 0.8]],
    )


@settings(max_examples=120)
@given(st.lists(st.integers(0, 14), min_size=1, max_size=10), st.sampled_from([14, 30, 70, 100, 300]))
def test_partition_equals_brute_force_with_its_ties(numerators, denominator):
    values = [Fraction(numerator, denominator) for numerator in numerators]
    needed, tolerance, groups = plain.clusters(values)
    assert clustered(values) == (needed, tolerance, [list(map(float, group)) for group in groups])


def full_programme(numbers, counts, denominator):
    """The tolerance curve and partitions from every state of the textbook recurrence, in whole numbers."""
    m, never = numbers.size, 2**40
    cost = np.full((m + 1, m + 1), never)
    sums = np.pad(np.cumsum(np.abs(numbers[:, None] - numbers) * counts, axis=1), ((0, 0), (1, 0)))
    for start in range(m):
        cost[start, start + 1 :] = (sums[:, start + 1 :] - sums[:, [start]]).min(axis=0)
    width = np.append(0, numbers) - np.append(numbers, 0)[:, None]
    least, span, cuts, found = cost[0], width[0], [[0]] * (m + 1), []
    while not found or found[-1][0] * 100 >= denominator:
        found.append((span[m], cuts[m]))
        totals, spans = least[:, None] + cost, np.maximum(span[:, None], width)
        least = totals.min(axis=0)
        start = np.where(totals == least, spans, never).argmin(axis=0)
        span, cuts = spans[start, np.arange(m + 1)], [[*cuts[s], s] for s in start]
    return [next(cuts for span, cuts in found if span * 100 < t * denominator) for t in range(1, 16)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("denominator", "most_repeats"), [(150, 1), (400, 3), (10**6, 1), (300, 5000)])
def test_long_sequences_equal_the_full_programme(seed, denominator, most_repeats):
    rng = np.random.default_rng(seed)
    numbers = np.unique((rng.beta(*rng.uniform(0.5, 4, 2), 170) * denominator).astype(int))
    counts = rng.integers(1, most_repeats + 1, numbers.size)
    partitions = full_programme(numbers, counts, denominator)
    needed, values = [len(cuts) for cuts in partitions], numbers / denominator
    assert tolerance_curve(values, counts).tolist() == needed
    found = cluster_sequences(Runs(values, counts, np.array([0, values.size])))
    assert found.runs.edges[:-1].tolist() == partitions[plain.choose(needed, values.size)]


def test_without_a_plateau_the_smallest_drop_wins():
    values = np.repeat(np.arange(1000) / 999, 1 + np.arange(1000) ** 2 // 5000)
    needed, tolerance, groups = clustered(values)
    chosen = plain.choose(needed, 1000)
    assert (np.diff(needed) < 0).all()
    assert (tolerance, len(groups)) == ((chosen + 1) / 100, needed[chosen])
