"""From the clicks of many players to their labels: first each game's fronts, then each player's twin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.gp.fitting import OBJECTIVE
from decisionstats._numerics.pareto.game import JudgedGame, Rule, judgeable
from decisionstats._numerics.pareto.twin import Path, twin_choices
from decisionstats._numerics.threads import map_threads

# Rough arithmetic steps in one task: bounds its memory and the wait after Ctrl-C.
WORK_AT_ONCE = 2_000_000
# By (user, function).
FittedGames = dict[tuple[int, int], JudgedGame]


class Labels(NamedTuple):
    """(user, function, iteration) arrays, the first two with a last axis of kernels. NaN where unlabelled."""

    distance: Floats
    fit: Floats
    chance: Floats
    dominated: Floats
    cell: Floats
    habit: Floats


class _GamePiece(NamedTuple):
    """Some of a game's decisions: those made after each of `steps` clicks."""

    user: int
    function: int
    steps: range


class Labelling:
    """Judges (user, function, iteration) games by several rules, which share one warm-up.

    `thetas` is each function's θ, for surfaces that were simulated and so need no fit. Labellings of the
    same clicks that are handed one `kept` store their fitted games there, so that none is fitted twice.
    """

    def __init__(
        self,
        location: Floats,
        scores: Floats,
        rules: Sequence[Rule],
        thetas: Floats | None = None,
        kept: FittedGames | None = None,
    ) -> None:
        self.location, self.scores, self.rules, self.thetas = location, scores, rules, thetas
        self.ends = judgeable(location, scores).sum(axis=-1)
        self.labels = [self._no_labels(len(rule.kernels)) for rule in rules]
        self._families = _families(rules)
        self._keeps_games = kept is not None
        self._games: FittedGames = {} if kept is None else kept
        # For each rule and game, one bit for each click and candidate.
        self._pareto_bits = [
            {game: self._no_bits(rule, *game) for game in np.ndindex(self.ends.shape) if self.ends[game]}
            for rule in rules
        ]

    def _no_labels(self, kernels: int) -> Labels:
        shapes = [(*self.scores.shape, kernels)] * 2 + [self.scores.shape] * 4
        return Labels(*(np.full(shape, np.nan) for shape in shapes))

    def _no_bits(self, rule: Rule, user: int, function: int) -> np.ndarray:
        return np.zeros((self.ends[user, function], (_count(rule, function) + 7) // 8), np.uint8)

    def judge_games(self, workers: int | None, description: str | None) -> None:
        """Fill in everything that follows from a game's own history."""
        map_threads(self._judge_pieces, list(self._tasks()), workers, description)

    def compare_with_twins(self, workers: int | None, description: str | None) -> None:
        """Fill in `cell` and `habit`, once the games are judged."""
        map_threads(
            self.compare_with_twin, [[user] for user in range(len(self.scores))], workers, description
        )

    def pareto_candidates(self, rule: int, user: int, function: int) -> Bools:
        """(click, candidate): whether the candidate would have been Pareto in that click's place."""
        bits, count = self._pareto_bits[rule][user, function], _count(self.rules[rule], function)
        return np.unpackbits(bits, axis=1, count=count).view(bool)

    def _tasks(self) -> Iterator[list[_GamePiece]]:
        """Runs of pieces of about equal work. Long games take turns, so that threads seldom share one."""
        pieces, warmup = [], self.rules[0].warmup
        for user, function in np.argwhere(self.ends > warmup).tolist():
            end = int(self.ends[user, function])
            step_work = end * (end**2 + max(_count(rule, function) for rule in self.rules))
            size = max(1, WORK_AT_ONCE // step_work)
            for first in range(warmup, end, size):
                steps = range(first, min(first + size, end))
                pieces.append(
                    (_GamePiece(user, function, steps), step_work * len(steps) * len(self._families))
                )
        task, task_work = [], 0
        for piece, work in sorted(pieces, key=lambda entry: entry[0].steps.start):
            task.append(piece)
            task_work += work
            if task_work >= WORK_AT_ONCE:
                yield task
                task, task_work = [], 0
        if task:
            yield task

    def _judge_pieces(self, pieces: list[_GamePiece]) -> None:
        for piece in pieces:
            at = piece.user, piece.function
            game = self._games.setdefault(at, JudgedGame(self.location[at], self.scores[at], piece.function))
            for shared, members in self._families:
                fits, first = self._fits(game, shared, piece.steps), piece.steps.start
                size = len(fits) if shared.fields[piece.function].candidates.reach is None else 1
                for done in range(0, len(fits), size):
                    self._judge(game, at, shared, members, first + done, fits[done : done + size])
            if piece.steps.stop == game.end and not self._keeps_games:
                del self._games[at]

    def _fits(self, game: JudgedGame, rule: Rule, steps: range) -> Floats:
        if self.thetas is None:
            return game.fits(rule, steps)
        return np.tile(np.append(self.thetas[game.function], np.nan), (len(steps), len(rule.kernels), 1))

    def _judge(
        self,
        game: JudgedGame,
        at: tuple[int, int],
        shared: Rule,
        members: dict[int, list[int]],
        first: int,
        fits: Floats,
    ) -> None:
        outlook, offered = game.outlook(shared, first, fits)
        steps = slice(first, first + len(fits))
        for member, kernels in members.items():
            rule, labels = self.rules[member], self.labels[member]
            objectives = rule.objectives(outlook).of_kernels(kernels)
            distance, dominated, is_pareto = rule.judge(objectives, game.function)
            labels.distance[at][steps], labels.dominated[at][steps] = distance, dominated
            labels.fit[at][steps] = fits[:, kernels, OBJECTIVE]
            labels.chance[at][steps] = np.count_nonzero(is_pareto, axis=1) / is_pareto.shape[1]
            if not offered.all():
                among_all = np.zeros((len(fits), len(offered)), bool)
                among_all[:, offered] = is_pareto
                is_pareto = among_all
            self._pareto_bits[member][at][steps] = np.packbits(is_pareto, axis=1)

    def compare_with_twin(self, users: Sequence[int]) -> None:
        """For users with one and the same paths. Rules with the same candidates share the twin too."""
        location, ends, warmup = self.location[users[0]], self.ends[users[0]], self.rules[0].warmup
        functions = np.flatnonzero(ends > warmup).tolist()
        for fields in {id(rule.fields): rule.fields for rule in self.rules}.values():
            paths = [
                Path(
                    fields[function].to_unit_box(location[function, : ends[function]]),
                    fields[function].candidates,
                    warmup,
                )
                for function in functions
            ]
            members = [place for place, rule in enumerate(self.rules) if rule.fields is fields]
            for decisions, probabilities in twin_choices(paths):
                for game in np.unique(decisions.game):
                    rows = decisions.game == game
                    own = decisions.earlier[rows], decisions.chosen[rows], probabilities[rows]
                    for member, user in product(members, users):
                        self._fill_habit(member, user, functions[game], *own)

    def _fill_habit(self, rule: int, user: int, function: int, clicks: Ints, chosen: Ints, p: Floats) -> None:
        """habit = Σ p(candidate) × [the candidate would have been Pareto]."""
        is_pareto, labels = self.pareto_candidates(rule, user, function)[clicks], self.labels[rule]
        labels.cell[user, function, clicks] = is_pareto[np.arange(len(clicks)), chosen]
        habit = np.einsum("dm,dm->d", p[:, : is_pareto.shape[1]], is_pareto)
        labels.habit[user, function, clicks] = habit.clip(0, 1)


def _count(rule: Rule, function: int) -> int:
    return rule.fields[function].candidates.points.shape[1]


def _families(rules: Sequence[Rule]) -> list[tuple[Rule, dict[int, list[int]]]]:
    """Rules with the same prior and candidates share their outlook.

    Each family is a rule with all its kernels, and by each member's place in `rules`, its own among those.
    """
    places: dict[tuple[object, ...], list[int]] = {}
    for place, rule in enumerate(rules):
        places.setdefault((rule.prior, id(rule.fields)), []).append(place)
    families = []
    for members in places.values():
        kernels = list(dict.fromkeys(kernel for place in members for kernel in rules[place].kernels))
        own = {place: [kernels.index(kernel) for kernel in rules[place].kernels] for place in members}
        families.append((replace(rules[members[0]], kernels=np.array(kernels)), own))
    return families
