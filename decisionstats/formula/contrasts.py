"""R's contrasts: the columns that stand for a factor's levels beside an intercept."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats

SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS", "sdif")
MAX_POLY_LEVELS = 25


class Contrast(NamedTuple):
    """A scheme, the treatment scheme's baseline, and how many of the columns are kept."""

    scheme: str = "treatment"
    base: str | None = None
    how_many: int | None = None

    def width(self, n_levels: int) -> int:
        """The number of columns."""
        return min(n_levels - 1, self.how_many or n_levels)

    def suffixes(self, levels: tuple[str, ...]) -> list[str]:
        """What each column adds to the variable's name."""
        if self.scheme in ("treatment", "SAS"):
            baseline = levels[self._baseline(levels)]
            names = [level for level in levels if level != baseline]
        elif self.scheme == "poly":
            names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))]
        elif self.scheme == "sdif":
            names = [f"{later}-{earlier}" for earlier, later in pairwise(levels)]
        else:
            names = [str(place) for place in range(1, len(levels))]
        return names[: self.width(len(levels))]

    def matrix(self, levels: tuple[str, ...]) -> Floats:
        """One row a level."""
        count = len(levels)
        level, column = np.arange(count)[:, None], np.arange(count - 1)
        if self.scheme in ("treatment", "SAS"):  # each level against the baseline
            matrix = np.delete(np.eye(count), self._baseline(levels), axis=1)
        elif self.scheme == "sum":  # each level but the last against the mean of all
            matrix = np.vstack([np.eye(count - 1), -np.ones(count - 1)])
        elif self.scheme == "helmert":  # each level against the mean of those before it
            matrix = np.select([level <= column, level == column + 1], [-1.0, column + 1.0])
        elif self.scheme == "sdif":  # each level against the one before it
            matrix = np.where(level <= column, (column + 1) / count - 1, (column + 1) / count)
        else:
            matrix = orthonormal_polynomials({}, np.arange(float(count)), self.width(count))
        return matrix[:, : self.width(count)]

    def _baseline(self, levels: tuple[str, ...]) -> int:
        if self.scheme == "SAS":
            return len(levels) - 1
        return levels.index(self.base) if self.base in levels else 0


def orthonormal_polynomials(learnt: dict[str, Any], x: Floats, degree: int) -> Floats:
    """p₁ … p_degree, by the recurrence bₖ·pₖ₊₁ = (x − aₖ)·pₖ − bₖ₋₁·pₖ₋₁, whose constants are learnt once."""
    x = x - learnt.setdefault("mean", x.mean())
    previous, current = np.zeros_like(x), np.full_like(x, learnt.setdefault("constant", len(x) ** -0.5))
    columns, norm = [], 0.0
    for k in range(degree):
        following = (x - learnt.setdefault(f"a{k}", x @ current**2)) * current - norm * previous
        norm = learnt.setdefault(f"b{k}", float(np.linalg.norm(following)))
        previous, current = current, following / norm
        columns.append(current)
    return np.column_stack(columns)
