"""The functions that a formula may call, with R's meaning.

Those that learn from the data take `learnt` first. R's `include.lowest` is `include_lowest` here.
A bad argument raises ValueError, which the caller turns into a FormulaError at the place.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.arguments import listed, numbers, one_column, one_number, whole_number
from decisionstats.formula.categorical import LEARNT_CATEGORIES, MAX_INTERVALS, PLAIN_CATEGORIES
from decisionstats.formula.factors import as_factor
from decisionstats.formula.transforms import TRANSFORMS


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """`yes` where the test holds, else `no`."""
    if isinstance(yes, str) and isinstance(no, str):
        return replace(as_factor(np.where(one_column(test), yes, no)), is_text=True)
    return np.where(numbers(test), numbers(yes), numbers(no))


def constants(*values: Any) -> tuple[Any, ...]:
    """A list for `knots`, `levels`, `breaks` or `%in%`."""
    if not all(isinstance(value, float | str | bool | tuple) for value in values):
        raise ValueError("it takes only numbers and quoted text")
    return tuple(item for value in values for item in listed(value, "c"))


def sequence(first: Any, to: Any, by: Any = None, length_out: Any = None) -> tuple[float, ...]:
    """A list of evenly spaced numbers, for `seq` and `1:5`."""
    first, to = one_number(first, "from"), one_number(to, "to")
    if length_out is not None:
        return tuple(
            np.linspace(first, to, whole_number(length_out, "length.out", 2, MAX_INTERVALS)).tolist()
        )
    step = np.copysign(1.0, to - first) if by is None else np.float64(one_number(by, "by"))
    steps = (to - first) / step + 1e-10
    if not 0 <= steps <= MAX_INTERVALS:
        raise ValueError(f"it must reach its end in at most {MAX_INTERVALS:,} steps")
    return tuple((first + step * np.arange(int(steps) + 1)).tolist())


def _elementwise(function: Callable[[Floats], Floats]) -> Callable[[Any], Floats]:
    return lambda x: function(numbers(x))


LEARNING = TRANSFORMS | LEARNT_CATEGORIES
PLAIN: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "c": constants,
    "seq": sequence,
    "offset": lambda x: numbers(x),
    "cbind": lambda successes, failures: np.column_stack([one_column(successes), one_column(failures)]),
    "ifelse": ifelse,
    "log": lambda x, base=np.e: np.log(numbers(x)) / np.log(one_number(base, "base")),
    "pmin": lambda x, y: np.minimum(numbers(x), numbers(y)),
    "pmax": lambda x, y: np.maximum(numbers(x), numbers(y)),
    "round": lambda x, digits=0.0: np.round(numbers(x), whole_number(digits, "digits", -15, 15)),
    "qlogis": _elementwise(lambda p: np.log(p) - np.log1p(-p)),
    "ceiling": _elementwise(np.ceil),
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs", "sign", "sin", "cos", "floor")
    },
    **PLAIN_CATEGORIES,
}
