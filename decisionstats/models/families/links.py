"""The distributions behind the links for probabilities: P(event) = F(η)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats

Elementwise = Callable[[Floats], Floats]

# Under cloglog a non-event has the probability exp(−3,000,000) here; beyond, rounding ruins the curvature.
_CERTAIN = 15

# expit(η) = Σ weight · Φ(scale · η) to within 3e-9 (Monahan and Stefanski 1992).
_MIXTURE = (
    (0.003246343272134, 1.365340806296348),
    (0.051517477033972, 1.059523971016916),
    (0.195077912673858, 0.830791313765644),
    (0.315569823632818, 0.650732166639391),
    (0.274149576158423, 0.508135425366489),
    (0.131076880695470, 0.396313345166341),
    (0.027912418727972, 0.308904252267995),
    (0.001449567805354, 0.238212616409306),
)


class Latent(NamedTuple):
    """A distribution F with a log-concave density f."""

    quantile: Elementwise
    cdf: Elementwise
    log_cdf: Elementwise
    log_survival: Elementwise
    log_density: Elementwise
    log_density_slope: Elementwise  # f'/f
    variance: float
    normal_mixture: tuple[tuple[float, float], ...] = ()  # F = Σ weight · Φ(scale · η)

    def density(self, eta: Floats) -> Floats:
        """f(η)."""
        return np.exp(self.log_density(eta))

    def mean_cdf(self, eta: Floats, variance: Floats | float) -> Floats:
        """F averaged over normal noise of this variance in η."""
        if not (np.any(variance) and self.normal_mixture):
            return _over_noise(self.cdf, eta, variance)
        total = np.zeros(())
        for weight, scale in self.normal_mixture:
            total = total + weight * special.ndtr(eta / np.sqrt(scale**-2 + variance))
        return total

    def mean_density(self, eta: Floats, variance: Floats | float) -> Floats:
        """The derivative of `mean_cdf` in η."""
        if not (np.any(variance) and self.normal_mixture):
            return _over_noise(self.density, eta, variance)
        total = np.zeros(())
        for weight, scale in self.normal_mixture:
            spread = 2 * (scale**-2 + variance)
            total = total + weight * np.exp(-(eta**2) / spread) / np.sqrt(np.pi * spread)
        return total


def _over_noise(curve: Elementwise, eta: Floats, variance: Floats | float) -> Floats:
    """The mean over normal noise by the trapezoid rule, which at this spacing is good to 1e-9."""
    if not np.any(variance):
        return curve(eta)
    sd = np.sqrt(variance)
    nodes = np.linspace(-6.5, 6.5, int(32 * np.clip(np.max(sd), 0.6, 30)))
    weights = special.softmax(-(nodes**2) / 2)
    total = np.zeros(())
    for node, weight in zip(nodes, weights, strict=True):
        total = total + weight * curve(eta + sd * node)
    return total


def _cumulative_hazard(eta: Floats) -> Floats:
    """The cumulative hazard e^η, continued by its tangent beyond `_CERTAIN`."""
    return np.exp(np.minimum(eta, _CERTAIN)) * np.maximum(1 + eta - _CERTAIN, 1)


def _gumbel_log_cdf(eta: Floats) -> Floats:
    """ln(1 − exp(−e^η)), accurate in both tails."""
    hazard = _cumulative_hazard(np.maximum(eta, -40))
    low = np.log(-np.expm1(-hazard)) + np.minimum(eta + 40, 0)
    return np.where(eta < 0, low, np.log1p(-np.exp(-np.maximum(hazard, 1))))


def _logistic_log_cdf(eta: Floats) -> Floats:
    """Three times as fast as SciPy's `log_expit`."""
    return np.minimum(eta, 0) - np.log1p(np.exp(-np.minimum(abs(eta), 700)))


LATENTS = {
    "logit": Latent(
        quantile=special.logit,
        cdf=special.expit,
        log_cdf=_logistic_log_cdf,
        log_survival=lambda eta: _logistic_log_cdf(-eta),
        log_density=lambda eta: 2 * _logistic_log_cdf(abs(eta)) - abs(eta),
        log_density_slope=lambda eta: -np.tanh(eta / 2),
        variance=np.pi**2 / 3,
        normal_mixture=_MIXTURE,
    ),
    "probit": Latent(
        quantile=special.ndtri,
        cdf=special.ndtr,
        log_cdf=special.log_ndtr,
        log_survival=lambda eta: special.log_ndtr(-eta),
        log_density=lambda eta: -(eta**2 + np.log(2 * np.pi)) / 2,
        log_density_slope=np.negative,
        variance=1.0,
        normal_mixture=((1.0, 1.0),),
    ),
    "cloglog": Latent(
        quantile=lambda p: np.log(-np.log1p(-p)),
        cdf=lambda eta: -np.expm1(-_cumulative_hazard(eta)),
        log_cdf=_gumbel_log_cdf,
        log_survival=lambda eta: -_cumulative_hazard(eta),
        log_density=lambda eta: np.minimum(eta, _CERTAIN) - _cumulative_hazard(eta),
        log_density_slope=lambda eta: np.where(
            eta < _CERTAIN, 1 - _cumulative_hazard(eta), -np.exp(_CERTAIN)
        ),
        variance=np.pi**2 / 6,
    ),
}
