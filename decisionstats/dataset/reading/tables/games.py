"""Each row's user, game and step, and the checks that games are neither doubled nor run together."""

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.reading.files.cells import header_key
from decisionstats.dataset.reading.places import IN_ROW_ORDER, Ids, count_steps, identify
from decisionstats.dataset.reading.problems import FILE_AND_ROW, file_of_each_row, name_rows
from decisionstats.dataset.reading.tables.table import Table
from decisionstats.errors import Keyword, Message

GAME_COLUMNS = ("game", "round", "block", "task", "problem", "map", "level", "iteration", "trial")
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
# An iteration is a slip if it lies this far beyond the one below it, and at more than twice that.
LEAST_LEAP = 50


def place_rows(table: Table, may_be_one_game: bool) -> tuple[Ids, Ids, Floats]:
    """Each row's user and function, and its position in that game from 0."""
    frame, parts, problems = table.frame, table.parts, table.problems
    columns_found = not problems.found
    users = identify(frame, parts.user, "user", table.typed, problems)
    functions = identify(frame, parts.function, "function", table.typed, problems)
    games = np.where(
        (users.codes < 0) | (functions.codes < 0), -1, users.codes * len(functions.names) + functions.codes
    )
    steps = _steps(table, games)
    if columns_found:
        if not (may_be_one_game or parts.function or parts.iteration):
            _check_one_game_each(table, users)
        if not parts.iteration and frame.index.names == FILE_AND_ROW:
            _check_one_file_each(table, games)
        _check_duplicates(table, games, steps)
        _check_totals(table, users)
        _check_totals(table, functions)
    return users, functions, steps


def _steps(table: Table, games: Ints) -> Floats:
    counters = [table.numbers(name, required=True) for name in table.parts.iteration]
    if len(counters) == 1:
        table.problems.add_rows(
            (counters[0] < 0) | (counters[0] > np.floor(counters[0])),
            "The iteration is not a whole number from 0 or 1 up",
            Message("Correct it, or pass ", IN_ROW_ORDER),
            table.frame[table.parts.iteration[0]],
        )
    if table.counts_screens:
        return count_steps(games, [*counters, np.zeros(len(games))])
    if len(counters) == 1:
        _check_slips(table, counters[0])
    return count_steps(games, counters)


def _check_slips(table: Table, counter: Floats) -> None:
    """Report the few iterations that lie far beyond all others, since every game would be padded to them."""
    if not (counter > LEAST_LEAP).any():
        return
    distinct = np.sort(pd.unique(counter[~np.isnan(counter)]))
    leaps = np.diff(distinct) > np.maximum(distinct[:-1], LEAST_LEAP)
    for last_usual in distinct[:-1][leaps]:
        beyond = counter > last_usual
        if beyond.sum() <= min(max(3, len(counter) / 100), len(counter) / 2):
            table.problems.add_rows(
                beyond,
                f"The iteration leaps far beyond all others, which end at {last_usual:g},",
                Message("Correct it, or pass ", IN_ROW_ORDER),
                table.frame[table.parts.iteration[0]],
            )
            return


def _check_totals(table: Table, ids: Ids) -> None:
    """A spreadsheet's row of totals would pass for a user, or a game, with one decision."""
    for code, name in enumerate(ids.names):
        if name.partition("/")[0].lower().rstrip(":") in TOTALS and (rows := ids.codes == code).sum() == 1:
            table.problems.add_rows(
                rows, f"{name!r} stands for an id", "Remove the row if it sums up others."
            )


def _check_one_file_each(table: Table, games: Ints) -> None:
    """Without a counter, a second copy of a file would pass for the rest of the game."""
    files = file_of_each_row(table.frame.index)
    strays = (files != pd.Series(files).groupby(games).transform("first").to_numpy()) & (games >= 0)
    table.problems.add_rows(
        strays,
        "A game from an earlier file goes on",
        Message(
            "Remove the file if it is a copy. Otherwise name the column that orders the decisions with ",
            Keyword("iteration"),
            ", or make each file a game with ",
            Keyword("function", "file"),
            ".",
        ),
    )


def _check_duplicates(table: Table, games: Ints, steps: Floats) -> None:
    known = (games >= 0) & ~np.isnan(steps)
    next_game = np.diff(games)
    in_order = ((next_game > 0) | ((next_game == 0) & (np.diff(steps) > 0))).all()
    if in_order or not known.any():
        return
    step_codes, distinct = pd.factorize(steps)
    keys = np.where(known, games * len(distinct) + step_codes, -1 - np.arange(len(games)))
    if np.diff(np.sort(keys)).all():
        return
    repeated = pd.Series(keys).duplicated(keep=False).to_numpy()
    first = name_rows(table.frame.index, keys == keys[repeated.argmax()])
    others = repeated.sum() - (keys == keys[repeated.argmax()]).sum()
    table.problems.add(
        f"The same user, function and iteration occur in {first}",
        f", and {others:,} other rows are duplicates too" if others else "",
        ". Remove the repeats, or name every column that tells games or people apart, as in ",
        Keyword("function", ["block", "round"]),
        ".",
    )


def _check_one_game_each(table: Table, users: Ids) -> None:
    """Nothing else would show that several games had run together into one."""
    for name, column in table.frame.items():
        if header_key(name) in GAME_COLUMNS and name not in table.parts.user:
            values = pd.Series(pd.factorize(column)[0]).groupby(users.codes).agg(["nunique", "size"])
            if ((values["nunique"] > 1) & (values["nunique"] < values["size"])).any():
                table.problems.add(
                    f"Column {name!r} suggests that a user played several games. Name the column that tells "
                    "them apart with ",
                    Keyword("function"),
                    ", or pass ",
                    Keyword("function", None),
                    " if each user played one.",
                )
                return
