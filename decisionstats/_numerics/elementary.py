"""exp and log as plain arithmetic.

A loop that calls the C library's versions runs one number at a time. With these it compiles to
vector instructions and is several times faster, at a relative error of about 1e-14.
"""

import math

import numpy as np

from decisionstats._numerics.compiled import compiler

LN2 = math.log(2)
# Adding 2⁵² to a whole number moves it to the low bits of the float.
LOW_BITS = 2.0**52
EXPONENT_BIAS = 1023
SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

_inlined = compiler(fastmath={"contract"}, forceinline=True)


@_inlined
def exp(x: float) -> float:
    """eˣ = 2ᵏ·eʳ with |r| ≤ ln(2)/2, for x < 709. It stays at e⁻¹⁰⁰ below −100, clear of slow subnormals."""
    x = x if x > -100.0 else -100.0
    k = np.rint(x * (1 / LN2))
    r = x - k * LN2
    # Σ rⁿ/n! up to n = 11, by Horner's rule
    series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * series)))
    two_to_k = np.int64(np.float64(k + (LOW_BITS + EXPONENT_BIAS)).view(np.int64) << 52).view(np.float64)
    return series * two_to_k


@_inlined
def log(x: float) -> float:
    """ln x = k·ln 2 + 2·atanh((m − 1)/(m + 1)) with x = 2ᵏ·m and √½ ≤ m < √2, for a positive normal x."""
    bits = np.float64(x).view(np.int64)
    k = (bits - SQRT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    # 2·atanh(s)/s = Σ 2·s²ⁿ/(2n + 1) up to n = 8
    s2 = s * s
    series = 2 / 9 + s2 * (2 / 11 + s2 * (2 / 13 + s2 * (2 / 15 + s2 * (2 / 17))))
    series = 2 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7 + s2 * series)))
    return np.int32(k) * LN2 + s * series
