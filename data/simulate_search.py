"""Make the bundled example "search_simulated". No person played these games.

Each simulated player mixes three moves: exploiting (a click near the best so far), exploring (a click far
from all earlier ones) and a random click. Players differ in how they mix them. All of them exploit more
late in a game and when their scores have been close to their best, and less after a long stall.

Run from the project's root: python data/simulate_search.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

from decisionstats.dataset.functions import BENCHMARK_NAMES, benchmark
from decisionstats.dataset.history import history_variables

TARGET = Path(__file__).parents[1] / "decisionstats" / "dataset/examples/simulated" / "search_simulated.csv"
SEED, PLAYERS, CLICKS, OPENING_CLICKS = 2022, 39, 20, 3


def logistic(x):
    return 1 / (1 + np.exp(-x))


def next_click(clicks, scores, greed, care, reach, rng):
    """A player's next point in the unit box."""
    if len(clicks) < OPENING_CLICKS:
        return rng.uniform(0.05, 0.95, 2)
    history = {name: values[-1] for name, values in history_variables([*scores, np.nan], True).items()}
    progress = len(clicks) / CLICKS - 0.5
    urge = greed + 3 * (history["acr_scaled"] - 0.6) + 1.5 * progress - 0.08 * history["stall"]
    if rng.random() < logistic(urge):
        return np.clip(clicks[np.argmax(scores)] + rng.normal(0, reach, 2), 0.002, 0.998)
    if rng.random() < care:
        options = rng.random((25, 2))
        gaps = np.linalg.norm(options[:, None] - np.array(clicks), axis=-1).min(axis=1)
        return options[np.argmax(gaps)]
    return rng.random(2)


def simulate():
    rng = np.random.default_rng(SEED)
    rows = []
    for player in range(1, PLAYERS + 1):
        greed, care, reach = rng.normal(0, 1.2), rng.beta(1.2, 1.5), rng.lognormal(np.log(0.04), 0.5)
        for name in BENCHMARK_NAMES:
            function = benchmark(name)
            lower, upper = np.transpose(function.bounds)
            clicks, scores = [], []
            for iteration in range(1, CLICKS + 1):
                clicks.append(next_click(clicks, scores, greed, care, reach, rng))
                point = np.round(lower + clicks[-1] * (upper - lower), 3)
                scores.append(round(float(function(point)), 4))
                rows.append((f"sim{player:02}", name, iteration, *point, scores[-1]))
    return pd.DataFrame(rows, columns=["user", "function", "iteration", "x1", "x2", "score"])


if __name__ == "__main__":
    simulate().to_csv(TARGET, index=False, lineterminator="\n")
