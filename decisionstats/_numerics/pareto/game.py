"""One game as the label sees it: the beliefs after each click, and the objectives at the candidates."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.candidates import Field
from decisionstats._numerics.gp.fitting import THETA
from decisionstats._numerics.gp.refitting import FitPath
from decisionstats._numerics.pareto.front import judge
from decisionstats._numerics.pareto.objectives import Objectives, Outlook


@dataclass(frozen=True, eq=False)
class Rule:
    """How decisions are judged. `fields` and `thresholds` have an entry for each function."""

    kernels: Ints
    prior: bool
    uncertainty: str
    scale_free: bool
    warmup: int
    fields: Sequence[Field]
    thresholds: Floats

    def objectives(self, outlook: Outlook) -> Objectives:
        return outlook.objectives(self.uncertainty, self.scale_free)

    def judge(self, objectives: Objectives, function: int) -> tuple[Floats, Floats, Bools]:
        """`front.judge` at this function's threshold. The paper's convention has strict dominance."""
        return judge(*objectives, not self.scale_free, self.thresholds[function])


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

    def outlook(self, rule: Rule, first: int, fits: Floats) -> tuple[Outlook, Bools]:
        """The outlook from `first` clicks on, and the candidates on offer. With a reach, for one step."""
        field = rule.fields[self.function]
        x = field.to_unit_box(self.location)
        points, offered = field.candidates.after(x[first - 1], x[first])
        thetas = fits[..., THETA]
        return Outlook(x, self.scores, first, rule.kernels, thetas, points[:, offered], field.widths), offered


def judgeable(location: Floats, scores: Floats) -> Bools:
    """True for each click that is known and whose earlier clicks and scores are all known."""
    clicked = np.asarray(~np.isnan(location).any(axis=-1))
    complete = np.logical_and.accumulate(clicked & ~np.isnan(scores), axis=-1)
    clicked[..., 1:] &= complete[..., :-1]
    return clicked
