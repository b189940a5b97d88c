"""`add_movement` and `summarize` on a million simulated decisions, against a careful user's pandas.

pandas gets its table ready made. The search's version leaves out `nearest`, which no group-by gives.
"""

import numpy as np
import pandas as pd
from scipy import stats

import decisionstats as dst
from benchmarks.harness import compare, seconds

GAME = ["user", "function"]


def simulated_table(rows, games, length):
    rng, row = np.random.default_rng(0), np.arange(rows)
    user = row // (games * length)
    return pd.DataFrame(
        {
            "user": "p" + pd.Series(user).astype(str),
            "function": "round" + pd.Series(row // length % games).astype(str),
            "iteration": row % length + 1,
            "x": rng.integers(8, size=rows),
            "y": rng.integers(8, size=rows),
            "score": rng.normal(size=rows),
            "group": np.where(user % 2, "control", "patient"),
            "arm": rng.choice(list("abcd"), rows),
        }
    )


def pandas_counts(table, chosen):
    times = table.groupby([*GAME, *chosen], sort=False).cumcount()
    found = table[GAME].assign(times_chosen=times, visited=times > 0, new=times == 0)
    found["n_unique"] = found.groupby(GAME, sort=False)["new"].cumsum()
    found["repeat"] = (table[chosen] == table.groupby(GAME, sort=False)[chosen].shift()).all(axis=1)
    return found


def pandas_movement(table):
    found, games = pandas_counts(table, ["x", "y"]), table.groupby(GAME, sort=False)
    move = games[["x", "y"]].diff()
    found["step"] = np.hypot(move.x, move.y)
    is_record = ~(table["score"] <= games["score"].cummax().groupby(games.ngroup()).shift())
    best = table[["x", "y"]].where(is_record).groupby(games.ngroup()).ffill().groupby(games.ngroup()).shift()
    found["from_best"] = np.hypot(table.x - best.x, table.y - best.y)
    found["from_centre"] = np.hypot(table.x - 3.5, table.y - 3.5)
    last = move.groupby(games.ngroup()).shift()
    found["turn"] = (move.x * last.x + move.y * last.y) / (found["step"] * np.hypot(last.x, last.y))
    return found


def pandas_summary(table, terms):
    own = table.groupby(["user", *terms])["score"].mean()
    found = own.groupby(terms).agg(["mean", "sem", "count"])
    return found.assign(margin=stats.t.ppf(0.975, found["count"] - 1) * found["sem"])


def main(rows=1_000_000):
    for games, length in ((10, 20), (1, 500)):
        table, shape = simulated_table(rows, games, length), f"{games} games of {length}"
        search = dst.read_decisions(table, location=["x", "y"], bounds=[(0, 7)] * 2)
        bandit = dst.read_decisions(table, choice="arm")
        for name in ("step", "from_best", "n_unique"):
            ours = dst.to_frame(dst.add_movement(search.isel(user=[0])))[name]
            np.testing.assert_allclose(ours, pandas_movement(table[: games * length])[name])
        jobs = [
            ("add_movement, search", (dst.add_movement, search), (pandas_movement, table)),
            ("add_movement, bandit", (dst.add_movement, bandit), (pandas_counts, table, ["arm"])),
        ]
        for terms in (["iteration", "group"], ["group"]):
            formula, theirs = f"score ~ {' + '.join(terms)}", (pandas_summary, table, terms)
            jobs.append((f"{formula}, dataset", (dst.summarize, formula, search), theirs))
            jobs.append((f"{formula}, DataFrame", (dst.summarize, formula, table), theirs))
        for job, *calls in jobs:
            ours, theirs = (seconds(lambda call=call: call[0](*call[1:]), 2) for call in calls)
            compare(f"{job}, {shape}", ours, "pandas", theirs)


if __name__ == "__main__":
    main()
