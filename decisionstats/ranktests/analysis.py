"""From a formula and data to a table of rank tests."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Seed, draw_seed
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.multiplicity import ADJUSTMENTS, adjust_p_values
from decisionstats._numerics.threads import map_threads, with_progress
from decisionstats.dataset.frames import column_names
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError, require_choice, require_count, require_level
from decisionstats.formula import as_factor, model_frame, parse_formula
from decisionstats.models.baseline import BASELINE_COLUMNS, RESPONSE, has_baseline
from decisionstats.ranktests import design
from decisionstats.ranktests.groups import OVERALL_COLUMNS, PAIR_COLUMNS, Comparison, Row, Sample
from decisionstats.ranktests.one_sample import ONE_SAMPLE_COLUMNS, against_value, player_means
from decisionstats.ranktests.results import OneSampleRankTest, RankTest, SeveralGroupsRankTest

MAX_PERMUTATIONS = 10_000_000
# Tests of fewer rows spend their time in Python, where threads only wait for each other.
SMALL_TEST = {"permutation": 2_000, "pooled": 50_000}


@announce_compilation()
def rank_test(
    formula: str,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    method: str = "permutation",
    baseline: str | None = "habit",
    mu: float | None = None,
    adjust: str = "holm",
    event: object = None,
    user: str | None = None,
    strata: str | Sequence[str] | None = None,
    permutations: int = 9_999,
    level: float = 0.95,
    rng: Seed = None,
    workers: int | None = None,
) -> RankTest:
    """Test whether a response tends to be higher in some groups than in others, or than a value.

    The groups may differ within players or between them. The player is the unit of evidence.

    Parameters
    ----------
    formula : str
        ``"response ~ grouping"``, such as ``"acr ~ pareto"``. Three or more groups get one test of them
        all, and one of each pair. ``"response ~ 1"`` compares players' means with `mu`.
    data : xarray.Dataset or pandas.DataFrame
        One row a decision. Incomplete rows are dropped and counted; given decisions are left out.
    by : str or list of str, optional
        Run one test for each level, such as ``"function"``. By default there is one test of all rows.
    method : {"permutation", "pooled"}
        The default ranks within strata and permutes whole players. ``"pooled"`` is the Mann–Whitney,
        Kruskal–Wallis or signed-rank test of all rows as independent, with no baseline; on repeated
        decisions it rejects far too often.
    baseline : {"habit", None}
        Where the grouping is `pareto`, the default tests only the part of the labels that each player's
        score-blind twin does not explain. None tests the labels as they are.
    mu : float, optional
        The value that one sample is compared with.
    adjust : {"holm", "hochberg", "bonferroni", "fdr_bh", "fdr_by", "none"}
        How `p_adjusted` allows for the number of tests.
    event : optional
        Which of two values is "the group". By default Pareto, 1 or True, or else the later level.
    user : str, optional
        The column of players, if it is not ``"user"``. Without one, each row is a player.
    strata : str or list of str, optional
        Only rows that agree on these columns are compared. By default `function` and `iteration`,
        where the data has them and they are not the grouping; ``[]`` compares all rows.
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
        the higher response. A row that cannot be tested says why in `note`. Three or more groups give a
        `SeveralGroupsRankTest`, whose `pairwise` has the pairs, and one sample a `OneSampleRankTest`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> clicks = pd.DataFrame({"acr": [1, 2, 3, 4, 5, 6], "pareto": [0, 0, 0, 1, 1, 1]})
    >>> dst.rank_test("acr ~ pareto", clicks, method="pooled").tidy()[["superiority", "statistic", "p_value"]]
       superiority  statistic  p_value
    0          1.0        9.0      0.1
    >>> dst.rank_test("acr ~ 1", clicks, mu=0).tidy()[["estimate", "statistic", "p_value"]]
       estimate  statistic  p_value
    0       3.5       21.0  0.03125
    """
    _require_settings(method, baseline, mu, adjust, permutations, level)
    columns = column_names(data)
    parsed = parse_formula(formula, columns)
    term = design.grouping_term(parsed, mu)
    grouped_by = design.grouping_column(parsed, term)
    by = design.column_list("by", by)
    if user is None and "user" in columns:
        user = "user"
    strata = design.strata_of(strata, columns, method, user, term, grouped_by)
    is_pareto = grouped_by in ("pareto", RESPONSE)
    if not (is_pareto and method != "pooled" and baseline and has_baseline(columns, "rank_test")):
        baseline = None
    extra = [*by, *strata, *([user] if user else []), *([RESPONSE, *BASELINE_COLUMNS] if baseline else [])]
    frame = model_frame(formula, data, extra=extra)

    values = design.response_of(frame)
    grouping = design.grouping_of(frame, term, event)
    whole = Sample(
        values,
        grouping.codes,
        as_factor(frame.rows[user]).codes if user else design.rows_as_players(values, grouping.codes),
        design.joint_codes(frame.rows, strata),
        design.twin_of(frame.rows, str(grouped_by), grouping) if baseline else None,
    )
    levels, places = design.split(data, frame, by)
    samples = [whole.take(rows) for rows in places]
    comparison = Comparison(
        response=frame.formula.response.label,
        names=grouping.names,
        stratum=" and ".join(strata),
        method=method,
        permutations=permutations,
        level=level,
        seed=draw_seed(rng),
        is_pareto=is_pareto,
        baseline=baseline,
    )
    is_small = workers is None and len(values) < SMALL_TEST[method] * len(samples) and permutations <= 10_000
    schemes: set[str] = set()

    def tabulate(test: Callable[[Any], Row], tasks: Sequence[Any], names: Sequence[str]) -> pd.DataFrame:
        if is_small:
            rows = [test(task) for task in with_progress(tasks, len(tasks), "Testing")]
        else:
            rows = map_threads(test, tasks, workers, "Testing")
        schemes.update(row["scheme"] for row in rows if "scheme" in row)
        return _table(rows, names, levels, adjust)

    def shared(table: pd.DataFrame) -> dict[str, Any]:
        return {
            "table": table,
            "formula": frame.formula.text,
            "by": tuple(table.columns[: len(by)]),
            "comparison": comparison,
            "adjust": adjust,
            "user": user,
            "schemes": tuple(sorted(schemes)),
            "n_dropped": frame.n_dropped,
        }

    def responses(codes: Sequence[int]) -> tuple[tuple[np.ndarray, ...], ...]:
        return tuple(
            tuple(sample.values.compress(sample.groups == code) for code in codes) for sample in samples
        )

    if mu is not None:
        ranked = [sample.values if method == "pooled" else player_means(sample) for sample in samples]
        name = f"{comparison.response} vs {mu:g}"
        table = tabulate(
            lambda place: against_value(ranked[place], samples[place], mu, name, level),
            range(len(samples)),
            ONE_SAMPLE_COLUMNS,
        )
        return OneSampleRankTest(**shared(table), samples=tuple((own,) for own in ranked), mu=float(mu))
    if len(grouping.names) == 2:
        table = tabulate(comparison.two_groups, samples, PAIR_COLUMNS)
        return RankTest(**shared(table), samples=responses((1, 0)))
    codes = range(len(grouping.names))
    table = tabulate(lambda sample: comparison.all_groups(sample, str(term)), samples, OVERALL_COLUMNS)
    pairs = [(sample, later, earlier) for sample in samples for earlier, later in combinations(codes, 2)]
    pairwise = tabulate(lambda pair: comparison.pair(*pair), pairs, PAIR_COLUMNS)
    return SeveralGroupsRankTest(**shared(table), samples=responses(codes), pairwise=pairwise)


def _require_settings(
    method: str, baseline: str | None, mu: Any, adjust: str, permutations: int, level: float
) -> None:
    require_choice("method", method, ("permutation", "pooled"))
    require_choice("baseline", baseline, ("habit", None))
    require_choice("adjust", adjust, tuple(ADJUSTMENTS))
    require_count("permutations", permutations)
    if permutations > MAX_PERMUTATIONS:
        raise DataError(f"permutations can be at most {MAX_PERMUTATIONS:,}, not {permutations:,}.")
    if mu is not None and not (isinstance(mu, Real) and math.isfinite(mu)):
        raise DataError(f"mu must be one finite number, not {mu!r:.80}.")
    require_level(level)


def _table(rows: list[Row], names: Sequence[str], levels: pd.DataFrame, adjust: str) -> pd.DataFrame:
    """The tests as one family, after the levels of `by`. Every level has the same number of rows."""
    tests = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    tests["p_adjusted"] = adjust_p_values(tests["p_value"], adjust)
    each = len(rows) // len(levels)
    labels = {spare_name(name, names): levels[name].array.repeat(each) for name in levels}
    return pd.DataFrame(labels | tests, copy=False)
