"""The places, in the unit box, that a decision is compared with."""

import numpy as np

from decisionstats._numerics.arrays import Floats


def candidate_count(axes: int, per_axis: int) -> int:
    """A full grid for one or two axes; with more, the two-axis count raised to a power of two."""
    return per_axis**axes if axes <= 2 else 1 << (per_axis**2 - 1).bit_length()


def unit_candidates(axes: int, per_axis: int) -> Floats:
    """(axes, m) centres of equal cells: a grid, or for more than two axes the first Sobol points."""
    if axes <= 2:
        centres = (np.arange(per_axis) + 0.5) / per_axis
        return np.stack(np.meshgrid(*[centres] * axes, indexing="ij")).reshape(axes, -1)
    from scipy.stats.qmc import Sobol

    count = candidate_count(axes, per_axis)
    return np.ascontiguousarray(Sobol(axes, scramble=False).random(count).T + 0.5 / count)
