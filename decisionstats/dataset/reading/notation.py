"""From cells to numbers, in the notation that their table uses."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.dataset.codes import factorize, rows_where
from decisionstats.dataset.reading.problems import name_rows
from decisionstats.dataset.reading.values import (
    MISSING_TEXT,
    TEXT,
    as_text,
    is_blank,
    is_text,
    tidy_text,
    unboxed,
)
from decisionstats.errors import DataError, Keyword, Message, Note, require_choice, warn

# These could be real words or answers in a column of text, but not among numbers.
MISSING_NUMBER = [*MISSING_TEXT, "none", "nil", "missing", "undefined", ".", "-", "--", "–", "—", "?", "\\n"]
DECIMAL_REMEDY = Message(
    "It could mark decimals or thousands: pass ",
    Keyword("decimal", "."),
    " or ",
    Keyword("decimal", ","),
    ".",
)

_OTHER = {".": ",", ",": "."}
_PLAIN = {mark: rf"(?i)^[+-]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$" for mark in _OTHER}
_GROUPED = {
    mark: rf"^[+-]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d*)?$" for mark, other in _OTHER.items()
}
_SPACED = r"^[+-]?\d{1,3}([ '’\x{a0}\x{202f}\x{2009}]\d{3})+([.,]\d*)?$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SAMPLE = 500
# The share of text in a column that was meant as numbers, and the most values that may be codes for groups.
MOST_STRAY_TEXT, MOST_CODES = 0.25, 5
# Below this many cells, starting threads costs more than they save.
_LEAST_THREADED = 100_000


class Numbers(NamedTuple):
    """A column read as numbers, with NaN in the cells that are missing, unreadable or ambiguous."""

    values: Floats
    unreadable: Bools
    ambiguous: Bools
    mark: str = "."

    @property
    def has_little_text(self) -> bool:
        """Whether the column seems to be meant as numbers."""
        filled = self.unreadable | self.ambiguous | ~np.isnan(self.values)
        return bool(self.unreadable.sum() <= MOST_STRAY_TEXT * filled.sum())


def _matches(text: pa.Array, pattern: str) -> Bools:
    if not len(text):  # Compiling a pattern takes as long as casting ten thousand cells.
        return np.zeros(0, dtype=bool)
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _text_cells(column: pd.Series) -> pa.Array:
    """The cells that are stored as text, with null for the others."""
    if column.dtype == object:
        column = column.where(np.array([isinstance(cell, str) for cell in column], dtype=bool))
    return pa.array(column.astype(TEXT), pa.large_string())


def _normalized(text: pa.Array) -> pa.Array:
    """Numbers without spaces or typographic minus signs, and null for each spelling of missing."""
    text = pc.replace_substring(pc.utf8_trim(pc.utf8_trim_whitespace(text), "\"'"), "−", "-")
    missing = pc.is_in(pc.utf8_lower(text), pa.array([word.lower() for word in MISSING_NUMBER]))
    spaced = _matches(text, _SPACED)
    if spaced.any():
        text = pc.if_else(spaced, pc.replace_substring_regex(text, r"[^\d.,+-]", ""), text)
    return pc.if_else(missing, None, text)


def _proofs(text: pa.Array) -> dict[str, int]:
    """For each decimal mark, how many cells are a number with that mark and not with the other."""
    fits = {mark: _matches(text, _PLAIN[mark]) | _matches(text, _GROUPED[mark]) for mark in _OTHER}
    return {mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in _OTHER.items()}


def _marks_shown(frame: pd.DataFrame) -> set[str]:
    """The decimal marks that the columns of numbers show in a sample of rows."""
    marks = set()
    in_sample = np.zeros(len(frame), dtype=bool)
    in_sample[:: len(frame) // _SAMPLE + 1] = True
    for _, column in frame.items():
        if is_text(column):
            text = _normalized(_text_cells(rows_where(column, in_sample))).drop_null()
            if _matches(text, r"^[\d.,eE+-]+$").all():
                fractions = text.filter(_matches(text, r"^[^.,]*[.,][^.,]*$|\..*,|,.*\."))
                marks |= {mark for mark, count in _proofs(fractions).items() if count}
    return marks


@dataclass(frozen=True)
class Notation:
    """How a table writes its numbers."""

    decimal: str | None  # The mark that the caller gave.
    marks: frozenset[str]  # The marks that the table is known to use.

    @classmethod
    def of(
        cls, frame: pd.DataFrame, numeric: list[str], separator: str | None, decimal: str | None
    ) -> "Notation":
        """Learn the decimal mark from the columns known to be `numeric`, or else from all."""
        require_choice("decimal", decimal, (None, ".", ","))
        if decimal:
            return cls(decimal, frozenset(decimal))
        # Between commas, "1,2" is more often a list of ticked boxes than a number.
        marks = _marks_shown(frame[numeric]) or _marks_shown(frame) - {separator}
        # Semicolons go with decimal commas, so there 1.234 may well be a thousand and more.
        return cls(None, frozenset(marks or ("" if separator == ";" else ".")))

    def numbers(self, column: pd.Series) -> Numbers:
        """Read a column as numbers. A value such as 1,234 is read only if the table settles its meaning."""
        nowhere = np.zeros(len(column), dtype=bool)
        if pd.api.types.is_numeric_dtype(column.dtype):
            return Numbers(column.to_numpy(float, na_value=np.nan), nowhere, nowhere)
        if not is_text(column):
            return Numbers(np.full(len(column), np.nan), column.notna().to_numpy(), nowhere)
        if isinstance(column.dtype, pd.StringDtype):
            return self._from_text(_text_cells(column))
        column = column.astype(object)
        text = _text_cells(column)
        parsed = self._from_text(text)
        stored = text.is_null().to_numpy(zero_copy_only=False) & column.notna().to_numpy()
        values = parsed.values.copy()
        values[stored] = pd.to_numeric(column[stored].map(_real_or_nan)).to_numpy(float)
        return parsed._replace(values=values, unreadable=parsed.unreadable | (stored & np.isnan(values)))

    def _from_text(self, text: pa.Array) -> Numbers:
        nowhere = np.zeros(len(text), dtype=bool)
        if len(self.marks) == 1:
            # Nearly every column is plain numbers in the table's own notation, which one cast settles.
            (mark,) = self.marks
            if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
                with suppress(pa.ArrowInvalid):
                    return Numbers(_cast(text, mark), nowhere, nowhere, mark)
        text = _normalized(text)
        proofs = _proofs(text)
        mark = self.decimal or max(_OTHER, key=lambda mark: (proofs[mark], mark in self.marks))
        doubtful = _matches(text, _AMBIGUOUS)
        plain, grouped = _matches(text, _PLAIN[mark]), _matches(text, _GROUPED[mark])
        ambiguous = nowhere
        if not self.decimal and not (grouped & ~doubtful).any():
            ambiguous = doubtful & grouped if proofs[mark] or self.marks == {mark} else doubtful
        readable = (plain | grouped) & ~ambiguous
        digits = pc.replace_substring(pc.if_else(readable, text, None), _OTHER[mark], "")
        unreadable = text.is_valid().to_numpy(zero_copy_only=False) & ~readable & ~ambiguous
        return Numbers(_cast(digits, mark), unreadable, ambiguous, mark)

    def typed(self, column: pd.Series) -> pd.Series:
        """Cells of unknown kind as booleans, numbers or else text, whichever loses nothing."""
        if column.dtype == object:
            column = unboxed(column.where(~is_blank(column)))
        if not is_text(column) or column.empty:
            return column
        sample = self.numbers(column.iloc[:_SAMPLE])
        if sample.has_little_text and (numbers := self._lossless_numbers(column)) is not None:
            return numbers
        codes, distinct = factorize(as_text(column))
        values = tidy_text(pd.Series(distinct, dtype=TEXT))
        values = values.where(~values.isin(MISSING_TEXT))
        if (lower := values.str.lower()).dropna().isin(["true", "false"]).all():
            values = lower.map({"true": True, "false": False}).astype("boolean")
        if column.dtype == TEXT and values.equals(pd.Series(distinct)):
            return column
        return pd.Series(values.array.take(codes, allow_fill=True), column.index)

    def _lossless_numbers(self, column: pd.Series) -> pd.Series | None:
        numbers = self.numbers(column)
        if numbers.unreadable.any():
            _warn_of_stray_text(column, numbers)
            return None
        # Codes such as 007, and ids too long for a float, are text. Few cells need the slow pattern.
        text = _text_cells(column)
        suspects = text.filter(pc.or_(pc.less(text, "1"), np.abs(numbers.values) >= 1e15))
        if _matches(suspects.filter(pc.not_equal(suspects, "0")), r"^\s*(0\d|\d{16,}\s*$)").any():
            return None
        doubtful = numbers.ambiguous
        if numbers.mark == "," and "," not in self.marks and not doubtful.any():
            return None
        if doubtful.any():
            rows = name_rows(column.index, doubtful, column)
            kept = f"Column {column.name!r} is kept as text, for its ambiguous separator in {rows}. "
            warn(Note(kept, DECIMAL_REMEDY, kind="ambiguous_number"))
            return None
        values = numbers.values
        if np.isnan(values).all() and not column.isin(MISSING_TEXT).all() and column.notna().any():
            return None
        whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
        return pd.Series(values.astype(np.int64) if whole else values, column.index)


def _warn_of_stray_text(column: pd.Series, numbers: Numbers) -> None:
    """One "31 years" among ages would otherwise turn a slope into a factor without a word."""
    if numbers.has_little_text and pd.Series(numbers.values).nunique() > MOST_CODES:
        rows = name_rows(column.index, numbers.unreadable, column)
        kept = f"Column {column.name!r} is kept as text, for something other than a number in {rows}. "
        warn(Note(kept, "If it is a measure, correct or empty those cells.", kind="stray_text"))


def with_decimal_points(frame: pd.DataFrame, separator: str | None, file: str) -> pd.DataFrame:
    """A file's table with points for its decimal commas, so that it can join files that have points."""
    notation = Notation.of(frame, [], separator, None)
    if notation.marks == {"."}:
        return frame
    frame = frame.copy()
    for position, (name, column) in enumerate(list(frame.items())):
        if not isinstance(column.dtype, pd.StringDtype):
            continue
        numbers = notation.numbers(column)
        if numbers.unreadable.any():
            continue
        if numbers.ambiguous.any():
            raise DataError(
                f"Column {name!r} of {file} holds {column[numbers.ambiguous].iloc[0]!r}, whose separator "
                "could mark decimals or thousands, and the files differ in how they write numbers. Save "
                "them alike."
            )
        if numbers.mark == "," and "," in notation.marks:
            plain = column.str.replace(".", "").str.replace(",", ".")
            frame.isetitem(position, column.where(np.isnan(numbers.values), plain))
    return frame


def _real_or_nan(cell: Any) -> float:
    return float(cell) if isinstance(cell, Real | Decimal) else np.nan


def _cast(text: pa.Array, mark: str) -> Floats:
    if isinstance(text, pa.ChunkedArray) and text.num_chunks > 1 and len(text) > _LEAST_THREADED:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return np.concatenate(list(pool.map(lambda chunk: _cast(chunk, mark), text.chunks)))
    text = text if mark == "." else pc.replace_substring(text, ",", ".")
    empty = pc.or_(pc.equal(pc.binary_length(text), 0), pc.equal(text, "NA"))
    text = pc.if_else(empty, None, text) if pc.any(empty).as_py() else text
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
