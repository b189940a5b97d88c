"""Simulated players who never see a score. Each gives (game, click, axis) paths in the unit box."""

from functools import partial

import numpy as np
from scipy.stats import qmc

CLICKS = 20


def reflect(x):
    return 1 - np.abs(1 - x % 2)


def from_steps(rng, steps):
    """Paths from a uniform start, reflected at the walls."""
    steps[:, 0] = rng.random(steps[:, 0].shape)
    return reflect(steps.cumsum(axis=1))


def uniform(rng, games, axes=2):
    return rng.random((games, CLICKS, axes))


def walk(rng, games, axes=2, sd=0.1):
    return from_steps(rng, rng.normal(0, sd, (games, CLICKS, axes)))


def narrowing(rng, games):
    return walk(rng, games, sd=0.3 * 0.85 ** np.arange(-1, CLICKS - 1)[:, None])


def hops(rng, games):
    x = uniform(rng, games)
    for i in range(1, CLICKS):
        stays = rng.random(games) >= 0.3
        x[stays, i] = reflect(x[stays, i - 1] + rng.normal(0, 0.05, (stays.sum(), 2)))
    return x


def along(heading):
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def line(rng, games):
    heading = rng.uniform(0, 2 * np.pi, (games, 1)) + rng.normal(0, 0.3, (games, CLICKS)).cumsum(axis=1)
    return from_steps(rng, 0.12 * along(heading))


def walls(rng, games):
    x = uniform(rng, games)
    for i in range(1, CLICKS):
        x[:, i] = (x[:, i - 1] + rng.normal(0, 0.3, (games, 2))).clip(0, 1)
    return x


def centre(rng, games):
    return rng.beta(3, 3, (games, CLICKS, 2))


def farthest(rng, games):
    x = uniform(rng, games)
    for i in range(1, CLICKS):
        offers = rng.random((games, 10, 2))
        gaps = np.linalg.norm(offers[:, :, None] - x[:, None, :i], axis=-1).min(axis=-1)
        x[:, i] = offers[np.arange(games), gaps.argmax(axis=1)]
    return x


def raster(rng, games):
    grid = np.array([((column + 0.5) / 5, (row + 0.5) / 4) for row in range(4) for column in range(5)])
    return reflect(grid + rng.normal(0, 0.03, (games, CLICKS, 2)))


def snake(rng, games):
    """Back and forth in rows, from any corner and along either axis."""
    x = raster(rng, games)
    x[:, np.arange(CLICKS) // 5 % 2 == 1, 0] *= -1
    x = reflect(np.where(x < 0, 1 + x, x) + rng.integers(0, 2, (games, 1, 2)))
    return np.where(rng.random((games, 1, 1)) < 0.5, x, x[..., ::-1])


def spiral(rng, games):
    heading = rng.uniform(0, 2 * np.pi, (games, 1)) + 0.9 * np.arange(CLICKS)
    radius = np.linspace(0.03, 0.48, CLICKS)[:, None]
    return reflect(0.5 + radius * along(heading) + rng.normal(0, 0.02, (games, CLICKS, 2)))


def corners_first(rng, games):
    """The corners, the centre and the middles of the walls, and then a walk."""
    x = walk(rng, games)
    marks = np.array([(1, 1), (9, 1), (9, 9), (1, 9), (5, 5), (5, 1), (9, 5), (5, 9), (1, 5)]) / 10
    x[:, : len(marks)] = reflect(marks + rng.normal(0, 0.04, (games, len(marks), 2)))
    return x


def halton(rng, games):
    """An even sequence, shifted at random in each game."""
    return (qmc.Halton(2, scramble=False).random(CLICKS) + rng.random((games, 1, 2))) % 1


def homing(rng, games):
    """Every other click returns to where the game began."""
    x = uniform(rng, games)
    x[:, 2::2] = reflect(x[:, :1] + rng.normal(0, 0.04, x[:, 2::2].shape))
    return x


def two_phases(rng, games):
    """Ten uniform clicks, and then small steps."""
    x = walk(rng, games, sd=0.03)
    x[:, :9] = uniform(rng, games)[:, :9]
    return x


PLAYERS = {
    "uniform": uniform,
    "walk": walk,
    "creep": partial(walk, sd=0.02),
    "narrowing": narrowing,
    "hops": hops,
    "line": line,
    "walls": walls,
    "centre": centre,
    "farthest": farthest,
    "raster": raster,
    "walk, 1 axis": partial(walk, axes=1),
    "creep, 1 axis": partial(walk, axes=1, sd=0.02),
    "walk, 5 axes": partial(walk, axes=5),
    "creep, 5 axes": partial(walk, axes=5, sd=0.02),
}
# Plans, which a twin who only knows a player's style of moving finds hardest.
PLANNERS = {
    "snake": snake,
    "spiral": spiral,
    "corners first": corners_first,
    "Halton": halton,
    "homing": homing,
    "two phases": two_phases,
}
