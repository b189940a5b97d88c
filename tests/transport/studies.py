"""Simulated games whose excess over the twin has mean 0 on every function, unless one is planted."""

import numpy as np
import pandas as pd

FUNCTIONS = 10


def simulated_games(rng, players=14, kind="alike", effect=0.0, of="function", functions=FUNCTIONS):
    """One row a game, with its `excess`. `effect` is added to the first three items of `of`.

    kind: "alike"; "spread", items' SDs run from 1 to 5; "ragged", items' games have 3 to 40 decisions and
    a quarter are lost; "rates", the twin's rate runs from 5% to 60% over the items, so spread and skew
    differ; "correlated", each player leans one way on half of the items and the other way on the rest.
    """
    user, function = np.indices((players, functions))
    item = function if of == "function" else user
    place = item / item.max()
    decisions = np.rint(3 + 37 * place**2).astype(int) if kind == "ragged" else np.full(user.shape, 17)
    habit = 0.05 + 0.55 * place if kind == "rates" else np.full(user.shape, 0.35)
    excess = rng.binomial(decisions, habit) / decisions - habit
    if kind == "spread":
        excess *= (1 + 4 * place**3) / 3
    if kind == "correlated":
        leaning = rng.normal(0, 0.15, (players, 1) if of == "function" else (1, functions))
        excess += np.where(place < 0.5, leaning, -leaning)
    kept = rng.random(user.shape) > (0.25 if kind == "ragged" else 0)
    columns = {"user": user, "function": function, "excess": excess + np.where(item < 3, effect, 0)}
    return pd.DataFrame({name: values[kept] for name, values in columns.items()})
