"""bayes_glmer against bambi with nutpie: seconds for 1,000 effective draws of the worst parameter.

Run `python -m benchmarks.bayes PYTHON`, where PYTHON has bambi and nutpie. Add `--large` to run bambi on
ten times the players too, which takes many minutes. Our time is the whole call with the pointwise
log-likelihood; bambi's is warm sampling alone. bambi's slopes are uncorrelated, as it has no others.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes
from benchmarks.models import FORMULAS, players

PEER_FORMULAS = {
    "intercepts": "pareto ~ z + iteration + (1 | user) + (1 | task)",
    "slopes": "pareto ~ z + s + (1 + s | user) + (1 | task) + (1 | game)",
}


def our_rate(formula, table):
    """Effective draws a second for the worst parameter, group effects included."""
    start = time.perf_counter()
    posterior = dst.bayes_glmer(formula, table, rng=0).posterior["posterior"]
    elapsed = time.perf_counter() - start
    draws = [np.moveaxis(values.to_numpy(), -1, 0) for values in posterior.data_vars.values()]
    return min(array_stats.ess(values, method="bulk").min() for values in draws) / elapsed


def peer_rate(python, formula, table):
    """The same for bambi."""
    late = (table["iteration"] - table["iteration"].mean()) / table["iteration"].std()
    table = table.assign(task=table["function"], game=table["user"] + table["function"], s=late)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.astype({"pareto": int}).to_csv(path, index=False)
        command = [python, Path(__file__).with_name("bayes_peer.py"), path, formula]
        return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def main(python, *options):
    dst.bayes_glmer(FORMULAS["intercepts"], players(), rng=0)
    for copies in (1, 10):
        table = players(copies)
        for name, formula in FORMULAS.items():
            job, ours = f"bayes_glmer, {name}, {39 * copies} players", 1000 / our_rate(formula, table)
            if copies == 1 or "--large" in options:
                compare(job, ours, "bambi with nutpie", 1000 / peer_rate(python, PEER_FORMULAS[name], table))
            else:
                print(f"| {job} | {ours:.3g} s | | | |", flush=True)
    print(f"Peak memory: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
