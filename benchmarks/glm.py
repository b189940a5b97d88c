"""glm with its table against R and statsmodels, on simulated studies of several shapes.

Run `python -m benchmarks.glm [job ...]` with Rscript on PATH and one BLAS thread. Times are processor
seconds. R needs about a minute for the wide study, and its clustered errors there are the cheaper HC1.
"""

import subprocess
import sys
import tempfile
import time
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
once <- function() {
  gc(); start <- proc.time()
  summary(fit <- eval(str2lang(given[2])))
  plain <- proc.time() - start
  if (!inherits(fit, "clm")) sandwich::vcovCL(fit, d$user, type = "HC1")
  c(sum(plain[1:2]), sum((proc.time() - start)[1:2]))
}
best <- once()
if (best[1] < 5) for (again in 1:5) best <- pmin(best, once())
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


def processor_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def r_seconds(table, call):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False)
        output = subprocess.run(["Rscript", "-e", R_SCRIPT, path, call], capture_output=True, check=True)
        return [float(word) for word in output.stdout.split()]


def run(job):
    import statsmodels.formula.api as smf

    shape, response, family, call = JOBS[job]
    table, formula = study(*SHAPES[shape]), f"{response} ~ x + w + item"
    repeats = 10 if shape == "ordinary" else 2
    for cluster, theirs in zip((None, "user"), r_seconds(table, call), strict=True):
        ours = processor_seconds(
            lambda by=cluster: dst.glm(formula, table, family=family, cluster=by).tidy(), repeats
        )
        name = f"glm, {job}, clustered" if cluster else f"glm, {job}"
        compare(name, ours, f"R's {call.partition('(')[0]}", theirs)
        if family == "binomial" and shape != "wide":
            options = {"cov_type": "cluster", "cov_kwds": {"groups": table["user"]}} if cluster else {}
            theirs = processor_seconds(
                lambda options=options: smf.logit(formula, table).fit(disp=0, **options).pvalues, repeats
            )
            compare(name, ours, "statsmodels' logit", theirs)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or JOBS:
        run(chosen)
