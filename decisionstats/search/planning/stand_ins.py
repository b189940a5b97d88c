"""Tasks like a pilot's own, for when only its scores are known.

A game's scores are taken as normal: an overall mean, plus a draw for each option, plus noise. On a board
the draws correlate as in `random_boards`; a bandit's are independent, and drift. Where players chose
depends only on the scores that they had seen, so the likelihood of those scores needs no correction for it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from decisionstats._numerics.arrays import Floats
from decisionstats.choice.games import Games
from decisionstats.search.tasks import Bandit, Board, DiscreteTask, Payoffs, kernel_roots, smooth_field

MOST_GAMES, MOST_DECISIONS = 150, 40


@dataclass(frozen=True, eq=False)
class StandIn(DiscreteTask):
    """A board or bandit that is drawn afresh for every play."""

    sizes: tuple[int, ...]
    arms: tuple[str, ...]
    mean: float
    sd: float
    noise: float
    length_scale: float = 0.0
    drift: float = 0.0

    def __str__(self) -> str:
        common = f"with mean {self.mean:.3g}, SD {self.sd:.3g}, noise {self.noise:.2g} and "
        return (
            f"bandits {common}drift {self.drift:.2g}"
            if self.arms
            else f"boards {common}length-scale {self.length_scale:.2g}"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes

    @property
    def options(self) -> tuple[str, ...]:
        return self.arms

    @cached_property
    def _roots(self) -> list[Floats]:
        return kernel_roots(self.sizes, self.length_scale)

    def payoffs(self, budget: int, rng: np.random.Generator) -> Payoffs:
        values = self.mean + self.sd * smooth_field(self._roots, rng)
        task = Bandit(values, self.noise, self.drift) if self.arms else Board(values, self.noise)
        return task.payoffs(budget, rng)


def stand_in(games: Games) -> StandIn:
    """The task that makes the pilot's scores likeliest, with the tiles of its commonest board."""
    task = games.task
    sizes: tuple[int, ...] = (len(task.options),)
    if not task.is_bandit:
        commonest = np.bincount(task.field_of[games.places[:, 1]]).argmax()
        sizes = tuple(task.units[commonest].astype(int).tolist())
    scores = games.scores if task.maximize else -games.scores
    if np.isnan(scores).all() or np.nanstd(scores) == 0:
        return StandIn(sizes, tuple(task.options), float(np.nan_to_num(scores).max()), 0.0, 0.0)
    centre, unit = float(np.nanmean(scores)), float(np.nanstd(scores))

    some = np.unique(np.linspace(0, len(games.first_click) - 2, MOST_GAMES).astype(int))
    first, end = games.first_click[some, None], games.first_click[some + 1, None]
    rows = first + np.arange(min(MOST_DECISIONS, (end - first).max()))
    is_seen = (rows < end) & ~np.isnan(scores[np.minimum(rows, end - 1)])
    rows = np.minimum(rows, end - 1)
    y, both_seen = (np.nan_to_num(scores[rows]) - centre) / unit, is_seen[:, :, None] & is_seen[:, None]
    identity = np.eye(rows.shape[1])
    if task.is_bandit:
        same_arm = games.cells[rows][:, :, None] == games.cells[rows][:, None]
        shared_steps = np.minimum(games.places[rows, 2][:, :, None], games.places[rows, 2][:, None])
    else:
        tiles = (games.clicks * task.units[task.field_of[games.places[:, 1]]])[rows]
        squares = ((tiles[:, :, None] - tiles[:, None]) ** 2).sum(axis=-1)

    def loss(point: Floats) -> float:
        """Minus the mean log-likelihood. The last parameter is the drift, or the length-scale."""
        mean, (sd, noise, change) = point[0], np.exp(point[1:])
        if task.is_bandit:
            signal = np.where(same_arm, sd**2 + change**2 * shared_steps, 0)
        else:
            signal = sd**2 * np.exp(-squares / (2 * change**2))
        root = np.linalg.cholesky(np.where(both_seen, signal + noise**2 * identity, identity))
        white = np.linalg.solve(root, np.where(is_seen, y - mean, 0)[..., None])
        total = np.sum(white**2) / 2 + np.log(np.diagonal(root, axis1=1, axis2=2)).sum()
        return float(total / max(is_seen.sum(), 1))

    start = [0.0, np.log(0.8), np.log(0.3), np.log(0.05 if task.is_bandit else 1.5)]
    limits = [(-3, 3), (-6, 2), (-5, 1), (-6, 4)]
    found = optimize.minimize(loss, start, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-6}).x
    mean, (sd, noise, change) = centre + unit * found[0], np.exp(found[1:])
    if task.is_bandit:
        return StandIn(sizes, tuple(task.options), mean, unit * sd, unit * noise, drift=unit * change)
    return StandIn(sizes, (), mean, unit * sd, unit * noise, length_scale=change)
