"""Checks of what a formula passes to a function. Each raises ValueError, which the caller places."""

from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.factors import Factor, as_factor

MAX_BASIS = 50

# What a function has learnt from the data: filled at the fit, and only read ever after.
Learnt = dict[str, Any]


def numbers(value: Any) -> Floats:
    """A value for arithmetic."""
    if isinstance(value, Factor | str) or np.asarray(value).dtype.kind not in "fb":
        raise ValueError("it needs numbers, and this is categorical")
    return np.asarray(value, dtype=float)


def one_column(value: Any) -> Floats:
    """A finite number for each row."""
    column = numbers(value)
    if column.shape[1:] == (1,):
        column = column[:, 0]
    if column.ndim != 1 or isinstance(value, tuple) or not np.isfinite(column).all():
        raise ValueError("it needs one column of finite numbers")
    return column


def one_number(value: Any, name: str) -> float:
    """A constant."""
    if numbers(value).ndim:
        raise ValueError(f"{name} must be one number")
    return float(value)


def whole_number(value: Any, name: str, least: int, most: int = MAX_BASIS) -> int:
    """A constant that counts something."""
    number = one_number(value, name)
    if not (least <= number <= most and number.is_integer()):
        raise ValueError(f"{name} must be a whole number from {least} to {most}")
    return int(number)


def listed(value: Any, name: str) -> tuple[Any, ...]:
    """One constant or several."""
    if isinstance(value, float | str | bool):
        return (value,)
    if not isinstance(value, tuple):
        raise ValueError(f"{name} must be a list, as in {name} = c(…)")
    return value


def categories(value: Any) -> Factor:
    """A level for each row."""
    if isinstance(value, Factor):
        return value
    if not (isinstance(value, np.ndarray) and value.ndim == 1) or np.isnan(numbers(value)).any():
        raise ValueError("it needs one column with no undefined value")
    return as_factor(value)
