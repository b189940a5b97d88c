"""The bell that stands for a cluster of decisions, and sums of many such bells on [0, 1].

A shape is a row (centre μ, scale σ, degrees of freedom ν) with peak 1:
g(x) = (1 + z²/ν)^(−(ν+1)/2), z = (x − μ)/σ, or exp(−z²/2) if ν = ∞.
"""

import math

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.compiled import compiled, compiler
from decisionstats._numerics.elementary import exp, log

CENTRE, SCALE, DOF = range(3)
DEGREES_OF_FREEDOM = 20 / np.arange(1, 21)
CONVERGED, MOST_STEPS = 1e-10, 2000
# Beyond this many SDs a Gaussian is below 1e-31 and is taken as 0.
GAUSSIAN_REACH = 12.0

NODE_COUNT = 24
_ANGLES = np.pi * (np.arange(NODE_COUNT) + 0.5) / NODE_COUNT
_NODES = np.cos(_ANGLES)
_TO_CHEBYSHEV = np.cos(np.outer(_ANGLES, np.arange(NODE_COUNT))) * 2 / NODE_COUNT
_TO_CHEBYSHEV[:, 0] /= 2


@compiler(forceinline=True)
def _log_height(z_squared: float, dof: float) -> float:
    """ln g."""
    return -z_squared / 2 if dof == math.inf else -(dof + 1) / 2 * log(1 + z_squared / dof)


@compiled
def _log_area(scale: float, dof: float) -> float:
    """ln ∫ g over the whole line."""
    if dof == math.inf:
        return math.log(scale * math.sqrt(2 * math.pi))
    return math.log(scale * math.sqrt(dof * math.pi)) + math.lgamma(dof / 2) - math.lgamma((dof + 1) / 2)


@compiled
def areas(shapes: Floats) -> Floats:
    """Each shape's integral over the whole line."""
    found = np.empty(len(shapes))
    for i in range(len(shapes)):
        found[i] = math.exp(_log_area(shapes[i, SCALE], shapes[i, DOF]))
    return found


@compiled
def fit_shapes(values: Floats, counts: Ints, edges: Ints, tolerance: Floats, min_scale: float) -> Floats:
    """For each run, the likeliest t with σ ≥ min_scale; for one value, a Gaussian with σ = tolerance/2."""
    shapes = np.empty((tolerance.size, 3))
    for run in range(tolerance.size):
        start, stop = edges[run], edges[run + 1]
        if stop - start == 1:
            shape = values[start], tolerance[run] / 2, math.inf
        else:
            shape = _likeliest(values[start:stop], counts[start:stop], min_scale**2)
        shapes[run, CENTRE], shapes[run, SCALE], shapes[run, DOF] = shape
    return shapes


@compiled
def _likeliest(values: Floats, counts: Ints, floor: float) -> tuple[float, float, float]:
    """The (μ, σ, ν) of highest likelihood with σ² ≥ floor, over the Gaussian and DEGREES_OF_FREEDOM."""
    size, total, squares = 0, 0.0, 0.0
    for i in range(values.size):
        size += counts[i]
        total += counts[i] * values[i]
    mean = total / size
    for i in range(values.size):
        squares += counts[i] * (values[i] - mean) ** 2
    sample_variance = max(squares / size, floor)
    median = (_in_order(values, counts, (size - 1) // 2) + _in_order(values, counts, size // 2)) / 2
    best, most = (
        (mean, math.sqrt(sample_variance), math.inf),
        _log_likelihood(values, counts, mean, sample_variance, math.inf),
    )
    for dof in DEGREES_OF_FREEDOM:
        centre, variance = _reweighted(values, counts, median, sample_variance, dof, floor)
        likelihood = _log_likelihood(values, counts, centre, variance, dof)
        if likelihood > most:
            best, most = (centre, math.sqrt(variance), dof), likelihood
    return best


@compiled
def _in_order(values: Floats, counts: Ints, place: int) -> float:
    """The order statistic at `place`, counted from 0."""
    i = 0
    while place >= counts[i]:
        place -= counts[i]
        i += 1
    return values[i]


@compiled
def _reweighted(
    values: Floats, counts: Ints, centre: float, variance: float, dof: float, floor: float
) -> tuple[float, float]:
    """Iterate w = 1/(ν + z²), μ = Σwx/Σw, σ² = max(Σw(x − μ)²/Σw, floor)."""
    for _ in range(MOST_STEPS):
        weights = first_moment = second_moment = 0.0
        for i in range(values.size):
            offset = values[i] - centre
            weight = counts[i] / (dof * variance + offset * offset)
            weights += weight
            first_moment += weight * offset
            second_moment += weight * offset * offset
        shift, old = first_moment / weights, variance
        centre, variance = centre + shift, max(second_moment / weights - shift * shift, floor)
        if shift * shift <= CONVERGED**2 * variance and abs(variance - old) <= CONVERGED * variance:
            break
    return centre, variance


@compiled
def _log_likelihood(values: Floats, counts: Ints, centre: float, variance: float, dof: float) -> float:
    """Σ ln(g(x) / ∫ g) over the decisions."""
    log_area, total = _log_area(math.sqrt(variance), dof), 0.0
    for i in range(values.size):
        total += counts[i] * (_log_height((values[i] - centre) ** 2 / variance, dof) - log_area)
    return total


@compiled
def add_on_grid(shapes: Floats, amplitudes: Floats, rows: Ints, curves: Floats) -> None:
    """Add each amplitude × shape to its row of `curves`, whose columns lie evenly from 0 to 1."""
    steps = curves.shape[1] - 1
    places = np.arange(steps + 1.0)
    for i in range(len(shapes)):
        centre, scale, dof = shapes[i, CENTRE], shapes[i, SCALE], shapes[i, DOF]
        reach = GAUSSIAN_REACH * scale if dof == math.inf else 1.0
        first, last = max(0, int((centre - reach) * steps)), min(steps, int((centre + reach) * steps) + 1)
        stretch = curves[rows[i], first : last + 1]
        _add_shape(stretch, amplitudes[i], dof, (first / steps - centre) / scale, 1 / (steps * scale), places)


@compiled
def _add_shape(curve: Floats, amplitude: float, dof: float, origin: float, unit: float, at: Floats) -> None:
    """Add amplitude × g at z = origin + unit × at. Each loop has one formula, so that it is vectorised."""
    if dof == math.inf:
        for point in range(curve.size):
            curve[point] += amplitude * exp(_log_height((origin + unit * at[point]) ** 2, math.inf))
    else:
        for point in range(curve.size):
            curve[point] += amplitude * exp(_log_height((origin + unit * at[point]) ** 2, dof))


class ShapeSum:
    """Σ amplitude × shape on [0, 1], in time linear in the shapes plus the points asked for.

    [0, 1] is halved again and again into panels. Each shape is added, as a Chebyshev interpolant, to the
    widest panels on which it is smooth: narrow ones at its peak, wide ones in its tails. The value at x is
    the sum over the panels that hold x. Every term is positive and has a relative error below 1e-12, so the
    sum has too, apart from Gaussian tails below 1e-31 of their peak.
    """

    def __init__(self, shapes: Floats, amplitudes: Floats) -> None:
        # `_is_smooth` holds for every panel no wider than a third of σ.
        levels = math.ceil(math.log2(3 / shapes[:, SCALE].min())) + 1
        at_nodes = np.zeros((2**levels, NODE_COUNT))
        _add_to_panels(shapes, amplitudes, _NODES, at_nodes)
        self._coefficients = at_nodes @ _TO_CHEBYSHEV

    def __call__(self, x: Floats) -> Floats:
        """The sum at each of the points, which lie in [0, 1]."""
        return _sum_panels(self._coefficients, x)

    def integral(self) -> float:
        """The integral over [0, 1]."""
        means = self._coefficients[1:, ::2] @ (1 / (1 - np.arange(0, NODE_COUNT, 2) ** 2))
        return float(means @ 0.5 ** np.floor(np.log2(np.arange(1, len(self._coefficients)))))


@compiled
def _is_smooth(distance: float, radius: float, dof: float) -> bool:
    """Whether a panel, measured in σ from the peak, is far from the t's poles and g varies little on it."""
    nearest, farthest = max(distance - radius, 0.0), distance + radius
    room = 1.0 if dof == math.inf else (distance**2 + dof) / 9
    return radius**2 <= room and _log_height(nearest**2, dof) - _log_height(farthest**2, dof) <= 4.5


@compiled
def _add_to_panels(shapes: Floats, amplitudes: Floats, nodes: Floats, at_nodes: Floats) -> None:
    """Panel 1 is [0, 1], and panel p has the halves 2p and 2p + 1."""
    for i in range(len(shapes)):
        centre, scale, dof = shapes[i, CENTRE], shapes[i, SCALE], shapes[i, DOF]
        panel, level_size = 1, 1
        while panel > 0:
            radius = 0.5 / level_size / scale
            middle = ((panel - level_size + 0.5) / level_size - centre) / scale
            if dof != math.inf or abs(middle) - radius < GAUSSIAN_REACH:
                if not _is_smooth(abs(middle), radius, dof):
                    panel, level_size = 2 * panel, 2 * level_size
                    continue
                _add_shape(at_nodes[panel], amplitudes[i], dof, middle, radius, nodes)
            # Climb out of right halves, then step to the next right half. Above the root, all is done.
            while panel % 2 == 1:
                panel, level_size = panel // 2, level_size // 2
            if panel > 0:
                panel += 1


@compiled
def _sum_panels(coefficients: Floats, x: Floats) -> Floats:
    """Σ cₖ·Tₖ(t) over the panels that hold each x, where t is its place in the panel from −1 to 1."""
    sums = np.zeros(x.size)
    for i in range(x.size):
        level_size = 1
        while level_size < len(coefficients):
            place = min(int(x[i] * level_size), level_size - 1)
            panel, t = level_size + place, 2 * (x[i] * level_size - place) - 1
            later = latest = 0.0
            for degree in range(NODE_COUNT - 1, 0, -1):  # Clenshaw's recurrence
                later, latest = coefficients[panel, degree] - latest + 2 * t * later, later
            sums[i] += coefficients[panel, 0] - latest + t * later
            level_size *= 2
    return sums
