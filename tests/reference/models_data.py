"""Write models_simulated.csv, the simulated table on which R and bambi were run."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(3)
user, function, iteration = np.indices((24, 6, 6)).reshape(3, -1)
x, w = rng.normal(size=len(user)), rng.gamma(3, size=len(user))
by_user = rng.multivariate_normal([0, 0], [[0.8, 0.3], [0.3, 0.5]], 24)
eta = 0.2 + (0.7 + by_user[user, 1]) * x - 0.1 * iteration + by_user[user, 0]
eta += rng.normal(0, 0.7, 6)[function] + rng.normal(0, 0.7, (24, 6))[user, function]
hits = rng.binomial(5, 1 / (1 + np.exp(-eta)))
table = pd.DataFrame(
    {
        "user": [f"u{code:02d}" for code in user],
        "task": np.array(["levy", "Beale", "ackley", "f10", "f2", "Rastr"])[function],
        "iteration": iteration + 1,
        "x": x,
        "w": w,
        "mood": rng.choice(["low", "high", "mid"], len(user)),
        "flag": np.where(rng.random(len(user)) < 0.4, "TRUE", "FALSE"),
        "reaction time": rng.lognormal(size=len(user)),
        "y": (eta + rng.logistic(size=len(user)) > 0).astype(int),
        "hits": hits,
        "misses": 5 - hits,
        "count": rng.poisson(w * np.exp(eta / 2)),
        "measure": 30 + 10 * (eta + rng.normal(size=len(user))),
        "wait": rng.gamma(4, np.exp(eta / 2) / 4),
    }
)
table.to_csv(Path(__file__).with_name("models_simulated.csv"), index=False, float_format="%.4g")
