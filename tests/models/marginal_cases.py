"""The models of tests/reference/marginal.R, and what R found. The data are simulated."""

import warnings
from functools import cache

import pandas as pd

import decisionstats as dst
from tests.models.regression_cases import FROZEN

FULL = pd.read_csv(FROZEN / "marginal_simulated.csv")
HOLED = FULL.query("not (group == 'mild' and task == 'b')")
CORNERED = FULL.query(
    "not (group == 'control' and task == 'a' or group == 'severe' and task == 'c' and hint)"
)
BY_R = dict(list(pd.read_csv(FROZEN / "marginal_r.csv").groupby(["model", "job"])))

_LINEAR = {"family": "gaussian", "cluster": None}
_MODELS = {
    "lm": ("glm", "measure ~ group * task * hint + group * x", FULL, _LINEAR),
    "lm_holed": ("glm", "measure ~ group * task + x", HOLED, _LINEAR),
    "lm_nested": ("glm", "measure ~ task + item + group", FULL, _LINEAR),
    "lm_log": ("glm", "log(measure) ~ group * poly(x, 2) + factor(dose)", FULL, _LINEAR),
    "logistic": ("glm", "y ~ group * task + hint * x", FULL, {"cluster": None}),
    "cloglog": ("glm", "y ~ group + task", FULL, {"link": "cloglog", "cluster": None}),
    "poisson": ("glm", "count ~ group * task + offset(log(w))", FULL, {"family": "poisson", "cluster": None}),
    "negative_binomial": (
        "glm",
        "count ~ group + task + log(w)",
        FULL,
        {"family": "negative_binomial", "cluster": None},
    ),
    "ordinal": ("glm", "rating ~ group * hint + x", FULL, {"family": "ordinal", "cluster": None}),
    "lmer": ("lmer", "measure ~ group * task + group * x + (x | user)", FULL, {}),
    "lmer_holed": ("lmer", "measure ~ group * task + x + (1 | user)", HOLED, {}),
    "lmer_cornered": ("lmer", "measure ~ group * task * hint + (1 | user)", CORNERED, {}),
    "lmer_lone": ("lmer", "measure ~ task + (task | user)", FULL, {}),
    "lmer_lone_ordered": ("lmer", "measure ~ ordered(task) + (task | user)", FULL, {}),
    "lmer_weighted": (
        "lmer",
        "measure ~ group * task * hint + (hint | user) + (1 | user:task)",
        FULL,
        {"weights": "w"},
    ),
    "glmer": ("glmer", "y ~ group * task + x + (1 | user)", FULL, {"inference": "wald"}),
}


def without_alias_warning(fitter, *arguments, **settings):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Aliased")
        return fitter(*arguments, **settings)


@cache
def model(name):
    fitter, formula, table, settings = _MODELS[name]
    return without_alias_warning(getattr(dst, fitter), formula, table, **settings)
