"""The figures of docs/maps.md, on simulated players. Run: python -m benchmarks.maps_calibration"""

import numpy as np
import pandas as pd
from scipy.stats import gaussian_kde, norm

import decisionstats as dst
from data.simulate_guessing import simulate

POPULATION, STUDY = 2000, 54
TRIALS, PERMUTATIONS, PER_GROUP, TEAM = 1000, 39, 12, 2
GRID = np.linspace(0, 1, 1001)
BANDWIDTHS = np.geomspace(0.002, 0.1, 12)


def table(sequences, **labels):
    """Rows for these sequences; each label has one value a sequence."""
    lengths = [len(values) for values in sequences]
    labels = {"user": np.arange(len(sequences))} | labels
    columns = {name: np.repeat(values, lengths) for name, values in labels.items()}
    return pd.DataFrame(columns | {"ratio": np.concatenate(sequences)})


def draw(population, size, rng):
    return [population[i] for i in rng.choice(len(population), size, replace=False)]


def rejection_rates(population, rng):
    condition, place = np.divmod(np.arange(2 * PER_GROUP), PER_GROUP)
    team = np.arange(2 * PER_GROUP) // TEAM

    def study(shifts, **labels):
        people = zip(draw(population, 2 * PER_GROUP, rng), shifts, strict=True)
        return table(
            [np.clip(values + shift, 0, 1) for values, shift in people], condition=condition, **labels
        )

    def in_teams():
        return study(rng.normal(0, 0.08, team.max() + 1)[team], team=team)

    designs = {
        "no difference, 12 people against 12": (lambda: study(0 * place), None),
        "no difference, 12 people in both": (
            lambda: study(rng.normal(0, 0.08, PER_GROUP)[place], user=place),
            None,
        ),
        "no difference, 6 teams against 6, cluster=": (in_teams, "team"),
        "no difference, 6 teams against 6, teams ignored": (in_teams, None),
        "one group shifted by 0.1": (lambda: study(0.1 * condition), None),
    }
    for name, (make, cluster) in designs.items():
        settings = {"cluster": cluster, "permutations": PERMUTATIONS, "rng": rng, "workers": 1}
        tests = pd.concat(dst.compare_maps(make(), by="condition", **settings).tidy() for _ in range(TRIALS))
        maps, raw = (tests[["p_value", "raw_p_value"]] <= 0.05).mean()
        print(f"p ≤ 0.05 in {maps:.1%} (raw {raw:.1%}) of {TRIALS} studies: {name}", flush=True)


def kde_log_density(train, test, bandwidth):
    """Mean log density of a Gaussian kernel estimate that is cut off at 0 and 1, as the map is."""
    inside = np.mean(norm.cdf(1, train, bandwidth) - norm.cdf(0, train, bandwidth))
    estimate = gaussian_kde(train, bandwidth / np.std(train, ddof=1))
    return np.mean(estimate.logpdf(test)) - np.log(inside)


def cross_validated_bandwidth(sequences):
    folds = [np.concatenate(sequences[fold::3]) for fold in range(3)]
    splits = [(np.concatenate(folds[:i] + folds[i + 1 :]), folds[i]) for i in range(3)]
    return max(BANDWIDTHS, key=lambda width: sum(kde_log_density(*split, width) for split in splits))


def held_out_density(population, rng):
    scores = []
    for _ in range(20):
        people = draw(population, 4 * STUDY, rng)
        train, test = np.concatenate(people[:STUDY]), np.concatenate(people[STUDY:])
        scores.append(
            {
                "map": np.log(dst.decision_map(table(people[:STUDY])).density(test)).mean(),
                "Scott KDE": kde_log_density(train, test, np.std(train, ddof=1) * train.size**-0.2),
                "cross-validated KDE": kde_log_density(
                    train, test, cross_validated_bandwidth(people[:STUDY])
                ),
            }
        )
    print("Held-out log density, 20 studies:", pd.DataFrame(scores).mean().round(2).to_dict(), flush=True)


def jumps(population, rng):
    moves = []
    for _ in range(20):
        people = draw(population, STUDY, rng)
        full = dst.decision_map(table(people)).density(GRID)
        for dropped in range(STUDY):
            rest = dst.decision_map(table(people[:dropped] + people[dropped + 1 :])).density(GRID)
            moves.append(np.trapezoid(np.abs(rest - full), GRID) / 2)
    print(
        f"Total variation on dropping one of {STUDY}: median {np.median(moves):.3f}, over 0.1 in "
        f"{np.mean(np.array(moves) > 0.1):.1%} of {len(moves):,} cases, at most {max(moves):.2f}",
        flush=True,
    )


def band_coverage(population, rng):
    maps = [dst.decision_map(table(draw(population, STUDY, rng))) for _ in range(400)]
    typical = np.mean([one.density(GRID) for one in maps], axis=0)
    bands = [one.band(repeats=200, rng=rng) for one in maps[:60]]
    covered = np.mean(
        [band["conf_low"].le(typical) & band["conf_high"].ge(typical) for band in bands], axis=0
    )
    print(
        f"95% bands of {len(bands)} studies hold the mean map of {STUDY} people over "
        f"{np.average(covered, weights=typical):.1%} of its mass and {covered.mean():.1%} of [0, 1]"
    )


def people_needed(population, rng):
    everyone = table(population)
    truth = dst.map_stability(everyone, sizes=[16, 20], repeats=1000, rng=rng).enough_people()
    print(f"People needed, by the whole population: {truth}", flush=True)
    for size, sizes in ((STUDY, [4, 8, 16, 24]), (200, [4, 8, 16, 32, 64])):
        tables = [table(draw(population, size, rng)) for _ in range(40)]
        studies = [dst.map_stability(rows, sizes=sizes, rng=rng) for rows in tables]
        low, high = np.nan_to_num(np.array([one.enough_interval() for one in studies], float), nan=np.inf).T
        found = np.nan_to_num(np.array([one.enough_people() for one in studies], float), nan=np.inf)
        print(
            f"{len(studies)} studies of {size}: answers from {found.min():g} to {found.max():g}; "
            f"the 95% interval held the truth in {np.mean((low <= truth) & (truth <= high)):.0%}, "
            f"with median limits {np.median(low):g} and {np.median(high):g}",
            flush=True,
        )


def main():
    rows = dst.to_frame(dst.split_ratios(simulate(POPULATION, seed=1), low=1, high=1000)).dropna(
        subset="ratio"
    )
    population = [values.to_numpy() for _, values in rows.groupby("user")["ratio"]]
    for seed, measure in enumerate((held_out_density, jumps, band_coverage, rejection_rates, people_needed)):
        measure(population, np.random.default_rng(seed))


if __name__ == "__main__":
    main()
