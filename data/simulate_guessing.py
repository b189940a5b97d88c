"""Write guessing_simulated.csv: 54 simulated players, each finding one number from 1 to 1000.

A player asks "is it bigger than g?" or "is it equal to g?" and hears yes or no. No row comes from a person.
Run it from the repository's root: python data/simulate_guessing.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

PLAYERS, LOW, HIGH = 54, 1, 1000
OUTPUT = Path(__file__).parents[1] / "decisionstats/dataset/examples/simulated/guessing_simulated.csv"

# style: (share of players, where in the range they cut, SD of that place, chance of a round number)
STYLES = {
    "halver": (0.25, 0.5, 0.01, 0.1),
    "rounder": (0.35, 0.5, 0.06, 0.9),
    "estimator": (0.25, 0.5, 0.15, 0.4),
    "gambler": (0.15, 0.3, 0.12, 0.6),
}
EARLY_EQUAL_CHANCE, SLIP_CHANCE = 0.15, 0.02


def choose_cut(low, high, style, rng):
    """The g of "bigger than g?". Now and then a player forgets the range and asks what is already known."""
    _, place, spread, round_chance = STYLES[style]
    if low > LOW and rng.random() < SLIP_CHANCE:
        return low - 1
    size = high - low + 1
    cut = low - 1 + size * rng.normal(place, spread)
    step = max(step for step in (1, 5, 10, 50, 100) if step == 1 or 4 * step <= size)
    unit = step if rng.random() < round_chance else 1
    return int(np.clip(round(cut / unit) * unit, low, high - 1))


def play(style, target, rng):
    """One game's (guess, question, answer) rows."""
    low, high, refused = LOW, HIGH, set()
    while True:
        left = [number for number in range(low, high + 1) if number not in refused]
        if len(left) <= 2 or (len(left) <= 6 and rng.random() < EARLY_EQUAL_CHANCE):
            guess = int(rng.choice(left))
            yield guess, "equal", "yes" if guess == target else "no"
            if guess == target:
                return
            refused.add(guess)
        else:
            guess = choose_cut(low, high, style, rng)
            yield guess, "bigger", "yes" if target > guess else "no"
            low, high = (max(low, guess + 1), high) if target > guess else (low, min(high, guess))


def simulate(players=PLAYERS, seed=2024):
    """The study as a table with one row a question."""
    rng = np.random.default_rng(seed)
    rows = []
    for player in range(1, players + 1):
        style = rng.choice(list(STYLES), p=[settings[0] for settings in STYLES.values()])
        target = int(rng.integers(LOW, HIGH + 1))
        for iteration, turn in enumerate(play(style, target, rng), start=1):
            rows.append((f"sim{player:02d}", "game1", iteration, *turn, target))
    columns = ["user", "function", "iteration", "guess", "question", "answer", "target"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    simulate().to_csv(OUTPUT, index=False, lineterminator="\n")
