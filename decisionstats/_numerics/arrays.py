"""Names for the array types, and what `rng` may be."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def draw_seed(rng: Seed) -> int:
    """One whole number from which every task can seed its own stream, whatever the number of workers."""
    return int(np.random.default_rng(rng).integers(2**63))
