"""The method as it is written down, by brute force and with no code of the package."""

from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

P1 = [1 / 2, 2 / 5, 3 / 4, 2 / 3, 1 / 2, 3 / 5, 5 / 6, 4 / 5, 1 / 2, 1 / 2]
P2 = [1 / 2, 3 / 5, 1 / 3, 2 / 5, 1 / 2, 3 / 4, 2 / 3, 1 / 2, 4 / 5, 3 / 4]


def study(*sequences, **labels):
    """A table of people p00, p01, …; each label has one value a person."""
    lengths = [len(values) for values in sequences]
    labels = {"user": [f"p{i:02d}" for i in range(len(sequences))]} | labels
    columns = {name: np.repeat(values, lengths) for name, values in labels.items()}
    return pd.DataFrame(columns | {"ratio": np.concatenate(sequences)})


def cost(groups):
    return sum(min(sum(abs(x - medoid) for x in group) for medoid in group) for group in groups)


def span(groups):
    return max(group[-1] - group[0] for group in groups)


def best_partition(values, k):
    """Least cost, then least span, then the earliest last group, over every way to cut sorted Fractions."""
    if k == 1:
        return [values]
    places = [i for i in range(1, len(values)) if values[i] != values[i - 1]]
    options = (
        [values[a:b] for a, b in pairwise((0, *cuts, len(values)))] for cuts in combinations(places, k - 1)
    )
    last = min(options, key=lambda groups: (cost(groups), span(groups), -len(groups[-1])))[-1]
    return [*best_partition(values[: -len(last)], k - 1), last]


def choose(needed, m):
    """The place of the chosen tolerance."""
    drops = [a - b for a, b in pairwise(needed)]
    return next((t for t, drop in enumerate(drops) if drop == 0 and needed[t] < m), drops.index(min(drops)))


def clusters(values):
    """The tolerance curve, the chosen tolerance and its groups, in exact arithmetic."""
    values, m = sorted(values), len(set(values))
    partitions = [best_partition(values, k) for k in range(1, m + 1)]
    needed = [next(len(p) for p in partitions if span(p) < Fraction(t, 100)) for t in range(1, 16)]
    chosen = choose(needed, m)
    return needed, (chosen + 1) / 100, partitions[needed[chosen] - 1]


def bell(x, center, scale, dof):
    z = (x - center) / scale
    return np.exp(-(z**2) / 2) if np.isinf(dof) else (1 + z**2 / dof) ** (-(dof + 1) / 2)


def pairwise_sum(strategies, x):
    """φ as the paper defines it: the sum over all pairs of strategies."""
    bells = [
        (s.n_decisions, s.n_decisions * bell(x, s.center, s.scale, s.dof)) for s in strategies.itertuples()
    ]
    if len(bells) == 1:
        return bells[0][1]
    return sum((a * psi_a + b * psi_b) / (a + b) for (a, psi_a), (b, psi_b) in combinations(bells, 2))
