"""Which rows of a table are decisions."""

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.reading.columns import Columns, Parts, distinct_names, find_parts
from decisionstats.dataset.reading.files import Cells
from decisionstats.dataset.reading.problems import Problems, name_rows
from decisionstats.dataset.reading.table import Table
from decisionstats.dataset.reading.values import MISSING_TEXT, Notation, is_blank
from decisionstats.errors import Note


def open_table(cells: Cells, wanted: dict[str, Columns], decimal: str | None) -> tuple[Table, list[Note]]:
    frame, notes = cells.frame, []
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    problems = Problems(frame.index)
    parts = find_parts(names, wanted, problems)
    frame = frame.set_axis(distinct_names(names), axis=1)
    if (idle := _rows_without_decision(frame, parts)).any():
        notes.append(Note(f"Left out {name_rows(frame.index, idle)}: no decision.", kind="left_out"))
        frame = frame[~idle]
        problems.labels = frame.index
    if frame.empty:
        problems.add("The table has no rows of decisions.")
        problems.raise_any()
    notation = Notation.of(frame, parts.location + parts.score, cells.separator, decimal)
    return Table(frame, cells.typed, parts, notation, problems), notes


def _rows_without_decision(frame: pd.DataFrame, parts: Parts) -> Bools:
    """Rows such as the instruction screens of a jsPsych export, or a note under the table."""
    idle = np.full(len(frame), bool(parts.iteration and parts.score + parts.choice))
    for name in parts.iteration + parts.score + parts.location + parts.choice:
        if idle.any():
            column = frame[name] if idle.all() else frame[name][idle]
            idle[idle] = is_blank(column) | column.isin(MISSING_TEXT).to_numpy()
    return idle
