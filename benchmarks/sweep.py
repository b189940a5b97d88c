"""Every public function and command, on a small simulated study and on one ten times its size.

python -m benchmarks.sweep
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import seconds
from decisionstats.dataset.storage.tables import write_csv

FUNCTIONS = ["beale", "goldpr", "griewank", "levy", "rastr", "stybtang"]
PLAYERS, CLICKS = 24, 16
FIXED = "pareto ~ acr_scaled + iteration"
MIXED = f"{FIXED} + (1 | user) + (1 | function)"


def guesses(players):
    """Three games of 1 to 500 each, by players who cut the range at about their own favourite share."""
    rng, rows = np.random.default_rng(5), []
    for user, game in np.ndindex(players, 3):
        low, high, target, share = 1, 500, rng.integers(1, 501), 0.3 + 0.05 * (user % 7)
        while low < high:
            guess = int(low + (high - low) * np.clip(rng.normal(share, 0.08), 0, 0.99))
            low, high = (guess + 1, high) if target > guess else (low, guess)
            rows.append((user, game, guess, target, user % 2))
    table = pd.DataFrame(rows, columns=["user", "function", "guess", "target", "arm"])
    return dst.read_decisions(table, iteration=None)


def command(*words):
    subprocess.run(
        [sys.executable, "-m", "decisionstats.cli", *map(str, words)], check=True, capture_output=True
    )


def jobs(players, folder):
    agents = {"coin": dst.CoinFlip(0.4), "optimiser": dst.BayesOpt(), "random": dst.RandomSearch()}
    clicks = dst.simulate_search(FUNCTIONS, agents, players // 3, CLICKS, rng=5)
    ds, played = dst.add_history(dst.label_pareto(clicks)), guesses(players)
    ratios = dst.split_ratios(played, low=1, high=500, feedback="bigger")
    counts, rules = dst.histograms(ds, "pareto", of="user"), dst.tree(FIXED, ds)
    simple, mixed = dst.glmer("pareto ~ (1 | user)", ds), dst.glmer(MIXED, ds)
    table, stored, page = folder / "clicks.csv", folder / "labels.nc", folder / "report.html"
    write_csv(dst.to_frame(clicks, settings=True), table)
    points = np.random.default_rng(5).random((1000 * players, 2))
    return {
        "read_decisions": lambda: dst.read_decisions(table),
        "to_frame": lambda: dst.to_frame(ds),
        "add_history": lambda: dst.add_history(clicks),
        "save": lambda: dst.save(ds, stored),
        "load": lambda: dst.load(stored),
        "load_dataset (one size)": lambda: dst.load_dataset("search_simulated"),
        "benchmark, 1,000 points a player": lambda: dst.benchmark("levy")(points),
        "label_pareto": lambda: dst.label_pareto(clicks),
        "pareto_rates": lambda: dst.pareto_rates(ds, "function"),
        "explain_decision": lambda: dst.explain_decision(ds, "coin 1", "levy", CLICKS),
        "label_sensitivity": lambda: dst.label_sensitivity(ds),
        "rank_test": lambda: dst.rank_test("acr ~ pareto", ds, by="function", rng=0),
        "histograms": lambda: dst.histograms(ds, "pareto", of="user"),
        "wasserstein_distances": lambda: dst.wasserstein_distances(counts),
        "wasserstein_barycenter": lambda: dst.wasserstein_barycenter(counts),
        "wasserstein_clusters, 200 resamples": lambda: dst.wasserstein_clusters(counts, resamples=200, rng=0),
        "glm": lambda: dst.glm(FIXED, ds),
        "glmer": lambda: dst.glmer(MIXED, ds),
        "bayes_glmer": lambda: dst.bayes_glmer(MIXED, ds, rng=0),
        "anova": lambda: dst.anova(simple, mixed),
        "marginal_effects of a glmer": mixed.marginal_effects,
        "curve of a glmer": lambda: mixed.curve("iteration"),
        "tree": lambda: dst.tree(FIXED, ds),
        "cross_validate, tree": lambda: dst.cross_validate(rules, rng=0),
        "cross_validate, glmer": lambda: dst.cross_validate(mixed, rng=0),
        "simulate_search, three agents": lambda: dst.simulate_search(
            FUNCTIONS, agents, players // 3, CLICKS, rng=0
        ),
        "simulate_search, synthetic human": lambda: dst.simulate_search(
            FUNCTIONS, [dst.SyntheticHuman(rules)], players, CLICKS, rng=0
        ),
        "compare_agents": lambda: dst.compare_agents(clicks),
        "split_ratios": lambda: dst.split_ratios(played, low=1, high=500, feedback="bigger"),
        "decision_map": lambda: dst.decision_map(ratios),
        "map_stability": lambda: dst.map_stability(ratios, rng=0),
        "compare_maps": lambda: dst.compare_maps(ratios, by="arm", rng=0),
        "report, labelled search study": lambda: dst.report(ds, page),
        "report, guessing study": lambda: dst.report(ratios, page),
        "decisionstats label": lambda: command("label", table, "-o", folder / "labels.csv"),
        "decisionstats report": lambda: command("report", table, "-o", page),
    }


def main():
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    with tempfile.TemporaryDirectory() as folder:
        small = {name: seconds(job, 2) for name, job in jobs(PLAYERS, Path(folder)).items()}
        print(f"| Call | {PLAYERS} players | {10 * PLAYERS} players | Growth |\n|---|---|---|---|")
        for name, job in jobs(10 * PLAYERS, Path(folder)).items():
            large = seconds(job, 1 if small[name] > 0.05 else 3)
            print(
                f"| {name} | {small[name]:.2g} s | {large:.2g} s | {large / small[name]:.1f}× |", flush=True
            )


if __name__ == "__main__":
    main()
