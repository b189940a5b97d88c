"""Transforms of numbers that learn from the data: scaling, polynomials, splines and summaries."""

from collections.abc import Callable
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.arguments import MAX_BASIS, Learnt, numbers, one_column, one_number, whole_number
from decisionstats.formula.contrasts import orthonormal_polynomials


def _unit(x: Floats) -> float:
    """A power of two near the largest |x|. Dividing by it is exact, and keeps squares within range."""
    return float(np.ldexp(1.0, np.frexp(np.abs(x).max())[1] - 1))


def _root_mean_square(x: Floats) -> float:
    """√(Σx² / (n − 1))."""
    return _unit(x) * float(np.sqrt(np.sum((x / _unit(x)) ** 2) / np.float64(len(x) - 1)))


def _mean(x: Floats) -> float:
    return _unit(x) * float(np.mean(x / _unit(x)))


def scale(learnt: Learnt, x: Any, center: Any = True, scale: Any = True) -> Floats:
    """(x − mean) / sample SD. Either step may be switched off or given as a number."""
    x = one_column(x)
    if not learnt:
        shift = _mean(x) if center is True else one_number(center, "center")
        if scale is True:
            if len(x) < 2 or (center is True and x.min() == x.max()) or (x == shift).all():
                raise ValueError("the values do not vary")
            spread = _root_mean_square(x - shift)
        else:
            spread = 1.0 if scale is False else one_number(scale, "scale")
        learnt.update(shift=shift, spread=spread)
    return (x - learnt["shift"]) / learnt["spread"]


def poly(learnt: Learnt, x: Any, degree: Any = 1.0, raw: Any = False) -> Floats:
    """Polynomials that are orthonormal on the data, or else the raw powers."""
    x, degree = one_column(x), whole_number(degree, "degree", 1)
    if one_number(raw, "raw"):
        return x[:, None] ** np.arange(1, degree + 1)
    if not learnt and degree >= len(np.unique(x)):
        raise ValueError("the degree must be less than the number of distinct values")
    return orthonormal_polynomials(learnt, x / learnt.setdefault("unit", _unit(x)), degree)


def _quantile_knots(x: Floats, count: int, low: float, high: float) -> Floats:
    """Evenly spaced quantiles. One that falls on an end moves an eighth of the way to the next, as in R."""
    knots = np.quantile(x, np.linspace(0, 1, count + 2)[1:-1])
    if count and (knots == low).all() | (knots == high).all():
        raise ValueError("so many values are equal that every knot falls on one end; give knots = c(…)")
    if (knots == low).any():
        knots[knots == low] += (knots[knots > low].min() - low) / 8
    if (knots == high).any():
        knots[knots == high] -= (high - knots[knots < high].max()) / 8
    return knots


def _splines(learnt: Learnt, x: Floats, n_inner: int, knots: Any, ends: Any, degree: int) -> Any:
    """All B-splines of x / learnt["unit"], with inner knots as given or else at quantiles."""
    from scipy.interpolate import BSpline

    if not learnt:
        unit = _unit(x)
        x = x / unit
        if ends is not None and numbers(ends).shape != (2,):
            raise ValueError("Boundary.knots must be two numbers")
        low, high = (x.min(), x.max()) if ends is None else np.sort(numbers(ends)) / unit
        within = x[(low <= x) & (x <= high)]
        if not (np.isfinite([low, high]).all() and low < high and len(within)):
            raise ValueError("the values do not vary between the boundary knots")
        if knots is None:
            inner = _quantile_knots(within, n_inner, low, high)
        else:
            inner = np.sort(numbers(knots).ravel()) / unit
        if len(inner) > MAX_BASIS or not ((low < inner) & (inner < high)).all():
            raise ValueError(f"it needs at most {MAX_BASIS} knots, strictly inside the range")
        learnt.update(unit=unit, knots=np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)]))
    return BSpline(learnt["knots"], np.eye(len(learnt["knots"]) - degree - 1), degree)


def bs(
    learnt: Learnt,
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3.0,
    *,
    boundary_knots: Any = None,
) -> Floats:
    """B-splines without the first. Beyond the ends, the outer polynomials carry on."""
    x, degree = one_column(x), whole_number(degree, "degree", 1)
    n_inner = 0 if df is None else whole_number(df, "df", degree) - degree
    splines = _splines(learnt, x, n_inner, knots, boundary_knots, degree)
    return splines(x / learnt["unit"])[:, 1:]


def ns(learnt: Learnt, x: Any, df: Any = 1.0, knots: Any = None, *, boundary_knots: Any = None) -> Floats:
    """Natural cubic splines: no curvature at the ends, and straight lines beyond."""
    x = one_column(x)
    splines = _splines(learnt, x, whole_number(df, "df", 1) - 1, knots, boundary_knots, 3)
    x, ends = x / learnt["unit"], learnt["knots"][[0, -1]]
    inside = np.clip(x, *ends)
    basis = splines(inside) + (x - inside)[:, None] * splines(inside, nu=1)
    flat_ended = np.linalg.qr(splines(ends, nu=2)[:, 1:].T, mode="complete")[0][:, 2:]
    return basis[:, 1:] @ flat_ended


def quantile(learnt: Learnt, x: Any, probs: Any = (0.0, 0.25, 0.5, 0.75, 1.0), *, na_rm: Any = True) -> Any:
    """R's default quantiles: one number, or a list for `cut` or `knots`."""
    if not learnt:
        if not isinstance(probs, float | tuple):
            raise ValueError("probs must be a number or a list of them")
        found = np.quantile(one_column(x), numbers(probs))
        learnt["value"] = tuple(found.tolist()) if found.ndim else float(found)
    return learnt["value"]


def _summary(statistic: Callable[[Floats], Any]) -> Callable[..., float]:
    def learn(learnt: Learnt, x: Any, *, na_rm: Any = True) -> float:
        if not learnt:
            learnt["value"] = statistic(one_column(x))
        return learnt["value"]

    return learn


TRANSFORMS: dict[str, Callable[..., Any]] = {
    "scale": scale,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "quantile": quantile,
    "mean": _summary(_mean),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "sd": _summary(lambda x: _root_mean_square(x - _mean(x))),
}
