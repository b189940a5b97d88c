"""Which agent finds better scores, and sooner: paired by run, function by function."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.means import INTERVALS, group_means
from decisionstats._numerics.multiplicity import ADJUSTMENTS, adjust_p_values
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import is_maximizing, require_variables, require_whole_games
from decisionstats.errors import DataError, require_choice, require_level
from decisionstats.results import Result, Summary, counted, format_table, result

METRICS = {"final": "Best score at the end", "area": "Area under the best-so-far curve, per decision"}


@result
class AgentComparison(Result):
    """Paired tests between agents, with their best-so-far curves."""

    tests: pd.DataFrame
    best_so_far: pd.DataFrame  # (function, agent, run) × iteration
    adjust: str
    level: float
    maximize: bool
    interval: str

    def tidy(self) -> pd.DataFrame:
        """One test a row. `estimate` is the mean over `n` runs of `agent` minus `versus`.

        `better` names the better agent where `p_adjusted` is below 1 − level. The intervals are not adjusted.
        """
        return self.tests.copy()

    def scoreboard(self) -> pd.DataFrame:
        """By metric and pair, the number of functions where `agent` is better, worse or undecided."""
        tests = self.tests
        verdicts = tests.assign(
            better=tests["better"] == tests["agent"],
            undecided=tests["better"].isna(),
            worse=tests["better"] == tests["versus"],
        )
        pairs = verdicts.groupby(["metric", "agent", "versus"], sort=False, as_index=False)
        return pairs[["better", "undecided", "worse"]].sum()

    def curves(self) -> pd.DataFrame:
        """The best score so far at each iteration: its mean over runs, with `sd` and the mean's interval."""
        values = (
            self.best_so_far.stack().reorder_levels(["function", "agent", "iteration", "run"]).sort_index()
        )
        points = values.index.droplevel("run")
        starts = np.flatnonzero(~points.duplicated())
        means = group_means(values.to_numpy(), starts)
        low, high = means.interval(self.level, self.interval)
        table = points[starts].to_frame(index=False)
        return table.assign(n=means.n, estimate=means.mean, sd=means.sd, conf_low=low, conf_high=high)

    def summary(self) -> Summary:
        """The tests on each metric, and their tally."""
        shown = [
            "function",
            "agent",
            "versus",
            "n",
            "estimate",
            "conf_low",
            "conf_high",
            "p_adjusted",
            "better",
        ]
        direction = "higher" if self.maximize else "lower"
        skew = ", allowing for skew" if self.interval == "skew" else ""
        parts = [
            f"Agents compared by paired t-tests over runs{skew}; {direction} is better\n"
            f"estimate is agent − versus, with {100 * self.level:g}% intervals; "
            f"{ADJUSTMENTS[self.adjust]} adjustment over {counted(len(self.tests), 'test')}"
        ]
        for metric, tests in self.tests.groupby("metric", sort=False):
            table = tests[shown].fillna({"better": ""})
            parts.append(f"{METRICS[metric]}\n{format_table(table)}")
        parts.append(f"Number of functions\n{format_table(self.scoreboard())}")
        arms = self.tests[["conf_low", "conf_high"]].sub(self.tests["estimate"], axis=0).abs()
        if lopsided := int((arms.max(axis=1) > 2 * arms.min(axis=1)).sum()):
            parts.append(
                f"In {counted(lopsided, 'test')} a few runs carry the difference. Rarer ones may be missing, "
                "so simulate more runs before you quote its size."
            )
        return Summary("\n\n".join(parts))

    def plot(self, ax: Any = None, *, band: str = "interval") -> Any:
        """One panel a function. The `band` is the mean's "interval", or one "sd" over runs on each side."""
        from decisionstats.plots.search import plot_curves

        require_choice("band", band, ("interval", "sd"))
        curves = self.curves()
        if band == "interval":
            return plot_curves(curves, f"{100 * self.level:g}% interval", ax)
        mean, sd = curves["estimate"], curves["sd"]
        return plot_curves(curves.assign(conf_low=mean - sd, conf_high=mean + sd), "± 1 SD", ax)


def compare_agents(
    ds: xr.Dataset,
    *,
    versus: str | None = None,
    adjust: str = "holm",
    level: float = 0.95,
    interval: str = "skew",
) -> AgentComparison:
    """Compare agents on each function, pairing the runs in which they shared their starts.

    Two metrics are tested by paired t-tests: the best score at the end (`final`), and the mean of the best
    score so far over all decisions (`area`), which also rewards finding it early.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `simulate_search`, or a selection from one.
    versus : str, optional
        Compare each other agent with this one. By default all pairs are compared.
    adjust : str
        The adjustment of the p-values, over all tests together; the choices are those of `rank_test`.
    level : float
        The confidence level.
    interval : {"skew", "t"}
        "skew" lengthens Student's interval on the side of the differences' long tail, and the p-value agrees
        with it. "t" is the plain paired t-test, which holds for nearly symmetric differences.

    Returns
    -------
    AgentComparison
        With `tidy`, `summary`, `scoreboard`, `curves` and `plot`.

    Examples
    --------
    >>> import decisionstats as dst
    >>> agents = {"random": dst.RandomSearch(), "bo": dst.BayesOpt()}
    >>> tests = dst.compare_agents(dst.simulate_search("branin", agents, rng=0)).tidy()
    >>> tests[["metric", "function", "agent", "versus", "n", "better"]].head(1)
      metric function agent  versus   n better
    0  final   branin    bo  random  30     bo
    """
    require_variables(ds, ["score", "agent", "run"], "compare_agents")
    require_whole_games(ds, "compare_agents")
    require_level(level)
    require_choice("interval", interval, INTERVALS)
    maximize = is_maximizing(ds)
    best = _best_so_far(ds, maximize)
    agents = list(best.index.unique("agent").sort_values())
    if len(agents) < 2:
        raise DataError(f"compare_agents needs at least two agents, and the dataset has {len(agents)}.")
    require_choice("versus", versus, (None, *agents))
    pairs = [(later, earlier) for earlier, later in combinations(agents, 2)]
    if versus is not None:
        pairs = [(agent, versus) for agent in agents if agent != versus]

    rows = []
    for metric, values in zip(METRICS, (best.iloc[:, -1], best.mean(axis=1)), strict=True):
        by_agent = values.unstack("agent")
        for agent, other in pairs:
            for function, paired in (by_agent[agent] - by_agent[other]).groupby("function", observed=True):
                differences = paired.dropna().to_numpy()
                if len(differences) < 2:
                    raise DataError(
                        f"Agents {agent!r} and {other!r} share {counted(len(differences), 'run')} of "
                        f"{function!r}; a paired test needs at least 2."
                    )
                names = {"metric": metric, "function": function, "agent": agent, "versus": other}
                rows.append(names | _paired_t(differences, level, interval))
    tests = pd.DataFrame(rows)
    tests["p_adjusted"] = adjust_p_values(tests["p_value"], adjust)
    leader = tests["agent"].where((tests["estimate"] > 0) == maximize, tests["versus"])
    tests["better"] = leader.where(tests["p_adjusted"] < 1 - level)
    return AgentComparison(tests, best, adjust, level, maximize, interval)


def _best_so_far(ds: xr.Dataset, maximize: bool) -> pd.DataFrame:
    keys = ["function", "agent", "run"]
    frame = as_frame(ds, [*keys, "iteration", "score"]).dropna(subset=keys)
    frame["function"] = pd.Categorical(frame["function"], np.atleast_1d(ds["function"]).tolist())
    frame = frame.astype({"agent": "category", "run": int})
    if (repeated := frame.duplicated([*keys, "iteration"])).any():
        _, agent, run = frame.loc[repeated.idxmax(), keys]
        raise DataError(f"Several users are run {run} of agent {agent!r}; give each its own run number.")
    scores = frame.pivot(index=keys, columns="iteration", values="score").sort_index()
    scores = scores.reindex(columns=pd.Index(ds["iteration"].to_numpy(), name="iteration"))
    if (incomplete := scores.isna().any(axis=1)).any():
        function, agent, run = incomplete.idxmax()
        raise DataError(
            f"Run {run} of agent {agent!r} on {function!r} lacks some scores. Games are compared at one "
            "length: select the iterations that all of them have."
        )
    return scores.cummax(axis=1) if maximize else scores.cummin(axis=1)


def _paired_t(differences: Floats, level: float, interval: str) -> dict[str, float]:
    means = group_means(differences, np.zeros(1, np.int64))
    low, high = means.interval(level, interval)
    # Equal differences have no t. The sign test says how likely it is that all go one way.
    sign_test = np.where(means.mean == 0, 1.0, 2.0 ** (1 - means.n))
    test = {
        "n": means.n,
        "estimate": means.mean,
        "std_error": means.std_error,
        "statistic": means.statistic,
        "p_value": np.where(means.sd > 0, means.p_value(interval), sign_test),
        "conf_low": low,
        "conf_high": high,
    }
    return {name: value.item() for name, value in test.items()}
