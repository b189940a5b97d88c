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


def simulated_studies(rng, count, simulate=simulated_study, **design):
    """Independent studies in one table, told apart by `study`."""
    studies = [simulate(rng, **design).assign(study=number) for number in range(count)]
    return pd.concat(studies, ignore_index=True)


def simulated_labels(rng, effect=0.0, **design):
    """Labels whose twin's rate rises with `y`. Only `effect` ties them to `y` beyond that."""
    data = simulated_study(rng, **design).drop(columns="group")
    habit = ndtr(0.5 * (data["y"] - data["function"]) + 0.5 * rng.normal(size=len(data)) - 0.3)
    labels = (rng.random(len(data)) < habit).astype(int)
    return data.assign(y=data["y"] + effect * labels, habit=habit, pareto=labels, pareto_cell=labels)


def simulated_groups(rng, sizes, spread=1.0, rows="one", effect=0.0):
    """Players in groups of these sizes. The first group is `spread` times as wide, and `effect` higher.

    rows: "one" a player, or "games" of 3 to 20 decisions.
    """
    data = simulated_study(rng, sum(sizes), trend=0)
    data = data[data["iteration"] == 1] if rows == "one" else data
    group = np.repeat(range(len(sizes)), sizes)[data["user"]]
    return data.assign(group=group, y=np.where(group == 0, spread * data["y"] + effect, data["y"]))


def simulated_conditions(rng, players, shares, spread=1.0, order="mixed", effect=0.0):
    """Each player meets all conditions, and has an effect of each that is 0 on average (SD 0.5).

    order: "mixed", a condition is drawn for each decision with these `shares`; "paired", each player has
    one row in each condition, of which a tenth are lost; "blocks", up to 20 rows in each.
    """
    if order == "mixed":
        data = simulated_study(rng, players, trend=0)
        data["group"] = rng.choice(len(shares), len(data), p=shares)
    else:
        data = simulated_study(rng, players, len(shares), trend=0)
        data["group"] = data.pop("function")
        data["y"] -= data["group"]
        if order == "paired":
            data = data[(data["iteration"] == 1) & (rng.random(len(data)) > 0.1)]
        data = data.drop(columns="iteration")
    y = data["y"] + rng.normal(0, 0.5, (players, len(shares)))[data["user"], data["group"]]
    return data.assign(y=np.where(data["group"] == 0, spread * y + effect, y))
