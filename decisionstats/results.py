"""What every result shares: a table, a printed summary, a plot and a notebook view."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import Any, TypeVar, dataclass_transform

import pandas as pd

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def result(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that keeps `Result`'s repr; its arrays rule out a generated `==`."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


class Summary(str):
    """Text that shows the same whether it is printed or is the last line of a notebook cell."""

    def __repr__(self) -> str:
        return str(self)


class Result(ABC):
    """The outcome of an analysis."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The result as a table."""

    @abstractmethod
    def summary(self) -> Summary:
        """The result as text."""

    @abstractmethod
    def plot(self, ax: Any = None) -> Any:
        """Draw the result. `.figure.savefig(path)` on what is returned saves it."""

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


def format_number(value: float) -> str:
    """Four significant digits, without an exponent for everyday sizes."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def format_p(p: float) -> str:
    """A p-value to three decimals, as journals print it; blank if missing."""
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def format_table(table: pd.DataFrame) -> str:
    """A table as aligned text, with missing values left blank."""
    return table.to_string(index=False, float_format=format_number, na_rep="")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
