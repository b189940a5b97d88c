"""How a fit turns estimates and standard errors into tests: the degrees of freedom of its contrasts."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.student import t_margin, t_p_value
from decisionstats.results import counted

INFERENCES = ("small_sample", "wald")
_T_COLUMNS = pd.Index(["estimate", "std_error", "statistic", "df", "p_value", "conf_low", "conf_high"])


class JointTest(NamedTuple):
    """An F test. With infinite `den_df`, `statistic` × `num_df` is χ² on `num_df` degrees of freedom."""

    statistic: float
    num_df: float
    den_df: float
    p_value: float


class Inference(Protocol):
    """The reference distributions of a fit's tests. It must survive pickling.

    `contrasts` has a row for each linear combination and a column for each of the fit's `terms`.
    """

    @property
    def name(self) -> str:
        """For the summary, such as "t tests on Satterthwaite's degrees of freedom"."""

    def df(self, contrasts: Floats) -> Floats:
        """The degrees of freedom of each row's t test; infinite for a z test."""

    def joint(self, contrasts: Floats, coefficients: Floats, covariance: Floats) -> JointTest:
        """The test that all the rows, which are linearly independent, are 0."""


@dataclass(frozen=True)
class Wald:
    """The same degrees of freedom for every test."""

    den_df: float = np.inf

    @property
    def name(self) -> str:
        """For the summary."""
        if np.isinf(self.den_df):
            return "z tests"
        return f"t tests on {counted(int(self.den_df), 'degree')} of freedom"

    def df(self, contrasts: Floats) -> Floats:
        """`den_df` for each row."""
        return np.full(len(contrasts), float(self.den_df))

    def joint(self, contrasts: Floats, coefficients: Floats, covariance: Floats) -> JointTest:
        """The Wald statistic over its number of rows, against F."""
        count = len(contrasts)
        return f_test(wald_statistic(contrasts, coefficients, covariance) / count, count, self.den_df)


def wald_statistic(contrasts: Floats, coefficients: Floats, covariance: Floats) -> float:
    """(Lβ)' (LVL')⁻¹ (Lβ); NaN if LVL' is singular, as it is with more rows than clusters."""
    variance = contrasts @ covariance @ contrasts.T
    if not (np.isfinite(variance).all() and (np.diag(variance) > 0).all()):
        return np.nan
    errors = np.sqrt(np.diag(variance))
    values, vectors = np.linalg.eigh(variance / errors / errors[:, None])
    if values[0] < 1e-13 * values[-1]:
        return np.nan
    return float(np.sum((contrasts @ coefficients / errors @ vectors) ** 2 / values))


def f_test(statistic: float, num_df: float, den_df: float) -> JointTest:
    """The test of an F statistic; `den_df` may be infinite."""
    if np.isinf(den_df):
        p_value = special.chdtrc(num_df, statistic * num_df)
    else:
        p_value = special.fdtrc(num_df, den_df, statistic)
    return JointTest(float(statistic), float(num_df), float(den_df), float(p_value))


def t_table(estimates: Floats, errors: Floats, df: Floats | float, level: float) -> pd.DataFrame:
    """Tests against 0 and intervals, from the t distribution; with infinite `df`, the normal."""
    df = np.where(np.isnan(errors), np.nan, df)
    margin = t_margin(errors, df, level)
    statistic = estimates / np.where(errors > 0, errors, np.nan)
    columns = (
        estimates,
        errors,
        statistic,
        df,
        t_p_value(statistic, df),
        estimates - margin,
        estimates + margin,
    )
    return pd.DataFrame(np.column_stack(columns), columns=_T_COLUMNS.view())
