"""One game as the label sees it: the beliefs after each click, and the objectives at the candidates."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import Field
from decisionstats._numerics.gp.fitting import THETA
from decisionstats._numerics.gp.refitting import FitPath
from decisionstats._numerics.pareto.front import CANDIDATES
from decisionstats._numerics.pareto.objectives import objectives


@dataclass(frozen=True, eq=False)
class Rule:
    """How decisions are judged. `fields` and `thresholds` have an entry for each function."""

    kernels: Ints
    prior: bool
    uncertainty: int
    scale_free: bool
    warmup: int
    fields: Sequence[Field]
    thresholds: Floats


class Objectives(NamedTuple):
    """(decision, kernel, point) arrays for `front.judge`, over the candidates that were on offer."""

    improvement: Floats
    uncertainty: Floats
    order: Ints

    def of_kernels(self, kernels: list[int]) -> "Objectives":
        """Only these kernels; no copy of what is shared, or if all are wanted."""
        if kernels == list(range(self.improvement.shape[1])):
            return self
        improvement = self.improvement.take(kernels, axis=1)
        if self.uncertainty.shape[1] == 1:
            return self._replace(improvement=improvement)
        return Objectives(
            improvement, self.uncertainty.take(kernels, axis=1), self.order.take(kernels, axis=1)
        )


class JudgedGame:
    """One game, with higher scores better. Rules that need the same fits share them, as threads may."""

    def __init__(self, location: Floats, scores: Floats, function: int) -> None:
        self.end = int(judgeable(location, scores).sum())
        self.location, self.scores, self.function = (
            location[: self.end],
            np.array(scores[: self.end]),
            function,
        )
        self._paths: dict[tuple[object, ...], FitPath] = {}
        self._fitting = threading.Lock()

    def fits(self, rule: Rule, steps: range) -> Floats:
        """(step, kernel, θ and objective) after each of these numbers of clicks."""
        x = rule.fields[self.function].to_unit_box(self.location)
        fits = []
        with self._fitting:
            for kernel in rule.kernels.tolist():
                key = kernel, rule.prior, x.tobytes()
                if key not in self._paths:
                    self._paths[key] = FitPath(x, self.scores, rule.warmup, kernel, rule.prior)
                fits.append(self._paths[key].after(steps))
        return np.stack(fits, axis=1)

    def objectives(self, rule: Rule, first: int, fits: Floats) -> tuple[Objectives, Bools]:
        """The objectives from `first` clicks on, and the candidates on offer. With a reach, one step."""
        field = rule.fields[self.function]
        x, thetas = field.to_unit_box(self.location), np.ascontiguousarray(fits[..., THETA])
        points, offered = field.candidates.after(x[first - 1], x[first])
        if field.candidates.reach is not None:
            points = np.ascontiguousarray(points[:, offered])
        widths = np.ones_like(field.widths) if rule.scale_free else field.widths
        improvement, uncertainty = objectives(
            x, self.scores, first, rule.kernels, thetas, points, rule.uncertainty, widths, rule.scale_free
        )
        return Objectives(improvement, uncertainty, np.argsort(uncertainty[..., CANDIDATES])), offered


def judgeable(location: Floats, scores: Floats) -> Bools:
    """True for each click that is known and whose earlier clicks and scores are all known."""
    clicked = np.asarray(~np.isnan(location).any(axis=-1))
    complete = np.logical_and.accumulate(clicked & ~np.isnan(scores), axis=-1)
    clicked[..., 1:] &= complete[..., :-1]
    return clicked
