"""Does `power` give the rate at which real studies would succeed? Everything here is simulated.

Run `python -m benchmarks.planning_calibration [part ...]`. The parts are `closed_form`, `null`, `clustered`
and `choice`.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import signal, stats

import decisionstats as dst

ROWS, PLAYERS, PILOTS = 30, 40, 20


def study(players, rng, effect=0.0):
    """Players differ in level (with a long tail) and in slope, and their noise runs in streaks."""
    user, x = np.repeat(np.arange(players), ROWS), np.tile(np.linspace(-1, 1, ROWS), players)
    level, slope = rng.exponential(size=players) - 1, 0.7 * rng.normal(size=players)
    streaks = signal.lfilter([0.8], [1, -0.6], rng.normal(size=(players, ROWS))).ravel()
    group, cue = user % 2, np.tile([-0.5, 0.5], len(x) // 2)
    y = level[user] + slope[user] * x + streaks + effect * (0.8 * group + 0.3 * x + 0.1 * cue)
    columns = {
        "y": y,
        "hit": y > 0.3,
        "count": rng.poisson(np.exp(y / 3)),
        "rating": np.digitize(y, [-1, 0, 1]),
    }
    return pd.DataFrame({"user": user, "group": group, "x": x, "cue": cue, **columns})


def shown(curve):
    row = curve.tidy().iloc[0]
    return f"{row.power:.1%} ({row.conf_low:.1%} to {row.conf_high:.1%}), {row.n_failed:.0f} failed"


def closed_form():
    fit = dst.glm("y ~ group", pd.DataFrame({"group": list("aaabbb"), "y": [1, 2, 3] * 2}), family="gaussian")
    for players, effect in [(20, 0.0), (20, 0.5), (128, 0.5)]:
        cut, shift = stats.t.isf(0.025, players - 2), effect * np.sqrt(players / 4)
        exact = stats.nct.sf(cut, players - 2, shift) + stats.nct.sf(cut, players - 2, -shift)
        curve = dst.power(fit, "groupb", players, effect=effect, resamples=10_000, rng=0)
        print(f"t test, {players} players, d = {effect}: {shown(curve)}; exact {exact:.1%}", flush=True)


def null():
    pilot = study(PLAYERS, np.random.default_rng(0))
    for fitter, formula, resamples in [
        (dst.lmer, "y ~ group * x + (x | user)", 4000),
        (dst.lmer, "y ~ group + x + (x | user)", 4000),
        (dst.glmer, "hit ~ group + x + (1 | user)", 1000),
        (dst.glm, "hit ~ group + x", 1000),
    ]:
        curve = dst.power(fitter(formula, pilot), "group", 20, effect=0, resamples=resamples, rng=0)
        print(f"{formula}, no effect: {shown(curve)}", flush=True)


def clustered():
    """The true power, from fresh studies, against `power` on pilots that are given the true effect."""
    rng = np.random.default_rng(0)
    for response, family in [
        ("y", "gaussian"),
        ("hit", "binomial"),
        ("count", "poisson"),
        ("rating", "ordinal"),
    ]:
        fits = [
            dst.glm(f"{response} ~ group + x + cue", study(PLAYERS, rng, 1.0), family=family)
            for _ in range(500)
        ]
        tables = pd.concat([fit.tidy() for fit in fits])
        for term in ("group", "x", "cue") if family == "gaussian" else ("group", "x"):
            own = tables[tables["term"] == term]
            settings = {"effect": own["estimate"].mean(), "resamples": 40, "rng": rng}
            planned = [
                dst.power(fit, term, PLAYERS, **settings).tidy()["power"].item() for fit in fits[:PILOTS]
            ]
            print(
                f"{family}, {term}: true {(own['p_value'] < 0.05).mean():.0%}, "
                f"planned {np.mean(planned):.0%} ± {stats.sem(planned):.0%}",
                flush=True,
            )


def choice():
    bandits, learning = (
        [dst.Bandit([40, 50, 60], sd=15, drift=4)] * 4,
        {"learner": dst.DeltaRule(), "score_range": (0, 100)},
    )
    medians, spread = (
        {"mean": 8, "repeat": 0.5, "rate": 0.4, "lapse": 0.05},
        {"mean": 2.5, "repeat": 0.4, "rate": 0.7},
    )
    agent = dst.ChoiceAgent("choice ~ mean + repeat", medians, spread=spread, **learning)
    ds = dst.simulate_search(bandits, {"a": agent, "b": agent}, runs=15, budget=25, rng=0)
    fit = dst.choice_model("choice ~ mean + repeat", ds, between="~ agent", **learning)
    curve = dst.power(fit, "logit(rate):agentb", 30, effect=0, tasks=bandits, resamples=200, rng=0, workers=1)
    print(f"choice model, no effect: {shown(curve)}")


PARTS = {"closed_form": closed_form, "null": null, "clustered": clustered, "choice": choice}

if __name__ == "__main__":
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
