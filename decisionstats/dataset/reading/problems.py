"""Gathers what is wrong with a table, so that one error tells it all."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools
from decisionstats.errors import DataError

SHOWN = 5


def listing(first: Iterable[object], total: int) -> str:
    """The first few of `total` items, as in "a, b, c and 12 more"."""
    shown = [str(item) for item, _ in zip(first, range(SHOWN), strict=False)]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def name_rows(labels: pd.Index, chosen: Bools, cells: pd.Series | None = None) -> str:
    """The chosen rows in words, with their cells if given."""
    places = np.flatnonzero(chosen)
    names = (labels[i] if cells is None else f"{labels[i]} ({str(cells.iloc[i])[:40]!r})" for i in places)
    return f"row{'s' * (len(places) > 1)} {listing(names, len(places))}"


class Problems:
    """The faults found so far in a table whose rows carry `labels`."""

    def __init__(self, labels: pd.Index) -> None:
        self.labels = labels
        self.found: list[str] = []

    def add(self, message: str) -> None:
        self.found.append(message)

    def add_rows(self, chosen: Bools, fault: str, remedy: str, cells: pd.Series | None = None) -> None:
        if chosen.any():
            self.add(f"{fault} in {name_rows(self.labels, chosen, cells)}. {remedy}")

    def raise_any(self) -> None:
        if len(self.found) == 1:
            raise DataError(self.found[0])
        if self.found:
            raise DataError("\n- ".join([f"The data have {len(self.found)} problems:", *self.found]))
