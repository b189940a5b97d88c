"""Coverage of population means, and false positives of `between` and `within`, in simulated studies.

    python -m benchmarks.choice_calibration [studies a cell] [pooling]

Null groups are as awkward as is plausible: a quarter of the players, who differ from one another half as
much again as the others and play half as many games.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks import simulated_choices as simulated

TASKS = {
    "board": (simulated.ON_BOARDS, simulated.play_boards, simulated.BOARD_FORMULA, dst.GaussianProcess()),
    "bandit": (simulated.ON_BANDITS, simulated.play_bandits, simulated.BANDIT_FORMULA, dst.DeltaRule()),
}
GAMES = 6
FIRST_SEED = 200  # the method was developed on lower ones


def one_study(task, count, test, pooling, rng):
    """A row for each term: whether its interval covers the truth, and its error in standard errors."""
    population, play, formula, learner = TASKS[task]
    is_rare = (np.arange(count) < count // 4) & (test == "between")
    table = play(simulated.draw_players(population, count, rng, np.where(is_rare, 1.5, 1.0)), rng, GAMES)
    in_rare = is_rare[table["user"].factorize()[0]]
    table = table.assign(group=np.where(in_rare, "b", "a"), half=np.where(table["function"] % 2, "b", "a"))
    table = table[~in_rare | (table["function"] < GAMES // 2)]
    effects = {"between": {"between": "~ group"}, "within": {"within": "~ half"}}.get(test, {})
    fit = dst.choice_model(
        formula,
        simulated.read(table),
        learner=learner,
        score_range=(0, 100),
        pooling=pooling,
        workers=1,
        **effects,
    )
    truth = {name: mean for name, (mean, _) in population.items()}
    truth |= {"tau": 1 / truth["mean"], "beta": truth.get("sd", 0) / truth["mean"]}
    found = fit.tidy().query("kind in ('mean', 'difference', 'ratio')")
    found = found[(found["effect"] != "") == bool(effects)]
    true = found["term"].map(truth).fillna(0)
    misses = ~true.between(found["conf_low"], found["conf_high"])
    error = (found["estimate"] - true) / found["std_error"]
    return found[["parameter"]].assign(missed=misses, bias=error, warned=bool(fit.notes))


def main(studies=200, pooling="partial"):
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    for task in TASKS:
        for count, test in ((20, "means"), (60, "means"), (20, "between"), (60, "between"), (20, "within")):
            rngs = map(np.random.default_rng, FIRST_SEED + np.arange(int(studies)))
            found = pd.concat([one_study(task, count, test, pooling, rng) for rng in rngs])
            each = found.groupby("parameter", sort=False).mean()
            detail = ", ".join(f"{name} {row.missed:.1%} ({row.bias:+.2f})" for name, row in each.iterrows())
            overall = f"missed {found['missed'].mean():.1%}; warned {found['warned'].mean():.1%}"
            print(f"{task}, {count}, {test}: {overall}; {detail}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
