"""The maps of many groups of the same people, on a grid: the work behind bands, stability and tests."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.maps.shapes import add_on_grid
from decisionstats._numerics.threads import map_tasks
from decisionstats.maps.strategies import People, amplitudes_by_size, pooled_strategies

GRID = np.arange(1001) / 1000
# The trapezoid rule's weights.
GRID_WEIGHTS = np.where((GRID == 0) | (GRID == 1), 0.5, 1.0) / (GRID.size - 1)
# These bound the memory in use, and how long Ctrl-C waits.
GROUPS_A_ROUND, GROUPS_A_TASK, POOLED_VALUES_A_TASK, SHAPES_A_BLOCK = 500, 32, 200_000, 1024


def group_maps(
    people: People, groups: Sequence[Ints], workers: int | None, description: str, executor: Any = None
) -> Floats:
    """φ on GRID for each group, which lists its people and may repeat them.

    Only the pool is clustered and fitted anew. People's own shapes are the same in every group, so they are
    drawn once and weighted by a matrix product.
    """
    members = np.zeros((len(groups), people.size), np.uint16)
    for row, group in zip(members, groups, strict=True):
        row[:] = np.bincount(group, minlength=people.size)
    step = min(GROUPS_A_TASK, 1 + POOLED_VALUES_A_TASK // (1 + people.lone.values.size))
    batches = [members[batch] for batch in _slices(len(members), step)]
    work = partial(_pool_maps, people)
    found = map_tasks(work, batches, workers=workers, executor=executor, description=description)
    curves, own_amplitudes = (np.concatenate(parts) for parts in zip(*found, strict=True))
    own = people.own
    size_of = np.unique(own.sizes, return_inverse=True)[1]
    for block in _slices(own.sizes.size, SHAPES_A_BLOCK):
        weights = members[:, own.owner[block]] * own_amplitudes[:, size_of[block]]
        curves += weights @ shapes_on_grid(own.shapes[block])
    return curves


def _pool_maps(people: People, members: np.ndarray) -> tuple[Floats, Floats]:
    """For each group, its pool's part of φ, and the amplitude of an own strategy of each distinct size."""
    own, pooled = people.own, pooled_strategies(people, members)
    own_sizes, size_of = np.unique(own.sizes, return_inverse=True)
    sizes, place = np.unique(np.append(own_sizes, pooled.sizes), return_inverse=True)
    own_place, pooled_place = place[: own_sizes.size], place[own_sizes.size :]
    tallies = np.zeros((len(members), sizes.size))
    tallies[:, own_place] = [np.bincount(size_of, row[own.owner], own_sizes.size) for row in members]
    np.add.at(tallies, (pooled.owner, pooled_place), 1)
    amplitudes = amplitudes_by_size(sizes, tallies)
    curves = np.zeros((len(members), GRID.size))
    add_on_grid(pooled.shapes, amplitudes[pooled.owner, pooled_place], pooled.owner, curves)
    return curves, amplitudes[:, own_place]


def bootstrap_densities(
    people: People, repeats: int, rng: np.random.Generator, workers: int | None
) -> Floats:
    """The densities of groups of as many people, drawn with replacement."""
    samples = (list(rng.integers(people.size, size=(count, people.size))) for count in rounds(repeats))
    return np.concatenate([as_densities(group_maps(people, some, workers, "Resampling")) for some in samples])


def shapes_on_grid(shapes: Floats) -> Floats:
    """One row for each shape, with peak 1."""
    curves = np.zeros((len(shapes), GRID.size))
    add_on_grid(shapes, np.ones(len(shapes)), np.arange(len(shapes)), curves)
    return curves


def as_densities(curves: Floats) -> Floats:
    """Each curve divided by its integral."""
    return curves / (curves @ GRID_WEIGHTS)[:, None]


def rounds(count: int) -> list[int]:
    """`count` draws, split into rounds whose groups fit in memory."""
    return [min(GROUPS_A_ROUND, count - done) for done in range(0, count, GROUPS_A_ROUND)]


def _slices(count: int, step: int) -> Iterable[slice]:
    return (slice(start, start + step) for start in range(0, count, step))
