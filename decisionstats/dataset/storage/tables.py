"""Tables written for R and spreadsheets."""

import csv
import re
from os import PathLike
from pathlib import Path

import pandas as pd

from decisionstats.dataset.storage.replacing import replacing

# Text that a spreadsheet would run. Apostrophes are part of the pattern so that escaping can be undone.
FORMULA = r"'*\s*[=+\-@\t\r]"


def write_csv(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write `csv_bytes` to a file."""
    with replacing(Path(path)) as draft:
        draft.write_bytes(csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A frame, without its index, as a CSV file in which a spreadsheet runs nothing.

    Text such as ``=1+1`` gets a leading apostrophe, which `read_decisions` takes off again. Booleans are
    TRUE and FALSE, since R takes Python's spelling for text.
    """
    safe = frame.rename(columns=_inert)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "b":
            safe.isetitem(position, column.astype(object).map({True: "TRUE", False: "FALSE"}))
        elif column.dtype.kind in "OU":
            safe.isetitem(position, column.astype(object).map(_inert))
    # The byte-order mark tells Excel that this is UTF-8.
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").encode("utf-8-sig")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell
