"""The ten-function experiment against the same loop on scikit-learn's Gaussian process.

python -m benchmarks.search
"""

import warnings

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

import decisionstats as dst
from benchmarks.harness import compare, seconds
from decisionstats._numerics.candidates import unit_candidates
from decisionstats.dataset.functions import BENCHMARK_NAMES

CANDIDATES = unit_candidates(2, 30).T


class ScikitLearnOptimiser:
    """`BayesOpt`'s loop with less work: one start for the fit, and one for the polish."""

    def __init__(self, game, rng):
        self.game, self.points, self.scores = game, [], []

    def tell(self, location, score):
        self.points.append((location - self.game.lower) / (self.game.upper - self.game.lower))
        self.scores.append(score)

    def ask(self):
        kernel = ConstantKernel() * RBF([0.25, 0.25], (0.01, 10)) + WhiteKernel(0.01, (1e-8, 10))
        process = GaussianProcessRegressor(kernel, normalize_y=True).fit(self.points, self.scores)

        def bound(points):
            return np.add(*process.predict(np.atleast_2d(points), return_std=True))

        start = CANDIDATES[bound(CANDIDATES).argmax()]
        return self.game.from_unit_box(minimize(lambda x: -bound(x)[0], start, bounds=[(0, 1)] * 2).x)


def experiment(agent, runs):
    return seconds(
        lambda: dst.simulate_search(BENCHMARK_NAMES, agent, runs, rng=0), repeats=3 if runs > 3 else 1
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    dst.simulate_search("branin", [dst.BayesOpt(), ScikitLearnOptimiser], runs=1, budget=5)
    compare(
        "BayesOpt, 10 functions × 30 runs × 20 decisions",
        experiment(dst.BayesOpt(), runs=30),
        "scikit-learn's GP (3 runs timed, × 10)",
        10 * experiment(ScikitLearnOptimiser, runs=3),
    )
