"""lmer with its F table and contrasts, against lmerTest with emmeans, on the cognitivemaps study.

Run `python -m benchmarks.contrasts` with Rscript on the path. R is timed with its packages loaded and the
table read, and with Satterthwaite's degrees of freedom in emmeans, as here. Both must find the same numbers.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import decisionstats as dst
from benchmarks.harness import compare, seconds

FORMULA = "step ~ previous_score * context * environment + (previous_score + context | user)"
IN_R = """
suppressMessages({library(lmerTest); library(emmeans)})
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1], stringsAsFactors = TRUE)
emm_options(lmer.df = "satterthwaite", lmerTest.limit = Inf, msg.interaction = FALSE)
time <- system.time({
  fit <- lmer(as.formula(arguments[2]), table)
  terms <- anova(fit)
  means <- summary(pairs(emmeans(fit, ~ context * environment)), infer = TRUE)
  slopes <- summary(pairs(emtrends(fit, ~ context | environment, "previous_score")), infer = TRUE)
})
cat(time[["elapsed"]], terms$F, means$t.ratio, slopes$t.ratio)
"""


def analyse(table):
    """Every test statistic of the analysis."""
    fit = dst.lmer(FORMULA, table)
    results = (
        dst.anova(fit),
        fit.contrasts(["context", "environment"]),
        fit.contrasts("context", by="environment", slope="previous_score"),
    )
    return np.concatenate([found.tidy()["statistic"] for found in results])


def main():
    ds = dst.add_movement(dst.add_history(dst.load_dataset("cognitivemaps")))
    table = dst.to_frame(ds)[["user", "context", "environment", "previous_score", "step"]].dropna()
    # lme4 asks for predictors of about unit size.
    table["previous_score"] = (table["previous_score"] - 50) / 25
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "table.csv", index=False)
        (Path(folder) / "job.R").write_text(IN_R)
        command = ["Rscript", "job.R", "table.csv", FORMULA]
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    theirs, *statistics = map(float, printed.split())
    np.testing.assert_allclose(analyse(table), statistics, rtol=1e-3, atol=1e-3)
    job = f"lmer, F table and contrasts, {len(table):,} rows"
    compare(job, seconds(lambda: analyse(table)), "lmerTest with emmeans", theirs)


if __name__ == "__main__":
    main()
