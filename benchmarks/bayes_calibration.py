"""Simulation-based calibration of bayes_glmer (Talts and others 2018).

Parameters are drawn from the priors by code of this file's own, and data from those. If the sampler is
right, each true value's rank among its posterior draws is uniform.
Run `python -m benchmarks.bayes_calibration [FAMILY [STUDIES]]`.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import decisionstats as dst

KEPT, THINNING, BINS = 49, 8, 10
# The formula, the effects that vary by user, and the scale of the priors on their SDs.
SCENARIOS = {
    "crossed intercepts": ("y ~ x + (1 | user) + (1 | function)", ["(Intercept)"], 1.5),
    "SD near zero": ("y ~ x + (1 | user) + (1 | function)", ["(Intercept)"], 0.02),
    "correlated slopes": ("y ~ x + (1 + x | user) + (1 | function)", ["(Intercept)", "x"], 1.5),
    "three correlated effects": (
        "y ~ x + (1 + x + w | user) + (1 | function)",
        ["(Intercept)", "x", "w"],
        1.5,
    ),
}


def lkj_2(width, rng):
    """A correlation matrix from LKJ(2): that of a Wishart matrix with width + 3 degrees of freedom."""
    vectors = rng.normal(size=(width, width + 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def log_likelihood(y, eta, sigma):
    """Of a binary response if there is no σ."""
    if sigma is None:
        return -np.logaddexp(0, np.where(y, -eta, eta)).sum(axis=-1)
    return stats.norm.logpdf(y, eta, sigma).sum(axis=-1)


def ranks_of_truth(scenario, family, rng):
    """One simulated study: the rank of each true value, and of the true log-likelihood, among the draws."""
    formula, terms, scale = SCENARIOS[scenario]
    user, function, _ = np.indices((10, 4, 3)).reshape(3, -1)
    table = pd.DataFrame(
        {"user": user, "function": function, "x": rng.normal(1, 1, 120), "w": rng.normal(size=120)}
    )
    sds, task_sd, correlation = (
        scale * abs(rng.normal(size=len(terms))),
        abs(rng.normal()),
        lkj_2(len(terms), rng),
    )
    by_user = rng.normal(size=(10, len(terms))) @ np.linalg.cholesky(correlation).T * sds
    slope = rng.normal(0.5, 1)
    intercept = rng.normal(0, 1) - slope * table["x"].mean()
    varying = (table.assign(**{"(Intercept)": 1})[terms].to_numpy() * by_user[user]).sum(axis=1)
    eta = intercept + slope * table["x"].to_numpy() + varying + rng.normal(0, task_sd, 4)[function]
    priors = {"(Intercept)": (0, 1), "x": (0.5, 1), "sd (Intercept)|function": 1}
    if family == "gaussian":
        sigma, priors["sd residual"] = abs(rng.normal()), 1
        table["y"] = rng.normal(eta, sigma)
    else:
        sigma, table["y"] = None, eta + rng.logistic(size=120) > 0
    priors |= {f"sd {term}|user": scale for term in terms}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not mixed")  # one short chain always gets this
        fit = dst.bayes_glmer(
            formula, table, family=family, priors=priors, draws=KEPT * THINNING, warmup=100, chains=1, rng=rng
        )
    draws = fit.parameters.take(slice(None, None, THINNING))
    covariance, task_variance = draws.covariances
    drawn_sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    sigmas = None if sigma is None else fit.residual_sds[::THINNING, None]
    pairs = {
        "(Intercept)": (intercept, draws.coefficients[:, 0]),
        "x": (slope, draws.coefficients[:, 1]),
        "sd function": (task_sd, np.sqrt(task_variance[:, 0, 0])),
        "first user": (by_user[0, -1], draws.effects[0][:, 0, -1]),
        "log-likelihood": (
            log_likelihood(fit.response, eta, sigma),
            log_likelihood(fit.response, draws.predictor(fit.design.matrices(table)), sigmas),
        ),
    }
    if sigma is not None:
        pairs["sd residual"] = (sigma, sigmas)
    for a, term in enumerate(terms):
        pairs[f"sd {term}"] = (sds[a], drawn_sds[:, a])
        for b in range(a):
            drawn = covariance[:, a, b] / drawn_sds[:, a] / drawn_sds[:, b]
            pairs[f"cor {terms[b]},{term}"] = (correlation[a, b], drawn)
    return {name: (drawn < truth).sum() for name, (truth, drawn) in pairs.items()}


def uniformity(scenario, family, studies, seed):
    """For each quantity, the p-value of a χ² test that its ranks are uniform."""
    rng = np.random.default_rng(seed)
    ranks = pd.DataFrame([ranks_of_truth(scenario, family, rng) for _ in range(studies)]) * BINS // (KEPT + 1)
    return ranks.apply(lambda bins: stats.chisquare(np.bincount(bins, minlength=BINS)).pvalue)


def main(family="binomial", studies="1000"):
    found = {name: uniformity(name, family, int(studies), seed) for seed, name in enumerate(SCENARIOS)}
    found = pd.concat(found)
    print(found.round(3).to_string())
    print(f"The least of {len(found)} p-values is {found.min():.3f}.")
    if found.min() < 0.01 / len(found):
        raise SystemExit("The ranks are not uniform.")


if __name__ == "__main__":
    main(*sys.argv[1:])
