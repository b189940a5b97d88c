"""Whether a function's name stands for one surface that all players searched, or only numbers rounds."""

import re

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from decisionstats.dataset.schema import bounds_of

# The rank correlation between the scores of different players' neighbouring clicks. It is about 0 if each
# player has another surface, and well above this even on Rastrigin's function if they share it.
LEAST_AGREEMENT = 0.3
MOST_FUNCTIONS_TRIED = 30


def functions_are_shared(ds: xr.Dataset) -> bool:
    """True if it means something to analyse the study function by function.

    Players who share a surface get similar scores at similar places. Numbered rounds must also agree more
    within a round than between rounds, since boards of one kind all look somewhat alike. Without clicks or a
    second player, only the names can tell.
    """
    names = [str(name) for name in ds["function"].to_numpy()]
    if len(names) < 2:
        return False
    are_numbered = len({re.sub(r"\d+", "", name) for name in names}) <= len(names) / 2
    if "location" not in ds or "score" not in ds or "lower" not in ds or ds.sizes["user"] < 2:
        return not are_numbered
    halves = [_halves(ds, place) for place in range(min(len(names), MOST_FUNCTIONS_TRIED))]
    within = pd.Series([_agreement(first, second) for first, second in halves]).dropna().median()
    others = zip(halves, halves[1:] + halves[:1], strict=True)
    between = pd.Series([_agreement(own[0], other[1]) for own, other in others]).dropna().median()
    return bool(within > LEAST_AGREEMENT and not (are_numbered and within - between < LEAST_AGREEMENT))


def _halves(ds: xr.Dataset, function: int) -> list[np.ndarray]:
    """For every other player and for the rest, rows of a click's place in the unit box and its score."""
    lower, upper = (bound.to_numpy()[function] for bound in bounds_of(ds))
    places = (ds["location"].to_numpy()[:, function] - lower) / (upper - lower)
    clicks = np.concatenate([places, ds["score"].to_numpy()[:, function, :, None]], axis=-1)
    clicks = clicks[np.isfinite(clicks).all(axis=-1).any(axis=-1)]
    halves = (clicks[start::2].reshape(-1, clicks.shape[-1]) for start in (0, 1))
    return [half[np.isfinite(half).all(axis=1)] for half in halves]


def _agreement(clicks: np.ndarray, others: np.ndarray) -> float:
    """Spearman's correlation of the scores of the closer half of the clicks with their neighbours'."""
    if not len(clicks) or not len(others):
        return np.nan
    # On a board, repeats of one good tile would otherwise drown the rest.
    clicks = clicks[np.unique(clicks[:, :-1], axis=0, return_index=True)[1]]
    distance, nearest = KDTree(others[:, :-1]).query(clicks[:, :-1])
    scores = pd.DataFrame({"own": clicks[:, -1], "neighbour": others[nearest, -1]})
    return float(scores[distance <= np.median(distance)].corr("spearman").to_numpy()[0, 1])
