"""Run bambi with nutpie for bayes.py, and print the worst parameter's effective draws a second.

Usage: python bayes_peer.py TABLE.csv FORMULA. Needs bambi and nutpie, and not this package.
"""

import sys
import time

import arviz as az
import bambi as bmb
import nutpie
import pandas as pd

path, formula = sys.argv[1:]
table = pd.read_csv(path)
priors = {"Intercept": bmb.Prior("Normal", mu=0, sigma=2.5)}
priors |= {name: bmb.Prior("Normal", mu=0, sigma=2.5 / table[name].std()) for name in ("z", "iteration", "s")}
priors["group_specific"] = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=2.5))
priors = {name: prior for name, prior in priors.items() if name not in table or f" {name} " in formula}
model = bmb.Model(formula, table, family="bernoulli", priors=priors)
model.build()
compiled = nutpie.compile_pymc_model(model.backend.model)

# Only the sampling is timed, which is kinder to bambi than any second call of its fit.
start = time.perf_counter()
tree = nutpie.sample(compiled, draws=1000, tune=1000, chains=2, seed=0, progress_bar=False)
seconds = time.perf_counter() - start
names = [name for name in tree.posterior.data_vars if name != "p" and not name.endswith(("_offset", "__"))]
print(min(float(ess.min()) for ess in az.ess(tree, var_names=names).data_vars.values()) / seconds)
