"""How long a report takes, and how often it makes a false finding.

python -m benchmarks.report time [STUDY ...]    needs DECISIONSTATS_DATA
python -m benchmarks.report searches N          N studies of score-blind searchers
python -m benchmarks.report bandits N           N studies of score-blind players of bandits
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.baseline_calibration import blind
from benchmarks.blind_players import PLANNERS, PLAYERS
from benchmarks.harness import seconds
from decisionstats.reporting.analyses import analyses_of
from decisionstats.reporting.analyses.choices import GAIN_OF_LEARNING, GAIN_OF_SCORES
from decisionstats.reporting.analyses.rates import EXCESS, sensitivity
from decisionstats.reporting.analyses.reward import SLOPE
from decisionstats.reporting.claims import weigh
from decisionstats.reporting.study import prepare

STUDIES = {"search_simulated": [], "candelieri_clicks": [], "cognitivemaps": ["--by", "environment"]}
# Each group's players.
SIZES = [(7, 7), (4, 10), (10, 10, 10)]
GAMES, TILES = 4, 8
ABOUT_SCORES = [EXCESS.name, SLOPE.name, GAIN_OF_SCORES, GAIN_OF_LEARNING]


def time_reports(*names):
    """The command's time: first with nothing compiled, and then again."""
    for name in names or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "decisionstats.cli", "report", "--example", name, *STUDIES[name]]
            command += ["-o", f"{folder}/report.html"]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            write = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            print(
                f"{name}: {seconds(write, 1):.1f} s the first time, then {seconds(write, 1):.1f} s",
                flush=True,
            )


def false_findings(ds, sizes, move_alike=True):
    """Scores may truly rise along a blind route, and groups that move differently truly differ in that."""
    study = prepare(ds.assign(group=("user", np.repeat(np.arange(len(sizes)), sizes))), ["group"], 0, 1)
    claims = [analysis.run(study).claims for analysis in analyses_of(study) if analysis is not sensitivity]
    found = {"use of scores": False, "groups differ": False, "exploratory": False}
    for one in (one for own in weigh(claims) for one in own if one.is_clear):
        is_true = one.topic == "learning" or (
            one.topic == "groups" and not move_alike and not any(name in one.lead for name in ABOUT_SCORES)
        )
        if not is_true:
            opening = "groups differ" if one.topic == "groups" else "use of scores"
            found[opening if one.is_headline else "exploratory"] = True
            print(f"  {one.lead}: {one.detail}", flush=True)
    return found


def blind_bandit(rng, users):
    """Each player has favourite arms and a wish to repeat or to move on in turn, whatever the rewards."""
    rows = []
    for user in range(users):
        liking, repeating, cycling = rng.normal(size=3), rng.normal(1, 1.5), rng.exponential(1)
        for game in range(4):
            payoffs, whim, arm = rng.normal([0, 1, 2]), rng.normal(size=3), rng.integers(3)
            for _ in range(20):
                pull = liking + whim + repeating * np.eye(3)[arm] + cycling * np.eye(3)[(arm + 1) % 3]
                arm = np.argmax(pull + rng.gumbel(size=3))
                rows.append((user, game, "abc"[arm], rng.normal(payoffs[arm])))
    table = pd.DataFrame(rows, columns=["user", "function", "arm", "score"])
    return dst.read_decisions(table, choice="arm", iteration=None)


def bandits(count):
    rng = np.random.default_rng(0)
    for number in range(count):
        sizes = SIZES[number % len(SIZES)]
        yield {"design": "bandit", **false_findings(blind_bandit(rng, sum(sizes)), sizes)}


def blind_search(rng, kinds, sizes, on_board):
    """A group of each kind of player, on a few of the test functions."""

    def paths(rng, games):
        each = games // sum(sizes)
        x = np.concatenate(
            [(PLAYERS | PLANNERS)[kind](rng, each * size) for kind, size in zip(kinds, sizes, strict=True)]
        )
        return (np.minimum(np.floor(TILES * x), TILES - 1) + 0.5) / TILES if on_board else x

    return blind(paths, rng, sum(sizes)).isel(function=rng.permutation(10)[:GAMES])


def searches(count):
    """Every kind on two axes in turn: on a field or a board, with groups of that kind or beside others."""
    kinds = [kind for kind in PLAYERS | PLANNERS if "ax" not in kind]
    for number in range(count):
        rng, sizes = np.random.default_rng(number), SIZES[number % len(SIZES)]
        on_board, move_alike = number % 2 == 1, number % 4 < 2
        own = kinds[number // 4 % len(kinds)]
        others = [own if move_alike else str(rng.choice(kinds)) for _ in sizes[1:]]
        design = f"{'board' if on_board else 'field'}, groups move {'alike' if move_alike else 'differently'}"
        print(f"{number + 1}. {design}: {[own, *others]}", flush=True)
        ds = blind_search(rng, [own, *others], sizes, on_board)
        yield {"design": design, **false_findings(ds, sizes, move_alike)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, *arguments = sys.argv[1:]
    if job == "time":
        time_reports(*arguments)
    else:
        designs = pd.DataFrame({"searches": searches, "bandits": bandits}[job](int(arguments[0])))
        print(designs.assign(studies=1).groupby("design").sum().to_string())
