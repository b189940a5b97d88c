"""lmer and glmer against lme4, glmmTMB and glmm.

Run `python -m benchmarks.models [part ...]`, with Rscript on PATH. The parts are `players` (the 39
players), `many_players` (ten times as many, simulated), `crossed` (lme4's InstEval, and a simulated
1,000 × 1,000 crossing), `million` (all of that crossing), `crossed_binary` and `refits`. A peer that runs out
of time gives a lower bound.
"""

import subprocess
import sys
import tempfile
from functools import partial
from io import BytesIO
from pathlib import Path

import glmm
import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds
from decisionstats.models.mixed.model import MixedModel

FORMULAS = {
    "intercepts": "pareto ~ z + iteration + (1 | user) + (1 | function)",
    "slopes": "pareto ~ z + scale(iteration) + (1 + scale(iteration) | user) + (1 | function)"
    " + (1 | user:function)",
}
REFITS = 20
R_START = """
given <- commandArgs(TRUE)
suppressMessages(library(given[1], character.only = TRUE))
table <- read.csv(given[2], stringsAsFactors = TRUE)
formula <- as.formula(given[3])
binary <- all(table[[all.vars(formula)[1]]] %in% 0:1)
fitter <- if (given[1] == "glmmTMB") glmmTMB else glmer
fit <- function(formula, rows) if (binary) fitter(formula, rows, binomial) else lmer(formula, rows)
invisible(suppressMessages(fit(y ~ (1 | g), data.frame(y = c(0, 1, 1), g = gl(10, 6)))))
"""
R_FIT = """
once <- function() {
  start <- Sys.time()
  setTimeLimit(elapsed = as.numeric(given[4]), transient = TRUE)
  outcome <- tryCatch(vcov(fit(formula, table)), error = function(error) conditionMessage(error))
  setTimeLimit()
  if (is.character(outcome) && !grepl("time limit", outcome)) stop(outcome)
  c(as.numeric(Sys.time() - start, units = "secs"), !is.character(outcome))
}
best <- once()
cat(if (best[1] < 1.5) pmin(best, once()) else best)
"""
R_REFITS = """
first <- fit(formula, table)
loop <- function(count) for (y in simulate(first, count)) vcov(suppressMessages(refit(first, y)))
loop(2)
cat(system.time(loop(as.integer(given[4])))[["elapsed"]])
"""


def players(copies=1):
    """The 39 players. More copies repeat their predictors, with responses simulated from `slopes`."""
    table = dst.to_frame(dst.load_dataset("candelieri_labels"))
    table["z"] = table.groupby("function")["acr"].transform(lambda acr: (acr - acr.mean()) / acr.std())
    if copies == 1:
        return table
    fit, rng = dst.glmer(FORMULAS["slopes"], table), np.random.default_rng(0)
    many = pd.concat([table.assign(user=table["user"] + f"-{copy}") for copy in range(copies)])
    user, game = many["user"].factorize()[0], many.groupby(["user", "function"]).ngroup().to_numpy()
    by_user, _, by_game = (covariance[0] for covariance in fit.parameters.covariances)
    intercept, slope = rng.multivariate_normal([0, 0], by_user, user.max() + 1)[user].T
    late = (many["iteration"] - table["iteration"].mean()) / table["iteration"].std()
    eta = fit.predict(many, scale="link") + intercept + slope * late.to_numpy()
    eta += rng.normal(0, by_game.item() ** 0.5, game.max() + 1)[game]
    return many.assign(pareto=1 * (eta + rng.logistic(size=len(eta)) > 0)).reset_index(drop=True)


def crossing(users, items, items_a_user):
    """A simulated study in which each user meets some of the items, with a measure and a binary response."""
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(users), items_a_user)
    item = np.concatenate([rng.permutation(items)[:items_a_user] for _ in range(users)])
    x = rng.normal(size=len(user)).round(2)
    eta = 0.3 * x + rng.normal(0, 0.7, users)[user] + rng.normal(0, 0.4, items)[item]
    table = pd.DataFrame({"s": user, "d": item, "group": user % 2, "x": x})
    return table.assign(
        y=(eta + rng.normal(size=len(x))).round(3),
        sloped=(eta + rng.normal(0, 0.4, users)[user] * x + rng.normal(size=len(x))).round(3),
        hit=1 * (eta + rng.logistic(size=len(x)) > 0),
    )


def inst_eval():
    """Students' ratings of lecturers at ETH Zurich, read from lme4, which holds them."""
    command = ["Rscript", "-e", "write.csv(lme4::InstEval, row.names = FALSE)"]
    table = pd.read_csv(BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    return table.assign(dept="d" + table["dept"].astype(str), hit=1 * (table["y"] > 3))


def run_r(script, package, table, formula, setting):
    """The numbers that the script prints."""
    with tempfile.TemporaryDirectory() as folder:
        path, source = Path(folder) / "table.csv", Path(folder) / "script.R"
        source.write_text(R_START + script)
        used = table[[name for name in table if name in formula]]
        used.rename(columns={"function": "task"}).to_csv(path, index=False)  # function is a keyword in R
        command = ["Rscript", source, package, path, formula.replace("function", "task"), str(setting)]
        return [
            float(word) for word in subprocess.run(command, capture_output=True, check=True).stdout.split()
        ]


def against_r(job, ours, package, table, formula, patience):
    """Time a warm fit with standard errors, for at most `patience` seconds."""
    theirs, finished = run_r(R_FIT, package, table, formula, patience)
    compare(job, ours, package if finished else f"{package}, stopped unfinished", theirs)


def time_players(copies):
    table = players(copies)
    late = (table["iteration"] - table["iteration"].mean()) / table["iteration"].std()
    for name, formula in FORMULAS.items():
        job, repeats = f"glmer, {name}, {39 * copies} players", 10 if copies == 1 else 2
        ours = seconds(partial(dst.glmer, formula, table), repeats)
        peer = partial(
            glmm.fit, table.assign(late=late), formula.replace("scale(iteration)", "late"), "binomial"
        )
        compare(job, ours, "glmm", seconds(peer, repeats))
        for package in ("lme4", "glmmTMB"):
            against_r(job, ours, package, table, formula, patience=45)


CROSSED = [
    ("InstEval", inst_eval, "service * dept"),
    ("1,000 × 1,000, 50 items each", partial(crossing, 1000, 1000, 50), "x"),
]
MILLION = [("1,000 × 1,000, all million rows", partial(crossing, 1000, 1000, 1000), "x")]


def time_crossed(studies, fitter, response, patience):
    """lme4 gets `patience` times as long as our fit takes."""
    for name, build, fixed in studies:
        table, formula = build(), f"{response} ~ {fixed} + (1 | s) + (1 | d)"
        fitter(formula, table.sample(3000, random_state=0))
        ours = seconds(partial(fitter, formula, table), 2)
        against_r(f"{fitter.__name__}, {name}", ours, "lme4", table, formula, patience * ours)


def time_refits():
    """Simulate a response, fit it on the same design and test one coefficient, as a power analysis does."""
    table, rng = crossing(40, 30, 30), np.random.default_rng(1)

    def loop(fit):
        model = MixedModel(fit._problem(), reml=fit.reml, tests=fit.tests)
        z = table[["x"]].assign(one=1.0)[["one", "x"]].to_numpy()
        covariance, fixed = fit.parameters.covariances[0][0], fit.predict(as_new=True, scale="link")
        for _ in range(REFITS):
            effects = rng.normal(size=(40, len(covariance))) @ np.linalg.cholesky(covariance).T
            eta = fixed + np.sum(effects[table["s"]] * z[:, : len(covariance)], axis=1)
            if fit.reml:
                y = eta + rng.normal(0, fit.dispersion**0.5, len(eta))
            else:
                y = 1.0 * (eta + rng.logistic(size=len(eta)) > 0)
            model.estimate(y).p_value(np.eye(len(fit.terms))[-1:])

    for fitter, formula in [
        (dst.lmer, "y ~ x + group + (1 | s)"),
        (dst.lmer, "sloped ~ x * group + (x | s)"),
        (dst.glmer, "hit ~ x + group + (1 | s)"),
    ]:
        ours = seconds(partial(loop, fitter(formula, table)))
        (theirs,) = run_r(R_REFITS, "lme4", table, formula, REFITS)
        compare(f"{REFITS} refits of {formula.replace('|', 'by')}, 40 players", ours, "lme4", theirs)


PARTS = {
    "players": partial(time_players, 1),
    "many_players": partial(time_players, 10),
    "crossed": partial(time_crossed, CROSSED, dst.lmer, "y", 25),
    "million": partial(time_crossed, MILLION, dst.lmer, "y", 25),
    "crossed_binary": partial(time_crossed, CROSSED + MILLION, dst.glmer, "hit", 6),
    "refits": time_refits,
}


def main(*parts):
    for part in parts or PARTS:
        PARTS[part]()
    print(f"Peak memory: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
