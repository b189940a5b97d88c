"""One row of a rank test: describe two groups, and test them or say why they cannot be tested."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.ranks.player_permutation import permutation_test
from decisionstats._numerics.ranks.superiority import (
    Ranked,
    mann_whitney,
    rank,
    renumber,
    superiority,
    superiority_interval,
)

COLUMNS = (
    *("term", "n_players", "n_group", "n_other", "mean_group", "sd_group", "mean_other", "sd_other"),
    *("superiority", "std_error", "conf_low", "conf_high", "statistic", "p_value", "p_adjusted", "note"),
)


@dataclass(frozen=True)
class Comparison:
    """The settings that all rows of one test share."""

    response: str
    names: tuple[str, str]  # the group, then the other
    stratum: str  # in words
    method: str
    permutations: int
    level: float
    seed: int  # one for all rows, so that no row depends on which others there are

    def row(self, values: Floats, in_group: Bools, players: Ints, strata: Ints) -> dict[str, Any]:
        """The `COLUMNS` that apply, and the `scheme` by which the null distribution was drawn."""
        row: dict[str, Any] = {"term": " vs ".join(self.names), "n_players": len(renumber(players)[0])}
        for side, own in (("group", values[in_group]), ("other", values[~in_group])):
            row[f"n_{side}"] = len(own)
            row[f"mean_{side}"] = own.mean() if len(own) else np.nan
            row[f"sd_{side}"] = own.std(ddof=1) if len(own) > 1 else np.nan
        if reason := self._lacks_data(values, in_group):
            return row | {"note": f"not testable: {reason}"}
        if self.method == "pooled":
            data = rank(values, in_group, players, np.zeros_like(players))
            row["statistic"], row["p_value"] = mann_whitney(data.values, data.in_group)
            return row | self._effect(data)

        # A stratum with only one of the groups adds nothing to any permuted statistic.
        strata = renumber(strata)[1]
        mixed = (np.bincount(strata, in_group) % np.bincount(strata) > 0)[strata]
        if not mixed.any():
            reason = f"the two groups never meet in one {self.stratum}; use glmer, or other strata"
            return row | {"note": f"not testable: {reason}"}
        kept = slice(None) if mixed.all() else mixed  # a slice copies nothing
        data = rank(values[kept], in_group[kept], players[kept], strata[kept])
        if reason := self._lacks_contrast(data):
            return row | {"note": f"not testable: {reason}"}
        row["statistic"], row["p_value"], row["scheme"] = permutation_test(
            data, self.permutations, np.random.default_rng(self.seed)
        )
        return row | self._effect(data)

    def _lacks_data(self, values: Floats, in_group: Bools) -> str | None:
        if not len(values):
            return "no complete rows"
        counts = (np.count_nonzero(in_group), np.count_nonzero(~in_group))
        for count, name, opposite in zip(counts, self.names, self.names[::-1], strict=True):
            if count < 2:
                return f"too few rows: only one is {name}" if count else f"all rows are {opposite}"
        return None if np.ptp(values) else f"all values of {self.response} are tied"

    def _lacks_contrast(self, data: Ranked) -> str | None:
        for side, name in zip((True, False), self.names, strict=True):
            if not np.ptp(data.players[data.in_group == side]):
                return f"too few players: only one has {name} rows to compare"
        one_value = np.empty(data.strata.max() + 1)
        one_value[data.strata] = data.values
        if (data.values == one_value[data.strata]).all():
            return f"{self.response} is tied within every {self.stratum}"
        return None

    def _effect(self, data: Ranked) -> dict[str, Any]:
        estimate, error = superiority(data)
        if np.isnan(error):
            return {"superiority": estimate, "note": "no interval: the comparison rests on one player"}
        low, high = superiority_interval(data, estimate, error, self.level)
        return {"superiority": estimate, "std_error": error, "conf_low": low, "conf_high": high, "note": ""}
