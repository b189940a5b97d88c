"""From cells to text, ids and values that can be stored."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decisionstats._numerics.arrays import Bools, Ints
from decisionstats.dataset.codes import factorize
from decisionstats.dataset.storage.tables import FORMULA

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
MISSING_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"]


def is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype)


def is_blank(column: pd.Series, words: Sequence[str] = ()) -> Bools:
    """True for cells that hold nothing, only spaces, or one of `words`."""
    if column.dtype == object:
        column = column.astype(TEXT)
    if not isinstance(column.dtype, pd.StringDtype):
        missing = column.isna().to_numpy()
        return missing | column.isin(words).to_numpy() if is_text(column) else missing
    text = pa.array(column, pa.large_string())
    lengths = pc.binary_length(text)
    blank = pc.or_(pc.equal(lengths, 0), pc.utf8_is_space(text))
    if words and pc.any(pc.less_equal(lengths, max(len(word.encode()) for word in words))).as_py():
        blank = pc.or_(blank, pc.is_in(text, pa.array(words, pa.large_string())))
    return blank.fill_null(True).to_numpy(zero_copy_only=False)


def _spell(value: Any) -> str:
    """A cell as text. A whole number has no decimals, whether it was stored as 7 or as 7.0."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype(TEXT)
    return column.astype(object).map(_spell, na_action="ignore").astype(TEXT)


def tidy_text(text: pd.Series) -> pd.Series:
    """With one spelling of each accent, no stray spaces, and no apostrophe that guards a spreadsheet."""
    cells = pa.array(text, pa.large_string())
    is_plain = pc.and_(pc.string_is_ascii(cells), pc.equal(cells, pc.utf8_trim(cells, " \t\r\n\v\f'")))
    is_plain = is_plain.fill_null(True).to_numpy(zero_copy_only=False)
    if is_plain.all():
        return text
    unquoted = text[~is_plain].str.normalize("NFC").str.replace(r'^ +"(.*)" *$', r"\1", regex=True)
    return text.where(is_plain, unquoted.str.strip().str.replace(f"^'({FORMULA})", r"\1", regex=True))


def read_ids(column: pd.Series, typed: bool) -> tuple[Ints, pd.Index]:
    """Each row's position among the distinct ids, or -1 if it has none, and those ids as text."""
    codes, distinct = factorize(as_text(column) if column.dtype == object else column)
    text = as_text(pd.Series(distinct))
    text = text.str.strip() if typed else tidy_text(text)
    merged, ids = pd.factorize(text.where(text != ""))
    return codes if len(ids) == len(distinct) else np.append(merged, -1)[codes], ids


def unboxed(column: pd.Series) -> pd.Series:
    """A column of Python objects in the dtype that they all share, if there is one."""
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return column.astype("boolean")
    if kind in ("floating", "mixed-integer-float", "decimal", "empty"):
        return column.astype("Float64")
    if kind in ("integer", "datetime", "timedelta"):
        return column.convert_dtypes()
    return column


def storable(column: pd.Series) -> pd.Series:
    """A column as booleans, numbers, times, categories or text, which are what files can hold."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    if column.dtype == object:
        column = unboxed(column)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        return (
            column if levels.dtype.kind in "iuf" else column.cat.rename_categories(list(map(_spell, levels)))
        )
    # Padding turns integers into floats, which would round the longest.
    if column.dtype.kind in "bfMm" or (column.dtype.kind in "iu" and not (column.abs() > 2**53).any()):
        return column
    return as_text(column)
