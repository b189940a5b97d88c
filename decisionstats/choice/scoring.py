"""A choice rule, and the one piece of code that turns it and its parameters into probabilities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.logit import Scores, Softmax, nudges, score_games, softmax_of
from decisionstats.choice.games import Games, ScoreRange
from decisionstats.choice.layout import Layout, lay_out
from decisionstats.choice.learners import Learner, Values
from decisionstats.choice.parameters import LAPSE, Parameter, Space, weight
from decisionstats.choice.terms import ChoiceTerms


@dataclass(frozen=True, eq=False)
class ChoiceRule:
    """All of a model but its parameters' values."""

    terms: ChoiceTerms
    learner: Learner | None
    score_range: ScoreRange

    def parameters(self, in_tiles: bool) -> dict[str, Parameter]:
        """The weights, the learner's and the lapse, with their ranges."""
        learnt = {} if self.learner is None else self.learner.priors(in_tiles)
        return {**dict.fromkeys(self.terms.names, weight(1.0)), **learnt, "lapse": LAPSE}


class Prediction(NamedTuple):
    """(decision, option) arrays. Options not offered have probability 0."""

    utility: Floats
    probability: Floats


class Scorer:
    """Scores some games under a rule, at any values of its parameters.

    `values` has, in each parameter's own unit, one number for each game that is scored.
    """

    def __init__(self, rule: ChoiceRule, games: Games) -> None:
        self.rule = rule
        self.layout = lay_out(games, rule.score_range)
        self.decisions = rule.terms.decisions(self.layout)
        self._names, self._beliefs = rule.terms.names, rule.terms.beliefs

    def predict(self, values: Values) -> Prediction:
        """For every game."""
        offered, found = self.layout.offered, self.softmax(values)
        lapse = np.repeat(values["lapse"], np.diff(self.decisions.first))[:, None]
        at_random = offered / offered.sum(axis=1, keepdims=True)
        probability = (1 - lapse) * found.p.reshape(offered.shape) + lapse * at_random
        return Prediction(found.utility.reshape(offered.shape), probability)

    def softmax(self, values: Values) -> Softmax:
        """For every game."""
        believe = self._believer(np.arange(len(values["lapse"])), [values])
        return softmax_of(self.decisions, self._weights(values), values["lapse"], believe)

    def score(
        self, games: Ints, tried: Sequence[Values], nudged: int = 0, derivatives: bool = True
    ) -> Scores:
        """`tried` holds the values at each of the `nudges` of `nudged` parameters, the first as they are."""
        weights, believe = self._weights(tried[0]), self._believer(games, tried)
        return score_games(self.decisions, games, weights, tried[0]["lapse"], believe, nudged, derivatives)

    def _weights(self, values: Values) -> Floats:
        return np.column_stack([values[name] for name in self._names])

    def _believer(self, games: Ints, tried: Sequence[Values]) -> Callable[[slice], Floats] | None:
        if (learner := self.rule.learner) is None:
            return None
        learnt = [name for name in tried[0] if name not in (*self._names, "lapse")]

        def believe(part: slice) -> Floats:
            own = [{name: values[name][part] for name in learnt} for values in tried]
            return believed(learner, self.layout, games[part], own, self._beliefs)

        return believe

    def derivatives(
        self, games: Ints, space: Space, standard: Floats, weights_only: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """Each game's log-likelihood, gradient and information at its own (game, parameter) standard units.

        With `weights_only`, the other parameters' derivatives are 0.
        """
        free = list(space.free)
        learnt = [] if weights_only else [name for name in free if name not in (*self._names, "lapse")]
        values, steps = space.values(standard), nudges(len(learnt))
        tried = [dict(values) for _ in steps]
        for name, own_steps in zip(learnt, steps.T, strict=True):
            place = free.index(name)
            unbounded = space.centres[place] + space.sds[place] * standard[:, place]
            for nudged, step in zip(tried, own_steps, strict=True):
                nudged[name] = space.free[name].natural(unbounded + step)

        loglik, gradient, information = self.score(games, tried, len(learnt))
        scored = [*self._names, *learnt] if weights_only else [*self._names, *learnt, "lapse"]
        at = np.array([scored.index(name) if name in scored else 0 for name in free], dtype=np.int64)
        sds = np.where([name in scored for name in free], space.sds, 0)
        return loglik, gradient[:, at] * sds, information[:, at[:, None], at] * np.outer(sds, sds)


def spans(first: Ints, which: Ints) -> tuple[Ints, Ints]:
    """All of `first[i]:first[i + 1]` for each i of `which`, end to end, and the place in `which` of each."""
    sizes = first[which + 1] - first[which]
    owner = np.repeat(np.arange(len(which)), sizes)
    return np.arange(len(owner)) + (first[which] - np.cumsum(sizes) + sizes)[owner], owner


def believed(
    learner: Learner, layout: Layout, games: Ints, tried: Sequence[Values], names: list[str]
) -> Floats:
    """The learner's columns for these games, as (values tried, column, option of each decision)."""
    first, m = layout.plays.first_decision, layout.offered.shape[1]
    count = int((first[games + 1] - first[games]).sum())
    beliefs = np.empty((len(tried), len(names), count, m))
    for values, filled in zip(tried, beliefs, strict=True):
        columns = dict(zip(names, filled, strict=True))
        mean, sd = (columns[name] if name in columns else np.empty((count, m)) for name in ("mean", "sd"))
        learner.believe(layout.plays, games, values, mean, sd)
        if "thompson" in columns:
            total = (sd**2).sum(axis=1, where=layout.offered[spans(first, games)[0]], keepdims=True)
            columns["thompson"][:] = mean / np.sqrt(np.maximum(total, 1e-24))
        if "ei" in columns or "pi" in columns:
            gain = mean - layout.best[spans(first, games)[0], None]
            z = gain / np.maximum(sd, 1e-12)
            chance = special.ndtr(z, out=columns.get("pi"))
            if "ei" in columns:
                columns["ei"][:] = gain * chance + sd * np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)
    return beliefs.reshape(len(tried), len(names), count * m)
