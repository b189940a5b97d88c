"""A dataset's clicks, checked and laid out for the labelling engine."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp.fitting import MOST_DECISIONS
from decisionstats._numerics.pareto.labelling import Labels, Rule, judgeable, label_games
from decisionstats.dataset.reading.boxes import EDGE_SLACK
from decisionstats.dataset.schema import (
    DIMS,
    bounds_of,
    is_maximizing,
    require_variables,
    require_whole_games,
    with_all_dims,
)
from decisionstats.errors import DataError, DecisionStatsWarning
from decisionstats.results import counted

MOST_AXES = 50
GAME_DIMS = ("user", "function")


class Clicks(NamedTuple):
    """Each on (user, function, …), with higher scores better. The first two name a game in messages."""

    user: xr.DataArray
    function: xr.DataArray
    location: xr.DataArray
    score: xr.DataArray
    lower: xr.DataArray
    upper: xr.DataArray


CORE_DIMS: Sequence[list[str]] = ([], [], ["iteration", "axis"], ["iteration"], ["axis"], ["axis"])


def clicks_of(ds: xr.Dataset, needed_by: str) -> Clicks:
    """What labelling needs of `ds`, lazy if it is. Refuses games that are cut or past the limits."""
    require_variables(ds, ["location", "score", "lower", "upper"], needed_by)
    require_whole_games(ds, needed_by)
    ds = with_all_dims(ds)
    if "axis" not in ds.dims:
        raise DataError(
            f"{needed_by} needs the dimension axis; select axes with a list, as in sel(axis=['x'])."
        )
    if ds.sizes["axis"] > MOST_AXES:
        raise DataError(f"The task has {ds.sizes['axis']} axes, and {needed_by} takes at most {MOST_AXES}.")
    if ds.sizes["iteration"] > MOST_DECISIONS:
        raise DataError(
            f"The longest game has {ds.sizes['iteration']:,} decisions, and {needed_by} takes at most "
            f"{MOST_DECISIONS}. If several games share a name, add the column that tells them apart to "
            f"function= in read_decisions; or label the start, ds.sel(iteration=slice(1, {MOST_DECISIONS}))."
        )
    score = ds["score"].astype(float) * (1 if is_maximizing(ds) else -1)
    names = [
        xr.DataArray(np.array(ds[dim].to_numpy().tolist(), str), {dim: ds[dim].variable}) for dim in GAME_DIMS
    ]
    arrays = [*names, ds["location"].astype(float), score, *bounds_of(ds)]
    if ds["location"].chunks or score.chunks:
        arrays[2:4] = arrays[2].chunk(iteration=-1, axis=-1), score.chunk(iteration=-1)
    games = {dim: ds[dim] for dim in GAME_DIMS}
    spread = (
        array.expand_dims({dim: at for dim, at in games.items() if dim not in array.dims}) for array in arrays
    )
    return Clicks(*(array.transpose(*DIMS, ..., missing_dims="ignore") for array in spread))


def label_clicks(
    arrays: Sequence[np.ndarray], rules: Sequence[Rule], workers: int | None, description: str | None
) -> list[Labels]:
    """Check and label the values of `Clicks`. The labels are on (user, function, iteration, …)."""
    shape = arrays[0].shape
    results = label_games(checked_games(arrays, rules), rules, workers, description)
    return [Labels(*(array.reshape(*shape, *array.shape[1:]) for array in labels)) for labels in results]


def checked_games(arrays: Sequence[np.ndarray], rules: Sequence[Rule]) -> tuple[Floats, ...]:
    """Location, score, lower and upper with one row a game. Users may have changed them since reading."""
    user, function, location, score, lower, upper = (
        array.reshape(arrays[0].size, *array.shape[2:]) for array in arrays
    )

    def first_of(faulty: np.ndarray) -> str:
        game, step = np.argwhere(faulty)[0]
        return f"user {str(user[game])!r}, function {str(function[game])!r}, iteration {step + 1}"

    if (faulty := np.isinf(score)).any():
        raise DataError(f"A score is infinite, first at {first_of(faulty)}. Correct it, or set it to NaN.")
    if (faulty := _outside(location, lower, upper) & ~np.isnan(location).any(axis=-1)).any():
        raise DataError(
            f"A click lies outside its function's bounds, first at {first_of(faulty)}. If you moved or "
            "rescaled location, do the same to lower and upper."
        )
    for rule in rules:
        if (
            not rule.unit_candidates
            and (faulty := _outside(rule.candidates.T[None], *_boxes(lower, upper))).any()
        ):
            point = rule.candidates.T[np.argwhere(faulty)[0, 1]].tolist()
            raise DataError(
                f"The candidate {point} lies outside the bounds of a function. List candidates in the task's "
                "own units, and label functions with different boxes separately."
            )
    stranded = ~np.isnan(location).any(axis=-1) & ~judgeable(location, score)
    if stranded.any():
        warnings.warn(
            f"{counted(int(stranded.sum()), 'decision')} got no label because an earlier click or score "
            f"of the game is missing, first at {first_of(stranded)}. If the player saw nothing on those "
            "trials, drop their rows and read the study with iteration=None.",
            DecisionStatsWarning,
            stacklevel=2,
        )
    return location, score, lower, upper


def _boxes(lower: Floats, upper: Floats) -> list[Floats]:
    return np.split(np.unique(np.hstack([lower, upper]), axis=0), 2, axis=1)


def _outside(points: Floats, lower: Floats, upper: Floats) -> np.ndarray:
    """For (game, point, axis) points and (game, axis) bounds. An empty or missing box holds nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        unit = (points - lower[:, None]) / np.maximum(upper - lower, 0)[:, None]
    return np.asarray(~((unit >= -EDGE_SLACK) & (unit <= 1 + EDGE_SLACK)).all(axis=-1))
