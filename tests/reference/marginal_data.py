"""Write marginal_simulated.csv, the simulated, unbalanced table on which marginal.R runs."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(7)
user, task, _ = np.indices((22, 3, 6)).reshape(3, -1)
group = np.repeat([0, 1, 2], [4, 7, 11])[user]
x, w = rng.normal(1, 1, len(user)), rng.gamma(3, size=len(user))
hint = rng.random(len(user)) < 0.3 + 0.15 * task
eta = 0.4 * group - 0.3 * task + 0.25 * group * (task == 1) + 0.3 * hint - 0.5
eta += (0.2 * group + rng.normal(0, 0.4, 22)[user]) * x + rng.normal(0, 0.7, 22)[user]
table = pd.DataFrame(
    {
        "user": [f"u{code:02d}" for code in user],
        "group": np.array(["control", "mild", "severe"])[group],
        "task": np.array(["a", "b", "c"])[task],
        "item": [f"i{code}" for code in 3 * task + rng.integers(0, 2 + (task == 2))],
        "hint": np.where(hint, "TRUE", "FALSE"),
        "dose": rng.choice([1, 2, 4], len(user)),
        "x": x,
        "w": w,
        "measure": 30 + 5 * (eta + rng.normal(size=len(user))),
        "y": (eta + rng.logistic(size=len(user)) > 0).astype(int),
        "count": rng.negative_binomial(3, 3 / (3 + w * np.exp(eta / 2))),
        "rating": 1 + np.digitize(eta + rng.logistic(size=len(user)), [-1, 0.3, 1.5]),
    }
)
kept = rng.random(len(user)) < rng.uniform(0.4, 1, (22, 3))[user, task]
table[kept].to_csv(Path(__file__).with_name("marginal_simulated.csv"), index=False, float_format="%.4g")
