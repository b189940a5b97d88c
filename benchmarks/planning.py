"""The speed of power analysis and model recovery, all on simulated pilots.

Run `python -m benchmarks.planning [part ...]`. The parts are `power` (against a loop of lme4's `simulate`
and `refit`, with Rscript on PATH), `confusion` and `dask`.
"""

import sys
from functools import partial

import decisionstats as dst
from benchmarks.harness import compare, seconds
from benchmarks.models import R_REFITS, crossing, run_r

STUDIES = 200
LEARNING = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}
MODELS = {
    "blind": ("choice ~ log1p(step) + visited", {}),
    "near the best": ("choice ~ log1p(step) + log1p(from_best)", {}),
    "learning": ("choice ~ mean + sd + log1p(step)", LEARNING),
}


def time_power():
    """One core each. R runs fewer studies, and its time is scaled up; it computes no degrees of freedom."""
    for fitter, formula, term, rows, in_r in [
        (dst.lmer, "y ~ x + group + (1 | s)", "group", 30, 40),
        (dst.lmer, "y ~ x + group + (1 | s)", "group", 200, 15),
        (dst.lmer, "sloped ~ x * group + (x | s)", "x:group", 30, 20),
        (dst.lmer, "sloped ~ x * group + (x | s)", "x:group", 200, 10),
        (dst.glmer, "hit ~ x + group + (1 | s)", "group", 30, 5),
    ]:
        table = crossing(40, rows, rows)
        work = partial(dst.power, fitter(formula, table), term, 40, resamples=STUDIES, rng=0)
        work(resamples=2)
        (theirs,) = run_r(R_REFITS, "lme4", table, formula, in_r)
        job = f"power, {STUDIES} studies of {formula.replace('|', 'by')}, 40 players × {rows} rows"
        compare(job, seconds(work, 2), "lme4", theirs * STUDIES / in_r)


def board_study():
    """Ten 8 × 8 boards, and three models fitted to 30 learners who click 20 times on each."""
    boards = dst.random_boards(8, length_scale=2, noise=1, rng=0)
    medians = {"mean": 12, "sd": 1.5, "log1p(step)": -1.5, "length_scale": 1.2, "lapse": 0.03}
    spread = {"mean": 4, "sd": 1, "log1p(step)": 0.6, "length_scale": 0.4, "lapse": 0.8}
    ds = dst.simulate_search(
        boards, dst.ChoiceAgent(MODELS["learning"][0], medians, spread=spread, **LEARNING), rng=0
    )
    return boards, {
        name: dst.choice_model(formula, ds, **settings) for name, (formula, settings) in MODELS.items()
    }


def time_confusion():
    boards, fits = board_study()
    took = seconds(lambda: print(dst.recover(fits, boards, players=100, rng=0, workers=2)), 1)
    print(f"Three models, 100 players each, two threads: {took:.1f} s")


def time_dask():
    from distributed import Client

    work = partial(
        dst.power, dst.glmer("hit ~ x + group + (1 | s)", crossing(40, 30, 30)), "group", 120, rng=0
    )
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    took, found = [], []
    for workers in (1, 2):
        with Client(n_workers=workers, **local) as client:
            client.run(work, resamples=1)
            took.append(seconds(lambda: found.append(work(resamples=600, executor=client).p_values), 1))
    assert found[0].equals(found[1])
    compare("power, 600 glmer studies of 120 players, two Dask workers", took[1], "one worker", took[0])


PARTS = {"power": time_power, "confusion": time_confusion, "dask": time_dask}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
