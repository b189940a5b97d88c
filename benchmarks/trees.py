"""C4.5 against Weka's J48, and the published accuracies. Needs Java and the real labels.

python -m benchmarks.trees [path/to/weka.jar]
"""

import re
import sys
from functools import partial

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare, seconds
from tests.reference.weka_trees import run_j48

JAR = sys.argv[1] if len(sys.argv) > 1 else "/usr/share/java/weka.jar"
PUBLISHED = {
    "function + user + iteration + acr": 85.45,
    "function + iteration + acr": 75.86,
    "iteration + acr": 73.07,
}


def j48_seconds(table, terms, repeats):
    """The build time that J48 reports itself, which leaves out starting Java and reading the file."""
    classes = table["pareto"].map({1: "Pareto", 0: "Other"}).rename("y")
    # J48 reports its time for the whole table only where it goes on to cross-validate.
    outputs = (run_j48(JAR, table[terms.split(" + ")], classes, "-x", "2") for _ in range(repeats))
    return min(float(re.search(r"build model: ([\d.]+)", output)[1]) for output in outputs)


def simulated_decisions(rows):
    """Players with 200 decisions each, who differ in how often they are Pareto."""
    rng = np.random.default_rng(0)
    user, function = rng.integers(rows // 200, size=rows), rng.integers(10, size=rows)
    iteration, acr = rng.integers(4, 21, rows), rng.normal(size=rows)
    odds = (
        rng.normal(size=rows)[user] + rng.normal(size=10)[function] - 0.1 * (iteration - 12) + np.sin(2 * acr)
    )
    table = pd.DataFrame({"function": function, "user": user}).astype(str)
    return table.assign(iteration=iteration, acr=acr, pareto=(odds + rng.logistic(size=rows) > 0).astype(int))


def speed(labels):
    for terms in PUBLISHED:
        ours = seconds(partial(dst.tree, f"pareto ~ {terms}", labels), repeats=10)
        compare(f"tree, 6,625 rows: {terms}", ours, "Weka J48", j48_seconds(labels, terms, repeats=3))
    terms = next(iter(PUBLISHED))
    table = simulated_decisions(100_000)
    ours = seconds(partial(dst.tree, f"pareto ~ {terms}", table))
    compare("tree, 100,000 simulated rows", ours, "Weka J48", j48_seconds(table, terms, repeats=1))
    million = seconds(partial(dst.tree, f"pareto ~ {terms}", simulated_decisions(1_000_000)), repeats=1)
    print(f"\nA million simulated rows: {million:.2f} s\n")


def accuracy(labels):
    print("Percent correct; cross-validation is the mean of 10 assignments to folds.")
    print("| predictors | leaves | training | published, by row | by row | by player | by function |")
    for terms, published in PUBLISHED.items():
        model = dst.tree(f"pareto ~ {terms}", labels)
        held_out = [
            np.mean([dst.cross_validate(model, groups=groups, rng=seed).accuracy for seed in range(seeds)])
            for groups, seeds in ((None, 10), ("user", 10), ("function", 1))
        ]
        figures = " | ".join(f"{100 * share:.2f}" for share in held_out)
        print(f"| {terms} | {model.n_leaves} | {100 * model.accuracy:.2f} | {published} | {figures} |")


if __name__ == "__main__":
    labels = dst.to_frame(dst.load_dataset("candelieri_labels")).dropna(subset=["pareto", "acr"])
    speed(labels)
    accuracy(labels)
