"""Response distributions and their links."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.regression.logistic import logistic_derivatives
from decisionstats.errors import Keyword, Note, require_choice, warn
from decisionstats.models.families.links import LATENTS

LINKS = {
    "binomial": tuple(LATENTS),
    "gaussian": ("identity",),
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "gamma": ("log", "inverse"),
    "ordinal": tuple(LATENTS),
}
# At the upper end a negative binomial is a Poisson for every purpose.
THETA_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class Family:
    """A distribution with a link. A binomial response is the share of events among a row's trials.

    As in R, a row's weight divides its variance if it is gaussian, and else multiplies its log-likelihood.
    """

    name: str
    link: str

    @property
    def has_dispersion(self) -> bool:
        """Whether the variance has a factor of its own."""
        return self.name in ("gaussian", "gamma")

    @property
    def mean_name(self) -> str:
        """What a model of this family predicts."""
        return {"binomial": "probability", "ordinal": "mean category"}.get(self.name, "mean")

    @property
    def shape(self) -> Floats:
        """The distribution's parameters other than η and the dispersion, on a scale without bounds."""
        return np.empty(0)

    def with_shape(self, shape: Floats) -> "Family":
        """The same family with these parameters."""
        return self

    def start(self, y: Floats, weights: Floats) -> float:
        """The η of a model without predictors."""
        return float(self.to_link(np.asarray(np.average(y, weights=weights))))

    def to_link(self, mean: Floats) -> Floats:
        """η for a mean."""
        if self.link in LATENTS:
            return LATENTS[self.link].quantile(mean)
        if self.link == "log":
            return np.log(mean)
        return 1 / mean if self.link == "inverse" else mean

    def mean(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The mean response, averaged over normal noise of this variance in η."""
        if self.link in LATENTS:
            return LATENTS[self.link].mean_cdf(eta, variance)
        if self.link == "log":
            return np.exp(eta + variance / 2)
        return 1 / np.where(eta > 0, eta, np.nan) if self.link == "inverse" else eta

    def slope(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The derivative of `mean` in η."""
        if self.link in LATENTS:
            return LATENTS[self.link].mean_density(eta, variance)
        if self.link == "log":
            return self.mean(eta, variance)
        return -(self.mean(eta) ** 2) if self.link == "inverse" else np.ones_like(eta)

    def derivatives(
        self, y: Floats, weights: Floats, eta: Floats, dispersion: float
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood ℓ less `constant`, its slope ℓ' and its curvature −ℓ'' in η."""
        if self.name == "gaussian":
            slope = weights * (y - eta) / dispersion
            return -(slope * (y - eta) + np.log(2 * np.pi * dispersion)) / 2, slope, weights / dispersion
        if self.name == "poisson":
            mean = np.exp(eta)
            return weights * (y * eta - mean), weights * (y - mean), weights * mean
        if self.name == "gamma":
            shape, mean = 1 / dispersion, self.mean(eta)
            ratio = shape * y / mean
            terms = weights * (shape * np.log(ratio) - ratio - special.gammaln(shape))
            if self.link == "inverse":
                return terms, weights * shape * (mean - y), weights * shape * mean**2
            return terms, weights * (ratio - shape), weights * ratio
        if self.link == "logit":
            return logistic_derivatives(y, weights, eta)
        latent = LATENTS[self.link]
        log_yes, log_no, log_density = latent.log_cdf(eta), latent.log_survival(eta), latent.log_density(eta)
        up, down = np.exp(log_density - log_yes), np.exp(log_density - log_no)
        yes, no, density_slope = weights * y, weights * (1 - y), latent.log_density_slope(eta)
        return (
            yes * log_yes + no * log_no,
            yes * up - no * down,
            yes * up * (up - density_slope) + no * down * (down + density_slope),
        )

    def information(self, weights: Floats, eta: Floats) -> Floats:
        """The expected curvature at a dispersion of 1, on which R's `glm` bases its standard errors."""
        if self.link in ("probit", "cloglog"):
            latent = LATENTS[self.link]
            log_variance = latent.log_cdf(eta) + latent.log_survival(eta)
            return weights * np.exp(2 * latent.log_density(eta) - log_variance)
        return self.derivatives(self.mean(eta), weights, eta, 1.0)[2]  # the curvature is linear in y

    def deviance(self, y: Floats, weights: Floats, eta: Floats) -> float:
        """Twice the log-likelihood that a perfect prediction of each row would add, at a dispersion of 1."""
        if self.name == "gaussian":
            return float(weights @ (y - eta) ** 2)
        inner = self.unbounded_sides(y) == 0  # the other rows can reach a log-likelihood of 0
        best = self.derivatives(y[inner], weights[inner], self.to_link(y[inner]), 1.0)[0]
        return float(2 * (best.sum() - self.derivatives(y, weights, eta, 1.0)[0].sum()))

    def constant(self, y: Floats, trials: Floats, weights: Floats) -> float:
        """The part of the log-likelihood that no parameter changes."""
        if self.name == "binomial":
            mixed = (y > 0) & (y < 1)
            y, trials, weights = y[mixed], trials[mixed], weights[mixed]
            log_ways = -special.betaln(trials * y + 1, trials * (1 - y) + 1) - np.log1p(trials)
            return float(weights / trials @ log_ways)
        if self.name == "poisson":
            return float(-weights @ special.gammaln(y + 1))
        if self.name == "gamma":
            return float(-weights @ np.log(y))
        return float(np.log(weights).sum() / 2) if self.name == "gaussian" else 0.0

    def unbounded_sides(self, y: Floats) -> Floats:
        """+1 or −1 for each row whose likelihood is highest at η = ±∞, and 0 for the others."""
        if self.name == "binomial":
            return np.select([y == 1, y == 0], [1.0, -1.0])
        return np.zeros_like(y) if self.has_dispersion else np.where(y == 0, -1.0, 0.0)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Counts with the variance μ + μ²/θ, as in MASS's `glm.nb` and glmmTMB's `nbinom2`."""

    theta: float = field(default=1.0, compare=False)

    @property
    def shape(self) -> Floats:
        """ln θ."""
        return np.log([self.theta])

    def with_shape(self, shape: Floats) -> "NegativeBinomial":
        """The same family with this ln θ."""
        return replace(self, theta=float(np.exp(np.clip(shape[0], *np.log(THETA_RANGE)))))

    def derivatives(
        self, y: Floats, weights: Floats, eta: Floats, dispersion: float
    ) -> tuple[Floats, Floats, Floats]:
        """ℓ = ln[Γ(y + θ) / (Γ(θ) y!)] + y ln(μ/θ) − (y + θ) ln(1 + μ/θ), with ℓ' and −ℓ''."""
        theta, odds = self.theta, np.exp(eta) / self.theta
        counts, places = np.unique(y, return_inverse=True)
        log_ways = (-special.betaln(theta, counts + 1) - np.log(theta + counts))[places]
        terms = log_ways + y * (eta - np.log(theta)) - (y + theta) * np.log1p(odds)
        expected = (y + theta) * odds / (1 + odds)
        return weights * terms, weights * (y - expected), weights * expected / (1 + odds)

    def information(self, weights: Floats, eta: Floats) -> Floats:
        """μ / (1 + μ/θ)."""
        mean = np.exp(eta)
        return weights * mean / (1 + mean / self.theta)

    def with_best_theta(self, y: Floats, weights: Floats, eta: Floats) -> "NegativeBinomial":
        """The family with the θ at which the likelihood of these means is highest."""
        from scipy.optimize import brentq

        mean, (counts, places) = np.exp(eta), np.unique(y, return_inverse=True)
        frequencies = np.bincount(places, weights)

        def score(log_theta: float) -> float:
            theta = np.exp(log_theta)
            gammas = frequencies @ (special.digamma(counts + theta) - special.digamma(theta))
            return theta * (gammas + weights @ ((mean - y) / (theta + mean) - np.log1p(mean / theta)))

        low, high = np.log(THETA_RANGE)
        best = high if score(high) >= 0 else low if score(low) <= 0 else brentq(score, low, high, xtol=1e-9)
        return self.with_shape(np.array([best]))


def find_family(name: str, link: str | None) -> Family:
    """The family by name, with its first link by default."""
    if name == "Gamma":  # R's spelling
        name = "gamma"
        if link is None:
            said = 'family="Gamma" is fitted with the log link, where R\'s default is the inverse. Pass '
            remedy = Keyword("link", "log"), ", or for R's numbers in glm ", Keyword("link", "inverse"), "."
            warn(Note(said, *remedy, kind="link"))
    require_choice("family", name, tuple(LINKS))
    link = LINKS[name][0] if link is None else link
    require_choice("link", link, LINKS[name])
    return NegativeBinomial(name, link) if name == "negative_binomial" else Family(name, link)
