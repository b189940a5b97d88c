"""A dataset's clicks, checked and laid out for the labelling engine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.gp.fitting import MOST_DECISIONS
from decisionstats._numerics.pareto.game import Rule, judgeable
from decisionstats._numerics.pareto.labelling import Labelling, Labels
from decisionstats.dataset.schema import (
    DIMS,
    is_maximizing,
    observed,
    require_variables,
    require_whole_games,
    with_all_dims,
)
from decisionstats.errors import DataError, Keyword, Note, warn
from decisionstats.pareto.fields import is_outside
from decisionstats.results import counted

MOST_AXES = 50
# How far from its tile's centre, in tiles, a click is no longer taken as rounded.
MOST_SLIP = 0.25
GAME_DIMS = ("user", "function")


class Clicks(NamedTuple):
    """With higher scores better. The first two name a game in messages."""

    user: xr.DataArray
    function: xr.DataArray
    location: xr.DataArray
    score: xr.DataArray


# A player's twin needs all their games at once, so only users may be chunked.
CORE_DIMS: Sequence[list[str]] = (
    [],
    ["function"],
    ["function", "iteration", "axis"],
    ["function", "iteration"],
)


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
            f"{MOST_DECISIONS}. If several games share a name, add the column that tells them apart to ",
            Keyword("function"),
            f"; or label the start, ds.sel(iteration=slice(1, {MOST_DECISIONS})).",
        )
    score = ds["score"].astype(float) * (1 if is_maximizing(ds) else -1)
    names = [
        xr.DataArray(np.array(ds[dim].to_numpy().tolist(), str), {dim: ds[dim].variable}) for dim in GAME_DIMS
    ]
    whole = xr.ones_like(names[0], bool) & xr.ones_like(names[1], bool)
    location, score = (
        array.broadcast_like(whole).transpose(*DIMS, ...) for array in (ds["location"].astype(float), score)
    )
    if location.chunks or score.chunks:
        location = location.chunk(function=-1, iteration=-1, axis=-1)
        score = score.chunk(function=-1, iteration=-1)
    return Clicks(names[0], names[1], location, score)


def click_arrays(ds: xr.Dataset, needed_by: str) -> list[np.ndarray]:
    """The values of `clicks_of`, in memory."""
    return [array.to_numpy() for array in clicks_of(ds, needed_by)]


def real_decisions(ds: xr.Dataset) -> Bools:
    """By (user, function, iteration), the cells that are the rows of `to_frame`."""
    return observed(with_all_dims(ds)).transpose(*DIMS).to_numpy()


def judged_games(
    arrays: Sequence[np.ndarray], rules: Sequence[Rule], workers: int | None, description: str | None
) -> Labelling:
    """Check the values of `Clicks`, and judge each game."""
    labelling = Labelling(*checked_games(arrays, rules), rules)
    labelling.judge_games(workers, description)
    return labelling


def label_clicks(
    arrays: Sequence[np.ndarray], rules: Sequence[Rule], workers: int | None, description: str | None
) -> list[Labels]:
    """Each rule's labels for the values of `Clicks`."""
    labelling = judged_games(arrays, rules, workers, description)
    labelling.compare_with_twins(workers, description and "Fitting score-blind twins")
    return labelling.labels


def checked_games(arrays: Sequence[np.ndarray], rules: Sequence[Rule]) -> tuple[Floats, Floats]:
    """Location and score, which users may have changed since reading."""
    users, functions, location, score = arrays

    def first_of(faulty: np.ndarray) -> str:
        user, function, step = np.argwhere(faulty)[0]
        return f"user {str(users[user])!r}, function {str(functions[function])!r}, iteration {step + 1}"

    if (faulty := np.isinf(score)).any():
        raise DataError(f"A score is infinite, first at {first_of(faulty)}. Correct it, or set it to NaN.")
    is_clicked = ~np.isnan(location).any(axis=-1)
    for fields in {id(rule.fields): rule.fields for rule in rules}.values():
        outside, off_tile = np.zeros((2, *score.shape), bool)
        for function, field in enumerate(fields):
            unit = (location[:, function] - field.lower) / field.widths
            outside[:, function] = is_outside(unit)
            if field.tiles is not None:
                slip = np.abs(unit - field.to_unit_box(location[:, function])) * field.tiles
                off_tile[:, function] = (slip > MOST_SLIP).any(axis=-1)
        if (faulty := outside & is_clicked).any():
            raise DataError(
                f"A click lies outside its function's bounds, first at {first_of(faulty)}. If you moved or "
                "rescaled location, do the same to lower and upper."
            )
        if off_tile.any():
            raise DataError(
                f"A click lies between the board's tiles, first at {first_of(off_tile)}. If you moved "
                "location, do the same to lower and upper; for a continuous field, read the study with ",
                Keyword("tiles", False),
                ".",
            )
    if (stranded := is_clicked & ~judgeable(location, score)).any():
        warn(
            Note(
                f"{counted(int(stranded.sum()), 'decision')} got no label because an earlier click or score "
                f"of the game is missing, first at {first_of(stranded)}. If the player saw nothing on those "
                "trials, drop their rows and read the study with ",
                Keyword("iteration", None),
                ".",
                kind="unlabelled",
            )
        )
    return location, score
