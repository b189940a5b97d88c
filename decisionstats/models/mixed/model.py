"""A mixed model that is ready for any response: the step between a formula's arrays and the numerics."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.mixed.groups import Groups
from decisionstats._numerics.mixed.laplace import Laplace, LaplaceEstimates, maximize_laplace
from decisionstats._numerics.mixed.reml import LinearEstimates, LinearModel
from decisionstats._numerics.regression.identifiability import whiten
from decisionstats.errors import DataError
from decisionstats.models.families.distributions import Family
from decisionstats.models.mixed.checks import require_variation_within
from decisionstats.models.mixed.satterthwaite import Satterthwaite
from decisionstats.models.regression.inference import Inference, Wald
from decisionstats.models.regression.parameters import Parameters
from decisionstats.models.regression.problem import Problem

# A group SD below this, on the link scale or in residual SDs, is 0 for every purpose.
SINGULAR_SD = 1e-3
# With more rounding error than this, degrees of freedom could be 1% out.
MOST_ROUNDING = 1e-5


class MixedEstimates(NamedTuple):
    """A mixed model's estimates, in the data's units."""

    parameters: Parameters
    joint_covariance: Floats  # of the coefficients and then the family's shape
    inference: Inference
    family: Family
    dispersion: float
    loglik: float
    converged: bool
    is_singular: list[bool]  # for each group term

    @property
    def coefficients(self) -> Floats:
        """The fixed effects."""
        return self.parameters.coefficients[0]

    @property
    def covariance(self) -> Floats:
        """That of the coefficients."""
        return self.joint_covariance[: len(self.coefficients), : len(self.coefficients)]

    def p_value(self, contrasts: Floats) -> float:
        """The test that all the rows of `contrasts` are 0."""
        return self.inference.joint(contrasts, self.coefficients, self.covariance).p_value


class MixedModel:
    """The design is prepared once, so `estimate` is quick to repeat on simulated responses.

    The numerics see whitened columns, so the predictors' units cannot affect them. `tests` is "wald" for z
    tests, "satterthwaite" for lmerTest's, or "corrected" for those of REML after a fit by maximum likelihood.
    """

    def __init__(self, problem: Problem, *, reml: bool, tests: str) -> None:
        self.problem, self.reml, self.tests = problem, reml, tests
        self.x, self.transform = whiten(problem.matrices.fixed)
        effects, self.effect_transforms = zip(*map(whiten, problem.matrices.effects), strict=True)
        self.groups = Groups(effects, problem.matrices.codes)

    def estimate(self, y: Floats) -> MixedEstimates:
        """Fit a response that is coded as the problem's own. Raises DataError if it cannot be fitted."""
        require_variation_within(self.problem, y)
        return self._linear(y) if self.problem.family.name == "gaussian" else self._generalized(y)

    @cached_property
    def _linear_model(self) -> LinearModel:
        return LinearModel(self.groups, self.x, self.problem.weights / self.problem.weights.mean())

    def _linear(self, y: Floats) -> MixedEstimates:
        problem, model = self.problem, self._linear_model
        y = y - problem.matrices.offset
        found = tested = model.fit(y, reml=self.reml)
        if not (np.isfinite(found.loglik) and model.rounding(found.theta) < MOST_ROUNDING):
            raise DataError(
                f"The terms reproduce {problem.frame.formula.response.label} exactly, or nearly so, which "
                "leaves no error to estimate. Use fewer terms, or look for repeated rows."
            )
        covariance = found.covariance
        if self.tests == "corrected":
            tested = model.fit(y, reml=True, start=found.theta)
            covariance = tested.covariance + 2 * tested.covariance_from_theta
        loglik = found.loglik
        if self.reml:  # log|X'V⁻¹X| is for the columns as the user gave them
            loglik += np.log(abs(self.transform.diagonal())).sum()
        parameters, is_singular = self._parameters(found.coefficients, found.theta, found.modes, found.sigma)
        return MixedEstimates(
            parameters=parameters,
            joint_covariance=self.transform @ covariance @ self.transform.T,
            inference=Wald() if self.tests == "wald" else self._satterthwaite(tested),
            family=problem.family,
            dispersion=float(found.sigma**2 * problem.weights.mean()),
            loglik=float(loglik),
            converged=found.converged and tested.converged,
            is_singular=is_singular,
        )

    def _family_at(self, shape: Floats) -> tuple[Family, float]:
        """The family and its dispersion. A family with a dispersion has its logarithm as the shape."""
        family = self.problem.family
        return (family, float(np.exp(shape[0]))) if family.has_dispersion else (family.with_shape(shape), 1.0)

    def _generalized(self, y: Floats) -> MixedEstimates:
        problem, family, offset = self.problem, self.problem.family, self.problem.matrices.offset

        def likelihood(eta: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
            shaped, dispersion = self._family_at(shape)
            return shaped.derivatives(y, problem.weights, eta, dispersion)

        beta = (family.start(y, problem.weights) - offset.mean()) * self.x.mean(axis=0)
        shape = np.log([np.var(y / y.mean()).clip(1e-12, 1)]) if family.has_dispersion else family.shape
        found = maximize_laplace(Laplace(likelihood, self.x, offset, self.groups), beta, shape)
        if found is None:
            raise DataError(
                "The search for the maximum likelihood broke down. Look for extreme values of the response, "
                "simplify the group terms, or use bayes_glmer for a binary response."
            )
        family, dispersion = self._family_at(found.shape)
        p, kept = len(beta), len(beta) + len(family.shape)
        covariance, converged = found.covariance[:kept, :kept].copy(), found.converged
        inference: Inference = Wald()
        if self.tests == "corrected" and p > 0:
            plain, restricted = self._working_fits(found, family, dispersion)
            covariance[:p, :p] += restricted.covariance - plain.covariance
            # Kackar and Harville's term counts twice, and the inverse Hessian already holds it once.
            covariance[:p, :p] += restricted.covariance_from_theta
            inference = self._satterthwaite(restricted, most=max(len(y), 1000))
            converged = converged and plain.converged and restricted.converged
        covariance[:p] = self.transform @ covariance[:p]
        covariance[:, :p] = covariance[:, :p] @ self.transform.T
        parameters, is_singular = self._parameters(found.coefficients, found.theta, found.mode.u, 1.0)
        loglik = float(found.mode.value + family.constant(y, problem.trials, problem.weights))
        return MixedEstimates(
            parameters, covariance, inference, family, dispersion, loglik, converged, is_singular
        )

    def _working_fits(
        self, found: LaplaceEstimates, family: Family, dispersion: float
    ) -> tuple[LinearEstimates, LinearEstimates]:
        """The linear mixed model that a fit comes to at its mode, by maximum likelihood and by REML.

        Its response is η + ℓ'/W and its weights are W. What REML adds to its covariance is what maximum
        likelihood loses by taking β as known when it estimates the SDs. For one group with G equal levels
        that is the factor G/(G − p), and Satterthwaite's degrees of freedom are G − p, where p counts the
        columns that are constant within a level.
        """
        mode = found.mode
        weights = mode.weights
        if family.name != "ordinal":  # the observed curvature can be near 0 where the slope is not
            weights = family.information(self.problem.weights, mode.eta) / dispersion
        weights = weights.clip(1e-10 * weights.max())
        y = mode.eta - self.problem.matrices.offset + mode.slopes / weights
        model, sigma_is_one = LinearModel(self.groups, self.x, weights), not family.has_dispersion
        plain = model.fit(y, reml=False, sigma_is_one=sigma_is_one, start=found.theta)
        return plain, model.fit(y, reml=True, sigma_is_one=sigma_is_one, start=plain.theta)

    def _satterthwaite(self, found: LinearEstimates, most: float = np.inf) -> Satterthwaite:
        return Satterthwaite(self.transform, found.covariance, found.covariance_errors, most)

    def _parameters(
        self, coefficients: Floats, theta: Floats, modes: Floats, sigma: float
    ) -> tuple[Parameters, list[bool]]:
        """The estimates for the columns as they were given, and which group terms are singular."""
        covariances, effects, is_singular = [], [], []
        terms = zip(self.groups.roots(theta), self.effect_transforms, self.groups.by_term(modes), strict=True)
        for white_root, transform, u in terms:
            sds = np.linalg.svd(white_root, compute_uv=False)
            is_singular.append(bool(sds.min() < SINGULAR_SD))
            root = transform @ white_root if sds.max() >= SINGULAR_SD else np.zeros_like(white_root)
            covariances.append(sigma**2 * (root @ root.T)[None])
            effects.append((u @ root.T)[None])
        fixed = self.transform @ coefficients
        return Parameters(fixed[None], tuple(covariances), tuple(effects)), is_singular
