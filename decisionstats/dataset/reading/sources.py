"""From whatever the caller passes to one flat table."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.reading.files.cells import Cells, Form, header_key
from decisionstats.dataset.reading.files.joining import read_together
from decisionstats.dataset.reading.files.listing import File, is_several, list_files
from decisionstats.dataset.reading.files.nesting import flatten_objects, unnest
from decisionstats.dataset.reading.files.records import JSON_FILES
from decisionstats.dataset.reading.files.single import read_cells
from decisionstats.dataset.reading.files.text import suffix_of
from decisionstats.dataset.reading.problems import FILE_AND_ROW, file_of_each_row
from decisionstats.dataset.reading.tables.columns import ID_COLUMNS, PARTS, Columns, as_list
from decisionstats.dataset.reading.values import read_ids
from decisionstats.errors import DataError, Keyword


def as_path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | PathLike) else None


def read_source(
    source: Any,
    wanted: dict[str, Columns],
    form: Form,
    decimal: str | None = None,
    people: Any = None,
    axes: Sequence[str] = (),
) -> Cells:
    """The cells of a frame, a file or several files, with one row a decision."""
    asked = {part: as_list(wanted.get(part)) for part in PARTS}
    form = replace(form, expected=[name for names in asked.values() for name in names])
    files, paths = [], []
    if is_several(source):
        files = list_files(source, leave_out=as_path(people))
        cells, paths = read_together(files, form, decimal), [file.path for file in files]
    elif path := as_path(source):
        cells, paths = read_cells(path, form), [path]
    elif form.names is not None:
        raise DataError("A data frame names its own columns; leave out ", Keyword("names"), ".")
    else:
        cells = Cells(as_frame(source), typed=True)
    frame = cells.frame
    index_names = [] if frame.index.names == FILE_AND_ROW else frame.index.names
    if any(name is not None and name not in frame.columns for name in index_names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis([str(name).strip() for name in frame.columns], axis=1)
    if files:
        frame = _with_columns_from_names(frame, files, form)
    frame = unnest(frame, asked, list(axes))
    if any(suffix_of(path) in JSON_FILES for path in paths):
        frame = flatten_objects(frame)
    if files and asked["user"] == ["user"] and "user" not in map(header_key, frame.columns):
        _require_one_file_a_person(frame, cells.typed)
        frame = frame.assign(user=_from_names(frame, files, "file"))
    return replace(cells, frame=frame)


def _from_names(frame: pd.DataFrame, files: list[File], field: str) -> Any:
    return pd.array([file.fields.get(field) for file in files], dtype="string").take(
        file_of_each_row(frame.index)
    )


def _with_columns_from_names(frame: pd.DataFrame, files: list[File], form: Form) -> pd.DataFrame:
    """Add the fields of a pattern, and `file` if the caller names it."""
    have = {header_key(name) for name in frame.columns}
    fields = list(dict.fromkeys(field for file in files for field in file.fields))
    if "file" in have or "file" not in form.keys:
        fields.remove("file")
    if doubled := [field for field in fields if header_key(field) in have]:
        raise DataError(
            f"The files have a column {doubled[0]!r} already; give the pattern's field another name."
        )
    return frame.assign(**{field: _from_names(frame, files, field) for field in fields})


def _require_one_file_a_person(frame: pd.DataFrame, typed: bool) -> None:
    """A file's name stands for the user only if no column says otherwise."""
    files = file_of_each_row(frame.index)
    for name, column in frame.items():
        if header_key(name) in ID_COLUMNS:
            codes, ids = read_ids(column, typed)
            pairs = pd.unique((files * len(ids) + codes)[codes >= 0])
            if len(pairs) > min(len(ids), len(pd.unique(files[codes >= 0]))):
                raise DataError(
                    f"Column {name!r} suggests that the files are not one a person. Pass ",
                    Keyword("user", name),
                    ", or ",
                    Keyword("user", "file"),
                    " if each file's name tells its user.",
                )
