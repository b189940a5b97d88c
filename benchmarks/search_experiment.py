"""The synthetic-human experiment, how firm its result is, and the false-alarm rate of its tests.

python -m benchmarks.search_experiment
"""

import numpy as np
import pandas as pd

import decisionstats as dst
from decisionstats.dataset.functions import BENCHMARK_NAMES

SEEDS = range(5)
SWAPS = 300


class PublishedAverage(dst.SyntheticHuman):
    """Gives the tree `acr` as the published labels hold it: the mean score from the third click on."""

    def chances(self, game, scores):
        rows = pd.DataFrame({"acr": scores[:, 2:].mean(axis=1), "iteration": scores.shape[1] + 1})
        return (self.model.predict(rows) >= 0.5).astype(float)


def play(agents, seed):
    return dst.simulate_search(BENCHMARK_NAMES, agents, rng=seed)


def experiment(rules):
    human = dst.SyntheticHuman(rules)
    coin = dst.CoinFlip.matching(play({"human": human}, 0), "human")
    games = play({"human": human, "bo": dst.BayesOpt(), "random": dst.RandomSearch(), "coin": coin}, 0)
    means = games["score"].max("iteration").groupby(games["agent"]).mean().to_pandas().T
    print(f"Mean final best score\n{means.assign(rate=pd.Series(coin.rate)).round(2)}\n")
    comparison = dst.compare_agents(games, versus="human")
    print(comparison.scoreboard(), comparison.tidy().dropna(subset="better"), sep="\n\n")
    return games


def variants(rules):
    humans = {
        "as above": dst.SyntheticHuman(rules),
        "sample=True": dst.SyntheticHuman(rules, sample=True),
        "published acr": PublishedAverage(rules),
    }
    boards = [
        dst.compare_agents(
            play(humans | {"bo": dst.BayesOpt()}, seed), versus="bo", adjust="none"
        ).scoreboard()
        for seed in SEEDS
    ]
    totals = (
        pd.concat(boards).query("metric == 'final'").groupby("agent")[["better", "undecided", "worse"]].sum()
    )
    print(
        f"\nAgainst BayesOpt on the final score, unadjusted, over {len(SEEDS)} seeds × 10 functions\n{totals}"
    )


def false_alarms(games):
    """Swapping two agents' names in random runs makes them equally good, with realistic differences."""
    pair, rng = games.sel(user=games["agent"].isin(["bo", "human"])), np.random.default_rng(0)
    single, family = [], []
    for _ in range(SWAPS):
        is_swapped = (rng.random(30) < 0.5)[pair["run"] - 1]
        names = np.where((pair["agent"] == "bo") ^ is_swapped, "a", "b")
        tests = dst.compare_agents(pair.assign(agent=("user", names))).tidy()
        single.append((tests["p_value"] < 0.05).mean())
        family.append(tests["better"].notna().any())
    print(f"\nOver {SWAPS} swaps, p < 0.05 in {np.mean(single):.1%} of the tests;", end=" ")
    print(f"any winner after Holm in {np.mean(family):.1%} of the swaps.")


if __name__ == "__main__":
    rules = dst.tree("pareto ~ iteration + acr", dst.load_dataset("candelieri_labels"))
    games = experiment(rules)
    variants(rules)
    false_alarms(games)
