"""Average within each player and cell, and then over the players of each cell."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.means import INTERVALS, group_means, means_by_key
from decisionstats.dataset.schema import spare_name
from decisionstats.dataset.task import given_of
from decisionstats.errors import DataError, Keyword, Note, require_choice, require_count, require_level
from decisionstats.results import counted
from decisionstats.summaries.columns import Coded, columns_of
from decisionstats.summaries.results import PlayerCells, PlayerMeans

STATISTICS = ("estimate", "std_error", "df", "conf_low", "conf_high", "sd", "n_users", "n_decisions")
MOST_FRACTIONAL_VALUES = 30
DEFAULT_BINS = 10


def summarize(
    formula: str,
    data: Any,
    *,
    user: str = "user",
    level: float = 0.95,
    interval: str = "skew",
    bins: int | None = None,
) -> PlayerMeans:
    """Means over players, with intervals, for each combination of the formula's terms.

    Each player's decisions in a cell are averaged first, so every player counts once, however long they
    played. Given decisions and those with a missing value are left out.

    Parameters
    ----------
    formula : str
        Such as ``"score ~ iteration + group"``. ``+``, ``*`` and ``:`` all cross the terms, and ``~ 1``
        gives one mean. A true-or-false response, such as ``I(choice == "left")``, gives shares.
    data : xarray.Dataset or DataFrame
    user : str
        The column that names the person.
    level : float
        The confidence level.
    interval : {"skew", "t"}
        "skew" lengthens Student's interval on the side of the players' long tail, and takes Wilson's
        for a response of 0 and 1. "t" is Student's alone.
    bins : int, optional
        Cut each number but `iteration` into at most this many bins of about equal counts. By default only
        a term with over 30 values, not all of them whole, is cut, into 10.

    Returns
    -------
    PlayerMeans
        With `tidy`, `by_user`, `summary` and `plot`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"user": list("aaabcd"), "group": list("xxxxyy"), "score": [1, 2, 3, 6, 7, 9]})
    >>> means = dst.summarize("score ~ group", table)
    >>> means.tidy()[["group", "estimate", "std_error", "n_users", "n_decisions"]]
      group  estimate  std_error  n_users  n_decisions
    0     x       4.0        2.0        2            4
    1     y       8.0        1.0        2            2
    >>> means.by_user()
      user group  score
    0    a     x    2.0
    1    b     x    6.0
    2    c     y    7.0
    3    d     y    9.0
    """
    require_level(level)
    require_choice("interval", interval, INTERVALS)
    if bins is not None:
        require_count("bins", bins, least=2)
    name, response, users, terms, usable = columns_of(formula, data, user)
    ranges, notes = {}, []
    for term, coded in terms.items():
        if count := _bin_count(term, coded.levels, bins):
            terms[term], ranges[term] = _binned(coded, usable, count)
            found = counted(len(ranges[term]), "bin")
            notes.append(Note(f"{term} is cut into {found}, each shown at its mean.", kind="binned"))
    if isinstance(data, xr.Dataset) and (given := given_of(data)):
        notes.append(Note(f"Left out as given: {counted(given, 'row')} a game.", kind="given"))

    shape = tuple(len(coded.levels) for coded in terms.values())
    combinations = math.prod(shape) * len(users.levels)
    if combinations >= 2**63:
        raise DataError(
            "The terms have too many combinations to summarize; use fewer, or pass ", Keyword("bins"), "."
        )
    key = np.zeros(1, np.min_scalar_type(-combinations - 1))  # Narrow integers take half the time.
    for coded in (*terms.values(), users):
        key = key * len(coded.levels) + coded.codes.astype(key.dtype, copy=False)
    key = np.broadcast_to(key, usable.shape).astype(np.int64, order="C")
    response, usable = response.ravel(), usable.ravel()
    keys, decisions, own_means = means_by_key(key.ravel(), response, usable, combinations)

    cells = keys // len(users.levels)
    starts = np.concatenate([[0], 1 + np.flatnonzero(cells[1:] != cells[:-1])])
    means = group_means(own_means, starts)
    if interval == "skew" and _is_binary(response, usable):
        interval = "share"
    low, high = means.share_interval(level) if interval == "share" else means.interval(level, interval)
    places = dict(zip(terms, np.unravel_index(cells[starts], shape), strict=True)) if terms else {}
    labels = {term: spare_name(term, STATISTICS) for term in terms}
    columns: dict[str, Any] = {}
    for term, place in places.items():
        columns[labels[term]] = _levels_at(terms[term], place)
        for side, limits in ranges.get(term, {}).items():
            columns[spare_name(f"{term}_{side}", terms)] = limits.to_numpy()[place]
    statistics = (
        *(means.mean, means.std_error, means.n - 1, low, high),
        *(means.sd, means.n, np.add.reduceat(decisions, starts)),
    )
    table = pd.DataFrame(columns | dict(zip(STATISTICS, statistics, strict=True)))
    players = PlayerCells(users.levels.rename(user), keys, own_means, decisions)
    return PlayerMeans(formula, name, tuple(labels.values()), table, players, level, interval, tuple(notes))


def _is_binary(response: Floats, usable: Bools) -> bool:
    return response[usable.argmax()] in (0, 1) and bool(((response == 0) | (response == 1) | ~usable).all())


def _levels_at(coded: Coded, place: Ints) -> pd.Index:
    levels = coded.levels.take(place)
    return levels.remove_unused_categories() if isinstance(levels, pd.CategoricalIndex) else levels


def _bin_count(term: str, levels: pd.Index, bins: int | None) -> int:
    """How many bins to cut a term into; 0 to keep its values."""
    if term == "iteration" or levels.dtype.kind not in "if":
        return 0
    if bins is not None:
        return bins if len(levels) > bins else 0
    return DEFAULT_BINS if levels.dtype.kind == "f" and len(levels) > MOST_FRACTIONAL_VALUES else 0


def _binned(coded: Coded, usable: Bools, bins: int) -> tuple[Coded, pd.DataFrame]:
    """Bins of about equal counts that keep equal values together, and the range of each."""
    counts = np.bincount(np.broadcast_to(coded.codes, usable.shape)[usable], minlength=len(coded.levels))
    used = np.flatnonzero(counts)
    values, counts = coded.levels.to_numpy()[used], counts[used]
    middle_rank = (np.cumsum(counts) - counts / 2) / counts.sum()
    _, starts, bin_of_used = np.unique(
        (middle_rank * bins).astype(int), return_index=True, return_inverse=True
    )
    bin_of = np.zeros(len(coded.levels), np.int64)
    bin_of[used] = bin_of_used
    centres = np.bincount(bin_of_used, values * (counts / np.add.reduceat(counts, starts)[bin_of_used]))
    limits = pd.DataFrame({"from": values[starts], "to": np.maximum.reduceat(values, starts)})
    return Coded(bin_of[coded.codes], pd.Index(centres.clip(limits["from"], limits["to"]))), limits
