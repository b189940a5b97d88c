"""rank_test against SciPy, on simulated studies.

Run from the project's root: python -m benchmarks.ranktests
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds


def simulated_clicks(players, functions=10, iterations=17):
    rng = np.random.default_rng(0)
    user, function, iteration = np.indices((players, functions, iterations)).reshape(3, -1)
    return pd.DataFrame(
        {
            "user": user,
            "function": function,
            "iteration": iteration,
            "acr": rng.normal(size=players)[user] + rng.normal(size=len(user)),
            "pareto": (rng.random(len(user)) < 0.4).astype(int),
        }
    )


def as_defined(ranks, labels):
    return lambda order, axis: np.einsum("...ps,ps->...", labels[order], ranks)


def looked_up(ranks, labels):
    """Our own shortcut, handed to SciPy: each pair of players is multiplied out once."""
    products = ranks @ labels.T
    return lambda order, axis: products[np.arange(len(ranks)), order].sum(axis)


def scipy_permutations(clicks, statistic):
    for _, rows in clicks.groupby("function"):
        acr, pareto = (
            rows.pivot(index="user", columns="iteration", values=name) for name in ("acr", "pareto")
        )
        ranks = stats.rankdata(acr, axis=0) / (len(acr) + 1) - 0.5
        stats.permutation_test(
            (np.arange(len(acr)),),
            statistic(ranks, (pareto - pareto.mean()).to_numpy().copy()),
            permutation_type="pairings",
            vectorized=True,
            n_resamples=9_999,
            batch=250,
            rng=0,
        )


def scipy_pooled(clicks):
    for _, rows in clicks.groupby("function"):
        stats.mannwhitneyu(rows["acr"][rows["pareto"] == 1], rows["acr"][rows["pareto"] == 0])


def ours(clicks, **settings):
    return lambda: dst.rank_test("acr ~ pareto", clicks, **settings)


def main():
    ours(simulated_clicks(5))()
    large = simulated_clicks(10_000).sample(frac=0.95, random_state=0)
    for by in ("function", None):
        took = seconds(ours(large, by=by), 1)
        print(f"10,000 players with gaps, by={by}: {took:.3g} s, peak {peak_megabytes():,.0f} MB")
    for players in (14, 39, 500):
        clicks = simulated_clicks(players)
        for name, statistic in (("vectorised", as_defined), ("with a table of pairs", looked_up)):
            compare(
                f"ten functions × 9,999 permutations, {players:,} players",
                seconds(ours(clicks, by="function"), 5),
                f"scipy.stats.permutation_test, {name}",
                seconds(partial(scipy_permutations, clicks, statistic), 2),
            )
        compare(
            f"ten pooled tests with intervals, {players:,} players",
            seconds(ours(clicks, by="function", method="pooled"), 5),
            "scipy.stats.mannwhitneyu, p only",
            seconds(partial(scipy_pooled, clicks), 5),
        )


if __name__ == "__main__":
    main()
