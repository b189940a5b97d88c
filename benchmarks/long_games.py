"""Labelling one long simulated game: following the optima against all descents after every click.

python -m benchmarks.long_games [decisions] [number of landscapes]
"""

import sys
import time
from unittest import mock

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare
from decisionstats._numerics.gp import fitting, refitting

LANDSCAPES = {
    "noisy hills": lambda point, rng: np.sin(4 * point[0]) * np.cos(6 * point[1]) + rng.normal(0, 0.3),
    "many peaks": lambda point, rng: 0.4 * np.cos(25 * point).sum() - 8 * ((point - 0.4) ** 2).sum(),
    "smooth": lambda point, rng: np.sin(5 * point).sum(),
    "pure noise": lambda point, rng: rng.normal(),
}


def game(landscape, decisions, rng):
    """A player who clicks near their best so far 60% of the time, and otherwise anywhere."""
    clicks, scores = rng.random((decisions, 2)), np.empty(decisions)
    for i in range(decisions):
        if i > 3 and rng.random() < 0.6:
            clicks[i] = np.clip(clicks[scores[:i].argmax()] + rng.normal(0, 0.08, 2), 0, 1)
        scores[i] = landscape(clicks[i], rng)
    table = pd.DataFrame(clicks, columns=["x", "y"])
    table = table.assign(user="a", function="f", iteration=table.index + 1, score=scores)
    return dst.read_decisions(table, location=["x", "y"], bounds=[(0, 1), (0, 1)])


def timed_labels(ds):
    start = time.process_time()
    labels = dst.label_pareto(ds, workers=1)["pareto"].to_numpy()
    return labels[~np.isnan(labels)], time.process_time() - start


def main(decisions=200, n_landscapes=4):
    rng = np.random.default_rng(100)
    timed_labels(game(LANDSCAPES["smooth"], refitting.SETTLED_CLICKS + 2, rng))
    for name in list(LANDSCAPES)[:n_landscapes]:
        ds = game(LANDSCAPES[name], decisions, rng)
        labels, ours = timed_labels(ds)
        with mock.patch.object(refitting, "SETTLED_CLICKS", fitting.MOST_DECISIONS + 1):
            thorough, theirs = timed_labels(ds)
        job = f"Label {decisions} decisions, {name}: {np.mean(labels == thorough):.1%} of labels equal"
        compare(job, ours, "all descents after every click", theirs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
