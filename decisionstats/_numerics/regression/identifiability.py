"""Which coefficients the data can determine: aliased columns, separation and single-cluster directions."""

import numpy as np
from scipy.special import expit

from decisionstats._numerics.arrays import Bools, Floats, Ints

ALIAS_TOLERANCE = 1e-10
_MOST_PRUNED = 30


def independent_columns(x: Floats) -> Bools:
    """False for each column that is a combination of earlier ones, whatever the columns' scales."""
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
    """The direction in which a logistic loss falls for ever, and the rows that it moves.

    Newton's steps shrink quadratically if there is a minimum, and keep their length if there is none.
    """
    white, transform = whiten(x)
    is_pinned, eta, flat_steps = signs == 0, np.zeros(len(x)), 0

    def loss(eta: Floats) -> float:
        return np.where(is_pinned, eta**2 / 2, np.logaddexp(0, -signs * eta)).sum()

    for _ in range(200):
        missed = expit(-signs * eta)
        gradient = np.where(is_pinned, -eta, signs * missed) @ white
        curvature = (white.T * np.where(is_pinned, 1, missed * (1 - missed))) @ white
        step = np.linalg.solve(curvature + 1e-15 * np.trace(curvature) * np.eye(len(gradient)), gradient)
        moved = white @ step
        flat_steps += int(gradient @ step < 1e-7)
        if abs(moved).max() < 1e-3:
            break
        if flat_steps == 3:
            return transform @ step, signs * moved > 1e-2
        while abs(moved).max() > 2 and loss(eta + moved) > loss(eta):
            moved /= 2
        eta += moved
    return np.zeros(x.shape[1]), np.zeros(len(x), dtype=bool)


def find_separation(x: Floats, signs: Floats) -> tuple[Bools, Bools]:
    """The columns whose estimates are infinite, and a smallest set of them that is the cause.

    A row's sign is +1 or −1 if its likelihood rises for ever as η goes that way, and 0 otherwise.
    """
    if not signs.any():
        return np.zeros(x.shape[1], dtype=bool), np.zeros(x.shape[1], dtype=bool)
    direction, separated = _runaway(x, signs)
    reach = abs(direction) * abs(x).max(axis=0)
    is_infinite = (reach > 1e-3) & separated.any()
    is_cause = is_infinite.copy()
    for place in np.argsort(reach) if is_infinite.sum() <= _MOST_PRUNED else ():
        if is_cause[place] and is_cause.sum() > 1:
            is_cause[place] = False
            is_cause[place] = _runaway(x[:, is_cause], signs)[1].sum() < separated.sum()
    return is_infinite, is_cause


def rests_on_one_cluster(x: Floats, clusters: Ints) -> Bools:
    """The columns in any combination that is zero outside one cluster, such as that cluster's own dummy.

    The residuals of the cluster sum to zero along it, so a sandwich estimate sees no variance there.
    """
    white, transform = whiten(x)
    found = np.zeros(x.shape[1], dtype=bool)
    leverage = np.bincount(clusters, np.einsum("ij,ij->i", white, white)) / len(x)
    for cluster in np.flatnonzero(leverage > 1 - 1e-8):
        _, shares, directions = np.linalg.svd(
            white[clusters == cluster] / np.sqrt(len(x)), full_matrices=False
        )
        own = abs(directions[shares > 1 - 1e-8] @ transform.T)
        found |= (own > 1e-6 * np.linalg.norm(transform, axis=1)).any(axis=0)
    return found
