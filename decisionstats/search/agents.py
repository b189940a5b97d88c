"""Agents that choose, at each decision, between a step of Bayesian optimisation and a uniform draw."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats._numerics.candidates import board_candidates, unit_candidates
from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.gp.acquisition import next_point, upper_bound
from decisionstats._numerics.gp.fitting import MOST_DECISIONS, fit, prior_mode
from decisionstats._numerics.gp.kernels import SQUARED_EXPONENTIAL
from decisionstats._numerics.gp.process import condition, standardize
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import require_variables
from decisionstats.errors import DataError
from decisionstats.search.protocol import Game

CANDIDATES_AN_AXIS = 30
_candidates = cache(unit_candidates)


@cache
def _tile_centres(tiles: tuple[int, ...]) -> Floats:
    return board_candidates(np.array(tiles)).points


def _next_tile(
    x: Floats, scores: Floats, beta: float, tiles: Floats, previous: Floats
) -> tuple[Floats, Floats]:
    """As `next_point`, among a board's tiles. Rounding its point would keep landing on known tiles."""
    y = standardize(scores)[0]
    theta, _ = fit(x, y, SQUARED_EXPONENTIAL, True, previous)
    bounds = upper_bound(condition(x, y, SQUARED_EXPONENTIAL, theta), np.sqrt(beta), tiles)
    return tiles[:, bounds.argmax()], theta


@dataclass(frozen=True, eq=False)
class MixingAgent(ABC):
    """The package's agents differ only in how likely their next step is to be an optimising one."""

    beta: float = field(default=1.0, kw_only=True)
    runs_together: ClassVar[int] = 1

    def __post_init__(self) -> None:
        if not isinstance(self.beta, Real) or not 0 <= self.beta < np.inf:
            raise DataError(f"beta must be a finite number of at least 0, not {self.beta!r}.")

    def __call__(self, game: Game, rng: Seed = None) -> "MixingSearcher":
        """Start a game."""
        self.require_playable(game)
        return MixingSearcher(self, game, np.random.default_rng(rng))

    def require_playable(self, game: Game) -> None:
        """Refuse a game that this agent could not finish."""
        if game.options:
            raise DataError(
                f"{type(self).__name__} needs places, and a bandit's arms have none. Use RandomSearch, a "
                "ChoiceAgent or an agent of your own."
            )
        if game.budget > MOST_DECISIONS:
            raise DataError(
                f"budget={game.budget:,} is over the limit of {MOST_DECISIONS:,} for {type(self).__name__}, "
                "whose time for a game grows with the fourth power of the budget. Use a smaller one."
            )

    @abstractmethod
    def chances(self, game: Game, scores: Floats) -> Floats:
        """The probability of an optimising step next, for plays with these (play, decision) scores so far."""


class MixingSearcher:
    """One play. `bo_step` says whether the last location asked for came from Bayesian optimisation."""

    def __init__(self, agent: MixingAgent, game: Game, rng: np.random.Generator) -> None:
        self.agent, self.game, self.rng = agent, game, rng
        self.points: list[Floats] = []
        self.scores: list[float] = []
        self.theta: Floats | None = None
        self.bo_step = False

    def ask(self) -> Floats:
        """The next location to try."""
        with announce_compilation():
            return ask_together([self])[0]

    def tell(self, location: ArrayLike, score: float) -> None:
        """Take note of a location's score."""
        game, location = self.game, np.asarray(location, dtype=float)
        if location.shape != game.lower.shape or not np.isfinite(location.sum() + score):
            raise DataError(
                f"tell needs {len(game.lower)} finite coordinates and a finite score, "
                f"not {location} and {score}."
            )
        self.points.append(game.to_unit_box(location))
        self.scores.append(float(score))

    def step(self, chance: float) -> Floats:
        """An optimising step with that probability, or else a uniform draw."""
        # Every step takes the same draws, so agents that both go at random go to the same place.
        axes = len(self.game.lower)
        draws = self.rng.random(axes + 1)
        point, self.bo_step = draws[:axes], bool(draws[axes] < chance)
        if self.bo_step:
            tiles = self.game.tiles
            point, self.theta = (_next_tile if tiles else next_point)(
                np.array(self.points),
                np.array(self.scores) * (1 if self.game.maximize else -1),
                float(self.agent.beta),
                _tile_centres(tiles) if tiles else _candidates(axes, CANDIDATES_AN_AXIS),
                prior_mode(axes) if self.theta is None else self.theta,
            )
        return self.game.from_unit_box(point)


def ask_together(searchers: Sequence[MixingSearcher]) -> list[Floats]:
    """The next locations of equally advanced plays of one game, for the price of one call to the agent."""
    first, scores = searchers[0], np.array([searcher.scores for searcher in searchers])
    chances = first.agent.chances(first.game, scores) if first.scores else np.zeros(len(searchers))
    return [searcher.step(chance) for searcher, chance in zip(searchers, chances, strict=True)]


@dataclass(frozen=True, eq=False)
class BayesOpt(MixingAgent):
    """Bayesian optimisation: go where μ + √β·σ of a squared-exponential Gaussian process is highest.

    Parameters
    ----------
    beta : float
        The weight of uncertainty; larger values explore more.

    Examples
    --------
    >>> import decisionstats as dst
    >>> from decisionstats.search import Game
    >>> searcher = dst.BayesOpt()(Game("hill", lower=[0], upper=[10]))
    >>> for x in (1, 5, 9):
    ...     searcher.tell([x], -((x - 4) ** 2))
    >>> for _ in range(7):
    ...     (x,) = searcher.ask()
    ...     searcher.tell([x], -((x - 4) ** 2))
    >>> print(round(x))
    4
    """

    def chances(self, game: Game, scores: Floats) -> Floats:
        return np.ones(len(scores))


@dataclass(frozen=True, eq=False)
class RandomSearch(MixingAgent):
    """Uniform draws from the box, the tiles or the arms.

    Examples
    --------
    >>> import decisionstats as dst
    >>> dst.simulate_search("branin", dst.RandomSearch(), runs=2, rng=0)["score"].shape
    (2, 1, 20)
    """

    beta: float = field(default=0.0, init=False, repr=False)

    def require_playable(self, game: Game) -> None:
        """Every game is playable."""

    def chances(self, game: Game, scores: Floats) -> Floats:
        return np.zeros(len(scores))


@dataclass(frozen=True, eq=False)
class CoinFlip(MixingAgent):
    """A `BayesOpt` step with a fixed probability, and otherwise a uniform draw.

    It is the control for a `SyntheticHuman`: the same amount of optimising, with no skill in its timing.

    Parameters
    ----------
    rate : float or dict
        The probability, or one for each function by name.
    beta : float
        As in `BayesOpt`.

    Examples
    --------
    >>> import decisionstats as dst
    >>> pilot = dst.simulate_search("branin", {"pilot": dst.CoinFlip(0.25)}, runs=4, rng=0)
    >>> dst.CoinFlip.matching(pilot, "pilot").rate
    {'branin': 0.19...}
    """

    rate: float | Mapping[str, float]

    def __post_init__(self) -> None:
        super().__post_init__()
        for rate in self.rate.values() if isinstance(self.rate, Mapping) else [self.rate]:
            if not isinstance(rate, Real) or not 0 <= float(rate) <= 1:
                raise DataError(f"rate must be a probability from 0 to 1, not {rate!r}.")

    @classmethod
    def matching(cls, ds: xr.Dataset, agent: str, *, beta: float = 1.0) -> Self:
        """The coin that optimises as often, on each function, as `agent` did in the simulation `ds`."""
        require_variables(ds, ["agent", "bo_step"], "CoinFlip.matching")
        steps = as_frame(ds, ["agent", "function", "bo_step"]).dropna()
        rates = steps[steps["agent"] == agent].groupby("function")["bo_step"].mean()
        if rates.empty:
            known = ", ".join(map(repr, steps["agent"].unique())) or "no agent"
            raise DataError(f"The dataset has no steps of agent {agent!r}; it records those of {known}.")
        return cls(rates.to_dict(), beta=beta)

    def require_playable(self, game: Game) -> None:
        super().require_playable(game)
        if isinstance(self.rate, Mapping) and game.name not in self.rate:
            raise DataError(f"CoinFlip has no rate for function {game.name!r}; add one, or give one for all.")

    def chances(self, game: Game, scores: Floats) -> Floats:
        return np.full(len(scores), self.rate[game.name] if isinstance(self.rate, Mapping) else self.rate)
