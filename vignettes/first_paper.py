# %% [markdown]
# # The first paper, table by table
#
# Candelieri, Ponti and Archetti (2022), *Explaining Exploration–Exploitation in Humans*, had 39 people search
# ten hidden functions with 20 clicks each. Their repository (BSD 3-clause) holds the clicks of 14 of them,
# and their own labels for all 39. `load_dataset` downloads each file once, or reads it from the folder that
# `DECISIONSTATS_DATA` names. [Differences from the papers](../differences.md) sets their figures beside
# these.

# %%
import pandas as pd

import decisionstats as dst

clicks = dst.load_dataset("candelieri_clicks")
labels = dst.load_dataset("candelieri_labels")

# %% [markdown]
# ## Table 1: how many decisions are Pareto?
#
# First the authors' own labels, in percent. Then the 14 players' clicks, labelled under the paper's
# convention, with its rescaled distances, and by this package's default.

# %%
published = dst.pareto_rates(labels, by="function").tidy().set_index("function")["rate"]
conventions = {"convention": ["paper", "paper_rescaled"]}
ours = (
    dst.label_sensitivity(clicks, by="function", vary=conventions).tidy().replace({"value": {"": "default"}})
)
rates = ours.pivot(index="function", columns="value", values="rate")
(100 * rates.assign(authors=published)[["authors", "paper", "paper_rescaled", "default"]]).round(1)

# %% [markdown]
# Under the paper's convention ackley and schwef look the most rational. They are also the two largest boxes,
# and there nearly any click is Pareto: random clicks would score as high as the players, or higher.

# %%
as_in_paper = dst.label_pareto(clicks, convention="paper")
figure = dst.pareto_rates(as_in_paper, by="function", baseline="chance").plot().figure

# %% [markdown]
# The default label does not depend on the size of the box. By it, the players beat twins who move as they
# do but are [blind to scores](../baselines.md).

# %%
ds = dst.label_pareto(clicks)
print(dst.pareto_rates(ds))
figure = dst.pareto_rates(ds, by="function").plot().figure

# %% [markdown]
# The label depends on how uncertainty is measured, so here is the excess under the Gaussian process's own SD
# and entropy too.

# %%
print(dst.label_sensitivity(ds, vary={"uncertainty": ["sd", "entropy"]}))

# %% [markdown]
# ## Figure 2: histograms and their clusters
#
# The rest uses the authors' labels. They come without clicks, and so without twins: what follows describes
# the labels, and does not show that the players used the scores. Each panel counts players by their share of
# Pareto decisions.

# %%
counts = dst.histograms(labels, "pareto", of="function")
figure = counts.plot()

# %% [markdown]
# The paper puts ackley, griewank, levy, rastr and schwef together. The best split in two under the
# Wasserstein distance sets only ackley and schwef apart.

# %%
print(dst.wasserstein_clusters(counts, k=2, rng=0))

# %% [markdown]
# ## Table 2 and Figure 3: reward so far
#
# The paper's table holds running sums of scores, compared over all clicks. With your own data that is
# `rank_test("total_reward ~ pareto", ds, by="function", method="pooled")`. The published labels lack each
# game's first two scores, so here the sum is estimated from the mean.

# %%
pooled = dst.rank_test("I(acr * (iteration - 1)) ~ pareto", labels, by="function", method="pooled")
pooled.tidy()[["function", "mean_group", "mean_other", "p_value"]].round(3)

# %% [markdown]
# A pooled test takes 17 clicks by one person for 17 people, and a running sum also grows with the click's
# number. The default test compares players at the same click, and permutes whole players.

# %%
test = dst.rank_test("acr ~ pareto", labels, by="function", rng=0)
print(test)
figure = test.plot()

# %% [markdown]
# ## Section 3.2 and Figure 4: the three trees
#
# The paper cross-validates by row, so a tree can learn each player. Holding out players shows what it knows
# about someone new.

# %%
scores = {}
for predictors in ("function + user + iteration + acr", "function + iteration + acr", "iteration + acr"):
    rules = dst.tree(f"pareto ~ {predictors}", labels)
    scores[predictors] = {
        "training": rules.accuracy,
        "held-out rows": dst.cross_validate(rules, groups=None, rng=0).accuracy,
        "held-out players": dst.cross_validate(rules, rng=0).accuracy,
    }
(100 * pd.DataFrame(scores).T).round(2)

# %%
figure = rules.plot().figure

# %% [markdown]
# Figures 5 to 7, in which this tree plays the game, have [their own tutorial](synthetic_human.py).
