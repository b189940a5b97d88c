"""The softmax over a decision's options, and moments under it.

Several decisions are taken at a time, with their options laid end to end, so that the loops are
long enough to vectorise even with two options.
"""

import math

from numba import uint64

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats._numerics.compiled import compiler
from decisionstats._numerics.elementary import exp

# Sums may be reordered, which lets them vectorise. Indices are unsigned to spare the check for negative ones.
summing = compiler(fastmath={"contract", "reassoc", "nsz"})

NOT_OFFERED = -1e300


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
def centre(column: Floats, p: Floats, decisions: int, options: int) -> None:
    """Overwrite x with x − Σ p·x within each decision."""
    m = uint64(options)
    for decision in range(uint64(decisions)):
        first = decision * m
        mean = 0.0
        for option in range(m):
            mean += p[first + option] * column[first + option]
        for option in range(m):
            column[first + option] -= mean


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
