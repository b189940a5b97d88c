"""From a formula and data to a table of rank tests."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints, Seed, draw_seed
from decisionstats._numerics.multiplicity import ADJUSTMENTS, adjust_p_values
from decisionstats._numerics.ranks.superiority import renumber
from decisionstats._numerics.threads import map_threads
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError, require_choice, require_count, require_level
from decisionstats.formula import (
    Binary,
    Factor,
    ModelFrame,
    as_factor,
    code_binary,
    complete_rows,
    model_frame,
)
from decisionstats.ranktests.results import RankTest
from decisionstats.ranktests.two_groups import COLUMNS, Comparison

MAX_PERMUTATIONS = 10_000_000
# Tests of fewer rows spend their time in Python, where threads only wait for each other.
SMALL_TEST = 2_000


def rank_test(
    formula: str,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    method: str = "permutation",
    adjust: str = "holm",
    event: object = None,
    user: str | None = None,
    strata: str | Sequence[str] | None = None,
    permutations: int = 9_999,
    level: float = 0.95,
    rng: Seed = None,
    workers: int | None = None,
) -> RankTest:
    """Test whether a response tends to be higher in one of two groups, within or between players.

    Parameters
    ----------
    formula : str
        ``"response ~ grouping"``, such as ``"acr ~ pareto"``. The grouping has two values.
    data : xarray.Dataset or pandas.DataFrame
        One row a decision. Incomplete rows are dropped and counted.
    by : str or list of str, optional
        Run one test for each level, such as ``"function"``. By default there is one test of all rows.
    method : {"permutation", "pooled"}
        The default ranks within strata and permutes whole players. ``"pooled"`` is the Mann–Whitney
        test, which takes all rows as independent; on repeated decisions it rejects far too often.
    adjust : {"holm", "hochberg", "bonferroni", "fdr_bh", "fdr_by", "none"}
        How `p_adjusted` allows for the number of tests.
    event : optional
        The grouping's value that is "the group". By default Pareto, 1 or True, or else the later level.
    user : str, optional
        The column of players, if it is not ``"user"``. Without one, each row is a player.
    strata : str or list of str, optional
        Only rows that agree on these columns are compared. By default `function` and `iteration`,
        where the data has them; ``[]`` compares all rows.
    permutations : int
        The number of random permutations.
    level : float
        The confidence level of the intervals.
    rng : int or numpy.random.Generator, optional
        Seeds the permutations.
    workers : int, optional
        Threads to use; all cores for large tests by default. The result does not depend on it.

    Returns
    -------
    RankTest
        ``tidy()`` has a row for each level of `by`. `superiority` is the probability that the group has
        the higher response. A row that cannot be tested says why in `note`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> clicks = pd.DataFrame({"acr": [1, 2, 3, 4, 5, 6], "pareto": [0, 0, 0, 1, 1, 1]})
    >>> dst.rank_test("acr ~ pareto", clicks, method="pooled").tidy()[["superiority", "statistic", "p_value"]]
       superiority  statistic  p_value
    0          1.0        9.0      0.1
    """
    require_choice("method", method, ("permutation", "pooled"))
    require_choice("adjust", adjust, tuple(ADJUSTMENTS))
    require_count("permutations", permutations)
    if permutations > MAX_PERMUTATIONS:
        raise DataError(f"permutations can be at most {MAX_PERMUTATIONS:,}, not {permutations:,}.")
    require_level(level)
    by = _names("by", by)
    user, strata = _design(column_names(data), method, user, strata)
    frame = model_frame(formula, data, extra=[*by, *strata, *([user] if user else [])])
    values, grouping = _response(frame), _grouping(frame, event)
    in_group = grouping.values == 1
    players = as_factor(frame.rows[user]).codes if user else _rows_as_players(values, grouping)
    stratum_codes = _joint_codes(frame.rows, strata)
    levels, groups = _split(data, frame, by)

    comparison = Comparison(
        response=frame.formula.response.label,
        names=_group_names(grouping, frame.formula.right.label),
        stratum=" and ".join(strata),
        method=method,
        permutations=permutations,
        level=level,
        seed=draw_seed(rng),
    )

    def test(rows: Ints | slice) -> dict[str, Any]:
        return comparison.row(values[rows], in_group[rows], players[rows], stratum_codes[rows])

    if workers is None and len(values) < SMALL_TEST * len(groups) and permutations <= 10_000:
        workers = 1
    rows = map_threads(test, groups, workers, "Testing")
    tests = {name: np.array([row.get(name, np.nan) for row in rows]) for name in COLUMNS}
    tests["p_adjusted"] = adjust_p_values(tests["p_value"], adjust)
    levels = {spare_name(name, COLUMNS): column for name, column in levels.items()}
    return RankTest(
        table=pd.DataFrame(levels | tests),
        formula=frame.formula.text,
        by=tuple(levels),
        comparison=comparison,
        adjust=adjust,
        user=user,
        schemes=tuple(sorted({row["scheme"] for row in rows if "scheme" in row})),
        n_dropped=frame.n_dropped,
        samples=tuple((values[rows][in_group[rows]], values[rows][~in_group[rows]]) for rows in groups),
    )


def _names(setting: str, given: Any) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise DataError(
            f"{setting} must be a column's name or a list of names, not a {type(given).__name__}."
        )
    return list(dict.fromkeys(names))


def _design(columns: list[str], method: str, user: str | None, strata: Any) -> tuple[str | None, list[str]]:
    """The column of players and those of the strata."""
    if user is None and "user" in columns:
        user = "user"
    if method == "pooled":
        if _names("strata", strata):
            raise DataError(
                'method="pooled" compares all rows, so it takes no strata; use by= to split them.'
            )
        return user, []
    if strata is not None:
        return user, _names("strata", strata)
    if user is None and "iteration" in columns:
        raise DataError(
            "The data has iterations but no user column, so the test cannot tell which rows belong to one "
            'player. Name that column, as in user="subject"; or, if every row is another person, say '
            "which rows to compare with strata=."
        )
    return user, [name for name in ("function", "iteration") if name in columns]


def _response(frame: ModelFrame) -> Floats:
    response, node = frame.response, frame.formula.response
    if isinstance(response, Factor):
        with suppress(DataError):
            return code_binary(response, node.label).values
    elif response.ndim == 1:
        return response
    raise node.error("rank_test needs one column of numbers as its response: write numbers ~ grouping.")


def _grouping(frame: ModelFrame, event: object) -> Binary:
    terms = frame.formula.main_effects("rank_test")
    if len(terms) != 1:
        raise frame.formula.right.error("rank_test takes one grouping; put other columns in by= or strata=.")
    name, value = terms[0], frame.values[terms[0]]
    try:
        return code_binary(value, name, event)
    except DataError:
        # The test is two-sided, so where no value is the obvious event either will do.
        if event is not None or (isinstance(value, np.ndarray) and value.ndim > 1):
            raise
        factor = as_factor(value)
        return code_binary(factor, name, factor.levels[-1])


def _group_names(grouping: Binary, variable: str) -> tuple[str, str]:
    """A bare 1 or TRUE says nothing in a table, so it is given with its variable."""
    prefix = f"{variable} = " if grouping.event.isdigit() or grouping.event in ("TRUE", "FALSE") else ""
    return prefix + grouping.event, prefix + grouping.other


def _rows_as_players(values: Floats, grouping: Binary) -> Ints:
    """Numbered by content, so that the order of the rows does not change the permutations."""
    return np.argsort(np.lexsort((grouping.values, values)))


def _joint_codes(rows: pd.DataFrame, columns: list[str]) -> Ints:
    """Number the combinations of these columns' levels in rising order, whatever the order of the rows."""
    codes = np.zeros(len(rows), dtype=np.int64)
    for name in columns:
        factor = as_factor(rows[name])
        codes = renumber(codes * len(factor.levels) + factor.codes)[1]
    return codes


def _split(data: Any, frame: ModelFrame, by: list[str]) -> tuple[dict[str, Any], Sequence[Ints | slice]]:
    """The levels of `by` in order of appearance, even those with no complete row, and each one's rows."""
    if not by:
        return {}, [slice(None)]
    whole = complete_rows(as_frame(data, by), by)[0] if frame.n_dropped else frame.rows
    both = pd.concat([whole, frame.rows[by]]) if frame.n_dropped else whole
    codes = pd.factorize(_joint_codes(both, by))[0]
    first = np.unique(codes[: len(whole)], return_index=True)[1]
    own = codes[-len(frame.rows) :]
    ends = np.bincount(own, minlength=len(first)).cumsum()
    return {name: whole[name].array[first] for name in by}, np.split(
        np.argsort(own, kind="stable"), ends[:-1]
    )
