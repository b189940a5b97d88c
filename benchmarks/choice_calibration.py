"""Coverage of population means and of players' parameters, and false positives, in simulated studies.

    python -m benchmarks.choice_calibration [studies a cell] [word ...]

Only the cells whose names hold all the words are run. Null groups are as awkward as is plausible: a quarter
of the players, who differ from one another half as much again as the others and play half as many games.
"""

import sys
import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import decisionstats as dst
from benchmarks import simulated_choices as simulated

TASKS = {
    "board": (simulated.ON_BOARDS, simulated.play_boards, simulated.BOARD_FORMULA, dst.GaussianProcess()),
    "bandit": (simulated.ON_BANDITS, simulated.play_bandits, simulated.BANDIT_FORMULA, dst.DeltaRule()),
}
FIRST_SEED = 200  # the method was developed on lower ones


class Cell(NamedTuple):
    players: int
    games: int = 6
    spread: float = 1.0  # times the usual SDs over players
    tails: float | None = None  # the degrees of freedom of a t distribution of players
    between: str | None = None
    within: str | None = None


CELLS = {
    "20 players": Cell(20),
    "60 players": Cell(60),
    "20 nearly alike": Cell(20, spread=0.1),
    "60 widely varied": Cell(60, spread=2),
    "8 with two games": Cell(8, games=2),
    "20 with long tails": Cell(20, tails=3),
    "20 in null groups": Cell(20, between="~ group"),
    "60 in null groups": Cell(60, between="~ group"),
    "20 in null conditions": Cell(20, within="~ half"),
}
ONLY_IF_NAMED = {"1000 players": Cell(1000)}


def one_study(task, cell, rng):
    """A row for each term: how often the population's and the players' intervals miss the truth."""
    population, play, formula, learner = TASKS[task]
    is_rare = (np.arange(cell.players) < cell.players // 4) & (cell.between is not None)
    spread = cell.spread * np.where(is_rare, 1.5, 1.0)
    if cell.tails:
        spread *= np.sqrt((cell.tails - 2) / rng.chisquare(cell.tails, cell.players))
    players = simulated.draw_players(population, cell.players, rng, spread)
    table = play(players, rng, cell.games)
    in_rare = is_rare[table["user"].factorize()[0]]
    table = table.assign(group=np.where(in_rare, "b", "a"), half=np.where(table["function"] % 2, "b", "a"))
    ds = simulated.read(table[~in_rare | (table["function"] < cell.games // 2)])
    effects = {"between": cell.between, "within": cell.within}
    fit = dst.choice_model(formula, ds, learner=learner, score_range=(0, 100), workers=1, **effects)

    truth = {name: mean for name, (mean, _) in population.items()}
    truth |= {"tau": 1 / truth["mean"], "beta": truth.get("sd", 0) / truth["mean"]}
    found = fit.tidy().query("kind in ('mean', 'difference', 'ratio')")
    found = found[(found["effect"] != "") == any(effects.values())]
    true = found["term"].map(truth).fillna(0)
    return found[["parameter"]].assign(
        missed=~true.between(found["conf_low"], found["conf_high"]),
        bias=(found["estimate"] - true) / found["std_error"],
        players=found["parameter"].map(players_missed(fit, players)),
        warned=bool(fit.notes),
    )


def players_missed(fit, players):
    """By parameter, the share of the intervals of `by_user` that miss the player's true value."""
    found, missed = fit.by_user(level=0.95), {}
    for term, values in players.iloc[found["user"].factorize()[0]].items():
        transform, _, name = term.removesuffix(")").partition("(")
        back = {"log": np.exp, "logit": special.expit}.get(transform)
        name, true = (name, back(values.to_numpy())) if back else (term, values.to_numpy())
        missed[name] = np.mean((true < found[f"{name}_low"]) | (true > found[f"{name}_high"]))
    return missed


def equal_models(players, rng):
    """Whether `pairs` finds a difference between two models that symmetry makes equally good."""
    ds = simulated.read(
        simulated.play_bandits(simulated.draw_players(simulated.ON_BANDITS, players, rng), rng)
    )
    fits = {
        arm: dst.choice_model(f"choice ~ repeat + I(option == '{arm}')", ds, fixed={"lapse": 0}, workers=1)
        for arm in "ab"
    }
    return dst.compare_models(fits, workers=1).pairs()["p_value"].item() < 0.05


def wrong_learner(seed, fixed):
    """Which null differences between conditions a Kalman filter finds in players of the delta rule."""
    arms = ([0.2, 0.5, 0.8], [0.5, 0.8, 0.2], [0.8, 0.2, 0.5], [0.2, 0.8, 0.5])
    agent = dst.ChoiceAgent(
        "choice ~ mean + repeat",
        {"mean": 5, "repeat": 0.5, "rate": 0.35},
        spread={"mean": 1.2, "repeat": 0.3, "rate": 0.6},
        learner=dst.DeltaRule(),
        score_range=(0, 1),
    )
    bandits = [dst.Bandit(means, binary=True) for means in arms]
    ds = dst.simulate_search(bandits, agent, runs=36, budget=30, rng=seed)
    ds = ds.assign(half=("function", list("abab")))
    settings = {"learner": dst.MeanTracker(), "within": "~ half", "fixed": fixed, "workers": 1}
    found = dst.choice_model("choice ~ mean + sd + repeat", ds, **settings).tidy().dropna(subset="p_value")
    return found[found["effect"] != ""].set_index("term")["p_value"] < 0.05


def main(studies=200, *words):
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    seeds = FIRST_SEED + np.arange(int(studies))
    if all(word in "equal models" for word in words):
        found = [equal_models(20, np.random.default_rng(seed)) for seed in seeds]
        print(f"equal models, 20 players: {np.mean(found):.1%} differ", flush=True)
    if all(word in "wrong learner" for word in words):
        for fixed in ({}, {"error_sd": 1.7}):
            found = pd.DataFrame([wrong_learner(seed, fixed) for seed in range(int(studies))])
            print(f"wrong learner, fixed={fixed}\n{found.mean().to_string()}", flush=True)
    cells = CELLS | ONLY_IF_NAMED if "1000" in words else CELLS
    for task, (name, cell) in product(TASKS, cells.items()):
        if not all(word in f"{task}, {name}" for word in words):
            continue
        rngs = map(np.random.default_rng, seeds)
        found = pd.concat([one_study(task, cell, rng) for rng in rngs])
        each = found.groupby("parameter", sort=False).mean()
        each.loc["all"] = found.drop(columns="parameter").mean()
        print(f"{task}, {name}\n{each.T.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
