"""Exact draws from the Pólya-Gamma distribution PG(1, η), by Devroye's alternating series.

4·PG(1, 2z) has a density proportional to exp(−z²x/2) Σ (−1)ⁿ aₙ(x), where aₙ has one form left of
x = 0.64 and another right of it (Polson, Scott and Windle 2013). The usual sampler picks a side by two
normal CDFs. This one proposes from slightly larger envelopes whose masses need none.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.compiled import compiled, compiler

SPLIT = 0.64
_LEVY_MASS = 2 * math.erfc(1 / math.sqrt(2 * SPLIT))  # ∫ a₀ over the left side
_LEVY_BELOW = -math.log(_LEVY_MASS / 2)  # the z beyond which the inverse Gaussian is the tighter envelope
_SURELY_ACCEPTED = 1 - 3 * math.exp(-4 / SPLIT)  # 1 − a₁/a₀ at its least


@compiled
def _series_accepts(x: float, uniform: float) -> bool:
    """Whether uniform < Σ (−1)ⁿ aₙ/a₀, whose partial sums lie above and below it by turns."""
    decay = 2 / x if x <= SPLIT else math.pi**2 * x / 2
    total, n = 1.0, 1
    while True:
        total -= (2 * n + 1) * math.exp(-n * (n + 1) * decay)
        if uniform <= total:
            return True
        total += (2 * n + 3) * math.exp(-(n + 1) * (n + 2) * decay)
        if uniform > total:
            return False
        n += 2


@compiler(forceinline=True)
def _levy_proposal(z: float, rng: np.random.Generator) -> float:
    """x = 1/N² for a normal N beyond 1/√SPLIT, kept with probability exp(−z²x/2); infinite if not kept."""
    excess = rng.standard_exponential()
    while excess * excess * SPLIT > 2 * rng.standard_exponential():
        excess = rng.standard_exponential()
    x = SPLIT / (1 + SPLIT * excess) ** 2
    return np.inf if rng.standard_exponential() < z * z * x / 2 else x


@compiler(forceinline=True)
def _inverse_gaussian(z: float, rng: np.random.Generator) -> float:
    """A draw with mean 1/z and shape 1, as one of Michael, Schucany and Haas's two roots."""
    half = rng.standard_normal() ** 2 / (2 * z)
    root = 1 + half + math.sqrt(half * (half + 2))
    return root / z if rng.random() * (1 + root) < 1 else 1 / (root * z)


@compiled
def draw_polya_gamma(tilts: Floats, rng: np.random.Generator) -> Floats:
    """One draw from PG(1, η) for each η; NaN where η is not finite.

    With z = |η|/2, propose x from exp(−z²x/2)·a₀(x), and accept x/4 with probability Σ (−1)ⁿ aₙ(x)/a₀(x).
    """
    draws = np.full(len(tilts), np.nan)
    for i in range(len(tilts)):
        z = abs(tilts[i]) / 2
        rate = math.pi**2 / 8 + z * z / 2  # of the exponential envelope on the right
        if not rate < np.inf:
            continue
        # The two envelopes' masses, up to a shared factor that keeps them from underflowing.
        uses_levy = z < _LEVY_BELOW
        left_mass = _LEVY_MASS if uses_levy else 2.0
        right_mass = math.pi / 2 * math.exp((0.0 if uses_levy else z) - rate * SPLIT) / rate
        while True:
            if rng.random() * (left_mass + right_mass) < right_mass:
                x = SPLIT + rng.standard_exponential() / rate
            else:
                x = _levy_proposal(z, rng) if uses_levy else _inverse_gaussian(z, rng)
                if x > SPLIT:
                    continue
            uniform = rng.random()
            if uniform < _SURELY_ACCEPTED or _series_accepts(x, uniform):
                draws[i] = x / 4
                break
    return draws
