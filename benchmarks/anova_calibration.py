"""How often anova and contrasts reject a true null hypothesis, with few players.

Simulated players in three groups do three tasks. They differ in level and in their slope on x, and each has
their own number of rows. Nothing depends on group or task, and the mean slope is 0.
Run `python -m benchmarks.anova_calibration [STUDIES [MODEL ...]]`, with STUDIES for each set of group sizes.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import decisionstats as dst

GROUP_SIZES = ((3, 3, 4), (2, 3, 5), (4, 5, 5), (3, 3, 8), (13, 13, 13), (5, 10, 24))
MODELS = {
    "lmer": ("measure", " + (x | user)", dst.lmer),
    "glmer": ("y", " + (x | user)", dst.glmer),
    "glm": ("y", "", dst.glm),
}


def null_study(sizes, rng):
    """One simulated study."""
    players = sum(sizes)
    user = np.repeat(np.arange(players), rng.integers(20, 61, players))
    x = rng.normal(size=len(user))
    eta = rng.normal(0, 1, players)[user] + rng.normal(0, 0.5, players)[user] * x
    return pd.DataFrame(
        {
            "user": user,
            "group": np.repeat(list("abc"), sizes)[user],
            "task": rng.choice(list("pqr"), len(user)),
            "x": x,
            "measure": eta + rng.normal(0, 1.5, len(user)),
            "y": eta + rng.logistic(size=len(user)) > 0,
        }
    )


def p_values(name, table):
    """The p-value of each test; for contrasts, the least of the family."""
    response, groups, fitter = MODELS[name]
    whole, smaller = (fitter(f"{response} ~ {right} + task{groups}", table) for right in ("group * x", "x"))
    terms = dst.anova(whole).tidy().set_index("term")["p_value"]
    found = {
        "III group": terms["group"],
        "III x": terms["x"],
        "III task": terms["task"],
        "III group:x": terms["group:x"],
        "II x": dst.anova(whole, type=2).tidy()["p_value"][1],
        "two fits": dst.anova(smaller, whole).tidy()["p_value"][1],
        "Tukey": whole.contrasts("group").tidy()["p_value"].min(),
        "Tukey slopes": whole.contrasts("group", slope="x").tidy()["p_value"].min(),
        "Dunnett": whole.contrasts("group", reference="a").tidy()["p_value"].min(),
        "chisq": dst.anova(smaller, whole, test="chisq").tidy()["p_value"][1],
    }
    if groups:
        # A fixed effect and a variance are added at once.
        pair = (
            fitter(f"{response} ~ {right}", table)
            for right in ("(1 | user)", "group + (1 | user) + (1 | task)")
        )
        found["with a variance"] = dst.anova(*pair).tidy()["p_value"][1]
    return found


def rejection_rates(found):
    """The percentage of p-values below 0.05, among the tests that could be made."""
    rates = (found < 0.05).sum() / found.count()
    return 100 * pd.concat([rates, pd.Series({"some test missing": found.isna().any(axis=1).mean()})])


def main(studies="180", *names):
    warnings.simplefilter("ignore", dst.DecisionStatsWarning)  # singular fits are tested as they come
    for name in names or MODELS:
        found = {}
        for seed, sizes in enumerate(GROUP_SIZES):
            rng = np.random.default_rng(seed)
            rows = [p_values(name, null_study(sizes, rng)) for _ in range(int(studies))]
            found[sum(sizes), "equal" if np.ptp(sizes) <= 1 else "unequal"] = pd.DataFrame(rows)
        table = pd.concat(found)
        pooled = [table.groupby(level=level).apply(rejection_rates) for level in (0, 1)]
        rates = pd.concat([*pooled, rejection_rates(table).to_frame("all").T])
        print(f"{name}\n{rates.round(1).to_string()}\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
