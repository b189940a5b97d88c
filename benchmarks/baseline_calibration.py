"""How often simulated studies of score-blind players make each claim, and the power on players who look.

python -m benchmarks.baseline_calibration [--pools FOLDER] [KIND ...]

Each kind is labelled once, as a pool of 400 players, and the studies are drawn from the pool. The real
paths need DECISIONSTATS_DATA.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import decisionstats as dst
from benchmarks.blind_players import CLICKS, PLANNERS, PLAYERS, reflect
from decisionstats.dataset.functions import BENCHMARK_NAMES

POOL, STUDIES, SIZES, GAMES = 400, 100, (14, 39), len(BENCHMARK_NAMES)
LABELS = ["pareto", "pareto_cell", "habit", "chance", "acr", "acr_scaled"]
CLAIMS = ["excess", "reward", "iteration", "rank", "clusters"]


def surfaces(axes):
    """Ten functions on the unit box: the test functions, or for other numbers of axes sums of waves."""
    if axes == 2:
        named = [(dst.benchmark(name), np.array(dst.benchmark(name).bounds).T) for name in BENCHMARK_NAMES]
        return [lambda x, f=f, box=box: f(box[0] + x * (box[1] - box[0])) for f, box in named]
    rng = np.random.default_rng(axes)
    waves = [(rng.normal(0, 2 + f, (axes, 30)), rng.uniform(0, 2 * np.pi, 30)) for f in range(GAMES)]
    return [lambda x, k=k, phase=phase: np.cos(x @ k + phase).sum(axis=-1) for k, phase in waves]


def study(x, scores, bounds):
    """A dataset from (user, function, click) arrays."""
    index = pd.MultiIndex.from_product(map(range, scores.shape), names=["user", "function", "iteration"])
    rows = pd.DataFrame(x.reshape(scores.size, -1), index).add_prefix("x")
    return dst.read_decisions(
        rows.assign(score=scores.ravel()).reset_index(), location=list(rows), bounds=[bounds] * x.shape[-1]
    )


def blind(player, rng, users=POOL):
    x = player(rng, users * GAMES).reshape(users, GAMES, CLICKS, -1)
    scores = np.stack([f(x[:, game]) for game, f in enumerate(surfaces(x.shape[-1]))], axis=1)
    return study(x, scores, (0, 1))


def real_paths(rng):
    """cognitivemaps' paths (Spatial, rounds 1 to 9), each scored three times on other boards."""
    folder = Path(os.environ["DECISIONSTATS_DATA"]) / "cognitivemaps"
    rows = pd.read_csv(folder / "cognitivemaps_long.csv").query("context == 'Spatial' and round < 10")
    rows = rows.sort_values(["id", "round", "trial"])
    boards = pd.read_csv(folder / "boards.csv").sort_values(["environment", "env_id", "x", "y"])
    values = boards["value"].to_numpy().reshape(-1, 8, 8)
    names = pd.MultiIndex.from_frame(boards[["environment", "env_id"]].drop_duplicates())
    played = names.get_indexer(pd.MultiIndex.from_frame(rows[["environment", "env_id"]]))
    played = np.tile(played.reshape(-1, 9, CLICKS)[..., :1], (3, 1, 1))
    x = np.tile(rows[["x", "y"]].to_numpy().reshape(-1, 9, CLICKS, 2), (3, 1, 1, 1))
    other = (played + rng.integers(1, len(values), played.shape)) % len(values)
    return study(x, values[other, x[..., 0], x[..., 1]] + rng.normal(0, 2, x.shape[:-1]), (0, 7))


def climbers(rng, share):
    """Walkers who, on the share of steps that `share(acr_scaled)` gives, step from their best click."""
    x, scores = np.empty((POOL, GAMES, CLICKS, 2)), np.empty((POOL, GAMES, CLICKS))
    for game, f in enumerate(surfaces(2)):
        own, seen = x[:, game], scores[:, game]
        for n in range(CLICKS):
            own[:, n] = rng.random((POOL, 2))
            if n >= 3:
                scaled = (seen[:, :n].mean(1) - seen[:, :n].min(1)) / np.ptp(seen[:, :n], axis=1)
                best = own[np.arange(POOL), seen[:, :n].argmax(axis=1)]
                climbs = rng.random(POOL) < share(scaled)
                own[climbs, n] = reflect(best + rng.normal(0, 0.08, best.shape))[climbs]
            seen[:, n] = f(own[:, n])
    return study(x, scores, (0, 1))


def coin(rate):
    return lambda rng: dst.simulate_search(list(BENCHMARK_NAMES), dst.CoinFlip(rate), runs=POOL, rng=rng)


GROUPS = {
    "score-blind": {name: lambda rng, p=player: blind(p, rng) for name, player in PLAYERS.items()}
    | {"real paths": real_paths},
    "planners": {name: lambda rng, p=player: blind(p, rng) for name, player in PLANNERS.items()},
    "constant skill": {"optimises 30%": coin(0.3), "optimises 70%": coin(0.7)},
    "use scores": {
        "climbs 10%": lambda rng: climbers(rng, lambda scaled: 0.1),
        "climbs with reward": lambda rng: climbers(rng, lambda scaled: np.where(scaled > 0.6, 0.6, 0.1)),
    },
}


def claims(ds, seed):
    """Which claims the defaults make at the 5% level."""
    rows = dst.to_frame(ds)
    p = dst.pareto_model("~ acr_scaled + iteration", ds, workers=1).tidy()["p_value"]
    clusters = dst.wasserstein_clusters(
        dst.histograms(rows, "excess"), 2, resamples=0, permutations=199, rng=seed, workers=1
    )
    return [
        dst.pareto_rates(rows).tidy()["conf_low"][0] > 0,
        *(p < 0.05),
        dst.rank_test("acr ~ pareto", rows, workers=1).tidy()["p_value"][0] < 0.05,
        clusters.p_value <= 0.05,
    ]


def labelled_pool(kind, make, folder):
    stored = folder and folder / f"{kind}.nc"
    if stored and stored.exists():
        return dst.load(stored)
    ds = dst.add_history(dst.label_pareto(make(np.random.default_rng(list(kind.encode())))))
    ds = ds[["location", "lower", "upper", "tiles", "tile_margin", "score", *LABELS]]
    if stored:
        dst.save(ds, stored)
    return ds


def calibrate(ds):
    """The pool's excesses in points, and the percentage of studies of each size that make each claim."""
    rng = np.random.default_rng(0)
    excesses = [100 * dst.pareto_rates(ds, baseline=name).tidy()["excess"][0] for name in ("chance", "habit")]
    draws = [[rng.choice(ds.sizes["user"], size, replace=False) for _ in range(STUDIES)] for size in SIZES]
    made = [[claims(ds.isel(user=users), seed) for seed, users in enumerate(sized)] for sized in draws]
    return excesses, 100 * np.mean(made, axis=1)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--pools", type=Path, help="a folder in which to keep the labelled pools")
    parser.add_argument("kinds", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    print(f"| Player | Over chance | Over habit | {' | '.join(CLAIMS)} |")
    for group, kinds in GROUPS.items():
        rates = []
        for kind, make in kinds.items():
            if kind in (arguments.kinds or kinds):
                excesses, made = calibrate(labelled_pool(kind, make, arguments.pools))
                cells = [f"{x:+.1f}" for x in excesses] + [f"{a:.0f}, {b:.0f}" for a, b in made.T]
                print(f"| {kind} | {' | '.join(cells)} |", flush=True)
                rates.append(made)
        if rates:
            print(f"| **All {group}** | | | {' | '.join(f'{x:.1f}' for x in np.mean(rates, axis=(0, 1)))} |")


if __name__ == "__main__":
    main()
