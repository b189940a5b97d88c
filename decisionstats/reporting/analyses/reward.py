"""How the Pareto label goes with the scores so far: a model, a rank test and a tree."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from decisionstats.dataset.schema import is_maximizing
from decisionstats.errors import DataError, Message
from decisionstats.models import cross_validate, tree
from decisionstats.pareto import ParetoModel, pareto_model
from decisionstats.ranktests import rank_test
from decisionstats.reporting.analyses.rates import label_rows
from decisionstats.reporting.claims import ALPHA, UNCORRECTED_ALPHA, Claim, Measure
from decisionstats.reporting.groups import EVERYONE, add_pairs, group_names, mean_of, named_pairs
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import Study, call
from decisionstats.results import counted, format_p

SLOPE = Measure("the effect of earlier scores on Pareto decisions", 2, unit=" in log odds")
SUPERIORITY = Measure("superiority", 2)
BRIER_GAIN = Measure("gain in Brier score", 4)
# A tree that ranks held-out decisions worse than this is not worth reading, however many there are.
LEAST_AUC = 0.55
TREE_DEPTH_SHOWN = 4
CURVE_POINTS = 40
REWARDS = {
    "acr_scaled": "Mean earlier score, from the worst so far to the best",
    "acr_z": "Mean earlier score, per SD",
}


@analysis(
    "Earlier scores and Pareto decisions",
    "A logistic model that allows for each player's twin, and for the shape of their paths. An effect above "
    "0 means that Pareto decisions become likelier as the predictor grows. Players of constant skill can "
    "show an effect of the decision's number, so it need not mean that they changed.",
)
def reward_model(study: Study, part: Part) -> None:
    rows, reward = _with_reward(study)
    study.require_players(rows, 3)
    formula = f"~ {reward} + scale(iteration)"

    def fitted(terms: str, **groups: pd.Series) -> ParetoModel:
        """Only the dataset holds the whole paths, which the model scores again on simulated surfaces."""
        data = study.with_groups(**groups) if reward in study.ds else rows.assign(**groups)
        return pareto_model(terms, data, rng=study.seed, workers=study.workers)

    model = fitted(formula)
    table = model.tidy()
    names = [REWARDS[reward], "The decision's number, per SD"]
    columns = {"Predictor": names, "Odds ratio": np.exp(table["estimate"]).map("{:.3g}".format)}
    part.estimates("Effects on Pareto decisions", table, columns, "Log odds", SLOPE, null=0)
    _add_curve(part, model, rows[reward])
    effect, has_twin = table.iloc[0], model.baseline is not None
    if not has_twin:
        part.text("Without a baseline, an effect may only mean that the label became easier to earn.")
    claim = Claim(
        "reward",
        f"Pareto decisions were {'likelier' if effect['estimate'] > 0 else 'rarer'} when a game's earlier "
        f"scores were {'better' if reward == 'acr_scaled' else 'higher'} on average",
        "No clear effect of earlier scores on Pareto decisions",
        SLOPE.size(effect),
        SLOPE.p_value(effect),
        is_headline=False,
    )
    part.claims.append(claim)
    allowing = "the twin's rate and each function" if has_twin else "each function"
    part.methods.append(
        f"Labels were modelled by logistic regression on {reward} and the iteration, allowing for "
        f"{allowing}, with errors clustered by player (CR2)."
    )
    if model.placebo is not None:
        part.methods.append(
            "The estimates and intervals allow for the effects that the same paths show on simulated "
            "surfaces."
        )
    if reward in study.ds:
        part.calls.append(f"print({call('pareto_model', repr(formula), 'ds', rng=study.seed)})")
    for grouping in study.groupings:
        with part.optional(f"comparison by {grouping.name}"):
            own = grouping.compared(rows.assign(group=grouping.labels))
            fit = fitted(f"~ group * ({reward} + scale(iteration))", group=own["group"])
            slopes = fit.contrasts("group", slope=reward, adjust="none").tidy()
            add_pairs(part, named_pairs(slopes, list(own["group"].cat.categories)), grouping, SLOPE, False)
            part.methods.append("Groups' effects were compared by adding their interactions to that model.")


def _add_curve(part: Part, model: ParetoModel, reward: pd.Series) -> None:
    name = str(reward.name)
    with part.optional("curve"):
        low, high = reward.quantile([0.025, 0.975])
        grid = np.unique(np.linspace(low, high, CURVE_POINTS))
        curve = model.means(name, at={name: grid}).tidy()
        curve = curve[[name]].join(100 * expit(curve[["estimate", "conf_low", "conf_high"]]))
        axis = "mean earlier score " + ("(0 worst, 1 best)" if name == "acr_scaled" else "(SD)")
        part.curves(
            "What the model predicts, with its other terms at their means.", curve, name, (axis, "Pareto, %")
        )


@analysis(
    "Average cumulative reward (ACR)",
    "ACR is the mean of a game's earlier scores. Superiority is the probability that a Pareto decision "
    "follows a higher ACR than another player's Not-Pareto decision at the same click; 0.5 is no "
    "difference. This sets players against each other, while the model above sets a game's scores against "
    "its own worst and best, so the two can disagree. Only the model's result is weighed as a finding.",
)
def reward_ranks(study: Study, part: Part) -> None:
    study.require("pareto", "acr")
    rows = label_rows(study).assign(acr=study.rows["acr"])
    study.require_players(rows, 2)
    test = partial(rank_test, "acr ~ pareto", rng=study.seed, workers=study.workers)
    overall = test(rows)
    tables = [overall.tidy().assign(by="", group=EVERYONE)]
    splits = {grouping.name: grouping.labels for grouping in study.groupings if grouping.is_drawn}
    if study.shares_functions:
        splits.setdefault("function", rows["function"])
    for name, labels in splits.items():
        with part.optional(f"test by {name}"):
            own = rows.assign(group=labels).dropna(subset="group")
            found = test(own, by="group").tidy()
            tables.append(found.astype({"group": str}).assign(by=name))
    table = pd.concat(tables, ignore_index=True).rename(columns={"superiority": "estimate"})
    table = table[["by", "group", *table.columns.drop(["by", "group"])]]
    if table["estimate"].isna().all():
        raise DataError(f"The test has nothing to compare: {table['note'].iloc[0]}.")
    if (table["p_adjusted"] < UNCORRECTED_ALPHA).any():
        part.cautions.append(
            Message(
                "A small p here does not show that scores were used: the shape of the paths can cause it."
            )
        )
    columns = {
        "Decisions": group_names(table, study.groupings),
        "p (Holm)": table["p_adjusted"].map(format_p),
    }
    if "maximize" in study.ds.coords and not is_maximizing(study.ds):
        part.text("Lower scores are better, so a superiority above 0.5 means after worse scores.")
    part.estimates("ACR before Pareto decisions", table, columns, "Superiority", SUPERIORITY, null=0.5)
    for note, own in table.groupby("note"):
        if note:
            part.text(f"In {counted(len(own), 'row')}, such as {own['group'].iloc[0]}: {note}.")
    how = "a t test over players, beyond their twins" if overall.baseline else "permuting whole players"
    part.methods.append(
        "ACR was ranked among the decisions with the same game and number, and compared between Pareto and "
        f"other decisions by {how}. Its p-values were corrected only within each set of groups or functions."
    )


@analysis(
    "Decision tree",
    "Rules that predict the label from earlier scores and the decision's number. They describe the label, "
    "which depends on the history for score-blind players too.",
)
def decision_tree(study: Study, part: Part) -> None:
    rows, reward = _with_reward(study)
    study.require_players(rows, 2)
    rules, folds = tree(f"pareto ~ {reward} + iteration", rows), min(10, rows["user"].nunique())
    validation = cross_validate(rules, folds=folds, rng=study.seed)
    scores = validation.tidy()
    auc = scores.set_index("metric")["estimate"]["auc"]
    truth = np.eye(len(validation.classes))[validation.observed]
    has_twin = validation.from_habit is not None
    rival = validation.from_habit if has_twin else truth.mean(axis=0)
    gains = ((rival - truth) ** 2 - (validation.predicted - truth) ** 2).mean(axis=1)
    users = rows["user"].loc[validation.index].to_numpy()
    gain = mean_of(pd.DataFrame({"user": users, "value": gains}), interval="t").iloc[0]
    p_value = BRIER_GAIN.p_value_of_gain(gain) if auc >= LEAST_AUC else 1.0
    baseline = "the twin's rate alone" if has_twin else "the overall share of Pareto decisions"
    is_promising = auc >= LEAST_AUC and gain["estimate"] > 0
    claim = Claim(
        "tree",
        "The tree predicts new players better than the baseline",
        f"The tree is {'not clearly' if is_promising else 'no'} better than the baseline",
        f"its held-out AUC is {auc:.3f}, where 0.5 is a guess, and its gain in Brier score over {baseline} "
        f"is {BRIER_GAIN.size(gain)}",
        p_value,
        is_headline=False,
    )
    part.claims.append(claim)
    study.note_pooling(part)
    scores = scores[scores["metric"].isin(["accuracy", "auc"])]
    headings = {"estimate": "Tree", "baseline": "Commoner label", "habit": "Twin's rate"}
    columns = {
        heading: scores[name].map(Measure(name, 3).number)
        for name, heading in headings.items()
        if name in scores
    }
    part.table("On held-out players", scores, {"Measure": ["Accuracy", "AUC"], **columns})
    if p_value < ALPHA:
        part.text("Its rules are worth reading only if it predicts better than the baseline.")
        part.text(rules.summary(max_depth=TREE_DEPTH_SHOWN), kind="lines")
    part.methods.append(f"The C4.5 tree {rules.formula} was validated in {folds} folds of whole players.")


def _with_reward(study: Study) -> tuple[pd.DataFrame, str]:
    """Raw ACR mostly tells which function is played. Without scores, standardise it within functions."""
    study.require("pareto")
    rows = label_rows(study)
    if "acr_scaled" in study.ds:
        return rows.assign(acr_scaled=study.rows["acr_scaled"]), "acr_scaled"
    study.require("acr")
    within = study.rows["acr"].groupby(study.rows["function"])
    standardised = (study.rows["acr"] - within.transform("mean")) / within.transform("std")
    return rows.assign(acr_z=standardised), "acr_z"
