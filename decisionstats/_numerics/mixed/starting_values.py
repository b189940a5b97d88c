"""Where the search for a mixed model's θ begins. `information` is `Groups.information`."""

import numpy as np
from scipy.linalg import lapack

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.mixed.groups import Groups

# No start has a variance below this share of its sampling variance, since θ = 0 has a gradient of 0.
LEAST_SHARE = 0.2
# Terms compete if one's column is this many times longer than what the others leave of it.
RIVALRY = 1.5


def moment_start(
    groups: Groups, scores: Floats, information: list[Floats], most_sd: float = np.inf
) -> Floats:
    """A first θ, from each term taken alone.

    A level's scores Z'W(y − Xβ) have about the covariance a²Σ + aI, where a is its information.
    """
    root = np.zeros((groups.z.shape[1], groups.z.shape[1]))
    for slots, score, sums in zip(groups.slots, groups.by_term(scores), information, strict=True):
        total = sums.sum()
        values, vectors, _ = lapack.dsyev(score.T @ score)
        variances = np.maximum((values - total) / (sums @ sums), LEAST_SHARE * len(sums) / total)
        covariance = vectors * np.minimum(variances, most_sd**2) @ vectors.T
        root[slots, slots], _ = lapack.dpotrf(covariance, lower=True)
    return root[groups.places]


def rival_starts(groups: Groups, theta: Floats) -> list[Floats]:
    """More starts, if terms of one group have nearly the same columns, as in (x || user) with x far from 0.

    The likelihood then has several maxima: one term may explain the levels alone, or all may be large
    and nearly cancel.
    """
    starts, slot_of_theta = [], groups.places[0]
    for terms in groups.by_grouping:
        if len(terms) == 1:
            continue
        slots = np.r_[*(groups.slots[term] for term in terms)]
        products = groups.z[:, slots].T @ groups.z[:, slots] / len(groups.z)
        inflation = np.ones(groups.z.shape[1])
        inflation[slots] = np.sqrt(np.linalg.pinv(products, rtol=1e-10, hermitian=True).diagonal())
        rivals = np.flatnonzero(inflation > RIVALRY)
        if len(rivals):
            starts += [theta * inflation[slot_of_theta], theta * inflation[slot_of_theta] ** 2]
        for kept in rivals:
            starts.append(np.where(np.isin(slot_of_theta, rivals[rivals != kept]), theta / 20, theta))
    return starts


def rough_curvature(groups: Groups, theta: Floats, information: list[Floats]) -> Floats:
    """A guess of −∂²ℓ/∂θ²: for L levels whose means have the variance θ² + 1/a, 2Lθ²/(θ² + 1/a)²."""
    variances, curvature = groups.root(theta).diagonal() ** 2, np.zeros(groups.z.shape[1])
    for slots, sums in zip(groups.slots, information, strict=True):
        noise = len(sums) / sums.sum()
        own = np.maximum(variances[slots], LEAST_SHARE * noise)
        curvature[slots] = 2 * len(sums) * own / (own + noise) ** 2
    return np.diag(curvature[groups.places[0]])
