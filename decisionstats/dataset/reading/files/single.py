"""One file of any kind."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from decisionstats.dataset.reading.files.cells import Cells, Form
from decisionstats.dataset.reading.files.delimited import read_delimited
from decisionstats.dataset.reading.files.records import JSON_FILES, JSON_START, read_records
from decisionstats.dataset.reading.files.text import read_utf8, suffix_of
from decisionstats.dataset.reading.files.workbooks import WORKBOOKS, read_workbook
from decisionstats.errors import DataError, Keyword

PARQUET_FILES = (".parquet", ".pq")
NOT_DELIMITED = (*WORKBOOKS, *PARQUET_FILES, *JSON_FILES)


def read_cells(path: Path, form: Form) -> Cells:
    """Read a file by its suffix. One that is not known stands for text with separators."""
    require_file(path)
    suffix = suffix_of(path)
    if form.names is not None and suffix in PARQUET_FILES + JSON_FILES:
        raise DataError(f"{path.name} names its own columns; leave out ", Keyword("names"), ".")
    if suffix in WORKBOOKS:
        return read_workbook(path, form)
    if suffix not in PARQUET_FILES:
        text = read_utf8(path, form.encoding)
        if suffix in JSON_FILES or (form.names is None and JSON_START.match(text)):
            return Cells(read_records(text.decode(), path))
        return read_delimited(text, path.name, form)
    try:
        return Cells(pd.read_parquet(path), typed=True)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path.name} cannot be read as a table: {error}. Export it again.") from error


def require_file(path: Path) -> None:
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}; check the name and the working directory.")
