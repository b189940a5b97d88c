# %% [markdown]
# # Do people learn the landscape?
#
# In the study of Wu, Schulz, Garvert, Meder and Schuck (2020), people searched 8 × 8 boards for high scores,
# once as places and once as Gabor patches. A Gaussian-process learner predicts their clicks far better than
# chance. So does a rule that learns nothing. This tutorial sets three tiers of model against one another.
#
# `load_dataset` downloads the data once from github.com/charleywu/cognitivemaps, or reads them from the
# folder that `DECISIONSTATS_DATA` names. To stay quick we take 24 of the 129 people, and four rounds of
# each context.

# %%
import decisionstats as dst

study = dst.load_dataset("cognitivemaps")
rounds = [f"{context}/{number}" for context in ("Conceptual", "Spatial") for number in range(1, 5)]
ds = study.isel(user=slice(24)).sel(function=rounds)

# %% [markdown]
# ## Three tiers
#
# **Blind movement** never looks at a score: people take short steps and return to tiles. **Staying near the
# best** adds one remembered tile. **Learning** adds a belief about every tile, its `mean` and its `sd`.
# The fourth model is the field's usual one, with beliefs alone.

# %%
blind = "choice ~ log1p(step) + repeat + visited"
near_best = blind + " + log1p(from_best)"
process = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}
fits = {
    "blind movement": dst.choice_model(blind, ds),
    "near the best": dst.choice_model(near_best, ds),
    "learning": dst.choice_model(near_best + " + mean + sd", ds, **process),
    "beliefs alone": dst.choice_model("choice ~ mean + sd", ds, **process),
}
comparison = dst.compare_models(fits)
comparison

# %%
comparison.plot()

# %% [markdown]
# Every game is predicted by a fit that did not see it. Beliefs alone do about as well as staying near the
# best, so beating chance, or even blind movement, does not show learning. The evidence for it is what beliefs
# add to the second tier, in the row "learning - near the best":

# %%
comparison.pairs()

# %% [markdown]
# ## Groups and conditions
#
# Each person had smooth or rough boards, and both contexts. `between` and `within` let every parameter differ
# by them. β, the weight of `sd` over that of `mean`, is directed exploration; the temperature τ is random
# exploration.

# %%
fit = dst.choice_model(
    "choice ~ mean + sd + log1p(step)", ds, between="~ environment", within="~ context", **process
)
fit.tidy().query("kind == 'ratio'")

# %%
fit.plot()

# %% [markdown]
# The dots are `fit.by_user()`. They are shrunk toward their group, so a t test on them would find differences
# that are not there. The tests in `tidy()` allow for each person's uncertainty.
#
# ## One decision

# %%
fit.plot_decision(ds["user"].values[0], "Spatial/1", 8)
