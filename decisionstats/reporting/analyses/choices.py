"""Three tiers of choice models, each with the terms of the one before."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats.choice import DeltaRule, GaussianProcess, choice_model, compare_models
from decisionstats.choice.terms import BELIEFS
from decisionstats.choice.validation import ChoiceValidation, validate_alone
from decisionstats.dataset.schema import DIMS
from decisionstats.dataset.task import fields_of
from decisionstats.errors import Message, Note
from decisionstats.models import cross_validate
from decisionstats.reporting.claims import UNCORRECTED_ALPHA, Claim, Measure
from decisionstats.reporting.groups import compare, mean_of
from decisionstats.reporting.parts import Part, analysis, kept_notes
from decisionstats.reporting.study import Study, call

FOLDS = 3
# A search has many options a decision, enough to fit each player alone, which takes half the time. A
# bandit's few choices overfit without pooling.
POOLING = {"search": "none", "bandit": "partial"}
FITTED = {"none": "fitted to each player under weak priors", "partial": "partially pooled over players"}
MOST_BIASED_OPTIONS = 8
# No list of terms describes every way to move, so a score-blind player can gain this much from a later tier.
GAIN_ERROR = 0.01
FIT = Measure("pseudo-R²", 3)
GAIN = Measure("gain", 3, unit=" in pseudo-R²", margin=GAIN_ERROR)
GAIN_OF_SCORES = "what the scores add to a model of choices"
GAIN_OF_LEARNING = "the gain from the learning model"


class Tier(NamedTuple):
    """`terms` are those that it adds. `learner` is a class."""

    name: str
    terms: str
    learner: Any = None


def tiers_of(study: Study) -> list[Tier]:
    """Blind to scores; a simple use of scores; and learning."""
    if study.kind == "bandit":
        bias = "option + " if study.ds.sizes["option"] <= MOST_BIASED_OPTIONS else ""
        return [
            Tier("blind habits", f"{bias}repeat + log1p(times_chosen)"),
            Tier("staying after a good score", "repeat:scale(previous_score)"),
            Tier("learning the options' values", "mean", DeltaRule),
        ]
    # On a field, distances are in the unit box, where 0.03 is about one candidate's width.
    is_board = bool(fields_of(study.ds).tiles.all())
    near, returns = ("log1p({})", "repeat + visited") if is_board else ("log({} + 0.03)", "")
    blind = [near.format("step"), returns or near.format("nearest"), "from_centre"]
    return [
        Tier("blind movement", " + ".join(blind)),
        Tier("staying near the best click", near.format("from_best")),
        Tier("learning the surface", "mean + sd", GaussianProcess),
    ]


@analysis(
    "Choice models",
    "Which rule predicts the choices? Each model adds to the one before, and is scored on decisions that it "
    "was not fitted to: pseudo-R² is 0 for random choice and 1 for perfect prediction. A gain counts only "
    f"beyond {GAIN_ERROR:g}, which players who ignore scores can reach.",
)
def choice_tiers(study: Study, part: Part) -> None:
    study.require("choice" if study.kind == "bandit" else "location", "score", "previous_score")
    tiers, validations, pooling = tiers_of(study), {}, POOLING[study.kind]
    part.calls.append("models = {")
    for count, tier in enumerate(tiers, 1):
        formula = "choice ~ " + " + ".join(own.terms for own in tiers[:count])
        learner = tier.learner() if tier.learner else None
        validations[tier.name], notes = _validated(study, formula, learner)
        # A warning on convergence asks for another formula, which a report's reader cannot give.
        unsettled = Message(f"The model of {tier.name} did not fully converge, so its fit may be too low.")
        part.cautions += [unsettled if note.kind == "convergence" else note for note in notes]
        arguments = [f"learner=dst.{tier.learner.__name__}()"] if learner else []
        part.calls.append(
            f"    {tier.name!r}: {call('choice_model', repr(formula), 'ds', *arguments, pooling=pooling)},"
        )
    part.calls += ["}", f"print({call('compare_models', 'models', folds=FOLDS)})"]
    comparison = compare_models(validations)

    table = comparison.tidy().rename(columns={"pseudo_r2": "estimate"})
    table["formula"] = [own.formula for own in validations.values()]
    names = [f"{number}. {tier.name.capitalize()}" for number, tier in enumerate(tiers, 1)]
    part.estimates("Held-out fit", table, {"Model": names}, "Pseudo-R²", FIT)
    gains, confirmation = [], _confirmation(study)
    for earlier, later in pairwise(validations):
        players = (comparison.pseudo_r2[later] - comparison.pseudo_r2[earlier]).reset_index(name="value")
        gains.append(mean_of(players, interval="t").assign(model=later))
        part.claims.append(_claim(confirmation, earlier, later, gains[-1].iloc[0]))
    table = pd.concat(gains, ignore_index=True)
    table = table[["model", "estimate", "std_error", "df", "conf_low", "conf_high", "n_users"]]
    part.estimates("Gain over the model before", table, {"Model": names[1:]}, "Gain", GAIN, null=0)
    if study.kind == "search":
        part.text(
            "Players who follow a fixed route can gain far more, so a gain is a finding only if the excess "
            "of Pareto decisions also shows that scores were used."
        )
    validation = validations[tiers[-1].name]
    added = "; ".join(f"({number}) {tier.terms}" for number, tier in enumerate(tiers, 1))
    part.methods.append(
        f"Softmax choice models with a lapse, {FITTED[pooling]}, added in turn: {added}, from a "
        f"{tiers[-1].learner.__name__} learner. They were compared on held-out {validation.held_out} in "
        f"{validation.n_folds} folds, by paired t tests of pseudo-R² against a gain of {GAIN_ERROR:g}."
    )
    _compare_groups(study, part, [own.losses for own in validations.values()], confirmation)


def _validated(study: Study, formula: str, learner: Any) -> tuple[ChoiceValidation, list[Note]]:
    """The held-out losses and the warnings. Without pooling, no fit to all the data is needed."""
    ds, pooling = study.ds.drop_vars(BELIEFS, errors="ignore"), POOLING[study.kind]
    if pooling == "none":
        validation = validate_alone(formula, ds, learner, FOLDS, study.workers)
        return validation, list(validation.notes)
    notes: list[Note] = []
    with kept_notes(notes):
        fit = choice_model(formula, ds, learner=learner, pooling=pooling, workers=study.workers)
        validation = cross_validate(fit, folds=FOLDS, workers=study.workers)
    return validation, notes


def _claim(confirmation: float | None, earlier: str, later: str, gain: pd.Series) -> Claim:
    claim = Claim(
        "choice",
        f"A model of {later} predicts choices better than one of {earlier}",
        f"A model of {later} is not clearly better than one of {earlier}",
        f"the gain is {GAIN.size(gain)}",
        GAIN.p_value_of_gain(gain),
    )
    return _borne_out(confirmation, [claim], f"The gain of a model of {later}")[0]


def _confirmation(study: Study) -> float | None:
    """The p-value of the excess of Pareto decisions, which only a search has."""
    if study.kind != "search":
        return None
    from decisionstats.reporting.analyses.rates import excess_p_value

    return excess_p_value(study)


def _borne_out(confirmation: float | None, claims: list[Claim], subject: str) -> list[Claim]:
    """A planned sweep gains up to 0.16 from a learner, whose beliefs also tell where the earlier clicks lie.

    The twin knows such routines. So in a search, a gain is a finding only if the Pareto rate bears it out.
    """
    if confirmation is None:
        return claims
    p_values = np.array([claim.p_value for claim in claims], float)
    if (p_values < min(confirmation, UNCORRECTED_ALPHA)).any():
        doubt = f"{subject} may come from the paths' shape alone, not the scores"
        claims = [claim._replace(unclear=doubt, by="") for claim in claims]
    raised = np.maximum(p_values, confirmation).tolist()
    return [claim._replace(p_value=p_value) for claim, p_value in zip(claims, raised, strict=True)]


def _compare_groups(study: Study, part: Part, losses: list[pd.DataFrame], confirmation: float | None) -> None:
    """On the gains of the last tier, from each tier's held-out losses of a player's decisions in a group."""
    keys = list(DIMS)
    for grouping in study.groupings:
        shared = study.rows[keys].assign(group=grouping.labels).dropna(subset="group")
        for own in losses:
            shared = shared.merge(own[keys])
        sums = (
            shared.merge(own).groupby(["user", "group"], observed=True)[["loss", "random_loss"]].sum()
            for own in losses
        )
        blind, simple, learning = (1 - own["loss"] / own["random_loss"] for own in sums)
        for name, gain, is_headline in [
            (GAIN_OF_SCORES, learning - blind, True),
            (GAIN_OF_LEARNING, learning - simple, False),
        ]:
            first = len(part.claims)
            compare(part, gain.reset_index(name="value"), grouping, replace(GAIN, name=name), is_headline)
            subject = f"The difference by {grouping.name} in {name}"
            part.claims[first:] = _borne_out(confirmation, part.claims[first:], subject)
    if study.groupings:
        part.text("What the scores add is the gain of model 3 over model 1.")
