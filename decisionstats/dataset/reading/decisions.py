"""Read a study from a file or a data frame."""

from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.reading.assembly import Stated, assemble
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.reading.columns import Columns, as_list
from decisionstats.dataset.reading.files import Cells, read_cells
from decisionstats.dataset.reading.rules import Tiles
from decisionstats.dataset.reading.study_database import STUDY_SUFFIXES, read_study
from decisionstats.dataset.schema import is_maximizing
from decisionstats.errors import DataError, warn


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
    maximize: bool | None = None,
    number_games: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> xr.Dataset:
    """Read a table with one row for each decision into a dataset.

    Columns are found in any letter case. Other columns of the table become variables.

    Parameters
    ----------
    source : path, pandas.DataFrame or polars.DataFrame
        A CSV, TSV, Excel, Parquet, JSON Lines or JSON file; the database of one of the package's games
        (.sqlite or .db); a file written by `save` (.nc); or a frame.
    user : str or list of str or None
        The column that names the person, or several that do so together. None if there is one person.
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
    maximize : bool, optional
        False if lower scores are better. True by default, unless the source records otherwise.
    number_games : bool
        Call each user's games "1", "2", … in the order of their first rows, and keep their names in
        the variable `game`. For studies in which every game has its own name, such as a UUID.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if the table leaves values such as 1,234 ambiguous.
    encoding : str, optional
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    sheet : str, optional
        Needed only if several sheets of a workbook could hold the data.

    Returns
    -------
    xarray.Dataset
        With the dimensions `user`, `function`, `iteration` and, for `location`, `axis`. Shorter games are
        padded with NaN.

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
    """
    wanted = {
        "user": user,
        "function": function,
        "iteration": iteration,
        "location": location,
        "score": score,
        "choice": choice,
        "offered": offered,
    }
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if isinstance(source, xr.Dataset):
        raise DataError("This is a dataset already. To read it anew, pass to_frame(ds, settings=True).")
    if path is None:
        cells = Cells(as_frame(source), typed=True)
    elif path.suffix.lower() == ".nc":
        return _saved_study(path, bounds, maximize)
    elif path.suffix.lower() in STUDY_SUFFIXES:
        frame, settings = read_study(path)
        cells = Cells(frame, typed=True)
        wanted["location"] = settings.get("location") if location is None else location
        bounds = settings.get("bounds") if bounds is None else bounds
    else:
        expected = [name for columns in wanted.values() for name in as_list(columns)]
        cells = read_cells(path, expected, encoding, sheet)
    ds, notes = assemble(cells, wanted, Stated(bounds, maximize, tiles, reach, given, number_games, decimal))
    warn(*notes)
    return ds


def _saved_study(path: Path, bounds: Bounds, maximize: bool | None) -> xr.Dataset:
    from decisionstats.dataset.storage.netcdf import load

    ds = load(path)
    if bounds is not None or (maximize is not None and maximize != is_maximizing(ds)):
        raise DataError(f"{path.name} holds a dataset with its own bounds and direction; leave those out.")
    return ds
