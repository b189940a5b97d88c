"""The result of a maximum likelihood fit, by glm, glmer or lmer."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.errors import DataError, require_choice, require_level
from decisionstats.formula.design import Matrices
from decisionstats.models.families.distributions import NegativeBinomial
from decisionstats.models.families.ordinal import Ordinal
from decisionstats.models.regression.fitted import Regression
from decisionstats.models.regression.inference import Inference, JointTest, t_table
from decisionstats.models.regression.parameters import spread_table, spreads
from decisionstats.models.regression.predictions import NEW_GROUPS
from decisionstats.models.regression.problem import Problem
from decisionstats.results import Summary, format_number, format_table, listed, result

# A clustered error that misses this share of the variance is 5% too small. It lets an average over ten or
# more players keep its error when one of them has a dummy of their own.
MOST_UNSEEN = 0.1
# Of the estimates' correlations. A combination's variance has a relative error of about 1e-16 over it.
LEAST_EIGENVALUE = 1e-13
# A clustered variance below this share of the unclustered one is 0 but for rounding.
UNANIMOUS = 1e-12


@result
class LikelihoodFit(Regression):
    """A regression fitted by maximum likelihood.

    Attributes
    ----------
    loglik : float
        The maximised log-likelihood, with all its constants, as R's `logLik` gives it.
    covariance : ndarray
        The covariance of the estimates of `terms`.
    singular : bool
        Whether a group SD was estimated at 0, or a correlation at ±1.
    cluster : str or None
        The column by which the standard errors are clustered.
    """

    loglik: float
    covariance: Floats
    is_untestable: Bools
    inference: Inference
    singular: bool = False
    cluster: str | None = None
    unclustered_covariance: Floats | None = None
    unseen_covariance: Floats | None = None  # the part of it that rests on single clusters
    shape_covariance: Floats | None = None  # of the coefficients and then the family's `shape`

    @property
    def df(self) -> float:
        """The fewest degrees of freedom of any coefficient; infinite for z tests. `tidy` has each one's."""
        return float(self._coefficient_table(0.95)["df"].min())

    @property
    def n_parameters(self) -> int:
        """The number of coefficients, SDs, correlations, and parameters of the family."""
        of_family = 1 if self.family.has_dispersion else len(self.family.shape)
        return len(self.terms) + spreads(self.parameters).size + of_family

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, which counts rows as R does."""
        return float(np.log(len(self.rows)) * self.n_parameters - 2 * self.loglik)

    def tidy(self, *, odds_ratios: bool = False, level: float = 0.95) -> pd.DataFrame:
        """The coefficients, one a row, with intervals of probability `level`; an aliased one has NaN.

        `odds_ratios` exponentiates the estimates and intervals, but not `std_error`. An ordinal fit has
        `thresholds` in place of an intercept.
        """
        table = super().tidy(odds_ratios=odds_ratios, level=level)
        return table[1:].reset_index(drop=True) if isinstance(self.family, Ordinal) else table

    def thresholds(self, *, level: float = 0.95) -> pd.DataFrame:
        """An ordinal fit's cuts between categories, as R's `clm` gives them: P(y ≤ k) = F(cut − xβ)."""
        require_level(level)
        family = self._ordinal_family("thresholds")
        gradients = np.zeros((len(family.thresholds), len(self.terms) + len(family.shape)))
        gradients[:, 0] = -1
        gradients[:, len(self.terms) :] = family.from_gaps * np.diff(family.thresholds)
        cuts = np.array(family.thresholds) - self.parameters.coefficients[0, 0]
        table = self._t_table(gradients, level, cuts).drop(columns=["statistic", "p_value"])
        table.insert(0, "term", [f"{low}|{high}" for low, high in pairwise(family.levels)])
        return table

    def probabilities(
        self, newdata: Any = None, *, new_groups: str = "average", as_new: bool | str | Sequence[str] = False
    ) -> pd.DataFrame:
        """An ordinal fit's probability of each category, one a column. The arguments are `predict`'s."""
        require_choice("new_groups", new_groups, NEW_GROUPS)
        family, groups = self._ordinal_family("probabilities"), self._named_groups(as_new)

        def compute(rows: pd.DataFrame) -> Floats:
            matrices = self._matrices(rows, groups)
            variance = self.parameters.unseen_variance(matrices) if new_groups == "average" else 0.0
            return family.probabilities(self.parameters.predictor(matrices), variance)[0]

        columns = self.design.columns_of(self.design.labels(groups))
        return self._shares_on_complete_rows(newdata, compute, columns, family.levels)

    def _ordinal_family(self, method: str) -> Ordinal:
        if not isinstance(self.family, Ordinal):
            raise DataError(f'{method}() is for family="ordinal", and this fit is {self.family.name}.')
        return self.family

    def group_sds(self) -> pd.DataFrame:
        """The SDs and correlations of the group effects, like lme4's `VarCorr`."""
        return spread_table(self.design.groups).assign(estimate=spreads(self.parameters)[0])

    def summary(self) -> Summary:
        """The model, its fit, its estimates and any warnings, laid out as in R."""
        lines = self._heading(self._title() if self.converged else f"{self._title()}, NOT CONVERGED")
        lines += self._fit_lines()
        if self.design.groups:
            lines += ["", "Group effects:", format_table(self.group_sds()[["term", "estimate"]])]
        clustered = f"standard errors clustered by {self.cluster}; " if self.cluster else ""
        tests = "z tests" if self.df == np.inf else self.inference.name
        lines += ["", f"Coefficients ({clustered}{tests}; 95% intervals):", _shown(self.tidy())]
        if isinstance(self.family, Ordinal):
            lines += ["", "Thresholds:", _shown(self.thresholds())]
        return Summary("\n".join(lines + [f"\nWarning: {note}" for note in self.notes]))

    def _problem(self) -> Problem:
        """The checked arrays of the fitted rows, for fitting them again."""
        return Problem(
            frame=self.frame,
            design=self.design,
            matrices=self._own_matrices(),
            is_estimable=self.is_estimable,
            family=self.family,
            y=self.response,
            trials=self.trials,
            weights=self.weights,
            event=self.event,
        )

    def _title(self) -> str:
        """The summary's first line."""
        return "Generalised linear model"

    def _fit_lines(self) -> list[str]:
        """The summary's lines on how well the model fits."""
        return [self._likelihood_line(), *self._spread_lines()]

    def _likelihood_line(self) -> str:
        return f"Log-likelihood {self.loglik:.2f}, AIC {self.aic:.1f}, BIC {self.bic:.1f}"

    def _spread_lines(self) -> list[str]:
        if isinstance(self.family, NegativeBinomial):
            return [f"Theta: {format_number(self.family.theta)} (variance = mean + mean² / theta)"]
        if not self.family.has_dispersion:
            return []
        name = "Residual SD" if self.family.name == "gaussian" else "Residual coefficient of variation"
        return [f"{name}: {format_number(self.dispersion**0.5)}"]

    def _test_each(self, contrasts: Floats, level: float, values: Floats | None = None) -> pd.DataFrame:
        """A t test and interval for each row of `contrasts`, whose columns are `terms`.

        For the delta method, `contrasts` are the gradients of `values`, and may go on to the family's shape.
        """
        self._require_precision()
        if values is None:
            values = contrasts @ self.parameters.coefficients[0]
        return self._t_table(contrasts, level, values)

    def _t_table(self, contrasts: Floats, level: float, values: Floats) -> pd.DataFrame:
        covariance = self.covariance if contrasts.shape[1] == len(self.covariance) else self.shape_covariance
        of_terms = contrasts[:, : len(self.covariance)]
        errors = np.full(len(values), np.nan)
        if covariance is not None:
            errors = np.sqrt(np.sum(contrasts @ covariance * contrasts, axis=1).clip(0))
        errors[self._lacks_error(of_terms)] = np.nan
        return t_table(values, errors, self.inference.df(of_terms), level)

    def _require_precision(self) -> None:
        """Refuse to combine coefficients whose variances would cancel to rounding error."""
        if self._collinear_terms:
            raise DataError(
                f"{listed(self._collinear_terms)} are so nearly collinear that rounding would spoil this "
                "result. Centre any predictor that lies far from 0, such as a timestamp: scale(x)."
            )

    @cached_property
    def _collinear_terms(self) -> list[str]:
        plain = self.covariance if self.unclustered_covariance is None else self.unclustered_covariance
        if not (self.converged and plain.size and (np.diag(plain) > 0).all()):
            return []
        errors = np.sqrt(np.diag(plain))
        values, vectors = linalg.eigh(plain / errors / errors[:, None], subset_by_index=(0, 0))
        return list(compress(self.terms, abs(vectors[:, 0]) > 0.01)) if values[0] < LEAST_EIGENVALUE else []

    def _test_jointly(self, contrasts: Floats) -> JointTest:
        """The test that all the rows of `contrasts`, which are linearly independent, are 0."""
        if self._lacks_error(contrasts).any():
            return JointTest(np.nan, len(contrasts), np.nan, np.nan)
        return self.inference.joint(contrasts, self.parameters.coefficients[0], self.covariance)

    def _coefficient_table(self, level: float) -> pd.DataFrame:
        errors = np.sqrt(
            np.where(self.is_untestable | self._is_unanimous(), np.nan, np.diag(self.covariance))
        )
        return t_table(self.parameters.coefficients[0], errors, self._coefficient_df, level)

    @cached_property
    def _coefficient_df(self) -> Floats:
        df = np.full(len(self.covariance), np.nan)
        if not self.is_untestable.all():
            df[~self.is_untestable] = self.inference.df(np.eye(len(df))[~self.is_untestable])
        return df

    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        return []

    @np.errstate(over="ignore", invalid="ignore")  # a separated fit's means can be infinite
    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The value, then its gradient in the coefficients for the delta method."""
        eta = self.parameters.predictor(matrices)
        variance = self.parameters.unseen_variance(matrices) if new_groups == "average" else 0.0
        slopes = weights * self.family.slope(eta, variance)[0]
        sums = np.append(self.family.mean(eta, variance)[0] @ weights, slopes @ matrices.fixed)
        if isinstance(self.family, Ordinal):
            sums = np.append(sums, weights @ self.family.shape_slopes(eta, variance)[0])
        return sums / len(weights)

    def _lacks_error(self, gradients: Floats) -> Bools:
        """Whether each quantity needs an infinite coefficient, or leans on what one cluster alone informs."""
        if not self.is_untestable.any():
            return self._is_unanimous(gradients) | (not self.converged)
        if not self.converged or self.unseen_covariance is None or self.unclustered_covariance is None:
            return np.count_nonzero(gradients[:, self.is_untestable], axis=1) > 0
        unseen, total = (
            np.sum(gradients @ part * gradients, axis=1)
            for part in (self.unseen_covariance, self.unclustered_covariance)
        )
        return (unseen > MOST_UNSEEN * total) | self._is_unanimous(gradients)

    def _is_unanimous(self, gradients: Floats | None = None) -> Bools:
        """Whether all clusters give exactly the same value of each quantity, or else of each coefficient.

        A few clusters of counts can do so by luck, and the clustered error of 0 would claim certainty.
        """
        if self.cluster is None or self.unclustered_covariance is None:
            return np.zeros(len(self.covariance if gradients is None else gradients), dtype=bool)
        clustered, plain = (
            np.diag(part) if gradients is None else np.sum(gradients @ part * gradients, axis=1)
            for part in (self.covariance, self.unclustered_covariance)
        )
        return clustered < UNANIMOUS * plain

    def _infer(self, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
        table = self._test_each(averages[:, 1:], level, averages[:, 0])
        if not is_mean:
            return table
        values, errors, df = (table[name].to_numpy() for name in ("estimate", "std_error", "df"))
        # An interval on the link scale keeps a probability between 0 and 1.
        with np.errstate(all="ignore"):
            eta = self.family.to_link(values)
            linked = t_table(eta, errors / abs(self.family.slope(eta)), df, level)
        low, high = (self.family.mean(linked[name].to_numpy()) for name in ("conf_low", "conf_high"))
        if self.family.link == "inverse":  # the mean falls as η rises, and is unbounded as η nears 0
            low, high = high, np.where(np.isnan(low) & ~np.isnan(high), np.inf, low)
        return pd.DataFrame({"estimate": values, "std_error": errors, "conf_low": low, "conf_high": high})


def _shown(table: pd.DataFrame) -> str:
    """A table of estimates as text, without the infinite df of z tests."""
    if table.empty:
        return "(none)"
    return format_table(table if np.isfinite(table["df"]).any() else table.drop(columns="df"))
