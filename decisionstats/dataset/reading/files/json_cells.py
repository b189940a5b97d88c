"""The arrays and objects within a column's cells, and the names that they hold."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from decisionstats.dataset.reading.files.cells import header_key
from decisionstats.dataset.reading.files.records import DECODER

DEEPEST = 12
# Cells of a column, and items of an array, that are searched for nested names.
SAMPLE = 200
# Text is searched for JSON in this many rows at the top, so that a long flat file pays nothing.
TOP_CELLS = 5000
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")


def parse_cell(cell: Any) -> Any:
    """An array or object from JSON, or from Python's spelling, which PsychoPy writes. Other cells stay."""
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        return DECODER.decode(cell)
    except (ValueError, RecursionError):
        try:
            value = ast.literal_eval(_NUMPY_NUMBER.sub(r"\1", cell.strip()))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return cell
        return value if isinstance(value, list | dict) else cell


def nested_sample(column: pd.Series) -> list[Any]:
    """Some of the arrays and objects in a column."""
    if isinstance(column.dtype, pd.StringDtype):
        cells = column.iloc[:TOP_CELLS]
        cells = cells[cells.str.lstrip().str.startswith(("[", "{"), na=False)]
    elif column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        cells = column
    else:
        return []
    return list(islice((value for value in map(parse_cell, cells) if isinstance(value, list | dict)), SAMPLE))


def field_paths(value: Any, path: str, depth: int = 0) -> Iterator[str]:
    """The key of each field within a value, alone and after the keys that lead to it."""
    value = parse_cell(value)
    if depth < DEEPEST and isinstance(value, dict):
        for key, field in islice(value.items(), SAMPLE):
            yield from (header_key(key), header_key(f"{path}.{key}"))
            yield from field_paths(field, f"{path}.{key}", depth + 1)
    elif depth < DEEPEST and isinstance(value, list):
        for item in value[:SAMPLE]:
            if isinstance(item, list | dict):
                yield from field_paths(item, path, depth + 1)


def has_arrays(column: pd.Series) -> bool:
    return any(isinstance(value, list) for value in nested_sample(column))


def holds_any(values: Iterable[Any], path: str, keys: set[str]) -> bool:
    return any(key in keys for value in values for key in field_paths(value, path))
