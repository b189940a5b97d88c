"""How the data's columns enter the fixed effects, and which predictions the data determine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.dataset.names import remedy_for_missing
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError
from decisionstats.formula import Factor, as_factor
from decisionstats.models.marginal.protocol import Fit

_STEPPING = {"floor", "ceiling", "round", "sign", "cut", "<", ">", "<=", ">=", "==", "!=", "%in%", "%%"}
_OWN_NAMES = (
    "term",
    "contrast",
    "estimate",
    "std_error",
    "statistic",
    "df",
    "p_value",
    "conf_low",
    "conf_high",
)


def fixed_labels(fit: Fit) -> list[str]:
    """The variables of the fixed effects, such as "log(x)"."""
    return [label for term in fit.design.formula.fixed.terms for label in term]


def fixed_columns(fit: Fit) -> list[str]:
    """The data's columns behind the fixed effects."""
    return fit.design.columns_of(fixed_labels(fit))


def require_used(names: Sequence[str], known: Sequence[str]) -> None:
    """Refuse a name that is not among the `known` columns of the fixed effects."""
    for name in names:
        if name not in known:
            raise DataError(f"The fixed effects use no column {name!r}. ", remedy_for_missing(name, known))


def shown_name(name: str) -> str:
    """A column's name in a table of estimates, where the estimates' own columns keep theirs."""
    return spare_name(name, _OWN_NAMES)


def is_categorical(fit: Fit, name: str) -> bool:
    """Whether the model knows the column only at its values, as with text or factor(x)."""
    if fit.design.variables.kinds[name] != "numbers":
        return True
    return not has_steps(fit, name) and any(
        isinstance(fit.frame.values[label], Factor) and name in fit.design.formula.variables[label].columns()
        for label in fixed_labels(fit)
    )


def categories_of(fit: Fit, name: str) -> Factor:
    """A column of categories in the fitted rows."""
    known = fit.frame.values.get(name)
    return known if isinstance(known, Factor) else as_factor(fit.rows[name])


def levels_of(fit: Fit, name: str) -> list[Any] | None:
    """The values of a categorical or two-valued column; None for a continuous one."""
    column, kind = fit.rows[name], fit.design.variables.kinds[name]
    if kind == "categories":
        return list(categories_of(fit, name).levels)
    distinct = np.unique(column.to_numpy(bool if kind == "booleans" else float))
    return distinct.tolist() if len(distinct) == 2 or is_categorical(fit, name) else None


def has_steps(fit: Fit, name: str) -> bool:
    """Whether predictions jump as the column changes, as with I(x > 3), so that a slope would mislead."""
    return any(
        name in part.columns() and _STEPPING & {*part.operators, part.value if part.kind == "call" else ""}
        for label in fixed_labels(fit)
        for part in fit.design.formula.variables[label].walk()
    )


def difference_step(values: Floats, sd: float) -> Floats:
    """Half the width of a central difference. It shrinks with the value, which keeps log(x) accurate."""
    return 1e-4 * np.clip(abs(values), 1e-5 * sd, sd)


def undetermined(fit: Fit, combinations: Floats) -> Bools:
    """By (row, aliased column): whether the row's value depends on taking that column's coefficient as 0.

    The rows combine all of the design's columns. One is estimable if its aliased entries follow from its
    others by the rule that holds in the data.
    """
    kept, aliased = combinations[:, fit.is_estimable], combinations[:, ~fit.is_estimable]
    size = abs(aliased) + abs(kept) @ abs(fit._aliases)
    return abs(aliased - kept @ fit._aliases) > 1e-6 * size
