"""A choice model as an agent of `simulate_search`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from decisionstats.choice import ChoiceFit
from decisionstats.choice.fitting.batches import Workers
from decisionstats.choice.parameters import checked_size, checked_values, require_parameter
from decisionstats.choice.study import set_up
from decisionstats.dataset.history import add_history
from decisionstats.errors import DataError, Keyword, require_choice
from decisionstats.search.arenas import Arena, Round, record
from decisionstats.search.choice_agents.fitted_players import FittedPlayers, require_playable_terms
from decisionstats.search.choice_agents.players import HandSetPlayers, Players

# A hand-set formula learns its levels and transforms from about this many games of random choices.
RANDOM_GAMES = 20


@dataclass(frozen=True, eq=False)
class ChoiceAgent:
    """Players who choose as a choice model says, by the code that scores the model.

    Each run is one player, who keeps their parameters through all the games. The simulated dataset records
    them as `true_<name>`, beside the columns that the model reads, such as a fit's `group`.

    Parameters
    ----------
    model : ChoiceFit or str
        A result of `choice_model`, or a formula such as "choice ~ mean + sd".
    parameters : dict, optional
        Values in their own units. A formula needs every weight and the learner's parameters; `lapse` is 0
        by default. With a fit, these replace every player's own.
    players : {"new", "own"}
        A fit's players: new ones from its population, in the proportions of its groups; or its own, in
        turn, at their estimates.
    learner, score_range : optional
        For a formula, as in `choice_model`. A learner on boards or bandits needs its `score_range`.
    spread : dict, optional
        For a formula, the SDs of parameters over players, on their unbounded scales: the logarithm of a
        length-scale, the logit of a rate or lapse. `parameters` are then the medians.

    Examples
    --------
    >>> import decisionstats as dst
    >>> learner = dst.ChoiceAgent(
    ...     "choice ~ mean", {"mean": 12, "rate": 0.5}, learner=dst.DeltaRule(), score_range=(0, 100)
    ... )
    >>> ds = dst.simulate_search(dst.Bandit({"poor": 30, "rich": 70}, sd=10), learner, rng=0)
    >>> bool((ds["choice"] == "rich").mean() > 0.85)
    True
    """

    model: ChoiceFit | str = field(repr=False)
    parameters: Mapping[str, float] = field(default_factory=dict)
    players: str = field(default="new", kw_only=True)
    learner: Any = field(default=None, kw_only=True)
    score_range: Any = field(default=None, kw_only=True)
    spread: Mapping[str, float] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        require_choice("players", self.players, ("new", "own"))
        for name in ("parameters", "spread"):
            if not isinstance(given := getattr(self, name), Mapping):
                raise DataError(f'{name} takes a dict such as {{"mean": 10}}, not {given!r}.')
            object.__setattr__(self, name, dict(given))
        if isinstance(self.model, ChoiceFit):
            if self.learner is not None or self.score_range is not None or self.spread:
                raise DataError("A fit has its own learner, score_range and spread, so leave these out.")
            study = self.model.study
            require_playable_terms(study)
            checked_values(self.parameters, study.rule.parameters(study.games.task.in_tiles), "parameters")
        elif not isinstance(self.model, str):
            raise DataError(
                f"ChoiceAgent needs a result of choice_model or a formula, not a {type(self.model).__name__}."
            )
        elif self.players == "own":
            raise DataError("A formula has no players of its own, so leave players out.")

    def players_for(self, arenas: list[Arena], starts: int) -> Players:
        """The players, once they are known to be able to play these games."""
        if isinstance(self.model, ChoiceFit):
            players = FittedPlayers(self.model, are_own=self.players == "own", pinned=self.parameters)
            players.require_playable([arena.game for arena in arenas])
            return players
        if self.learner is not None and self.score_range is None and arenas[0].game.tiles:
            raise DataError(
                "The learner needs to know the scale of the scores. Pass one such as ",
                Keyword("score_range", (0, 100)),
                " to ChoiceAgent, and the same to any choice_model of its players.",
            )
        ds = add_history(_at_random(arenas, starts))
        study = set_up(self.model, ds, self.learner, Workers(1), self.score_range)[0]
        require_playable_terms(study)
        known = study.rule.parameters(study.games.task.in_tiles)
        values = {"lapse": 0.0} | study.space.fixed | checked_values(self.parameters, known, "parameters")
        if missing := [name for name in known if name not in values]:
            raise DataError(f"parameters has no value for {', '.join(missing)}.")
        for name, sd in self.spread.items():
            require_parameter(name, known, "spread")
            if (
                checked_size(f"The spread of {name}", sd)
                and not known[name].lower < values[name] < known[name].upper
            ):
                raise DataError(f"{name} cannot vary about {values[name]:g}, the end of its range.")
        varying = {name: (known[name], float(self.spread[name])) for name in known if self.spread.get(name)}
        shown = tuple(name for name in known if name in self.parameters)
        return HandSetPlayers(study.rule, values, varying, shown)


def _at_random(arenas: list[Arena], starts: int) -> Any:
    """Games of uniform draws, the same at every call."""
    runs, budget = range(1, 2 + RANDOM_GAMES // len(arenas)), arenas[0].game.budget
    rounds = [Round(arena, "ChoiceAgent", run, budget, entropy=0) for run in runs for arena in arenas]
    scores = [[own.score(location, step) for step, location in enumerate(own.starts)] for own in rounds]
    shape = (len(runs), len(arenas), budget)
    locations = np.reshape([own.starts for own in rounds], (*shape, -1))
    return record(
        list(map(str, runs)), [arena.game for arena in arenas], locations, np.reshape(scores, shape), starts
    )
