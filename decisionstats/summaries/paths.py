"""One player's game, as a picture."""

from typing import Any

import numpy as np
import xarray as xr

from decisionstats.dataset.names import remedy_for_missing
from decisionstats.dataset.schema import is_maximizing, observed, require_dataset, with_all_dims
from decisionstats.dataset.task import choices_of, fields_of, given_of, require_choices
from decisionstats.errors import DataError, Keyword


def plot_path(ds: xr.Dataset, user: Any, function: Any = None, ax: Any = None) -> Any:
    """Draw one player's clicks in order on their field or board, coloured by score.

    A game on one axis, or among named options, is drawn against the iteration. With more than two axes,
    each gets a line, from 0 at its lower bound to 1 at its upper.

    Parameters
    ----------
    ds : xarray.Dataset
        A study with locations or choices.
    user, function
        Which game. `function` can be left out if the player has only one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.load_dataset("search_simulated")
    >>> dst.plot_path(ds, ds.user[0], "branin").get_xlabel()
    'x1'
    """
    from decisionstats.plots import paths

    require_dataset(ds, "plot_path")
    require_choices(ds, "plot_path")
    ds = with_all_dims(ds)
    player = ds.isel(user=[_position(ds, "user", user)]).compute()
    played = np.flatnonzero(observed(player).any(["user", "iteration"]))
    name = str(player["user"].item())
    if function is None and len(played) != 1:
        raise DataError(
            f"User {name!r} played {len(played)} games; say which with ", Keyword("function"), "."
        )
    place = played[0] if function is None else _position(ds, "function", function)
    game = player.isel(function=[place])
    title = (name, str(game["function"].item()))
    if place not in played:
        raise DataError(f"User {name!r} did not play {title[1]!r}.")

    if "location" in ds:
        places = game["location"].transpose(..., "iteration", "axis").to_numpy()[0, 0]
    else:
        chosen = choices_of(game).chosen.reshape(-1, 1)
        places = np.where(chosen >= 0, chosen, np.nan)
    made, iterations = ~np.isnan(places).any(axis=1), game["iteration"].to_numpy()
    if not made.any():
        raise DataError(f"No choice of user {name!r} in {title[1]!r} was recorded.")
    scores = game["score"].to_numpy().ravel()[made] if "score" in ds else np.full(made.sum(), np.nan)
    best = None
    if not np.isnan(scores).all():
        best = int(np.nanargmax(scores if is_maximizing(game) else -scores))
    path = paths.Walk(title, iterations[made], places[made], scores, iterations[made] <= given_of(ds), best)
    if "location" not in ds:
        return paths.plot_choices(path, choices_of(game).options, ax)
    lower, upper, tiles = (values[place] for values in fields_of(ds))
    return paths.plot_clicks(path, [str(axis) for axis in ds["axis"].to_numpy()], lower, upper, tiles, ax)


def _position(ds: xr.Dataset, dim: str, name: Any) -> int:
    names = [str(one) for one in ds[dim].to_numpy()]
    wanted = str(np.asarray(name))
    if wanted not in names:
        raise DataError(f"There is no {dim} {wanted!r}. ", remedy_for_missing(wanted, names))
    return names.index(wanted)
