"""Decision maps against a literal version on library k-medoids and SciPy's t fit.

Needs `pip install kmedoids` and the real guessing games. Run: python -m benchmarks.maps
"""

import warnings
from itertools import combinations

import kmedoids
import numpy as np
import pandas as pd
from scipy import stats

import decisionstats as dst
from benchmarks.harness import compare, peak_megabytes, seconds

GRID, TOLERANCES = np.linspace(0, 1, 1001), np.arange(1, 16) / 100
SIZES, REPEATS, SAMPLED_PEOPLE = range(4, 53, 4), 30, 60
LITERAL = "kmedoids + scipy.stats.t.fit"


def literal_clusters(values):
    """The paper's search for k, with each k clustered only once."""
    distances = np.abs(values[:, None] - values)
    partitions, needed = [[values]], []
    for tolerance in TOLERANCES[::-1]:
        while max(map(np.ptp, partitions[-1])) >= tolerance:
            labels = kmedoids.fasterpam(distances, len(partitions) + 1, random_state=0, n_cpu=1).labels
            partitions.append([values[labels == label] for label in np.unique(labels)])
        needed.insert(0, len(partitions))
    chosen = np.argmin(-np.diff(needed))
    return [(cluster, TOLERANCES[chosen]) for cluster in partitions[needed[chosen] - 1]]


def literal_bell(cluster, tolerance):
    if np.ptp(cluster) == 0:
        return len(cluster) * np.exp(-0.5 * ((GRID - cluster[0]) / (tolerance / 2)) ** 2)
    dof, center, scale = stats.t.fit(cluster)
    return len(cluster) * stats.t.pdf(GRID, dof, center, scale) / stats.t.pdf(center, dof, center, scale)


def literal_map(sequences):
    clusters = [found for values in sequences for found in literal_clusters(values)]
    pool = np.array([value for cluster, _ in clusters if np.ptp(cluster) == 0 for value in cluster])
    strategies = [found for found in clusters if np.ptp(found[0]) > 0]
    strategies += literal_clusters(pool) if pool.size else []
    bells = [(len(cluster), literal_bell(cluster, tolerance)) for cluster, tolerance in strategies]
    return sum((a * bell_a + b * bell_b) / (a + b) for (a, bell_a), (b, bell_b) in combinations(bells, 2))


def sequences_of(ratios):
    rows = dst.to_frame(ratios).dropna(subset="ratio")
    return [values.to_numpy() for _, values in rows.groupby("user")["ratio"]]


def time_literal(sequences, size, rng):
    group = [sequences[i] for i in rng.choice(len(sequences), size, replace=False)]
    with warnings.catch_warnings(action="ignore"):
        return seconds(lambda: literal_map(group), 1)


def main():
    rng = np.random.default_rng(0)
    simulated = dst.split_ratios(dst.load_dataset("guessing_simulated"), low=1, high=1000)
    dst.decision_map(simulated)
    dst.map_stability(simulated, repeats=1, rng=0)
    people = sequences_of(simulated)
    time_literal(people, 4, rng)
    ours = seconds(lambda: dst.decision_map(simulated).tidy())
    compare("Decision map, 54 people", ours, LITERAL, time_literal(people, 54, rng))

    ours = seconds(lambda: dst.map_stability(simulated, sizes=SIZES, repeats=REPEATS, rng=0))
    theirs = REPEATS * sum(time_literal(people, size, rng) for size in SIZES)
    compare("Map stability, 13 sizes × 30 draws", ours, f"{LITERAL} (1 draw a size timed)", theirs)

    real = dst.split_ratios(dst.load_dataset("higher_lower"), low=1, high=100, feedback="higher_lower")
    people = sequences_of(real)
    theirs = time_literal(people, SAMPLED_PEOPLE, rng) * len(people) / SAMPLED_PEOPLE
    sampled = f"{LITERAL} ({SAMPLED_PEOPLE} people timed, scaled linearly)"
    compare(
        "Decision map, 3,050 real players", seconds(lambda: dst.decision_map(real).tidy()), sampled, theirs
    )

    for decisions in (10, 20):
        users = np.repeat(np.arange(30_000), decisions)
        large = pd.DataFrame({"user": users, "ratio": rng.beta(5, 4, users.size)})
        taken = seconds(lambda large=large: dst.decision_map(large).commonness(), 1)
        print(
            f"Map and ranks of 30,000 people × {decisions} continuous ratios: {taken:.3g} s, "
            f"peak memory {peak_megabytes():,.0f} MB"
        )


if __name__ == "__main__":
    main()
