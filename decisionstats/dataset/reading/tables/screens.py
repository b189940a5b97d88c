"""The decisions in an export of jsPsych, PsychoPy or Gorilla, which write a row for every screen."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Ints
from decisionstats.dataset.reading.files.cells import header_key
from decisionstats.dataset.reading.problems import file_of_each_row, name_rows
from decisionstats.dataset.reading.tables.columns import Parts
from decisionstats.dataset.reading.values import MISSING_TEXT, TEXT, as_text, is_blank
from decisionstats.errors import DataError, Keyword, Message
from decisionstats.results import listed

# jsPsych's and Gorilla's counts of screens: they order a game's decisions, but do not number them.
SCREEN_COUNTERS = ("trial_index", "event_index")
_PSYCHOPY_COUNTERS = ("_thisn", "_thistrialn", "_thisrepn")
# The columns to which jsPsych and Gorilla write the response to any screen.
_ANY_RESPONSE = ("response", "key_press", "button_pressed")
_NO_RESPONSE = (*MISSING_TEXT, "None", "undefined", '"')
# jsPsych's plugins that frame a task, and the columns in which studies say what kind of screen a row is.
_FRAMING = r"instructions|fullscreen|preload|browser-check|external-html|survey.*"
_SCREEN_LABELS = ("task", "trial_part", "test_part", "screen", "screen_name", "zone_type")
_SCREEN_KINDS = ("trial_type", *_SCREEN_LABELS)
_KEEP_CHOICES = Message(
    "Save the choice, with its score, in a column that other screens leave empty and name it with ",
    Keyword("choice"),
    ", or keep only the choices' rows and number them in a column that you name with ",
    Keyword("iteration"),
    ".",
)


def loop_counters(frame: pd.DataFrame) -> list[str]:
    """The columns in which PsychoPy counts its loops."""
    return [name for name in frame.columns if header_key(name).endswith(_PSYCHOPY_COUNTERS)]


def decisions_among_screens(frame: pd.DataFrame, parts: Parts) -> tuple[pd.DataFrame, Bools]:
    """The table with each decision's values on one row, and those rows."""
    responses = parts.location + parts.choice or parts.score
    decided = np.any([_is_filled(frame[name]) for name in responses], axis=0)
    if not decided.any():
        return frame, np.ones(len(frame), dtype=bool)
    sessions = _sessions(frame, parts, decided)
    if parts.choice:
        decided = _without_framing(frame, decided)
    if parts.choice and parts.score:
        decided = _without_dismissals(frame, parts.choice[0], decided, _all_filled(frame, parts.score))
    frame = _gathered(frame, parts, decided, sessions)

    scored, placed = _all_filled(frame, parts.score), _all_filled(frame, parts.function + parts.iteration)
    if not parts.score:
        decided &= placed
    elif parts.choice:
        # Every screen has a response, such as the key that ends the instructions; only choices are scored.
        decided &= scored
    else:
        decided &= placed | scored
    if parts.choice and all(header_key(name) in SCREEN_COUNTERS for name in parts.iteration):
        _require_no_alternation(frame[decided], parts)
        if not parts.score and header_key(parts.choice[0]) in _ANY_RESPONSE:
            _require_one_screen(frame, decided, parts)
    return frame, decided


def _is_filled(column: pd.Series) -> Bools:
    return ~is_blank(column, _NO_RESPONSE)


def _all_filled(frame: pd.DataFrame, names: list[str]) -> Bools:
    filled = np.ones(len(frame), dtype=bool)
    for name in names:
        filled &= _is_filled(frame[name])
    return filled


def _gathered(frame: pd.DataFrame, parts: Parts, decided: Bools, sessions: Ints) -> pd.DataFrame:
    """The table with the values that only other screens hold moved to the rows of their decisions."""

    def held_elsewhere(names: Iterable[str]) -> dict[str, Bools]:
        filled = {name: _is_filled(frame[name]) for name in names}
        return {name: rows for name, rows in filled.items() if rows.any() and not rows[decided].any()}

    sources = {
        name: _feedback_rows(frame, parts, decided, scored, sessions)
        for name, scored in held_elsewhere(parts.score).items()
    }
    if counters := loop_counters(frame):
        # An outer loop writes its row when the inner loop has ended.
        closing = _next(~decided & np.any([_is_filled(frame[name]) for name in counters], axis=0), sessions)
        for name, filled in held_elsewhere(frame.columns.difference(parts.score, sort=False)).items():
            sources[name] = _next(filled, sessions) if name in parts.function + parts.iteration else closing
    moved = {name: frame[name].array.take(rows, allow_fill=True) for name, rows in sources.items()}
    for name, filled in held_elsewhere(parts.user).items():
        # The id was typed in on one screen of the person's file.
        ids = frame[name].where(filled).groupby(sessions)
        moved[name] = ids.transform("first").where(ids.transform("nunique") == 1).array
    return frame.assign(**moved)


def _feedback_rows(frame: pd.DataFrame, parts: Parts, decided: Bools, scored: Bools, sessions: Ints) -> Ints:
    """For each row, the one with a score after it and before the next response, or −1."""
    next_decision, feedback = _next(decided, sessions, after=True), _next(scored, sessions)
    feedback = np.where((next_decision < 0) | (feedback < next_decision), feedback, -1)
    if parts.choice and (paired := decided & (feedback >= 0)).any():
        # If the first trial is missed, its feedback follows the key that ended the instructions.
        delay, keys = feedback - np.arange(len(feedback)), frame[parts.choice[0]]
        usual = np.bincount(delay[paired]).argmax()
        feedback[(delay > usual) & ~keys.isin(keys[paired & (delay <= usual)]).to_numpy()] = -1
    return feedback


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
            _KEEP_CHOICES,
        )
    return responded


def _require_no_alternation(choices: pd.DataFrame, parts: Parts) -> None:
    """Refuse choices that alternate with another screen's responses, which would double each game."""
    for name in choices.columns.difference(parts.function):
        if header_key(name) in _SCREEN_KINDS and len(choices) > 3:
            codes, kinds = pd.factorize(choices[name], use_na_sentinel=False)
            if np.mean(codes[1:] != codes[:-1]) > 0.9:
                raise DataError(
                    f"The responses in {parts.choice[0]!r} come from screens whose {name!r} is {kinds[0]!r} "
                    f"and {kinds[1]!r} in turn, so not all seem to be choices. ",
                    _KEEP_CHOICES,
                )


def _require_one_screen(frame: pd.DataFrame, decided: Bools, parts: Parts) -> None:
    """Refuse responses of which some may only have closed a screen such as "Press any key".

    With no score and no counter to mark the choices, all must come from one kind of screen. That is shown
    by one stimulus, or by a label that sets them apart from other screens.
    """
    is_shown, cause = False, "nothing says which screens were choices"
    for name in frame.columns.difference(parts.function, sort=False):
        key = header_key(name)
        if key not in ("stimulus", *_SCREEN_KINDS):
            continue
        values = as_text(frame[name]).fillna("")
        kinds = values[decided].unique()
        if len(kinds) > 1:
            cause = f"their {name!r} differs ({listed((repr(kind[:30]) for kind in kinds), len(kinds))})"
            if key != "stimulus":
                is_shown = False
                break
        elif len(kinds) == 1 and kinds[0]:
            is_shown |= key == "stimulus" or (key in _SCREEN_LABELS and values.nunique() > 1)
    if not is_shown and decided.any():
        raise DataError(
            f"Column {parts.choice[0]!r} holds the response to every screen, such as a key that ends a "
            f"break. There is no score or trial counter to tell the choices from these, and {cause}. ",
            _KEEP_CHOICES,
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
