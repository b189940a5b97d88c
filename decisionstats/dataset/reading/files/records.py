"""JSON files: one object, an array of objects, or one of these a line."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from decisionstats.errors import DataError

JSON_FILES = (".json", ".jsonl", ".ndjson")
# JATOS and other servers save JSON as .txt.
JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_NOT_SPACE = re.compile(r"\S")


def _exact(digits: str) -> int | str:
    """Long ids stay text, since a gap in their column would round them to floats."""
    return digits if len(digits) > 15 else int(digits)


DECODER = json.JSONDecoder(parse_int=_exact)


def read_records(text: str, path: Path) -> pd.DataFrame:
    """One row an object, numbered by its line, or by its place if the file holds arrays."""
    values = _values(text, path)
    records: dict[int, Any] = values
    if any(isinstance(value, list) for value in values.values()):
        items = (
            item for value in values.values() for item in (value if isinstance(value, list) else [value])
        )
        records = dict(enumerate(items, start=1))
    if not records:
        raise DataError(f"{path.name} is empty.")
    if wrong := [number for number, record in records.items() if not isinstance(record, dict)]:
        raise DataError(f"Record {wrong[0]} of {path.name} is not an object; write one object a decision.")
    return pd.DataFrame(list(records.values()), index=list(records))


def _values(text: str, path: Path) -> dict[int, Any]:
    """The JSON values that follow each other in the text, by the line on which each starts."""
    values: dict[int, Any] = {}
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        position = found.start()
        line += max(text.count("\n", start, position), 1 if values else 0)
        start = position
        try:
            values[line], end = DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise DataError(
                f"Line {error.lineno} of {path.name} is not valid JSON: {error.msg}. The file must hold one "
                "object a line, or one array of objects."
            ) from error
        except RecursionError as error:
            raise DataError(f"The JSON from line {line} of {path.name} is nested too deeply.") from error
    return values
