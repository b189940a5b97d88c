"""Response distributions and their links."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.regression.logistic import logistic_derivatives
from decisionstats.errors import require_choice

LINKS = {"binomial": ("logit", "probit"), "gaussian": ("identity",), "poisson": ("log",), "gamma": ("log",)}

# expit(η) = Σ weight · Φ(scale · η) to within 3e-9 (Monahan and Stefanski 1992).
_MIXTURE = (
    (0.003246343272134, 1.365340806296348),
    (0.051517477033972, 1.059523971016916),
    (0.195077912673858, 0.830791313765644),
    (0.315569823632818, 0.650732166639391),
    (0.274149576158423, 0.508135425366489),
    (0.131076880695470, 0.396313345166341),
    (0.027912418727972, 0.308904252267995),
    (0.001449567805354, 0.238212616409306),
)


@dataclass(frozen=True)
class Family:
    """A distribution with a link. A binomial response is the share of events among a row's trials."""

    name: str
    link: str

    @property
    def has_dispersion(self) -> bool:
        """Whether the variance has a parameter of its own."""
        return self.name in ("gaussian", "gamma")

    def to_link(self, mean: Floats) -> Floats:
        """η for a mean."""
        return {"logit": special.logit, "probit": special.ndtri, "log": np.log, "identity": np.positive}[
            self.link
        ](mean)

    def mean(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The mean response, averaged over normal noise of this variance in η."""
        if self.link == "identity":
            return eta
        if self.link == "log":
            return np.exp(eta + variance / 2)
        if self.link == "probit":
            return special.ndtr(eta / np.sqrt(1 + variance))
        if not np.any(variance):
            return special.expit(eta)
        return np.sum(
            [weight * special.ndtr(eta / np.sqrt(scale**-2 + variance)) for weight, scale in _MIXTURE], axis=0
        )

    def slope(self, eta: Floats, variance: Floats | float = 0.0) -> Floats:
        """The derivative of `mean` in η."""
        if self.name != "binomial":
            return self.mean(eta, variance) if self.link == "log" else np.ones_like(eta)
        if self.link == "logit" and not np.any(variance):
            return special.expit(eta) * special.expit(-eta)
        mixture = _MIXTURE if self.link == "logit" else ((1.0, 1.0),)
        squares = [(weight, 2 * (scale**-2 + variance)) for weight, scale in mixture]
        return np.sum(
            [weight * np.exp(-(eta**2) / square) / np.sqrt(np.pi * square) for weight, square in squares],
            axis=0,
        )

    def derivatives(
        self, y: Floats, trials: Floats, eta: Floats, dispersion: float
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood ℓ less `constant`, its slope ℓ' and its curvature −ℓ'' in η."""
        if self.name == "gaussian":
            slope = (y - eta) / dispersion
            return (
                -(slope * (y - eta) + np.log(2 * np.pi * dispersion)) / 2,
                slope,
                np.full_like(y, 1 / dispersion),
            )
        if self.name == "poisson":
            mean = np.exp(eta)
            return y * eta - mean, y - mean, mean
        if self.name == "gamma":
            shape = 1 / dispersion
            ratio = shape * y * np.exp(-eta)
            return shape * np.log(ratio) - ratio - special.gammaln(shape), ratio - shape, ratio
        if self.link == "logit":
            return logistic_derivatives(y, trials, eta)
        log_yes, log_no, log_density = (
            special.log_ndtr(eta),
            special.log_ndtr(-eta),
            -(eta**2 + np.log(2 * np.pi)) / 2,
        )
        up, down = np.exp(log_density - log_yes), np.exp(log_density - log_no)
        yes, no = trials * y, trials * (1 - y)
        return (
            yes * log_yes + no * log_no,
            yes * up - no * down,
            yes * up * (up + eta) + no * down * (down - eta),
        )

    def constant(self, y: Floats, trials: Floats) -> float:
        """The part of the log-likelihood that no parameter changes."""
        if self.name == "binomial":
            return -np.sum(special.betaln(trials * y + 1, trials * (1 - y) + 1) + np.log1p(trials))
        if self.name == "poisson":
            return -special.gammaln(y + 1).sum()
        return -np.log(y).sum() if self.name == "gamma" else 0.0

    def unbounded_sides(self, y: Floats) -> Floats:
        """+1 or −1 for each row whose likelihood is highest at η = ±∞, and 0 for the others."""
        if self.name == "binomial":
            return (y == 1) * 1.0 - (y == 0)
        return -1.0 * (y == 0) if self.name == "poisson" else np.zeros_like(y)


def find_family(name: str, link: str | None) -> Family:
    """The family by name, with its first link by default."""
    name = "gamma" if name == "Gamma" else name  # R's spelling
    require_choice("family", name, tuple(LINKS))
    link = LINKS[name][0] if link is None else link
    require_choice("link", link, LINKS[name])
    return Family(name, link)
