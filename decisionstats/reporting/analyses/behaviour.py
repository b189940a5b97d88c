"""What players scored and how they moved, with no model."""

import math

import pandas as pd

from decisionstats.dataset.schema import is_maximizing
from decisionstats.dataset.task import fields_of
from decisionstats.errors import DataError
from decisionstats.reporting.claims import Claim, Measure, decimals_for
from decisionstats.reporting.groups import ByColumn, add_means, compare, curve_views, mean_of
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import Study, call

# Functions are on one scale if their SDs, and the gaps between their means in SDs, are within this.
SAME_SCALE = 3
MOST_OPTIONS = 20
METHOD = (
    "Decisions were averaged within players. Intervals are over players: t intervals for curves and changes, "
    "and intervals that allow for skew for the tables' means."
)


@analysis(
    "Learning curves",
    "The score as a game goes on, with each player counted once. A rise alone does not show that players "
    "used the scores: a fixed route can lead uphill too.",
)
def learning(study: Study, part: Part) -> None:
    study.require("score")
    scores, sign = study.rows["score"], 1 if is_maximizing(study.ds) else -1
    measure, label = Measure("mean score", decimals_for(scores)), "score"
    is_ranked = study.shares_functions and _differ_in_scale(scores, study.rows["function"])
    if is_ranked:
        within = (sign * scores).groupby(study.rows["function"])
        scores, sign = 100 * (within.rank() - 0.5) / within.transform("count"), 1
        measure, label = Measure("mean score", 1, unit=" percentiles", limits=(0, 100)), "score, percentile"
        part.text(
            "The functions differ in scale, so a score counts as its percentile among its function's, where "
            "100 is the best."
        )
        part.methods.append("Scores were ranked within each function.")
    elif sign < 0:
        part.text("Lower scores are better.")
    rows = _usable(study, scores)
    _add_curves(study, part, rows, measure, label)
    if study.groupings or not is_ranked:  # everyone's mean percentile is 50
        add_means(part, rows, study.groupings, measure, label.capitalize())
    gains = _late_less_early(rows)
    if len(gains):
        gain = mean_of(gains, interval="t").iloc[0]
        claim = Claim(
            "learning",
            f"Scores got {'better' if sign * gain['estimate'] > 0 else 'worse'} within a game",
            "No clear change of scores within a game",
            f"the last third minus the first is {measure.size(gain)}",
            measure.p_value(gain),
        )
        part.claims.append(claim)
    for grouping in study.groupings:
        if is_ranked and _is_fixed_by(["function"], grouping, rows):
            part.text(
                f"The groups of {grouping.name} played different functions, so ranks cannot compare them."
            )
        else:
            compare(part, rows.assign(group=grouping.labels), grouping, measure)
        change = Measure("the change of score within a game", measure.decimals, unit=measure.unit)
        if len(gains) and _is_fixed_by(["user", "function"], grouping, rows):
            compare(part, gains.assign(group=grouping.labels), grouping, change, is_headline=False)
    part.calls.append(f"print({call('summarize', repr('score ~ iteration'), 'ds')})")


@analysis("Movement", "How far each click lies from the one before. Long steps explore, and short ones stay.")
def movement(study: Study, part: Part) -> None:
    study.require("location", "step")
    is_board = bool(fields_of(study.ds).tiles.all())
    unit, decimals = ("tiles", 2) if is_board else ("field widths", 3)
    step = Measure("step length", decimals, unit=f" {unit}", limits=(0, math.inf))
    _add_measure(study, part, "step", step, f"step, {unit}")
    if is_board:
        returns = Measure("returns to a visited tile", 1, 100, " points", limits=(0, 1))
        _add_measure(study, part, "visited", returns, "returns, %", is_headline=False)


@analysis(
    "Staying and switching", "How often players chose the same option twice running, and what they chose."
)
def switching(study: Study, part: Part) -> None:
    study.require("repeat")
    repeats = Measure("repeats of the last choice", 1, 100, " points", limits=(0, 1))
    _add_measure(study, part, "repeat", repeats, "repeats, %")
    options, choices = study.ds["option"].to_numpy().tolist(), study.rows["choice"]
    if len(options) <= MOST_OPTIONS:
        shares = (study.values((choices == option).where(choices.notna())) for option in options)
        table = pd.concat(map(mean_of, shares), ignore_index=True)
        table.insert(0, "option", options)
        share = Measure("share", 1, 100)
        part.estimates("Choices of each option, by all players", table, {"Option": options}, "%", share)


def _add_measure(
    study: Study, part: Part, name: str, measure: Measure, label: str, is_headline: bool = True
) -> None:
    rows = _usable(study, study.rows[name])
    _add_curves(study, part, rows, measure, label)
    add_means(part, rows, study.groupings, measure, label.capitalize())
    for grouping in study.groupings:
        compare(part, rows.assign(group=grouping.labels), grouping, measure, is_headline)
    part.calls.append(f"print({call('summarize', repr(f'{name} ~ iteration'), 'ds')})")


def _usable(study: Study, values: pd.Series) -> pd.DataFrame:
    rows = study.values(values)
    if rows.empty:
        raise DataError("No game has enough decisions in a row to measure this.")
    return rows


def _add_curves(study: Study, part: Part, rows: pd.DataFrame, measure: Measure, label: str) -> None:
    """A curve over the game for each group."""
    for words, own in curve_views(rows, study.groupings).items():
        curve = measure.within_limits(
            mean_of(own, *own.columns.intersection(["group"]), "iteration", interval="t")
        )
        curve[["estimate", "conf_low", "conf_high", "std_error", "sd"]] *= measure.factor
        caption = f"{measure.name.capitalize()} through a game{words}."
        part.curves(caption, curve, "iteration", ("decision in the game", label))
    part.methods.append(METHOD)


def _late_less_early(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, each with its game's mean over the last third less that over the first as its value."""
    games = [rows["user"], rows["function"]]
    place, length = rows.groupby(games).cumcount(), rows.groupby(games)["value"].transform("size")
    third = (length / 3).round()
    early, late = (
        rows["value"].where(is_in).groupby(games).transform("mean")
        for is_in in (place < third, place >= length - third)
    )
    return rows.assign(value=late - early).dropna(subset="value")


def _differ_in_scale(scores: pd.Series, functions: pd.Series) -> bool:
    means, sds = scores.groupby(functions).mean(), scores.groupby(functions).std()
    return bool(sds.max() > SAME_SCALE * sds.min() or means.max() - means.min() > SAME_SCALE * sds.median())


def _is_fixed_by(columns: list[str], grouping: ByColumn, rows: pd.DataFrame) -> bool:
    """Whether these columns decide a row's group."""
    return bool(rows.assign(group=grouping.labels).groupby(columns)["group"].nunique().max() <= 1)
