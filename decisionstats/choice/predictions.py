"""Losses, probabilities and beliefs for each decision, and their layout as xarray objects."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats.choice.fitting.batches import Batch, Workers, split_players
from decisionstats.choice.games import Games, Task, checked_dataset, read_games, score_range_of
from decisionstats.choice.layout import Layout, lay_out
from decisionstats.choice.learners import as_learner
from decisionstats.choice.parameters import Space, checked_values
from decisionstats.choice.scoring import Scorer, believed
from decisionstats.choice.study import ChoiceStudy, require_learnable
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError

MOST_CELLS = 250_000_000


def beliefs(data: xr.Dataset, learner: Any, *, score_range: Any = None, **parameters: float) -> xr.Dataset:
    """What a learner believes about every option before each decision.

    Parameters
    ----------
    data : xarray.Dataset
        Whole games with scores.
    learner : GaussianProcess, MeanTracker, DeltaRule or your own
        Its beliefs start afresh in each game.
    score_range : (float, float) or "running", optional
        As in `choice_model`. The beliefs are in the mapped scores, where higher is always better.
    **parameters
        A value for each parameter that the learner would fit, such as ``length_scale=1.2``.

    Returns
    -------
    xarray.Dataset
        `mean` and, if the learner has one, `sd`, on (user, function, iteration, option). They are NaN where
        nothing was chosen (given decisions, a search's first click) and for options that were not on offer.
        Each axis is a coordinate that gives the options' places.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> game = pd.DataFrame({"user": "ann", "iteration": [1, 2, 3], "arm": list("aab"), "score": [9, 7, 1]})
    >>> ds = dst.read_decisions(game, choice="arm")
    >>> dst.beliefs(ds, dst.DeltaRule(), rate=0.5, score_range=(0, 10))["mean"].squeeze().values
    array([[0. , 0. ],
           [0.2, 0. ],
           [0.2, 0. ]])
    """
    learner, every = as_learner(learner, needs_sd=False), read_games(checked_dataset(data, "beliefs"))
    require_learnable(learner, every)
    priors = learner.priors(every.task.in_tiles)
    values = learner.pinned | checked_values(parameters, priors, "beliefs")
    if missing := [name for name in priors if name not in values]:
        raise DataError(
            f"beliefs needs the learner's {missing[0]}, as in {missing[0]}={priors[missing[0]].median:g}."
        )
    mapped, names = score_range_of(every, score_range), ["mean", "sd"] if learner.has_sd else ["mean"]

    def parts() -> Iterable[tuple[Layout, dict[str, Floats]]]:
        for _, own, games in split_players(every.modelling(every.modelled)):
            layout, count = lay_out(games, mapped), own.stop - own.start
            each = {name: np.full(count, value) for name, value in values.items()}
            columns = believed(learner, layout, np.arange(count), [each], names)[0]
            yield layout, dict(zip(names, columns.reshape(len(names), *layout.offered.shape), strict=True))

    found = _by_option(every.task, names, parts(), np.nan).assign_attrs(score_range=mapped)
    return found.drop_vars("sd") if "sd" in found and found["sd"].isnull().all() else found


def probabilities(study: ChoiceStudy, players: Floats) -> xr.DataArray:
    """Every option's probability, from (player, parameter) standard units."""

    def parts() -> Iterable[tuple[Layout, dict[str, Floats]]]:
        for batch in study.batches():
            scorer = Scorer(batch.rule, batch.games)
            values = _values(batch, study.space, players[None, batch.players])
            yield scorer.layout, {"probability": scorer.predict(values).probability}

    return _by_option(study.games.task, ["probability"], parts(), 0.0)["probability"]


def _by_option(
    task: Task, names: list[str], parts: Iterable[tuple[Layout, dict[str, Floats]]], if_not_offered: float
) -> xr.Dataset:
    dims, m = (*DIMS, "option"), task.n_options
    shape = (len(task.users), len(task.functions), task.iterations, m)
    filled = [*names, *task.axes] if task.options_move else names
    if np.prod(shape, dtype=float) * len(filled) > MOST_CELLS:
        raise DataError(
            f"That is over {MOST_CELLS:,} numbers. Ask for some players at a time: ds.isel(user=slice(9))."
        )
    arrays = {name: np.full(shape, np.nan) for name in filled}
    for layout, columns in parts:
        at = tuple(layout.games.places[layout.rows].T)
        for name, values in columns.items():
            arrays[name][at] = np.where(layout.offered, values, if_not_offered)
        if task.options_move:
            for axis, values in zip(task.axes, layout.locations(), strict=True):
                arrays[axis][at] = values
    coords: dict[str, Any] = {
        "user": task.users.to_numpy(),
        "function": task.functions.to_numpy(),
        "iteration": np.arange(1, task.iterations + 1),
        "option": task.options or np.arange(m),
    }
    coords |= {axis: (dims, arrays.pop(axis)) for axis in task.axes} if task.options_move else _places(task)
    return xr.Dataset({name: (dims, values) for name, values in arrays.items()}, coords)


def _places(task: Task) -> dict[str, Any]:
    """Each axis as a coordinate on option, and on function too if the functions' options differ."""
    places = np.full((len(task.axes), len(task.fields), task.n_options), np.nan)
    for place, field in enumerate(task.fields):
        points = field.candidates.points
        places[:, place, : points.shape[1]] = field.lower[:, None] + field.widths[:, None] * points
    return {
        axis: ("option", own[0]) if len(task.fields) == 1 else (("function", "option"), own[task.field_of])
        for axis, own in zip(task.axes, places, strict=True)
    }


def _values(batch: Batch, space: Space, players: Floats) -> dict[str, Floats]:
    """Each game's parameters, from its fold's row of (fold, player, parameter)."""
    games = np.arange(len(batch.within))
    return space.values(batch.in_games(games, players[batch.folds, batch.games.player_of]))


def _losses(batch: Batch, players: Floats, space: Space) -> Floats:
    scorer, values = batch.scorer(), _values(batch, space, players)
    return np.array([-scorer.softmax(values).loglik, np.log(scorer.layout.offered.sum(axis=1))])


def decision_losses(batches: list[Batch], space: Space, players: Floats, workers: Workers) -> Floats:
    """Each decision's −ln P(choice) at its fold's parameters, and in a second row that of random choice."""
    own = [players[:, batch.players] for batch in batches]
    return np.concatenate(workers.map(partial(_losses, space=space), batches, own, what="Scoring"), axis=1)


def one_decision(
    study: ChoiceStudy, players: Floats, user: Any, function: Any, iteration: int
) -> tuple[pd.DataFrame, Games]:
    """A table of one decision's offered options, and its game with only that decision modelled."""
    games, task = study.games, study.games.task
    wanted = [
        *task.users.astype(str).get_indexer([str(user)]),
        *task.functions.astype(str).get_indexer([str(function)]),
    ]
    is_it = (games.places == [*wanted, iteration - 1]).all(axis=1) & games.modelled
    if not is_it.any():
        raise DataError(
            f"The model has no decision of user {user!r}, function {function!r}, iteration {iteration}. "
            f"Its first is {games.name(int(games.modelled.argmax()))}."
        )
    game = games.game_of[is_it.argmax()]
    z = study.by_game[game]
    values = study.space.values((z @ players[games.player_of[game]].reshape(len(z), -1))[None])
    scorer = Scorer(study.rule, games.modelling(is_it))
    layout, prediction = scorer.layout, scorer.predict(values)
    table = layout.frame(task.axes or ["option"])
    if (learner := study.rule.learner) is not None:
        names = ["mean", "sd"] if learner.has_sd else ["mean"]
        table[names] = believed(learner, layout, np.arange(1), [values], names)[0].T
    table = table.assign(utility=prediction.utility[0], probability=prediction.probability[0])
    table["chosen"] = table.index == layout.chosen[0]
    return table[layout.offered[0]].dropna(axis=1, how="all"), layout.games
