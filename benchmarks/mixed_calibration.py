"""How often the tests of lmer and glmer reject at 5%, on simulated studies in which no effect exists.

Run `python -m benchmarks.mixed_calibration [lmer, or a family of glmer ...]`. Each player
makes 8 to 48 decisions. `group` is between players, `x` within them, and `hard` within players but
between 12 items.
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd

import decisionstats as dst
from decisionstats.models.mixed.model import MixedModel

SIZES = [(5, 5), (3, 7), (7, 7), (3, 11), (20, 19), (8, 31)]
# The formula's right side, and the SDs of the players' intercepts, their slopes and the items.
MODELS = {
    "intercepts": ("group + x + (1 | user)", 1.0, 0.0, 0.0),
    "weak intercepts": ("group + x + (1 | user)", 0.4, 0.0, 0.0),
    "slopes": ("group * x + (x | user)", 0.8, 0.5, 0.0),
    "crossed": ("group + x + hard + (x | user) + (1 | item)", 0.8, 0.5, 0.6),
}
RESPONSES = {
    "lmer": lambda eta, rng: eta + rng.normal(size=len(eta)),
    "gaussian": lambda eta, rng: eta + rng.normal(size=len(eta)),
    "binomial": lambda eta, rng: 1.0 * (eta + rng.logistic(size=len(eta)) > 0.5),
    "poisson": lambda eta, rng: 1.0 * rng.poisson(np.exp(eta)),
    "negative_binomial": lambda eta, rng: 1.0 * rng.poisson(np.exp(eta + 1) * rng.gamma(2, 0.5, len(eta))),
    "gamma": lambda eta, rng: np.exp(eta) * rng.gamma(2, 0.5, len(eta)),
    "ordinal": lambda eta, rng: 1.0 + np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0, 1.5]),
}
STUDIES = {"lmer": 1000, "binomial": 1000}
STUDIES_A_DESIGN = 50


def design(sizes, rng):
    """The rows of one study, without a response."""
    counts = rng.integers(8, 49, sum(sizes))
    user = np.repeat(np.arange(sum(sizes)), counts)
    item = np.concatenate([(np.arange(count) + rng.integers(12)) % 12 for count in counts])
    columns = {"user": user, "item": item, "group": 1 * (user >= sizes[0]), "hard": item % 2}
    return pd.DataFrame(columns | {"x": rng.normal(size=len(user))})


def p_values(family, model, sizes, studies, rng):
    """A row for each study: each coefficient's p-value and that of all together; NaN if the fit failed."""
    right, *sds = MODELS[model]
    found = []
    while len(found) < studies:
        table = design(sizes, rng)
        user, item, x = (table[name].to_numpy() for name in ("user", "item", "x"))
        responses = []
        for _ in range(STUDIES_A_DESIGN):
            intercepts, slopes, items = rng.normal(size=(3, max(12, sum(sizes)))) * np.array(sds)[:, None]
            responses.append(RESPONSES[family](intercepts[user] + slopes[user] * x + items[item], rng))
        table["y"] = responses[0]
        if family == "lmer":
            fit = dst.lmer(f"y ~ {right}", table)
        else:
            fit = dst.glmer(f"y ~ {right}", table, family=family)
        prepared = MixedModel(fit._problem(), reml=fit.reml, tests=fit.tests)
        rows = np.eye(len(fit.terms))[1:]
        for estimates in map(prepared.estimate, responses):
            tests = [estimates.p_value(contrasts) for contrasts in (*rows[:, None], rows)]
            found.append(np.where(estimates.converged, tests, np.nan))
    return pd.DataFrame(found, columns=[*fit.terms[1:], "all"])


def report(family, model, sizes):
    found = p_values(family, model, sizes, STUDIES.get(family, 500), np.random.default_rng(sizes))
    rates = ", ".join(f"{term} {rate:.1%}" for term, rate in (found.dropna() < 0.05).mean().items())
    print(
        f"{family}, {model}, {sizes[0]} + {sizes[1]}: {rates}; {found.isna().any(axis=1).sum()} failed",
        flush=True,
    )


def main(*families):
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)
    for family in families or RESPONSES:
        # The rarer families get only the hardest cases: crossed groups, and unequal numbers of players.
        for model, sizes in (
            product(MODELS, SIZES) if family in STUDIES else product(["crossed"], SIZES[1::2])
        ):
            report(family, model, sizes)


if __name__ == "__main__":
    main(*sys.argv[1:])
