"""Simulated players with known parameters play the board game over HTTP, and `choice_model` finds them.

The players share no code with the package: they solve their Gaussian process directly, from what a page sees.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.special import softmax

import decisionstats as dst
from benchmarks.games import Player, Server

TRUTH = {"mean": 12.0, "sd": 2.0, "step": -0.3, "length_scale": 1.5}


class Learner(Player):
    """Chooses by softmax(12 mean + 2 sd − 0.3 step), with scores of 0 to 100 taken as −0.5 to 0.5."""

    def choose(self, view):
        seen = [view["next_revealed"]] if view["over"] else [view["revealed"], *view["decisions"]]
        clicks = np.array([[click["x"], click["y"]] for click in seen], dtype=int)
        scores = np.array([click["score"] for click in seen]) / 100 - 0.5
        tiles = np.array(list(np.ndindex(*view["settings"]["shape"])))

        def kernel(a, b):
            return np.exp(-((a[:, None] - b) ** 2).sum(axis=-1) / (2 * TRUTH["length_scale"] ** 2))

        across = kernel(tiles, clicks)
        weights = np.linalg.solve(kernel(clicks, clicks) + 1e-4 * np.eye(len(clicks)), across.T).T
        mean, sd = weights @ scores, np.sqrt(np.maximum(1 - (weights * across).sum(axis=1), 0))
        step = np.linalg.norm(tiles - clicks[-1], axis=1)
        utility = TRUTH["mean"] * mean + TRUTH["sd"] * sd + TRUTH["step"] * step
        x, y = self.chance.choices(tiles.tolist(), softmax(utility))[0]
        return {"x": x, "y": y}


def play(db, players, *options):
    with closing(Server("board", db, *options)) as server, ThreadPoolExecutor(players) as pool:
        list(pool.map(lambda number: Learner(server.port, number).play(pause=0), range(players)))


def recovered(db, **keywords):
    """The fit's table, beside the truth."""
    fit = dst.choice_model(
        "choice ~ mean + sd + step",
        dst.read_decisions(db),
        learner=dst.GaussianProcess(),
        workers=1,
        **keywords,
    )
    table = fit.tidy().drop_duplicates("term").set_index("term").loc[list(TRUTH)]
    return table.assign(truth=list(TRUTH.values()))[["truth", "estimate", "conf_low", "conf_high"]]


def main():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "study.sqlite")
        play(db, 30)
        print("With the players' own score range:", recovered(db, score_range=(0, 100)).round(3), sep="\n")
        print("With every default:", recovered(db).round(3), sep="\n")


if __name__ == "__main__":
    main()
