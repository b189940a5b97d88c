"""The functions that make, reorder and code categories, with R's meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.arguments import (
    Learnt,
    categories,
    listed,
    numbers,
    one_column,
    one_number,
    whole_number,
)
from decisionstats.formula.contrasts import SCHEMES, Contrast
from decisionstats.formula.factors import MAX_LEVELS, Factor, level_name

MAX_INTERVALS = 1_000
MAX_DUMMIES = 50
_INFINITIES = {-np.inf: "-Inf", np.inf: " Inf"}  # R writes the space


@dataclass(frozen=True)
class ContrastCall:
    """Such as contr.sum(3) within C(). The number of levels is taken from the data."""

    scheme: str
    base: Any


def _level_names(given: Any, name: str) -> tuple[str, ...]:
    return tuple(level_name(level) for level in listed(given, name))


def _among(factor: Factor, levels: tuple[str, ...], problem: str) -> Factor:
    """The same values with exactly these levels."""
    moved = factor.without_unused().led_by(levels)
    if unlisted := moved.levels[len(levels) :]:
        raise ValueError(f"{problem} {unlisted[0]!r}")
    return moved


def _level(factor: Factor, given: Any, name: str) -> str:
    """A level by its name or, as in R, by its position."""
    if isinstance(given, float) and given in range(1, len(factor.levels) + 1):
        return factor.levels[int(given) - 1]
    if not isinstance(given, str) or level_name(given) not in factor.levels:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, factor.levels[:20]))}")
    return level_name(given)


def _ordering(is_ordered: Any) -> Contrast:
    return Contrast("poly" if one_number(is_ordered, "ordered") else "treatment")


def factor(learnt: Learnt, x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = None) -> Factor:
    """Categories, optionally in a given order and under new names. Levels with one label are merged."""
    found = categories(x).without_unused()
    if not learnt:
        known = found.levels if levels is None else _level_names(levels, "levels")
        if len(set(known)) < len(known):
            raise ValueError("a level is listed twice")
        learnt["levels"] = known
    known = learnt["levels"]
    if levels is None and labels is None:
        found = found.led_by(known)
    else:
        found = _among(found, known, "the levels leave out")
    names = found.levels if labels is None else _level_names(labels, "labels")
    if len(names) == 1 < len(found.levels):
        names = tuple(f"{names[0]}{place + 1}" for place in range(len(known)))
    if len(names) != len(found.levels):
        raise ValueError(f"it has {len(names)} labels for {len(known)} levels")
    return Factor(found.codes, names, _ordering(found.is_ordered if ordered is None else ordered)).led_by(())


def ordered(learnt: Learnt, x: Any, levels: Any = None, labels: Any = None) -> Factor:
    """Categories whose order means something. They get polynomial contrasts."""
    return factor(learnt, x, levels, labels, ordered=True)


def relevel(learnt: Learnt, x: Any, ref: Any) -> Factor:
    """Categories with `ref` as the baseline."""
    found = categories(x)
    if not learnt:
        learnt["ref"] = _level(found, ref, "ref")
    return replace(found.led_by((learnt["ref"],)), contrast=Contrast(), is_text=False)


def contrasted(
    learnt: Learnt, x: Any, contr: Any = None, how_many: Any = None, *, base: Any = None
) -> Factor:
    """Categories with chosen contrasts."""
    found = categories(x)
    if not learnt:
        scheme = found.contrast.scheme
        if isinstance(contr, ContrastCall):
            contr, base = contr.scheme, contr.base if base is None else base
        if contr is not None:
            scheme = contr.removeprefix("contr.") if isinstance(contr, str) else ""
        if scheme not in SCHEMES:
            raise ValueError(f"the contrasts are {', '.join('contr.' + known for known in SCHEMES)}")
        if base is not None and scheme != "treatment":
            raise ValueError("only contr.treatment has a base")
        learnt["contrast"] = Contrast(
            scheme,
            None if base is None else _level(found, base, "base"),
            None if how_many is None else whole_number(how_many, "how.many", 1),
        )
    return replace(found, contrast=learnt["contrast"], is_text=False)


def _equal_intervals(x: Floats, count: int) -> Floats:
    """Breaks that divide the range evenly, with the outer two moved out by a thousandth of it."""
    if x.min() == x.max():
        raise ValueError("the values do not vary")
    breaks = np.linspace(x.min(), x.max(), count + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    return breaks


def _interval_names(breaks: Floats, is_right: bool, is_closed: bool, least_digits: int) -> tuple[str, ...]:
    """Such as "(0,5]", with as many digits as tell the breaks apart."""
    for digits in range(least_digits, 18):
        ends = [_INFINITIES.get(end, f"{end + 0.0:.{digits}g}") for end in breaks]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if is_right else f"[{low},{high})" for low, high in pairwise(ends)]
    if is_closed:
        outer = 0 if is_right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return tuple(names)


def cut(
    learnt: Learnt,
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3.0,
    ordered_result: Any = False,
) -> Factor | Floats:
    """The interval that holds each value. `breaks` is a list, or a number of equal intervals."""
    x = one_column(x)
    is_right, is_closed = bool(one_number(right, "right")), bool(one_number(include_lowest, "include.lowest"))
    if not learnt:
        if isinstance(breaks, tuple):
            edges = np.sort(numbers(breaks))
        else:
            edges = _equal_intervals(x, whole_number(breaks, "breaks", 2, MAX_INTERVALS))
        if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
            raise ValueError("it needs two or more breaks, all different")
        learnt["breaks"] = edges
    edges = learnt["breaks"]
    names = _interval_names(edges, is_right, is_closed, whole_number(dig_lab, "dig.lab", 1, 17))
    codes = np.searchsorted(edges, x, side="left" if is_right else "right") - 1
    if is_closed:
        codes[x == edges[0]], codes[x == edges[-1]] = 0, len(names) - 1
    if (outside := x[(codes < 0) | (codes >= len(names))]).size:
        remedy = (
            "add include.lowest = TRUE" if outside[0] in edges else "widen the breaks, as with -Inf or Inf"
        )
        raise ValueError(f"{outside[0]:g} lies in none of {names[0]} to {names[-1]}; {remedy}")
    if labels is False:
        return codes.astype(float) + 1
    if labels is not None and len(names := _level_names(labels, "labels")) != len(edges) - 1:
        raise ValueError(f"it has {len(names)} labels for {len(edges) - 1} intervals")
    return Factor(codes, names, _ordering(ordered_result)).led_by(())


def dummy(learnt: Learnt, x: Any, levelstokeep: Any = None) -> Floats:
    """lme4's 0/1 columns for some levels, by default all but the first."""
    found = categories(x)
    if not learnt:
        kept = found.levels[1:] if levelstokeep is None else _level_names(levelstokeep, "levelsToKeep")
        if not 0 < len(kept) <= MAX_DUMMIES or not set(kept) <= set(found.levels):
            shown = ", ".join(map(repr, found.levels[:20]))
            raise ValueError(f"it needs 1 to {MAX_DUMMIES} levels to keep, from among {shown}")
        learnt.update(levels=found.levels, suffixes=kept)
    labels = _among(found, learnt["levels"], "the model was not fitted to the level").labels()
    return np.column_stack([labels == level for level in learnt["suffixes"]]).astype(float)


def interaction(x: Any, *others: Any, drop: Any = False, sep: Any = ".", lex_order: Any = False) -> Factor:
    """One level for each combination, such as "a.k". By default the first variable changes fastest."""
    if not isinstance(sep, str):
        raise ValueError("sep must be quoted text")
    order: Any = "C" if one_number(lex_order, "lex.order") else "F"
    joint = replace(categories(x), contrast=Contrast(), is_text=False)
    for other in map(categories, others):
        shape = len(joint.levels), len(other.levels)
        codes = np.ravel_multi_index((joint.codes, other.codes), shape, order=order)
        if one_number(drop, "drop"):
            cells, codes = np.unique(codes, return_inverse=True)
        else:
            cells = np.arange(min(shape[0] * shape[1], MAX_LEVELS + 1))
        if len(cells) > MAX_LEVELS:
            raise ValueError(f"it has over {MAX_LEVELS:,} levels; drop = TRUE keeps only those that occur")
        places = zip(*np.unravel_index(cells, shape, order=order), strict=True)
        joint = Factor(codes, tuple(joint.levels[a] + sep + other.levels[b] for a, b in places))
        if len(set(joint.levels)) < len(joint.levels):
            raise ValueError('two combinations get one name; choose another separator, as in sep = "_"')
    return joint


def as_numeric(learnt: Learnt, x: Any) -> Floats:
    """As in R: a factor gives each level's position from 1, and text the number that it spells."""
    if not isinstance(x, Factor):
        return numbers(x)
    if not learnt.setdefault("is_text", x.is_text):
        levels = learnt.setdefault("levels", x.levels)
        return _among(x, levels, "the model was not fitted to the level").codes.astype(float) + 1
    try:
        return np.array([float(level) for level in x.levels])[x.codes]
    except ValueError:
        raise ValueError("this text is not numbers; as.numeric(factor(…)) numbers its levels") from None


def _contrast_call(scheme: str) -> Callable[..., ContrastCall]:
    return lambda n, base=None: ContrastCall(scheme, base)


LEARNT_CATEGORIES: dict[str, Callable[..., Any]] = {
    "factor": factor,
    "ordered": ordered,
    "as.ordered": ordered,
    "relevel": relevel,
    "C": contrasted,
    "cut": cut,
    "dummy": dummy,
    "as.numeric": as_numeric,
    "as.integer": lambda learnt, x: np.trunc(as_numeric(learnt, x)),
}
PLAIN_CATEGORIES: dict[str, Callable[..., Any]] = {
    "interaction": interaction,
    "as.factor": lambda x: replace(categories(x), is_text=False),
    "as.character": lambda x: replace(categories(x).without_unused(), contrast=Contrast(), is_text=True),
    **{f"contr.{scheme}": _contrast_call(scheme) for scheme in SCHEMES},
}
