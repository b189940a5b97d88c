"""The decision map of a group of people."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError, require_choice, require_count, require_level
from decisionstats.maps.curve import MapCurve
from decisionstats.maps.groups import GRID, bootstrap_densities
from decisionstats.maps.ranks import Ranking, by_person, rank_members, rank_newcomers, score, strategy_table
from decisionstats.maps.shares import Shares, read_shares
from decisionstats.maps.strategies import MIN_SCALE, People, Strategies, cluster_people, pooled_strategies
from decisionstats.maps.views import histogram_of, person_view, pool_view
from decisionstats.results import Result, Summary, counted, format_table, result

SCALINGS = ("phi", "relative", "density")
MODES_SHOWN = 8


@result
class DecisionMap(Result):
    """How common each decision in [0, 1] is in a group. Made by `decision_map`."""

    _shares: Shares
    _people: People
    _pooled: Strategies
    _curve: MapCurve
    _scores: Floats

    @property
    def n_people(self) -> int:
        """The number of people with at least one decision on the map."""
        return self._people.size

    @property
    def n_decisions(self) -> int:
        """The number of decisions on the map."""
        return self._shares.values.size

    @property
    def integral(self) -> float:
        """The integral of φ over [0, 1]."""
        return self._curve.integral

    @property
    def mass_outside(self) -> float:
        """The share of the shapes' mass that lies outside [0, 1] and is not part of the map."""
        return self._curve.mass_outside

    def curve(self, x: ArrayLike, scaling: str = "phi") -> Floats:
        """The map at `x`, 0 outside [0, 1]: "phi" itself, "relative" to its peak, or as a "density"."""
        require_choice("scaling", scaling, SCALINGS)
        divisor = 1.0 if scaling == "phi" else self.integral if scaling == "density" else self._curve.peak
        return self._curve(x) / divisor

    def density(self, x: ArrayLike) -> Floats:
        """The map at `x`, scaled so that it integrates to 1 over [0, 1]."""
        return self.curve(x, "density")

    def sample(self, size: int = 1, *, rng: Seed = None) -> Floats:
        """Draw `size` decisions from the density."""
        require_count("size", size, 0)
        return self._curve.sample(size, np.random.default_rng(rng))

    def modes(self, prominence: float = 0.02) -> pd.DataFrame:
        """The peaks that stand out by at least `prominence` times the highest one, highest first."""
        if not 0 <= prominence <= 1:
            raise DataError(f"prominence is a share of the highest peak, from 0 to 1, not {prominence!r}.")
        places, rises = self._curve.modes()
        table = self._table(places).assign(prominence=rises / rises.max())
        return table[table["prominence"] >= prominence].sort_values("phi", ascending=False, ignore_index=True)

    def band(
        self, level: float = 0.95, *, repeats: int = 500, rng: Seed = None, workers: int | None = None
    ) -> pd.DataFrame:
        """The density with pointwise limits `conf_low` and `conf_high`, from resampling people.

        The limits are percentiles of `repeats` maps, each of as many people drawn with replacement.
        """
        require_level(level)
        require_count("repeats", repeats, 2)
        if self.n_people < 2:
            raise DataError("A band comes from resampling people, so it needs at least 2; this map has 1.")
        densities = bootstrap_densities(self._people, repeats, np.random.default_rng(rng), workers)
        low, high = np.quantile(densities, [(1 - level) / 2, (1 + level) / 2], axis=0)
        band = self.tidy()[["x", "density"]].assign(conf_low=low, conf_high=high)
        band.attrs["level"] = level
        return band

    def strategies(self, *, pooled_first: bool = False) -> pd.DataFrame:
        """The strategies from the most common down: the 1-DOSE.

        Each has its `rank` and `score`, whether it is `pooled` or else its `user`, its `n_decisions` from
        `low` to `high`, its shape (`center`, `scale`, and `dof`, infinite for a Gaussian) and the
        `tolerance` it was clustered at. `pooled_first` ranks the pooled strategies before all others.
        """
        table = strategy_table(self._ranking(pooled_first), self._people.own, self._shares.names)
        return table.sort_values(["rank", "strategy"], ignore_index=True)

    def commonness(self, data: Any = None, *, by: str = "person", pooled_first: bool = False) -> pd.DataFrame:
        """How common people's decisions are. Low ranks are common.

        Parameters
        ----------
        data : xarray.Dataset or pandas.DataFrame, optional
            Other people, to be ranked on this map without changing it. By default, the map's own people.
        by : {"person", "decision"}
            Each person's `rank_sum` and `mean_rank`, or each decision's `strategy` and `rank`. The
            strategy of another person's decision is missing unless it joins a pooled one.
        pooled_first : bool
            As for `strategies`.
        """
        require_choice("by", by, ("person", "decision"))
        ranking = self._ranking(pooled_first)
        table = strategy_table(ranking, self._people.own, self._shares.names)
        if data is None:
            decisions = rank_members(table, self._pooled, self._shares, self._people)
        else:
            others = read_shares(data, self._shares.variable)
            decisions = rank_newcomers(table, ranking, others, self._people.min_scale)
        return by_person(decisions) if by == "person" else decisions

    def tidy(self) -> pd.DataFrame:
        """The curve at 1,001 points `x`, as `phi`, `relative` and `density`."""
        return self._table(GRID)

    def summary(self) -> Summary:
        """The numbers of people, decisions and strategies, and the highest modes."""
        modes, n_pooled, left_out = self.modes(), self._pooled.sizes.size, self._shares.people_left_out
        people = counted(self.n_people, "person", "people")
        tolerance = f" at tolerance {self._pooled.tolerance[0]:g}" if n_pooled else ""
        shown = modes.head(MODES_SHOWN).drop(columns="phi").rename(columns={"x": self._shares.variable})
        lines = [
            f"Decision map of {self._shares.variable}: {people}, {counted(self.n_decisions, 'decision')}",
            *([f"Left out for having no value: {counted(left_out, 'person', 'people')}"] if left_out else []),
            f"{counted(self._scores.size, 'strategy', 'strategies')}, {n_pooled:,} pooled{tolerance}",
            f"Mass outside [0, 1], not on the map: {self.mass_outside:.1%}",
            "",
            "Modes:" if len(modes) <= MODES_SHOWN else f"Highest {MODES_SHOWN} of {len(modes)} modes:",
            format_table(shown.round(4)),
        ]
        return Summary("\n".join(lines))

    def plot(self, ax: Any = None, *, band: pd.DataFrame | None = None) -> Any:
        """Draw the density over a histogram of the decisions, with a table from `band` if given."""
        from decisionstats.plots.maps import plot_map

        if band is not None and not (isinstance(band, pd.DataFrame) and "conf_low" in band):
            raise DataError("band must be the table that this map's band() returns.")
        return plot_map(self.tidy(), histogram_of(self._shares.values), self._shares.variable, band, ax)

    def plot_person(self, user: object, ax: Any = None) -> Any:
        """Draw one person's number of clusters at each tolerance, and their clusters. Returns the figure."""
        from decisionstats.plots.maps import plot_clusters

        view = person_view(self._shares, self._people, user)
        return plot_clusters(*view, self._shares.variable, user, ax)

    def plot_pool(self, ax: Any = None) -> Any:
        """Draw the same for the pool of everyone's one-value clusters. Returns the figure."""
        from decisionstats.plots.maps import plot_clusters

        return plot_clusters(*pool_view(self._pooled), self._shares.variable, "The pool", ax)

    def _table(self, x: Floats) -> pd.DataFrame:
        return pd.DataFrame({"x": x} | {scaling: self.curve(x, scaling) for scaling in SCALINGS})

    def _ranking(self, pooled_first: bool) -> Ranking:
        return Ranking(self._curve, self._pooled, self._scores, pooled_first)


@announce_compilation()
def decision_map(data: Any, variable: str = "ratio", *, min_scale: float = MIN_SCALE) -> DecisionMap:
    """Map how common each decision is in a group of people.

    Each person's decisions are clustered into strategies. Each strategy becomes a bell, and the map is the
    sum of the bells, weighted in favour of strategies with many decisions.

    Parameters
    ----------
    data : xarray.Dataset or pandas.DataFrame
        Decisions, with the column `user`. A person's games are taken together.
    variable : str
        A share in [0, 1] for each decision. Decisions where it is missing are left out.
    min_scale : float
        The least σ of a fitted bell, from 0.001 to 0.25. Without one, the likelihood is unbounded.

    Returns
    -------
    DecisionMap

    Examples
    --------
    >>> import decisionstats as dst
    >>> ratios = dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000)
    >>> crowd = dst.decision_map(ratios)
    >>> crowd.n_people, round(float(crowd.modes()["x"][0]), 2)
    (54, 0.5)
    >>> list(crowd.commonness().columns)
    ['user', 'n_decisions', 'rank_sum', 'mean_rank']
    """
    shares = read_shares(data, variable)
    people = cluster_people(shares.person, shares.values, min_scale)
    pooled = pooled_strategies(people, np.ones((1, people.size), np.int64))
    own = people.own
    curve = MapCurve(np.concatenate([pooled.shapes, own.shapes]), np.append(pooled.sizes, own.sizes))
    return DecisionMap(shares, people, pooled, curve, np.append(score(curve, pooled), score(curve, own)))
