"""The term `pareto` in a game that is still being played: which options would earn the label next."""

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats._numerics.gp.refitting import FitPath
from decisionstats._numerics.pareto.game import JudgedGame, Rule
from decisionstats.choice.games import Games


class ComingLabels:
    """Keeps each game's fits between decisions. They read the clicks and scores as `games` gets them."""

    def __init__(self, rule: Rule, games: Games) -> None:
        self.rule, self.games = rule, games
        self.rows = [slice(*ends) for ends in zip(games.first_click[:-1], games.first_click[1:], strict=True)]
        self.paths = [
            [
                FitPath(games.clicks[rows], games.scores[rows], rule.warmup, kernel, rule.prior)
                for kernel in rule.kernels.tolist()
            ]
            for rows in self.rows
        ]

    def at(self, step: int, locations: Floats) -> Bools:
        """(game, option) after `step` of each game's (game, decision, axis) clicks; none in the warm-up."""
        rule, labels = self.rule, np.zeros((len(self.rows), self.games.task.n_options), bool)
        if step < rule.warmup:
            return labels
        for game, (rows, paths) in enumerate(zip(self.rows, self.paths, strict=True)):
            function = int(self.games.places[rows.start, 1])
            # The last click stands in for the coming one, which has no bearing on the options' labels.
            clicks = locations[game, [*range(step), step - 1]]
            fits = np.stack([path.after(range(step, step + 1)) for path in paths], axis=1)
            judged = JudgedGame(clicks, self.games.scores[rows][: step + 1], function)
            outlook, offered = judged.outlook(rule, step, fits)
            is_pareto = rule.judge(rule.objectives(outlook), function)[2]
            labels[game, np.flatnonzero(offered)] = is_pareto[0]
        return labels
