"""Code a two-valued variable as 1 for the event and 0 otherwise, never by the accident of sort order."""

import re
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError, Keyword
from decisionstats.formula.factors import as_factor, level_name
from decisionstats.formula.variables import Value

_PAIRS = (("1", "0"), ("TRUE", "FALSE"), ("Pareto", "Not-Pareto"))


class Binary(NamedTuple):
    """1 where the event happened and 0 elsewhere, with the names of the two values."""

    values: Floats
    event: str
    other: str


def _key(level: str) -> str:
    return re.sub(r"(?<=not)[-_. ]", "", level.strip().casefold())


def code_binary(value: Value, name: str, event: object = None) -> Binary:
    """0/1, booleans and "Pareto"/"Not-Pareto" have a known event; any other pair needs `event`.

    >>> code_binary(np.array([0.0, 1.0]), "pareto")
    Binary(values=array([0., 1.]), event='Pareto', other='Not-Pareto')
    """
    if isinstance(value, np.ndarray) and value.ndim > 1:
        raise DataError(f"{name} must be one column with two values.")
    factor = as_factor(value)
    keys = [_key(level) for level in factor.levels]
    shown = ", ".join(map(repr, factor.levels[:4])) + (", …" if len(keys) > 4 else "")
    for pair in _PAIRS:
        if set(keys) <= set(map(_key, pair)):
            happened = np.array([key == _key(pair[0]) for key in keys], dtype=float)[factor.codes]
            yes, no = _PAIRS[-1] if name in ("pareto", "pareto_cell") else pair
            synonyms = [pair, *_PAIRS[:2], (yes, no)]
            if event is None or _key(level_name(event)) in (_key(names[0]) for names in synonyms):
                return Binary(happened, yes, no)
            if _key(level_name(event)) in (_key(names[1]) for names in synonyms):
                return Binary(1 - happened, no, yes)
    if len(keys) > 2:
        raise DataError(f"{name} must have two values, but has {len(keys):,}: {shown}.")
    if event is None:
        raise DataError(
            f"{name} has the values {shown}; say which is the event, as in ",
            Keyword("event", factor.levels[-1]),
            ".",
        )
    chosen = level_name(event)
    if chosen not in factor.levels:
        raise DataError(Keyword("event", event), f" is not among the values of {name}: {shown}.")
    other = next((level for level in factor.levels if level != chosen), f"not {chosen}")
    return Binary((factor.codes == factor.levels.index(chosen)).astype(float), chosen, other)
