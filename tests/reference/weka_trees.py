"""Freeze the trees that Weka's J48 grows on simulated tables.

python tests/reference/weka_trees.py path/to/weka.jar
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FROZEN = Path(__file__).with_suffix(".json")
# The last four are tables on which the order of the levels changes J48's tree.
SEEDS = (*range(48), 126, 189, 209, 265)


def simulated_table(seed):
    """Predictors, classes and settings, varied in size, column kinds, ties, levels, classes and noise."""
    rng = np.random.RandomState(seed)  # Unlike Generator's, its stream is the same in every NumPy.
    size, n_classes = (30, 80, 200, 500, 1000, 2000)[seed % 6], (2, 2, 3, 2, 5)[seed % 5]
    columns, appeal = {}, rng.gumbel(size=(size, n_classes)) * rng.choice([0.1, 0.4, 0.8])
    for place in range(rng.randint(1, 7)):
        kind = rng.choice(
            ["real", "skewed", "whole", "few", "many", "id"], p=[0.25, 0.1, 0.2, 0.3, 0.1, 0.05]
        )
        if kind in ("few", "many", "id"):
            count = {"few": rng.randint(2, 6), "many": rng.randint(8, 20), "id": size // 2}[kind]
            cells = rng.choice(count, size, p=rng.dirichlet(np.full(count, 3.0)))
            values = [f"v{cell:04}" for cell in cells]
        else:
            draws = rng.normal(size=size)
            values = {
                "real": draws.round(3),
                "skewed": np.exp(2 * draws).round(2),
                "whole": (3 * draws).round(),
            }[kind]
            cells = np.digitize(draws, np.sort(rng.normal(size=3)))
        columns[f"{kind}{place}"] = values
        effect = rng.normal(size=(cells.max() + 1, n_classes))[cells]
        appeal += effect * (np.sign(appeal) if place % 2 else 1)
    settings = {
        "confidence": (0.25, 0.25, 0.1, 0.25, 0.5, 0.25, 0.25)[seed % 7],
        "min_cases": 5 if seed % 11 == 10 else 2,
    }
    return (
        pd.DataFrame(columns),
        pd.Series([f"c{label}" for label in appeal.argmax(axis=1)], name="y"),
        settings,
    )


def declared_levels(X, y, name):
    """Rarest first. J48 settles a tie in pruning by this order, which C45Classifier takes from the cases."""
    ranks = X.select_dtypes("number").rank(method="dense").iloc[:, ::-1]
    keys = pd.concat([y.notna(), y.rank(method="dense"), ranks], axis=1, ignore_index=True)
    return keys.groupby(X[name]).sum().sort_values(list(keys)).index


def run_j48(jar, X, y, *options):
    """What J48 prints for a table."""
    table = pd.concat([X, y], axis=1)
    header = ["@relation table"]
    for name, column in X.items():
        kind = "numeric" if column.dtype.kind in "if" else "{" + ",".join(declared_levels(X, y, name)) + "}"
        header.append(f"@attribute {name} {kind}")
    header.append("@attribute y {" + ",".join(sorted(set(y))) + "}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        path.write_text("\n".join([*header, "@data", table.to_csv(header=False, index=False)]))
        command = ["java", "-cp", jar, "weka.classifiers.trees.J48", "-t", path, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def j48_rules(jar, seed):
    X, y, settings = simulated_table(seed)
    printed = run_j48(
        jar, X, y, "-no-cv", "-C", str(settings["confidence"]), "-M", str(settings["min_cases"])
    )
    return printed.split("------------------")[1].split("Number of Leaves")[0].strip().splitlines()


def leaf_paths(lines):
    """Every leaf of a printed tree, with the tests that lead to it and numbers at J48's six decimals."""
    path, leaves = [], set()
    for line in lines:
        line = re.sub(r"(?<=[ (/])-?\d[\d.e-]*", lambda number: f"{float(number[0]):.6f}", line)
        path[line.count("|") :] = [line.lstrip("| ")]
        if ":" in line:
            leaves.add(tuple(path))
    return leaves


if __name__ == "__main__":
    FROZEN.write_text(json.dumps([j48_rules(sys.argv[1], seed) for seed in SEEDS], indent=0) + "\n")
