"""Each array or keyed object that is opened is a level, whose positions or keys may play a part.

Where no column gives the iteration, it is the position in the innermost level; the function comes from the
levels around that, and the user from the keys of the outermost.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats.dataset.reading.files.cells import header_key, own_spellings
from decisionstats.errors import DataError, Keyword


class Level(NamedTuple):
    """The column that holds a level's positions or keys, until it is given to a part."""

    column: str
    is_keyed: bool


def as_column(values: Iterable[Any]) -> pd.Series:
    return pd.Series(list(values), dtype=object).infer_objects()


def explode(
    frame: pd.DataFrame,
    arrays: dict[str, list[list[Any]]],
    lengths: np.ndarray,
    levels: list[Level],
    keys: list[str] | None = None,
) -> pd.DataFrame:
    """A row for each item. An empty array leaves one empty row, so that it is counted when left out."""
    counts = np.maximum(lengths, 1)
    rows = np.repeat(np.arange(len(frame)), counts)
    level = pd.Series(np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows] + 1).where(lengths[rows] > 0)
    if keys is not None:
        level = level.astype(object)
        level[lengths[rows] > 0] = keys
    levels.append(Level(f"level {len(levels) + 1} of nesting", keys is not None))
    columns = {
        name: as_column(chain.from_iterable(cell or [None] for cell in cells))
        for name, cells in arrays.items()
    }
    columns[levels[-1].column] = level
    return frame.iloc[rows].assign(**{name: column.array for name, column in columns.items()})


def name_levels(frame: pd.DataFrame, asked: dict[str, list[str]], levels: list[Level]) -> pd.DataFrame:
    """Give the levels to the parts that no column plays, from the inside out."""
    known = [header_key(name) for name in frame.columns]

    def lacking(part: str) -> list[str]:
        # A near miss is a slip, for which the caller gets the usual error.
        return [name for name in asked[part] if not get_close_matches(header_key(name), known, 1, 0.8)]

    free, names = list(levels), {}
    for name in reversed(lacking("iteration")):
        if free:
            names[free.pop().column] = name
    if free and len(free) == len(levels):
        free.pop()
    if free and free[0].is_keyed and len(lacking("user")) == 1:
        names[free.pop(0).column] = lacking("user")[0]
    if lacking("function") == ["function"] and len(free) > 1:
        labels = [frame[level.column].convert_dtypes().astype("string") for level in free]
        frame, free = frame.assign(function=labels[0].str.cat([label.array for label in labels[1:]], "/")), []
    for name in reversed(lacking("function")):
        if free:
            names[free.pop().column] = name
    frame = frame.rename(columns=names)
    _require_games_apart(frame, asked, free)
    return frame.drop(columns=[level.column for level in levels], errors="ignore")


def _require_games_apart(frame: pd.DataFrame, asked: dict[str, list[str]], unnamed: list[Level]) -> None:
    """Without a counter, nothing else would show that the games of an unnamed level had run together."""
    if unnamed and asked["function"] and not asked["iteration"]:
        games = [
            frame[name].astype(str).to_numpy()
            for name in own_spellings(frame, asked["user"] + asked["function"])
        ]
        places = frame[[level.column for level in unnamed]]
        if not games or (places.groupby(games).nunique() > 1).any(axis=None):
            raise DataError(
                "The arrays hold several games for each function. Add a name for their positions, as in ",
                Keyword("function", [*asked["function"], "round"]),
                ".",
            )
