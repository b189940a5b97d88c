"""Data for the regression tests. All of it is simulated."""

from pathlib import Path

import pandas as pd

FROZEN = Path(__file__).parents[1] / "reference"
SIMULATED = pd.read_csv(FROZEN / "models_simulated.csv")
# Its logistic fit has the intercept −log 3 and the slope 2 log 3.
D = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]})
