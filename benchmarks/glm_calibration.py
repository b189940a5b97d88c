"""How often clustered `glm` rejects a true null at 5%, in simulated studies with few players.

Run `python -m benchmarks.glm_calibration [studies] [family ...]`. Players differ in their level, in the
effects of a predictor and of a condition, and in their number of rows.
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

import decisionstats as dst

# The sizes of two groups of players, and of three.
DESIGNS = [
    ((5, 5), (3, 3, 4)),
    ((3, 7), (2, 3, 5)),
    ((7, 7), (4, 5, 5)),
    ((3, 11), (3, 3, 8)),
    ((19, 20), (13, 13, 13)),
    ((5, 34), (4, 8, 27)),
]
FAMILIES = ("binomial", "gaussian", "poisson", "negative_binomial", "gamma", "ordinal")
TWISTS = ("skewed rows", "first group twice as varied")
FORMULA = "y ~ group * x + site + condition"
TESTS = {
    "between": ["group"],
    "within": ["conditionb"],
    "between × within": ["group:x"],
    "joint between": ["siteb", "sitec"],
    "joint within": ["conditionb", "conditionc", "conditiond"],
}


def study(rng, family, groups, sites, twist=None):
    """A study in which no predictor has any effect on average."""
    players = sum(groups)
    rows = rng.integers(20, 101, players)
    if twist == "skewed rows":
        rows = np.ceil(rng.lognormal(np.log(40), 1, players)).astype(int)
    sds = np.repeat([2 if twist == "first group twice as varied" else 1, 1], groups)
    user = np.repeat(np.arange(players), rows)
    x, condition = rng.normal(size=len(user)), rng.integers(4, size=len(user))
    # Under the logit, groups with different SDs have the same mean only at η = 0.
    eta = (0 if sds[0] > 1 else 0.5) + rng.normal(0, sds)[user] + rng.normal(0, 0.5, players)[user] * x
    eta += rng.normal(0, 0.5, (players, 4))[user, condition]
    draws = {
        "binomial": lambda: rng.random(len(eta)) < special.expit(eta),
        "gaussian": lambda: rng.normal(eta),
        "poisson": lambda: rng.poisson(np.exp(eta / 2)),
        "negative_binomial": lambda: rng.poisson(rng.gamma(2, np.exp(eta / 2))),
        "gamma": lambda: rng.gamma(4, np.exp(eta / 2)),
        "ordinal": lambda: np.digitize(rng.logistic(eta), [-1.5, 0, 1, 2.5]),
    }
    return pd.DataFrame(
        {
            "user": user,
            "y": draws[family](),
            "x": x,
            "group": np.repeat([0, 1], groups)[user],
            "site": pd.Categorical.from_codes(rng.permutation(np.repeat([0, 1, 2], sites))[user], [*"abc"]),
            "condition": pd.Categorical.from_codes(condition, [*"abcd"]),
        }
    )


def p_values(table, family, inference):
    fit = dst.glm(FORMULA, table, family=family, inference=inference)
    rows = np.eye(len(fit.terms))
    return [fit._test_jointly(rows[np.isin(fit.terms, terms)]).p_value for terms in TESTS.values()]


def rejection_rates(family, groups, sites, studies, inference="small_sample", twist=None):
    """The share of rejections among the studies that give a p-value."""
    rng = np.random.default_rng(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dst.DecisionStatsWarning)
        found = np.array(
            [p_values(study(rng, family, groups, sites, twist), family, inference) for _ in range(studies)]
        )
    return np.sum(found < 0.05, axis=0) / np.sum(~np.isnan(found), axis=0)


def main(studies=1000, *families):
    cases = [(family, "small_sample", None, design) for family in FAMILIES for design in DESIGNS]
    cases += [("binomial", "wald", None, design) for design in DESIGNS]
    for family, twist in product(("binomial", "gaussian"), TWISTS):
        cases += [(family, "small_sample", twist, design) for design in DESIGNS[1::2]]
    print("| family | inference | twist | groups |", " | ".join(TESTS), "|")
    for family, inference, twist, (groups, sites) in cases:
        if family in (families or FAMILIES):
            rates = rejection_rates(family, groups, sites, int(studies), inference, twist)
            labels = [family, inference, twist or "", f"{groups[0]} + {groups[1]}"]
            print("|", " | ".join(labels + [f"{rate:.1%}" for rate in rates]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
