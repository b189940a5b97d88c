"""From a formula and data to checked arrays, the first step of every regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.regression.identifiability import find_separation, independent_columns
from decisionstats.errors import DataError, Keyword, Note
from decisionstats.formula import ModelFrame
from decisionstats.formula.design import INTERCEPT, Design, Matrices, learn_design
from decisionstats.models.families.distributions import THETA_RANGE, Family, NegativeBinomial
from decisionstats.models.families.ordinal import Limits, Ordinal
from decisionstats.models.families.responses import code_response
from decisionstats.results import listed

LARGEST = 1e30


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
            f"Aliased, so left out and taken as 0 in predictions: {listed(aliased)}. Each is a combination "
            "of earlier terms in these rows. Remove the repeated predictor or the interaction with empty "
            "cells."
        )
        return [Note(note, kind="aliased")] if aliased else []

    def separation(self) -> tuple[Bools, list[Note]]:
        """The coefficients that have no finite estimate, and a note if there are any."""
        x, sides = self.matrices.fixed, self.family.unbounded_sides(self.y)
        if isinstance(self.family, Ordinal):
            limits = Limits(self.family, self.y, self.weights, x, self.matrices.offset)
            x, sides = limits.x[limits.sides != 0], limits.sides[limits.sides != 0]
        is_infinite, is_cause = (found[: len(self.names)] for found in find_separation(x, sides))
        causes = [name for name in compress(self.names, is_cause) if name != INTERCEPT]
        remedy = "Use bayes_glmer, whose priors keep estimates finite, or drop" if self.event else "Drop"
        note = (
            f"Separation by {listed(causes)}: some responses are predicted perfectly, so the estimates "
            f"without a standard error are really infinite and the fit has not converged. {remedy} the term "
            "or merge levels."
        )
        return is_infinite, [Note(note, kind="separation")] if is_infinite.any() else []


def shape_notes(family: Family) -> list[Note]:
    """A note if a fitted negative binomial has become a Poisson."""
    if not isinstance(family, NegativeBinomial) or family.theta < THETA_RANGE[1] / 10:
        return []
    message = "The counts vary no more than Poisson counts do, so theta is infinite; the fit is that of "
    return [Note(message, Keyword("family", "poisson"), ".", kind="boundary")]


def _require_ordinary_sizes(names: Sequence[str], columns: Floats) -> None:
    """Refuse numbers so large or small that their variances would overflow or vanish."""
    with np.errstate(over="ignore", under="ignore"):
        sizes = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns))
    for place in np.flatnonzero(~((sizes > 1 / LARGEST) & (sizes < LARGEST))).tolist():
        if columns[:, place].any():
            raise DataError(
                f"{names[place]} has values of size {abs(columns[:, place]).max():.0e}, outside the "
                f"{1 / LARGEST:.0e} to {LARGEST:.0e} that a regression takes. Change its units."
            )


def _check_groups(problem: Problem) -> None:
    is_noise_known = problem.family.name == "poisson" or (
        problem.family.name == "binomial" and (problem.weights > 1).any()
    )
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


def set_up(frame: ModelFrame, family: Family, event: object, weights: str | None = None) -> Problem:
    """Code the response, build the matrices and leave out aliased columns. `weights` names a column."""
    response = code_response(frame, family, event, weights)
    design = learn_design(frame)
    matrices = design.from_values(frame.values, len(response.y))
    _require_ordinary_sizes(
        [frame.formula.response.label, str(weights), "The offset"],
        np.array([response.y, response.weights, matrices.offset]).T,
    )
    _require_ordinary_sizes(design.names, matrices.fixed)
    for group, effects in zip(design.groups, matrices.effects, strict=True):
        _require_ordinary_sizes(group.terms, effects)
    is_estimable = independent_columns(matrices.fixed)
    if not is_estimable.any() and not design.groups:
        raise frame.formula.right.error(
            "There is no fixed effect to estimate; keep the intercept or add a term."
        )
    if not is_estimable.all():
        matrices = matrices._replace(fixed=matrices.fixed[:, is_estimable])
    problem = Problem(frame, design, matrices, is_estimable, *response)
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
