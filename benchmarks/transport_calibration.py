"""How often wasserstein_clusters finds structure in simulated studies.

Run from the project's root: python -m benchmarks.transport_calibration [studies for each figure]
"""

import sys

import numpy as np

import decisionstats as dst
from tests.transport.studies import simulated_games

PLAYERS = (14, 39)
EFFECT = 0.1


def rejected(rng, count, of, **design):
    def p_value():
        found = dst.histograms(simulated_games(rng, of=of, **design), "excess", of=of)
        return dst.wasserstein_clusters(found, 1, resamples=0, permutations=199, rng=rng).p_value

    return f"{100 * np.mean([p_value() <= 0.05 for _ in range(count)]):.1f}"


def main(count):
    print(f"| items | of functions | of players |, in % for {PLAYERS} players")
    designs = [{"kind": kind} for kind in ("alike", "spread", "ragged", "rates", "correlated")]
    for number, design in enumerate([*designs, {"effect": EFFECT}]):
        rng = np.random.default_rng(number)
        cells = (
            ", ".join(rejected(rng, count, of, players=players, **design) for players in PLAYERS)
            for of in ("function", "user")
        )
        print(f"| {design} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
