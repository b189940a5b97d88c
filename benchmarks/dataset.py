"""Reading a CSV file against pandas, and how the dataset's other steps grow. The data are simulated."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.harness import compare, seconds

FUNCTIONS, ITERATIONS = 10, 20
read = partial(dst.read_decisions, location=["x", "y"], bounds=[(0, 800), (0, 600)])


def simulated_clicks(rows):
    rng, row = np.random.default_rng(0), np.arange(rows)
    user = row // (FUNCTIONS * ITERATIONS)
    return pd.DataFrame(
        {
            "user": "p" + pd.Series(user).astype(str),
            "function": "task" + pd.Series(row // ITERATIONS % FUNCTIONS).astype(str),
            "iteration": row % ITERATIONS + 1,
            "x": rng.uniform(0, 800, rows).round(3),
            "y": rng.uniform(0, 600, rows).round(3),
            "score": rng.normal(size=rows),
            "group": np.where(user % 2, "control", "treated"),
            "rt": rng.integers(200, 5000, rows),
        }
    )


def many_files(table, folder, count=1000):
    """Time the rows of `table` as `count` files against the one file."""
    folder.mkdir()
    header, *lines = table.read_bytes().splitlines(keepends=True)
    each = len(lines) // count
    for number in range(count):
        (folder / f"{number}.csv").write_bytes(
            b"".join([header, *lines[number * each : (number + 1) * each]])
        )
    job, ours = f"Read {len(lines):,} rows in {count:,} files", seconds(partial(read, folder))
    compare(job, ours, "the same rows in one file", seconds(partial(read, table)))
    compare(
        job,
        ours,
        "pandas.read_csv and concat",
        seconds(lambda: pd.concat(map(pd.read_csv, folder.iterdir()))),
    )


def main(folder):
    table, saved, times = folder / "clicks.csv", folder / "clicks.nc", {}
    for rows in (10_000, 100_000, 1_000_000):
        simulated_clicks(rows).to_csv(table, index=False)
        ds = read(table)
        steps = {
            "read_decisions": partial(read, table),
            "to_frame": partial(dst.to_frame, ds),
            "add_history": partial(dst.add_history, ds),
            "save": partial(dst.save, ds, saved),
            "load": partial(dst.load, saved),
        }
        times[f"{rows:,} rows"] = measured = {name: seconds(step) for name, step in steps.items()}
        theirs = seconds(partial(pd.read_csv, table))
        compare(f"Read and check {rows:,} rows", measured["read_decisions"], "pandas.read_csv alone", theirs)
    many_files(table, folder / "many")
    growth = pd.DataFrame(times)
    growth["last tenfold"] = growth.iloc[:, -1] / growth.iloc[:, -2]
    print(f"\nSeconds, and the factor by which they grow:\n{growth.round(3)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
