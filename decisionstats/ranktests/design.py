"""What a rank test compares: the response, the groups, the players and the strata, from a formula."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.midranks import renumber
from decisionstats.dataset.names import as_names
from decisionstats.errors import DataError, Keyword
from decisionstats.formula import (
    Factor,
    Formula,
    ModelFrame,
    as_factor,
    chosen_rows,
    code_binary,
    complete_rows,
)
from decisionstats.models.baseline import RESPONSE, baseline_covariates
from decisionstats.ranktests.groups import Twin

MAX_GROUPS = 30
MAX_NUMBERED_GROUPS = 10  # more distinct numbers than this are taken for a measurement


class Grouping(NamedTuple):
    """Each row's group, and the groups' names as `Comparison` takes them."""

    codes: Ints
    names: tuple[str, ...]


def column_list(setting: str, given: Any) -> list[str]:
    """A setting that names no column, one or several."""
    if isinstance(given, pd.Series | np.ndarray) or not all(isinstance(n, str) for n in as_names(given)):
        raise DataError(
            f"{setting} must be a column's name or a list of names, not a {type(given).__name__}."
        )
    return as_names(given)


def grouping_term(formula: Formula, mu: float | None) -> str | None:
    """The label of the one grouping, or None for one sample."""
    terms = formula.main_effects("rank_test")
    if len(terms) > 1:
        raise formula.right.error("rank_test takes one grouping; put other columns in by= or strata=.")
    if not terms and mu is None:
        raise formula.right.error("rank_test takes one grouping, or a value to compare with, as in mu=0.")
    if terms and mu is not None:
        raise DataError('mu is for one sample, as in rank_test("y ~ 1", data, mu=0); by= splits it.')
    return terms[0] if terms else None


def grouping_column(formula: Formula, term: str | None) -> str | None:
    """The column whose levels are the groups, as in `x` or `factor(x)`, or the label that they recode."""
    if term is None:
        return None
    node = formula.variables[term]
    used = set(node.columns())
    is_whole = node.kind == "name" or (node.kind == "call" and node.value in ("C", "factor", "as.factor"))
    is_whole = is_whole and all(child.kind in ("name", "keyword") for child in node.children)
    return used.pop() if len(used) == 1 and (is_whole or used <= {"pareto", RESPONSE}) else None


def strata_of(
    given: Any, columns: list[str], method: str, user: str | None, term: str | None, grouped_by: str | None
) -> list[str]:
    """The columns on which compared rows agree: by default function and iteration, unless grouped by."""
    strata = column_list("strata", given)
    if strata and (method == "pooled" or term is None):
        test = "A test of one sample" if term is None else 'method="pooled"'
        raise DataError(f"{test} compares all rows, so it takes no strata; use by= to split them.")
    if method == "pooled" or given is not None:
        return strata
    if user is None and "iteration" in columns:
        raise DataError(
            "The data has iterations but no user column, so the test cannot tell which rows belong to one "
            'player. Name that column, as in user="subject"; or, if every row is another person, say '
            "which rows to compare with strata=."
        )
    if term is None:
        return []
    return [name for name in ("function", "iteration") if name in columns and name != grouped_by]


def response_of(frame: ModelFrame) -> Floats:
    """The numbers to rank. Ordered categories rank in their order."""
    response, node = frame.response, frame.formula.response
    if isinstance(response, Factor):
        with suppress(DataError):
            return code_binary(response, node.label).values
        if response.is_ordered:
            return response.codes.astype(float) + 1
    elif response.ndim == 1:
        return response
    raise node.error("rank_test needs one column of numbers as its response: write numbers ~ grouping.")


def grouping_of(frame: ModelFrame, term: str | None, event: object) -> Grouping:
    """One group; two, with the event coded 1; or several, in the order of their levels."""
    if term is None:
        return Grouping(np.zeros(len(frame.rows), np.int64), ("all",))
    value = frame.values[term]
    try:
        binary = code_binary(value, term, event)
    except DataError:
        if event is not None or (isinstance(value, np.ndarray) and value.ndim > 1):
            raise
        factor = as_factor(value)
        if len(factor.levels) > 2:
            _require_few_groups(term, len(factor.levels), isinstance(value, Factor))
            return Grouping(factor.codes.astype(np.int64), _named(factor.levels, term))
        # The test is two-sided, so where no value is the obvious event either will do.
        binary = code_binary(factor, term, factor.levels[-1])
    return Grouping(binary.values.astype(np.int64), _named((binary.event, binary.other), term))


def _require_few_groups(term: str, count: int, is_categorical: bool) -> None:
    if count > MAX_GROUPS or (count > MAX_NUMBERED_GROUPS and not is_categorical):
        remedy = f"If they are groups, write factor({term})" if count <= MAX_GROUPS else "Merge some"
        raise DataError(
            f"A grouping has two values or a few (at most {MAX_GROUPS}), and {term} has {count:,}. "
            f"{remedy}; for a trend, use lmer."
        )


def _named(levels: Sequence[str], term: str) -> tuple[str, ...]:
    """A bare 1 or TRUE says nothing in a table, so it is given with its variable."""
    if all(level.isdigit() or level in ("TRUE", "FALSE") for level in levels):
        return tuple(f"{term} = {level}" for level in levels)
    return tuple(levels)


def twin_of(rows: pd.DataFrame, label: str, grouping: Grouping) -> Twin:
    """What the baseline needs. Its labels are turned round if the group is Not-Pareto."""
    pareto, labels = (code_binary(rows[name], "pareto").values for name in (label, RESPONSE))
    if not np.array_equal(pareto, grouping.codes):
        labels = 1 - labels
    functions = joint_codes(rows, ["function"] if "function" in rows else [])
    if not np.isfinite(covariates := baseline_covariates(rows)).all():
        raise DataError(
            "The baseline has infinite values; label again, or pass ", Keyword("baseline", None), "."
        )
    return Twin(labels, covariates, functions)


def rows_as_players(values: Floats, groups: Ints) -> Ints:
    """Numbered by content, so that the order of the rows does not change the permutations."""
    return np.argsort(np.lexsort((groups, values)))


def joint_codes(rows: pd.DataFrame, columns: list[str]) -> Ints:
    """Number the combinations of these columns' levels in rising order, whatever the order of the rows."""
    codes = np.zeros(len(rows), dtype=np.int64)
    for name in columns:
        factor = as_factor(rows[name])
        codes = renumber(codes * len(factor.levels) + factor.codes)[1]
    return codes


def split(data: Any, frame: ModelFrame, by: list[str]) -> tuple[pd.DataFrame, Sequence[Ints | slice]]:
    """The levels of `by` in order of appearance, even those with no complete row, and each one's rows."""
    if not by:
        return pd.DataFrame(index=pd.RangeIndex(1)), [slice(None)]
    whole = complete_rows(chosen_rows(data, by), by)[0] if frame.n_dropped else frame.rows
    both = pd.concat([whole, frame.rows[by]]) if frame.n_dropped else whole
    codes = pd.factorize(joint_codes(both, by))[0]
    # Levels are numbered as they appear, so the highest number so far rises at each level's first row.
    first = np.searchsorted(np.maximum.accumulate(codes), np.arange(codes.max() + 1))
    own = codes[-len(frame.rows) :].astype(np.min_scalar_type(len(first)))  # small integers sort fastest
    ends = np.bincount(own, minlength=len(first)).cumsum()
    levels = pd.DataFrame({name: whole[name].array[first] for name in by}, copy=False)
    return levels, np.split(np.argsort(own, kind="stable"), ends[:-1])
