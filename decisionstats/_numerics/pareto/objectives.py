"""Improvement and uncertainty, as a player could have seen them before each click.

The decisions are those that follow `first`, `first` + 1, … clicks, and `thetas` is (decision, kernel, θ).
`points` is (axis, point): the candidates, and a last column that takes each decision's click in turn.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import as_int, compiler, fused
from decisionstats._numerics.elementary import exp
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.pareto.front import CANDIDATES, DECISION

UNCERTAINTIES = ("inverse_distance", "sd", "entropy")


class Objectives(NamedTuple):
    """(decision, kernel, point) arrays for `front.judge`. What all kernels share is given once."""

    improvement: Floats
    uncertainty: Floats
    order: Ints

    def of_kernels(self, kernels: list[int]) -> "Objectives":
        """Only these kernels; no copy of what is shared, or if all are wanted."""
        if kernels == list(range(self.improvement.shape[1])):
            return self
        improvement = self.improvement.take(kernels, axis=1)
        if self.uncertainty.shape[1] == 1:
            return self._replace(improvement=improvement)
        return Objectives(
            improvement, self.uncertainty.take(kernels, axis=1), self.order.take(kernels, axis=1)
        )


class Outlook:
    """The beliefs at the candidates, from which each convention and uncertainty takes its objectives.

    `x` is (click, axis) in the unit box, and `widths` are the box's in the task's units.
    """

    def __init__(
        self,
        x: Floats,
        scores: Floats,
        first: int,
        kernels: Ints,
        thetas: Floats,
        candidates: Floats,
        widths: Floats,
    ) -> None:
        self._x, self._first, self._widths = x, first, widths
        self._points = np.ascontiguousarray(np.column_stack([candidates, x[first]]))
        self._beliefs = x, scores, first, kernels, np.ascontiguousarray(thetas), self._points
        self._improvement, score_sd = _improvements(*self._beliefs)
        self._score_sd = score_sd[:, None, None]
        self._known: dict[tuple[str, bool], Objectives] = {}

    def objectives(self, measure: str, scale_free: bool) -> Objectives:
        """Scaled so that the candidates span [0, 1], or else in the task's units."""
        if (measure, scale_free) not in self._known:
            uncertainty, order = self._uncertainty(measure, scale_free)
            if scale_free:
                found = Objectives(self._rescaled_improvement, rescaled(uncertainty), order)
            else:
                found = Objectives(self._score_sd * self._improvement, uncertainty, order)
            self._known[measure, scale_free] = found
        return self._known[measure, scale_free]

    def _uncertainty(self, measure: str, scale_free: bool) -> tuple[Floats, Ints]:
        if measure == "inverse_distance":
            widths = np.ones_like(self._widths) if scale_free else self._widths
            z = _inverse_distances(self._x, self._first, len(self._improvement), self._points, widths)
            return z, np.argsort(z[..., CANDIDATES])
        sigma, order = self._sigma
        if not scale_free:
            sigma = self._score_sd * sigma
        return sigma if measure == "sd" else np.log(math.sqrt(2 * math.pi * math.e) * sigma), order

    @cached_property
    def _rescaled_improvement(self) -> Floats:
        return rescaled(self._improvement)

    @cached_property
    def _sigma(self) -> tuple[Floats, Ints]:
        sigma = _standard_deviations(*self._beliefs)
        return sigma, np.argsort(sigma[..., CANDIDATES])


@fused
def _improvements(
    x: Floats, scores: Floats, first: int, kernels: Ints, thetas: Floats, points: Floats
) -> tuple[Floats, Floats]:
    """μ(point) − the best score so far, in SDs of the scores so far; and those SDs."""
    improvement, score_sd = np.empty((len(thetas), len(kernels), points.shape[1])), np.empty(len(thetas))
    for decision in range(len(thetas)):
        n = first + decision
        _place_click(x[n], points)
        y, _, score_sd[decision] = gp.standardize(scores[:n])
        best = -math.inf
        for score in y:
            best = max(best, score)
        for k in range(len(kernels)):
            mu = gp.mean(gp.condition(x[:n], y, kernels[k], thetas[decision, k]), points)
            for i in range(len(mu)):
                improvement[decision, k, i] = mu[i] - best
    return improvement, score_sd


@fused
def _standard_deviations(
    x: Floats, scores: Floats, first: int, kernels: Ints, thetas: Floats, points: Floats
) -> Floats:
    """σ(point), in SDs of the scores so far."""
    deviations = np.empty((len(thetas), len(kernels), points.shape[1]))
    for decision in range(len(thetas)):
        n = first + decision
        _place_click(x[n], points)
        y = gp.standardize(scores[:n])[0]
        for k in range(len(kernels)):
            sigma = gp.sd(gp.condition(x[:n], y, kernels[k], thetas[decision, k]), points)
            for i in range(len(sigma)):
                deviations[decision, k, i] = sigma[i]
    return deviations


@fused
def _inverse_distances(x: Floats, first: int, decisions: int, points: Floats, widths: Floats) -> Floats:
    """The remoteness of each point from the earlier clicks."""
    z, crowding = np.empty((decisions, 1, points.shape[1])), np.empty(points.shape[1])
    for i in range(len(crowding)):
        crowding[i] = 0.0
    known, clicked = as_int(0), np.empty((len(points), 1))
    for decision in range(decisions):
        n = first + decision
        # The candidates stay, so they only take in the newest click.
        add_crowding(x[known:n], points, widths, crowding[:DECISION])
        known, crowding[DECISION] = n, 0.0
        _place_click(x[n], clicked)
        add_crowding(x[:n], clicked, widths, crowding[DECISION:])
        remoteness(crowding, z[decision, 0])
    return z


@fused
def _place_click(click: Floats, points: Floats) -> None:
    for axis in range(len(click)):
        points[axis, DECISION] = click[axis]


@fused
def add_crowding(clicks: Floats, points: Floats, widths: Floats, crowding: Floats) -> None:
    """Add Σⱼ exp(−dⱼ²)/dⱼ² at each point, dⱼ being its distance from click j on axes of these widths."""
    m = len(crowding)
    d2 = np.empty(m)
    for click in range(len(clicks)):
        for i in range(m):
            d2[i] = 0.0
        for axis in range(len(points)):
            at, width = clicks[click, axis], widths[axis]
            for i in range(m):
                d2[i] += (width * (points[axis, i] - at)) ** 2
        for i in range(m):
            crowding[i] += exp(-d2[i]) / d2[i]


@fused
def remoteness(crowding: Floats, z: Floats) -> None:
    """Fill z with (2/π) arctan(1 / crowding). At a click, 1/∞ gives 0."""
    for i in range(len(z)):
        z[i] = (2 / math.pi) * math.atan(1 / crowding[i])


@compiler(fastmath={"nnan", "nsz"})
def rescaled(values: Floats) -> Floats:
    """(v − low) / (high − low) over the candidates, to 9 decimals so that true ties tie; 0 if flat."""
    decisions, kernels, points = values.shape
    result = np.empty((decisions, kernels, points))
    for decision in range(decisions):
        for kernel in range(kernels):
            v = values[decision, kernel]
            low = high = v[0]
            for i in range(points - 1):
                low, high = min(low, v[i]), max(high, v[i])
            factor = 1e9 / (high - low) if high - low >= 1e-12 else 0.0
            for i in range(points):
                result[decision, kernel, i] = np.rint((v[i] - low) * factor) * 1e-9
    return result
