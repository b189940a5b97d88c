"""label_pareto beside a loop over scikit-learn's Gaussian process, and how it grows.

python -m benchmarks.labelling
"""

import os
import subprocess
import sys
import tempfile
import warnings

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds
from benchmarks.simulated import random_study

SAMPLED_GAMES = 10
FIRST_CALL = """
import time
start = time.perf_counter()
import decisionstats as dst
imported = time.perf_counter()
ds = dst.load_dataset("search_simulated").isel(user=[0], function=[0])
loaded = time.perf_counter()
dst.label_pareto(ds)
print(f"import {imported - start:.3f} s, first call {time.perf_counter() - loaded:.2f} s")
"""


def sklearn_loop(games):
    """One start a fit, a prediction on the grid, and no fronts. RBF stands in for the power-exponential."""
    ticks = (np.arange(30) + 0.5) / 30
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    scales = {"length_scale": [0.25, 0.25], "length_scale_bounds": (0.01, 10)}
    kernels = [RBF(**scales), RBF(**scales), *(Matern(nu=nu, **scales) for nu in (0.5, 1.5, 2.5))]
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for x, scores in games:
            for n in range(3, len(scores)):
                for kernel in kernels:
                    noisy = ConstantKernel() * kernel + WhiteKernel(0.01, (1e-8, 10))
                    model = GaussianProcessRegressor(noisy, normalize_y=True).fit(x[:n], scores[:n])
                    model.predict(np.vstack([grid, x[n]]))


def main():
    ds = dst.load_dataset("candelieri_clicks")
    dst.label_pareto(ds.isel(user=[0]))
    x = ((ds.location - ds.lower) / (ds.upper - ds.lower)).to_numpy()
    games = [(x[i, i], ds.score.to_numpy()[i, i]) for i in range(SAMPLED_GAMES)]
    one_core = seconds(lambda: dst.label_pareto(ds, workers=1))
    theirs = seconds(lambda: sklearn_loop(games), 1) * ds.score[..., 0].size / SAMPLED_GAMES
    compare("Label 14 players, one core", one_core, f"scikit-learn loop (from {SAMPLED_GAMES} games)", theirs)
    print(f"two cores: {one_core / seconds(lambda: dst.label_pareto(ds, workers=2)):.2f}×")
    larger = ds.isel(user=np.tile(np.arange(14), 10)).assign_coords(user=np.arange(140).astype(str))
    growth = seconds(lambda: dst.label_pareto(larger, workers=1), 1) / one_core
    print(f"ten times the players: {growth:.1f}× the time, {peak_megabytes():.0f} MB")
    dst.label_sensitivity(ds.isel(user=[0]))
    varied = seconds(lambda: dst.label_sensitivity(ds, workers=1), 1)
    print(f"label_sensitivity: {varied / one_core:.1f} labellings")

    dst.label_pareto(random_study(1, 50, 2))  # long games have kernels of their own to compile
    for players, decisions, axes in [
        (20, 20, 2),
        (4, 50, 2),
        (1, 100, 2),
        (1, 200, 2),
        (20, 20, 5),
        (20, 20, 10),
    ]:
        study = random_study(players, decisions, axes)
        each = seconds(lambda study=study: dst.label_pareto(study, workers=1), 1) / players
        print(f"one game of {decisions} decisions on {axes} axes: {each:.3g} s")

    with tempfile.TemporaryDirectory() as cache:
        for state in ("empty cache", "filled cache"):
            print(state, end=": ", flush=True)
            subprocess.run(
                [sys.executable, "-c", FIRST_CALL], env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True
            )


if __name__ == "__main__":
    main()
