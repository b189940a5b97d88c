"""A formula joined with data: the complete rows, and both sides computed on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.schema import DIMS
from decisionstats.dataset.task import given_of
from decisionstats.errors import DataError
from decisionstats.formula.columns import code_terms
from decisionstats.formula.limits import MAX_GROUP_COLUMNS, check_size, check_written_size
from decisionstats.formula.terms import Formula, parse_formula
from decisionstats.formula.variables import Value, Variables


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """What a formula selects from the data."""

    formula: Formula
    rows: pd.DataFrame  # complete, under the data's own index
    n_dropped: int
    response: Value
    values: dict[str, Value]  # the right-hand side's variables, by label
    variables: Variables  # computes `values` for new rows


def _require_once(known: list[str], names: Sequence[str]) -> None:
    """Refuse a name that is not exactly one of the `known` columns."""
    require_columns(names, known, "The analysis")
    for name in names:
        if known.count(name) > 1:
            raise DataError(f"The data has {known.count(name)} columns named {name}; rename all but one.")


def chosen_rows(data: Any, columns: Sequence[str]) -> pd.DataFrame:
    """These columns as a table, without a dataset's given decisions: those were shown, not chosen."""
    if not isinstance(data, xr.Dataset) or not (given := given_of(data)):
        return as_frame(data, columns)
    table = as_frame(data, [*columns, "iteration"])
    return as_frame(table[table["iteration"] > given], columns)


def complete_rows(table: pd.DataFrame, columns: Sequence[str]) -> tuple[pd.DataFrame, Bools]:
    """The rows with a value in each of `columns`, and which rows those are."""
    _require_once([name for name in table.columns.tolist() if isinstance(name, str)], columns)
    complete = np.ones(len(table), dtype=bool)
    for name in columns:
        complete &= ~np.asarray(table[name].array.isna())
    return (table if complete.all() else table[complete]), complete


def model_frame(formula: str, data: Any, *, extra: Sequence[str] = ()) -> ModelFrame:
    """Compute the formula's variables on the complete rows. Transforms learn from the dropped rows too.

    The rows keep the formula's columns, the `extra` ones (which must be complete too), and user,
    function and iteration where the data has them. Pareto labels also keep their baseline, `habit`.

    >>> table = pd.DataFrame({"y": [0, 1, 1, 0], "x": [1, 2, 3, None]})
    >>> found = model_frame("y ~ scale(x)", table)
    >>> found.n_dropped, found.values
    (1, {'scale(x)': array([-1.,  0.,  1.])})
    """
    names = column_names(data)
    parsed = parse_formula(formula, names)
    needed = list(dict.fromkeys([*parsed.columns, *extra]))
    carried = list(DIMS)
    if {"pareto", "pareto_cell"} & set(parsed.response.columns()):
        carried.append("habit")
    kept = list(dict.fromkeys([name for name in carried if name in names] + needed))
    _require_once(names, kept)
    table = chosen_rows(data, kept)
    rows, _ = complete_rows(table, needed)
    if not len(rows):
        empty = [name for name in needed if len(table) and table[name].isna().all()]
        cause = f"{empty[0]} is missing in every row" if empty else f"none has all of {', '.join(needed)}"
        raise DataError(f"No rows are left to analyse: {cause}.")
    check_written_size(parsed, len(rows))
    rows = rows.copy()  # later changes to the caller's table must not reach a fitted model
    left = Variables({"": parsed.response})
    right = Variables(parsed.variables, dict.fromkeys(parsed.identifiers, "categories"))
    if len(rows) < len(table):
        left.learn(table)
        right.learn(table)
    (response,), values = left.evaluate(rows).values(), right.evaluate(rows)
    parsed = _split_diagonals(parsed, values, right)
    return ModelFrame(parsed, rows, len(table) - len(rows), response, values, right)


def _split_diagonals(formula: Formula, values: dict[str, Value], variables: Variables) -> Formula:
    """diag(x | g) is one group term for each column, and only the data tell how many a factor has."""
    groups = []
    for written in formula.groups:
        if written.is_diagonal:
            width = code_terms(written.effects, values, variables).width
            check_size(written.node, 1, width, MAX_GROUP_COLUMNS)
            groups += [replace(written, column=column) for column in range(width)]
        else:
            groups.append(written)
    return replace(formula, groups=tuple(groups))
