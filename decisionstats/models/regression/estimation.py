"""The maximum likelihood estimates of a model without group terms."""

from functools import partial
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.regression.newton import Columns, compress, floored, maximize, solve, triangle
from decisionstats.errors import DataError
from decisionstats.models.families.distributions import Family, NegativeBinomial
from decisionstats.models.families.ordinal import Limits, Ordinal

MAX_ITERATIONS = 100


class Estimates(NamedTuple):
    """A maximum, where the score is X'·slopes and the information X'·diag(information)·X.

    The columns of `x` are the coefficients and then an ordinal family's `shape`. `rows` has the row of the
    data that each row of `x` belongs to. Slopes and information are for a dispersion of 1.
    """

    family: Family
    coefficients: Floats
    eta: Floats
    converged: bool
    x: Columns
    rows: Ints
    slopes: Floats
    information: Floats


def estimate(family: Family, y: Floats, weights: Floats, fixed: Floats, offset: Floats) -> Estimates:
    """The coefficients and the family's shape."""
    if isinstance(family, Ordinal):
        return _with_thresholds(family, y, weights, fixed, offset)
    x = compress(fixed)
    found = for_known_shape(family, y, weights, x, offset)
    if not isinstance(family, NegativeBinomial):
        return found
    # θ and the coefficients are orthogonal, so taking turns needs only a few rounds.
    for _ in range(MAX_ITERATIONS):
        before, family = found.eta, family.with_best_theta(y, weights, found.eta)
        found = for_known_shape(family, y, weights, x, offset, found.coefficients)
        if abs(found.eta - before).max() < 1e-7:
            return found
        if np.allclose(np.exp(found.eta), np.exp(before), rtol=1e-7, atol=1e-7) and not found.converged:
            break  # only the means of separated rows still move, towards 0
    return found._replace(converged=False)


def for_known_shape(
    family: Family, y: Floats, weights: Floats, x: Columns, offset: Floats, start: Floats | None = None
) -> Estimates:
    """The coefficients alone, by default from those nearest to a model without predictors."""
    level = family.start(y, weights)
    if start is None:
        start = _nearest_to_ones(x) * (level - offset.mean())
    if family.link == "inverse" and (x @ start + offset <= 0).any():
        raise DataError('The inverse link gives negative means here; keep the intercept, or use link="log".')
    # Only under these two links does η have the response's units.
    unit = {"identity": float(np.std(y - offset)) or 1.0, "inverse": level}.get(family.link, 1.0)
    dispersion = unit**2 if family.link == "identity" else 1.0
    derivatives = partial(family.derivatives, y, weights / weights.mean(), dispersion=dispersion)
    found = maximize(derivatives, x, offset, start, MAX_ITERATIONS, unit)
    slopes = family.derivatives(y, weights, found.eta, 1.0)[1]
    information = floored(family.information(weights, found.eta), found.eta / unit)
    return Estimates(
        family, found.coefficients, found.eta, found.converged, x, np.arange(len(y)), slopes, information
    )


def _nearest_to_ones(x: Columns) -> Floats:
    """The β for which Xβ is nearest to 1 in every row: the intercept alone, if there is one."""
    first, ones = np.eye(1, x.shape[1])[0], np.ones(x.shape[0])
    return first if np.array_equal(x @ first, ones) else solve(triangle(x, ones), ones @ x)


def _with_thresholds(family: Ordinal, y: Floats, weights: Floats, fixed: Floats, offset: Floats) -> Estimates:
    """As in R's `clm`, the information is the observed one."""
    limits, width = Limits(family, y, weights / weights.mean(), fixed, offset), fixed.shape[1]
    start = np.concatenate([np.zeros(width), np.diff(family.thresholds)])
    start[0] = family.start(y, weights) - offset.mean()
    x = compress(limits.x)
    found = maximize(limits.derivatives, x, limits.offset, start, MAX_ITERATIONS)
    coefficients, gaps = np.split(found.coefficients, [width])
    _, slopes, curvatures = limits.derivatives(found.eta)
    return Estimates(
        family.with_shape(np.log(gaps)),
        coefficients,
        fixed @ coefficients + offset,
        found.converged,
        x * np.append(np.ones(width), gaps),  # the chain rule, from gaps to their logarithms
        limits.rows,
        slopes * weights.mean(),
        floored(curvatures, found.eta) * weights.mean(),
    )
