"""The ten test functions of the search game. The formulas are the usual ones, to be minimised."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy import cos, e, exp, log, pi, sin, sqrt
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError, require_choice

Pairs = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Benchmark:
    """A test function of two variables, negated so that higher is better.

    Attributes
    ----------
    name : str
    bounds : tuple
        The (lower, upper) pair of each axis.
    maximizers : tuple
        The points of the box at which the score is highest.
    """

    name: str
    bounds: Pairs
    maximizers: Pairs
    cost: Callable[[Floats, Floats], Floats] = field(repr=False)

    def __call__(self, points: ArrayLike) -> Floats:
        """The scores of points whose last axis holds the two coordinates."""
        points = np.asarray(points, dtype=float)
        if points.shape[-1:] != (2,):
            raise DataError(f"{self.name} takes points of shape (..., 2), not {points.shape}.")
        return 0.0 - self.cost(points[..., 0], points[..., 1])

    @property
    def optimum(self) -> float:
        """The highest score in the box."""
        return float(self(self.maximizers).max())


def _ackley(x: Floats, y: Floats) -> Floats:
    return 20 * (1 - exp(-0.2 * sqrt((x**2 + y**2) / 2))) + (e - exp((cos(2 * pi * x) + cos(2 * pi * y)) / 2))


def _beale(x: Floats, y: Floats) -> Floats:
    return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2


def _branin(x: Floats, y: Floats) -> Floats:
    return (y - 5.1 * x**2 / (4 * pi**2) + 5 * x / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x) + 10


def _bukin6(x: Floats, y: Floats) -> Floats:
    return 100 * sqrt(abs(y - 0.01 * x**2)) + 0.01 * abs(x + 10)


def _goldstein_price(x: Floats, y: Floats) -> Floats:
    """The scaled, logarithmic form. It is meant for the unit box, but the game played it on ±2."""
    x, y = 4 * x - 2, 4 * y - 2
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2)
    return (log(first * second) - 8.693) / 2.427


def _griewank(x: Floats, y: Floats) -> Floats:
    return (x**2 + y**2) / 4000 - cos(x) * cos(y / sqrt(2)) + 1


def _levy(x: Floats, y: Floats) -> Floats:
    u, v = 1 + (x - 1) / 4, 1 + (y - 1) / 4
    middle = (u - 1) ** 2 * (1 + 10 * sin(pi * u + 1) ** 2)
    return sin(pi * u) ** 2 + middle + (v - 1) ** 2 * (1 + sin(2 * pi * v) ** 2)


def _rastrigin(x: Floats, y: Floats) -> Floats:
    return 20 + x**2 + y**2 - 10 * (cos(2 * pi * x) + cos(2 * pi * y))


def _schwefel(x: Floats, y: Floats) -> Floats:
    return 2 * 418.9829 - x * sin(sqrt(abs(x))) - y * sin(sqrt(abs(y)))


def _styblinski_tang(x: Floats, y: Floats) -> Floats:
    return (x**4 - 16 * x**2 + 5 * x + y**4 - 16 * y**2 + 5 * y) / 2


def _square(half_width: float) -> Pairs:
    return ((-half_width, half_width),) * 2


_BENCHMARKS = {
    function.name: function
    for function in (
        Benchmark("ackley", _square(32.768), ((0.0, 0.0),), _ackley),
        Benchmark("beale", _square(4.5), ((3.0, 0.5),), _beale),
        Benchmark(
            "branin", ((-5.0, 10.0), (0.0, 15.0)), ((-pi, 12.275), (pi, 2.275), (3 * pi, 2.475)), _branin
        ),
        Benchmark("bukin6", ((-15.0, -5.0), (-3.0, 3.0)), ((-10.0, 1.0),), _bukin6),
        Benchmark("goldpr", _square(2.0), ((0.5, 0.25),), _goldstein_price),
        Benchmark("griewank", _square(5.0), ((0.0, 0.0),), _griewank),
        Benchmark("levy", _square(10.0), ((1.0, 1.0),), _levy),
        Benchmark("rastr", _square(5.12), ((0.0, 0.0),), _rastrigin),
        Benchmark("schwef", _square(500.0), ((420.96874636, 420.96874636),), _schwefel),
        Benchmark("stybtang", _square(5.0), ((-2.90353402777, -2.90353402777),), _styblinski_tang),
    )
}
BENCHMARK_NAMES = tuple(_BENCHMARKS)


def benchmark(name: str) -> Benchmark:
    """One of the ten test functions of the search game, negated so that higher is better.

    Parameters
    ----------
    name : str
        "ackley", "beale", "branin", "bukin6", "goldpr" (Goldstein–Price, scaled), "griewank", "levy",
        "rastr" (Rastrigin), "schwef" (Schwefel) or "stybtang" (Styblinski–Tang).

    Returns
    -------
    Benchmark
        A callable on arrays of shape (..., 2), with `name`, `bounds`, `optimum` and `maximizers`.

    Examples
    --------
    >>> import decisionstats as dst
    >>> branin = dst.benchmark("branin")
    >>> branin.bounds, round(branin.optimum, 4)
    (((-5.0, 10.0), (0.0, 15.0)), -0.3979)
    >>> branin([[0, 0], [3, 2]]).round(2)
    array([-55.6 ,  -0.64])
    """
    require_choice("benchmark", name, BENCHMARK_NAMES)
    return _BENCHMARKS[name]
