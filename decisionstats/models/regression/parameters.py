"""A regression's parameters, and the linear predictor that they give."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.formula.design import Group, Matrices


class Parameters(NamedTuple):
    """Each array's first axis runs over posterior draws; a maximum likelihood fit is one draw."""

    coefficients: Floats  # (draw, term)
    covariances: tuple[Floats, ...]  # (draw, term, term) for each group term
    effects: tuple[Floats, ...]  # (draw, level, term) for each group term

    def take(self, draws: slice) -> "Parameters":
        """Only those draws."""
        return self._mapped(lambda part: part[draws])

    def mean(self) -> "Parameters":
        """The mean over draws, as one draw."""
        return self._mapped(lambda part: part.mean(axis=0, keepdims=True))

    def _mapped(self, change: Callable[[Floats], Floats]) -> "Parameters":
        return Parameters(
            change(self.coefficients), tuple(map(change, self.covariances)), tuple(map(change, self.effects))
        )

    def predictor(self, matrices: Matrices) -> Floats:
        """η by (draw, row), with no effect for new levels."""
        eta = self.coefficients @ matrices.fixed.T + matrices.offset
        for columns, codes, effects in zip(matrices.effects, matrices.codes, self.effects, strict=True):
            is_known = codes >= 0
            if is_known.any():
                for place, column in enumerate(columns.T):
                    eta += effects[:, :, place].take(codes, axis=1) * np.where(is_known, column, 0.0)
        return eta

    def unseen_variance(self, matrices: Matrices) -> Floats | float:
        """The variance z'Σz that the unknown effects of new levels add to η, by (draw, row)."""
        variance: Any = 0.0
        for columns, codes, covariance in zip(
            matrices.effects, matrices.codes, self.covariances, strict=True
        ):
            if (codes < 0).any():
                of_new = np.where(codes[:, None] < 0, columns, 0.0)
                products = np.einsum("ia,ib->abi", of_new, of_new)
                variance = variance + np.tensordot(covariance, products).clip(0)
        return variance


def spread_table(groups: Sequence[Group]) -> pd.DataFrame:
    """One row for each SD and correlation: its full name, its group, and what it is of."""
    rows = []
    for group in groups:
        rows += [(f"sd {term}|{group.name}", group.name, "sd") for term in group.terms]
        for row, column in zip(*np.tril_indices(len(group.terms), -1), strict=True):
            rows.append((f"cor {group.terms[column]},{group.terms[row]}|{group.name}", group.name, "cor"))
    return pd.DataFrame(rows, columns=["term", "group", "kind"])


def spreads(parameters: Parameters) -> Floats:
    """The SDs and correlations by (draw, row of `spread_table`). A correlation with an SD of 0 is NaN."""
    parts = [np.empty((len(parameters.coefficients), 0))]
    for covariance in parameters.covariances:
        sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        rows, columns = np.tril_indices(sds.shape[1], -1)
        scales = sds[:, rows] * sds[:, columns]
        parts += [sds, (covariance[:, rows, columns] / np.where(scales > 0, scales, np.nan)).clip(-1, 1)]
    return np.hstack(parts)
