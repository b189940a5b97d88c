"""The functions that a formula may call, with R's meaning.

Those that learn from the data take `learnt` first: a dict that is filled at the fit and read ever after.
A bad argument raises ValueError, which the caller turns into a FormulaError at the place.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.factors import Factor, as_factor, level_name

MAX_BASIS = 50
CONTRASTS = ("treatment", "sum", "helmert", "poly")

Learnt = dict[str, Any]


def numbers(value: Any) -> Floats:
    """A value for arithmetic."""
    if isinstance(value, Factor | str) or np.asarray(value).dtype.kind not in "fb":
        raise ValueError("it needs numbers, and this is categorical")
    return np.asarray(value, dtype=float)


def _column(value: Any) -> Floats:
    column = numbers(value)
    if column.ndim != 1 or not np.isfinite(column).all():
        raise ValueError("it needs one column of finite numbers")
    return column


def _number(value: Any, name: str) -> float:
    if numbers(value).ndim:
        raise ValueError(f"{name} must be one number")
    return float(value)


def _count(value: Any, name: str, least: int) -> int:
    if _number(value, name) not in range(least, MAX_BASIS + 1):
        raise ValueError(f"{name} must be a whole number from {least} to {MAX_BASIS}")
    return int(value)


def _categories(value: Any) -> Factor:
    if not isinstance(value, Factor) and not (isinstance(value, np.ndarray) and value.ndim == 1):
        raise ValueError("it needs one column")
    return as_factor(value)


def scale(learnt: Learnt, x: Any, center: Any = True, scale: Any = True) -> Floats:
    """(x − mean) / sample SD. Either step may be switched off or given as a number."""
    x = _column(x)
    if not learnt:
        shift = x.mean() if center is True else _number(center, "center")
        if scale is True and (len(x) < 2 or (center is True and np.ptp(x) == 0) or (x == shift).all()):
            raise ValueError("the values do not vary")
        spread = np.sqrt(np.sum((x - shift) ** 2) / (len(x) - 1)) if scale is True else scale
        learnt.update(shift=shift, spread=1.0 if scale is False else _number(spread, "scale"))
    return (x - learnt["shift"]) / learnt["spread"]


def poly(learnt: Learnt, x: Any, degree: Any = 1.0, raw: Any = False) -> Floats:
    """Orthonormal polynomials, by the three-term recurrence b·p[k+1] = (x − a)·p[k] − b'·p[k−1]."""
    x, degree = _column(x), _count(degree, "degree", 1)
    if _number(raw, "raw"):
        return x[:, None] ** np.arange(1, degree + 1)
    if not learnt and degree >= len(np.unique(x)):
        raise ValueError("the degree must be less than the number of distinct values")
    x = x - learnt.setdefault("mean", x.mean())
    basis, norm = [np.zeros_like(x), np.full_like(x, learnt.setdefault("constant", len(x) ** -0.5))], 0.0
    for order in range(degree):
        following = (x - learnt.setdefault(f"a{order}", x @ basis[-1] ** 2)) * basis[-1] - norm * basis[-2]
        norm = learnt.setdefault(f"b{order}", np.linalg.norm(following))
        basis.append(following / norm)
    return np.column_stack(basis[2:])


def _splines(learnt: Learnt, x: Floats, inner_count: int, knots: Any, degree: int) -> Any:
    """All B-splines on the range of x, with inner knots as given or else at quantiles."""
    from scipy.interpolate import BSpline

    if not learnt:
        quantiles = np.linspace(0, 1, inner_count + 2)[1:-1]
        inner = np.quantile(x, quantiles) if knots is None else np.sort(numbers(knots).ravel())
        if len(inner) > MAX_BASIS or np.ptp(x) == 0 or not ((inner > x.min()) & (inner < x.max())).all():
            raise ValueError(f"it needs at most {MAX_BASIS} knots, strictly inside the range; lower df")
        learnt["knots"] = np.concatenate([[x.min()] * (degree + 1), inner, [x.max()] * (degree + 1)])
    return BSpline(learnt["knots"], np.eye(len(learnt["knots"]) - degree - 1), degree)


def bs(learnt: Learnt, x: Any, df: Any = None, knots: Any = None, degree: Any = 3.0) -> Floats:
    """B-splines without the first. Beyond the data, the outer polynomials carry on."""
    x, degree = _column(x), _count(degree, "degree", 1)
    inner_count = 0 if df is None else _count(df, "df", degree) - degree
    return _splines(learnt, x, inner_count, knots, degree)(x)[:, 1:]


def ns(learnt: Learnt, x: Any, df: Any = 1.0, knots: Any = None) -> Floats:
    """Natural cubic splines: no curvature at the ends of the data, and straight lines beyond."""
    x = _column(x)
    splines = _splines(learnt, x, _count(df, "df", 1) - 1, knots, 3)
    ends = learnt["knots"][[0, -1]]
    inside = np.clip(x, *ends)
    basis = splines(inside) + (x - inside)[:, None] * splines(inside, nu=1)
    flat_ended = np.linalg.qr(splines(ends, nu=2)[:, 1:].T, mode="complete")[0][:, 2:]
    return basis[:, 1:] @ flat_ended


def _summary(statistic: Callable[[Floats], Any]) -> Callable[..., float]:
    def learn(learnt: Learnt, x: Any) -> float:
        if not learnt:
            learnt["value"] = statistic(_column(x))
        return learnt["value"]

    return learn


def factor(learnt: Learnt, x: Any, levels: Any = None) -> Factor:
    """Categories, optionally in a given order."""
    categories = _categories(x)
    if levels is None:
        return categories
    if not isinstance(levels, tuple):
        raise ValueError('list the levels, as in levels = c("a", "b")')
    if not learnt:
        wanted = [level_name(level) for level in levels]
        if unlisted := [level for level in categories.levels if level not in wanted]:
            raise ValueError(f"the levels leave out {unlisted[0]!r}")
        learnt["levels"] = tuple(level for level in wanted if level in categories.levels)
    return categories.led_by(learnt["levels"])


def relevel(learnt: Learnt, x: Any, ref: Any) -> Factor:
    """Categories with `ref` as the baseline. As in R, a number is a position among the levels."""
    categories = _categories(x)
    if not learnt:
        is_position = isinstance(ref, float) and ref in range(1, len(categories.levels) + 1)
        learnt["ref"] = categories.levels[int(ref) - 1] if is_position else ref
        if not isinstance(learnt["ref"], str) or learnt["ref"] not in categories.levels:
            raise ValueError(f"ref must be one of {', '.join(map(repr, categories.levels[:20]))}")
    return replace(categories.led_by((learnt["ref"],)), contrast="treatment")


def contrasted(x: Any, contr: Any = None) -> Factor:
    """Categories with chosen contrasts."""
    categories = _categories(x)
    name = categories.contrast if contr is None else str(contr).removeprefix("contr.")
    if name not in CONTRASTS:
        raise ValueError(f"the contrasts are {', '.join('contr.' + known for known in CONTRASTS)}")
    return replace(categories, contrast=name)


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """`yes` where the test holds, else `no`."""
    if isinstance(yes, str) and isinstance(no, str):
        return as_factor(np.where(_column(test), yes, no))
    return np.where(numbers(test), numbers(yes), numbers(no))


def constants(*values: Any) -> tuple[Any, ...]:
    """A list for `knots`, `levels` or `%in%`."""
    if not all(isinstance(value, float | str) for value in values):
        raise ValueError("it takes only numbers and quoted text")
    return values


def _elementwise(function: Callable[[Floats], Floats]) -> Callable[[Any], Floats]:
    return lambda x: function(numbers(x))


LEARNING: dict[str, Callable[..., Any]] = {
    "scale": scale,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "factor": factor,
    "as.factor": factor,
    "relevel": relevel,
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "sd": _summary(lambda x: np.sqrt(x.var() * len(x) / np.float64(len(x) - 1))),
}
PLAIN: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "C": contrasted,
    "c": constants,
    "offset": lambda x: numbers(x),
    "as.numeric": lambda x: numbers(x),
    "cbind": lambda successes, failures: np.column_stack([_column(successes), _column(failures)]),
    "ifelse": ifelse,
    "log": lambda x, base=np.e: np.log(numbers(x)) / np.log(_number(base, "base")),
    "pmin": lambda x, y: np.minimum(numbers(x), numbers(y)),
    "pmax": lambda x, y: np.maximum(numbers(x), numbers(y)),
    "qlogis": _elementwise(lambda p: np.log(p) - np.log1p(-p)),
    "ceiling": _elementwise(np.ceil),
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs", "sign", "sin", "cos", "floor")
    },
}
