"""The terms of `pareto_model`: those that a user may write, and the effects that it adds for functions."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import null_space

from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats.dataset.names import MADE_BY, require_columns
from decisionstats.errors import FormulaError
from decisionstats.formula import Formula, ModelFrame, parse_formula
from decisionstats.formula.design import learn_design
from decisionstats.models.baseline import BASELINE_COLUMNS, FUNCTION_EFFECT, RESPONSE

# With fewer players, a function's own effect would absorb theirs.
LEAST_PLAYERS_A_FUNCTION = 3


def own_formula(formula: str, response: str, known: list[str]) -> Formula:
    left, tilde, right = str(formula).partition("~")
    if not tilde or left.strip() not in ("", "pareto", RESPONSE):
        raise FormulaError(
            f'pareto_model explains the Pareto label, so give only its terms, as in "~ acr_scaled"; '
            f"not {formula!r}."
        )
    written = parse_formula(f"{response} ~ {right.strip()}", known)
    if written.groups:
        raise written.groups[0].node.error(
            "pareto_model clusters its errors by player, so leave this term out."
        )
    if written.offsets:
        raise written.variables[written.offsets[0]].error(
            "pareto_model has its own baseline, so leave this out."
        )
    if not written.fixed.intercept:
        raise written.right.error("pareto_model needs its intercept.")
    return written


def require_known_beforehand(written: Formula, data: Any) -> None:
    """Where a click landed and what it scored go with its label in score-blind players too."""
    outcomes = {
        "score",
        "pareto",
        "front_distance",
        "dominated",
        *(f"kernel_distance_{name}" for name in KERNELS),
    }
    if isinstance(data, xr.Dataset):
        outcomes |= {
            name for name in MADE_BY["add_movement"] if name in data and "column" not in data[name].attrs
        }
        outcomes |= {str(axis) for axis in np.ravel(data.coords.get("axis", []))}
    for node in written.variables.values():
        for name in node.columns():
            if name in outcomes:
                raise node.error(
                    f"{name} describes the click itself, so it goes with the label even in players who "
                    "ignore scores. Use what was known before it, such as previous_score."
                )
            if name in BASELINE_COLUMNS:
                raise node.error(f"pareto_model adds {name} itself, so leave it out.")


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
    return pd.DataFrame(basis, index=np.asarray(names)[has_effect]).add_prefix(FUNCTION_EFFECT)


def with_contrasts(rows: pd.DataFrame, contrasts: pd.DataFrame) -> pd.DataFrame:
    """A function without an effect of its own is an average one."""
    require_columns(["function"], rows.columns, "pareto_model")
    own = contrasts.reindex(np.asarray(rows["function"]), fill_value=0.0).set_axis(rows.index)
    return pd.concat([rows.drop(columns=contrasts.columns, errors="ignore"), own], axis=1)
