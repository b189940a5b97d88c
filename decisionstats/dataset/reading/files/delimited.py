"""Text with separators: which separator, and the checks that no cell has slipped."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from decisionstats.dataset.reading.files.cells import (
    TOP_ROWS,
    Cells,
    Form,
    below_header,
    commonest,
    find_header,
    header_names,
)
from decisionstats.dataset.reading.values import TEXT, is_blank
from decisionstats.errors import DataError

SEPARATORS = ("\t", ";", "|", ",", " ")
# Bytes that are parsed at a time, and so the most that one row can be sure to hold.
BLOCK = 1 << 22
# Characters at the top from which the layout is learnt. Python's csv module takes no longer cell.
TOP = 131_000
_SPLIT_NUMBER = re.compile(r"(^|,) *[-+−]?\d+,\d+ *(,|$)")


def read_delimited(text: bytes, file: str, form: Form) -> Cells:
    """The cells of UTF-8 text. Errors call it `file`."""
    if not text or text.isspace():
        raise DataError(f"{file} is empty.")
    try:
        return _read(text, file, form)
    except (pa.ArrowException, csv.Error) as error:
        raise DataError(f"{file} cannot be read as a table: {error}. Export it again.") from error


def _find_layout(text: str, form: Form) -> tuple[str, list[list[str]], int]:
    """The separator, the rows at the top, and the header's position among them."""
    layouts = {}
    for rank, separator in enumerate(SEPARATORS):
        rows = list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), TOP_ROWS))
        header, matches = find_header(rows, form)
        widths = [len(row) for row in rows[max(header, 0) :] if row]
        width = commonest(widths)
        even = widths.count(width) / len(widths) if width > 1 else 0
        # Spaces also occur within names and values, so any other separator that fits comes first.
        layouts[matches > 1, even > 0.5 and separator != " ", matches, even, -rank] = separator, rows, header
    return layouts[max(layouts)]


def _read(text: bytes, file: str, form: Form) -> Cells:
    separator, top, header = _find_layout(text[:TOP].decode(errors="ignore"), form)
    names = header_names(top, header, form, file)
    if len(text) > TOP and len(top) < TOP_ROWS:
        top = top[:-1]  # The last row is cut.
    body = [row for row in top[header + 1 :] if row]
    width = max(len(names), commonest(map(len, body)))
    if (
        form.names is None
        and width == len(names) + 1
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
        and (separator != "," or all(row[0].isdigit() for row in body))  # or else it is a decimal comma
    ):
        names = ["", *names]  # R's write.table gives its row names no heading.
    grid, is_even = _split(text, separator, width, len(names), header, file)
    # Where every row has an extra cell, that is a separator at the line's end.
    if separator == "," and width > len(names) and any(len(row) == len(names) for row in body):
        _check_split_numbers(dict(enumerate(top)), len(names), header, file)
    frame = below_header(grid, header, names + [""] * (width - len(names)))
    return Cells(frame, separator=separator, even_rows=len(grid) if is_even else None)


def _split(
    text: bytes, separator: str, width: int, named: int, header: int, file: str
) -> tuple[pd.DataFrame, bool]:
    """Every row as `width` cells of text, and whether each had that many. The first `named` may be filled."""
    quoted = b'"' in text
    columns = [str(position) for position in range(width)]
    grid, uneven = _parse(text, separator, columns, quoted)
    overfull = []
    if uneven:
        rows = {number: next(csv.reader([line], delimiter=separator)) for number, line in uneven.items()}
        overfull = [
            number for number, row in rows.items() if number > header and "".join(row[width:]).strip()
        ]
        padded = [(row + [""] * width)[:width] for row in rows.values()]
        grid.index = pd.RangeIndex(len(grid) + len(rows)).delete(list(rows))
        grid = pd.concat([grid, pd.DataFrame(padded, list(rows), columns, TEXT)]).sort_index()
    for column in columns[named:]:
        overfull.extend(grid.index[~is_blank(grid[column]) & (grid.index > header)][:1])
    if overfull:
        raise DataError(
            f"Row {min(overfull) + 1} of {file} has more cells than the header's {named}. Put "
            f"quotes around values that contain {separator!r}, or name the other columns."
        )
    if list(uneven)[-1:] == [len(grid) - 1] and not text.endswith((b"\n", b"\r")):
        cut = [number for number, row in rows.items() if number > header and 1 < len(row) < named]
        if cut == [len(grid) - 1]:
            raise DataError(f"{file} is cut short in row {len(grid)}. Export it again or remove that row.")
    if quoted and (text.count(b"\n") > len(grid) or any(cell.endswith("\n") for cell in grid.iloc[-1])):
        _check_quotes(text, separator, file)
    if uneven and separator == "," and width == named:
        _check_split_numbers(rows, named, header, file)
    return grid, not uneven


def _check_split_numbers(rows: dict[int, list[str]], named: int, header: int, file: str) -> None:
    """Refuse a row whose extra, empty cell may have been pushed out by a decimal comma."""
    for number, row in rows.items():
        if number > header and len(row) > named and _SPLIT_NUMBER.search(",".join(row)):
            raise DataError(
                f"Row {number + 1} of {file} has more cells than the header's {named}, as if a decimal comma "
                "had split a number. Write it with a point or in quotes, or remove the row's last comma."
            )


def _parse(
    text: bytes, separator: str, columns: list[str], quoted: bool
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows that have a cell for each column, and the text of the others by their position."""
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    def read(on_uneven_row: Any) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text if text.endswith(b"\n") else text + b"\n"),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=not on_uneven_row, block_size=BLOCK),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.large_string()), check_utf8=False
            ),
        )

    # Threads pay on long files, but cannot tell an uneven row's number.
    try:
        table = read(None if len(text) > BLOCK else set_aside)
    except pa.ArrowInvalid:
        table = read(set_aside)
    return table.to_pandas(types_mapper=lambda _: TEXT), uneven


def _check_quotes(text: bytes, separator: str, file: str) -> None:
    """Refuse a stray quote at the start of a cell, which would swallow the rows up to the next quote."""
    ends = re.escape(separator) + r"\r\n"
    harmless = (
        rf'(?<=[^{ends}])"',  # a quote within a cell
        '[^"]++',
        rf'"(?:[^"]++|"")*+" *(?=[{ends}]|\Z)',  # a whole cell in quotes
        r'"(?:[^"\n]++|"")*+(?=")',  # quoted words that end within their line
    )
    pieces, position = re.compile(f"(?:{'|'.join(harmless)}){{1,1000}}".encode()), 0
    while found := pieces.match(text, position):
        position = found.end()
    if position < len(text):
        line = text.count(b"\n", 0, position) + 1
        raise DataError(f'A quote (") in line {line} of {file} is never closed. Close or remove it.')
