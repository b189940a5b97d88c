"""How often players decide on the Pareto front, beside how often random clicks would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr, stdtrit

from decisionstats.dataset.frames import as_frame, column_names
from decisionstats.dataset.schema import require_variables
from decisionstats.errors import DataError, require_level
from decisionstats.formula import code_binary
from decisionstats.pareto.labels import is_pareto
from decisionstats.pareto.settings import Settings
from decisionstats.results import Result, Summary, counted, format_table, result

SHARES = ["rate", "rate_low", "rate_high", "chance", "excess", "std_error", "conf_low", "conf_high"]


@result
class ParetoRates(Result):
    """Pareto rates by group, with each player weighted equally."""

    table: pd.DataFrame
    by: tuple[str, ...]
    level: float

    def tidy(self) -> pd.DataFrame:
        """One row a group. `std_error`, `p_value` and the `conf_` columns are about `excess`."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The rates in percent."""
        if self.table["chance"].isna().all():
            lead = "Pareto decisions in percent (these labels come with no chance rate)"
            shown, bounded = ["rate", "rate_low", "rate_high"], "rate"
        else:
            lead = "Pareto decisions in percent, beside what random clicks would score"
            shown, bounded = ["rate", "chance", "excess", "conf_low", "conf_high", "p_value"], "excess"
        table = in_percent(self.table[[*self.by, "n_users", "n_decisions", *shown]], SHARES)
        table = table.assign(**{name: table[name].astype(object).fillna("(missing)") for name in self.by})
        note = f"Each player counts once. {100 * self.level:g}% t intervals for the {bounded}, over players"
        note += "; p-values are not adjusted." if bounded == "excess" else "."
        if (self.table["n_users"] < 2).any():
            note += " A group of one player has none."
        return Summary(f"{lead}\n\n{format_table(table)}\n\n{note}")

    def plot(self, ax: Any = None) -> Any:
        """Each group's rate and interval, beside its chance rate."""
        from decisionstats.plots.pareto import plot_rates

        return plot_rates(self.table, self.by, self.level, ax)


def pareto_rates(
    ds: xr.Dataset, by: str | Sequence[str] | None = None, *, level: float = 0.95
) -> ParetoRates:
    """The share of Pareto decisions, the share that random clicks would score, and the excess.

    Shares are taken for each player and then averaged, and intervals are t intervals over players:
    one player's clicks are not independent evidence.

    Parameters
    ----------
    ds : xarray.Dataset or pandas.DataFrame
        Labelled decisions. Without `chance`, only the rate and its interval are given.
    by : str or sequence of str, optional
        What to group by, such as "function", "iteration", "user" or a condition.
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
    groups = grouping(ds, by)
    if isinstance(ds, xr.Dataset):
        require_variables(ds, ["pareto"], "pareto_rates")
        _require_own_chance(ds)
    rows = as_frame(ds, [*groups, "user", "pareto", "chance"])
    if missing := [name for name in ("user", "pareto") if name not in rows]:
        raise DataError(f"pareto_rates needs a column {missing[0]!r}; use read_decisions and label_pareto.")
    return ParetoRates(rate_table(rows, groups, level), groups, level)


def _require_own_chance(ds: xr.Dataset) -> None:
    """`chance` holds only for the threshold that made it."""
    if (
        Settings.are_recorded(ds)
        and "chance" in ds
        and "distance" in ds
        and ds["pareto"].dtype.kind in "biuf"
    ):
        threshold = Settings.of(ds, {}).threshold
        if (abs(ds["pareto"] - is_pareto(ds["distance"], threshold)) > 0).any():
            raise DataError(
                f"pareto no longer follows from distance at the threshold {threshold:g}, so chance does not "
                "apply to it. Run label_pareto with the threshold that you want, or drop chance."
            )


def grouping(data: Any, by: str | Sequence[str] | None) -> tuple[str, ...]:
    """`by` as names of columns that exist."""
    names = () if by is None else (by,) if isinstance(by, str) else tuple(dict.fromkeys(by))
    known = column_names(data)
    for name in names:
        if name not in known:
            raise DataError(f"by={name!r} is not a variable of the data, which has {', '.join(known)}.")
        if name in ("pareto", "n_users", "n_decisions", "statistic", "p_value", *SHARES):
            raise DataError(
                f"by={name!r} is also a column of the result; rename the variable to group by it."
            )
    return names


def rate_table(rows: pd.DataFrame, by: tuple[str, ...], level: float, **others: np.ndarray) -> pd.DataFrame:
    """The table of `ParetoRates.tidy` from one row a decision, with `others` averaged in the same way.

    Decisions whose group is missing form a group of their own.
    """
    rows = rows.assign(**others)[rows["pareto"].notna()].reset_index(drop=True)
    if rows.empty:
        raise DataError(
            "No decision has a label: each game ends within the warm-up, or lacks an early click or score."
        )
    rows["pareto"] = code_binary(rows["pareto"], "pareto", "Pareto").values
    shares = (
        rows.reindex(columns=["pareto", "chance", *others]).astype(float).rename(columns={"pareto": "rate"})
    )
    if 0 < (unknown := int(shares["chance"].isna().sum())) < len(shares):
        raise DataError(
            f"chance is missing for {counted(unknown, 'labelled decision')}; run label_pareto again."
        )
    shares["excess"] = shares["rate"] - shares["chance"]
    keys = [rows[name] for name in by] or [pd.Series(0, rows.index)]
    options: dict[str, Any] = {"observed": True, "dropna": False, "sort": False}
    players = shares.groupby([*keys, rows["user"].rename(None)], **options)
    group_levels = list(range(len(keys)))
    groups = players.mean().groupby(level=group_levels, **options)
    mean, error, n_users = groups.mean(), groups.sem(), groups.size()
    reach = error.mul(stdtrit(n_users - 1, (1 + level) / 2), axis=0)
    statistic = mean["excess"] / error["excess"].where(error["excess"] > 0)
    table = pd.DataFrame(
        {
            "n_users": n_users,
            "n_decisions": players.size().groupby(level=group_levels, **options).sum(),
            "rate": mean["rate"],
            "rate_low": (mean["rate"] - reach["rate"]).clip(lower=0),
            "rate_high": (mean["rate"] + reach["rate"]).clip(upper=1),
            "chance": mean["chance"],
            "excess": mean["excess"],
            "std_error": error["excess"],
            "statistic": statistic,
            "p_value": 2 * stdtr(n_users - 1, -np.abs(statistic)),
            "conf_low": (mean["excess"] - reach["excess"]).clip(lower=-1),
            "conf_high": (mean["excess"] + reach["excess"]).clip(upper=1),
            **{name: mean[name] for name in others},
        }
    ).reset_index(drop=not by)
    return table.sort_values(list(by), key=_display_order, ignore_index=True) if by else table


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
