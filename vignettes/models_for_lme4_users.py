# %% [markdown]
# # Models of Pareto decisions, for people who know lme4
#
# Type the formula that you would give `glmer`. This page uses the bundled **simulated** players.
#
# | In R | Here |
# |---|---|
# | `glmer(f, d, family = binomial)` | `dst.glmer(f, ds)`; binomial is the default |
# | `lmer(f, d, REML = FALSE)` | `dst.glmer(f, ds, family="gaussian")` |
# | `summary(m)`, `broom.mixed::tidy(m)` | `m.summary()`, `m.tidy()` |
# | `ranef(m)`, `VarCorr(m)` | `m.group_effects()`, `m.group_sds()` |
# | `anova(m0, m1)` | `dst.anova(m0, m1)` |
# | `predict(m, new, type = "response", allow.new.levels = TRUE)` | `m.predict(new, new_groups="typical")` |

# %%
import arviz_stats
import pandas as pd

import decisionstats as dst

ds = dst.add_history(dst.label_pareto(dst.load_dataset("search_simulated")))

# %% [markdown]
# ## Crossed intercepts
#
# `acr_scaled` places the mean score so far between the worst and the best, so it is comparable across
# functions. The summary names the event and counts the dropped rows: here, each game's unlabelled start.

# %%
intercepts = dst.glmer("pareto ~ acr_scaled + scale(iteration) + (1 | user) + (1 | function)", ds)
print(intercepts)

# %% [markdown]
# ## Do players differ in their trend?
#
# Add a correlated slope, and test it by likelihood ratio.

# %%
formula = "pareto ~ acr_scaled + scale(iteration) + (1 + scale(iteration) | user) + (1 | function)"
slopes = dst.glmer(formula, ds)
print(dst.anova(intercepts, slopes))

# %%
slopes.tidy(odds_ratios=True).round(3)

# %% [markdown]
# ## On the scale of probabilities
#
# Curves and marginal effects are for a new player on a new function, averaged over the players and functions
# that might turn up. Marginal effects are for one of the column's own units, whatever transform it has.

# %%
figure = slopes.curve("iteration").plot().figure
slopes.marginal_effects().round(4)

# %% [markdown]
# For a new player, lme4 sets the effects to 0 and so predicts the *typical* player. The default here is the
# average over players, which is the right forecast and lies nearer one half.

# %%
new = pd.DataFrame({"user": ["someone new"], "function": "levy", "acr_scaled": 0.5, "iteration": 20})
{choice: slopes.predict(new, new_groups=choice).round(3).item() for choice in ("average", "typical")}

# %% [markdown]
# ## Check the fit
#
# The calibration plot compares predictions with what happened. Cross-validation asks the harder question of
# how well a new player is predicted.

# %%
figure = slopes.plot_calibration().figure
dst.cross_validate(intercepts, folds=5, rng=0).tidy().round(3)

# %% [markdown]
# ## Is it the players, or the task?
#
# Some histories make the label easier to earn, so even simulated random clickers show "effects". With the log
# odds of `chance` as an offset, the coefficients describe the departure from random clicks, and theirs
# vanish.

# %%
random = dst.simulate_search(ds["function"].values, [dst.RandomSearch()], runs=30, rng=0)
random = dst.add_history(dst.label_pareto(random))
plain = "pareto ~ acr_scaled + scale(iteration)"
fits = {"plain": dst.glm(plain, random), "with offset": dst.glm(f"{plain} + offset(qlogis(chance))", random)}
pd.concat({name: fit.tidy(odds_ratios=True).set_index("term") for name, fit in fits.items()}).round(3)

# %% [markdown]
# ## The same formula, Bayesian
#
# Use it when a fit is singular or separated, or when you want the uncertainty of the SDs. Its `posterior`
# goes straight into ArviZ.

# %%
bayes = dst.bayes_glmer(formula, ds, draws=500, rng=0)
print(bayes)

# %%
arviz_stats.loo(bayes.posterior)

# %% [markdown]
# ## Mistakes are caught
#
# A formula sees only the data's columns, and an error points at the place.

# %%
try:
    dst.glmer("pareto ~ iter + (1 | user)", ds)
except dst.FormulaError as error:
    print(error)
