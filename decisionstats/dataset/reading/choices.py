"""Choices among named options: which was chosen, and which were on offer."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Ints
from decisionstats.dataset.reading.places import natural_key
from decisionstats.dataset.reading.problems import Problems
from decisionstats.dataset.reading.values import MISSING_TEXT, TEXT, as_text, read_ids
from decisionstats.errors import DataError, Keyword, Message

MOST_OFFERS = 200_000_000
_YES, _NO = ("1", "true", "yes"), ("0", "false", "no")


class ChoiceRows(NamedTuple):
    """Each row's choice as a position among `options` (−1 for none), and its offer as (row, option)."""

    options: list[str]
    chosen: Ints
    offered: Bools | None


class _Cells(NamedTuple):
    """The options that each distinct cell of a column names, and each row's cell (−1 if it is empty)."""

    codes: Ints
    names: list[list[str]]


def read_choices(
    choice: pd.Series,
    offered: list[pd.Series] | Mapping[str, pd.Series],
    declared: list[str],
    typed: bool,
    problems: Problems,
) -> ChoiceRows:
    """The choices, from the chosen option's column and those that list the offer or flag each option."""
    if isinstance(choice.dtype, pd.CategoricalDtype) and not declared:
        declared = _option_names(choice.cat.categories.tolist(), typed)
    chosen = _named(choice, typed, lists=False)
    if isinstance(offered, Mapping):
        names = _option_names(list(offered), typed)
        offers = [_flagged(*pair, typed, problems) for pair in zip(names, offered.values(), strict=True)]
    else:
        offers = [_named(column, typed, lists=True) for column in offered]
    found = {name for cells in (chosen, *offers) for names in cells.names for name in names}
    options = list(dict.fromkeys([*declared, *sorted(found, key=natural_key)]))
    place = {name: position for position, name in enumerate(options)}
    codes = np.array([place[names[0]] if names else -1 for names in chosen.names] + [-1])[chosen.codes]
    if (codes < 0).all():
        problems.add(f"Column {choice.name!r} is empty in every row. Fill it in or name another column.")
    if not offers or not options:
        return ChoiceRows(options, codes, None)

    require_room_for_offers(len(codes), len(options))
    on_offer = np.zeros((len(codes), len(options)), dtype=bool)
    for cells in offers:
        holds = np.zeros((len(cells.names) + 1, len(options)), dtype=bool)
        for cell, names in enumerate(cells.names):
            holds[cell, [place[name] for name in names]] = True
        on_offer |= holds[cells.codes]
    problems.add_rows(
        (codes >= 0) & ~on_offer[np.arange(len(codes)), codes],
        "The choice is not among the options on offer",
        Message(Keyword("choice"), " and ", Keyword("offered"), " must call the options by the same names."),
        choice,
    )
    return ChoiceRows(options, codes, on_offer)


def require_room_for_offers(decisions: int, options: int) -> None:
    if decisions * options > MOST_OFFERS:
        raise DataError(
            f"{decisions:,} decisions × {options:,} options are over the limit of {MOST_OFFERS:,}. ",
            "Check that ",
            Keyword("offered"),
            " names columns of options, or read the users in batches.",
        )


def _option_names(values: list[Any], typed: bool) -> list[str]:
    """Options as text, with "" for none. A column with gaps is often written 1.0 where others have 1."""
    text = as_text(pd.Series(values, dtype=object)).fillna("").str.strip()
    if not typed:
        text = text.where(~text.isin(MISSING_TEXT), "").str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return text.tolist()


def _named(column: pd.Series, typed: bool, lists: bool) -> _Cells:
    codes, distinct = read_ids(column, typed)
    cells = [_listed(cell) if lists else [cell] for cell in distinct]
    names = iter(_option_names([value for cell in cells for value in cell], typed))
    return _Cells(codes, [[name for _ in cell if (name := next(names))] for cell in cells])


def _listed(cell: str) -> list[Any]:
    try:
        return json.loads(cell) if cell.startswith("[") else [cell]
    except ValueError:
        return [cell]


def _flagged(option: str, column: pd.Series, typed: bool, problems: Problems) -> _Cells:
    codes, distinct = read_ids(column, typed)
    words = pd.Series(_option_names(distinct.tolist(), False), dtype=TEXT).str.lower()
    unclear = np.append(~words.isin([*_YES, *_NO, ""]), False)[codes]
    remedy = f"Write 1 where {option!r} was on offer, and 0 where it was not."
    problems.add_rows(unclear, f"Column {column.name!r} is neither 1 nor 0", remedy, column)
    return _Cells(codes, [[option] if word in _YES else [] for word in words])
