# %% [markdown]
# # A synthetic human against Bayesian optimisation
#
# Candelieri, Ponti and Archetti (2022) fitted a decision tree to people's Pareto labels, let the tree decide
# when a searcher optimises, and reported that this synthetic human beats Bayesian optimisation on five of ten
# functions. This tutorial repeats the experiment with two controls.
#
# The labels are theirs (BSD 3-clause): 39 players and 6,625 decisions. `load_dataset` downloads them once
# from the authors' repository, or reads them from the folder that `DECISIONSTATS_DATA` names. Every search
# below is simulated.

# %%
import pandas as pd

import decisionstats as dst

labels = dst.load_dataset("candelieri_labels")
rules = dst.tree("pareto ~ iteration + acr", labels)
rules

# %%
rules.plot()

# %% [markdown]
# ## Does the tree know anything about new players?
#
# By default `cross_validate` holds out whole players.

# %%
dst.cross_validate(rules, rng=0)

# %% [markdown]
# It does. But `acr`, the mean score so far, is in each function's own units, so it largely tells which
# function is being played. On a function that it has not seen, the tree is less accurate than always saying
# Not-Pareto.

# %%
pd.DataFrame(
    {
        f"{groups or 'row'}s held out": dst.cross_validate(rules, groups=groups, rng=0)
        .tidy()
        .set_index("metric")["estimate"]
        for groups in (None, "user", "function")
    }
).round(3)

# %% [markdown]
# ## The experiment
#
# Each agent plays each function 30 times, for 20 decisions, and all agents share a run's three random starts.
# The synthetic human takes a step of Bayesian optimisation when the tree says Pareto, and otherwise clicks at
# random.
#
# Random search is one control. The other is a coin that optimises as often as the synthetic human does on
# each function: if the tree's timing matters, it should beat the coin.

# %%
functions = labels["function"].values
human = dst.SyntheticHuman(rules)
coin = dst.CoinFlip.matching(dst.simulate_search(functions, {"human": human}, rng=0), "human")
pd.Series(coin.rate, name="share of optimising steps").round(2)

# %%
agents = {"human": human, "bo": dst.BayesOpt(), "random": dst.RandomSearch(), "coin": coin}
games = dst.simulate_search(functions, agents, runs=30, budget=20, rng=0)
comparison = dst.compare_agents(games, versus="human")
comparison.plot()

# %% [markdown]
# The scoreboard counts the functions on which each agent is better or worse than the synthetic human, after
# Holm's adjustment.

# %%
comparison.scoreboard()

# %%
comparison.tidy().query("metric == 'final' and agent == 'bo'").round(3)

# %% [markdown]
# The synthetic human beats Bayesian optimisation on no function, and cannot be told from the coin.
#
# ## Simulated searchers are users like any other
#
# The result is an ordinary decision dataset, so the agents' clicks can be labelled as people's are.

# %%
few = games.sel(user=games["run"] <= 3)
dst.pareto_rates(dst.label_pareto(few), by="agent").plot()
