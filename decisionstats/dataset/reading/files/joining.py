"""Several files as one table, whose rows remember their file."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decisionstats._numerics.arrays import Ints
from decisionstats.dataset.reading.files.cells import Cells, Form, distinct_names, header_key
from decisionstats.dataset.reading.files.delimited import read_delimited
from decisionstats.dataset.reading.files.listing import File
from decisionstats.dataset.reading.files.records import JSON_START
from decisionstats.dataset.reading.files.single import NOT_DELIMITED, read_cells
from decisionstats.dataset.reading.files.text import read_utf8, suffix_of
from decisionstats.dataset.reading.notation import with_decimal_points
from decisionstats.dataset.reading.problems import FILE_AND_ROW
from decisionstats.errors import DataError, Keyword
from decisionstats.results import listed


class _Piece(NamedTuple):
    """The cells of one file or of several alike, with each row's file and its number there."""

    cells: Cells
    files: Ints
    rows: Ints


def read_together(files: list[File], form: Form, decimal: str | None) -> Cells:
    """The rows of all files, in their order. Columns are matched by name, in any letter case."""
    pieces = list(_pieces(files, form))
    separators = {piece.cells.separator for piece in pieces}
    frames = [piece.cells.frame for piece in pieces]
    if len(separators) > 1 and decimal is None:
        # A file that a spreadsheet saved again may differ from the others in its decimal mark too.
        frames = [
            with_decimal_points(cells.frame, cells.separator, files[own[0]].label)
            if len(own)
            else cells.frame
            for cells, own, _ in pieces
        ]
    frames = _with_shared_names(frames)
    _require_same_parts(frames, pieces, files, form)
    frame = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    file_of = np.concatenate([piece.files for piece in pieces])
    rows = np.concatenate([piece.rows for piece in pieces])
    levels = [pd.Index([file.label for file in files]), pd.RangeIndex(rows.max(initial=0) + 1)]
    frame = frame.set_axis(pd.MultiIndex(levels, [file_of, rows], names=FILE_AND_ROW, verify_integrity=False))
    if len(pieces) > 1:
        frame = frame.iloc[np.argsort(file_of, kind="stable")]
    typed = all(piece.cells.typed for piece in pieces)
    return Cells(frame, typed, separators.pop() if len(separators) == 1 else None)


def _pieces(files: list[File], form: Form) -> Iterator[_Piece]:
    by_header: dict[bytes, dict[int, bytes]] = {}
    for number, file in enumerate(files):
        text = None if suffix_of(file.path) in NOT_DELIMITED else read_utf8(file.path, form.encoding)
        if text is None or (form.names is None and JSON_START.match(text)):
            yield _whole_file(read_cells(file.path, form), number)
            continue
        header = text[: text.find(b"\n") + 1] if form.names is None else b""
        by_header.setdefault(header, {})[number] = text
    for header, texts in by_header.items():
        yield from _parsed(texts, header, files, form)


def _parsed(texts: dict[int, bytes], header: bytes, files: list[File], form: Form) -> Iterator[_Piece]:
    """Files that start alike are parsed as one text: a parser's set-up takes longer than a short file."""
    if len(texts) > 1 and (header or form.names is not None):
        # If anything is amiss, each file is parsed alone, so that an error names the right one.
        with suppress(DataError):
            if piece := _as_one_text(texts, header, files, form):
                yield piece
                return
    for number, text in texts.items():
        yield _whole_file(read_delimited(text, files[number].label, form), number)


def _as_one_text(texts: dict[int, bytes], header: bytes, files: list[File], form: Form) -> _Piece | None:
    """None unless the files are plain: the header on top, and then only full rows."""
    header_rows = 1 if header else 0
    whole = [text if text.endswith(b"\n") else text + b"\n" for text in texts.values()]
    joined = b"".join([header, *(memoryview(text)[len(header) :] for text in whole)])
    cells = read_delimited(joined, files[0].label, form)
    places = cells.frame.index.to_numpy() - header_rows - 1
    if cells.even_rows is None or not len(places) or places[0] != 0:
        return None
    lines = [np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")) - header_rows for text in whole]
    lengths = _rows_of_each(np.array(lines), cells.frame, places, cells.even_rows - header_rows)
    if lengths is None:
        return None
    starts = np.cumsum(lengths) - lengths
    kept = np.diff(np.searchsorted(places, starts), append=len(places))
    return _Piece(cells, np.repeat(list(texts), kept), places - np.repeat(starts - header_rows - 1, kept))


def _rows_of_each(lines: Ints, frame: pd.DataFrame, places: Ints, rows: int) -> Ints | None:
    """Each file's rows: its lines, less the line breaks within its cells. None if these do not add up."""
    if lines.sum() == rows:
        return lines
    breaks = np.sum([pc.count_substring(pa.array(column), "\n") for _, column in frame.items()], axis=0)
    if lines.sum() != rows + breaks.sum():
        return None
    last_lines = places + np.cumsum(breaks)
    first_file, last_file = np.searchsorted(np.cumsum(lines), [last_lines - breaks, last_lines], "right")
    if (first_file != last_file).any():
        return None
    return lines - np.bincount(first_file, breaks, len(lines)).astype(np.int64)


def _whole_file(cells: Cells, number: int) -> _Piece:
    frame = cells.frame
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    rows = np.arange(1, len(frame) + 1) if cells.typed else frame.index.to_numpy(np.int64)
    return _Piece(Cells(frame, cells.typed, cells.separator), np.full(len(frame), number), rows)


def _with_shared_names(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each column under its first spelling, unless a file tells two columns apart by their spelling."""
    if len(frames) == 1:
        return frames
    spelling: dict[str, str] = {}
    renamed = []
    for frame in frames:
        names = [str(name) for name in frame.columns]
        shared = [spelling.setdefault(header_key(name), name) for name in names]
        names = [new if shared.count(new) == 1 else own for own, new in zip(names, shared, strict=True)]
        renamed.append(frame.set_axis(distinct_names(names), axis=1))
    return renamed


def _require_same_parts(
    frames: list[pd.DataFrame], pieces: list[_Piece], files: list[File], form: Form
) -> None:
    """A file without a column that plays a part in the others would lose its rows without a word."""
    keys = [{header_key(name) for name in frame.columns} for frame in frames]
    for name in form.expected:
        has = [header_key(name) in own for own in keys]
        lacking = [
            files[number].label
            for piece, found in zip(pieces, has, strict=True)
            if not found
            for number in np.unique(piece.files)
        ]
        if any(has) and lacking:
            raise DataError(
                f"There is no column {name!r} in {listed(lacking, len(lacking))}, although other files have "
                "it. Rename the column there, or leave out what holds no decisions, with a pattern such as "
                "data/p*.csv. A table with one row a person goes in ",
                Keyword("people"),
                ".",
            )
