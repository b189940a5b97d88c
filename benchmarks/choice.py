"""Choice models against the usual script and R's mlogit, and their growth with the players.

    python -m benchmarks.choice [table | peaks | field | script | mlogit | growth]

`table`, `peaks` and `script` need cognitivemaps, and `field` candelieri_clicks; `mlogit` needs R.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special

import decisionstats as dst
from benchmarks import simulated_choices as simulated
from benchmarks.harness import compare, peak_megabytes, seconds

BLIND = "log1p(step) + repeat + visited"
MODELS = ("mean + sd", BLIND, f"{BLIND} + log1p(from_best)", f"mean + sd + {BLIND} + log1p(from_best)")
TILES = np.indices((8, 8)).reshape(2, -1).T
MLOGIT = """suppressMessages(library(mlogit)); d <- read.csv(commandArgs(TRUE))
cat(system.time(mlogit(chosen ~ step + again | 0, dfidx(d, idx = c("id", "option"))))[["elapsed"]])"""


def person_contexts():
    """Rounds 1 to 9 of cognitivemaps, with each person and context as one player."""
    rows = dst.to_frame(dst.load_dataset("cognitivemaps")).query("round < 10")
    rows = rows.assign(
        user=rows["user"].astype(str) + "/" + rows["context"].astype(str), function=rows["round"]
    )
    return rows[["user", "function", "iteration", "x", "y", "score"]]


def validated(terms, ds, pooling):
    learner = dst.GaussianProcess()
    fit = dst.choice_model(f"choice ~ {terms}", ds, learner=learner, score_range=(0, 100), pooling=pooling)
    return dst.cross_validate(fit)


def table():
    ds = simulated.read(person_contexts())
    validated(MODELS[-1], ds.isel(user=[0, 1]), "partial")
    for terms in MODELS:
        for pooling in ("none", "partial"):
            wall, cpu = time.perf_counter(), time.process_time()
            found = validated(terms, ds, pooling).pseudo_r2
            took = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU"
            print(f"{terms}, {pooling}: {found:.4f}; {took}", flush=True)


def heights(terms, ds, thorough=False):
    """Each player's log posterior at their peak; if `thorough`, the best of eight whole climbs."""
    search = {"STARTS": (0, -0.6, 0.6, -1.2, 1.2, -2, 2, 3), "FAR_BELOW": np.inf, "SAME_HILL": -np.inf}
    with mock.patch.multiple("decisionstats.choice.fitting.peaks", **search) if thorough else nullcontext():
        fit = dst.choice_model(f"choice ~ {terms}", ds, learner=dst.GaussianProcess(), pooling="none")
    losses = fit.by_decision().groupby("user", sort=False)["loss"].sum().to_numpy()
    return -losses - (fit.estimates.players**2).sum(axis=1) / 2


def peaks():
    ds = simulated.read(person_contexts())
    for terms in (MODELS[0], MODELS[-1]):
        gaps = heights(terms, ds, thorough=True) - heights(terms, ds)
        print(f"{terms}: of {len(gaps)} players, these have a higher peak: {gaps[gaps > 0.01].round(2)}")


def field():
    """Three tiers on a continuous field, each fitted and cross-validated in three folds."""
    ds, blind = dst.load_dataset("candelieri_clicks"), "log(step + 0.03) + log(nearest + 0.03) + from_centre"
    tiers = [blind, near := f"{blind} + log(from_best + 0.03)", f"{near} + mean + sd"]

    def compared(data, pooling):
        settings = {"learner": dst.GaussianProcess(), "pooling": pooling}
        fits = {terms: dst.choice_model(f"choice ~ {terms}", data, **settings) for terms in tiers}
        return dst.compare_models(fits, folds=3)

    compared(ds.isel(user=[0], function=[0, 1]), "none")
    for pooling in ("none", "partial"):
        start = time.perf_counter()
        found = compared(ds, pooling).tidy()["pseudo_r2"].round(3).tolist()
        print(f"Continuous field, {pooling}: {found}; {time.perf_counter() - start:.1f} s", flush=True)


def usual_loss(logs, games):
    """GP-UCB as labs write it: the process is refitted at every trial."""
    length_scale, beta, tau = np.exp(logs)
    loss = 0.0
    for clicks, scores in games:
        for seen in range(1, len(clicks)):
            between = np.exp(-((clicks[:seen, None] - TILES) ** 2).sum(axis=2) / (2 * length_scale**2))
            factor = linalg.cho_factor(between[:, clicks[:seen] @ [8, 1]] + 1e-4 * np.eye(seen))
            weights = linalg.cho_solve(factor, between)
            sd = np.sqrt(np.maximum(1 - (weights * between).sum(axis=0), 0))
            p = special.softmax((scores[:seen] @ weights + beta * sd) / tau)
            loss -= np.log(max(p[clicks[seen] @ [8, 1]], 1e-5))
    return loss


def script(sampled=1):
    """Differential evolution at SciPy's defaults, on one fold of some players, scaled up to the study."""
    rows = person_contexts()
    users, ds = rows["user"].unique(), simulated.read(rows)
    validated(MODELS[0], ds.isel(user=[0, 1]), "none")
    ours, start = seconds(lambda: validated(MODELS[0], ds, "none"), 1), time.perf_counter()
    for user in users[:sampled]:
        own = rows[(rows["user"] == user) & (rows["function"] > 1)].groupby("function")
        games = [(game[["x", "y"]].to_numpy(int), game["score"].to_numpy() / 100 - 0.5) for _, game in own]
        optimize.differential_evolution(usual_loss, [(-5, 5)] * 3, (games,), polish=False, seed=0)
    theirs = (time.perf_counter() - start) / sampled * len(users) * 9
    compare("GP-UCB, 258 players, nine folds", ours, "the usual script on one core, scaled up", theirs)


def mlogit(players=20):
    rng = np.random.default_rng(0)
    rows = simulated.play_boards(simulated.draw_players(simulated.ON_BOARDS, players, rng), rng)
    ds, clicks = simulated.read(rows), rows[["x", "y"]].to_numpy()
    later = np.flatnonzero(rows["iteration"] > 1)
    step = np.linalg.norm(clicks[later - 1, None] - TILES, axis=2).ravel()
    decision, option = np.divmod(np.arange(len(step)), len(TILES))
    chosen = option == (clicks[later] @ [8, 1])[decision]
    long = pd.DataFrame(
        {"id": decision, "option": option, "chosen": chosen, "step": step, "again": step == 0}
    )
    settings = {"pooling": "complete", "prior": False, "fixed": {"lapse": 0}}
    ours = seconds(lambda: dst.choice_model("choice ~ step + repeat", ds, **settings))
    with tempfile.TemporaryDirectory() as folder:
        long.astype({"again": int}).to_csv(path := Path(folder) / "choices.csv", index=False)
        theirs = float(subprocess.check_output(["Rscript", "-e", MLOGIT, path], text=True))
    compare(f"Conditional logit, {len(later):,} decisions of 64 options", ours, "mlogit", theirs)


def growth(games=2):
    """Partial pooling of GP-UCB, in games of 20 clicks."""
    rng = np.random.default_rng(0)
    tables = [
        simulated.play_boards(simulated.draw_players(simulated.ON_BOARDS, 100, rng), rng, games)
        for _ in range(10)
    ]
    settings = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}
    dst.choice_model(simulated.BOARD_FORMULA, simulated.read(tables[0]).isel(user=[0, 1]), **settings)
    for players in (100, 1_000, 10_000):
        parts = [tables[part % 10] for part in range(players // 100)]
        ds = simulated.read(
            pd.concat(own.assign(user=f"{part}" + own["user"]) for part, own in enumerate(parts))
        )
        wall, cpu = time.perf_counter(), time.process_time()
        dst.choice_model(simulated.BOARD_FORMULA, ds, **settings)
        took = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU"
        print(f"{players:,} players: {took}, {peak_megabytes():.0f} MB", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (table, peaks, field, script, mlogit, growth)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
