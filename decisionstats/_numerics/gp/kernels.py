"""The five correlation functions, of the squared scaled distance r², and their derivatives."""

import math

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import fused
from decisionstats._numerics.elementary import exp, log

KERNELS = ("squared_exponential", "exponential", "power_exponential", "matern32", "matern52")
SQUARED_EXPONENTIAL, EXPONENTIAL, POWER_EXPONENTIAL, MATERN32, MATERN52 = range(len(KERNELS))

# Sums of squares start here, not at 0, so that a repeated click needs no special case in 1/r or ln r.
TINY = 1e-40


@fused
def correlate(kernel: int, power: float, r2: Floats, k: Floats) -> None:
    """Fill k with the correlation at each r².

    In the order of KERNELS: exp(−r²/2), exp(−r), exp(−rᵖ), (1 + a)·exp(−a) with a = √3·r, and
    (1 + a + a²/3)·exp(−a) with a = √5·r.
    """
    if kernel == SQUARED_EXPONENTIAL:
        for i in range(len(r2)):
            k[i] = exp(-0.5 * r2[i])
    elif kernel == EXPONENTIAL:
        for i in range(len(r2)):
            k[i] = exp(-math.sqrt(r2[i]))
    elif kernel == POWER_EXPONENTIAL:
        # Three short loops keep the processor busier than one long chain.
        for i in range(len(r2)):
            k[i] = 0.5 * power * log(r2[i])
        for i in range(len(r2)):
            k[i] = exp(k[i])
        for i in range(len(r2)):
            k[i] = exp(-k[i])
    elif kernel == MATERN32:
        for i in range(len(r2)):
            a = math.sqrt(3 * r2[i])
            k[i] = (1 + a) * exp(-a)
    else:
        for i in range(len(r2)):
            a = math.sqrt(5 * r2[i])
            k[i] = (1 + a + a * a * (1 / 3)) * exp(-a)


@fused
def differentiate(kernel: int, power: float, r2: Floats, k: Floats, slope: Floats, by_power: Floats) -> None:
    """Fill `slope` with −2 ∂k/∂r² and, for the kernel that has a power, `by_power` with ∂k/∂p."""
    if kernel == SQUARED_EXPONENTIAL:
        for i in range(len(r2)):
            slope[i] = k[i]
    elif kernel == EXPONENTIAL:
        for i in range(len(r2)):
            slope[i] = k[i] / math.sqrt(r2[i])
    elif kernel == POWER_EXPONENTIAL:
        log_r = by_power
        for i in range(len(r2)):
            log_r[i] = 0.5 * log(r2[i])
        for i in range(len(r2)):
            k_times_r_to_p = k[i] * exp(power * log_r[i])
            slope[i] = power * k_times_r_to_p / r2[i]
            by_power[i] = -k_times_r_to_p * log_r[i]
    elif kernel == MATERN32:
        for i in range(len(r2)):
            slope[i] = 3 * k[i] / (1 + math.sqrt(3 * r2[i]))
    else:
        for i in range(len(r2)):
            a = math.sqrt(5 * r2[i])
            slope[i] = 5 * k[i] * (1 + a) / (3 + 3 * a + a * a)
