"""What every result shares: a table, a printed summary, a plot and a notebook view."""

import re
import sys
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any, TypeVar, dataclass_transform

import pandas as pd

T = TypeVar("T")

P_VALUE_COLUMN = re.compile(r"^p$|p_value|p_adjusted")
PLAIN_SYMBOLS = {
    **dict.fromkeys("−–—─", "-"),
    **dict.fromkeys("│├└", "|"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    **{"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "×": "x", "·": "*"},
    **{"→": "->", "←": "<-", "√": "sqrt", "∞": "inf"},
}


@dataclass_transform(frozen_default=True, eq_default=False)
def result(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that keeps `Result`'s repr; its arrays rule out a generated `==`."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


def printable(text: str) -> str:
    """The text, with whatever standard output cannot encode spelled out: χ as chi, 刘 as \\u5218."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = (character for character in set(text) if not character.encode(encoding, "ignore"))
    spelled = text.translate({ord(character): _spelled(character) for character in lacking})
    return spelled.encode(encoding, "backslashreplace").decode(encoding)


def _spelled(character: str) -> str:
    if character in PLAIN_SYMBOLS:
        return PLAIN_SYMBOLS[character]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return name if greek[1] == "SMALL" else name.title()
    return unicodedata.normalize("NFKC", character)  # ₂ as 2


class Summary(str):
    """Text that prints in any encoding, and shows the same as the last line of a notebook cell."""

    def __str__(self) -> str:
        return printable(self)

    def __repr__(self) -> str:
        return str(self)

    def __html__(self) -> str:
        """For templates, which would otherwise take the text as it prints."""
        return escape(self)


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
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:z.4g}"


def format_p(p: float) -> str:
    """A p-value to three decimals, as journals print it; blank if missing."""
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def format_table(table: pd.DataFrame) -> str:
    """A table as aligned text, with missing values left blank. No p-value is shown as 0."""
    formatters = {
        name: format_p
        for name, dtype in table.dtypes.items()
        if dtype.kind == "f" and P_VALUE_COLUMN.search(str(name))
    }
    return table.to_string(index=False, float_format=format_number, formatters=formatters, na_rep="")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """Such as "a, b, c and 12 more". With their `total`, only the items that are shown are read."""
    known = list(islice(items, None if total is None else most))
    more = (len(known) if total is None else total) - most
    return ", ".join(map(str, known[:most])) + (f" and {more:,} more" if more > 0 else "")
