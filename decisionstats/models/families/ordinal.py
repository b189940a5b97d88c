"""Ordered categories, as in R's `clm` and `polr`: P(y ≤ k) = F(c_k − η).

The model keeps its intercept and the thresholds c are centred on 0, so η is the latent scale on which
emmeans reports means. R's thresholds are c less the intercept.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats.models.families.distributions import Family
from decisionstats.models.families.links import LATENTS

_FAR = 1e8  # stands for the infinite thresholds beyond the first and last category


class Intervals(NamedTuple):
    """ℓ = ln(F(a) − F(b)) between an upper limit a and a lower limit b, with its derivatives.

    For changes da and db, −d²ℓ = upper_curvature·da² + lower_curvature·db² + gap_curvature·(da − db)².
    """

    terms: Floats
    upper_slope: Floats
    lower_slope: Floats
    upper_curvature: Floats
    lower_curvature: Floats
    gap_curvature: Floats


@dataclass(frozen=True)
class Ordinal(Family):
    """A cumulative link model. The response holds the `scores` of its categories.

    Attributes
    ----------
    levels : tuple of str
        The categories in order.
    scores : tuple of float
        Their own values if they are numbers, and otherwise 1, 2, 3 and so on.
    thresholds : tuple of float
        The cuts between them, centred on 0.
    """

    levels: tuple[str, ...]
    scores: tuple[float, ...]
    thresholds: tuple[float, ...] = field(default=(), compare=False)

    @property
    def shape(self) -> Floats:
        """The logarithms of the gaps between thresholds."""
        return np.log(np.diff(self.thresholds))

    @property
    def from_gaps(self) -> Floats:
        """The matrix that turns gaps into centred thresholds."""
        sums = np.tri(len(self.levels) - 1, len(self.levels) - 2, -1)
        return sums - sums.mean(axis=0)

    def with_shape(self, shape: Floats) -> "Ordinal":
        """The same family with these log gaps."""
        return replace(self, thresholds=tuple(self.from_gaps @ np.exp(shape)))

    def codes(self, y: Floats) -> Ints:
        """Each row's category, counted from 0."""
        return np.searchsorted(self.scores, y)

    def observed_cuts(self, y: Floats, weights: Floats) -> Floats:
        """R's thresholds for a model without predictors."""
        shares = np.cumsum(np.bincount(self.codes(y), weights))[:-1] / weights.sum()
        return LATENTS[self.link].quantile(shares)

    def start(self, y: Floats, weights: Floats) -> float:
        """The η of a model without predictors."""
        return float(-self.observed_cuts(y, weights).mean())

    def probabilities(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """Each category's probability, along a new last axis."""
        below = [LATENTS[self.link].mean_cdf(cut - eta, variance) for cut in self.thresholds]
        return np.diff(np.stack(below, axis=-1), prepend=0, append=1)

    def mean(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The expected score."""
        return self.probabilities(eta, variance) @ np.array(self.scores)

    def slope(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The derivative of `mean` in η."""
        return -self._threshold_slopes(eta, variance).sum(axis=-1)

    def shape_slopes(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The derivatives of `mean` in `shape`, along a new last axis."""
        return self._threshold_slopes(eta, variance) @ self.from_gaps * np.diff(self.thresholds)

    def _threshold_slopes(self, eta: Floats, variance: Floats | float) -> Floats:
        densities = [LATENTS[self.link].mean_density(cut - eta, variance) for cut in self.thresholds]
        return -np.stack(densities, axis=-1) * np.diff(self.scores)

    def to_link(self, mean: Floats) -> Floats:
        """η for an expected score, by bisection."""
        eta, step = np.zeros_like(mean, dtype=float), self.thresholds[-1] + 40
        for _ in range(50):
            step /= 2
            eta = eta + step * np.sign(mean - self.mean(eta))
        return eta

    def intervals(self, upper: Floats, lower: Floats, weights: Floats) -> Intervals:
        """The log-likelihood of latent values between these limits."""
        latent = LATENTS[self.link]
        larger, smaller = latent.log_cdf(upper), latent.log_cdf(lower)
        is_high = smaller > -1e-100  # F is about to round to 1, so take 1 − F
        larger[is_high], smaller[is_high] = (
            latent.log_survival(lower[is_high]),
            latent.log_survival(upper[is_high]),
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = larger + np.log(-np.expm1(smaller - larger))
            top, bottom = (np.exp(latent.log_density(limit) - terms) for limit in (upper, lower))
            return Intervals(
                weights * terms,
                weights * top,
                -weights * bottom,
                weights * top * (top - bottom - latent.log_density_slope(upper)),
                weights * bottom * (bottom - top + latent.log_density_slope(lower)),
                weights * top * bottom,
            )

    def derivatives(
        self, y: Floats, weights: Floats, eta: Floats, dispersion: float
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood ℓ, its slope ℓ' and its curvature −ℓ'' in η."""
        cuts, codes = np.array([-_FAR, *self.thresholds, _FAR]), self.codes(y)
        found = self.intervals(cuts[codes + 1] - eta, cuts[codes] - eta, weights)
        slopes = -found.upper_slope - found.lower_slope
        return found.terms, slopes, found.upper_curvature + found.lower_curvature

    def deviance(self, y: Floats, weights: Floats, eta: Floats) -> float:
        """−2ℓ."""
        return float(-2 * self.derivatives(y, weights, eta, 1.0)[0].sum())

    def unbounded_sides(self, y: Floats) -> Floats:
        """+1 for the last category, −1 for the first and 0 for the others."""
        return np.select([y == self.scores[-1], y == self.scores[0]], [1.0, -1.0])


class Limits:
    """An ordinal model as a linear one in the coefficients and the gaps between thresholds.

    Each row of the data gives up to three rows of `x`: its upper limit, its lower limit, and the gap
    between them. The information is then X'WX with a diagonal W, as for any other family.
    """

    def __init__(self, family: Ordinal, y: Floats, weights: Floats, fixed: Floats, offset: Floats) -> None:
        self.family, self.weights = family, weights
        codes, cuts, width = family.codes(y), family.from_gaps, fixed.shape[1]
        self.capped, self.floored = np.flatnonzero(codes < len(cuts)), np.flatnonzero(codes > 0)
        self.inner = np.flatnonzero((codes > 0) & (codes < len(cuts)))
        self.rows = np.concatenate([self.capped, self.floored, self.inner])
        gaps = np.eye(cuts.shape[1])
        self.x = np.block(
            [
                [-fixed[self.capped], cuts[codes[self.capped]]],
                [-fixed[self.floored], cuts[codes[self.floored] - 1]],
                [np.zeros((len(self.inner), width)), gaps[codes[self.inner] - 1]],
            ]
        )
        # The likelihood rises for ever with an upper limit, and as a lower one falls.
        self.sides = np.repeat([1.0, -1.0, 0.0], [len(self.capped), len(self.floored), len(self.inner)])
        self.offset = np.where(self.sides == 0, 0.0, -offset[self.rows])

    def derivatives(self, limits: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood's terms, and its slope and curvature in each row of `x`."""
        upper, lower = np.full(len(self.weights), _FAR), np.full(len(self.weights), -_FAR)
        upper[self.capped], lower[self.floored] = limits[self.sides > 0], limits[self.sides < 0]
        found = self.family.intervals(upper, lower, self.weights)
        slopes = found.upper_slope[self.capped], found.lower_slope[self.floored], np.zeros(len(self.inner))
        curvatures = (
            found.upper_curvature[self.capped],
            found.lower_curvature[self.floored],
            found.gap_curvature[self.inner],
        )
        return found.terms, np.concatenate(slopes), np.concatenate(curvatures)
