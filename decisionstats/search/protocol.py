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
        The corners of the box.
    budget : int
        The number of decisions, the shared starts included.
    maximize : bool
        Whether higher scores are better.
    """

    name: str
    lower: Floats
    upper: Floats
    budget: int = 20
    maximize: bool = True

    def __post_init__(self) -> None:
        for corner in ("lower", "upper"):
            # One game serves many searchers, so none of them may move its corners.
            values = np.array(getattr(self, corner), dtype=float)
            values.flags.writeable = False
            object.__setattr__(self, corner, values)

    def from_unit_box(self, point: Floats) -> Floats:
        """The location in this game's box of a point in [0, 1] on each axis."""
        return np.minimum(self.lower + point * (self.upper - self.lower), self.upper)


class Searcher(Protocol):
    """One play of one game."""

    def ask(self) -> ArrayLike:
        """The next location to try."""

    def tell(self, location: Floats, score: float) -> None:
        """Take note of a location's score. The shared starts are told without being asked for."""


class Agent(Protocol):
    """Makes a new searcher for each play. A searcher class that is built from `(game, rng)` is an agent."""

    def __call__(self, game: Game, rng: np.random.Generator) -> Searcher:
        """A searcher that has seen nothing, and that takes all its randomness from `rng`."""
