"""The covariates by which a Pareto label is compared with a score-blind twin's.

They are free covariates, not an offset: an offset would force the twin's coefficient to 1, which is wrong
for anyone with skill, and players of constant skill would then show effects of reward.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import logit

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError

RESPONSE = "pareto_cell"
BASELINE_COLUMNS = ("habit",)
LEAST_RATE = 1e-4
# `baseline_covariates` as terms of a formula.
BASELINE_TERMS = (f"qlogis(pmin(pmax(habit, {LEAST_RATE}), {1 - LEAST_RATE}))", "habit")
# How the columns begin that `pareto_model` makes where the factor `function` would absorb a user's term.
FUNCTION_EFFECT = "function_effect_"


def has_baseline(columns: Iterable[str], needed_by: str) -> bool:
    """Whether labels come with their twin's. `chance` never stands in for it."""
    known = set(columns)
    if {RESPONSE, *BASELINE_COLUMNS} <= known:
        return True
    if "chance" in known:
        raise DataError(
            f"{needed_by} compares labels with habit and pareto_cell, which these labels lack: an earlier "
            "release made them, or those variables were dropped. Run label_pareto again."
        )
    return False


def baseline_covariates(rows: pd.DataFrame) -> Floats:
    """(row, covariate): the twin's rate and its log odds. There is no intercept."""
    rates = rows[list(BASELINE_COLUMNS)].to_numpy(float)
    return np.hstack([logit(rates.clip(LEAST_RATE, 1 - LEAST_RATE)), rates])
