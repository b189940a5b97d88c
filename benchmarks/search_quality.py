"""Does `BayesOpt` find scores as good as the bayesian-optimization library's, from the same starts?

pip install bayesian-optimization
python -m benchmarks.search_quality [runs]
"""

import sys
import time
import warnings
from functools import partial

import xarray as xr
from bayes_opt import BayesianOptimization, acquisition
from scipy.stats import binomtest

import decisionstats as dst
from benchmarks.harness import compare
from decisionstats.dataset.functions import BENCHMARK_NAMES


class Library:
    """The library's optimiser: as it comes, or with `BayesOpt`'s weight on uncertainty."""

    def __init__(self, game, rng, kappa=None):
        self.names = ["x1", "x2"]
        self.optimiser = BayesianOptimization(
            None,
            dict(zip(self.names, zip(game.lower, game.upper, strict=True), strict=True)),
            acquisition_function=None if kappa is None else acquisition.UpperConfidenceBound(kappa),
            random_state=int(rng.integers(2**32)),
            verbose=0,
            allow_duplicate_points=True,
        )

    def tell(self, location, score):
        self.optimiser.register(dict(zip(self.names, location, strict=True)), score)

    def ask(self):
        suggested = self.optimiser.suggest()
        return [suggested[name] for name in self.names]


def play(name, agent, runs):
    """The agent's games, and the seconds that they took."""
    start = time.perf_counter()
    ds = dst.simulate_search(BENCHMARK_NAMES, {name: agent}, runs, rng=0)
    return ds, time.perf_counter() - start


def report(runs):
    play("warm-up", dst.BayesOpt(), 1)
    agents = {"BayesOpt": dst.BayesOpt(), "default": Library, "kappa=1": partial(Library, kappa=1.0)}
    played = {name: play(name, agent, runs) for name, agent in agents.items()}
    ds = xr.concat([games for games, _ in played.values()], "user", data_vars="minimal")
    final = ds["score"].max("iteration")
    for name in ("default", "kappa=1"):
        job = f"BayesOpt, 10 functions × {runs} runs"
        compare(job, played["BayesOpt"][1], f"bayesian-optimization, {name}", played[name][1])
        lead = final[ds["agent"] == "BayesOpt"].to_numpy() - final[ds["agent"] == name].to_numpy()
        wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
        low, high = binomtest(wins, wins + losses).proportion_ci()
        print(f"BayesOpt wins {wins} games and loses {losses} (95% interval {low:.0%} to {high:.0%})")
    optima = xr.DataArray([dst.benchmark(name).optimum for name in BENCHMARK_NAMES], dims="function")
    gaps = (optima - final).groupby(ds["agent"]).median().to_pandas()
    print(f"\nMedian gap to the optimum\n{gaps.to_string(float_format='{:.3g}'.format)}\n")
    print(dst.compare_agents(ds, versus="BayesOpt").scoreboard())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report(runs=int(sys.argv[1]) if len(sys.argv) > 1 else 2)
