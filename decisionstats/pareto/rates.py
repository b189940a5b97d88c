"""How often players decide on the Pareto front, beside how often their score-blind twins would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.student import t_margin, t_p_value, wilson_interval
from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.names import as_names, require_columns
from decisionstats.errors import DataError, Keyword, require_choice, require_level
from decisionstats.formula import code_binary
from decisionstats.models.baseline import has_baseline
from decisionstats.pareto.fields import describe_task
from decisionstats.pareto.labels import require_unedited
from decisionstats.results import Result, Summary, counted, format_table, result

# Each baseline, with the label that it is compared with.
BASELINES = {"habit": "pareto_cell", "chance": "pareto"}
MEANS = ("rate", "cell_rate", "habit", "chance", "excess")
SHARES = [*MEANS, "rate_low", "rate_high", "std_error", "conf_low", "conf_high"]
RESERVED = ("pareto", "pareto_cell", "n_users", "n_decisions", "statistic", "p_value", *SHARES)
# Simulated score-blind players stray from their twins by up to this much, so less is no finding.
BASELINE_ERROR = 0.01
# Below this n·p·(1 − p), a plain t interval is too often wrong.
FEW_LABELS = 20
_READINGS = {
    "habit": "The excess is cell_rate (the label of the candidate nearest each click) less habit (the rate\n"
    "of a twin who moves as the player does, blind to scores). Read an excess within a point of 0 as none.",
    "chance": "Score-blind players can be over 20 points from random clicks, so this excess does not show\n"
    "that scores were used.",
    None: "These labels come with no baseline, so the rates do not show whether scores were used.",
}


@result
class ParetoRates(Result):
    """Pareto rates by group, with each player weighted equally.

    Attributes
    ----------
    baseline : str or None
        What `excess` is measured from: "habit", "chance", or None for labels that have neither.
    """

    table: pd.DataFrame
    by: tuple[str, ...]
    level: float
    baseline: str | None
    task: str = ""

    def tidy(self) -> pd.DataFrame:
        """One row a group. `std_error`, `p_value` and the `conf_` columns are about `excess`."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The rates in percent."""
        note = f"Each player counts once. {100 * self.level:g}% t intervals for the "
        if self.baseline is None:
            lead, shown = "Pareto decisions in percent", ["rate", "rate_low", "rate_high"]
            note += "rate, over players."
        else:
            rival = "score-blind twins" if self.baseline == "habit" else "random clicks"
            lead = f"Pareto decisions in percent, beside what {rival} would score"
            shown = [*compared_columns(self.baseline), "excess", "conf_low", "conf_high", "p_value"]
            note += "excess, over players; p-values are not adjusted."
        if (self.table["n_users"] < 2).any():
            note += " A group of one player has none."
        table = in_percent(self.table[[*self.by, "n_users", "n_decisions", *shown]], SHARES)
        table = table.assign(**{name: table[name].astype(object).fillna("(missing)") for name in self.by})
        notes = "\n".join(filter(None, [_READINGS[self.baseline], note, self.task]))
        return Summary(f"{lead}\n\n{format_table(table)}\n\n{notes}")

    def plot(self, ax: Any = None) -> Any:
        """Each group's rate and interval, beside its baseline."""
        from decisionstats.plots.pareto import plot_rates

        return plot_rates(self.table, self.by, self.level, self.baseline, ax)


def pareto_rates(
    ds: xr.Dataset, by: str | Sequence[str] | None = None, *, baseline: str = "habit", level: float = 0.95
) -> ParetoRates:
    """The share of Pareto decisions, the share that score-blind twins would score, and the excess.

    Shares are taken for each player and then averaged, and intervals are t intervals over players:
    one player's clicks are not independent evidence.

    Parameters
    ----------
    ds : xarray.Dataset or pandas.DataFrame
        Labelled decisions. Labels that come with no baseline get only the rate and its interval.
    by : str or sequence of str, optional
        What to group by, such as "function", "iteration", "user" or a condition.
    baseline : {"habit", "chance"}
        By default the excess is `pareto_cell` − `habit`, which is about 0 for players who ignore scores.
        "chance" gives `pareto` − `chance`, which also rewards the shape of a path.
    level : float
        The intervals' confidence level.

    Returns
    -------
    ParetoRates

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.label_pareto(dst.load_dataset("search_simulated").isel(user=slice(3)))
    >>> dst.pareto_rates(ds, by="function").tidy()[["function", "n_users", "n_decisions"]].head(2)
      function  n_users  n_decisions
    0   ackley        3           51
    1    beale        3           51
    """
    require_level(level)
    require_choice("baseline", baseline, tuple(BASELINES))
    groups, known = grouping(ds, by), column_names(ds)
    require_columns(["user", "pareto"], known, "pareto_rates")
    is_known = has_baseline(known, "pareto_rates") if baseline == "habit" else "chance" in known
    used, task = (baseline if is_known else None), ""
    if isinstance(ds, xr.Dataset):
        task = describe_task(ds)
        if used:
            require_unedited(ds)
    rows = as_frame(ds, [*groups, "user", "pareto", "pareto_cell", "habit", "chance"])
    return ParetoRates(rate_table(rows, groups, level, used), groups, level, used, task)


def compared_columns(baseline: str) -> list[str]:
    """The rate, and then what the excess is the difference of."""
    return ["rate", "cell_rate", "habit"] if baseline == "habit" else ["rate", "chance"]


def grouping(data: Any, by: str | Sequence[str] | None, taken: Sequence[str] = ()) -> tuple[str, ...]:
    """`by` as names of columns that exist, and that neither the rates nor `taken` use."""
    names = tuple(as_names(by))
    require_columns(names, column_names(data), Keyword("by"))
    for name in names:
        if name in (*RESERVED, *taken):
            raise DataError(
                Keyword("by", name), " is also a column of the result; rename the variable to group by it."
            )
    return names


def rate_table(
    rows: pd.DataFrame, by: tuple[str, ...], level: float, baseline: str | None, **others: np.ndarray
) -> pd.DataFrame:
    """The table of `ParetoRates.tidy` from one row a decision, with `others` averaged in the same way.

    Decisions whose group is missing form a group of their own.
    """
    rows = rows.assign(**others)[rows["pareto"].notna()].reset_index(drop=True)
    shares = _shares(rows, baseline).join(rows[list(others)].astype(float))
    keys = [rows[name] for name in by] or [pd.Series(0, rows.index)]
    options: dict[str, Any] = {"observed": True, "dropna": False, "sort": False}
    players = shares.groupby([*keys, rows["user"].rename(None)], **options)
    group_levels = list(range(len(keys)))
    groups = players.mean().groupby(level=group_levels, **options)
    mean, spread, n_users = groups.mean(), groups.sem(), groups.size()
    n_decisions = players.size().groupby(level=group_levels, **options).sum()
    # Where Pareto labels are few, all players can agree by luck. The error is then at least that of
    # independent labels at the baseline's rate.
    of_players_means = players["variance"].mean() / players.size()
    variance = of_players_means.groupby(level=group_levels, **options).mean() / n_users
    is_sparse = n_decisions * mean["variance"] < FEW_LABELS
    error = spread["excess"].mask(is_sparse, np.maximum(spread["excess"], np.sqrt(variance)))
    statistic = mean["excess"] / error.where(error > 0)
    margin = t_margin(error, n_users - 1, level)
    rate_low, rate_high = _rate_interval(mean["rate"], spread["rate"], n_users, n_decisions, level)
    table = pd.DataFrame(
        {
            "n_users": n_users,
            "n_decisions": n_decisions,
            "rate": mean["rate"],
            "rate_low": rate_low,
            "rate_high": rate_high,
            **{name: mean[name] for name in MEANS[1:]},
            "std_error": error,
            "statistic": statistic,
            "p_value": t_p_value(statistic, n_users - 1),
            "conf_low": (mean["excess"] - margin).clip(lower=-1),
            "conf_high": (mean["excess"] + margin).clip(upper=1),
            **{name: mean[name] for name in others},
        }
    ).reset_index(drop=not by)
    return table.sort_values(list(by), key=_display_order, ignore_index=True) if by else table


def _shares(rows: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    """Each labelled decision's part in `MEANS`, and its label's variance if the baseline were true."""
    if rows.empty:
        raise DataError(
            "No decision has a label: each game ends within the warm-up, or lacks an early click or score."
        )
    # A study's own column may have one of these names, and mean something else.
    is_ours = {"pareto_cell", "habit"} <= set(rows)
    names = ["pareto_cell", "habit", "chance"] if is_ours else ["chance"] if baseline else []
    values = pd.DataFrame({name: _as_shares(rows[name]) for name in names if name in rows}, rows.index)
    values = values.reindex(columns=["pareto_cell", "habit", "chance"])
    values["pareto"] = code_binary(rows["pareto"], "pareto", "Pareto").values
    excess = variance = np.nan
    if baseline is not None:
        excess, variance = (
            values[BASELINES[baseline]] - values[baseline],
            values[baseline] * (1 - values[baseline]),
        )
        if unknown := int(np.isnan(excess).sum()):
            raise DataError(
                f"{baseline} is missing for {counted(unknown, 'labelled decision')}; run label_pareto again."
            )
    return values.rename(columns={"pareto": "rate", "pareto_cell": "cell_rate"}).assign(
        excess=excess, variance=variance
    )


def _as_shares(column: pd.Series) -> pd.Series:
    shares = pd.to_numeric(column, errors="coerce").astype(float)
    if (is_wrong := column.notna() & ~shares.between(0, 1)).any():
        raise DataError(
            f"{column.name} should run from 0 to 1, as label_pareto makes it, but has the value "
            f"{column[is_wrong].tolist()[0]!r}. Rename a column of your own, or run label_pareto again."
        )
    return shares


def _rate_interval(
    rate: pd.Series, error: pd.Series, n_users: pd.Series, n_decisions: pd.Series, level: float
) -> tuple[pd.Series, pd.Series]:
    """The t interval; with few labels of one kind, Wilson's, for as many labels as would give this error."""
    label_variance, margin = rate * (1 - rate), t_margin(error, n_users - 1, level)
    trials = (label_variance / error**2).where(error > 0, n_users).clip(upper=n_decisions)
    low, high = wilson_interval(rate.to_numpy(), trials.to_numpy(), n_users.to_numpy() - 1, level)
    is_sparse = n_decisions * label_variance < FEW_LABELS
    return (rate - margin).clip(lower=0).mask(is_sparse, low), (rate + margin).clip(upper=1).mask(
        is_sparse, high
    )


def in_percent(table: pd.DataFrame, shares: Sequence[str]) -> pd.DataFrame:
    """The table with these columns as percentages to one decimal."""
    return table.assign(
        **{
            name: table[name].map(lambda x: "" if np.isnan(x) else f"{100 * x:.1f}")
            for name in shares
            if name in table
        }
    )


def _display_order(column: pd.Series) -> pd.Series:
    """Numbers and categories sort; text keeps the data's order, in which p2 precedes p10."""
    if pd.api.types.is_string_dtype(column.dtype):
        return pd.Series(pd.factorize(column, use_na_sentinel=False)[0], column.index)
    return column
