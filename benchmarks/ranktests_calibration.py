"""How often rank_test rejects, and its interval covers, in simulated studies.

Run from the project's root: python -m benchmarks.ranktests_calibration [studies for each figure]
"""

import sys

import numpy as np
import pandas as pd

import decisionstats as dst
from tests.ranktests.studies import (
    simulated_conditions,
    simulated_groups,
    simulated_labels,
    simulated_studies,
    simulated_study,
)

PLAYERS = (10, 14, 39)
SPREAD = 3
EFFECT = 0.5
SIZES = {
    "2 equal groups": ((5, 5), (7, 7), (19, 20)),
    "2 unequal groups": ((4, 6), (4, 10), (9, 30)),
    "2 very unequal groups": ((3, 7), (3, 11), (5, 34)),
    "3 equal groups": ((3, 3, 4), (4, 5, 5), (13, 13, 13)),
    "3 unequal groups": ((2, 3, 5), (3, 4, 7), (5, 10, 24)),
}
SHARES = {"2 conditions": (0.2, 0.8), "3 conditions": (0.2, 0.3, 0.5)}


def designs():
    """A name, the simulation, its settings for each number of players, and rank_test's own settings."""

    def each(**design):
        return [{"players": players, **design} for players in PLAYERS]

    yield "Pareto, beyond the twin", simulated_labels, each(), {"formula": "y ~ pareto"}
    for lengths in ("unequal", "skewed", "quit"):
        yield (
            f"Pareto, plain; {lengths} games",
            simulated_pareto,
            each(lengths=lengths),
            {"formula": "y ~ pareto"},
        )
    yield "2 groups; the smaller plays longer", simulated_study, each(between=0.4, lengths="by group"), {}
    for name, sizes in SIZES.items():
        for rows, spread in (("one", 1), ("one", SPREAD), ("games", SPREAD)):
            if spread == 1 and "unequal" in name:
                continue
            settings = [{"sizes": own, "rows": rows, "spread": spread} for own in sizes]
            yield f"{name}; {rows}; spread {spread}", simulated_groups, settings, {}
    for name, shares in SHARES.items():
        for order in ("mixed", "paired", "blocks"):
            yield (
                f"{name}; {order}",
                simulated_conditions,
                each(shares=shares, order=order, spread=SPREAD),
                {},
            )
    yield "one sample", simulated_sample, each(), {"formula": "y ~ 1", "mu": 0}


def simulated_pareto(rng, **design):
    return simulated_study(rng, **design).rename(columns={"group": "pareto"})


def simulated_sample(rng, players, effect=0.0):
    """Skewed decisions with mean `effect`, in games of unequal length."""
    data = simulated_study(rng, players, trend=0)
    return data.assign(y=0.8 * data["y"] + 0.6 * (rng.exponential(size=len(data)) - 1) + effect)


def run(data, formula="y ~ group", **settings):
    return dst.rank_test(formula, data, by="study", permutations=399, rng=0, workers=1, **settings)


def rejected(table, column="p_value"):
    return (table[column] <= 0.05).sum() / table[column].count()


def figures(rng, count, simulate, design, settings):
    """Rejections with no effect (of several groups, also the worst pair's), coverage, and power."""
    test = run(simulated_studies(rng, count, simulate, **design), **settings)
    table = getattr(test, "pairwise", test.tidy()).dropna(subset="p_value")
    truth = settings.get("mu", 0.5)
    shifted = run(simulated_studies(rng, count // 5, simulate, effect=EFFECT, **design), **settings)
    return {
        "rejects": rejected(test.tidy()),
        "worst pair": max(rejected(rows) for _, rows in table.groupby("term")),
        "covers": 1 - ((table["conf_low"] > truth) | (table["conf_high"] < truth)).mean(),
        "power": rejected(shifted.tidy()),
    }


def main(count, only=slice(None)):
    print(f"| design | rejects | worst pair | covers | power |, in % for {PLAYERS} players")
    for number, (name, simulate, by_size, settings) in list(enumerate(designs()))[only]:
        rng = np.random.default_rng(number)
        found = pd.DataFrame([figures(rng, count, simulate, design, settings) for design in by_size])
        cells = (", ".join(f"{100 * share:.1f}" for share in found[column]) for column in found)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
