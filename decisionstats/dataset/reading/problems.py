"""Gathers what is wrong with a table, so that one error tells it all."""

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Ints
from decisionstats.errors import DataError, Keyword, Message
from decisionstats.results import listed

# The index levels of a table that was joined from several files.
FILE_AND_ROW = ["source file", "source row"]


def file_of_each_row(labels: pd.Index) -> Ints:
    """Each row's file, by its position among those that were joined; 0 throughout for a single table."""
    if isinstance(labels, pd.MultiIndex) and labels.names == FILE_AND_ROW:
        return np.asarray(labels.codes[0], dtype=np.int64)
    return np.zeros(len(labels), dtype=np.int64)


def name_rows(labels: pd.Index, chosen: Bools, cells: pd.Series | None = None) -> str:
    """The chosen rows in words, with their files if there are several, and their cells if given."""

    def name(place: int) -> str:
        label = labels[place]
        if labels.names == FILE_AND_ROW:
            label = f"{label[1]} of {label[0]}"
        return str(label) if cells is None else f"{label} ({str(cells.iloc[place])[:40]!r})"

    places = np.flatnonzero(chosen)
    places = places[~labels[places].duplicated()]  # A row of arrays has become several.
    return f"{'row' if len(places) == 1 else 'rows'} {listed(map(name, places), len(places))}"


class Problems:
    """The faults found so far in a table whose rows carry `labels`."""

    def __init__(self, labels: pd.Index) -> None:
        self.labels = labels
        self.found: list[Message] = []

    def add(self, *parts: str | Keyword) -> None:
        self.found.append(Message(*parts))

    def add_rows(self, chosen: Bools, fault: str, remedy: str, cells: pd.Series | None = None) -> None:
        if chosen.any():
            self.add(fault, f" in {name_rows(self.labels, chosen, cells)}. ", remedy)

    def raise_any(self) -> None:
        if len(self.found) == 1:
            raise DataError(self.found[0])
        if self.found:
            items = [Message("\n- ", message) for message in self.found]
            raise DataError(f"The data have {len(self.found)} problems:", *items)
