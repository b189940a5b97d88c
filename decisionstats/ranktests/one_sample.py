"""One row of a test of one sample: players' means against a value."""

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.ranks.midranks import renumber
from decisionstats._numerics.ranks.signed_rank import pseudomedian, signed_rank_test
from decisionstats.ranktests.groups import Row, Sample, mean_and_sd
from decisionstats.results import counted

ONE_SAMPLE_COLUMNS = (
    *("term", "n_players", "n", "mean", "sd", "estimate", "conf_low", "conf_high"),
    *("statistic", "p_value", "p_adjusted", "note"),
)
# Distances from mu that agree to this share of the values' size are tied: 0.3 − 0.25 and 0.25 − 0.2 are.
ROUNDING = 1e-13


def player_means(sample: Sample) -> Floats:
    """Each player's mean response."""
    players = renumber(sample.players)[1]
    return np.bincount(players, sample.values / np.bincount(players)[players]).astype(float)


def against_value(values: Floats, sample: Sample, mu: float, term: str, level: float) -> Row:
    """The `ONE_SAMPLE_COLUMNS` that apply. `values` are what is ranked: players' means, or pooled rows."""
    row: Row = {"term": term, "n_players": len(renumber(sample.players)[0]), "n": len(sample.values)}
    row["mean"], row["sd"] = mean_and_sd(values)
    if len(values) < 2:
        return row | {"note": f"not testable: {'only one player' if len(values) else 'no complete rows'}"}
    differences = _tied_but_for_rounding(values, mu)
    if not differences.any():
        return row | {"note": f"not testable: every value is {mu:g}"}
    row["statistic"], row["p_value"] = signed_rank_test(differences)
    row["estimate"], row["conf_low"], row["conf_high"] = pseudomedian(values, level)
    notes = []
    if zeros := int(np.count_nonzero(differences == 0)):
        notes.append(f"{counted(zeros, 'value')} of exactly {mu:g} left out of the test")
    if np.isnan(row["conf_low"]):
        notes.append("no interval: too few players")
    return row | {"note": "; ".join(notes)}


def _tied_but_for_rounding(values: Floats, mu: float) -> Floats:
    """Signed whole numbers in the order of |value − mu|, and 0 for a value at mu."""
    order = np.argsort(np.abs(values - mu))
    differences = values[order] - mu
    slack = ROUNDING * np.maximum(np.abs(values[order]), abs(mu))
    return np.sign(differences) * np.cumsum(np.diff(np.abs(differences), prepend=0) > slack)
