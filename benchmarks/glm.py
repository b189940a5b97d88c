"""glm with its table against R and statsmodels, on simulated studies of several shapes.

Run `python -m benchmarks.glm [job ...]` with Rscript on PATH and one BLAS thread. Times are processor
seconds. R needs about a minute for the wide study, and its clustered errors there are the cheaper HC1.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare

# Rows, players and levels of the factor.
SHAPES = {"ordinary": (7_000, 39, 10), "long": (300_000, 5_000, 10), "wide": (20_000, 100, 1_000)}
JOBS = {
    "ordinary": ("ordinary", "y", "binomial", "glm(y ~ x + w + item, binomial, d)"),
    "long": ("long", "y", "binomial", "glm(y ~ x + w + item, binomial, d)"),
    "wide": ("wide", "y", "binomial", "glm(y ~ x + w + item, binomial, d)"),
    "gaussian": ("ordinary", "measure", "gaussian", "lm(measure ~ x + w + item, d)"),
    "negative_binomial": ("ordinary", "count", "negative_binomial", "MASS::glm.nb(count ~ x + w + item, d)"),
    "ordinal": ("ordinary", "rating", "ordinal", "ordinal::clm(ordered(rating) ~ x + w + item, data = d)"),
}
R_SCRIPT = """
given <- commandArgs(TRUE)
d <- read.csv(given[1], stringsAsFactors = TRUE)
calls <- as.integer(given[3])
timed <- function(work) sum(system.time(for (call in seq_len(calls)) work())[1:2]) / calls
once <- function() {
  plain <- timed(function() summary(fit <<- eval(str2lang(given[2]))))
  if (inherits(fit, "clm")) return(c(plain, plain))
  c(plain, plain + timed(function() sandwich::vcovCL(fit, d$user, type = "HC1")))
}
best <- once()
if (best[1] < 5) for (again in 1:2) best <- pmin(best, once())
cat(best)
"""


def study(rows, players, items):
    rng = np.random.default_rng(0)
    user, item = rng.integers(players, size=rows), rng.permutation(rows) % items
    x, w = rng.normal(size=(2, rows))
    eta = 0.3 * x + rng.normal(0, 0.5, players)[user] + rng.normal(0, 0.2, items)[item]
    return pd.DataFrame(
        {
            "user": user,
            "item": [f"item{number}" for number in item],
            "x": x,
            "w": w,
            "y": (rng.logistic(eta) > 0).astype(int),
            "measure": rng.normal(eta),
            "count": rng.poisson(rng.gamma(2, np.exp(eta))),
            "rating": np.digitize(rng.logistic(eta), [-1.5, 0, 1, 2.5]),
        }
    )


def processor_seconds(work, calls):
    """The best of three means over `calls` calls, as in R, whose clock counts only milliseconds."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=calls)) / calls


def r_seconds(table, call, calls):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False)
        command = ["Rscript", "-e", R_SCRIPT, path, call, str(calls)]
        output = subprocess.run(command, capture_output=True, check=True)
        return [float(word) for word in output.stdout.split()]


def run(job):
    import statsmodels.formula.api as smf

    shape, response, family, call = JOBS[job]
    table, formula = study(*SHAPES[shape]), f"{response} ~ x + w + item"
    calls = 10 if shape == "ordinary" else 1
    for cluster, theirs in zip((None, "user"), r_seconds(table, call, calls), strict=True):
        ours = processor_seconds(
            lambda by=cluster: dst.glm(formula, table, family=family, cluster=by).tidy(), calls
        )
        name = f"glm, {job}, clustered" if cluster else f"glm, {job}"
        compare(name, ours, f"R's {call.partition('(')[0]}", theirs)
        if family == "binomial" and shape != "wide":
            options = {"cov_type": "cluster", "cov_kwds": {"groups": table["user"]}} if cluster else {}
            theirs = processor_seconds(
                lambda options=options: smf.logit(formula, table).fit(disp=0, **options).pvalues, calls
            )
            compare(name, ours, "statsmodels' logit", theirs)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or JOBS:
        run(chosen)
