"""What `simulate_search` asks of an agent."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Game:
    """What a searcher is told before it plays: everything but the objective.

    Attributes
    ----------
    name : str
        The function's name.
    lower, upper : ndarray
        The corners of the box. On a board they are the first and last tiles' indices.
    budget : int
        The number of decisions, the shared starts included.
    maximize : bool
        Whether higher scores are better.
    tiles : tuple of int
        A board's tiles along each axis; empty on a continuous field.
    options : tuple of str
        A bandit's arms. They count as one row of tiles, so an arm's location is its position, from 0.
    """

    name: str
    lower: Floats
    upper: Floats
    budget: int = 20
    maximize: bool = True
    tiles: tuple[int, ...] = ()
    options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for corner in ("lower", "upper"):
            # One game serves many searchers, so none of them may move its corners.
            values = np.array(getattr(self, corner), dtype=float)
            values.flags.writeable = False
            object.__setattr__(self, corner, values)

    def from_unit_box(self, point: Floats) -> Floats:
        """The location in this game's box of a point in [0, 1] on each axis; on a board, its tile."""
        if self.tiles:
            return np.minimum(np.floor(point * self.tiles), self.upper)
        return np.minimum(self.lower + point * (self.upper - self.lower), self.upper)

    def to_unit_box(self, location: Floats) -> Floats:
        """The reverse. Tiles share the unit box equally, and each lies at the centre of its share."""
        if self.tiles:
            return (location + 0.5) / self.tiles
        return (location - self.lower) / (self.upper - self.lower)


class Searcher(Protocol):
    """One play of one game."""

    def ask(self) -> ArrayLike:
        """The next location to try. On a board the nearest tile is taken; an arm may be given by name."""

    def tell(self, location: Floats, score: float) -> None:
        """Take note of a location's score. The shared starts are told without being asked for."""


class Agent(Protocol):
    """Makes a new searcher for each play. A searcher class that is built from `(game, rng)` is an agent."""

    def __call__(self, game: Game, rng: np.random.Generator) -> Searcher:
        """A searcher that has seen nothing, and that takes all its randomness from `rng`."""
