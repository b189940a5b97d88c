"""Simulated players of boards and bandits, in plain NumPy that shares nothing with the package's models."""

import numpy as np
import pandas as pd
from scipy import special

import decisionstats as dst

# Population means and SDs on the unbounded scales, near those of real players.
ON_BOARDS = {
    "mean": (12.0, 4.0),
    "sd": (1.5, 1.0),
    "log1p(step)": (-1.5, 0.6),
    "log(length_scale)": (0.2, 0.4),
    "logit(lapse)": (-3.5, 0.8),
}
ON_BANDITS = {
    "mean": (8.0, 2.5),
    "repeat": (0.5, 0.4),
    "logit(rate)": (-0.5, 0.7),
    "logit(lapse)": (-3.0, 0.8),
}
BOARD_FORMULA, BANDIT_FORMULA = "choice ~ mean + sd + log1p(step)", "choice ~ mean + repeat"


def draw_players(population, count, rng, spread=1.0):
    """One row a player, on the unbounded scales. `spread` multiplies the SDs, and may differ by player."""
    return pd.DataFrame(
        {name: mean + sd * spread * rng.normal(size=count) for name, (mean, sd) in population.items()}
    )


def _choose(utility, lapse, rng):
    chosen = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    return np.where(rng.random(len(chosen)) < lapse, rng.integers(utility.shape[1], size=len(chosen)), chosen)


def _table(players, games, columns):
    steps = next(iter(columns.values())).shape[1]
    user, function, step = np.indices((len(players), games, steps)).reshape(3, -1)
    names = {"user": [f"p{place:05}" for place in user], "function": function, "iteration": step + 1}
    return pd.DataFrame(names | {name: values.ravel() for name, values in columns.items()})


def play_boards(players, rng, games=6, clicks=20, size=8):
    """A table of Gaussian-process learners' clicks, with scores for the range (0, 100)."""
    own = {name: np.repeat(values.to_numpy(), games)[:, None] for name, values in players.items()}
    tiles, every = np.indices((size, size)).reshape(2, -1).T, np.arange(len(players) * games)
    distance = np.linalg.norm(tiles[:, None] - tiles, axis=2)
    smooth = np.linalg.cholesky(np.exp(-(distance**2) / 8) + 1e-6 * np.eye(size**2))
    boards = 50 + 20 * rng.normal(size=(len(every), size**2)) @ smooth.T
    chosen, scores = np.zeros((len(every), clicks), int), np.zeros((len(every), clicks))
    mean, variance, rows = np.zeros(boards.shape), np.ones(boards.shape), []
    for click in range(clicks):
        utility = np.zeros(boards.shape)
        if click:
            utility = own["mean"] * mean + own["sd"] * np.sqrt(variance)
            utility += own["log1p(step)"] * np.log1p(distance[chosen[:, click - 1]])
        at = chosen[:, click] = _choose(utility, special.expit(own["logit(lapse)"][:, 0]), rng)
        scores[:, click] = boards[every, at] + 2 * rng.normal(size=len(every))
        covariance = np.exp(-0.5 * (distance[at] / np.exp(own["log(length_scale)"])) ** 2)
        for row in rows:
            covariance -= row[every, at, None] * row
        root = np.sqrt(variance[every, at, None] + 1e-4)
        rows.append(covariance / root)
        mean = mean + rows[-1] * (scores[:, click, None] / 100 - 0.5 - mean[every, at, None]) / root
        variance = np.maximum(variance - rows[-1] ** 2, 0)
    return _table(players, games, {"x": tiles[chosen, 0], "y": tiles[chosen, 1], "score": scores})


def play_bandits(players, rng, games=6, trials=30, arms=4):
    """A table of delta-rule learners' choices, with scores for the range (0, 100)."""
    own = {name: np.repeat(values.to_numpy(), games) for name, values in players.items()}
    every = np.arange(len(players) * games)
    payoffs, mean, repeat = rng.uniform(20, 80, (len(every), arms)), *np.zeros((2, len(every), arms))
    chosen, scores = np.zeros((len(every), trials), int), np.zeros((len(every), trials))
    for trial in range(trials):
        utility = own["mean"][:, None] * mean + own["repeat"][:, None] * repeat
        at = chosen[:, trial] = _choose(utility, special.expit(own["logit(lapse)"]), rng)
        scores[:, trial] = payoffs[every, at] + 15 * rng.normal(size=len(every))
        mean[every, at] += special.expit(own["logit(rate)"]) * (
            scores[:, trial] / 100 - 0.5 - mean[every, at]
        )
        repeat = np.eye(arms)[at]
    return _table(players, games, {"arm": np.array(list("abcdefgh"))[chosen], "score": scores})


def read(table, size=8, **settings):
    """Either kind of table as a dataset."""
    if "arm" in table:
        return dst.read_decisions(table, choice="arm", **settings)
    return dst.read_decisions(table, location=["x", "y"], bounds=[(0, size - 1)] * 2, tiles=size, **settings)
