# %% [markdown]
# # From a study to a paper's table and figure, for people who know lme4
#
# Wu, Schulz, Garvert, Meder and Schuck (2020) had 129 people search an 8 × 8 board for rewards. Everyone
# played in a spatial and in a conceptual `context`, and either in smooth or in rough `environment`s. Do
# people move further after a poor score, and is that the same in both contexts?
#
# | In R | Here |
# |---|---|
# | `lmerTest::lmer(f, d)` | `dst.lmer(f, ds)` |
# | `glmer(f, d, family = binomial)` | `dst.glmer(f, ds)` |
# | `anova(m)`, `anova(m0, m1)` | `dst.anova(m)`, `dst.anova(m0, m1)` |
# | `emmeans(m, ~ a \| b)`, `pairs(...)` | `m.means("a", by="b")`, `m.contrasts("a", by="b")` |
# | `emtrends(m, ~ a, var = "x")` | `m.means("a", slope="x")` |
#
# The data are downloaded once, or read from the folder that `DECISIONSTATS_DATA` names. As the authors did,
# we leave out round 10, a bonus round.

# %%
import matplotlib.pyplot as plt

import decisionstats as dst

ds = dst.add_movement(dst.add_history(dst.load_dataset("cognitivemaps")))
choices = dst.to_frame(ds).query("round < 10")

# %% [markdown]
# ## The model
#
# `step` is the distance from the previous choice, in tiles. Whatever varies within a person gets a slope by
# person. `scale` centres the score, so that the other terms are tested at an average score. The dropped rows
# are each round's first, which has no step.

# %%
fixed = "scale(previous_score) * context * environment"
steps = dst.lmer(f"step ~ {fixed} + (scale(previous_score) * context | user)", choices)
print(steps)

# %% [markdown]
# ## The table
#
# Type III F tests on Satterthwaite's degrees of freedom. Unlike the coefficients above, they do not depend on
# the reference levels, and you need not set sum contrasts first.

# %%
terms = dst.anova(steps)
print(terms)

# %% [markdown]
# `tidy()` is a DataFrame, so it can be worded as a journal wants and saved by `to_csv`, `to_latex` or
# `to_html`.

# %%
table = terms.tidy().set_index("term")
table.index = table.index.str.replace("scale(previous_score)", "score").str.replace(":", " × ")
table = table.assign(
    df=[f"{row.df:.0f}, {row.den_df:.1f}" for row in table.itertuples()],
    F=table["statistic"].round(2),
    p=["< .001" if p < 0.001 else f"{p:.3f}".lstrip("0") for p in table["p_value"]],
)[["df", "F", "p"]]
table

# %% [markdown]
# ## Following up
#
# The slope in each condition, and its difference between the contexts. Slopes are for one point of
# `previous_score`, although the model saw it scaled.

# %%
slopes = steps.means("context", by="environment", slope="previous_score")
print(slopes)
print(steps.contrasts("context", by="environment", slope="previous_score"))

# %% [markdown]
# People move less after a high score, and the slope is steeper in the spatial context, in both environments.
#
# All pairs of the four conditions' mean steps, with Tukey's adjustment:

# %%
print(steps.contrasts(["context", "environment"]))

# %% [markdown]
# ## The figure
#
# Every plot takes matplotlib axes. `figure.savefig("steps.pdf")` saves it.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.3), layout="constrained", width_ratios=(3, 2))
steps.curve("previous_score", by="context", at=range(0, 101, 10)).plot(left)
left.set(xlabel="Previous score", ylabel="Step (tiles)")
steps.means("environment", by="context", slope="previous_score").plot(right)
right.set(xlabel="Environment", ylabel="Slope (tiles a point)")
right.get_legend().remove()
left.legend(left.lines, ["Conceptual", "Spatial"], title="Context", frameon=False)
for letter, panel in zip("AB", (left, right), strict=True):
    panel.text(-0.2, 1.06, letter, transform=panel.transAxes, fontsize=12, fontweight="bold")

# %% [markdown]
# ## Check the model
#
# If the model is right, the blue follows the dashed lines. Here it does not: a step cannot be below 0, many
# are exactly 0, and the spread grows with the prediction.

# %%
figure = steps.plot_residuals()

# %% [markdown]
# The tests above rest on how 129 people differ, so they bear this well, but single steps are not normal. A
# model of whether people stay on their tile needs no such assumption. Its means are probabilities, and its
# contrasts odds ratios.

# %%
stays = dst.glmer(
    "repeat ~ scale(previous_score) + context + (scale(previous_score) + context | user)", choices
)
print(stays.means("context", at={"previous_score": 80}, scale="response"))
print(stays.contrasts("context", scale="ratio"))

# %% [markdown]
# ## Do people differ in their slopes?
#
# These two fits have the same fixed effects, so their REML likelihoods are compared. Otherwise `anova` would
# refit them by maximum likelihood.

# %%
same_slope = dst.lmer(f"step ~ {fixed} + (context | user)", choices)
print(dst.anova(same_slope, steps))

# %% [markdown]
# ## The same formula, Bayesian
#
# Use it when a fit is singular, or when you want the uncertainty of the SDs. It has the same means and
# contrasts, and its `posterior` goes straight into ArviZ.

# %%
bayes = dst.bayes_glmer(steps.formula, choices, family="gaussian", rng=0)
print(bayes.contrasts("context", by="environment", slope="previous_score"))
bayes.group_sds().round(3)

# %% [markdown]
# ## Pareto labels need a baseline
#
# Some histories make that label easier to earn, so a plain model of it finds effects even in players who
# never see a score. Use `dst.pareto_model("~ acr_scaled + iteration", ds)`, which [compares each player with
# a score-blind twin](../baselines.md).
