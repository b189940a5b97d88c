"""Where each row of a table belongs: its user, function and iteration."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.values import read_ids
from decisionstats.errors import Keyword, Message, Note

IN_ROW_ORDER = Message(Keyword("iteration", None), " to number each game's rows in their order.")
_DIGITS = re.compile(r"[0-9]+")


class Ids(NamedTuple):
    """Distinct names, and each row's position among them (-1 if it has none)."""

    codes: Ints
    names: list[str]


def natural_key(name: str) -> tuple[str, str]:
    """Sorts p2 before p10."""
    return _DIGITS.sub(_by_value, name), name


def _by_value(number: re.Match[str]) -> str:
    """A number as text that sorts by value, and before any other character."""
    digits = number[0].lstrip("0")
    return f"\0{len(digits):09}{digits}"


def identify(frame: pd.DataFrame, columns: list[str], part: str, typed: bool, problems: Problems) -> Ids:
    """Ids from one column, from several joined by "/", or "1" for every row if there is no column."""
    if not columns:
        return Ids(np.zeros(len(frame), dtype=np.int64), ["1"])
    pieces = [read_ids(frame[column], typed) for column in columns]
    remedy = "Fill it in or remove those rows."
    if typed:
        remedy += ' If the id is a word such as "NA", pandas took it for missing: pass the file itself.'
    for column, (codes, _) in zip(columns, pieces, strict=True):
        problems.add_rows(codes < 0, f"The {part} (column {column!r}) is empty", remedy)
    if len(pieces) == 1:
        return Ids(pieces[0][0], pieces[0][1].tolist())
    complete = np.all([codes >= 0 for codes, _ in pieces], axis=0)
    joined, names = pieces[0][0][complete], _escaped(pieces[0][1].tolist())
    for codes, distinct in pieces[1:]:
        endings = _escaped(distinct.tolist())
        joined, pairs = pd.factorize(joined * len(endings) + codes[complete])
        names = [f"{names[pair // len(endings)]}/{endings[pair % len(endings)]}" for pair in pairs.tolist()]
    codes = np.full(len(frame), -1)
    codes[complete] = joined
    return Ids(codes, names)


def _escaped(names: list[str]) -> list[str]:
    """Keeps ("a/b", "c") apart from ("a", "b/c")."""
    return [name.replace("\\", "\\\\").replace("/", "\\/") for name in names]


def in_natural_order(ids: Ids) -> Ids:
    keys = [natural_key(name) for name in ids.names]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Ids(np.argsort(order)[ids.codes], [ids.names[i] for i in order])


def spelling_notes(ds: xr.Dataset) -> list[Note]:
    """A note for each id or condition with names such as control and Control, or 1 and 1.0."""
    notes = []
    for name, variable in ds.variables.items():
        if variable.dtype != object or "iteration" in variable.dims or name == "axis":
            continue
        spellings: dict[str, str] = {}
        for text in pd.Series(variable.to_numpy().ravel(), dtype=object).dropna().unique():
            key = unicodedata.normalize("NFKC", str(text)).casefold().removesuffix(".0").rstrip(".")
            if (first := spellings.setdefault(key, text)) != text:
                words = f"The {name} {first!r} and {text!r} count as two. If they are one, spell them alike."
                notes.append(Note(words, kind="spelling"))
                break
    return notes


def rows_by_group(groups: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that occurs, with its rows."""
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        yield int(groups[rows[0]]), rows


def count_within(groups: Ints) -> Ints:
    """0, 1, 2, … over the members of each group, in their order."""
    return pd.Series(groups).groupby(groups, sort=False).cumcount().to_numpy()


def number_each_users_games(users: Ids, functions: Ids) -> Ids:
    """Call each user's games 1, 2, … in the order of their first rows."""
    game_of_row, games = pd.factorize(users.codes * len(functions.names) + functions.codes)
    numbers = count_within(games // len(functions.names))
    return Ids(numbers[game_of_row], [str(number + 1) for number in range(numbers.max() + 1)])


def count_steps(games: Ints, counters: list[Floats]) -> Floats:
    """Each row's position in its game, from 0, by no counter (the order of rows), one or several."""
    if not counters:
        return count_within(games).astype(float)
    if len(counters) == 1:
        return counters[0] - (0 if (counters[0] == 0).any() else 1)
    order = np.lexsort([*counters[::-1], games])
    changed = np.any([np.diff(counter[order], prepend=np.nan) != 0 for counter in counters], axis=0)
    changed |= np.diff(games[order], prepend=games[order[0]] - 1) != 0
    steps = np.empty(len(games))
    steps[order] = pd.Series(changed).groupby(games[order], sort=False).cumsum().to_numpy() - 1
    return np.where(np.isnan(counters).any(axis=0), np.nan, steps)
