"""How much a decision map depends on who is in the group, and on how many."""

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints, Seed, draw_seed
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError, require_choice, require_count, require_level
from decisionstats.maps.groups import GRID, GROUPS_A_ROUND, group_maps
from decisionstats.maps.sample_size import crossing, crossing_limits, draws_wanted, whole_people
from decisionstats.maps.shares import read_shares
from decisionstats.maps.strategies import MIN_SCALE, cluster_people
from decisionstats.results import Result, Summary, counted, format_table, result

SIZE_STEP, DEFAULT_SIZE_COUNT = 4, 13
FIRST_REPEATS = 30
EXAMPLES_KEPT, EXAMPLE_SIZES = 4, 4
ALPHA_COLUMNS = {"disjoint": "alpha_disjoint", "full": "alpha"}


@result
class MapStability(Result):
    """α between maps of random sub-groups. Made by `map_stability`.

    Attributes
    ----------
    draws : pandas.DataFrame
        One row a draw: `size`, `repeat`, `alpha` against the full map, and `alpha_disjoint` against as many
        other people, missing where there are too few.
    n_people : int
    tolerance : float
    """

    draws: pd.DataFrame
    n_people: int
    tolerance: float
    _variable: str
    _names: pd.Index
    _seed: int
    _full: Floats
    _examples: dict[int, Floats]

    def enough_people(self, tolerance: float | None = None, *, against: str = "disjoint") -> int | None:
        """The smallest size from which mean α stays under the tolerance, or None if none was found.

        It is interpolated between the sizes that were drawn; `enough_interval` gives its uncertainty.
        Against "disjoint" groups this says how many people a study needs. Against the "full" map it is the
        paper's reading, which flatters: a sub-group is part of the full group.
        """
        require_choice("against", against, tuple(ALPHA_COLUMNS))
        means = self.draws.groupby("size")[ALPHA_COLUMNS[against]].mean().dropna()
        return whole_people(crossing(means, self._tolerance_or(tolerance)))

    def enough_interval(
        self, tolerance: float | None = None, *, level: float = 0.95
    ) -> tuple[int | None, int | None]:
        """An interval for `enough_people`, which allows for who was studied and for the draws.

        A limit is None if it lies beyond the largest size that has disjoint groups, and is the smallest
        size drawn if it lies below that.
        """
        require_level(level)
        members = partial(_draw, self._seed, self.n_people)
        low, high = crossing_limits(self.draws, self._tolerance_or(tolerance), level, members, self.n_people)
        return whole_people(low), whole_people(high)

    def members(self, size: int, repeat: int) -> tuple[list[Any], list[Any]]:
        """The people of one draw, and those of the disjoint group (none if there are too few)."""
        if not ((self.draws["size"] == size) & (self.draws["repeat"] == repeat)).any():
            raise DataError(f"No draw has size={size!r} and repeat={repeat!r}; see the table `draws`.")
        group, others = _draw(self._seed, self.n_people, int(size), int(repeat))
        return self._names[group].tolist(), self._names[others].tolist()

    def tidy(self) -> pd.DataFrame:
        """For each size, the mean and SD over draws of `alpha` and of `alpha_disjoint`."""
        columns = {
            column + suffix: (column, statistic)
            for column in ("alpha", "alpha_disjoint")
            for suffix, statistic in (("", "mean"), ("_sd", "std"))
        }
        return self.draws.groupby("size").agg(**columns).reset_index()

    def summary(self) -> Summary:
        """The table, and the sizes from which α stays under the tolerance."""
        people, repeats = counted(self.n_people, "person", "people"), self.draws.groupby("size").size()
        draws = f"{counted(repeats.min(), 'draw')} a size"
        if repeats.max() > repeats.min():
            draws += f" and up to {repeats.max():,} near the tolerance"
        lines = [
            f"Stability of the map of {self._variable}: {people}, {draws}",
            "",
            format_table(self.tidy()),
            "",
            f"Mean α stays under {self.tolerance:g}",
            f"  between disjoint groups: {self._verdict('disjoint')} (the guide to a study's size)",
            f"  against the full map:    {self._verdict('full')} (optimistic, since the groups overlap)",
        ]
        return Summary("\n".join(lines))

    def plot(self, ax: Any = None) -> Any:
        """Draw mean α with its SD against the number of people."""
        from decisionstats.plots.maps import plot_stability

        return plot_stability(self.tidy(), self.tolerance, ax)

    def plot_maps(self, ax: Any = None, *, sizes: Iterable[int] | None = None) -> Any:
        """Draw the first few sub-groups' maps over the full map, a row for each size. Returns the figure."""
        from decisionstats.plots.maps import plot_subgroups

        drawn = list(self._examples)
        if sizes is None:
            sizes = (drawn[i] for i in np.linspace(0, len(drawn) - 1, EXAMPLE_SIZES).round().astype(int))
        shown = _checked_sizes(sizes, self.n_people)
        for size in shown:
            require_choice("size", size, tuple(drawn))
        examples = {size: self._examples[size] for size in shown}
        return plot_subgroups(GRID, self._full, examples, self._variable, ax)

    def _tolerance_or(self, tolerance: float | None) -> float:
        return self.tolerance if tolerance is None else _checked_tolerance(tolerance)

    def _verdict(self, against: str) -> str:
        size = self.enough_people(against=against)
        tried = self.draws.dropna(subset=ALPHA_COLUMNS[against])["size"]
        if size is None:
            return f"not reached by size {tried.max():,}" if len(tried) else "too few people to tell"
        verdict = f"from {counted(size, 'person', 'people')}"
        if against == "full":
            return verdict
        low, high = self.enough_interval()
        lower = f"{low:,} or fewer" if low == tried.min() else f"{low:,}"
        upper = f"over {tried.max():,}" if high is None else f"{high:,}"
        return f"{verdict}, 95% interval {lower} to {upper}"


@announce_compilation()
def map_stability(
    data: Any,
    variable: str = "ratio",
    *,
    sizes: int | Iterable[int] | None = None,
    repeats: int | None = None,
    tolerance: float = 0.05,
    min_scale: float = MIN_SCALE,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> MapStability:
    """Measure how far the maps of random sub-groups lie from the full map, and from each other.

    With each map divided by its own maximum, α = Σ(sub-group − reference)² / Σ reference on 1,001 points.

    Parameters
    ----------
    data, variable, min_scale
        As for `decision_map`.
    sizes : int or sequence of int, optional
        People in a sub-group. By default 4, 8, … up to the number of people. Above 55 people, 13 sizes
        that grow by a constant factor; below 8, every size.
    repeats : int, optional
        Draws for each size, each without replacement. By default 30, and up to 960 at the sizes that decide
        how many people are enough, until the seed moves that answer by no more than about 7%.
    tolerance : float
        The mean α under which a map counts as stable.
    rng : int or numpy.random.Generator, optional
        Seed of the draws.
    workers : int, optional
        Threads; by default one a core.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Runs the clustering in place of the threads, with the same result.

    Returns
    -------
    MapStability

    Examples
    --------
    >>> import decisionstats as dst
    >>> ratios = dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000)
    >>> stability = dst.map_stability(ratios, sizes=[4, 24, 52], rng=0)
    >>> stability.tidy()["alpha"].is_monotonic_decreasing
    True
    """
    if repeats is not None:
        require_count("repeats", repeats)
    tolerance = _checked_tolerance(tolerance)
    shares = read_shares(data, variable)
    n_people = len(shares.names)
    chosen = _default_sizes(n_people) if sizes is None else _checked_sizes(sizes, n_people)
    people = cluster_people(shares.person, shares.values, min_scale)
    seed = draw_seed(rng)

    def relative_maps(groups: list[Ints]) -> Floats:
        maps = group_maps(people, groups, workers, "Mapping sub-groups", executor)
        return maps / maps.max(axis=1, keepdims=True)

    members = partial(_draw, seed, n_people)
    full = relative_maps([np.arange(n_people)])[0]
    first_repeats = repeats or FIRST_REPEATS
    plan = [(size, repeat) for size in chosen for repeat in range(1, first_repeats + 1)]
    draws, examples = _measure(plan, members, relative_maps, full)
    while repeats is None and (plan := draws_wanted(draws, tolerance)):
        draws = pd.concat([draws, _measure(plan, members, relative_maps, full)[0]])
    draws = draws.sort_values(["size", "repeat"], ignore_index=True)
    return MapStability(draws, n_people, tolerance, variable, shares.names, seed, full, examples)


def _measure(
    plan: list[tuple[int, int]],
    members: Callable[[int, int], tuple[Ints, Ints]],
    relative_maps: Callable[[list[Ints]], Floats],
    full: Floats,
) -> tuple[pd.DataFrame, dict[int, Floats]]:
    """Both α for each (size, repeat) of the plan, and the maps of each size's first few draws."""
    alpha, disjoint = np.full((2, len(plan)), np.nan)
    examples: dict[int, list[Floats]] = {}
    for start in range(0, len(plan), GROUPS_A_ROUND):
        some = plan[start : start + GROUPS_A_ROUND]
        groups, others = zip(*(members(*draw) for draw in some), strict=True)
        paired = np.flatnonzero([other.size for other in others])
        maps, other_maps = np.split(relative_maps([*groups, *(others[i] for i in paired)]), [len(some)])
        alpha[start : start + len(some)] = _alpha(maps, full)
        disjoint[start + paired] = _alpha(maps[paired], other_maps)
        for (size, repeat), curve in zip(some, maps, strict=True):
            if repeat <= EXAMPLES_KEPT:
                examples.setdefault(size, []).append(curve.copy())
    draws = pd.DataFrame(plan, columns=["size", "repeat"]).assign(alpha=alpha, alpha_disjoint=disjoint)
    return draws, {size: np.array(curves) for size, curves in examples.items()}


def _draw(seed: int, n_people: int, size: int, repeat: int) -> tuple[Ints, Ints]:
    """A sub-group and as many other people. Each draw has its own stream, so it can be made again alone."""
    total = 2 * size if 2 * size <= n_people else size
    drawn = np.random.default_rng([seed, size, repeat]).choice(n_people, total, replace=False)
    return drawn[:size], drawn[size:]


def _alpha(maps: Floats, reference: Floats) -> Floats:
    return ((maps - reference) ** 2).sum(axis=-1) / reference.sum(axis=-1)


def _default_sizes(n_people: int) -> list[int]:
    if n_people < 2 * SIZE_STEP:
        return list(range(1, n_people + 1))
    if n_people // SIZE_STEP <= DEFAULT_SIZE_COUNT:
        return list(range(SIZE_STEP, n_people + 1, SIZE_STEP))
    # Half the people is the largest size with a disjoint group.
    spaced = np.geomspace(SIZE_STEP, n_people // 2, DEFAULT_SIZE_COUNT - 1).round().astype(int)
    return sorted({*spaced.tolist(), 3 * n_people // 4})


def _checked_sizes(sizes: int | Iterable[int], n_people: int) -> list[int]:
    chosen = set()
    for size in sizes if isinstance(sizes, Iterable) else [sizes]:
        require_count("Each size", size)
        if size > n_people:
            raise DataError(
                f"A sub-group of {size} is larger than the study, which has "
                f"{counted(n_people, 'person', 'people')} with a decision. Use sizes up to {n_people}."
            )
        chosen.add(int(size))
    if not chosen:
        raise DataError("sizes is empty; give at least one number of people, or leave it out.")
    return sorted(chosen)


def _checked_tolerance(tolerance: float) -> float:
    if not isinstance(tolerance, Real) or not 0 < tolerance < np.inf:
        raise DataError(f"tolerance must be a positive number, such as 0.05, not {tolerance!r}.")
    return float(tolerance)
