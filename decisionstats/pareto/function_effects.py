"""The effect that each function gets in `pareto_model`."""

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from decisionstats.dataset.names import require_columns
from decisionstats.formula import ModelFrame
from decisionstats.formula.design import learn_design

# With fewer players, a function's own effect would absorb theirs.
LEAST_PLAYERS_A_FUNCTION = 3


def function_contrasts(frame: ModelFrame, cluster: str) -> pd.DataFrame | None:
    """Columns that give each function its effect, or None where the plain factor does.

    A term such as a condition may be the same throughout each function. The factor would then take that
    term's effect for its own, so these columns span only what such terms leave. A function with few players
    gets no effect, nor does one whose labels are all the same, since its effect would be infinite.
    """
    rows = frame.rows
    codes, names = pd.factorize(rows["function"])
    fixed = learn_design(frame).from_values(frame.values, len(rows)).fixed
    first_rows = fixed[np.unique(codes, return_index=True)[1]]
    of_function = first_rows[:, (fixed == first_rows[codes]).all(axis=0)]
    n_players, n_labels = (
        rows[name].groupby(codes).nunique() for name in (cluster, frame.formula.response.label)
    )
    has_effect = ((n_players >= LEAST_PLAYERS_A_FUNCTION) & (n_labels > 1)).to_numpy()
    if of_function.shape[1] == 1 and has_effect.all() and len(names) > 1:
        return None
    spanned = of_function[has_effect]
    spanned = spanned / np.maximum(np.abs(spanned).max(axis=0, initial=0), np.finfo(float).tiny)
    basis = null_space(spanned.T) if has_effect.any() else np.empty((0, 0))
    return pd.DataFrame(basis, index=np.asarray(names)[has_effect]).add_prefix("function_effect_")


def with_contrasts(rows: pd.DataFrame, contrasts: pd.DataFrame) -> pd.DataFrame:
    """A function without an effect of its own is an average one."""
    require_columns(["function"], rows.columns, "pareto_model")
    own = contrasts.reindex(np.asarray(rows["function"]), fill_value=0.0).set_axis(rows.index)
    return pd.concat([rows.drop(columns=contrasts.columns, errors="ignore"), own], axis=1)
