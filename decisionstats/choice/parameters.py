"""A model's parameters: their ranges and weak priors, and how they differ between players and games."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.names import remedy_for_missing
from decisionstats.errors import DataError
from decisionstats.formula.columns import Columns
from decisionstats.formula.variables import Variables

# Beyond this, a bounded parameter would round to its bound.
FARTHEST = 30.0


@dataclass(frozen=True)
class Parameter:
    """A parameter's range, and its weak prior, which is normal on the unbounded scale.

    That scale is the logit with two bounds, the logarithm with a lower one, and the value itself with none.

    Parameters
    ----------
    median : float
        Of the prior, in the parameter's own unit.
    sd : float
        Of the prior, on the unbounded scale.
    lower, upper : float
        The range, which is all positive numbers by default.

    Examples
    --------
    >>> Parameter(0.5, upper=1).transform
    'logit'
    """

    median: float
    sd: float = 1.5
    lower: float = 0.0
    upper: float = math.inf

    def __post_init__(self) -> None:
        if not (self.lower < self.median < self.upper and 0 < self.sd < math.inf):
            raise DataError(f"A prior needs a median inside the range and a positive sd, and this is {self}.")
        if math.isinf(self.lower) and math.isfinite(self.upper):
            raise DataError("A parameter with an upper bound needs a lower one too.")

    @property
    def transform(self) -> str | None:
        """The name of the map to the unbounded scale."""
        return None if math.isinf(self.lower) else "log" if math.isinf(self.upper) else "logit"

    def unbounded(self, value: Any) -> Any:
        """From the parameter's own unit."""
        if self.transform == "logit":
            return special.logit((value - self.lower) / (self.upper - self.lower))
        return np.log(value - self.lower) if self.transform else value

    def natural(self, unbounded: Any) -> Any:
        """To the parameter's own unit."""
        if self.transform is None:
            return unbounded
        held = np.clip(unbounded, -FARTHEST, FARTHEST)
        if self.transform == "log":
            return self.lower + np.exp(held)
        return self.lower + (self.upper - self.lower) * special.expit(held)


LAPSE = Parameter(float(special.expit(-3)), 2.0, upper=1.0)


def weight(prior_sd: float) -> Parameter:
    """A term's weight."""
    return Parameter(0.0, prior_sd, lower=-math.inf)


def checked_size(name: str, value: Any) -> float:
    """A finite number of 0 or more."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise DataError(f"{name} must be a finite number of 0 or more, not {value!r}.")
    return float(value)


def checked_values(given: Any, known: Mapping[str, Parameter], keyword: str) -> dict[str, float]:
    """Values for some of the `known` parameters, each within its range."""
    if not isinstance(given, Mapping):
        raise DataError(f'{keyword} takes a dict such as {{"lapse": 0}}, not {given!r}.')
    for name, value in given.items():
        require_parameter(name, known, keyword)
        lower, upper = known[name].lower, known[name].upper
        is_number = isinstance(value, Real) and math.isfinite(value)
        if not is_number or not lower <= value <= upper:
            raise DataError(f"{name} must be a finite number from {lower:g} to {upper:g}, not {value!r}.")
    return {name: float(value) for name, value in given.items()}


def require_parameter(name: str, known: Mapping[str, Parameter], keyword: str) -> None:
    """Refuse a name that is no parameter."""
    if name not in known:
        remedy = remedy_for_missing(name, known) if known else "It has none."
        raise DataError(f"{keyword} names {name!r}, which is no parameter of this model. {remedy}")


@dataclass(frozen=True, eq=False)
class Space:
    """The fitted parameters, in the order weights, learner, lapse; and the values of the others.

    The fitting works in standard units: on the unbounded scale, less the prior's mean, over its SD.
    """

    free: dict[str, Parameter]
    fixed: dict[str, float]

    @cached_property
    def centres(self) -> Floats:
        """The priors' means on the unbounded scales."""
        return np.array([parameter.unbounded(parameter.median) for parameter in self.free.values()])

    @cached_property
    def sds(self) -> Floats:
        """The priors' SDs."""
        return np.array([parameter.sd for parameter in self.free.values()])

    @property
    def scaled_names(self) -> dict[str, str]:
        """What each free parameter is called on its unbounded scale, such as log(length_scale)."""
        return {
            name: f"{own.transform}({name})" if own.transform else name for name, own in self.free.items()
        }

    def values(self, standard: Floats) -> dict[str, Floats]:
        """Every parameter in its own unit, from (row, free parameter) standard units."""
        unbounded = self.centres + self.sds * standard
        free = zip(self.free.items(), unbounded.T, strict=True)
        return {
            **{name: np.array(parameter.natural(column)) for (name, parameter), column in free},
            **{name: np.full(len(standard), value) for name, value in self.fixed.items()},
        }


@dataclass(frozen=True, eq=False)
class Effects:
    """The columns of `between` or `within`, the intercept first.

    The fitting sees them centred and over two SDs, so that no prior depends on their units or baselines:
    standard = plain · `to_standard`.
    """

    reads: tuple[str, ...]
    variables: Variables
    columns: Columns
    to_standard: Floats

    @property
    def names(self) -> tuple[str, ...]:
        """As in R."""
        return self.columns.names

    def plain(self, rows: pd.DataFrame) -> Floats:
        """The model matrix."""
        return self.columns.build(self.variables.evaluate(rows), len(rows))

    def standard(self, rows: pd.DataFrame) -> Floats:
        """The matrix that the fitting sees."""
        return self.plain(rows) @ self.to_standard
