"""Which model is the most frequent among players (Stephan et al. 2009; Rigoux et al. 2014)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from decisionstats._numerics.arrays import Floats

MOST_UPDATES = 10_000
GRID = 20_001


class Exceedance(NamedTuple):
    """`risk` is the probability that all models are equally frequent."""

    frequency: Floats
    protected: Floats
    risk: float


def protected_exceedance(evidence: Floats) -> Exceedance:
    """From (player, model) log evidences, by variational Bayes under a Dirichlet prior of ones."""
    models = evidence.shape[1]
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    counts = np.ones(models)
    for _ in range(MOST_UPDATES):
        previous, counts = counts, 1 + special.softmax(evidence + special.digamma(counts), axis=1).sum(axis=0)
        if np.abs(counts - previous).max() < 1e-9:
            break
    log_frequency = special.digamma(counts) - special.digamma(counts.sum())
    divergence = (
        special.gammaln(counts.sum())
        - special.gammaln(counts).sum()
        - special.gammaln(models)
        + (counts - 1) @ log_frequency
    )
    if_unequal = special.logsumexp(evidence + log_frequency, axis=1).sum() - divergence
    if_equal = special.logsumexp(evidence - np.log(models), axis=1).sum()
    risk = float(special.expit(if_equal - if_unequal))
    return Exceedance(counts / counts.sum(), (1 - risk) * _exceedance(counts) + risk / models, risk)


def _exceedance(counts: Floats) -> Floats:
    """P(model k is the most frequent) = ∫ Gamma(x; αₖ) Πⱼ≠ₖ P(Gamma(αⱼ) < x) dx, taken over ln x."""
    top = counts.max()
    low, high = np.log([special.gammaincinv(top, 1e-15), special.gammainccinv(top, 1e-15)])
    log_x = np.linspace(low, high, GRID)
    shapes, x = counts[:, None], np.exp(log_x)
    below, density = special.gammainc(shapes, x), np.exp(shapes * log_x - x - special.gammaln(shapes))
    shares = np.array([own @ np.delete(below, k, axis=0).prod(axis=0) for k, own in enumerate(density)])
    return shares / shares.sum()
