"""Satterthwaite's degrees of freedom for the tests of a mixed model."""

from dataclasses import dataclass

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.models.regression.inference import JointTest, f_test, wald_statistic


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """A contrast whose variance v is itself estimated, with the variance Var(v), has 2v²/Var(v)."""

    transform: Floats  # from the white coefficients, to which the next two refer, to the fit's
    covariance: Floats
    covariance_errors: Floats  # as in `LinearEstimates`
    most: float = np.inf  # more degrees of freedom than this count as infinite

    @property
    def name(self) -> str:
        """For the summary."""
        return "t tests on Satterthwaite's degrees of freedom"

    def df(self, contrasts: Floats) -> Floats:
        """The degrees of freedom of each row."""
        white = contrasts @ self.transform
        with np.errstate(divide="ignore", invalid="ignore"):
            white /= abs(white).max(axis=1, keepdims=True, initial=0)
            variances = (white @ self.covariance * white).sum(axis=1)
            errors = (white @ self.covariance_errors * white).sum(axis=2) / variances
            df = 2 / (errors**2).sum(axis=0)
        return np.where(df > self.most, np.inf, df)

    def joint(self, contrasts: Floats, coefficients: Floats, covariance: Floats) -> JointTest:
        """The Wald F test, with Fai and Cornelius's degrees of freedom, as in lmerTest.

        The q rows are rotated into independent contrasts, each with its own ν. Their t² have the means
        ν/(ν − 2), and the F distribution is the one with the same mean.
        """
        count = len(contrasts)
        if count == 1 and (variance := (contrasts @ covariance @ contrasts.T).item()) > 0:
            # The same result in half the time, which counts in a power analysis.
            return f_test((contrasts @ coefficients).item() ** 2 / variance, 1, self.df(contrasts).item())
        statistic = wald_statistic(contrasts, coefficients, covariance) / count
        if np.isnan(statistic):
            return JointTest(np.nan, count, np.nan, np.nan)
        each = self.df(np.linalg.eigh(contrasts @ covariance @ contrasts.T)[1].T @ contrasts)
        if each.min() <= 2:  # such a t² has no mean
            return f_test(statistic, count, each.mean() if each.max() - each.min() < 1e-3 else 2.0)
        excess = np.mean(2 / (each - 2))
        return f_test(statistic, count, 2 + 2 / excess if excess > 0 else np.inf)
