"""One agent's plays of one game: the piece of work that an executor is given."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError
from decisionstats.search.agents import MixingSearcher, ask_together
from decisionstats.search.arenas import Arena, Round
from decisionstats.search.protocol import Agent


class Played(NamedTuple):
    """Arrays whose first axes are (run, function, decision)."""

    locations: Floats
    scores: Floats
    bo_steps: Floats
    columns: xr.Dataset | None = None  # what else is known of these players


@dataclass(frozen=True, eq=False)
class Plays:
    """Some runs of a game by an agent."""

    agent_name: str
    agent: Agent
    arena: Arena
    runs: range
    starts: int
    entropy: int

    def play(self) -> Played:
        """All the runs, in step with each other."""
        game, shape = self.arena.game, (len(self.runs), self.arena.game.budget)
        locations, scores = np.empty((*shape, len(game.lower))), np.empty(shape)
        bo_steps = np.full(shape, np.nan)
        rounds = [Round(self.arena, self.agent_name, run, self.starts, self.entropy) for run in self.runs]
        step = 0
        try:
            with announce_compilation():
                searchers = [self.agent(game, own.rng) for own in rounds]
                for step in range(game.budget):
                    asked = [own.starts[step] for own in rounds] if step < self.starts else _ask(searchers)
                    for at, (searcher, own, answer) in enumerate(zip(searchers, rounds, asked, strict=True)):
                        location = locations[at, step] = _inside(answer, own, step)
                        score = scores[at, step] = own.score(location, step)
                        if step >= self.starts:
                            bo_steps[at, step] = getattr(searcher, "bo_step", np.nan)
                        searcher.tell(location, score)
        except Exception as error:
            first, last = self.runs[0], self.runs[-1]
            runs = f"run {first}" if first == last else f"runs {first} to {last}"
            error.add_note(
                f"Raised while agent {self.agent_name!r} played {game.name!r}, "
                f"at iteration {step + 1} of {runs}."
            )
            raise
        return Played(locations[:, None], scores[:, None], bo_steps[:, None])


def _inside(answer: Any, played: Round, step: int) -> Floats:
    game = played.game
    try:
        location = np.array(game.options.index(answer) if isinstance(answer, str) else answer, float, ndmin=1)
        if game.tiles:
            location = np.floor(location + 0.5)
        if location.shape == game.lower.shape and ((game.lower <= location) & (location <= game.upper)).all():
            return location
    except (TypeError, ValueError):
        pass
    if game.options:
        fault = f"no arm of {game.name!r}. Give one of game.options, or its position from 0."
    else:
        fault = (
            f"no location in the box of {game.name!r}, from {game.lower.tolist()} to {game.upper.tolist()}. "
            "Clip it to game.lower and game.upper."
        )
    raise DataError(f"ask() gave {answer!r} ({played.place(step)}), which is {fault}")


def _ask(searchers: list[Any]) -> list[Any]:
    if type(searchers[0]) is MixingSearcher:
        return ask_together(searchers)
    return [searcher.ask() for searcher in searchers]
