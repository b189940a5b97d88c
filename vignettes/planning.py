# %% [markdown]
# # Planning a two-group study
#
# Do patients seek out uncertain tiles less than controls do? Before recruiting anybody, this tutorial asks
# whether the model behaves like the players, whether its parameters can be recovered, whether it can be told
# from a rival, and how many players the question needs. **Every player here is simulated.** The counts are
# small so that it runs in seconds; a real plan keeps the default `resamples`, and `recover`'s 100 players.
#
# ## The task and a pilot
#
# Each player clicks 15 times on each of four boards. With a real pilot you would call `read_decisions`.
# Here two hand-set agents stand in for it, and the patients put less weight on `sd`.

# %%
import decisionstats as dst

boards = dst.random_boards(6, length_scale=1.5, count=4, noise=1, rng=0)
formula = "choice ~ mean + sd + log1p(step)"
learning = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}


def group(weight_of_sd):
    medians = {"mean": 10, "sd": weight_of_sd, "log1p(step)": -1.5, "length_scale": 1.2, "lapse": 0.03}
    spread = {"mean": 3, "sd": 0.8, "log1p(step)": 0.5, "length_scale": 0.3}
    return dst.ChoiceAgent(formula, medians, spread=spread, **learning)


pilot = dst.simulate_search(boards, {"control": group(2.5), "patient": group(1.5)}, runs=10, budget=15, rng=0)
pilot = pilot.rename(agent="group")
fit = dst.choice_model(formula, pilot, between="~ group", fixed={"lapse": 0.03}, **learning)
fit

# %% [markdown]
# ## Does the model behave like the players?
#
# Everything below trusts the fit, so first let it play alone. The curves should agree.

# %%
dst.check_fit(fit, boards, resamples=1, rng=0).plot()

# %% [markdown]
# ## Can the parameters be recovered?
#
# `recover` draws new players from the fit's population, lets them play and refits them.

# %%
recovery = dst.recover(fit, boards, players=60, rng=0)
recovery

# %%
recovery.plot()

# %% [markdown]
# A parameter that comes back poorly is no measure of a single player, though its group means may still be
# tested. Longer games help, as `budget=30` would show.
#
# ## Can learning be told from staying near the best click?

# %%
rival = dst.choice_model("choice ~ log1p(step) + log1p(from_best)", pilot, fixed={"lapse": 0.03})
confusion = dst.recover({"learning": fit, "near the best": rival}, boards, players=20, rng=0)
confusion.plot()

# %% [markdown]
# ## How many players?
#
# The pilot's own difference is too uncertain to plan on, so `effect` is the smallest that would matter.

# %%
curve = dst.power(fit, "sd:grouppatient", players=[16, 64], effect=-1, tasks=boards, resamples=10, rng=0)
curve

# %% [markdown]
# Ten studies a size give only a rough idea, as the intervals say. Regressions are much quicker to simulate.
# Suppose that the plan also tests whether patients' scores rise faster, by half a point a click:

# %%
scores = dst.lmer("score ~ iteration * group + (iteration | user) + (iteration | user:function)", pilot)
curve = dst.power(
    scores, "iteration:grouppatient", players=[20, 40, 80, 160], effect=0.5, resamples=100, rng=0
)
curve

# %%
curve.plot()

# %% [markdown]
# Recruit for the larger of the two answers, and add the players whom you expect to exclude. Report the
# effect, where the spread of players came from, the number of simulated studies and the failed fits.
