"""From a formula and data to checked arrays, the first step of every regression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.regression.identifiability import find_separation, independent_columns
from decisionstats.errors import DataError, Note, warn
from decisionstats.formula import Factor, ModelFrame, code_binary
from decisionstats.formula.design import INTERCEPT, Design, Matrices, learn_design
from decisionstats.models.regression.families import Family


@dataclass(frozen=True, eq=False)
class Problem:
    """A regression that is ready to fit. `matrices.fixed` has only the estimable columns."""

    frame: ModelFrame
    design: Design
    matrices: Matrices
    is_estimable: Bools
    family: Family
    y: Floats
    trials: Floats
    weights: Floats  # R's prior weights: `weights=`, times the trials of a binomial row
    event: str | None

    @property
    def names(self) -> list[str]:
        """The names of the estimable coefficients."""
        return list(compress(self.design.names, self.is_estimable))

    def shared_fields(self) -> dict[str, Any]:
        """What a fitted regression keeps of its problem."""
        kept = ("frame", "design", "is_estimable", "family", "trials", "event")
        return {"response": self.y} | {name: getattr(self, name) for name in kept}

    def alias_notes(self) -> list[Note]:
        """A note on the columns that were left out, if any."""
        aliased = list(compress(self.design.names, ~self.is_estimable))
        note = (
            f"Aliased, so left out and taken as 0 in predictions: {listed(aliased)}. Each is a "
            "combination of "
            "earlier terms in these rows. Remove the repeated predictor or the interaction with empty cells."
        )
        return [Note(note, kind="aliased")] if aliased else []

    def separation(self) -> tuple[Bools, list[Note]]:
        """The coefficients that have no finite estimate, and a note if there are any."""
        is_infinite, is_cause = find_separation(self.matrices.fixed, self.family.unbounded_sides(self.y))
        causes = [name for name in compress(self.names, is_cause) if name != INTERCEPT]
        remedy = "Use bayes_glmer, whose priors keep estimates finite, or drop" if self.event else "Drop"
        note = (
            f"Separation by {listed(causes)}: some responses are predicted perfectly, so the "
            "estimates without a "
            f"standard error are really infinite and the fit has not converged. {remedy} the term or "
            "merge levels."
        )
        return is_infinite, [Note(note, kind="separation")] if is_infinite.any() else []


def listed(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def warn_of(notes: Iterable[str]) -> None:
    """Raise each note as a warning at the line that called the public function."""
    warn(*notes)  # type: ignore[arg-type]


def _refuse(frame: ModelFrame, is_bad: Bools, need: str, remedy: str) -> None:
    if is_bad.any():
        place = int(is_bad.argmax())
        raise DataError(
            f"{frame.formula.response.label} must be {need}, but is "
            f"{np.asarray(frame.response)[place]} in row "
            f"{frame.rows.index[place]}. {remedy}"
        )


def _response(frame: ModelFrame, family: Family, event: object) -> tuple[Floats, Floats, str | None]:
    """The response, each row's number of trials, and the event if the response is binary."""
    value, name, ones = frame.response, frame.formula.response.label, np.ones(len(frame.rows))
    is_counts = not isinstance(value, Factor) and value.ndim > 1
    if event is not None and (family.name != "binomial" or is_counts):
        raise DataError("event= is for a response with two values in the binomial family; leave it out.")
    if family.name == "binomial" and not is_counts:
        if event is None and not isinstance(value, Factor):
            remedy = 'For a measure or a count, give glm or glmer family="gaussian", "gamma" or "poisson".'
            _refuse(
                frame,
                (value != 0) & (value != 1),
                "0 or 1 for the binomial family",
                f"{remedy} For two other codes, give event=.",
            )
        binary = code_binary(value, name, event)
        return binary.values, ones, binary.event
    if isinstance(value, Factor):
        raise DataError(
            f'{name} is categorical, and family="{family.name}" needs numbers. For two values use "binomial".'
        )
    if is_counts and (family.name != "binomial" or value.shape[1] != 2):
        raise DataError(f"{name} has several columns; only cbind(events, others) in the binomial family may.")
    if is_counts:
        is_bad = ((value < 0) | (value % 1 != 0)).any(axis=1) | (value.sum(axis=1) == 0)
        _refuse(frame, is_bad, "two counts, not both 0", "Leave such rows out.")
        return value[:, 0] / value.sum(axis=1), value.sum(axis=1), None
    if family.name == "poisson":
        _refuse(
            frame, (value < 0) | (value % 1 != 0), "a count for the poisson family", 'Use family="gaussian".'
        )
    if family.name == "gamma":
        _refuse(frame, value <= 0, "above 0 for the gamma family", 'Use family="gaussian".')
    return value, ones, None


def _check_groups(problem: Problem) -> None:
    is_noise_known = problem.family.name == "poisson" or (problem.trials > 1).any()
    terms = zip(problem.frame.formula.groups, problem.design.groups, problem.matrices.effects, strict=True)
    for written, group, effects in terms:
        if len(group.levels) == len(problem.y) and not is_noise_known:
            raise written.node.error(
                f"Each level of {group.name} has one row, so its effect cannot be told from noise; "
                "drop this term."
            )
        if aliased := list(compress(group.terms, ~independent_columns(effects))):
            raise written.node.error(
                f"{listed(aliased)} is a combination of the other effects in this term; drop it."
            )


def set_up(frame: ModelFrame, family: Family, event: object) -> Problem:
    """Code the response, build the matrices and leave out aliased columns."""
    y, trials, event_name = _response(frame, family, event)
    design = learn_design(frame)
    matrices = design.from_values(frame.values, len(y))
    is_estimable = independent_columns(matrices.fixed)
    if not is_estimable.any():
        raise frame.formula.right.error(
            "There is no fixed effect to estimate; keep the intercept or add a term."
        )
    if not is_estimable.all():
        matrices = matrices._replace(fixed=matrices.fixed[:, is_estimable])
    problem = Problem(frame, design, matrices, is_estimable, family, y, trials, trials, event_name)
    _check_groups(problem)
    return problem


def require_variation(problem: Problem) -> None:
    """Refuse data on which maximum likelihood has nothing to estimate."""
    name, y = problem.frame.formula.response.label, problem.y
    if np.ptp(y) == 0 and (problem.family.has_dispersion or problem.family.unbounded_sides(y).any()):
        raise DataError(f"{name} is the same in all {len(y):,} rows, so there is nothing to explain.")
    if problem.family.has_dispersion:
        target = problem.family.to_link(y) - problem.matrices.offset
        if not independent_columns(np.column_stack([problem.matrices.fixed, target]))[-1]:
            raise DataError(
                f"The terms reproduce {name} exactly, which leaves no error to estimate; use fewer "
                "terms or more rows."
            )
