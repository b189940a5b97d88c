"""The CPU time of the public calls on simulated studies of several shapes, to show what grows too fast.

python -m benchmarks.sweep               every call
python -m benchmarks.sweep lmer power    the calls whose names hold one of these words
"""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.simulated_choices import BOARD_FORMULA, ON_BOARDS, draw_players, play_boards

FUNCTIONS = ["beale", "goldpr", "griewank", "levy"]
AGENTS = {"coin": dst.CoinFlip(0.4), "optimiser": dst.BayesOpt(), "random": dst.RandomSearch()}
FIXED = "pareto ~ acr_scaled + iteration"
MIXED = f"{FIXED} + (1 | user) + (1 | function)"
LINEAR = "step ~ acr_scaled + function + (acr_scaled | user)"
ALONE = {"rng": 0, "workers": 1}


class Shape(NamedTuple):
    players: int = 12
    games: int = 4
    clicks: int = 12
    side: int = 8
    longest: int | None = None  # the length of the one game that outlasts the others


SHAPES = {
    "Small": Shape(),
    "10× players": Shape(players=120),
    "5× clicks": Shape(clicks=60),
    "9× options": Shape(side=24),
    "10× levels": Shape(games=40),
    "4 players": Shape(players=4),
    "One game of 120": Shape(longest=120),
}
SIZES = ["Small", "10× players"]


class Study:
    """One simulated study of boards. Each input of a timed call is made when it is first needed."""

    def __init__(self, shape, folder):
        self.shape, self.folder, rng = shape, folder, np.random.default_rng(5)
        players = draw_players(ON_BOARDS, shape.players, rng)
        table = play_boards(players, rng, shape.games, shape.longest or shape.clicks, shape.side)
        first_game = (table.user == table.user[0]) & (table.function == 0)
        table = table[first_game | (table.iteration <= shape.clicks)]
        table = table.assign(function="board " + table.function.astype(str), group=table.user.str[-1])
        table["group"] = np.array(["young", "old"])[table.group.astype(int) % 2]
        (folder / "players").mkdir(parents=True)
        for user, rows in table.groupby("user"):
            rows.to_csv(folder / "players" / f"{user}.csv", index=False)
        table.to_csv(folder / "clicks.csv", index=False)
        self.clicks = self.read("clicks.csv")
        self.moves = dst.add_movement(dst.add_history(self.clicks))
        dst.save(self.moves, folder / "moves.nc")

    def read(self, name):
        side = self.shape.side
        return dst.read_decisions(
            self.folder / name, location=["x", "y"], bounds=[(0, side - 1)] * 2, tiles=side
        )

    def command(self, name, output):
        box = ",".join([f"0:{self.shape.side - 1}"] * 2)
        words = [name, self.folder / "clicks.csv", "--location", "x,y", "--bounds", box]
        words += ["-o", self.folder / output]
        subprocess.run([sys.executable, "-m", "decisionstats.cli", *words], check=True, capture_output=True)

    def fit_learning(self):
        learner = dst.GaussianProcess()
        return dst.choice_model(BOARD_FORMULA, self.clicks, learner=learner, score_range=(0, 100), workers=1)

    def fit_blind(self):
        return dst.choice_model("choice ~ log1p(step) + visited", self.clicks, workers=1)

    learning = cached_property(fit_learning)
    blind = cached_property(fit_blind)

    @cached_property
    def boards(self):
        return dst.random_boards(self.shape.side, length_scale=2, noise=1, rng=0)

    @cached_property
    def labels(self):
        return dst.label_pareto(self.moves, workers=1)

    @cached_property
    def linear(self):
        return dst.lmer(LINEAR, self.moves)

    @cached_property
    def mixed(self):
        return dst.glmer(MIXED, self.labels)

    @cached_property
    def rules(self):
        return dst.tree(FIXED, self.labels)

    @cached_property
    def counts(self):
        return dst.histograms(self.labels, "pareto", of="user")

    @cached_property
    def guesses(self):
        """Three games of 1 to 500 each, by players who cut the range at about their own favourite share."""
        rng, rows = np.random.default_rng(5), []
        for user, game in np.ndindex(2 * self.shape.players, 3):
            low, high, target, share = 1, 500, rng.integers(1, 501), 0.3 + 0.05 * (user % 7)
            while low < high:
                guess = int(low + (high - low) * np.clip(rng.normal(share, 0.08), 0, 0.99))
                low, high = (guess + 1, high) if target > guess else (low, guess)
                rows.append((user, game, guess, target, user % 2))
        table = pd.DataFrame(rows, columns=["user", "function", "guess", "target", "arm"])
        return dst.read_decisions(table, iteration=None)

    def split(self):
        return dst.split_ratios(self.guesses, low=1, high=500, feedback="bigger")

    ratios = cached_property(split)


ON_EVERY_SHAPE = {
    "read_decisions, one file": lambda s: s.read("clicks.csv"),
    "read_decisions, a folder": lambda s: s.read("players"),
    "to_frame": lambda s: dst.to_frame(s.moves),
    "save": lambda s: dst.save(s.moves, s.folder / "moves.nc"),
    "load": lambda s: dst.load(s.folder / "moves.nc"),
    "add_history": lambda s: dst.add_history(s.clicks),
    "add_movement": lambda s: dst.add_movement(s.clicks, workers=1),
    "summarize": lambda s: dst.summarize("step ~ iteration + function", s.moves),
    "lmer": lambda s: dst.lmer(LINEAR, s.moves),
    "anova of an lmer": lambda s: dst.anova(s.linear),
    "means": lambda s: s.linear.means("function"),
    "contrasts, all pairs": lambda s: s.linear.contrasts("function"),
    "contrasts with a reference": lambda s: s.linear.contrasts("function", reference="board 0"),
    "cross_validate, lmer": lambda s: dst.cross_validate(s.linear, **ALONE),
    "power, lmer": lambda s: dst.power(s.linear, "acr_scaled", s.shape.players, resamples=100, **ALONE),
    "rank_test of several groups": lambda s: dst.rank_test("step ~ function", s.moves, **ALONE),
    "label_pareto": lambda s: dst.label_pareto(s.clicks, workers=1),
    "pareto_rates": lambda s: dst.pareto_rates(s.labels, "function"),
    # A new seed each time, since the placebos of a seed are kept for the next call.
    "pareto_model": lambda s: dst.pareto_model("~ acr_scaled + iteration", s.labels, rng=None, workers=1),
    "rank_test by function": lambda s: dst.rank_test("acr ~ pareto", s.labels, by="function", **ALONE),
    "glm": lambda s: dst.glm(FIXED, s.labels),
    "glmer": lambda s: dst.glmer(MIXED, s.labels),
    "marginal_effects of a glmer": lambda s: s.mixed.marginal_effects(),
    "choice_model, blind": Study.fit_blind,
    "choice_model, learning": Study.fit_learning,
    "cross_validate, choices": lambda s: dst.cross_validate(s.blind, **ALONE),
}
ON_TWO_SIZES = {
    "compare_models": lambda s: dst.compare_models({"learning": s.learning, "blind": s.blind}, **ALONE),
    "recover": lambda s: dst.recover(s.learning, s.boards, players=s.shape.players, **ALONE),
    "explain_decision": lambda s: dst.explain_decision(s.labels, "p00000", "board 0", s.shape.clicks),
    "label_sensitivity": lambda s: dst.label_sensitivity(s.labels),
    "histograms": lambda s: dst.histograms(s.labels, "pareto", of="user"),
    "wasserstein_distances": lambda s: dst.wasserstein_distances(s.counts),
    "wasserstein_barycenter": lambda s: dst.wasserstein_barycenter(s.counts),
    "wasserstein_clusters": lambda s: dst.wasserstein_clusters(s.counts, resamples=200, rng=0),
    "bayes_glmer": lambda s: dst.bayes_glmer(MIXED, s.labels, rng=0),
    "curve of a glmer": lambda s: s.mixed.curve("iteration"),
    "cross_validate, glmer": lambda s: dst.cross_validate(s.mixed, **ALONE),
    "tree": lambda s: dst.tree(FIXED, s.labels),
    "cross_validate, tree": lambda s: dst.cross_validate(s.rules, **ALONE),
    "simulate_search": lambda s: dst.simulate_search(FUNCTIONS, AGENTS, s.shape.players // 3, 12, rng=0),
    "split_ratios": Study.split,
    "decision_map": lambda s: dst.decision_map(s.ratios),
    "map_stability": lambda s: dst.map_stability(s.ratios, rng=0),
    "compare_maps": lambda s: dst.compare_maps(s.ratios, by="arm", rng=0),
    "report, guessing study": lambda s: dst.report(s.ratios, s.folder / "report.html"),
    "decisionstats label": lambda s: s.command("label", "labels.csv"),
    "decisionstats report": lambda s: s.command("report", "report.html"),
}


def cpu_clock():
    """The CPU seconds of this process and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def cpu_seconds(call, study, warm):
    """One call's time. It is repeated if it may have compiled (not `warm`) or had to make an input."""
    while True:
        inputs, start = len(vars(study)), cpu_clock()
        call(study)
        if warm and len(vars(study)) == inputs:
            return cpu_clock() - start
        warm = True


def row(call, studies):
    small = cpu_seconds(call, studies["Small"], warm=False)
    cells = [f"{small * 1000:,.0f} ms"]
    for name in list(SHAPES)[1:]:
        try:
            cells.append(
                f"{cpu_seconds(call, studies[name], warm=True) / small:.1f}×" if name in studies else ""
            )
        except dst.DecisionStatsError as error:
            cells.append("refused")
            print(f"{name}: {error}", file=sys.stderr)
    return cells


def main(words):
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    print(f"| Call | {' | '.join(SHAPES)} |\n|---|{'---|' * len(SHAPES)}")
    with tempfile.TemporaryDirectory() as folder:
        studies = {name: Study(shape, Path(folder, name)) for name, shape in SHAPES.items()}
        for calls, shapes in [(ON_EVERY_SHAPE, SHAPES), (ON_TWO_SIZES, SIZES)]:
            for name, call in calls.items():
                if not words or any(word in name for word in words):
                    cells = row(call, {shape: studies[shape] for shape in shapes})
                    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
