"""`check_fit`: does a fitted model, left to play alone, behave as its players did?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Seed, draw_seed
from decisionstats._numerics.means import group_means
from decisionstats._numerics.threads import map_tasks
from decisionstats.choice import ChoiceFit
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.movement import add_movement
from decisionstats.dataset.reading.boxes import Bounds
from decisionstats.dataset.schema import DIMS, MAXIMIZE, task_variables
from decisionstats.errors import DataError, Note, require_choice, require_count, require_level, warn
from decisionstats.pareto import label_pareto
from decisionstats.results import Result, Summary, counted, format_table, result
from decisionstats.search.choice_agents.fitted_players import FittedPlayers
from decisionstats.search.planning.replicas import Replicas, plan_replicas
from decisionstats.search.planning.stand_ins import StandIn

MEASURES = ("score", "step", "repeat", "pareto")
STEP_BINS = 12
PLAYERS_A_TASK = 25


@result
class FitCheck(Result):
    """Real players' behaviour beside that of their simulated selves.

    Attributes
    ----------
    curves : pandas.DataFrame
        Each player's `value` by `measure`, `source` and `x`, which is the iteration or a step's length.
    means : pandas.DataFrame
        Each player's mean by `measure` and `source`, over the same iterations in both.
    notes : tuple of Note
        The warnings that it gave.
    """

    formula: str
    curves: pd.DataFrame
    means: pd.DataFrame
    step_unit: str
    games: str
    on_stand_ins: bool
    notes: tuple[Note, ...]

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The plotted points: means over players, with intervals.

        `score`, `repeat` and `pareto` are by iteration; `step` is the share of steps of about length `x`.
        """
        return _over_players(self.curves, ["measure", "source", "x"], level)

    def differences(self, level: float = 0.95) -> pd.DataFrame:
        """Each measure's `real` and `simulated` mean; `estimate` is simulated − real, paired by player."""
        wide = self.means.pivot(index=["measure", "user"], columns="source", values="value").dropna()
        gaps = (wide["simulated"] - wide["real"]).rename("value").reset_index()
        both = wide.groupby("measure", observed=True).mean().rename_axis(columns=None).reset_index()
        return both.merge(_over_players(gaps, ["measure"], level))

    def summary(self) -> Summary:
        """The measures' means, and how far the simulation is from them."""
        table = self.differences().rename(columns={"estimate": "difference"})
        lines = [
            f"Check of {self.formula} against {counted(self.means['user'].nunique(), 'player')}, "
            "simulated at their own estimates",
            self.games,
            "",
            format_table(table.drop(columns="n_users")),
            "",
            "Differences are simulated − real, with 95% intervals over players. The plot shows more.",
        ]
        if self.on_stand_ins:
            lines.append(
                "A difference may come from the stand-ins: pass the real tasks before you blame the model."
            )
        return Summary("\n".join([*lines, *(f"Warning: {note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """A panel for each measure, with the real and the simulated players' means and intervals."""
        from decisionstats.plots.planning import plot_fit_check

        return plot_fit_check(self.tidy(), self.step_unit, ax)


def check_fit(
    fit: ChoiceFit,
    tasks: Any = None,
    *,
    resamples: int = 3,
    pareto: bool = True,
    budget: int | None = None,
    bounds: Bounds = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> FitCheck:
    """Let a fit's own players play afresh, and compare their behaviour with the real one.

    A model can predict each next choice well, given the real history, and still drift off when it has to
    live with its own choices. This compares learning curves, step lengths, repeats and Pareto rates.

    Parameters
    ----------
    fit : ChoiceFit
    tasks, budget, bounds : optional
        As in `recover`. Pass the real tasks if you have them: otherwise the measures also differ by
        what the stand-ins miss.
    resamples : int
        How often each player is simulated.
    pareto : bool
        Label both studies with `label_pareto`'s defaults, which takes most of the time. A bandit has
        neither labels nor steps.
    rng : int or numpy.random.Generator, optional
    workers, executor : optional
        As in `choice_model`. The result does not depend on them.

    Returns
    -------
    decisionstats.search.FitCheck

    Examples
    --------
    >>> import decisionstats as dst
    >>> bandits = [dst.Bandit([0, 0, 0])] * 4
    >>> ds = dst.simulate_search(bandits, dst.ChoiceAgent("choice ~ repeat", {"repeat": 2}), rng=0)
    >>> fit = dst.choice_model("choice ~ repeat", ds, fixed={"lapse": 0})
    >>> check = dst.check_fit(fit, bandits, rng=0)
    >>> check.differences()[["measure", "real", "simulated"]].round(1).tail(1)
      measure  real  simulated
    1  repeat   0.8        0.8
    """
    if not isinstance(fit, ChoiceFit):
        raise DataError(f"check_fit needs a result of choice_model, not a {type(fit).__name__}.")
    require_count("resamples", resamples)
    require_choice("pareto", pareto, (True, False))
    replicas, notes = plan_replicas([fit], tasks, budget, bounds, fit.n_users * int(resamples))
    warn(*notes)
    workers = replicas.threads(workers)
    task, players = fit.study.games.task, replicas.players(fit, are_own=True)
    has_labels = pareto and not task.is_bandit and "score" in fit.data
    parts = [
        (source, range(first, min(first + PLAYERS_A_TASK, count)))
        for source, count in (("real", fit.n_users), ("simulated", fit.n_users * resamples))
        for first in range(0, count, PLAYERS_A_TASK)
    ]
    work = partial(
        _decisions, players=players, replicas=replicas, entropy=draw_seed(rng), has_labels=has_labels
    )
    table = pd.concat(
        map_tasks(work, parts, workers=workers, executor=executor, description="Checking the fit"),
        ignore_index=True,
    )
    if not (task.is_bandit or task.in_tiles):  # only simulated clicks land exactly on a candidate twice
        near = min(field.candidates.cell_width for field in task.fields) / 2
        table["repeat"] = (table["step"] < near).astype(float).mask(table["step"].isna())
    last = table.groupby(["user", "source"])["iteration"].max().groupby("user").min()
    table = table[table["iteration"] <= table["user"].map(last)]
    measures = [
        name
        for name in MEASURES
        if name in table and table.loc[table["source"] == "real", name].notna().any()
    ]
    curves = [
        _step_shares(table, task.in_tiles) if name == "step" else _by_iteration(table, name)
        for name in measures
    ]
    means = _matched_means(table, measures).rename_axis(columns="measure").stack()
    in_order = {"measure": pd.CategoricalDtype(measures)}
    return FitCheck(
        fit.formula,
        pd.concat(curves, keys=measures, names=["measure"])
        .dropna()
        .rename("value")
        .reset_index()
        .astype(in_order),
        means.rename("value").reset_index().astype(in_order),
        "tiles" if task.in_tiles else "sides of the box",
        str(replicas),
        isinstance(replicas.arenas[0].task, StandIn),
        tuple(notes),
    )


def _decisions(
    part: tuple[str, range], players: FittedPlayers, replicas: Replicas, entropy: int, has_labels: bool
) -> pd.DataFrame:
    """Each chosen decision's measures, of some real players or of simulated ones under the real names."""
    source, numbers = part
    fit, models = players.fit, np.array(numbers) % players.fit.n_users
    users = fit.study.games.users[models]
    ds: xr.Dataset = (
        fit.data.sel(user=users)
        if source == "real"
        else replicas.simulate(players, models, entropy, numbers.start).ds
    )
    as_read = {*DIMS, "axis", "option", "location", "choice", "score", MAXIMIZE, *task_variables(ds)}
    ds = ds.drop_vars([name for name in ds.variables if name not in as_read]).drop_attrs(deep=False)
    ds = add_movement(ds.compute(), workers=1)
    table = as_frame(label_pareto(ds, workers=1) if has_labels else ds, [*DIMS, *MEASURES])
    table = table[table["iteration"] > replicas.starts].drop(columns="function")
    table = table.astype({name: float for name in MEASURES if name in table})
    return table.assign(source=source, user=users[ds.indexes["user"].get_indexer(table["user"])])


def _matched_means(table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """By source and player, with each iteration weighted by the player's real decisions at it.

    Simulated games all have one length. Where real ones do not, plain means would differ by that alone.
    """
    grouped = table.groupby(["source", "user", "iteration"])[measures]
    means, counts = grouped.mean(), grouped.count().loc["real"]
    weights = counts.where(means.loc["simulated"].reindex(counts.index).notna(), 0)
    totals = {source: (means.loc[source] * weights).groupby("user").sum() for source in ("real", "simulated")}
    return pd.concat(
        {source: own / weights.groupby("user").sum() for source, own in totals.items()}, names=["source"]
    )


def _by_iteration(table: pd.DataFrame, name: str) -> pd.Series:
    return table.groupby(["source", "user", table["iteration"].astype(float).rename("x")])[name].mean()


def _step_shares(table: pd.DataFrame, in_tiles: bool) -> pd.Series:
    """Each player's share of steps in each bin. On a board the bins are whole tiles wide."""
    steps = table.dropna(subset="step")
    width = steps["step"].max() / STEP_BINS
    width = max(np.ceil(width), 1.0) if in_tiles else width or 1.0
    bins = ((steps["step"] / width).round() * width).rename("x")
    counts = steps.groupby(["source", "user", bins]).size().unstack(fill_value=0)
    return counts.div(counts.sum(axis=1), axis=0).stack()


def _over_players(values: pd.DataFrame, keys: list[str], level: float) -> pd.DataFrame:
    require_level(level)
    values = values.sort_values(keys)
    starts = np.flatnonzero(~values.duplicated(keys))
    numbers: Floats = values["value"].to_numpy(float)
    means = group_means(numbers, starts)
    low, high = means.interval(level, "skew")
    table = values[keys].iloc[starts].reset_index(drop=True)
    return table.assign(estimate=means.mean, conf_low=low, conf_high=high, n_users=means.n)
