"""One row of a rank test: describe the groups, and test them or say why they cannot be tested."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.ranks.beyond_baseline import adjusted_superiority, label_residuals
from decisionstats._numerics.ranks.midranks import Ranked, rank, renumber, varies_within
from decisionstats._numerics.ranks.player_permutation import (
    PermutationOutcome,
    is_balanced,
    permutation_test,
    sign_flip_test,
)
from decisionstats._numerics.ranks.rank_sum import rank_sum_test
from decisionstats._numerics.ranks.superiority import (
    Superiority,
    least_p_value,
    superiority,
    superiority_interval,
)
from decisionstats._numerics.student import t_margin, t_p_value
from decisionstats.results import counted

PAIR_COLUMNS = (
    *("term", "n_players", "n_group", "n_other", "mean_group", "sd_group", "mean_other", "sd_other"),
    *("superiority", "std_error", "conf_low", "conf_high", "statistic", "p_value", "p_adjusted", "note"),
)
OVERALL_COLUMNS = ("term", "n_players", "n_groups", "statistic", "df", "p_value", "p_adjusted", "note")
# Fewer pairs than this allow no p under 0.05, so they do not overrule a larger number of single players.
LEAST_PAIRS = 6
# Four widely spread players all fall on one side of the others in up to one study in eight, so a smaller
# group's score test takes Welch's degrees of freedom. In larger groups they would only cost power.
SMALL_GROUP = 5

Row = dict[str, Any]


class NotTestable(Exception):
    """Says why one row of the table has no test."""


class Twin(NamedTuple):
    """Each decision's label at its candidate, the score-blind twin's covariates, and the function."""

    labels: Floats
    covariates: Floats
    functions: Ints


class Sample(NamedTuple):
    """The decisions of one test."""

    values: Floats
    groups: Ints
    players: Ints
    strata: Ints
    twin: Twin | None = None

    def take(self, rows: Any) -> "Sample":
        """These rows alone."""
        twin = None if self.twin is None else Twin(*(column[rows] for column in self.twin))
        return Sample(self.values[rows], self.groups[rows], self.players[rows], self.strata[rows], twin)


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """NaN where there are too few. A power of two is taken out, so that no square overflows or vanishes."""
    if not len(values):
        return np.nan, np.nan
    exponent = max(math.frexp(np.abs(values).max())[1] - 1, sys.float_info.min_exp)
    unit, n = 2.0**exponent, len(values)
    scaled = values / unit
    mean = float(scaled.sum()) / n
    deviations = scaled - mean
    return unit * mean, unit * math.sqrt(deviations @ deviations / (n - 1)) if n > 1 else np.nan


@dataclass(frozen=True)
class Comparison:
    """The settings that all rows of one test share."""

    response: str
    names: tuple[str, ...]  # of two, the group (coded 1) and then the other; of more, in order of code
    stratum: str  # in words
    method: str
    permutations: int
    level: float
    seed: int  # one for all rows, so that no row depends on which others there are
    is_pareto: bool = False
    baseline: str | None = None

    def two_groups(self, sample: Sample) -> Row:
        """The `PAIR_COLUMNS` that apply, and the `scheme` by which the p-value was found."""
        row: Row = {"term": " vs ".join(self.names), "n_players": len(renumber(sample.players)[0])}
        for side, code in (("group", 1), ("other", 0)):
            own = sample.values.compress(sample.groups == code)
            row[f"n_{side}"], (row[f"mean_{side}"], row[f"sd_{side}"]) = len(own), mean_and_sd(own)
        try:
            self._require_two_sides(sample)
            if self.method == "pooled":
                return row | self._mann_whitney(sample)
            if sample.twin is not None:
                return row | self._beyond_baseline(sample, sample.twin)
            return row | self._by_players(sample)
        except NotTestable as reason:
            return row | {"note": f"not testable: {reason}"}

    def pair(self, sample: Sample, group: int, other: int) -> Row:
        """Two of several groups, tested as if the rest were not there."""
        both = sample.take((sample.groups == group) | (sample.groups == other))
        settings = replace(self, names=(self.names[group], self.names[other]))
        return settings.two_groups(both._replace(groups=np.where(both.groups == group, 1, 0)))

    def all_groups(self, sample: Sample, term: str) -> Row:
        """The `OVERALL_COLUMNS` that apply, and the `scheme`."""
        present = renumber(sample.groups)[0]
        row: Row = {"term": term, "n_players": len(renumber(sample.players)[0]), "n_groups": len(present)}
        try:
            self._require_spread(sample.values)
            if len(present) < 2:
                raise NotTestable(f"all rows are {self.names[present[0]]}")
            if self.method == "pooled":
                from scipy.stats import kruskal

                statistic, p_value = kruskal(*(sample.values[sample.groups == code] for code in present))
                return row | {"statistic": statistic, "df": len(present) - 1, "p_value": p_value, "note": ""}
            _, tested, remarks = self._resampled(sample, dict(enumerate(self.names)))
        except NotTestable as reason:
            return row | {"note": f"not testable: {reason}"}
        return row | remarks | {"statistic": tested.quadratic, "df": tested.df, "p_value": tested.p_value}

    def _mann_whitney(self, sample: Sample) -> Row:
        data = rank(sample.values, sample.groups, sample.players, sample.strata)
        statistic, p_value = rank_sum_test(data)
        return {"statistic": statistic, "p_value": p_value} | self._effect(data, superiority(data))

    def _by_players(self, sample: Sample) -> Row:
        data, tested, remarks = self._resampled(sample, {1: self.names[0], 0: self.names[1]})
        size = superiority(data)
        effect, statistic = self._effect(data, size), float(tested.linear[0])
        p_value, notes = tested.p_value, [remarks["note"], effect["note"]]
        is_between = not varies_within(data.groups, data.players).any()
        flips_single_rows = remarks["scheme"] == "sign flips" and len(data.cell_players) == len(data.values)
        df = np.inf
        if is_between:
            in_group = len(renumber(data.players[data.groups == 1])[0])
            fewer, more = sorted((in_group, data.players.max() + 1 - in_group))
            if fewer < SMALL_GROUP:
                df = size.df
                if more > 2 * fewer:
                    notes.append(f"p is cautious: in {fewer} players, a wider spread can look like a shift")
        # In these designs p and the superiority are about the same effect.
        if is_between or flips_single_rows or is_balanced(data):
            p_value = max(p_value, least_p_value(size.estimate, size.error, df))
        if p_value < 1 - self.level and statistic * (effect["superiority"] - 0.5) < 0:
            notes.append("p is for an effect in the direction of the statistic, not of the superiority")
        found = {"statistic": statistic, "p_value": p_value, "note": "; ".join(filter(None, notes))}
        return remarks | effect | found

    def _beyond_baseline(self, sample: Sample, twin: Twin) -> Row:
        """Strata with one kind of label stay in: leaving them out would select on the label."""
        data = rank(sample.values, twin.labels.astype(np.int64), sample.players, sample.strata)
        self._require_meeting(varies_within(data.groups, data.strata))
        self._require_contrast(data, {1: self.names[0], 0: self.names[1]})
        found = adjusted_superiority(data, label_residuals(*twin))
        if not found.std_error > 1e-9:
            raise NotTestable("too little varies among the players beyond the baseline")
        margin = t_margin(found.std_error, found.df, self.level)
        low, estimate, high = np.clip(found.superiority + np.array([-margin, 0, margin]), 0, 1)
        return {
            **{"superiority": estimate, "std_error": found.std_error, "conf_low": low, "conf_high": high},
            "statistic": found.statistic,
            "p_value": t_p_value((found.superiority - 0.5) / found.std_error, found.df),
            "note": "",
        }

    def _resampled(self, sample: Sample, names: dict[int, str]) -> tuple[Ranked, PermutationOutcome, Row]:
        """The rows that count, their test, and its `scheme` and `note`."""
        data = self._where_groups_meet(sample)
        in_several = varies_within(data.groups, data.players)
        has_repeats = len(data.cell_players) < len(data.values)
        # Permuted labels test whether they are related to the response at all, which is what the plain test
        # of Pareto labels asks. Flips test the mean effect, and so allow for players who differ in theirs.
        flips = in_several.any() and (has_repeats or not self.is_pareto)
        paired, singles = int(in_several.sum()), int(np.count_nonzero(~in_several))
        pairs_decide = bool(has_repeats and paired > 1 and paired >= min(singles, LEAST_PAIRS))
        note = ""
        if pairs_decide and singles:
            whole = Sample(data.values, data.groups, data.players, data.strata)
            data = self._where_groups_meet(whole.take(in_several[data.players]))
            note = f"{counted(singles, 'player')} with rows in only one group left out; {paired:,} decide"
        self._require_contrast(data, names)
        rng = np.random.default_rng(self.seed)
        if flips:
            tested = sign_flip_test(data, self.permutations, rng, paired=pairs_decide)
        else:
            tested = permutation_test(data, self.permutations, rng, robust=not in_several.any())
        return data, tested, {"scheme": "sign flips" if flips else "permutations", "note": note}

    def _where_groups_meet(self, sample: Sample) -> Ranked:
        """A stratum with only one group adds nothing to any permuted statistic."""
        strata = renumber(sample.strata)[1]
        is_mixed = varies_within(sample.groups, strata)
        self._require_meeting(is_mixed)
        kept = sample if is_mixed.all() else sample.take(is_mixed[strata])
        return rank(kept.values, kept.groups, kept.players, kept.strata)

    def _require_meeting(self, is_mixed: np.ndarray) -> None:
        if not is_mixed.any():
            raise NotTestable(f"the groups never meet in one {self.stratum}; use glmer, or other strata")

    def _require_spread(self, values: Floats) -> None:
        if not len(values):
            raise NotTestable("no complete rows")
        if values.min() == values.max():
            raise NotTestable(f"all values of {self.response} are tied")

    def _require_two_sides(self, sample: Sample) -> None:
        counts = np.bincount(sample.groups, minlength=2)[::-1]
        for count, name, opposite in zip(counts, self.names, self.names[::-1], strict=True):
            if count < 2 and counts.any():
                raise NotTestable(
                    f"too few rows: only one is {name}" if count else f"all rows are {opposite}"
                )
        self._require_spread(sample.values)

    def _require_contrast(self, data: Ranked, names: dict[int, str]) -> None:
        has_several_players = varies_within(data.players, data.groups)
        present = renumber(data.groups)[0]
        lone = present[~has_several_players[present]]
        if len(present) - len(lone) < 2:
            raise NotTestable(f"too few players: only one has {names[lone[-1]]} rows to compare")
        if not varies_within(data.values, data.strata).any():
            raise NotTestable(f"{self.response} is tied within every {self.stratum}")

    def _effect(self, data: Ranked, size: Superiority) -> Row:
        estimate, error, _ = size
        if np.isnan(error):
            return {"superiority": estimate, "note": "no interval: the comparison rests on one player"}
        low, high = superiority_interval(data, estimate, error, self.level)
        return {"superiority": estimate, "std_error": error, "conf_low": low, "conf_high": high, "note": ""}
