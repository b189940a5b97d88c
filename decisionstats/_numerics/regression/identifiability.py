"""Which coefficients the data can determine: aliased columns and separation."""

from functools import partial

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.regression.logistic import logistic_derivatives
from decisionstats._numerics.regression.newton import cholesky, compress, maximize

ALIAS_TOLERANCE = 1e-10
_MOST_PRUNED = 30


def independent_columns(x: Floats) -> Bools:
    """False for each column that is a combination of earlier ones, whatever the columns' scales."""
    if cholesky(compress(x)) is not None:  # spares a large factor the QR, which takes seconds
        return np.ones(x.shape[1], dtype=bool)
    columns = np.transpose(np.linalg.qr(x, mode="r"))
    basis, is_kept, found = np.zeros_like(columns), np.zeros(len(columns), dtype=bool), 0
    for place, column in enumerate(columns):
        rest = column
        for _ in range(2):  # the second pass removes the rounding of the first
            rest = rest - (basis[:found] @ rest) @ basis[:found]
        if np.linalg.norm(rest) > ALIAS_TOLERANCE * np.linalg.norm(column):
            basis[found], is_kept[place] = rest / np.linalg.norm(rest), True
            found += 1
    return is_kept


def whiten(x: Floats) -> tuple[Floats, Floats]:
    """Orthogonal columns xT with mean square 1, and the triangular T. A leading column of ones is kept.

    Fitting on them makes the optimiser's path the same for any units of the predictors.
    """
    triangle = np.linalg.qr(x, mode="r") / np.sqrt(len(x))
    transform = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
    return x @ transform, transform


def _runaway(x: Floats, signs: Floats) -> tuple[Floats, Bools]:
    """The direction in which a logistic likelihood rises for ever, and the rows that it moves.

    A row with a sign of 0 is half an event, which holds its η near 0.
    """
    zeros, start = np.zeros(len(x)), np.zeros(x.shape[1])
    derivatives = partial(logistic_derivatives, (signs + 1) / 2, np.ones(len(x)))
    direction = maximize(derivatives, compress(x), zeros, start, 200).runaway
    if direction is None:
        return start, np.zeros(len(x), dtype=bool)
    return direction, signs * (x @ direction) > 1e-2


def find_separation(x: Floats, signs: Floats) -> tuple[Bools, Bools]:
    """The columns whose estimates are infinite, and a smallest set of them that is the cause.

    A row's sign is +1 or −1 if its likelihood rises for ever as η goes that way, and 0 otherwise.
    """
    if not (signs.any() and x.size):
        return np.zeros(x.shape[1], dtype=bool), np.zeros(x.shape[1], dtype=bool)
    direction, separated = _runaway(x, signs)
    reach = abs(direction) * np.maximum(x.max(axis=0), -x.min(axis=0))
    is_infinite = (reach > 1e-3) & separated.any()
    is_cause = is_infinite.copy()
    if is_infinite.sum() > _MOST_PRUNED:  # each column that is tried costs a fit
        return is_infinite, is_cause
    for place in np.argsort(reach):
        if is_cause[place] and is_cause.sum() > 1:
            is_cause[place] = False
            is_cause[place] = _runaway(x[:, is_cause], signs)[1].sum() < separated.sum()
    return is_infinite, is_cause
