"""glmer against lme4, glmmTMB and glmm on the 39 players, and on ten times as many.

Run `python -m benchmarks.models`, with Rscript on PATH. A peer gets 45 seconds for each fit; if it needs
more, its row is a lower bound.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import glmm
import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds

FORMULAS = {
    "intercepts": "pareto ~ z + iteration + (1 | user) + (1 | function)",
    "slopes": "pareto ~ z + scale(iteration) + (1 + scale(iteration) | user) + (1 | function)"
    " + (1 | user:function)",
}
PATIENCE = 45
R_SCRIPT = """
given <- commandArgs(TRUE)
suppressMessages(library(given[1], character.only = TRUE))
fit <- if (given[1] == "lme4") glmer else glmmTMB
table <- read.csv(given[2])
invisible(fit(pareto ~ z + (1 | user), table[1:400, ], binomial))
once <- function() system.time(vcov(fit(as.formula(given[3]), table, binomial)))[["elapsed"]]
best <- once()
cat(if (best < 3) min(best, once(), once()) else best)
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


def r_seconds(package, table, formula):
    """The time of a warm fit with standard errors, or None if R runs out of patience."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.rename(columns={"function": "task"}).to_csv(path, index=False)  # function is a keyword in R
        command = ["Rscript", "-e", R_SCRIPT, package, path, formula.replace("function", "task")]
        try:
            return float(
                subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE + 10).stdout
            )
        except subprocess.TimeoutExpired:
            return None


def main():
    for copies in (1, 10):
        table = players(copies)
        for name, formula in FORMULAS.items():
            fit = partial(dst.glmer, formula, table)
            fit()
            ours = seconds(fit, 3 if copies == 1 else 1)
            late = (table["iteration"] - table["iteration"].mean()) / table["iteration"].std()
            peer = partial(
                glmm.fit, table.assign(late=late), formula.replace("scale(iteration)", "late"), "binomial"
            )
            compare(
                f"glmer, {name}, {39 * copies} players", ours, "glmm", seconds(peer, 3 if copies == 1 else 1)
            )
            # lme4 needs many minutes for the largest.
            for package in ["glmmTMB"] if (copies, name) == (10, "slopes") else ["lme4", "glmmTMB"]:
                theirs = r_seconds(package, table, formula)
                peer = package if theirs else f"{package}, stopped unfinished"
                compare(f"glmer, {name}, {39 * copies} players", ours, peer, theirs or PATIENCE)
    print(f"Peak memory: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
