"""Learners: what a player believes about each option's score, given the game so far."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.learners import delta_rule, gaussian_process, mean_tracker
from decisionstats._numerics.choice.plays import PlayedGames
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats.choice.parameters import Parameter, checked_size
from decisionstats.errors import DataError, require_choice

Values = Mapping[str, Floats]

# About one tile of a usual board.
LENGTH_IN_UNIT_BOX = 0.15
LEAST_NOISE = 1e-10


@runtime_checkable
class OwnLearner(Protocol):
    """What a class of your own needs, to be the `learner` of `choice_model`.

    A belief is a dict. It holds "mean" and perhaps "sd", each with a value for each option, and
    whatever else the learner wants to remember. Both methods get each parameter as a keyword.

    Examples
    --------
    >>> import numpy as np
    >>> class Forgetting:
    ...     parameters = {"decay": Parameter(0.8, upper=1)}
    ...
    ...     def start(self, options, decay):
    ...         return {"mean": np.zeros(len(options))}
    ...
    ...     def update(self, belief, option, click, score, decay):
    ...         belief["mean"] *= decay
    ...         belief["mean"][option] = score
    ...         return belief
    >>> isinstance(Forgetting(), OwnLearner)
    True
    """

    parameters: Mapping[str, Parameter]

    def start(self, options: Floats, **parameters: float) -> dict[str, Any]:
        """The belief before a game. `options` is (option, axis), in the unit of `step`."""

    def update(
        self, belief: dict[str, Any], option: int, click: Floats, score: float, **parameters: float
    ) -> dict[str, Any]:
        """The belief after one more score, mapped by `score_range`. `option` is the choice's position."""


class Learner(ABC):
    """A learner as the scoring uses it: on many games at a time."""

    has_sd: ClassVar[bool] = True
    needs_places: ClassVar[bool] = False

    @abstractmethod
    def priors(self, in_tiles: bool) -> dict[str, Parameter]:
        """Every parameter. The first is the one that is tried from several starts."""

    @property
    def pinned(self) -> dict[str, float]:
        """The parameters that are not fitted unless asked."""
        return {}

    @abstractmethod
    def believe(self, plays: PlayedGames, games: Ints, values: Values, mean: Floats, sd: Floats) -> None:
        """Fill `mean` and `sd` (decision, option) for these games; `values` has one for each game."""


@dataclass(frozen=True)
class GaussianProcess(Learner):
    """A learner who expects nearby options to score alike: a process with mean 0 and variance 1.

    It fits `length_scale`, in tiles on a board and otherwise in the unit box. `sd` leaves the noise out.

    Parameters
    ----------
    kernel : str
        "squared_exponential", "exponential", "matern32", "matern52", or "power_exponential", which also
        fits `power`.
    noise : float
        The variance of the noise that the learner expects in a mapped score.
    fit_noise : bool
        Fit `noise` for each player instead.

    Examples
    --------
    >>> list(GaussianProcess("power_exponential").priors(in_tiles=True))
    ['length_scale', 'power', 'noise']
    """

    kernel: str = "squared_exponential"
    noise: float = 1e-4
    fit_noise: bool = False
    needs_places: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_choice("kernel", self.kernel, KERNELS)
        checked_size("noise", self.noise)

    def priors(self, in_tiles: bool) -> dict[str, Parameter]:
        priors = {"length_scale": Parameter(1.0 if in_tiles else LENGTH_IN_UNIT_BOX, 1.0)}
        if self.kernel == "power_exponential":
            priors["power"] = Parameter(1.5, upper=2.0)
        return priors | {"noise": Parameter(0.01, 2.0)}

    @property
    def pinned(self) -> dict[str, float]:
        return {} if self.fit_noise else {"noise": float(self.noise)}

    def believe(self, plays: PlayedGames, games: Ints, values: Values, mean: Floats, sd: Floats) -> None:
        # The floors let a length-scale or a noise be fixed at 0.
        length_scale = np.maximum(values["length_scale"], 1e-100)
        noise = np.maximum(values["noise"], LEAST_NOISE)
        power = values.get("power", np.zeros(len(games)))
        gaussian_process(plays, games, KERNELS.index(self.kernel), length_scale, noise, power, mean, sd)


@dataclass(frozen=True)
class MeanTracker(Learner):
    """A learner who tracks each option alone, by a Kalman filter with prior mean 0.

    It fits `error_sd`, the noise that the learner expects in a mapped score.

    Parameters
    ----------
    prior_variance : float
        Of each option's mean.
    drift : float
        The SD by which the learner expects every option's mean to move after each decision.
    fit_drift : bool
        Fit `drift` for each player instead.

    Examples
    --------
    >>> MeanTracker(drift=0.05).pinned
    {'drift': 0.05}
    """

    prior_variance: float = 1.0
    drift: float = 0.0
    fit_drift: bool = False

    def __post_init__(self) -> None:
        checked_size("prior_variance", self.prior_variance)
        checked_size("drift", self.drift)

    def priors(self, in_tiles: bool) -> dict[str, Parameter]:
        return {"error_sd": Parameter(0.5), "drift": Parameter(0.05)}

    @property
    def pinned(self) -> dict[str, float]:
        return {} if self.fit_drift else {"drift": float(self.drift)}

    def believe(self, plays: PlayedGames, games: Ints, values: Values, mean: Floats, sd: Floats) -> None:
        error_sd = np.maximum(values["error_sd"], math.sqrt(LEAST_NOISE))
        mean_tracker(plays, games, float(self.prior_variance), error_sd, values["drift"], mean, sd)


@dataclass(frozen=True)
class DeltaRule(Learner):
    """A learner who moves the chosen option's mean, from 0, by `rate` × (score − mean). It has no `sd`.

    Parameters
    ----------
    asymmetric : bool
        Fit `rate_gain` for scores above the mean, and `rate_loss` for the others.

    Examples
    --------
    >>> list(DeltaRule(asymmetric=True).priors(in_tiles=False))
    ['rate_gain', 'rate_loss']
    """

    asymmetric: bool = False
    has_sd: ClassVar[bool] = False

    def priors(self, in_tiles: bool) -> dict[str, Parameter]:
        return dict.fromkeys(
            ["rate_gain", "rate_loss"] if self.asymmetric else ["rate"], Parameter(0.3, upper=1.0)
        )

    def believe(self, plays: PlayedGames, games: Ints, values: Values, mean: Floats, sd: Floats) -> None:
        gain, loss = ("rate_gain", "rate_loss") if self.asymmetric else ("rate", "rate")
        delta_rule(plays, games, values[gain], values[loss], mean)


@dataclass(frozen=True, repr=False)
class _Own(Learner):
    """Plays a user's learner through each game, and again from its start when the scores' map changes."""

    learner: OwnLearner
    needs_sd: bool

    def __repr__(self) -> str:
        return type(self.learner).__name__

    def priors(self, in_tiles: bool) -> dict[str, Parameter]:
        return dict(self.learner.parameters)

    def believe(self, plays: PlayedGames, games: Ints, values: Values, mean: Floats, sd: Floats) -> None:
        done, names = 0, list(self.learner.parameters)
        for place, game in enumerate(games):
            own = {name: float(values[name][place]) for name in names}
            first, view, seen = plays.first_click[game], None, 0
            for decision in range(plays.first_decision[game], plays.first_decision[game + 1]):
                point_set = plays.point_set[decision]
                shift, scale = plays.shift[decision], plays.scale[decision]
                if view != (point_set, shift, scale):
                    view, seen = (point_set, shift, scale), 0
                    belief = self.learner.start(plays.points[point_set].T.copy(), **own)
                for click in range(first + seen, first + plays.earlier[decision]):
                    if not math.isnan(score := float((plays.scores[click] - shift) * scale)):
                        option, place_clicked = int(plays.cells[click]), plays.clicks[click].copy()
                        belief = self.learner.update(belief, option, place_clicked, score, **own)
                seen = plays.earlier[decision]
                mean[done] = self._part(belief, "mean", mean.shape[1])
                sd[done] = (
                    self._part(belief, "sd", mean.shape[1]) if self.needs_sd else belief.get("sd", np.nan)
                )
                done += 1

    def _part(self, belief: Any, name: str, options: int) -> Any:
        if not isinstance(belief, Mapping) or np.shape(belief.get(name, ())) != (options,):
            raise DataError(
                f"start and update of {self!r} must each return a dict whose {name!r} has a value for "
                f"each of the {options} options."
            )
        return belief[name]


def as_learner(given: Any, needs_sd: bool) -> Learner:
    """A built-in learner as it is, or a user's own made to look like one."""
    if isinstance(given, type):
        raise DataError(f"learner needs brackets, as in learner={given.__name__}().")
    if isinstance(given, Learner):
        if needs_sd and not given.has_sd:
            raise DataError(
                f"{type(given).__name__} has no sd, so its only column is mean. MeanTracker has the others."
            )
        return given
    is_own = isinstance(given, OwnLearner) and isinstance(given.parameters, Mapping)
    if not is_own or not all(isinstance(parameter, Parameter) for parameter in given.parameters.values()):
        raise DataError(
            "learner must be GaussianProcess(), MeanTracker(), DeltaRule(), or an object with `start`, "
            f"`update` and a dict `parameters` of decisionstats.choice.Parameter; this is {given!r}."
        )
    return _Own(given, needs_sd)
