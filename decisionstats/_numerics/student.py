"""Intervals and tests from Student's t distribution; with infinite degrees of freedom, the normal."""

from typing import Any

import numpy as np
from scipy import special


def t_margin(std_error: Any, df: Any, level: float) -> Any:
    """Half the width of a two-sided interval."""
    return special.stdtrit(df, (1 + level) / 2) * std_error


def t_p_value(statistic: Any, df: Any) -> Any:
    """The two-sided p-value."""
    return 2 * special.stdtr(df, -np.abs(statistic))
