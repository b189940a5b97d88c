"""What a player had seen before each decision."""

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.schema import (
    is_maximizing,
    make_room,
    observed,
    require_variables,
    require_whole_games,
)
from decisionstats.dataset.task import given_of

HISTORY_VARIABLES = {
    "acr": "mean of the earlier scores",
    "total_reward": "sum of the earlier scores",
    "best": "best of the earlier scores",
    "stall": "decisions since the best score last improved",
    "acr_scaled": "mean of the earlier scores, from 0 at their worst to 1 at their best",
    "previous_score": "score of the previous decision",
    "score_change": "previous score less the one before it",
}
# Scores of up to six decimals are summed as whole millionths, which is exact.
DECIMAL_UNITS = 1e6
# A power of two changes no digit, and keeps sums of huge scores finite.
HEADROOM = 2.0**-30


def add_history(ds: xr.Dataset) -> xr.Dataset:
    """Add variables that describe the scores before each decision.

    Each uses earlier decisions of the same game only. It is NaN at a game's first decision, at given
    decisions, in padding, and where it needs a decision whose click or score is missing.

    Parameters
    ----------
    ds : xarray.Dataset
        Whole games with a `score`. A dataset chunked by user stays lazy.

    Returns
    -------
    xarray.Dataset
        A copy with `acr` (the mean of the earlier scores), `total_reward` (their sum), `best` (their
        maximum, or minimum if lower is better), `stall` (decisions since `best` last improved),
        `acr_scaled` (`acr` from 0 at the worst earlier score to 1 at the best; 0.5 if these are equal),
        `previous_score` and `score_change` (the previous score less the one before it).

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> game = pd.DataFrame({"user": "ann", "iteration": [1, 2, 3, 4], "score": [2, 6, 1, 9]})
    >>> print(dst.to_frame(dst.add_history(dst.read_decisions(game))).iloc[:, 2:].to_string())
       iteration  score  acr  total_reward  best  stall  acr_scaled  previous_score  score_change
    0          1    2.0  NaN           NaN   NaN    NaN         NaN             NaN           NaN
    1          2    6.0  2.0           2.0   2.0    0.0         0.5             2.0           NaN
    2          3    1.0  4.0           8.0   6.0    0.0         0.5             6.0           4.0
    3          4    9.0  3.0           9.0   6.0    1.0         0.4             1.0          -5.0
    """
    require_variables(ds, ["score"], "add_history")
    require_whole_games(ds, "add_history")
    maximize = is_maximizing(ds)
    scores = ds.variables["score"]
    if "location" in ds:
        scores = scores.where(ds.variables["location"].notnull().all("axis"))
    computed = xr.apply_ufunc(
        lambda values: tuple(history_variables(values, maximize).values()),
        scores,
        input_core_dims=[["iteration"]],
        output_core_dims=[["iteration"]] * len(HISTORY_VARIABLES),
        dask="parallelized",
        output_dtypes=[float] * len(HISTORY_VARIABLES),
        dask_gufunc_kwargs={"allow_rechunk": True},
        keep_attrs=False,
    )
    chosen = observed(ds).variable & (ds.variables["iteration"] > given_of(ds))
    added = {
        name: (values.dims, values.where(chosen).data, {"long_name": meaning})
        for (name, meaning), values in zip(HISTORY_VARIABLES.items(), computed, strict=True)
    }
    return make_room(ds, added).assign(added)


def history_variables(scores: Floats, maximize: bool) -> dict[str, Floats]:
    """The history variables of games whose decisions lie along the last axis.

    Entry i depends on ``scores[..., :i]`` alone, so a NaN appended to a game gives the history of its
    next decision. Values that are equal on paper come out equal, since rank tests would rank the rounding.
    """
    scores = np.asarray(scores, dtype=float)
    earlier = scores[..., :-1]
    count = np.arange(1, scores.shape[-1])
    highest, lowest = np.maximum.accumulate(earlier, axis=-1), np.minimum.accumulate(earlier, axis=-1)
    best = highest if maximize else lowest
    improved = np.diff(best, axis=-1, prepend=np.nan) != 0
    last_improved = np.maximum.accumulate(np.where(improved, count, 0), axis=-1)

    units, units_per_point = _in_units(earlier), DECIMAL_UNITS * HEADROOM
    total = _running_sum(units)
    known = {
        "acr": (total / (count * units_per_point)).clip(lowest, highest),
        "total_reward": total / units_per_point,
        "best": best,
        "stall": np.where(np.isnan(best), np.nan, count - last_improved),
        "acr_scaled": _place_of_mean(units if maximize else -units, count),
        "previous_score": earlier,
        "score_change": np.diff(units, axis=-1, prepend=np.nan) / units_per_point,
    }
    first = np.full_like(scores[..., :1], np.nan)
    return {name: np.concatenate([first, known[name]], axis=-1) for name in HISTORY_VARIABLES}


def _in_units(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        whole = np.rint(scores * DECIMAL_UNITS)
    is_decimal = whole / DECIMAL_UNITS == scores
    return np.where(is_decimal, whole * HEADROOM, scores * (DECIMAL_UNITS * HEADROOM))


def _running_sum(values: Floats) -> Floats:
    """The cumulative sum with each addition's rounding error put back (Knuth's two-sum)."""
    sums = np.cumsum(values, axis=-1)
    before, added, after = sums[..., :-1], values[..., 1:], sums[..., 1:]
    as_added = after - before
    errors = (before - (after - as_added)) + (added - as_added)
    after += np.cumsum(errors, axis=-1)
    return sums


def _place_of_mean(values: Floats, count: Ints) -> Floats:
    """(mean − lowest) / (highest − lowest) of the values so far, and 0.5 while they are all equal."""
    gains = values - values[..., :1]
    lowest = np.minimum.accumulate(gains, axis=-1)
    spread = np.maximum.accumulate(gains, axis=-1) - lowest
    above_lowest = np.cumsum(gains, axis=-1) / count - lowest
    place = np.divide(above_lowest, spread, out=np.full_like(spread, 0.5), where=spread != 0)
    return place.round(12)
