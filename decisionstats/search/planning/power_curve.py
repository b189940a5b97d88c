"""The result of `power`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.student import wilson_interval
from decisionstats.errors import DataError, Note, require_level
from decisionstats.results import Result, Summary, counted, format_number, format_table, result


class PlayersNeeded(NamedTuple):
    """A study's size with its Monte Carlo interval. Each is NaN where it lies outside the sizes simulated."""

    estimate: float
    conf_low: float
    conf_high: float


@result
class PowerCurve(Result):
    """The share of simulated studies that detect a term, by their number of players.

    Attributes
    ----------
    effects : pandas.DataFrame
        Each tested coefficient's `simulated` value, beside the pilot's estimate and 95% interval.
    p_values : pandas.DataFrame
        A row for each simulated study and a column for each size; NaN where the fit failed.
    alpha, target : float
        The level of the test, and the power that is aimed for.
    notes : tuple of Note
        The warnings that it gave.
    """

    term: str
    effects: pd.DataFrame
    from_pilot: bool
    games: str
    p_values: pd.DataFrame
    alpha: float
    target: float
    notes: tuple[Note, ...]

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row a size: `power`, with Wilson's interval. A failed fit is a study that detected nothing."""
        require_level(level)
        count, share = len(self.p_values), (self.p_values < self.alpha).mean().to_numpy()
        low, high = wilson_interval(share, count, np.inf, level)
        return pd.DataFrame(
            {
                "players": self.p_values.columns,
                "power": share,
                "conf_low": low,
                "conf_high": high,
                "n_studies": count,
                "n_failed": self.p_values.isna().sum().to_numpy(),
            }
        )

    def players_needed(self, target: float | None = None, level: float = 0.95) -> PlayersNeeded:
        """The size that reaches a power, by default `target`; never beyond the sizes that were simulated.

        The probit of a test's power is nearly linear in √players, so that is how sizes are interpolated.
        """
        target = self.target if target is None else target
        require_share("target", target)
        table, half = self.tidy(level), 0.5 / len(self.p_values)
        sizes, half = table["players"].to_numpy(), min(half, target / 2, (1 - target) / 2)
        return PlayersNeeded(
            _crossing(sizes, table["power"].to_numpy().clip(half, 1 - half), target),
            _crossing(sizes, table["conf_high"].to_numpy().clip(half, 1 - 1e-15), target),
            _crossing(sizes, table["conf_low"].to_numpy().clip(1e-15, 1 - half), target),
        )

    def summary(self) -> Summary:
        """The curve, the size that reaches the target, and what they rest on."""
        table = self.tidy()
        lines = [
            f"Power to detect {self.term} at p < {self.alpha:g}, from "
            f"{counted(len(self.p_values), 'simulated study', 'simulated studies')} of each size",
            self.games,
            *(
                f"{row.term} = {format_number(row.simulated)}; the pilot has {format_number(row.estimate)} "
                f"(95% interval {format_number(row.conf_low)} to {format_number(row.conf_high)})"
                for row in self.effects.itertuples()
            ),
            "",
            format_table(table.drop(columns="n_studies").round(3)),
            "",
            self._needed(table),
            "The intervals are 95% and show the simulation's error alone.",
            "The effect is the pilot's estimate, which is itself uncertain, and too large if it was\n"
            "picked for being significant. Pass effect= with the smallest one that would matter."
            if self.from_pilot
            else "The spread of players and decisions comes from the pilot, and is itself uncertain.",
        ]
        return Summary("\n".join([*lines, *(f"Warning: {note}" for note in self.notes)]))

    def _needed(self, table: pd.DataFrame) -> str:
        needed, aim = self.players_needed(), f"{100 * self.target:g}% power"
        fewest, most = table["players"].iloc[[0, -1]]
        if np.isnan(needed.estimate):
            if table["power"].mean() >= self.target:
                return f"{aim} is reached with {fewest:,} players already; try fewer."
            return f"{aim} is not reached with {most:,} players; try more."
        low = f"under {fewest:,}" if np.isnan(needed.conf_low) else f"{needed.conf_low:,.0f}"
        high = f"over {most:,}" if np.isnan(needed.conf_high) else f"{needed.conf_high:,.0f}"
        return f"{aim} needs about {needed.estimate:,.0f} players in all ({low} to {high})."

    def plot(self, ax: Any = None) -> Any:
        """Power against the number of players, with the target and the size that reaches it."""
        from decisionstats.plots.planning import plot_power

        return plot_power(self.tidy(), self.term, self.target, self.players_needed().estimate, ax)


def _crossing(sizes: Floats, powers: Floats, target: float) -> float:
    """The least whole size at which the powers, made to rise, reach the target."""
    rising = optimize.isotonic_regression(powers).x
    above = int(np.searchsorted(rising, target))
    if above in (0, len(sizes)):
        return np.nan
    pair = slice(above - 1, above + 1)
    root = np.interp(special.ndtri(target), special.ndtri(rising[pair]), np.sqrt(sizes[pair]))
    return float(np.ceil(root**2 - 1e-9))


def require_share(name: str, value: Any) -> None:
    """Refuse anything but a number between 0 and 1."""
    if not isinstance(value, float | np.floating) or not 0 < value < 1:
        raise DataError(f"{name} must lie between 0 and 1, not {value!r}.")
