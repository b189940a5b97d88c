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


def wilson_interval(share: Any, trials: Any, df: Any, level: float) -> tuple[Any, Any]:
    """Wilson's limits for a share p of n trials: (np + t²/2 ± t √(np(1 − p) + t²/4)) / (n + t²)."""
    t = t_margin(1.0, df, level)
    centre = (trials * share + t**2 / 2) / (trials + t**2)
    margin = t * np.sqrt(trials * share * (1 - share) + t**2 / 4) / (trials + t**2)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)
