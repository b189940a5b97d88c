# %% [markdown]
# # Decision maps of a real guessing game
#
# A decision map (Zhou and Khatibi, 2024) shows which decisions a group commonly makes. Here 3,060 people
# guess a number from 1 to 100 and hear "higher", "lower" or "correct".
#
# The games were collected by Sam Dobson (2019). `load_dataset` downloads them once from
# github.com/samdobson/guessing-game-ml-dataset, or reads them from the folder that
# `DECISIONSTATS_DATA` names.

# %%
import pandas as pd

import decisionstats as dst
from decisionstats.maps import guesses_without_ratio

games = dst.load_dataset("higher_lower")

# %% [markdown]
# ## From guesses to ratios
#
# A guess's ratio is the share of the candidates that its answer left. Halving the range gives about 0.5. A
# guess near one end gives a small ratio if it is lucky and, more often, a large one.

# %%
ratios = dst.split_ratios(games, low=1, high=100, feedback="higher_lower")
guesses_without_ratio(ratios)

# %% [markdown]
# ## The map
#
# Halving is by far the most common decision. The smaller peaks at 2/3 and 3/4 come mostly late in a game:
# with a handful of candidates left, only simple fractions are possible. The band comes from resampling
# people.

# %%
crowd = dst.decision_map(ratios)
crowd

# %%
crowd.plot(band=crowd.band(repeats=200, rng=0))

# %% [markdown]
# ## Strategies, and how common each person is
#
# Each person's ratios are clustered at the tolerance where the number of clusters levels off. Clusters with a
# single value are pooled over everyone and clustered again. The results are the strategies, ranked by the
# height of the map at their decisions.

# %%
crowd.strategies().head()

# %% [markdown]
# People played different numbers of games, so compare their mean rank and not their sum of ranks. This is the
# most conventional player among those with 30 to 60 ratios.

# %%
people = crowd.commonness().query("30 <= n_decisions <= 60").sort_values("mean_rank")
figure = crowd.plot_person(people["user"].iloc[0])
people.head()

# %% [markdown]
# ## A new player on a map of experts
#
# Call the players who needed at most 6.5 guesses a game, over five games or more, experts. Two made-up
# newcomers are ranked on their map, which stays as it is.

# %%
rows = dst.to_frame(ratios)
record = rows.groupby("user").agg(guesses=("guess", "size"), games=("function", "nunique"))
is_expert = (record["games"] >= 5) & (record["guesses"] <= 6.5 * record["games"])
experts = dst.decision_map(rows[rows["user"].map(is_expert)])

newcomers = pd.DataFrame(
    {"user": ["halver"] * 4 + ["nibbler"] * 4, "ratio": [0.5, 0.48, 0.5, 0.5, 0.9, 0.97, 0.83, 0.93]}
)
experts.commonness(newcomers)

# %% [markdown]
# ## How many people does a map need?
#
# α measures the difference between two maps. A sub-group is part of the full group, so α against the full
# map must fall to 0. Plan a study by α between groups that share nobody.

# %%
stability = dst.map_stability(ratios, sizes=[8, 16, 32, 64, 128, 256], rng=0)
stability.plot()
stability

# %%
figure = stability.plot_maps(sizes=[8, 32, 256])

# %% [markdown]
# ## Do people change after their first game?
#
# Take the people who played exactly two games. Each is in both groups, so the test swaps the two games
# within people.

# %%
twice = rows[rows["user"].map(record["games"] == 2)]
is_first = twice["function"] == twice.groupby("user")["function"].transform("first")
twice = twice.assign(game=is_first.map({True: "first", False: "second"}))
comparison = dst.compare_maps(twice, by="game", permutations=199, rng=0)
comparison.plot()
comparison

# %% [markdown]
# The two maps are no further apart than chance would make them (`estimate` against `null_mean`). That is weak
# evidence of no change, because maps vary much by chance. The `raw_` columns test the ratios themselves.
