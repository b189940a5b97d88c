"""Simulated studies with player effects, autocorrelation, a shared time trend and unequal games."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtr

ITERATIONS = 20
MEMORY = 0.7


def _series(rng, shape):
    """Standard normal values: 40% of the variance is the player's, 20% the game's and 40% an AR(1)."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - MEMORY**2)
    steady = np.sqrt(0.4) * rng.normal(size=(shape[0], 1, 1)) + np.sqrt(0.2) * rng.normal(
        size=(*shape[:2], 1)
    )
    return steady + np.sqrt(0.4) * lfilter([1], [1, -MEMORY], shocks)


def true_superiority(effect):
    """At one iteration, the groups are normal with SD 1 and means `effect` apart."""
    return ndtr(effect / np.sqrt(2))


def simulated_study(rng, players=39, functions=1, between=None, lengths="unequal", effect=0.0, trend=2.0):
    """Decisions with a response `y` and a 0/1 `group`, which is fixed for a share `between` of the players.

    lengths: "equal"; "unequal", 3 to 20 decisions; "skewed", a quarter play 20 and the others 3;
    "by group", 20 in the group and 5 outside it; "gaps", unequal with 30% of the games and rows lost;
    "quit", a game ends after its first response above 1.5.
    """
    shape = (players, functions, ITERATIONS)
    user, function, step = np.indices(shape)
    drift = trend * (step / ITERATIONS - 0.5)
    group = user < round(between * players) if between else _series(rng, shape) + drift > 0.3
    noise = _series(rng, shape)
    y = noise + drift + function + effect * group
    kept = step < rng.integers(3, ITERATIONS + 1, size=(players, functions, 1))
    kept = {
        "equal": step >= 0,
        "unequal": kept,
        "skewed": (step < 3) | (rng.random((players, 1, 1)) < 0.25),
        "by group": (step < 5) | group[..., :1],
        "gaps": kept & (rng.random(shape) > 0.3) & (rng.random((players, functions, 1)) > 0.3),
        "quit": np.cumsum(noise > 1.5, axis=-1) - (noise > 1.5) == 0,
    }[lengths]
    columns = {"user": user, "function": function, "iteration": step + 1, "y": y, "group": group.astype(int)}
    return pd.DataFrame({name: values[kept] for name, values in columns.items()})


def simulated_studies(rng, count, **design):
    """Independent studies in one table, told apart by `study`."""
    studies = [simulated_study(rng, **design).assign(study=number) for number in range(count)]
    return pd.concat(studies, ignore_index=True)


def simulated_labels(rng, effect=0.0, **design):
    """Labels whose twin's rate rises with `y`. Only `effect` ties them to `y` beyond that."""
    data = simulated_study(rng, **design).drop(columns="group")
    habit = ndtr(0.5 * (data["y"] - data["function"]) + 0.5 * rng.normal(size=len(data)) - 0.3)
    labels = (rng.random(len(data)) < habit).astype(int)
    return data.assign(y=data["y"] + effect * labels, habit=habit, pareto=labels, pareto_cell=labels)
