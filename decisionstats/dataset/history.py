"""What a player had seen before each decision."""

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.schema import (
    is_maximizing,
    make_room,
    observed,
    require_variables,
    require_whole_games,
)

HISTORY_VARIABLES = {
    "acr": "mean of the earlier scores",
    "total_reward": "sum of the earlier scores",
    "best": "best of the earlier scores",
    "stall": "decisions since the best score last improved",
    "acr_scaled": "mean of the earlier scores, from 0 at their worst to 1 at their best",
}


def add_history(ds: xr.Dataset) -> xr.Dataset:
    """Add variables that describe the scores before each decision.

    Each uses earlier decisions of the same game only. It is NaN at a game's first decision, in padding,
    and after a decision whose click or score is missing.

    Parameters
    ----------
    ds : xarray.Dataset
        Whole games with a `score`. A dataset chunked by user stays lazy.

    Returns
    -------
    xarray.Dataset
        A copy with `acr` (the mean of the earlier scores), `total_reward` (their sum), `best` (their
        maximum, or minimum if lower is better), `stall` (decisions since `best` last improved) and
        `acr_scaled` (`acr` from 0 at the worst earlier score to 1 at the best; 0.5 if these are equal).

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> game = pd.DataFrame({"user": "ann", "iteration": [1, 2, 3, 4], "score": [2, 6, 1, 9]})
    >>> dst.to_frame(dst.add_history(dst.read_decisions(game))).iloc[:, 2:]
       iteration  score  acr  total_reward  best  stall  acr_scaled
    0          1    2.0  NaN           NaN   NaN    NaN         NaN
    1          2    6.0  2.0           2.0   2.0    0.0         0.5
    2          3    1.0  4.0           8.0   6.0    0.0         0.5
    3          4    9.0  3.0           9.0   6.0    1.0         0.4
    """
    require_variables(ds, ["score"], "add_history")
    require_whole_games(ds, "add_history")
    maximize = is_maximizing(ds)
    scores = ds["score"]
    if "location" in ds:
        scores = scores.where(ds["location"].notnull().all("axis"))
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
    real = observed(ds)
    added = {
        name: values.where(real).assign_attrs(long_name=meaning)
        for (name, meaning), values in zip(HISTORY_VARIABLES.items(), computed, strict=True)
    }
    return make_room(ds, added).assign(added)


def history_variables(scores: Floats, maximize: bool) -> dict[str, Floats]:
    """The history variables of games whose decisions lie along the last axis.

    Entry i depends on ``scores[..., :i]`` alone, so a NaN appended to a game gives the history of its
    next decision.
    """
    scores = np.asarray(scores, dtype=float)
    earlier = scores[..., :-1]
    count = np.arange(1, scores.shape[-1])
    total = np.cumsum(earlier, axis=-1)
    highest, lowest = np.maximum.accumulate(earlier, axis=-1), np.minimum.accumulate(earlier, axis=-1)
    best, worst = (highest, lowest) if maximize else (lowest, highest)
    improved = np.diff(best, axis=-1, prepend=np.nan) != 0
    stall = np.where(np.isnan(best), np.nan, count - np.maximum.accumulate(improved * count, axis=-1))
    mean = total / count
    scaled = np.divide(mean - worst, best - worst, out=np.full_like(mean, 0.5), where=best != worst)
    first = np.full_like(scores[..., :1], np.nan)
    return {
        name: np.concatenate([first, values], axis=-1)
        for name, values in zip(HISTORY_VARIABLES, (mean, total, best, stall, scaled.clip(0, 1)), strict=True)
    }
