"""The result of lmer or glmer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.compiled import announce_compilation
from decisionstats._numerics.mixed.blas_threads import numpy_on_one_thread
from decisionstats._numerics.mixed.groups import Groups
from decisionstats.errors import Note, warn
from decisionstats.models.families.distributions import NegativeBinomial
from decisionstats.models.families.links import LATENTS
from decisionstats.models.mixed.checks import identifiability_notes, require_free_levels, written
from decisionstats.models.mixed.model import MixedEstimates, MixedModel
from decisionstats.models.regression.inference import t_table
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.models.regression.problem import Problem, require_variation, shape_notes
from decisionstats.results import listed, result


class _Variances(NamedTuple):
    """The parts of the response's variance on the link scale."""

    fixed: float
    groups: float
    residual: float


@result
class MixedFit(LikelihoodFit):
    """A mixed model fitted by `lmer` or `glmer`.

    Attributes
    ----------
    reml : bool
        Whether the fit is by REML. Then `loglik`, `aic` and `bic` are the restricted likelihood's, as in R,
        and compare only models with the same fixed effects.
    """

    reml: bool = False
    tests: str = "wald"  # as in `MixedModel`

    @property
    def marginal_r_squared(self) -> float:
        """The share of the variance, on the link scale, that the fixed effects explain."""
        return self._variances.fixed / sum(self._variances)

    @property
    def conditional_r_squared(self) -> float:
        """The share that the fixed and the group effects explain together."""
        return 1 - self._variances.residual / sum(self._variances)

    @property
    def icc(self) -> float:
        """The intraclass correlation: the groups' share of the variance that the fixed effects leave."""
        return self._variances.groups / (self._variances.groups + self._variances.residual)

    def by_maximum_likelihood(self) -> "MixedFit":
        """The same model of the same rows without REML, like lme4's `refitML`."""
        if not self.reml:
            return self
        lmer: Callable[..., MixedFit] = self.fitter
        return fit_mixed(self._problem(), partial(lmer, reml=False), reml=False, tests=self.tests)

    @cached_property
    def _variances(self) -> _Variances:
        """Nakagawa and Schielzeth's, with the mean of z'Σz over the rows where there are slopes."""
        matrices = self._own_matrices()
        terms = zip(matrices.effects, self.parameters.covariances, strict=True)
        return _Variances(
            fixed=float(np.var(matrices.fixed @ self.parameters.coefficients[0], ddof=1)),
            groups=float(sum(np.sum(z @ covariance[0] * z) / len(z) for z, covariance in terms)),
            residual=float(self._residual_variance()),
        )

    def _residual_variance(self) -> float:
        if self.family.link in LATENTS:
            return LATENTS[self.family.link].variance
        if self.family.name == "gaussian":
            return self.dispersion * np.mean(1 / self.weights)
        if self.family.name == "gamma":
            return np.log1p(self.dispersion)
        # A log-normal variable with the count's squared coefficient of variation.
        extra = 1 / self.family.theta if isinstance(self.family, NegativeBinomial) else 0.0
        return np.log1p(1 / np.average(self.response, weights=self.weights) + extra)

    def _title(self) -> str:
        if self.family.name != "gaussian":
            return "Mixed model by maximum likelihood (Laplace)"
        return f"Linear mixed model by {'REML' if self.reml else 'maximum likelihood'}"

    def _fit_lines(self) -> list[str]:
        scale = "" if self.family.name == "gaussian" else " (link scale)"
        return [
            f"REML criterion {-2 * self.loglik:.2f}" if self.reml else self._likelihood_line(),
            *self._spread_lines(),
            f"R²{scale}: marginal {self.marginal_r_squared:.3f}, conditional "
            f"{self.conditional_r_squared:.3f}; intraclass correlation {self.icc:.3f}",
        ]

    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        matrices = self._own_matrices()
        eta = self.parameters.predictor(matrices)[0]
        _, _, weights = self.family.derivatives(self.response, self.weights, eta, self.dispersion)
        covariances = [covariance[0] for covariance in self.parameters.covariances]
        with announce_compilation():
            sds = Groups(matrices.effects, matrices.codes).conditional_sds(covariances, weights)
        return [
            t_table(effects.ravel(), sd.ravel(), np.inf, level).drop(columns=["statistic", "df", "p_value"])
            for effects, sd in zip(self.parameters.effects, sds, strict=True)
        ]


@announce_compilation()
@numpy_on_one_thread()
def fit_mixed(problem: Problem, fitter: Callable[..., Any], *, reml: bool, tests: str) -> MixedFit:
    """Check the problem, fit it, and warn of what needs attention."""
    require_variation(problem)
    model = MixedModel(problem, reml=reml, tests=tests)
    if tests != "wald":
        require_free_levels(problem, model.x, model.groups)
    is_infinite, separation_notes = problem.separation()
    found = model.estimate(problem.y)
    notes = problem.alias_notes() + identifiability_notes(problem, model.groups)
    notes += separation_notes or _fit_notes(problem, found)
    warn(*notes)
    return MixedFit(
        **replace(problem, family=found.family).shared_fields(),
        fitter=fitter,
        parameters=found.parameters,
        converged=found.converged and not separation_notes,
        notes=tuple(notes),
        loglik=found.loglik,
        covariance=found.covariance,
        shape_covariance=found.joint_covariance,
        is_untestable=is_infinite | ~(found.covariance.diagonal() > 0).all(),
        inference=found.inference,
        weights=problem.weights,
        dispersion=found.dispersion,
        singular=any(found.is_singular),
        reml=reml,
        tests=tests,
    )


def _fit_notes(problem: Problem, found: MixedEstimates) -> list[Note]:
    notes = shape_notes(found.family)
    if not found.converged:
        message = (
            "The search for the maximum likelihood did not converge, so the estimates may be wrong. "
            "Simplify the group terms, or use bayes_glmer."
        )
        notes.append(Note(message, kind="not_converged"))
    if singular := [written(group) for group in compress(problem.design.groups, found.is_singular)]:
        message = (
            f"Singular fit in {listed(singular)}: an SD is estimated at 0 or a correlation at ±1, so the "
            "data cannot support the whole term. Drop it, drop its correlations with ||, or use bayes_glmer."
        )
        notes.append(Note(message, kind="singular"))
    return notes
