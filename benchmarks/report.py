"""How long a report takes, and how often it makes a false finding.

python -m benchmarks.report time [STUDY ...]    needs DECISIONSTATS_DATA
python -m benchmarks.report pools FOLDER [N]    N studies of each kind that baseline_calibration saved there
python -m benchmarks.report whole [N [KIND ...]]    N whole reports of each kind of score-blind player
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.baseline_calibration import blind
from benchmarks.blind_players import PLANNERS, PLAYERS
from benchmarks.harness import seconds
from decisionstats.reporting.analyses import analyses_of
from decisionstats.reporting.analyses.behaviour import learning
from decisionstats.reporting.analyses.rates import rates
from decisionstats.reporting.claims import weigh
from decisionstats.reporting.study import prepare

STUDIES = {"candelieri_clicks": None, "cognitivemaps": "environment"}
# Each group's players.
DESIGNS = [(7, 7), (4, 10), (13, 13, 13), (5, 10, 24)]


def time_reports(*names):
    """From clicks to page, once each: a second run would reuse the model's simulated surfaces."""
    with tempfile.TemporaryDirectory() as folder:
        for name in names or STUDIES:
            write = partial(dst.report, dst.load_dataset(name), f"{folder}/report.html", by=STUDIES[name])
            print(f"{name}: {seconds(write, repeats=1):.1f} s", flush=True)


def false_findings(ds, sizes, rng, analyses=None):
    """With random groups. Scores may truly rise along a blind route, so that finding is not false."""
    ds = ds.assign(group=("user", rng.permutation(np.repeat(np.arange(len(sizes)), sizes))))
    study = prepare(ds, ["group"], 0, 1)
    findings = weigh([analysis.run(study).claims for analysis in analyses or analyses_of(study)])
    topics = {one.topic for own in findings for one in own if one.is_clear and one.is_headline}
    scores, groups = bool(topics & {"excess", "choice"}), "groups" in topics
    return {"use of scores": scores, "groups differ": groups, "either": scores or groups}


def from_pools(folder, count=20):
    """The findings on scores and Pareto rates, which need no new labels."""
    rng = np.random.default_rng(0)
    for path in sorted(Path(folder).glob("*.nc")):
        if path.stem in {*PLAYERS, *PLANNERS, "real paths"}:
            pool = dst.load(path)
            for number in range(int(count)):
                sizes = DESIGNS[number % len(DESIGNS)]
                ds = pool.isel(user=rng.choice(pool.sizes["user"], sum(sizes), replace=False))
                yield {"kind": path.stem, **false_findings(ds, sizes, rng, [learning, rates])}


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


def whole_reports(count=1, *kinds):
    """Every finding, on 14 players with four games each."""
    rng, players = np.random.default_rng(0), PLAYERS | PLANNERS
    for kind in kinds or ["bandit", *players]:
        for number in range(int(count)):
            if kind == "bandit":
                ds = blind_bandit(rng, 14)
            else:
                ds = blind(players[kind], rng, 14).isel(function=rng.permutation(10)[:4])
            yield {"kind": kind, **false_findings(ds, DESIGNS[number % 2], rng)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, *arguments = sys.argv[1:]
    if job == "time":
        time_reports(*arguments)
    else:
        found = pd.DataFrame({"pools": from_pools, "whole": whole_reports}[job](*arguments))
        print(found.groupby("kind").sum(), f"\nOf {len(found)} studies:", found.iloc[:, 1:].sum(), sep="\n")
