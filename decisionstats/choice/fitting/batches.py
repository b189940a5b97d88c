"""Players in batches, the unit of work and of memory. They depend on the study, never on the workers."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.threads import map_tasks
from decisionstats.choice.games import Games, run_starts
from decisionstats.choice.parameters import Space
from decisionstats.choice.scoring import ChoiceRule, Scorer, spans

Outcome = TypeVar("Outcome")

# A batch's options: enough to hide Python's overhead, and few enough for a quick answer to Ctrl-C.
FEWEST_OPTIONS, MOST_OPTIONS, AIMED_BATCHES = 50_000, 400_000, 24
# Terms' values are kept between rounds up to this size, and beyond it are built anew in each.
KEPT_BYTES = 500e6
NO_FOLD = -1


@dataclass(eq=False)
class Batch:
    """Some players' games. `within` is (game, column), and `folds` says in which each game is held out."""

    games: Games
    players: slice
    rule: ChoiceRule
    within: Floats
    folds: Ints
    is_kept: bool
    _scorer: Scorer | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scorer": None}

    def scorer(self) -> Scorer:
        """The games, ready to score."""
        scorer = self._scorer or Scorer(self.rule, self.games)
        if self.is_kept:
            self._scorer = scorer
        return scorer

    def in_games(self, games: Ints, parameters: Floats) -> Floats:
        """The parameters in each of these games, from its player's (game, within column · parameter)."""
        columns = self.within.shape[1]
        stacked = parameters.reshape(len(games), columns, parameters.shape[1] // columns)
        return np.einsum("gq,gqp->gp", self.within[games], stacked)

    def derivatives(
        self,
        scorer: Scorer,
        space: Space,
        players: Ints,
        folds: Ints,
        parameters: Floats,
        weights_only: bool = False,
        same: Ints | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """Log-likelihood, gradient and information of each of `players`, without the games of its fold.

        Rows with the `same` number have equal parameters, so each of their games is scored once.
        """
        games, owner = spans(self.games.first_game, players)
        is_used = self.folds[games] != folds[owner]
        games, owner, size = games[is_used], owner[is_used], parameters.shape[1]
        totals = np.zeros(len(players)), np.zeros((len(players), size)), np.zeros((len(players), size, size))
        if len(games) == 0:
            return totals
        standard = self.in_games(games, parameters[owner])
        scored = copied = np.arange(len(games))
        if same is not None:
            _, scored, copied = np.unique(
                same[owner] * len(self.folds) + games, return_index=True, return_inverse=True
            )
        found = scorer.derivatives(games[scored], space, standard[scored], weights_only)
        loglik, gradient, information = (part[copied] for part in found)
        if (z := self.within[games]).shape[1] > 1:
            gradient = np.einsum("gq,gp->gqp", z, gradient).reshape(len(games), size)
            information = np.einsum("gq,gr,gij->gqirj", z, z, information).reshape(len(games), size, size)
        starts = run_starts(owner)[:-1]
        for total, part in zip(totals, (loglik, gradient, information), strict=True):
            total[owner[starts]] = np.add.reduceat(part, starts)
        return totals


def split_players(games: Games) -> list[tuple[slice, slice, Games]]:
    """Batches of whole players: their places among the players and among the games, and the games."""
    first_click = games.first_click[games.first_game]
    before = first_click[:-1] * games.task.n_options
    total = first_click[-1] * games.task.n_options
    starts = run_starts(before // int(np.clip(total / AIMED_BATCHES, FEWEST_OPTIONS, MOST_OPTIONS)))
    return [
        (slice(a, b), slice(*games.first_game[[a, b]]), games.take(slice(first_click[a], first_click[b])))
        for a, b in itertools.pairwise(starts)
    ]


def make_batches(games: Games, rule: ChoiceRule, within: Floats) -> list[Batch]:
    """`within` has a row a game. All games start in one fold."""
    folds = np.zeros(len(within), np.int64)
    stored = sum(name not in rule.terms.beliefs for name in rule.terms.names)
    stored += len(games.task.axes) if games.task.options_move else 0
    batches, size = [], 0.0
    for players, own, part in split_players(games):
        size += len(part.cells) * (games.task.n_options * (8 * stored + 1) + 100)
        batches.append(Batch(part, players, rule, within[own], folds[own], size <= KEPT_BYTES))
    return batches


@dataclass(frozen=True)
class Workers:
    """Where the batches are run."""

    workers: int | None = None
    executor: Any = None

    def map(self, work: Callable[..., Outcome], *arguments: Sequence[Any], what: str) -> list[Outcome]:
        """`work` on each batch's arguments."""
        tasks = [(work, *own) for own in zip(*arguments, strict=True)]
        return map_tasks(_call, tasks, workers=self.workers, executor=self.executor, description=what)


def _call(task: tuple[Any, ...]) -> Any:
    return task[0](*task[1:])
