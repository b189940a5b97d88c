"""From a file to its cells: which separator, which row is the header, which rows are empty."""

import codecs
import csv
import gzip
import io
import json
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.reading.values import TEXT, is_blank
from decisionstats.errors import DataError

SEPARATORS = ("\t", ";", "|", ",", " ")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The header is looked for in this many rows at the top.
TOP_ROWS = 100
# Bytes that are parsed at a time, and so the most that one row can be sure to hold.
BLOCK = 1 << 22


@dataclass(frozen=True)
class Cells:
    """A table as it was stored. The index holds the row numbers that a spreadsheet would show."""

    frame: pd.DataFrame
    typed: bool = False  # Text is text on purpose, as in a data frame, and does not stand for numbers.
    separator: str | None = None


def header_key(name: object) -> str:
    """What is left of a column's name without letter case and the choice of space, dot or underscore."""
    return re.sub(r"[\s._]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def read_cells(
    path: Path, expected: Iterable[str], encoding: str | None = None, sheet: str | None = None
) -> Cells:
    """Read a file by its suffix. The `expected` column names help to tell the header from a title."""
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}; check the name and the working directory.")
    keys = {header_key(name) for name in expected}
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in EXCEL:
        return _read_workbook(path, keys, sheet)
    try:
        if suffix in (".parquet", ".pq"):
            return Cells(pd.read_parquet(path), typed=True)
        raw = path.read_bytes()
        text = _as_utf8(gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw, path, encoding)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return Cells(_read_json(text.decode(), path))
        return _read_delimited(text, path, keys)
    except (pa.ArrowException, OSError, EOFError, zlib.error, csv.Error) as error:
        raise DataError(f"{path.name} cannot be read as a table: {error}. Export it again.") from error


def _as_utf8(raw: bytes, path: Path, encoding: str | None) -> bytes:
    if raw.isascii() and b"\0" not in raw[:10_000] and not encoding:
        return raw  # It is UTF-8 as it stands.
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
    match = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=10).best()
    if match is None or "\0" in str(match)[:10_000]:
        raise DataError(
            f"{path.name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Give "
            "its encoding=, or save it as CSV UTF-8, Excel, Parquet or JSON Lines."
        )
    return (raw if match.encoding == "utf_8" else str(match).encode()).removeprefix(codecs.BOM_UTF8)


def _read_json(text: str, path: Path) -> pd.DataFrame:
    is_array = text.lstrip().startswith("[")
    records: dict[int, Any] = {}
    for number, line in enumerate([text] if is_array else text.split("\n"), start=1):
        try:
            if line.strip():
                records[number] = json.loads(line, parse_int=_exact)
        except json.JSONDecodeError as error:
            raise DataError(
                f"Line {number + error.lineno - 1} of {path.name} is not valid JSON: {error.msg}. The "
                "file must hold one object a line, or one array of objects."
            ) from error
    if is_array:
        records = dict(enumerate(records[1], start=1))
    if wrong := [number for number, record in records.items() if not isinstance(record, dict)]:
        raise DataError(f"Record {wrong[0]} of {path.name} is not an object; write one object a decision.")
    return pd.json_normalize(list(records.values())).set_axis(list(records))


def _exact(digits: str) -> int | str:
    """Long ids stay text, since a gap in their column would round them to floats."""
    return digits if len(digits) > 15 else int(digits)


def _read_workbook(path: Path, keys: set[str], sheet: str | None) -> Cells:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise DataError(f"{path.name} cannot be read as a workbook: {error}. Save it again.") from error
    if sheet is not None and sheet not in sheets:
        raise DataError(f"{path.name} has no sheet {sheet!r}; it has {', '.join(map(repr, sheets))}.")
    grids = {name: grid for name, grid in sheets.items() if sheet in (None, name) and not grid.empty}
    if not grids:
        raise DataError(f"{path.name} is empty.")
    headers = {
        name: _find_header(grid.head(TOP_ROWS).to_numpy().tolist(), keys) for name, grid in grids.items()
    }
    most = max(matches for _, matches in headers.values())
    first, *others = [name for name, (_, matches) in headers.items() if matches == most]
    if others:
        raise DataError(
            f"{path.name} has several sheets that could hold the data: "
            f"{', '.join(map(repr, [first, *others]))}. Choose one with sheet=."
        )
    grid, header = grids[first], headers[first][0]
    return Cells(_below_header(grid, header, grid.iloc[header].tolist()))


def _find_header(rows: Sequence[Sequence[Any]], keys: set[str]) -> tuple[int, int]:
    """The header's position, and how many of the expected names it holds."""
    matches = [len(keys & {header_key(cell) for cell in row}) for row in rows]
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    usual = _commonest(filled)
    # A title or a note fills far fewer cells than the table does.
    candidates = [i for i, count in enumerate(filled) if count > usual / 2] or [0]
    header = max(candidates, key=matches.__getitem__)
    return header, matches[header]


def _commonest(counts: Iterable[int]) -> int:
    tally = Counter(count for count in counts if count)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def _find_layout(text: str, keys: set[str]) -> tuple[str, list[list[str]], int]:
    """The separator, the rows at the top, and the header's position among them."""
    layouts = {}
    for rank, separator in enumerate(SEPARATORS):
        rows = list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), TOP_ROWS))
        header, matches = _find_header(rows, keys)
        widths = [len(row) for row in rows[header:] if row]
        width = _commonest(widths)
        even = widths.count(width) / len(widths) if width > 1 else 0
        # Spaces also occur within names and values, so any other separator that fits comes first.
        layouts[matches > 1, even > 0.5 and separator != " ", matches, even, -rank] = separator, rows, header
    return layouts[max(layouts)]


def _read_delimited(text: bytes, path: Path, keys: set[str]) -> Cells:
    if not text or text.isspace():
        raise DataError(f"{path.name} is empty.")
    separator, top, header = _find_layout(text[:131_000].decode(errors="ignore"), keys)
    names, body = top[header], [row for row in top[header + 1 :] if row]
    width = max(len(names), _commonest(map(len, body)))
    if (
        width == len(names) + 1
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
        and (separator != "," or all(row[0].isdigit() for row in body))  # or else it is a decimal comma
    ):
        names = ["", *names]  # R's write.table gives its row names no heading.
    grid = _split(text, separator, width, len(names), header, path)
    return Cells(_below_header(grid, header, names + [""] * (width - len(names))), separator=separator)


def _split(text: bytes, separator: str, width: int, named: int, header: int, path: Path) -> pd.DataFrame:
    """Every row of the file as `width` cells of text, of which only the first `named` may be filled."""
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
            f"Row {min(overfull) + 1} of {path.name} has more cells than the header's {named}. Put "
            f"quotes around values that contain {separator!r}, or name the other columns."
        )
    if list(uneven)[-1:] == [len(grid) - 1] and not text.endswith((b"\n", b"\r")):
        cut = [number for number, row in rows.items() if number > header and 1 < len(row) < named]
        if cut == [len(grid) - 1]:
            raise DataError(
                f"{path.name} is cut short in row {len(grid)}. Export it again or remove that row."
            )
    if quoted and (text.count(b"\n") > len(grid) or any(cell.endswith("\n") for cell in grid.iloc[-1])):
        _check_quotes(text, separator, path)
    return grid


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


def _check_quotes(text: bytes, separator: str, path: Path) -> None:
    """Refuse a stray quote at the start of a cell, which would swallow the rows up to the next quote."""
    mark = re.escape(separator)
    quoted_cell = rf'"(?<![^{mark}\r\n]")(?:[^"]++|"")*+(" *(?=[{mark}\r\n]|\Z))?'
    for cell in re.finditer(quoted_cell.encode(), text):
        if cell[1] is None and (b"\n" in cell[0] or cell.end() == len(text)):
            line = text.count(b"\n", 0, cell.start()) + 1
            raise DataError(f'A quote (") in line {line} of {path.name} is never closed. Close or remove it.')


def _below_header(grid: pd.DataFrame, header: int, names: list[Any]) -> pd.DataFrame:
    """The rows under the header, without empty rows, repeats of the header and row names."""
    frame = grid.set_axis(pd.RangeIndex(1, len(grid) + 1)).iloc[header + 1 :]
    if len(frame) > 1 and str(frame.iloc[1, 0]).startswith('{"ImportId"'):
        frame = frame.iloc[2:]  # Qualtrics adds a row of questions and a row of ids.
    unwanted = _rows_like(frame, [""] * len(names)) | _rows_like(frame, names)
    if unwanted.any():
        frame = frame[~unwanted]
    names = [str(name).strip().strip('"') for name in names]
    if names[0] in ("", "Unnamed: 0", "...1") and frame.iloc[:, 0].astype(TEXT).str.isdigit().all():
        frame, names = frame.iloc[:, 1:], names[1:]
    kept = [i for i, name in enumerate(names) if name or not is_blank(frame.iloc[:, i]).all()]
    return frame.iloc[:, kept].set_axis([names[i] or f"column_{i + 1}" for i in kept], axis=1)


def _rows_like(frame: pd.DataFrame, cells: list[Any]) -> Bools:
    """The rows that hold just these cells. Each column is compared only where all before it agreed."""
    alike = np.ones(len(frame), dtype=bool)
    for position, cell in enumerate(cells):
        column = frame.iloc[:, position] if alike.all() else frame.iloc[alike, position]
        alike[alike] = is_blank(column) if cell == "" else (column == cell).to_numpy()
        if not alike.any():
            break
    return alike
