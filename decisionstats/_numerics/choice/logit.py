"""The conditional logit with a lapse: P(option) = (1 − ε) · softmax(u) + ε/m, over the m offered options.

Columns are (term, decision, option). Several decisions are taken at a time, and their options laid
end to end, so that the loops are long enough to vectorise even with two options.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.choice.newton import find_peaks
from decisionstats._numerics.compiled import compiler
from decisionstats._numerics.elementary import exp

# Sums may be reordered, which lets them vectorise. Indices are unsigned to spare the check for negative ones.
summing = compiler(fastmath={"contract", "reassoc", "nsz"})

# The options taken at a time: their columns stay in the processor's cache.
BLOCK = 512
NOT_OFFERED = -1e300


class LogitFit(NamedTuple):
    """`probabilities` is (decision, option)."""

    weights: Floats
    probabilities: Floats
    loglik: float
    converged: bool


@summing
def softmax(utility: Floats, offered: Bools, chosen: Ints, options: int, p: Floats, log_p: Floats) -> None:
    """p = eᵘ / Σeᵘ over each decision's offered options, and its logarithm for the chosen one.

    `utility`, `offered` and `p` hold the decisions end to end.
    """
    m = uint64(options)
    for decision in range(uint64(len(chosen))):
        first = decision * m
        for option in range(m):
            p[first + option] = utility[first + option] if offered[first + option] else NOT_OFFERED
        # Four running maxima, because the compiler will not vectorise one.
        a = b = c = d = NOT_OFFERED
        whole = m - m % uint64(4)
        for option in range(first, first + whole, uint64(4)):
            at = uint64(option)
            a, b = max(a, p[at]), max(b, p[at + uint64(1)])
            c, d = max(c, p[at + uint64(2)]), max(d, p[at + uint64(3)])
        for option in range(whole, m):
            a = max(a, p[first + option])
        top = max(max(a, b), max(c, d))
        for option in range(m):
            p[first + option] -= top
        log_p[decision] = p[first + uint64(chosen[decision])]
    _exponentiate(p, offered, len(chosen) * options)
    for decision in range(uint64(len(chosen))):
        first = decision * m
        total = 0.0
        for option in range(m):
            total += p[first + option]
        reciprocal = 1 / total
        for option in range(m):
            p[first + option] *= reciprocal
        log_p[decision] -= math.log(total)


@compiler(fastmath={"contract"})
def _exponentiate(p: Floats, offered: Bools, count: int) -> None:
    for row in range(count):
        power = exp(p[row])
        p[row] = power if offered[row] else 0.0


@summing
def centre(column: Floats, p: Floats, decisions: int, options: int, out: Floats) -> None:
    """x − Σ p·x within each decision."""
    m = uint64(options)
    for decision in range(uint64(decisions)):
        first = decision * m
        mean = 0.0
        for option in range(m):
            mean += p[first + option] * column[first + option]
        for option in range(m):
            out[first + option] = column[first + option] - mean


@summing
def add_products(centred: Floats, terms: int, weight: Floats, count: int, information: Floats) -> None:
    """Add Σ weight·xᵢ·xⱼ, over the first `count` options, to the lower triangle of `information`."""
    last = terms - 1
    # Two rows by four columns at a time share their loads, which doubles the speed.
    for i in range(0, terms, 2):
        x0, x1 = centred[i], centred[min(i + 1, last)]
        for j in range(0, min(i + 2, terms), 4):
            y0, y1 = centred[j], centred[min(j + 1, last)]
            y2, y3 = centred[min(j + 2, last)], centred[min(j + 3, last)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
            for row in range(count):
                a, b = weight[row] * x0[row], weight[row] * x1[row]
                s00, s01, s02, s03 = (
                    s00 + a * y0[row],
                    s01 + a * y1[row],
                    s02 + a * y2[row],
                    s03 + a * y3[row],
                )
                s10, s11, s12, s13 = (
                    s10 + b * y0[row],
                    s11 + b * y1[row],
                    s12 + b * y2[row],
                    s13 + b * y3[row],
                )
            upper, lower = (s00, s01, s02, s03), (s10, s11, s12, s13)
            for offset in range(4):
                if j + offset <= i:
                    information[i, j + offset] += upper[offset]
                if j + offset <= i + 1 <= last:
                    information[i + 1, j + offset] += lower[offset]


@summing
def _derivatives(
    columns: Floats, chosen: Ints, offered: Bools, options: int, weights: Floats, p: Floats
) -> tuple[float, Floats, Floats]:
    """ℓ = Σ ln p(chosen), ∇ℓ = Σ (x(chosen) − x̄) and −∇²ℓ = Σ Cov(x), with no lapse. Fills p."""
    terms, at_a_time = len(weights), max(BLOCK // options, 1)
    centred, utility = np.empty((terms, at_a_time * options)), np.empty(at_a_time * options)
    log_p = np.empty(at_a_time)
    loglik, gradient, information = 0.0, np.zeros(terms), np.zeros((terms, terms))
    for first in range(0, len(chosen), at_a_time):
        decisions = min(at_a_time, len(chosen) - first)
        start, count = first * options, decisions * options
        own_p = p[start : start + count]
        for row in range(count):
            utility[row] = 0.0
        for term in range(terms):
            column, weight = columns[term, start : start + count], weights[term]
            for row in range(count):
                utility[row] += weight * column[row]
        softmax(
            utility, offered[start : start + count], chosen[first : first + decisions], options, own_p, log_p
        )
        for term in range(terms):
            centre(columns[term, start : start + count], own_p, decisions, options, centred[term])
        add_products(centred, terms, own_p, count, information)
        for decision in range(decisions):
            loglik += log_p[decision]
            for term in range(terms):
                gradient[term] += centred[term, decision * options + chosen[first + decision]]
    for i in range(terms):
        for j in range(i):
            information[j, i] = information[i, j]
    return loglik, gradient, information


def fit_logit(
    columns: Floats,
    chosen: Ints,
    offered: Bools | None,
    prior_sd: float,
    start: Floats,
    tolerance: float = 1e-10,
) -> LogitFit:
    """The peak of a conditional logit with no lapse, under independent normal priors with mean 0.

    `columns` is (term, decision, option) and finite, even where an option is not `offered`
    (decision, option). It is not copied if it is C-contiguous.
    """
    terms, decisions, options = columns.shape
    flat = np.ascontiguousarray(columns, dtype=float).reshape(terms, decisions * options)
    is_offered = (
        np.ones(decisions * options, bool) if offered is None else np.ascontiguousarray(offered).ravel()
    )
    chosen, p = np.ascontiguousarray(chosen, dtype=np.int64), np.empty(decisions * options)
    latest = np.full(terms, np.nan)

    def evaluate(_: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        latest[:] = weights[0]
        loglik, gradient, information = _derivatives(flat, chosen, is_offered, options, latest, p)
        return np.array([loglik]), gradient[None], information[None]

    peak = find_peaks(
        evaluate, np.asarray(start)[None], np.zeros(terms), np.eye(terms) / prior_sd**2, tolerance
    )
    if not np.array_equal(latest, peak.parameters[0]):
        evaluate(np.zeros(1, np.int64), peak.parameters)
    return LogitFit(
        peak.parameters[0], p.reshape(decisions, options), float(peak.loglik[0]), bool(peak.converged[0])
    )
