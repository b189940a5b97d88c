"""Which rows of a table are decisions.

In a plain table, every row with a place in a game is one, even if its click or score is missing. jsPsych,
PsychoPy and Gorilla write a row for every screen, so there a decision is a row with a response.
"""

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.reading.files.cells import Cells, distinct_names, header_key
from decisionstats.dataset.reading.notation import Notation
from decisionstats.dataset.reading.problems import Problems, name_rows
from decisionstats.dataset.reading.tables.columns import Columns, Parts, find_parts
from decisionstats.dataset.reading.tables.screens import (
    SCREEN_COUNTERS,
    decisions_among_screens,
    loop_counters,
)
from decisionstats.dataset.reading.tables.table import Table
from decisionstats.dataset.reading.values import MISSING_TEXT, TEXT, is_blank
from decisionstats.errors import Note
from decisionstats.results import counted

_MARKER = r"\s*(BEGIN|START|END)( OF)? [A-Z]+\s*"


def open_table(cells: Cells, wanted: dict[str, Columns], decimal: str | None) -> tuple[Table, list[Note]]:
    """The rows that are decisions, and a note on the others."""
    names, notes = list(cells.frame.columns), []
    problems = Problems(cells.frame.index)
    parts = find_parts(names, wanted, problems)
    frame = cells.frame.set_axis(distinct_names(names), axis=1)
    keys = {header_key(name) for name in names}
    counts_screens = len(parts.iteration) == 1 and header_key(parts.iteration[0]) in SCREEN_COUNTERS
    is_jspsych_or_gorilla = {"trial_type", "trial_index"} <= keys or "event_index" in keys
    idle = np.zeros(len(frame), dtype=bool)
    if parts.decision and len(frame) and not problems.found:
        if is_jspsych_or_gorilla or counts_screens or loop_counters(frame):
            frame, decided = decisions_among_screens(frame, parts)
            idle = ~decided
        else:
            idle = _rows_without_place(frame, parts)
    if idle.any():
        notes.append(
            Note(
                f"Left out {name_rows(frame.index, idle)}: {counted(idle.sum(), 'row')} without a decision, "
                "such as instructions, feedback or markers.",
                kind="left_out",
            )
        )
        frame = frame[~idle]
        problems.labels = frame.index
    if frame.empty:
        problems.add("The table has no rows of decisions.")
        problems.raise_any()
    notation = Notation.of(frame, parts.location + parts.score, cells.separator, decimal)
    only_orders = counts_screens and (is_jspsych_or_gorilla or bool(idle.any()))
    return Table(frame, cells.typed, parts, notation, problems, only_orders), notes


def _rows_without_place(frame: pd.DataFrame, parts: Parts) -> Bools:
    """Rows with nothing decided and no place in a game, such as a marker or a note under the table."""
    is_undecided = np.ones(len(frame), dtype=bool)
    for name in parts.decision[::-1]:
        if is_undecided.any():
            is_undecided &= is_blank(frame[name], MISSING_TEXT)
    idle, rows = np.zeros(len(frame), dtype=bool), np.flatnonzero(is_undecided)
    if len(rows):
        undecided = frame.iloc[rows]
        for name in parts.function:
            idle[rows] |= is_blank(undecided[name])
        for name in parts.iteration:
            idle[rows] |= ~undecided[name].astype(TEXT).str.match(r"\W*\d", na=False).to_numpy(bool)
        for _, column in undecided.items():
            idle[rows] |= column.astype(TEXT).str.fullmatch(_MARKER, na=False).to_numpy(bool)
    return idle
