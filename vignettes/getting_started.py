# %% [markdown]
# # Getting started with your own file
#
# You need a table with one row a click: who clicked, in which game, where, and what it scored. This page
# writes such a file from **simulated** players, as a spreadsheet might save it. Use your own in its place.

# %%
import tempfile
from pathlib import Path

import decisionstats as dst

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)

simulated = dst.load_dataset("search_simulated").sel(function=["ackley", "griewank", "levy", "rastr"])
screen = (simulated.location - simulated.lower) / (simulated.upper - simulated.lower) * [800, 600]
table = dst.to_frame(simulated.assign(location=screen.round()))
table.columns = ["Participant", "Map", "Trial", "X", "Y", "Points"]
table.to_csv(folder / "clicks.csv", sep=";", decimal=",", index=False)
print(*(folder / "clicks.csv").read_text().splitlines()[:3], sep="\n")

# %% [markdown]
# ## Read it
#
# Name the columns, and give the bounds of the field that players could click on. Bounds are never guessed
# from the clicks, because a place that nobody tried was still an option. Separators, decimal commas and
# letter case need no settings. Add `maximize=False` if lower scores were better.

# %%
ds = dst.read_decisions(
    folder / "clicks.csv",
    user="participant",
    function="map",
    iteration="trial",
    location=["x", "y"],
    score="points",
    bounds=[(0, 800), (0, 600)],
)
dict(ds.sizes)

# %% [markdown]
# ## Label each decision
#
# The result is a plain xarray dataset, and `to_frame` lays it out as a table. The first three clicks of a
# game get no label. `pareto` is 1 where no other place promised both a better score and more to learn,
# `habit` is the baseline of the next section, and `acr` is the mean of the game's earlier scores.

# %%
ds = dst.add_history(dst.label_pareto(ds))
dst.to_frame(ds)[["user", "function", "iteration", "score", "pareto", "habit", "acr"]].head(6)

# %% [markdown]
# ## Do players use the scores?
#
# Even a player who never looks at a score is Pareto fairly often. So each player is set beside a twin who
# moves as they do and is blind to scores, and the excess is what counts. Every result prints as a summary,
# gives a table with `tidy()`, and draws itself with `plot()`.

# %%
rates = dst.pareto_rates(ds, by="function")
print(rates)
figure = rates.plot().figure

# %% [markdown]
# ## Why did this click get its label?
#
# On the left is what the earlier clicks suggested. On the right, each grey point is a place that the player
# could have chosen, and the best trade-offs form the front.

# %%
why = dst.explain_decision(ds, user="sim01", function="levy", iteration=9)
figure = why.plot()

# %% [markdown]
# ## Does the reward so far matter?
#
# Tests and models take R's formulas. This test compares players at the same click of the same map.

# %%
print(dst.rank_test("acr ~ pareto", ds, by="function", rng=0))

# %% [markdown]
# A model asks this of all maps at once, again beyond what the twins would show. Base a claim on the model,
# which also [allows for the shape of each path](../baselines.md#models).

# %%
print(dst.pareto_model("~ acr_scaled + iteration", ds))

# %% [markdown]
# ## Keep the results
#
# `save` keeps the dataset with its settings, and `report` writes every standard analysis to one page.

# %%
dst.save(ds, folder / "labels.nc")
page = dst.report(dst.load(folder / "labels.nc"), folder / "report.html")
scratch.cleanup()

# %% [markdown]
# The [command line](../command_line.md) does the same without Python:
#
# ```sh
# decisionstats report clicks.csv --user participant --function map --iteration trial \
#     --location x,y --score points --bounds 0:800,0:600
# ```
