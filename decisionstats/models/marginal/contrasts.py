"""Contrasts of marginal means or slopes, adjusted for the number of comparisons."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.multiplicity import ADJUSTMENTS, adjust_p_values
from decisionstats._numerics.student import t_margin
from decisionstats.dataset.names import as_names
from decisionstats.errors import DataError, Keyword, require_choice
from decisionstats.models.marginal.columns import shown_name
from decisionstats.models.marginal.estimates import CellEstimates, estimates_on
from decisionstats.models.marginal.grid import Grid, level_place
from decisionstats.models.marginal.means import (
    MarginalTable,
    Request,
    label_text,
    scale_details,
    transformed,
)
from decisionstats.models.marginal.protocol import Fit, Tested
from decisionstats.models.marginal.scales import link_scale, ratio_scale, response_scale
from decisionstats.results import result

MAX_CONTRASTS = 10_000
_METHODS = {"tukey": "Tukey", "dunnett": "Dunnett"} | ADJUSTMENTS


@result
class Contrasts(MarginalTable):
    """Comparisons of marginal means or slopes. The p-values and intervals are the adjusted ones.

    Attributes
    ----------
    adjust : str
        The adjustment, made within each combination of `by`.
    """

    adjust: str
    is_ratio: bool

    def plot(self, ax: Any = None) -> Any:
        """Draw each contrast with its interval, beside the line of no difference."""
        from decisionstats.plots.estimates import plot_contrasts

        label = f"{self.quantity} ({self.level * 100:g}% interval)"
        return plot_contrasts(self.table, [shown_name(name) for name in self.by], label, self.is_ratio, ax)


class _Comparisons(NamedTuple):
    """One family of contrasts."""

    names: list[str]
    weights: Floats  # by (contrast, cell)
    adjustments: tuple[str, ...]  # those that suit it, the default first


def _levels(grid: Grid, of: list[str]) -> list[tuple[Any, ...]]:
    """The cells that are compared, with the first column changing fastest."""
    return [cell[::-1] for cell in product(*(grid.axes[name].labels for name in reversed(of)))]


def _cell_place(grid: Grid, of: list[str], cell: Any) -> int:
    values = list(cell) if isinstance(cell, tuple | list) else [cell]
    if len(values) != len(of):
        raise DataError(
            f"Name a cell by one level of each of {', '.join(of)}, such as {_levels(grid, of)[0]}."
        )
    labels = [grid.axes[name].labels for name in of]
    places = [level_place(*each) for each in zip(of, labels, values, strict=True)]
    return int(np.ravel_multi_index(places, [len(each) for each in labels], order="F"))


def _differences(cells: list[tuple[Any, ...]], pairs: list[Any], sign: str) -> tuple[list[str], Floats]:
    texts = [" ".join(map(label_text, cell)) for cell in cells]
    texts = [f"({text})" if sign.strip() in text else text for text in texts]
    first, second = np.array(pairs).T
    identity = np.eye(len(cells))
    return [texts[a] + sign + texts[b] for a, b in pairs], identity[first] - identity[second]


def _custom_weights(grid: Grid, of: list[str], name: str, given: Any) -> Floats:
    cells = _levels(grid, of)
    weights = np.zeros(len(cells))
    if isinstance(given, Mapping | pd.Series):
        places, values = [_cell_place(grid, of, cell) for cell, _ in given.items()], [*dict(given).values()]
    else:
        places, values = list(range(len(cells))), given
    if np.shape(values) == (len(places),) and np.asarray(values).dtype.kind in "iuf":
        np.add.at(weights, places, values)
    if not (np.isfinite(weights).all() and weights.any()):
        order = ", ".join(" ".join(map(label_text, cell)) for cell in cells[:12])
        raise DataError(
            f"The contrast {name!r} needs {len(cells)} numbers, not all 0, in the order {order}; "
            "or a dict of numbers by level."
        )
    return weights


def _comparisons(grid: Grid, of: list[str], reference: Any, custom: Any, sign: str) -> _Comparisons:
    cells = _levels(grid, of)
    if custom is not None:
        if reference is not None:
            raise DataError("Pass ", Keyword("reference"), " or ", Keyword("custom"), ", not both.")
        if not isinstance(custom, Mapping) or not custom:
            raise DataError('custom must be a dict of weights by name, such as {"trend": [-1, 0, 1]}.')
        weights = np.array([_custom_weights(grid, of, name, given) for name, given in custom.items()])
        return _Comparisons([str(name) for name in custom], weights, tuple(ADJUSTMENTS))
    if len(cells) < 2:
        raise DataError("contrasts needs a column with two or more levels to compare.")
    count = len(grid.labels) // len(cells) * (len(cells) - 1)
    count = count * len(cells) // 2 if reference is None else count
    if count > MAX_CONTRASTS:
        raise DataError(
            f"{count:,} contrasts pass the limit of {MAX_CONTRASTS:,}. Choose levels with at=, or compare "
            "with one level by reference=."
        )
    if reference is None:
        pairs = list(combinations(range(len(cells)), 2))
        return _Comparisons(*_differences(cells, pairs, sign), ("tukey", *ADJUSTMENTS))
    base = _cell_place(grid, of, reference)
    pairs = [(place, base) for place in range(len(cells)) if place != base]
    return _Comparisons(*_differences(cells, pairs, sign), ("dunnett", *ADJUSTMENTS))


def _adjusted(table: pd.DataFrame, estimates: CellEstimates, sums: Any, adjust: str, level: float) -> Floats:
    """The p-values, lower ends and upper ends for the tested contrasts of one family."""
    estimate, error, t, df, p = table[["estimate", "std_error", "statistic", "df", "p_value"]].to_numpy().T
    if adjust in ADJUSTMENTS:
        p, critical = adjust_p_values(p, adjust), t_margin(1.0, df, 1 - (1 - level) / len(p))
    else:
        # Imported here because SciPy's splines load slowly.
        from decisionstats._numerics.regression.simultaneous import dunnett, tukey

        n_means = len(np.unique(sums.indices))
        largest = tukey(n_means) if adjust == "tukey" else dunnett(estimates.correlation(sums))
        p, critical = largest.p_value(t, df), largest.critical_value(level, df)
    return np.column_stack([p, estimate - critical * error, estimate + critical * error])


def _adjustment_line(adjust: str, count: int, by: list[str]) -> list[str]:
    if count == 1:
        return []
    if adjust == "none":
        return ["Not adjusted for the number of comparisons."]
    within = f" within each {' and '.join(by)}" if by else ""
    intervals = ", and intervals by Bonferroni's" if adjust in ADJUSTMENTS and adjust != "bonferroni" else ""
    return [f"Adjusted by {_METHODS[adjust]}'s method for {count:,} comparisons{within}{intervals}."]


def contrasts(
    fit: Fit, request: Request, scale_name: str, reference: Any, custom: Any, adjust: str | None
) -> Contrasts:
    """See `Regression.contrasts`."""
    require_choice("scale", scale_name, ("link", "response", "ratio"))
    grid, of, by = request.grid(fit), as_names(request.of), as_names(request.by)
    ratio = ratio_scale(fit) if scale_name == "ratio" else None
    scale = response_scale(fit) if scale_name == "response" else link_scale(fit)
    family = _comparisons(grid, of, reference, custom, " / " if ratio else " - ")
    adjustments = family.adjustments if isinstance(fit, Tested) else ("none",)
    adjust = adjustments[0] if adjust is None else adjust
    require_choice("adjust", adjust, adjustments)

    count, cells = family.weights.shape
    strata = grid.labels[by].iloc[::cells]
    sums = sparse.csr_array(sparse.block_diag([sparse.csr_array(family.weights)] * len(strata)))
    estimates = estimates_on(grid, scale, request.slope)
    table = estimates.table(sums, request.level)
    if adjust != "none":
        tested = np.flatnonzero(table["p_value"].notna())
        for rows in np.split(tested, np.flatnonzero(np.diff(tested // count)) + 1):
            if len(rows) > 1:
                found = _adjusted(table.iloc[rows], estimates, sums[rows], adjust, request.level)
                table.loc[rows, ["p_value", "conf_low", "conf_high"]] = found

    quantity = f"{'Difference' if custom is None else 'Contrast'} in {request.quantity(scale)}"
    if ratio:
        table = transformed(table, ratio)
        quantity = ratio.name if request.slope is None else f"{ratio.name} per unit of {request.slope}"
    labels = strata.iloc[np.repeat(np.arange(len(strata)), count)].reset_index(drop=True)
    labels = labels.rename(columns=shown_name).assign(term=":".join(of), contrast=family.names * len(strata))
    table = pd.concat([labels, table], axis=1)
    details = [*scale_details(fit, scale), *_adjustment_line(adjust, count, by)]
    return Contrasts(
        **request.result_fields(grid, table, quantity, *details), adjust=adjust, is_ratio=bool(ratio)
    )
