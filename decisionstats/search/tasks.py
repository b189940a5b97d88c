"""Boards and bandits for simulated players."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats.choice.parameters import checked_size
from decisionstats.errors import DataError, require_choice, require_count

MOST_TILES_AN_AXIS, MOST_RANDOM_TILES = 1_000, 20_000_000


class Payoffs(NamedTuple):
    """One play's luck: at a decision, an option scores its mean plus its SD times that decision's noise."""

    means: Floats  # (decision, *shape)
    sds: Floats  # (*shape)
    noise: Floats  # (decision,)

    def score(self, place: tuple[int, ...], step: int) -> float:
        """Of the option at these indices."""
        return float(self.means[step][place] + self.sds[place] * self.noise[step])


class DiscreteTask(ABC):
    """A task whose options can be listed: the tiles of a board, or a bandit's arms along one axis."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The options along each axis."""

    @property
    def options(self) -> tuple[str, ...]:
        """A bandit's arms; none on a board."""
        return ()

    @abstractmethod
    def payoffs(self, budget: int, rng: np.random.Generator) -> Payoffs:
        """Draw one play's luck."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Board(DiscreteTask):
    """Tiles with fixed values. A click scores its tile's value plus normal noise.

    Parameters
    ----------
    values : array
        ``values[i, j]`` belongs to the tile at location (i, j). Any number of axes will do.
    noise : float
        The SD of the noise.

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.simulate_search(dst.Board([[1, 2], [3, 4]]), dst.RandomSearch(), runs=1, budget=3, rng=0)
    >>> ds["tiles"].values.tolist(), set(ds["score"].values.ravel()) <= {1, 2, 3, 4}
    ([[2, 2]], True)
    """

    values: Floats
    noise: float

    def __init__(self, values: ArrayLike, noise: float = 0.0) -> None:
        tiles = _finite(values, "A board's values")
        if tiles.ndim == 0 or min(tiles.shape) < 2:
            raise DataError(f"A board needs two or more tiles along each axis; its shape is {tiles.shape}.")
        object.__setattr__(self, "values", tiles)
        object.__setattr__(self, "noise", checked_size("noise", noise))

    def __repr__(self) -> str:
        return f"Board({' × '.join(map(str, self.shape))} tiles, noise={self.noise:g})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def payoffs(self, budget: int, rng: np.random.Generator) -> Payoffs:
        means = np.broadcast_to(self.values, (budget, *self.shape))
        return Payoffs(means, np.broadcast_to(self.noise, self.shape), rng.standard_normal(budget))


@dataclass(frozen=True, eq=False, init=False)
class Bandit(DiscreteTask):
    """Arms with normal rewards, or with rewards of 0 and 1.

    Parameters
    ----------
    means : sequence or dict
        Each arm's mean at the start of a game. A dict names the arms, which are otherwise "1", "2", ….
    sd : float, sequence or dict, optional
        The SD of a reward about its mean, or one for each arm; 1 by default.
    drift : float
        After each decision every mean takes a normal step with this SD. Each run has its own walk.
    binary : bool
        An arm pays 1 with its mean as the probability, and otherwise 0. A drifting mean is reflected at 0
        and 1.

    Examples
    --------
    >>> import decisionstats as dst
    >>> bandit = dst.Bandit({"safe": 50, "risky": 55}, sd=[0, 20])
    >>> dst.simulate_search(bandit, dst.RandomSearch(), runs=2, rng=0)["option"].values.tolist()
    ['safe', 'risky']
    """

    arms: tuple[str, ...]
    means: Floats
    sd: Floats
    drift: float
    binary: bool

    def __init__(self, means: Any, sd: Any = None, drift: float = 0.0, *, binary: bool = False) -> None:
        is_named = hasattr(means, "keys")  # a dict or a Series
        centres = _finite(
            [means[arm] for arm in list(means.keys())] if is_named else means, "A bandit's means"
        )
        if centres.ndim != 1 or len(centres) < 2:
            raise DataError(f"A bandit needs a mean for each of two or more arms, not {means!r}.")
        arms = tuple(map(str, means.keys() if is_named else range(1, len(centres) + 1)))
        if len(set(arms)) < len(arms) or not all(arms):
            raise DataError(f"Each arm needs a name of its own, and these are {list(arms)}.")
        require_choice("binary", binary, (True, False))
        if binary and (sd is not None or centres.min() < 0 or centres.max() > 1):
            raise DataError("A binary bandit takes probabilities from 0 to 1 as its means, and no sd.")
        if sd is None:
            sd = np.sqrt(centres * (1 - centres)) if binary else 1.0
        if hasattr(sd, "keys"):
            by_name = {str(arm): value for arm, value in sd.items()}
            sd = [by_name[arm] for arm in arms] if set(by_name) == set(arms) else []
        spreads = _finite(sd, "A bandit's sd")
        if spreads.shape not in ((), centres.shape) or (spreads < 0).any():
            raise DataError(f"sd must be a number of 0 or more, or one for each of {', '.join(arms)}.")
        object.__setattr__(self, "arms", arms)
        object.__setattr__(self, "means", centres)
        object.__setattr__(self, "sd", np.broadcast_to(spreads, centres.shape))
        object.__setattr__(self, "drift", checked_size("drift", drift))
        object.__setattr__(self, "binary", binary)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.means.shape

    @property
    def options(self) -> tuple[str, ...]:
        return self.arms

    def payoffs(self, budget: int, rng: np.random.Generator) -> Payoffs:
        noise, means = rng.standard_normal(budget), np.broadcast_to(self.means, (budget, *self.shape))
        if self.drift > 0:
            steps = self.drift * rng.standard_normal(means.shape)
            steps[0] = 0
            means = means + steps.cumsum(axis=0)
        if self.binary:
            probabilities = np.abs((means + 1) % 2 - 1)  # reflected into [0, 1]
            wins = rng.random((budget, 1)) < probabilities
            return Payoffs(wins.astype(float), np.zeros(self.shape), noise)
        return Payoffs(means, self.sd, noise)


def random_boards(
    size: int | Sequence[int],
    length_scale: float = 2.0,
    *,
    count: int = 10,
    noise: float = 0.0,
    score_range: tuple[float, float] | None = (0.0, 100.0),
    rng: Seed = None,
) -> list[Board]:
    """Boards drawn from a Gaussian process: tiles d apart correlate by exp(−d² / (2 · length_scale²)).

    Parameters
    ----------
    size : int or sequence of int
        The side of a square board, or the tiles along each axis.
    length_scale : float
        In tiles. Larger is smoother, and 0 makes the tiles independent.
    count : int
        The number of boards.
    noise : float
        As in `Board`.
    score_range : (float, float) or None
        Each board is stretched so that these are its lowest and highest values. None leaves the draws as
        they are, with mean 0 and variance 1.
    rng : int or numpy.random.Generator, optional
        With the same seed, the first boards do not depend on `count`.

    Returns
    -------
    list of Board

    Examples
    --------
    >>> import decisionstats as dst
    >>> boards = dst.random_boards(8, length_scale=2, count=3, rng=0)
    >>> boards[0].values.shape, float(boards[0].values.max())
    ((8, 8), 100.0)
    """
    shape: Any = (size, size) if isinstance(size, Integral) or not np.iterable(size) else tuple(size)
    for side in shape or [size]:
        require_count("size", side, least=2)
    require_count("count", count)
    if max(shape) > MOST_TILES_AN_AXIS or int(count) * math.prod(map(int, shape)) > MOST_RANDOM_TILES:
        raise DataError(
            f"Random boards have at most {MOST_TILES_AN_AXIS:,} tiles along an axis and "
            f"{MOST_RANDOM_TILES:,} in all. Use a smaller size or count."
        )
    if checked_size("length_scale", length_scale) > 1000 * max(shape):
        raise DataError(f"length_scale={length_scale:g} leaves the boards flat; it is measured in tiles.")
    generator, roots = np.random.default_rng(rng), kernel_roots(shape, length_scale)
    draws = [smooth_field(roots, generator) for _ in range(count)]
    if score_range is not None:
        ends = _finite(score_range, "The ends of score_range")
        if ends.shape != (2,) or ends[0] >= ends[1]:
            raise DataError(f"score_range must be (lowest, highest), such as (0, 100), not {score_range!r}.")
        draws = [np.interp(draw, (draw.min(), draw.max()), ends) for draw in draws]
    return [Board(draw, noise) for draw in draws]


def kernel_roots(shape: Sequence[int], length_scale: float) -> list[Floats]:
    """The squared-exponential kernel is a product over the axes; these are its factors' square roots.

    They are the symmetric roots, which do not depend on the signs that a library gives eigenvectors.
    """
    roots = []
    for side in shape:
        gaps = np.subtract.outer(np.arange(side), np.arange(side)) / max(length_scale, 1e-3)
        values, vectors = np.linalg.eigh(np.exp(-(gaps**2) / 2))
        roots.append(vectors * np.sqrt(values.clip(0)) @ vectors.T)
    return roots


def smooth_field(roots: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """One draw of the process, with mean 0 and variance 1."""
    field = rng.standard_normal([len(root) for root in roots])
    for root in roots:  # each product takes the first axis and puts it last
        field = np.tensordot(field, root, (0, 0))
    return field


def _finite(given: Any, subject: str) -> Floats:
    try:
        values = np.array(None if isinstance(given, Mapping) else given, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{subject} must be numbers, in rows of equal length.") from None
    if not np.isfinite(values).all():
        raise DataError(f"{subject} must be finite numbers, with none missing.")
    values.flags.writeable = False
    return values
