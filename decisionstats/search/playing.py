"""One agent's plays of one game: the piece of work that an executor is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError
from decisionstats.search.agents import MixingSearcher, ask_together
from decisionstats.search.protocol import Agent, Game

Objective = Callable[[Floats], Any]


@dataclass(frozen=True, eq=False)
class Plays:
    """Some runs of a game by an agent."""

    agent_name: str
    agent: Agent
    game: Game
    objective: Objective
    runs: range
    starts: int
    entropy: int

    def play(self) -> tuple[Floats, Floats, Floats]:
        """The locations, scores and `bo_step` flags, each with (run, decision) as its first two axes."""
        game, shape = self.game, (len(self.runs), self.game.budget)
        locations, scores = np.empty((*shape, len(game.lower))), np.empty(shape)
        bo_steps = np.full(shape, np.nan)
        rngs = [self._generator(run) for run in self.runs]
        starts = np.array([game.from_unit_box(rng.random((self.starts, len(game.lower)))) for rng in rngs])
        step = 0
        try:
            with announce_compilation():
                searchers = [self.agent(game, rng) for rng in rngs]
                for step in range(game.budget):
                    asked = starts[:, step] if step < self.starts else _ask(searchers)
                    for at, (searcher, answer) in enumerate(zip(searchers, asked, strict=True)):
                        location = locations[at, step] = self._inside(answer, at, step)
                        score = scores[at, step] = self._score(location, at, step)
                        if step >= self.starts:
                            bo_steps[at, step] = getattr(searcher, "bo_step", np.nan)
                        searcher.tell(location, score)
        except Exception as error:
            error.add_note(
                f"Raised while agent {self.agent_name!r} played {game.name!r}, at iteration {step + 1} of "
                + (
                    f"run {self.runs[0]}."
                    if len(self.runs) == 1
                    else f"runs {self.runs[0]} to {self.runs[-1]}."
                )
            )
            raise
        return locations, scores, bo_steps

    def _generator(self, run: int) -> np.random.Generator:
        """Keyed by the function's name and the run alone, so that every agent gets the same luck."""
        return np.random.default_rng(
            np.random.SeedSequence(self.entropy, spawn_key=(run, *self.game.name.encode()))
        )

    def _place(self, at: int, step: int) -> str:
        return f"agent {self.agent_name!r}, run {self.runs[at]}, iteration {step + 1}"

    def _inside(self, answer: Any, at: int, step: int) -> Floats:
        lower, upper = self.game.lower, self.game.upper
        try:
            location = np.array(answer, dtype=float, ndmin=1)
            if location.shape == lower.shape and ((lower <= location) & (location <= upper)).all():
                return location
        except (TypeError, ValueError):
            pass
        raise DataError(
            f"ask() gave {answer!r} ({self._place(at, step)}), which is no location in the box of "
            f"{self.game.name!r}, from {lower.tolist()} to {upper.tolist()}. "
            "Clip it to game.lower and game.upper."
        )

    def _score(self, location: Floats, at: int, step: int) -> float:
        cause = None
        try:
            returned = self.objective(location.copy())
        except Exception as error:
            outcome, cause = f"raised {error!r}", error
        else:
            value = returned.item() if getattr(returned, "size", None) == 1 else returned
            if isinstance(value, Real) and math.isfinite(value):
                return float(value)
            outcome = f"returned {returned!r}"
        raise DataError(
            f"Function {self.game.name!r} {outcome} at location {location.tolist()} "
            f"({self._place(at, step)}). It has to take an array of coordinates and give one finite number "
            "everywhere within its bounds."
        ) from cause


def _ask(searchers: list[Any]) -> list[Any]:
    if type(searchers[0]) is MixingSearcher:
        return ask_together(searchers)
    return [searcher.ask() for searcher in searchers]
