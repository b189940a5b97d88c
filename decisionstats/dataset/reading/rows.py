"""Which rows of a table are decisions.

In a plain table, every row with a place in a game is one, even if its click or score is missing. jsPsych,
PsychoPy and Gorilla write a row for every screen, so there a decision is a row with a response.
"""

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Ints
from decisionstats.dataset.reading.columns import Columns, Parts, find_parts
from decisionstats.dataset.reading.files.cells import Cells, distinct_names, header_key
from decisionstats.dataset.reading.problems import Problems, counted, file_of_each_row, name_rows
from decisionstats.dataset.reading.table import Table
from decisionstats.dataset.reading.values import MISSING_TEXT, TEXT, Notation, is_blank
from decisionstats.errors import DataError, Keyword, Note

# jsPsych's and Gorilla's counts of screens: they order a game's decisions, but do not number them.
SCREEN_COUNTERS = ("trial_index", "event_index")
_PSYCHOPY_COUNTERS = ("_thisn", "_thistrialn", "_thisrepn")
# jsPsych's plugins that frame a task, and the columns in which studies say what kind of screen a row is.
_FRAMING = r"instructions|fullscreen|preload|browser-check|external-html|survey.*"
_SCREEN_KINDS = ("trial_type", "task", "trial_part", "test_part", "screen", "screen_name")
_KEEP_CHOICES = (
    "Save the choice, with its score, in a column that other screens leave empty and name it with ",
    Keyword("choice"),
    ", or pass a table of the choices' rows alone.",
)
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
        by_screen = is_jspsych_or_gorilla or counts_screens or bool(_loop_counters(frame))
        frame, idle = _screens(frame, parts) if by_screen else (frame, _rows_without_place(frame, parts))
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


def _is_empty(column: pd.Series, words: tuple[str, ...] = ()) -> Bools:
    return is_blank(column) | column.isin([*MISSING_TEXT, *words]).to_numpy()


def _rows_without_place(frame: pd.DataFrame, parts: Parts) -> Bools:
    """Rows with nothing decided and no place in a game, such as a marker or a note under the table."""
    rows = np.arange(len(frame))
    for name in parts.decision[::-1]:
        column = frame[name] if len(rows) == len(frame) else frame[name].iloc[rows]
        rows = rows[_is_empty(column)]
    idle = np.zeros(len(frame), dtype=bool)
    if len(rows):
        undecided = frame.iloc[rows]
        for name in parts.function:
            idle[rows] |= is_blank(undecided[name])
        for name in parts.iteration:
            idle[rows] |= ~undecided[name].astype(TEXT).str.match(r"\W*\d", na=False).to_numpy(bool)
        for _, column in undecided.items():
            idle[rows] |= column.astype(TEXT).str.fullmatch(_MARKER, na=False).to_numpy(bool)
    return idle


def _loop_counters(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if header_key(name).endswith(_PSYCHOPY_COUNTERS)]


def _screens(frame: pd.DataFrame, parts: Parts) -> tuple[pd.DataFrame, Bools]:
    """The table with each decision's values on one row, and the rows that are other screens."""

    def filled(name: str) -> Bools:
        return ~_is_empty(frame[name], ("None", "undefined", '"'))

    responses = parts.location + parts.choice or parts.score
    decided = np.any([filled(name) for name in responses], axis=0)
    if not decided.any():
        return frame, np.zeros(len(frame), dtype=bool)
    sessions = _sessions(frame, parts, decided)
    has_score = np.all([filled(name) for name in parts.score], axis=0) if parts.score else None
    if parts.choice:
        decided = _without_framing(frame, decided)
        if has_score is not None:
            decided = _without_dismissals(frame, parts.choice[0], decided, has_score)
    next_decision = _next(decided, sessions, after=True)
    moved = {}

    def gather(name: str, source: Ints) -> None:
        moved[name] = frame[name].array.take(source, allow_fill=True)

    def is_elsewhere(name: str) -> bool:
        return bool((has := filled(name)).any() and not has[decided].any())

    for name in filter(is_elsewhere, parts.score):
        # Feedback, or the outer loop, writes the score after the response and before the next one.
        source = _next(filled(name), sessions)
        source = np.where((next_decision < 0) | (source < next_decision), source, -1)
        if parts.choice and (paired := decided & (source >= 0)).any():
            # If the first trial is missed, its feedback follows the key that ended the instructions.
            delay, keys = source - np.arange(len(source)), frame[parts.choice[0]]
            usual = np.bincount(delay[paired]).argmax()
            source[(delay > usual) & ~keys.isin(keys[paired & (delay <= usual)]).to_numpy()] = -1
        gather(name, source)
    if counters := _loop_counters(frame):
        # An outer loop writes its row when the inner loop has ended.
        closing = _next(~decided & np.any([filled(name) for name in counters], axis=0), sessions)
        for name in filter(is_elsewhere, frame.columns.difference(parts.score, sort=False)):
            gather(
                name, _next(filled(name), sessions) if name in parts.function + parts.iteration else closing
            )
    for name in filter(is_elsewhere, parts.user):
        # The id was typed in on one screen of the person's file.
        ids = frame[name].where(filled(name)).groupby(sessions)
        moved[name] = ids.transform("first").where(ids.transform("nunique") == 1).array
    frame = frame.assign(**moved)

    scored = np.all([filled(name) for name in parts.score], axis=0)
    placed = np.all([filled(name) for name in parts.function + parts.iteration], axis=0)
    if parts.choice and parts.score:
        # Every screen has a response, such as the key that ends the instructions; only choices are scored.
        decided &= scored
    elif not (parts.score and np.all(scored[decided])):
        decided &= placed | (scored if parts.score else False)
    if parts.choice and all(header_key(name) in SCREEN_COUNTERS for name in parts.iteration):
        _require_one_kind(frame[decided], parts)
    return frame, ~decided


def _without_framing(frame: pd.DataFrame, responded: Bools) -> Bools:
    """The responses but those to instructions and surveys, unless the task itself is made of these."""
    if "trial_type" not in frame:
        return responded
    kinds = frame["trial_type"].astype(TEXT)
    others = responded & ~kinds.str.fullmatch(_FRAMING, na=False).to_numpy(bool)
    is_task = responded & kinds.isin(kinds[responded].mode()).to_numpy()
    return others | is_task if not others.any() or others.sum() * 2 < is_task.sum() else others


def _without_dismissals(frame: pd.DataFrame, choice: str, responded: Bools, scored: Bools) -> Bools:
    """The responses but the key that closes a feedback screen, where that screen holds the score."""
    rows = np.flatnonzero(responded)
    leading = rows[:-1][~scored[rows[:-1]] & scored[rows[1:]]]
    if 2 * len(leading) <= scored[rows].sum():
        return responded
    # Responses with and without a score alternate. Those that vary are the choices.
    earlier = frame[choice].iloc[leading[1:]].value_counts()
    if frame[choice][responded & scored].nunique() == 1 and len(earlier) > 1:
        return responded & ~scored
    if len(earlier) > 1 and earlier.iloc[0] < 0.8 * earlier.sum() and len(leading) > 0.9 * scored[rows].sum():
        raise DataError(
            f"Column {choice!r} holds responses with a score and without one in turn, as in "
            f"{name_rows(frame.index, np.isin(np.arange(len(frame)), leading))}, and either could be the "
            "choices. ",
            *_KEEP_CHOICES,
        )
    return responded


def _require_one_kind(choices: pd.DataFrame, parts: Parts) -> None:
    """Refuse choices that alternate with another screen's responses, which would double each game."""
    for name in choices.columns.difference(parts.function):
        if header_key(name) in _SCREEN_KINDS and len(choices) > 3:
            codes, kinds = pd.factorize(choices[name], use_na_sentinel=False)
            if np.mean(codes[1:] != codes[:-1]) > 0.9:
                raise DataError(
                    f"The responses in {parts.choice[0]!r} come from screens whose {name!r} is {kinds[0]!r} "
                    f"and {kinds[1]!r} in turn, so not all seem to be choices. ",
                    *_KEEP_CHOICES,
                )


def _sessions(frame: pd.DataFrame, parts: Parts, decided: Bools) -> Ints:
    """Numbers the runs of rows from one file and one user. No value passes from one to another."""
    changes = np.diff(file_of_each_row(frame.index), prepend=-1) != 0
    for name in parts.user:
        ids = frame[name].where(~is_blank(frame[name]))
        if ids[decided].notna().any():
            changes |= np.diff(pd.factorize(ids.ffill())[0], prepend=-1) != 0
    return np.cumsum(changes)


def _next(chosen: Bools, sessions: Ints, after: bool = False) -> Ints:
    """For each row, the first chosen row of its session from there on (or after it), or −1."""
    places = np.append(np.flatnonzero(chosen), -1)
    found = places[np.searchsorted(places[:-1], np.arange(len(chosen)), "right" if after else "left")]
    return np.where(sessions[found] == sessions, found, -1)
