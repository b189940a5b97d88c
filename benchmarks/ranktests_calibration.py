"""How often rank_test rejects, and its interval covers, in simulated studies.

Run from the project's root: python -m benchmarks.ranktests_calibration [studies for each figure]
"""

import sys

import numpy as np
import pandas as pd

import decisionstats as dst
from tests.ranktests.studies import simulated_studies, true_superiority

EFFECT = 0.5
BATCH = 100
DESIGNS = {
    "within players": {},
    "within, equal games": {"lengths": "equal"},
    "within, a quarter play on": {"lengths": "skewed"},
    "within, quitting on a high response": {"lengths": "quit"},
    "within, 4 functions with gaps": {"functions": 4, "lengths": "gaps"},
    "within, no strata": {"strata": [], "trend": 0},
    "between players": {"between": 0.5},
    "between, the smaller group plays longer": {"between": 0.3, "lengths": "by group"},
    "between, 4 functions with gaps": {"between": 0.5, "functions": 4, "lengths": "gaps"},
    "between, no strata": {"between": 0.3, "strata": [], "trend": 0},
}


def run_studies(rng, count, methods, strata=None, **design):
    tables = {method: [] for method in methods}
    for _ in range(count // BATCH):
        data = simulated_studies(rng, BATCH, **design)
        for method, found in tables.items():
            test = dst.rank_test(
                "y ~ group",
                data,
                by="study",
                method=method,
                strata=strata,
                permutations=999,
                rng=rng,
                workers=1,
            )
            found.append(test.tidy().dropna(subset="p_value"))
    return [pd.concat(found) for found in tables.values()]


def rejected(table):
    return f"{(table['p_value'] <= 0.05).mean():.1%}"


def covered(table, effect):
    truth = true_superiority(effect)
    return f"{((table['conf_low'] <= truth) & (truth <= table['conf_high'])).mean():.1%}"


def main(count):
    print("| design | players | rejects | pooled rejects | covers | power | covers the effect |")
    for number, (name, design) in enumerate(DESIGNS.items()):
        for players in (14, 39):
            rng = np.random.default_rng([number, players])
            null, pooled = run_studies(rng, count, ["permutation", "pooled"], players=players, **design)
            (shifted,) = run_studies(
                rng, count // 2, ["permutation"], players=players, effect=EFFECT, **design
            )
            figures = (
                rejected(null),
                rejected(pooled),
                covered(null, 0),
                rejected(shifted),
                covered(shifted, EFFECT),
            )
            print(f"| {name} | {players} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000)
