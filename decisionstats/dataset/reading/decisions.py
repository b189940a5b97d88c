"""Read a study from files or a data frame."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from decisionstats.dataset.reading.assembly import Stated, assemble
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.reading.files.cells import Cells, Form
from decisionstats.dataset.reading.files.listing import is_several
from decisionstats.dataset.reading.people import join_people
from decisionstats.dataset.reading.places import spelling_notes
from decisionstats.dataset.reading.rules import Tiles
from decisionstats.dataset.reading.sources import as_path, read_source
from decisionstats.dataset.reading.tables.columns import Columns, as_list
from decisionstats.dataset.schema import is_maximizing
from decisionstats.dataset.storage.study_database import STUDY_SUFFIXES, read_study
from decisionstats.dataset.storage.text import mark_missing_text
from decisionstats.dataset.task import given_of, reach_of
from decisionstats.errors import DataError, Keyword, Note, warn


def read_decisions(
    source: Any,
    *,
    user: Columns = "user",
    function: Columns = "function",
    iteration: Columns = "iteration",
    location: Columns = None,
    score: Columns = "score",
    bounds: Bounds = None,
    choice: str | None = None,
    offered: Columns = None,
    tiles: Tiles = None,
    reach: float | None = None,
    given: int | None = None,
    people: Any = None,
    maximize: bool | None = None,
    number_games: bool = False,
    names: Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> xr.Dataset:
    """Read a study's decisions into a dataset.

    Columns are found in any letter case, and also within JSON. Other columns become variables.

    Parameters
    ----------
    source : path, list of paths, pandas.DataFrame or polars.DataFrame
        A CSV, TSV, Excel, Parquet, JSON Lines or JSON file; a folder, a list or a pattern of such files,
        as in ``"data/*.csv"`` or "data/sub-{user}_run-{function}.csv"; the database of one of the package's
        games (.sqlite or .db); a file written by `save` (.nc); or a frame.
    user : str or list of str or None
        The column that names the person, or several that do so together. None if there is one person.
        Several files without a column `user` are one person each, named by the file.
    function : str or list of str or None
        The column or columns that name a person's game. Without one, each person has one game.
    iteration : str or list of str or None
        The column that counts a game's decisions from 0 or 1, or several that order them, such as block
        and trial. None numbers each game's rows in their order.
    location : str or list of str, optional
        The coordinates of the click, one column an axis.
    score : str or None
        The column of scores. A study without locations, such as one of guesses, needs none.
    bounds : sequence of pairs, dict or "benchmark"
        The (lower, upper) pair of each axis, a dict of such boxes by function, or "benchmark" for the
        boxes of the ten named test functions. Needed with `location`, unless the table has columns such
        as `lower_x` and `upper_x`.
    choice : str, optional
        In place of `location`, the column that names the chosen option, such as a bandit's arm.
    offered : str or list of str or dict, optional
        Where the options vary: the columns that name a decision's options, one column of JSON lists, or
        a dict from each option to its column of 1 and 0.
    tiles : int, sequence of int, dict or False, optional
        A board's tiles along every axis or each, a dict of these by function, or False for a continuous
        field. By default boards are found from the clicks.
    reach : float, optional
        The longest step allowed from one click to the next: a straight line, in the clicks' units.
    given : int, optional
        How many of each game's first rows were shown to the player, not chosen.
    people : path or frame, optional
        A table with one row a person and the study's `user` column. Its other columns are joined by user.
    maximize : bool, optional
        False if lower scores are better. True by default, unless the source records otherwise.
    number_games : bool
        Call each user's games "1", "2", … in the order of their first rows, and keep their names in
        the variable `game`. For studies in which every game has its own name, such as a UUID.
    names : list of str, optional
        The columns' names, for files without a header.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if the table leaves values such as 1,234 ambiguous.
    encoding : str, optional
        Needed only for text that has no byte-order mark and is neither UTF-8 nor Windows-1252.
    sheet : str, optional
        Needed only if several sheets of a workbook could hold the data.

    Returns
    -------
    xarray.Dataset
        With the dimensions `user`, `function` and `iteration`, and `axis` for locations or `option` for
        choices. Shorter games are padded with NaN.

    Raises
    ------
    DataError
        With every problem found, its rows and its remedy.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> clicks = pd.DataFrame(
    ...     {"id": ["ann", "ann", "bo"], "x": [10, 400, 75], "y": [20, 310, 90], "points": [3, 8, 5]}
    ... )
    >>> ds = dst.read_decisions(
    ...     clicks, user="id", iteration=None, location=["x", "y"], score="points",
    ...     bounds=[(0, 800), (0, 600)],
    ... )
    >>> ds["score"].sel(function="1").values
    array([[ 3.,  8.],
           [ 5., nan]])
    >>> bandit = pd.DataFrame({"user": ["ann"], "arm": ['["left", "right"]'], "score": ["[0, 1]"]})
    >>> dst.to_frame(dst.read_decisions(bandit, choice="arm"))
      user function  iteration choice  score
    0  ann        1          1   left    0.0
    1  ann        1          2  right    1.0
    """
    wanted: dict[str, Columns] = {
        "user": user,
        "function": function,
        "iteration": iteration,
        "location": location,
        "score": score,
        "choice": choice,
        "offered": offered,
    }
    if isinstance(source, xr.Dataset):
        raise DataError("This is a dataset already. To read it anew, pass to_frame(ds, settings=True).")
    path = None if is_several(source) else as_path(source)
    suffix = path.suffix.lower() if path else None
    notes: list[Note] = []
    if path and suffix == ".nc":
        ds = _saved_study(path, Stated(bounds, maximize, tiles, reach, given), choice)
    else:
        if path and suffix in STUDY_SUFFIXES:
            frame, settings = read_study(path)
            cells = Cells(frame, typed=True)
            wanted["location"] = settings.get("location") if location is None else location
            bounds = settings.get("bounds") if bounds is None else bounds
            tiles = settings.get("tiles") if tiles is None else tiles
            given = settings.get("given") if given is None else given
        else:
            form = Form(names=None if names is None else as_list(names), encoding=encoding, sheet=sheet)
            axes = _axes_of_points(as_list(location), bounds)
            cells = read_source(source, wanted, form, decimal, people, axes)
            if axes and set(axes) <= set(cells.frame.columns):
                wanted["location"] = axes
        ds, notes = assemble(
            cells, wanted, Stated(bounds, maximize, tiles, reach, given, number_games, decimal)
        )
    if people is not None:
        ds, unmatched = join_people(ds, people, as_list(user), encoding, decimal)
        notes += unmatched
    warn(*notes, *spelling_notes(ds))
    return mark_missing_text(ds)


def _axes_of_points(location: list[str], bounds: Any) -> list[str]:
    """Names for the axes, where one column is the location and the bounds have several."""
    box = next(iter(bounds.values()), None) if isinstance(bounds, Mapping) else bounds
    shape = (2, 2) if isinstance(box, str) else np.array(box, dtype=object).shape
    if len(location) != 1 or len(shape) != 2 or shape[0] < 2:
        return []
    return [f"{location[0]}_{axis}" for axis in range(1, shape[0] + 1)]


def _saved_study(path: Path, stated: Stated, choice: str | None) -> xr.Dataset:
    from decisionstats.dataset.storage.netcdf import load

    ds = load(path)
    differs = {
        "bounds": stated.bounds is not None,
        "tiles": stated.tiles is not None,
        "choice": choice is not None,
        "maximize": stated.maximize is not None and stated.maximize != is_maximizing(ds),
        "reach": stated.reach not in (None, reach_of(ds)),
        "given": stated.given not in (None, given_of(ds)),
    }
    if refused := [name for name in differs if differs[name]]:
        raise DataError(
            f"{path.name} holds a dataset with its own bounds, direction and rules; leave out ",
            Keyword(refused[0]),
            ".",
        )
    return ds
