"""What the data cannot tell a mixed model, found before it is fitted."""

from itertools import combinations_with_replacement

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.mixed.groups import Groups
from decisionstats.errors import DataError, Note
from decisionstats.formula.design import Group
from decisionstats.models.regression.problem import Problem
from decisionstats.results import listed


def written(group: Group) -> str:
    """A group term as in a formula."""
    return f"({' + '.join(group.terms)} | {group.name})"


def require_variation_within(problem: Problem, y: Floats) -> None:
    """Refuse a response that never changes within a level, which would leave a residual variance of 0."""
    can_repeat_by_chance = not problem.family.has_dispersion
    for group, codes in zip(problem.design.groups, problem.matrices.codes, strict=True):
        if can_repeat_by_chance and len(y) < 2 * len(group.levels):
            continue
        one_of_each = np.empty(len(group.levels))
        one_of_each[codes] = y
        if (one_of_each[codes] == y).all():
            raise DataError(
                f"{problem.frame.formula.response.label} is constant within each level of {group.name}, so "
                f"the rows repeat one value and {written(group)} explains them exactly. Keep one row for "
                f"each {group.name} and drop that term; with no group term left, use glm."
            )


def require_free_levels(problem: Problem, x: Floats, groups: Groups) -> None:
    """Refuse a term whose every effect is also a fixed effect: REML's likelihood ignores its SD."""
    for group, codes, slots in zip(problem.design.groups, groups.codes, groups.slots, strict=True):
        if len(group.levels) > x.shape[1]:
            continue
        z = groups.z[:, slots]
        projected = sum(
            np.sum((x[codes == code].T @ z[codes == code]) ** 2) for code in range(codes.max() + 1)
        )
        if projected / len(x) > (1 - 1e-9) * np.sum(z**2):
            raise DataError(
                f"The fixed effects already give each level of {group.name} its own value, so "
                f"{written(group)} is not identifiable. Drop that term, or the fixed effect that repeats it."
            )


def identifiability_notes(problem: Problem, groups: Groups) -> list[Note]:
    """A note on the terms in which different SDs and correlations give the same covariance of the rows."""
    notes, scales = [], np.sqrt(problem.weights / problem.weights.mean())[:, None]
    for terms in groups.by_grouping:
        z = [groups.z[:, groups.slots[term]] * scales for term in terms]
        if len(terms) == 1 and z[0].shape[1] == 1:
            continue
        names = listed([written(problem.design.groups[term]) for term in terms])
        products = _variance_products(z, groups.codes[terms[0]])
        if _is_singular(products[:-1, :-1]):
            cause = (
                "An effect that is constant within each level belongs among the fixed effects only; a "
                "factor's effects beside an intercept, or a second name for one group, repeat a term."
            )
        elif problem.family.has_dispersion and _is_singular(products):
            cause = "Each level has too few rows to tell these effects from noise. Drop one of them."
        else:
            continue
        message = f"The SDs and correlations of {names} are not identifiable: other values fit equally well."
        notes.append(Note(f"{message} {cause}", kind="not_identifiable"))
    return notes


def _variance_products(terms: list[Floats], codes: Ints) -> Floats:
    """tr(VⱼVₖ), where the rows' covariance is Σ θⱼVⱼ over the terms' (co)variances, and last the noise."""
    z = np.hstack(terms)
    term_of = np.repeat(np.arange(len(terms)), [columns.shape[1] for columns in terms])
    within = np.empty((codes.max() + 1, z.shape[1], z.shape[1]))  # each level's Z'Z
    pairs = list(combinations_with_replacement(range(z.shape[1]), 2))
    for a, b in pairs:
        within[:, a, b] = within[:, b, a] = np.bincount(codes, z[:, a] * z[:, b])
    first, second = np.array([(a, b) for a, b in pairs if term_of[a] == term_of[b]]).T
    flat = within.reshape(len(within), -1)
    sums = (flat.T @ flat).reshape(4 * [z.shape[1]])
    a, b, c, d = first[:, None], second[:, None], first, second
    with_noise = within.sum(axis=0)[first, second]
    return np.block([[(sums[a, c, b, d] + sums[a, d, b, c]) / 2, with_noise[:, None]], [with_noise, len(z)]])


def _is_singular(products: Floats) -> bool:
    sizes = np.sqrt(products.diagonal().clip(1e-12 * products.max()))
    return bool(np.linalg.eigvalsh(products / sizes / sizes[:, None])[0] < 1e-10)
