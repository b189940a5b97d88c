"""The result of a maximum likelihood fit, by glm or glmer."""

import numpy as np
import pandas as pd
from scipy import special

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.formula.design import Matrices
from decisionstats.models.regression.fitted import Regression
from decisionstats.models.regression.parameters import spread_table, spreads
from decisionstats.results import Summary, counted, format_number, format_table, result


def wald_table(estimates: Floats, errors: Floats, df: float, level: float) -> pd.DataFrame:
    """Tests against 0 and intervals, from the t distribution; with infinite `df`, the normal."""
    margin = special.stdtrit(df, (1 + level) / 2) * errors
    statistic = estimates / np.where(errors > 0, errors, np.nan)
    return pd.DataFrame(
        {
            "estimate": estimates,
            "std_error": errors,
            "statistic": statistic,
            "p_value": 2 * special.stdtr(df, -abs(statistic)),
            "conf_low": estimates - margin,
            "conf_high": estimates + margin,
        }
    )


@result
class LikelihoodFit(Regression):
    """A regression fitted by maximum likelihood.

    Attributes
    ----------
    loglik : float
        The maximised log-likelihood, with all its constants, as R's `logLik` gives it.
    covariance : ndarray
        The covariance of the estimates of `terms`.
    df : float
        The degrees of freedom of the t tests; infinite for z tests.
    dispersion : float
        The residual variance (gaussian), the squared coefficient of variation (gamma), or 1.
    singular : bool
        Whether a group SD was estimated at 0, or a correlation at ±1.
    cluster : str or None
        The column by which the standard errors are clustered.
    """

    loglik: float
    covariance: Floats
    is_untestable: Bools
    df: float
    dispersion: float
    singular: bool = False
    cluster: str | None = None
    unclustered_covariance: Floats | None = None

    @property
    def n_parameters(self) -> int:
        """The number of coefficients, SDs, correlations and dispersions."""
        return len(self.terms) + spreads(self.parameters).size + self.family.has_dispersion

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, which counts rows as R does."""
        return float(np.log(len(self.rows)) * self.n_parameters - 2 * self.loglik)

    def group_sds(self) -> pd.DataFrame:
        """The SDs and correlations of the group effects, like lme4's `VarCorr`."""
        return spread_table(self.design.groups).assign(estimate=spreads(self.parameters)[0])

    def summary(self) -> Summary:
        """The model, its fit, its estimates and any warnings, laid out as in R."""
        title = (
            "Mixed model by maximum likelihood (Laplace)"
            if self.design.groups
            else "Generalised linear model"
        )
        lines = self._heading(title + ", NOT CONVERGED" * (not self.converged))
        lines.append(f"Log-likelihood {self.loglik:.2f}, AIC {self.aic:.1f}, BIC {self.bic:.1f}")
        if self.family.has_dispersion:
            name = "Residual SD" if self.family.name == "gaussian" else "Residual coefficient of variation"
            lines.append(f"{name}: {format_number(self.dispersion**0.5)}")
        if self.design.groups:
            lines += ["", "Group effects:", format_table(self.group_sds()[["term", "estimate"]])]
        tests = "z tests" if np.isinf(self.df) else f"t tests on {counted(int(self.df), 'degree')} of freedom"
        clustered = f"standard errors clustered by {self.cluster}; " if self.cluster else ""
        lines += ["", f"Coefficients ({clustered}{tests}; 95% intervals):", format_table(self.tidy())]
        return Summary("\n".join(lines + [f"\nWarning: {note}" for note in self.notes]))

    def _coefficient_table(self, level: float) -> pd.DataFrame:
        errors = np.sqrt(np.where(self.is_untestable, np.nan, np.diag(self.covariance)))
        return wald_table(self.parameters.coefficients[0], errors, self.df, level)

    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        from decisionstats._numerics.compiled import announce_compilation
        from decisionstats._numerics.regression.laplace import Groups

        matrices = self._matrices(self.rows)
        eta = self.parameters.predictor(matrices)[0]
        weights = self.family.derivatives(self.response, self.trials, eta, self.dispersion)[2]
        covariances = [covariance[0] for covariance in self.parameters.covariances]
        with announce_compilation():
            sds = Groups(matrices.effects, matrices.codes).conditional_sds(covariances, weights)
        return [
            wald_table(effects.ravel(), sd.ravel(), np.inf, level).drop(columns=["statistic", "p_value"])
            for effects, sd in zip(self.parameters.effects, sds, strict=True)
        ]

    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The value, then its gradient in the coefficients for the delta method."""
        eta = self.parameters.predictor(matrices)
        variance = self.parameters.unseen_variance(matrices) if new_groups == "average" else 0.0
        slopes = weights * self.family.slope(eta, variance)[0]
        return np.append(self.family.mean(eta, variance)[0] @ weights, slopes @ matrices.fixed) / len(weights)

    def _lacks_error(self, gradients: Floats) -> Bools:
        """Whether each quantity owes most of its variance to coefficients that have no standard error."""
        if not self.converged or self.unclustered_covariance is None or not self.is_untestable.any():
            return np.full(len(gradients), not self.converged)
        plain, lacking = self.unclustered_covariance, self.is_untestable
        # The part that would remain if the other coefficients were known.
        information = np.linalg.inv(plain)[np.ix_(lacking, lacking)]
        own = np.sum(gradients[:, lacking] * np.linalg.solve(information, gradients[:, lacking].T).T, axis=1)
        return own > np.sum(gradients @ plain * gradients, axis=1) / 2

    def _infer(self, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
        values, gradients = averages[:, 0], averages[:, 1:]
        errors = np.sqrt(np.einsum("ia,ab,ib->i", gradients, self.covariance, gradients).clip(0))
        errors[self._lacks_error(gradients)] = np.nan
        if not is_mean:
            return wald_table(values, errors, self.df, level)
        # An interval on the link scale keeps a probability between 0 and 1.
        with np.errstate(all="ignore"):
            eta = self.family.to_link(values)
            linked = wald_table(eta, errors / self.family.slope(eta), self.df, level)
        bounds = {name: self.family.mean(linked[name].to_numpy()) for name in ("conf_low", "conf_high")}
        return pd.DataFrame({"estimate": values, "std_error": errors} | bounds)
