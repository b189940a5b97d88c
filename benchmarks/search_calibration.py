"""How often the intervals of `compare_agents` cover the true difference, on simulated searches.

Studies of 30 runs are drawn from a large pool of runs, whose mean is taken as the truth.
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr

import decisionstats as dst

RUNS, STUDIES = 30, 1000


class HillClimber:
    """Stays near a bad start, which makes its scores far more skewed than the others'."""

    def __init__(self, game, rng):
        self.game, self.rng, self.seen = game, rng, []

    def tell(self, location, score):
        self.seen.append((score, list(location)))

    def ask(self):
        step = self.rng.normal(scale=0.05 * (self.game.upper - self.game.lower))
        return np.clip(max(self.seen)[1] + step, self.game.lower, self.game.upper)


def studies_from(pool, rng):
    """Redrawn runs of one function, with each study as a function of its own."""
    score = pool["score"].isel(function=0).to_numpy()
    by_agent = np.array([score[pool["agent"] == agent] for agent in pd.unique(pool["agent"].values)])
    drawn = by_agent[:, rng.integers(by_agent.shape[1], size=(RUNS, STUDIES))]
    layout = pool[["agent", "run", "iteration"]].sel(user=pool["run"] <= RUNS)
    values = xr.Variable(("user", "function", "iteration"), drawn.reshape(-1, *drawn.shape[2:]))
    return layout.assign(score=values).assign_coords(function=range(STUDIES))


def coverage(found, truth, keys):
    joined = found.dropna(subset="conf_low").merge(truth[[*keys, "estimate"]], on=keys, suffixes=("_own", ""))
    return 100 * joined.assign(hit=joined.eval("conf_low <= estimate <= conf_high")).groupby(keys).hit.mean()


def main(pool_size):
    rules = dst.tree("pareto ~ iteration + acr", dst.load_dataset("candelieri_labels"))
    agents = {
        "bo": dst.BayesOpt(),
        "climber": HillClimber,
        "human": dst.SyntheticHuman(rules),
        "random": dst.RandomSearch(),
    }
    for function, starts, share in (("beale", 3, 1), ("beale", 1, 0.5), ("branin", 3, 0.25)):
        pool = dst.simulate_search(function, agents, runs=int(share * pool_size), starts=starts, rng=0)
        truth, studies = dst.compare_agents(pool), studies_from(pool, np.random.default_rng(0))
        tests, curves = {}, {}
        for interval in ("skew", "t"):
            found = dst.compare_agents(studies, interval=interval)
            tests[interval] = coverage(found.tidy(), truth.tidy(), ["metric", "agent", "versus"])
            curves[interval] = coverage(found.curves(), truth.curves(), ["agent", "iteration"])
        print(f"\n{function}, {starts} shared starts: % covered\n{pd.DataFrame(tests).round(1)}")
        print(f"Points of the curves\n{pd.DataFrame(curves).agg(['min', 'mean']).round(1)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 6000)
