"""Data for the regression tests. All of it is simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

FROZEN = Path(__file__).parents[1] / "reference"
SIMULATED = pd.read_csv(FROZEN / "models_simulated.csv")
# Its logistic fit has the intercept −log 3 and the slope 2 log 3.
D = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]})


def unbalanced():
    """3 players against 11, with unequal numbers of rows and an empty cell; as in tests/reference/glm.R."""
    number = SIMULATED.user.str[1:].astype(int)
    table = SIMULATED.assign(
        group=np.where(number < 3, "few", "many"),
        n=SIMULATED.hits + SIMULATED.misses + SIMULATED.iteration % 3,
        rating=np.digitize(SIMULATED.measure, [5, 20, 30, 50]) + 1,
        share=lambda table: table.hits / table.n,
    )
    table = table[(number < 14) & (table.index % 36 < 3 + (number * 7 + 20) % 34)]
    return table.query("not (group == 'few' and mood == 'low')")
