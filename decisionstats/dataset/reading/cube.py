"""Lays a table's rows out on user × function × iteration."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.dataset.codes import factorize, rows_where
from decisionstats.dataset.reading.places import IN_ROW_ORDER, Ids
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError, Keyword, Message, Note
from decisionstats.results import listed

MAX_CELLS = 50_000_000
MAX_VALUES = 200_000_000
_NUMBER_GAMES = Message("Pass ", Keyword("number_games", True), " to call each user's games 1, 2, … instead.")


def check_size(users: Ids, functions: Ids, steps: Floats) -> list[Note]:
    """Refuse a cube of more than MAX_CELLS cells, and say why it is so large."""
    shape = len(users.names), len(functions.names), int(steps.max()) + 1
    cells, rows = prod(shape), len(steps)
    if cells <= max(20 * rows, 100_000) and cells <= MAX_CELLS:
        return []
    games = len(pd.unique(users.codes * shape[1] + functions.codes))
    own_names = shape[0] > 2 and games < 1.5 * shape[1]
    size = (
        f"{shape[0]:,} users × {shape[1]:,} functions × {shape[2]:,} iterations make {cells:,} cells "
        f"for {rows:,} decisions"
    )
    cause = Message(
        "The games have different names for each user, so nearly all cells are empty. ", _NUMBER_GAMES
    )
    if cells <= MAX_CELLS:
        return [Note(f"{size}. ", cause, kind="sparse")] if own_names else []
    if not own_names:
        cause = Message("Read the users in batches.")
        if games * shape[2] > 20 * rows:
            cause = Message(
                "The iterations run far beyond the length of a game. If they are times or a running count, "
                "pass ",
                IN_ROW_ORDER,
            )
    raise DataError(f"{size}; the limit is {MAX_CELLS:,} cells. ", cause)


class Cube:
    """The cell of each row of a table."""

    def __init__(self, users: Ids, functions: Ids, steps: Ints) -> None:
        self.users, self.functions = users, functions
        self.shape = len(users.names), len(functions.names), int(steps.max()) + 1
        self.games = users.codes * self.shape[1] + functions.codes
        self.cells = self.games * self.shape[2] + steps

    @property
    def coords(self) -> dict[str, Any]:
        return {
            "user": np.array(self.users.names, dtype=object),
            "function": np.array(self.functions.names, dtype=object),
            "iteration": np.arange(1, self.shape[2] + 1),
        }

    @cached_property
    def _groupings(self) -> dict[tuple[str, ...], Ints]:
        return {("user",): self.users.codes, ("function",): self.functions.codes, DIMS[:2]: self.games}

    @cached_property
    def _starts_game(self) -> Bools:
        """The rows whose game is not that of the row before. They hold all that is constant in a game."""
        return np.append(True, self.games[1:] != self.games[:-1])

    @cached_property
    def _is_in_order(self) -> bool:
        """Whether the rows are all the cells, one after another."""
        return len(self.cells) == prod(self.shape) and bool((self.cells[1:] > self.cells[:-1]).all())

    def _shape(self, dims: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(self.shape[DIMS.index(dim)] for dim in dims)

    def require_room(self, variables: int) -> None:
        """Refuse more than MAX_VALUES values in the variables that lie on all three dimensions."""
        if variables * prod(self.shape) > MAX_VALUES:
            raise DataError(
                f"{variables} columns with a value for each of {prod(self.shape):,} cells are over the "
                f"limit of {MAX_VALUES:,} values. Leave out the columns that you do not need, or read the "
                "users in batches."
            )

    def fewest_dims(self, column: pd.Series) -> tuple[str, ...]:
        """The first of (user), (function) and (user, function) that fixes the value, or else DIMS."""
        values = column.to_numpy() if isinstance(column.dtype, np.dtype) else factorize(column)[0]
        values = values.view(f"i{values.itemsize}")  # By their bits, missing values equal each other.
        if ((values[1:] != values[:-1]) & ~self._starts_game[1:]).any():
            return DIMS
        values = values[self._starts_game]
        for dims in (("user",), ("function",), DIMS[:2]):
            groups = self._groupings[dims][self._starts_game]
            one_each = np.empty(prod(self._shape(dims)), values.dtype)
            one_each[groups] = values
            if np.array_equal(one_each[groups], values):
                return dims
        return DIMS

    def spread(
        self, values: np.ndarray, dims: tuple[str, ...] = DIMS, rows: Bools | slice = slice(None)
    ) -> np.ndarray:
        """The values of `rows` as an array on `dims`, padded with NaN. Whole numbers may become floats."""
        places, shape = self._groupings.get(dims, self.cells)[rows], self._shape(dims)
        size = prod(shape)
        if dims == DIMS and self._is_in_order:
            array = values.astype(float if values.dtype.kind == "f" else values.dtype, order="C")
            return array.reshape(*shape, *values.shape[1:])
        if values.dtype.kind in "biu" and np.bincount(places, minlength=size).all():
            array = np.empty(size, values.dtype)
        elif values.dtype.kind in "Mm":
            array = np.full(size, "NaT", values.dtype)
        else:
            array = np.full((size, *values.shape[1:]), np.nan, object if values.dtype == object else float)
        # Column by column is three times as fast as row by row.
        for target, column in zip(np.atleast_2d(array.T), np.atleast_2d(values.T), strict=True):
            target[places] = column
        return array.reshape(*shape, *values.shape[1:])

    def variable(self, column: pd.Series, dims: tuple[str, ...], source: str) -> xr.Variable:
        """An extra column as a variable that remembers its name in the table, and its categories."""
        attrs: dict[str, Any] = {"column": source}
        if column.dtype.kind == "b":
            attrs["boolean"] = 1  # Padding turns booleans into floats.
        rows: Bools | slice = slice(None)
        if dims != DIMS:
            rows, column = self._starts_game, rows_where(column, self._starts_game)
        if isinstance(column.dtype, pd.CategoricalDtype):
            attrs |= {"categories": column.cat.categories.tolist(), "ordered": int(column.cat.ordered)}
            values = np.asarray(column)
        elif column.dtype.kind == "O":
            # Equal texts share one object.
            codes, distinct = factorize(column)
            values = np.append(distinct.to_numpy(object), np.nan)[codes]
        elif column.dtype.kind in "biuf" and column.hasnans:
            values = column.to_numpy(float, na_value=np.nan)
        else:
            values = column.to_numpy()
        return xr.Variable(dims, self.spread(values, dims, rows), attrs)

    def mask(self, chosen: Bools | bool = True) -> Bools:
        """True in the cells of the chosen rows."""
        mask = np.zeros(prod(self.shape), dtype=bool)
        mask[self.cells] = chosen
        return mask.reshape(self.shape)

    def gap_notes(self, complete: Bools) -> list[Note]:
        """The first missing or incomplete decision of each game that goes on after it."""
        whole = self.mask(complete)
        broken = np.argwhere((whole[..., 1:] & ~whole[..., :-1]).any(axis=-1))
        names = (
            f"iteration {whole[user, function].argmin() + 1} of user {self.users.names[user]!r} in function "
            f"{self.functions.names[function]!r}"
            for user, function in broken
        )
        note = Note(
            f"A decision is missing or incomplete in the middle of a game: {listed(names, len(broken))}. It "
            "keeps its place, and the game's later decisions get no Pareto label, nor variables that need "
            "the whole past, such as acr; choice models skip it and go on. Fill it in if you can. If the "
            "player saw nothing there, remove the row and pass ",
            IN_ROW_ORDER,
            kind="gap",
        )
        return [note] if len(broken) else []
