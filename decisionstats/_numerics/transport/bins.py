"""Which bin holds a value, whatever rounding has done to it."""

import numpy as np

from decisionstats._numerics.arrays import Floats, Ints

# A value this many bin widths under an edge is on it: 3/10 and 0.1 + 0.1 + 0.1 are the same share.
ON_EDGE = 1e-9


def bin_positions(values: Floats, edges: Floats) -> Ints:
    """Each value's bin, or -1 outside them all. Bins hold their lower edge, and the last its upper too."""
    slack = ON_EDGE * np.diff(edges).min()
    positions = np.searchsorted(edges[:-1] - slack, values, side="right") - 1
    return np.where(values <= edges[-1] + slack, positions, -1)
