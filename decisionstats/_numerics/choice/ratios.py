"""Fieller's intervals for a ratio of normal estimates, extended to a weighted sum of ratios.

The interval is the range of the sum over the estimates' confidence ellipsoid. Unlike the delta method's,
it is unbounded when a denominator may be 0.
"""

import math
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats

MOST_STEPS = 200


class Ratios(NamedTuple):
    """Σ weightᵣ · nᵣ / dᵣ, where `estimates` holds the numerators n and then the denominators d."""

    weights: Floats
    estimates: Floats
    covariance: Floats

    def at(self, point: Floats) -> tuple[float, Floats]:
        """The sum and its gradient."""
        numerators, denominators = point.reshape(2, -1)
        slopes = self.weights / denominators
        return float(slopes @ numerators), np.concatenate([slopes, -slopes * numerators / denominators])

    def limits(self, radius: float) -> tuple[float, float]:
        """The least and greatest sum within this many standard errors."""
        count = len(self.weights)
        margins = radius * np.sqrt(np.diag(self.covariance)[count:])
        if math.isnan(radius):
            return math.nan, math.nan
        if (np.abs(self.estimates[count:]) <= margins).any():
            return -math.inf, math.inf
        return self._extreme(-radius), self._extreme(radius)

    def _extreme(self, radius: float) -> float:
        """At an extreme, the point lies along Σ·gradient. Half steps keep it from swinging."""
        point = self.estimates
        for _ in range(MOST_STEPS):
            gradient = self.at(point)[1]
            along = self.covariance @ gradient
            if gradient @ along <= 0:
                break
            previous, point = (
                point,
                (point + self.estimates + radius * along / math.sqrt(gradient @ along)) / 2,
            )
            if (np.abs(point - previous) <= 1e-9 * np.abs(point)).all():
                break
        return self.at(point)[0]

    def statistic(self) -> float:
        """The signed distance, in standard errors, to the nearest point at which the sum is 0.

        The sum is first multiplied by its denominators, which removes its poles.
        """
        count, point, distance = len(self.weights), self.estimates, math.nan
        for _ in range(MOST_STEPS):
            value, gradient = self.at(point)
            gradient[count:] += value / point[count:]
            along = self.covariance @ gradient
            if not gradient @ along > 0:
                break
            gap = value + gradient @ (self.estimates - point)
            previous, distance = distance, abs(float(gap)) / math.sqrt(gradient @ along)
            if abs(distance - previous) < 1e-10:
                break
            point = (point + self.estimates - along * gap / (gradient @ along)) / 2
        return math.copysign(distance, self.at(self.estimates)[0])
