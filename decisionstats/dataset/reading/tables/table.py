"""A table's rows of decisions, with what it takes to read its columns and to report their faults."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.reading.notation import DECIMAL_REMEDY, Notation
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.tables.columns import Parts
from decisionstats.dataset.reading.values import read_ids, storable


@dataclass(frozen=True)
class Table:
    """The rows, and the part that each column plays."""

    frame: pd.DataFrame
    typed: bool
    parts: Parts
    notation: Notation
    problems: Problems
    # The iteration's column counts other screens too, so it only gives the order.
    counts_screens: bool = False

    def numbers(self, name: str, required: bool = False) -> Floats:
        """A column as finite numbers, with NaN for what is missing or has been reported."""
        column, report = self.frame[name], self.problems.add_rows
        values, unreadable, ambiguous, _ = self.notation.numbers(column)
        infinite = np.isinf(values)
        fix = "Correct it." if required else "Correct it, or empty the cell if the value is missing."
        report(unreadable, f"Column {name!r} holds something other than a number", fix, column)
        report(infinite, f"Column {name!r} is infinite", fix, column)
        report(ambiguous, f"Column {name!r} has an ambiguous separator", DECIMAL_REMEDY, column)
        if required:
            empty = np.isnan(values) & ~unreadable & ~ambiguous
            report(empty, f"Column {name!r} is empty", "Fill it in or remove those rows.")
        elif np.isnan(values).all() and not (unreadable | ambiguous).any():
            self.problems.add(f"Column {name!r} is empty in every row. Fill it in or name another column.")
        return np.where(infinite, np.nan, values) if infinite.any() else values

    def points(self, names: list[str]) -> Floats:
        """Several columns as an array (row, column)."""
        if len(names) == 1:
            return self.numbers(names[0])[:, None]
        return np.array([self.numbers(name) for name in names]).reshape(len(names), len(self.frame)).T

    def extra(self, name: str) -> pd.Series:
        """A column that plays no part, or that is one piece of an id."""
        column = self.frame[name]
        values = storable(column if self.typed else self.notation.typed(column))
        if name in self.parts.user + self.parts.function and values.hasnans:
            codes, ids = read_ids(column, self.typed)  # "NA" is an id, not a gap.
            return pd.Series(ids.take(codes))
        return values

    def setting(self, name: str) -> Any:
        """The one value that `to_frame` left in the column for this setting, or None without the column."""
        if name not in self.parts.settings:
            return None
        column = self.parts.settings[name]
        stated = self.extra(column).drop_duplicates().tolist()
        if len(stated) > 1:
            self.problems.add(f"Column {column!r} differs between rows. Read each study on its own.")
        return None if pd.isna(stated[0]) else stated[0]
