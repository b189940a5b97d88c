"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import pandas as pd

from decisionstats.dataset.reading.files.cells import (
    TOP_ROWS,
    Cells,
    Form,
    below_header,
    find_header,
    header_names,
)
from decisionstats.dataset.reading.files.text import require_modest_expansion
from decisionstats.errors import DataError, Keyword

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A sheet is loaded as a full rectangle. Beyond this many cells, at least one in SPARSEST must be filled.
SMALL_SHEET, SPARSEST = 1_000_000, 50
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def read_workbook(path: Path, form: Form) -> Cells:
    """The sheet that the caller named, or else the one with most of the expected columns."""
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with pd.ExcelFile(path, engine="calamine") as book:
            grids = {name: _grid(book, name, path) for name in _sheet_names(book, form.sheet, path)}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{path.name} cannot be read as a workbook: {error}. Save it again.") from error
    tops = {name: grid.head(TOP_ROWS).to_numpy().tolist() for name, grid in grids.items() if not grid.empty}
    if not tops:
        raise DataError(f"{path.name} is empty.")
    headers = {name: find_header(top, form) for name, top in tops.items()}
    most = max(matches for _, matches in headers.values())
    first, *others = [name for name, (_, matches) in headers.items() if matches == most]
    if others:
        raise DataError(
            f"{path.name} has several sheets that could hold the data: "
            f"{', '.join(map(repr, [first, *others]))}. Choose one with ",
            Keyword("sheet"),
            ".",
        )
    grid, header = grids[first], headers[first][0]
    names = header_names(tops[first], header, form, path.name)
    return Cells(below_header(grid, header, names + [""] * (grid.shape[1] - len(names))))


def _sheet_names(book: pd.ExcelFile, sheet: str | None, path: Path) -> list[str]:
    names = [str(name) for name in book.sheet_names]
    if sheet is not None and sheet not in names:
        raise DataError(f"{path.name} has no sheet {sheet!r}; it has {', '.join(map(repr, names))}.")
    return names if sheet is None else [sheet]


def _grid(book: pd.ExcelFile, name: str, path: Path) -> pd.DataFrame:
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        last_row, last_column = book.book.get_sheet_by_name(name).end or (0, 0)
        # Here the number of filled cells is judged by the size of the file.
        _require_compact(last_row + 1, last_column + 1, path.stat().st_size // 10, path)
    return pd.read_excel(book, name, header=None, dtype=object, na_filter=False)


def _check_archive(path: Path) -> None:
    """Measure an Excel file's sheets from their cells' addresses, before any rectangle is allocated."""
    with zipfile.ZipFile(path) as archive:
        require_modest_expansion(sum(part.file_size for part in archive.infolist()), path)
        for part in archive.namelist():
            is_sheet = part.startswith("xl/worksheets/") and part.endswith(".xml")
            if is_sheet and (cells := _FILLED_CELL.findall(archive.read(part))):
                columns = max(map(_column_number, {letters for letters, _ in cells}))
                _require_compact(max(int(row) for _, row in cells), columns, len(cells), path)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _require_compact(rows: int, columns: int, filled: int, path: Path) -> None:
    if rows * columns > max(SMALL_SHEET, SPARSEST * filled) or rows > max(SMALL_SHEET / 10, filled):
        raise DataError(
            f"A sheet of {path.name} reaches to row {rows:,} and column {columns:,}, but is nearly empty. "
            "Delete the stray cells far from the table (Ctrl+End leads there), or copy the table to a new "
            "workbook."
        )
