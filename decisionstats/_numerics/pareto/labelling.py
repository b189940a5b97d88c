"""From the clicks of many games to their distances from the Pareto front."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.gp.fitting import prior_mode
from decisionstats._numerics.pareto.front import judge
from decisionstats._numerics.pareto.objectives import fit_steps, objectives
from decisionstats._numerics.threads import map_threads

# Rough arithmetic steps in one compiled call: bounds its memory and the wait after Ctrl-C.
WORK_AT_ONCE = 2_000_000
MOST_TASKS = 2_000


@dataclass(frozen=True, eq=False)
class Rule:
    """How decisions are judged. `candidates` is (axes, m), in the unit box if `unit_candidates`."""

    kernels: Ints
    prior: bool
    uncertainty: int
    scale_free: bool
    threshold: float
    warmup: int
    candidates: Floats
    unit_candidates: bool


class Labels(NamedTuple):
    """(game, iteration) arrays, the first two with a last axis of kernels. NaN where there is no label."""

    distance: Floats
    fit: Floats
    chance: Floats
    dominated: Floats


class JudgedGame:
    """One game in the unit box, with higher scores better. Rules that need the same fits share them."""

    def __init__(self, location: Floats, scores: Floats, lower: Floats, upper: Floats) -> None:
        self.lower, self.widths = lower, upper - lower
        self.x = np.ascontiguousarray((location - lower) / self.widths)
        self.scores = np.array(scores)
        self.end = int(judgeable(location, scores).sum())
        self._fits: dict[tuple[int, bool], list[Floats]] = {}

    def candidates(self, rule: Rule) -> Floats:
        """The rule's candidates in this game's unit box."""
        if rule.unit_candidates:
            return rule.candidates
        return (rule.candidates - self.lower[:, None]) / self.widths[:, None]

    def fits(self, rule: Rule, steps: range) -> Floats:
        """(step, kernel, θ and objective) after each of these numbers of clicks."""
        fits = np.empty((len(steps), len(rule.kernels), len(self.widths) + 3))
        for k, kernel in enumerate(rule.kernels.tolist()):
            path = self._fits.setdefault((kernel, rule.prior), [])
            if (first := rule.warmup + len(path)) < steps.stop:
                start = path[-1][:-1] if path else prior_mode(len(self.widths))
                path.extend(fit_steps(self.x, self.scores, first, steps.stop, kernel, rule.prior, start))
            fits[:, k] = path[steps.start - rule.warmup : steps.stop - rule.warmup]
        return fits

    def objectives(self, rule: Rule, first: int, fits: Floats) -> tuple[Floats, Floats, Ints]:
        """Improvement, uncertainty and the candidates' order of uncertainty, from `first` clicks on."""
        thetas, points = np.ascontiguousarray(fits[..., :-1]), self.candidates(rule)
        widths = np.ones_like(self.widths) if rule.scale_free else self.widths
        gain, doubt = objectives(
            self.x,
            self.scores,
            first,
            rule.kernels,
            thetas,
            points,
            rule.uncertainty,
            widths,
            rule.scale_free,
        )
        return gain, doubt, np.argsort(doubt[..., :-1])

    def batches(self, rule: Rule) -> Iterator[range]:
        """The numbers of clicks after which a decision is judged, in runs short enough for one call."""
        size = max(1, WORK_AT_ONCE // max(1, self.end * (self.end**2 + rule.candidates.shape[1])))
        return (range(first, min(first + size, self.end)) for first in range(rule.warmup, self.end, size))


def judgeable(location: Floats, scores: Floats) -> np.ndarray:
    """True for each click that is known and whose earlier clicks and scores are all known."""
    clicked = np.asarray(~np.isnan(location).any(axis=-1))
    complete = np.logical_and.accumulate(clicked & ~np.isnan(scores), axis=-1)
    clicked[..., 1:] &= complete[..., :-1]
    return clicked


def label_games(
    arrays: Sequence[Floats],
    rules: Sequence[Rule],
    workers: int | None,
    description: str | None,
) -> list[Labels]:
    """Judge games by each of `rules`, which share one warm-up. Each row of `arrays` makes a `JudgedGame`."""
    scores = arrays[1]
    results = [
        Labels(*(np.full(scores.shape + tail, np.nan) for tail in [rule.kernels.shape] * 2 + [()] * 2))
        for rule in rules
    ]
    abandoned = threading.Event()
    families = _families(rules)

    def label(indices: range) -> None:
        for index in indices:
            game = JudgedGame(*(array[index] for array in arrays))
            for shared, members in families:
                for steps in game.batches(shared):
                    if abandoned.is_set():
                        return
                    at, fits = (index, slice(steps.start, steps.stop)), game.fits(shared, steps)
                    seen = game.objectives(shared, steps.start, fits)
                    for member, kernels in members:
                        rule, labels = rules[member], results[member]
                        own = [_of_kernels(array, kernels) for array in seen]
                        labels.fit[at] = fits[:, kernels, -1]
                        labels.distance[at], labels.chance[at], labels.dominated[at] = judge(
                            own[0], own[1], own[2], not rule.scale_free, rule.threshold
                        )

    games, size = range(len(scores)), 1 + len(scores) // MOST_TASKS
    try:
        map_threads(label, [games[first : first + size] for first in games[::size]], workers, description)
    finally:
        abandoned.set()
    return results


def _families(rules: Sequence[Rule]) -> list[tuple[Rule, list[tuple[int, list[int]]]]]:
    """Rules that differ only in kernels and threshold share their objectives.

    Each family is a rule with all its kernels, and each member's place in `rules` and among those kernels.
    """
    places: dict[tuple[object, ...], list[int]] = {}
    for place, rule in enumerate(rules):
        key = rule.prior, rule.uncertainty, rule.scale_free, rule.unit_candidates, rule.candidates.tobytes()
        places.setdefault(key, []).append(place)
    families = []
    for members in places.values():
        kernels = list(dict.fromkeys(kernel for place in members for kernel in rules[place].kernels))
        chosen = [(place, [kernels.index(kernel) for kernel in rules[place].kernels]) for place in members]
        families.append((replace(rules[members[0]], kernels=np.array(kernels)), chosen))
    return families


def _of_kernels(array: np.ndarray, kernels: list[int]) -> np.ndarray:
    """These kernels of a (decision, kernel, point) array; no copy if it is shared or all are wanted."""
    is_whole = array.shape[1] == 1 or kernels == list(range(array.shape[1]))
    return array if is_whole else array.take(kernels, axis=1)
