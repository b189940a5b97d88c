"""A formula joined with data: the complete rows, and both sides computed on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.schema import DIMS
from decisionstats.errors import DataError
from decisionstats.formula.limits import check_written_size
from decisionstats.formula.syntax import suggestion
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


def require_columns(known: list[str], names: Sequence[str]) -> None:
    """Refuse a name that is not exactly one of the `known` columns."""
    for name in names:
        if name not in known:
            raise DataError(f"There is no column {name}{suggestion(str(name), known)}")
        if known.count(name) > 1:
            raise DataError(f"The data has {known.count(name)} columns named {name}; rename all but one.")


def complete_rows(table: pd.DataFrame, columns: Sequence[str]) -> tuple[pd.DataFrame, Bools]:
    """The rows with a value in each of `columns`, and which rows those are."""
    require_columns([name for name in table.columns if isinstance(name, str)], columns)
    complete = np.ones(len(table), dtype=bool)
    for name in columns:
        complete &= table[name].notna().to_numpy()
    return (table if complete.all() else table[complete]), complete


def model_frame(formula: str, data: Any, *, extra: Sequence[str] = ()) -> ModelFrame:
    """Drop incomplete rows, then compute the formula's variables.

    The rows keep the formula's columns, the `extra` ones (which must be complete too), and user,
    function and iteration where the data has them.

    >>> table = pd.DataFrame({"y": [0, 1, 1, 0], "x": [1, 2, 3, None]})
    >>> found = model_frame("y ~ scale(x)", table)
    >>> found.n_dropped, found.values
    (1, {'scale(x)': array([-1.,  0.,  1.])})
    """
    names = column_names(data)
    parsed = parse_formula(formula, names)
    needed = list(dict.fromkeys([*parsed.columns, *extra]))
    kept = list(dict.fromkeys([name for name in DIMS if name in names] + needed))
    require_columns(names, kept)
    table = as_frame(data, kept)
    rows, _ = complete_rows(table, needed)
    if not len(rows):
        empty = [name for name in needed if len(table) and table[name].isna().all()]
        cause = f"{empty[0]} is missing in every row" if empty else f"none has all of {', '.join(needed)}"
        raise DataError(f"No rows are left to analyse: {cause}.")
    check_written_size(parsed, len(rows))
    rows = rows.copy()  # later changes to the caller's table must not reach a fitted model
    (response,) = Variables({"": parsed.response}).evaluate(rows).values()
    variables = Variables(parsed.variables, dict.fromkeys(parsed.identifiers, "categories"))
    return ModelFrame(parsed, rows, len(table) - len(rows), response, variables.evaluate(rows), variables)
