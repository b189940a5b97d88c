"""Whether the decision maps of named groups differ."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Ints, Seed
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.multiplicity import ADJUSTMENTS, adjust_p_values
from decisionstats._numerics.threads import with_progress
from decisionstats._numerics.transport.wasserstein import cumulative_shares, transport_cost
from decisionstats.dataset.names import as_names
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.maps.groups import GRID, GRID_WEIGHTS, group_maps, rounds
from decisionstats.maps.maps import DecisionMap, decision_map
from decisionstats.maps.shares import Shares, read_shares, refuse_rows
from decisionstats.maps.strategies import MIN_SCALE, People, cluster_people
from decisionstats.results import Result, Summary, counted, format_table, result

MOST_GROUPS = 20
# Distances this close are the same split of the people, summed in another order.
SAME_DISTANCE = 1e-12


@result
class MapComparison(Result):
    """Distances between the maps of groups, with permutation tests. Made by `compare_maps`.

    Attributes
    ----------
    maps : dict
        Each group's `DecisionMap`, by its label.
    """

    maps: dict[Any, DecisionMap]
    _table: pd.DataFrame
    _variable: str
    _by: str
    _notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """One row a pair of groups.

        `estimate` is the Wasserstein distance W₁ between their densities, and `null_mean` its mean over the
        permutations: how far apart groups of these sizes are by chance. The `raw_` columns make the same
        test on the decisions themselves, which does not suffer from the jumps of a map.
        """
        return self._table.copy()

    def summary(self) -> Summary:
        """The table, with how the test was made."""
        title = f"Decision maps of {self._variable} by {self._by} (estimate: Wasserstein distance W₁)"
        return Summary("\n".join([title, "", format_table(self._table), "", *self._notes]))

    def plot(self, ax: Any = None) -> Any:
        """Draw the groups' densities together."""
        from decisionstats.plots.maps import plot_comparison

        densities = {label: one.density(GRID) for label, one in self.maps.items()}
        return plot_comparison(GRID, densities, self._variable, self._by, ax)


@announce_compilation()
def compare_maps(
    data: Any,
    variable: str = "ratio",
    *,
    by: str | Sequence[str],
    cluster: str | Sequence[str] | None = None,
    permutations: int = 999,
    adjust: str = "holm",
    min_scale: float = MIN_SCALE,
    rng: Seed = None,
    workers: int | None = None,
) -> MapComparison:
    """Map each group, and test each pair of maps for a difference by permuting people.

    People who are in one of the two groups are shuffled between them. For people who are in both, their
    two sets of decisions are swapped at random. Both maps are rebuilt for every permutation.

    Parameters
    ----------
    data, variable, min_scale
        As for `decision_map`.
    by : str or sequence of str
        The columns that name the groups, such as a condition. At most 20 groups.
    cluster : str or sequence of str, optional
        Columns that name teams or sessions whose members influence each other. These are then permuted
        whole, in place of people.
    permutations : int
        For each pair. The smallest possible p-value is 1 / (permutations + 1).
    adjust : {"holm", "hochberg", "bonferroni", "fdr_bh", "fdr_by", "none"}
        How `p_adjusted` allows for the number of pairs.
    rng : int or numpy.random.Generator, optional
        Seed of the permutations.
    workers : int, optional
        Threads; by default one a core.

    Returns
    -------
    MapComparison

    Examples
    --------
    >>> import decisionstats as dst
    >>> ratios = dst.to_frame(dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000))
    >>> ratios["half"] = ratios["user"].le("sim27").map({True: "first", False: "second"})
    >>> dst.compare_maps(ratios, by="half", permutations=99, rng=0).tidy().iloc[:, :4]
      group1  group2  n1  n2
    0  first  second  27  27
    """
    require_count("permutations", permutations)
    require_choice("adjust", adjust, tuple(ADJUSTMENTS))
    factors, clusters = _column_names("by", by), [] if cluster is None else _column_names("cluster", cluster)
    shares = read_shares(data, variable, [*factors, *clusters])
    grouped = shares.rows.groupby(factors if len(factors) > 1 else factors[0], observed=True)
    if not 2 <= grouped.ngroups <= MOST_GROUPS:
        raise DataError(
            f"by={by!r} makes {counted(grouped.ngroups, 'group')}; compare_maps needs 2 to {MOST_GROUPS}."
        )
    # A unit is one person's decisions in one group. Blocks of units move together.
    keys, first_row, unit = np.unique(
        shares.person * grouped.ngroups + grouped.ngroup().to_numpy(), return_index=True, return_inverse=True
    )
    group, block = keys % grouped.ngroups, _blocks(shares, clusters)[first_row]
    units = cluster_people(unit, shares.values, min_scale)
    maps = {label: decision_map(rows, variable, min_scale=min_scale) for label, rows in grouped}

    pairs = list(combinations(enumerate(maps), 2))
    generator, records = np.random.default_rng(rng), []
    for (a, label_a), (b, label_b) in with_progress(pairs, len(pairs), "Pairs" if pairs[1:] else None):
        members = np.flatnonzero((group == a) | (group == b))
        of_maps, of_raw = [], []
        for splits in _splits(group[members] == a, block[members], permutations, generator):
            of_maps += _map_distances(units, members, splits, workers)
            of_raw += _raw_distances(units, members, splits)
        records.append(
            {"group1": label_a, "group2": label_b, "n1": maps[label_a].n_people, "n2": maps[label_b].n_people}
            | {"estimate": of_maps[0], "null_mean": np.mean(of_maps[1:]), "p_value": _p_value(of_maps)}
            | {"raw_estimate": of_raw[0], "raw_p_value": _p_value(of_raw)}
        )
    table = pd.DataFrame(records)
    for test in ("p", "raw_p"):
        place = list(table).index(f"{test}_value") + 1
        table.insert(place, f"{test}_adjusted", adjust_p_values(table[f"{test}_value"], adjust))
    notes = _notes(block, group, clusters, permutations, adjust, len(pairs))
    return MapComparison(maps, table, variable, " × ".join(factors), notes)


def _splits(is_first: Bools, block: Ints, permutations: int, rng: np.random.Generator) -> Iterator[Bools]:
    """Rounds of rows that say which units are in the first group: the observed row, then the permuted."""
    block = np.unique(block, return_inverse=True)[1]
    in_first, in_second = np.bincount(block, is_first) > 0, np.bincount(block, ~is_first) > 0
    in_both = in_first & in_second
    sides = in_first[~in_both]
    for number, count in enumerate(rounds(permutations + 1)):
        swaps = np.empty((count, in_both.size), bool)
        swaps[:, in_both] = rng.random((count, in_both.sum())) < 0.5
        swaps[:, ~in_both] = rng.permuted(np.tile(sides, (count, 1)), axis=1) != sides
        if number == 0:
            swaps[0] = False
        yield is_first ^ swaps[:, block]


def _map_distances(units: People, members: Ints, splits: Bools, workers: int | None) -> list[float]:
    groups = [members[side] for split in splits for side in (split, ~split)]
    cdfs = cumulative_shares(group_maps(units, groups, workers, "Permuting") * GRID_WEIGHTS)
    return [transport_cost(GRID, a, GRID, b, 1) for a, b in cdfs.reshape(len(splits), 2, -1)]


def _raw_distances(units: People, members: Ints, splits: Bools) -> list[float]:
    """W₁ between the two groups' decisions themselves."""
    runs = units.sequences.select(np.isin(np.arange(units.size), members))
    owner = np.repeat(np.arange(members.size), np.diff(runs.edges))
    support, place = np.unique(runs.values, return_inverse=True)
    both, distances = np.bincount(place, runs.counts), []
    for split in splits:
        first = np.bincount(place, np.where(split[owner], runs.counts, 0))
        a, b = cumulative_shares([first, both - first])
        distances.append(transport_cost(support, a, support, b, 1))
    return distances


def _p_value(distances: list[float]) -> float:
    """The share of all the splits that are as far apart as the first, which is the observed one."""
    return float(np.mean(np.array(distances) >= distances[0] - SAME_DISTANCE))


def _blocks(shares: Shares, clusters: list[str]) -> Ints:
    """For each decision, its person or that person's cluster."""
    if not clusters:
        return shares.person
    block = shares.rows.groupby(clusters, observed=True).ngroup()
    moved = block != block.groupby(shares.person).transform("first")
    problem = "puts this user in a second cluster. Name clusters that hold whole people, such as sessions"
    refuse_rows(shares.rows, moved, clusters[-1], problem)
    return block.to_numpy()


def _notes(
    block: Ints, group: Ints, clusters: list[str], permutations: int, adjust: str, n_pairs: int
) -> tuple[str, ...]:
    nouns = ("cluster", "clusters") if clusters else ("person", "people")
    groups_of_block = pd.Series(group).groupby(block).nunique()
    moved = counted(len(groups_of_block), *nouns) + (f" ({' × '.join(clusters)})" if clusters else "")
    notes = [f"{counted(permutations, 'permutation')} a pair, over {moved}, taken as independent."]
    notes.append("raw_: the same test on the decisions themselves. It can show what the maps' jumps hide.")
    if shared := int((groups_of_block > 1).sum()):
        notes.append(f"In more than one group, and swapped within: {counted(shared, *nouns)}.")
    if n_pairs > 1:
        notes.append(f"p_adjusted: {ADJUSTMENTS[adjust]} adjustment for {n_pairs} pairs.")
    if (floor := adjust_p_values(np.full(n_pairs, 1 / (permutations + 1)), adjust)[0]) > 0.05:
        notes.append(
            f"With so few permutations p_adjusted cannot fall below {floor:.2g}; raise permutations."
        )
    return tuple(notes)


def _column_names(name: str, columns: str | Sequence[str]) -> list[str]:
    names = as_names(columns)
    if not names or not all(isinstance(column, str) for column in names):
        raise DataError(f"{name} must be a column name or a list of them, not {columns!r}.")
    return names
