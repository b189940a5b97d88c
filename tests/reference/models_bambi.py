"""Write models_bambi.csv: bambi's posterior on the simulated table, under bayes_glmer's default priors.

Needs bambi and nutpie, and not this package.
"""

from pathlib import Path

import arviz as az
import bambi as bmb
import pandas as pd

here = Path(__file__).parent
table = pd.read_csv(here / "models_simulated.csv")
slope_scale = 2.5 / table["x"].std()


def varying(scale):
    return bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=scale))


# bambi, too, puts the intercept's prior at the predictors' means. Its group effects are uncorrelated.
priors = {
    "Intercept": bmb.Prior("Normal", mu=0, sigma=2.5),
    "x": bmb.Prior("Normal", mu=0, sigma=slope_scale),
    "1|user": varying(2.5),
    "x|user": varying(slope_scale),
    "1|task": varying(2.5),
}
model = bmb.Model("y ~ x + (1 + x | user) + (1 | task)", table, family="bernoulli", priors=priors)
tree = model.fit(draws=2000, tune=500, chains=2, inference_method="nutpie", random_seed=0, progressbar=False)
summary = az.summary(tree, round_to="none")[["mean", "sd", "mcse_mean", "mcse_sd"]]
summary.to_csv(here / "models_bambi.csv", index_label="term", float_format="%.5g")
