"""Pareto rates against score-blind twins, and how they depend on the label's settings."""

from typing import Any

import pandas as pd

from decisionstats.errors import DataError
from decisionstats.formula import code_binary
from decisionstats.pareto import pareto_rates
from decisionstats.pareto.fields import describe_task
from decisionstats.pareto.rates import BASELINE_ERROR
from decisionstats.pareto.sensitivity import compare_variants
from decisionstats.pareto.settings import Settings
from decisionstats.pareto.variants import label_variants
from decisionstats.reporting.claims import Claim, Measure
from decisionstats.reporting.groups import (
    EVERYONE,
    METHOD,
    compare,
    curve_views,
    differences,
    group_names,
    mean_of,
    pair_names,
    turned,
    with_combinations,
)
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import VARY, Study, call
from decisionstats.results import counted

EXCESS = Measure("the excess of Pareto decisions over twins", 1, 100, " points", BASELINE_ERROR)
RATE = Measure("the rate of Pareto decisions", 1, 100, " points")
LABEL_COLUMNS = ["user", "function", "iteration", "pareto", "pareto_cell", "habit", "chance"]
MOST_PAIRS_VARIED = 6


@analysis(
    "Pareto rates against score-blind twins",
    "A decision is Pareto if no other place promised both a better score and more to learn. Each player's "
    "twin moves as they do and is blind to scores, so the excess over the twin is what the scores added. "
    f"The twin can be off by {100 * BASELINE_ERROR:g} point, so a smaller excess counts as none.",
)
def rates(study: Study, part: Part) -> None:
    study.require("pareto")
    overall, rows = pareto_rates(study.ds), label_rows(study)
    has_twin = overall.baseline is not None
    measure = EXCESS if has_twin else RATE
    if task := describe_task(study.ds):
        part.text(task)
    tables = [overall.tidy().assign(by="", group=EVERYONE)]
    for grouping in with_combinations(study.groupings):
        if len(own := rows.assign(group=grouping.labels).dropna(subset="group")):
            tables.append(pareto_rates(own, "group").tidy().astype({"group": str}).assign(by=grouping.name))
    table = pd.concat(tables, ignore_index=True)
    table = table[["by", "group", *table.columns.drop(["by", "group"])]]
    table = add_rate_table(part, "Pareto decisions", table, "Group", group_names(table, study.groupings))
    part.claims.append(_claim(table.iloc[0], has_twin))
    _add_curves(study, part, rows, has_twin)
    if Settings.are_recorded(study.ds):
        part.methods.append(
            "Each decision was labelled Pareto or not from Gaussian processes fitted to the earlier "
            "decisions of its game, with the settings below (after Candelieri, Ponti and Archetti, 2022, "
            "doi:10.3390/bdcc6040155)."
        )
    if has_twin:
        part.methods.append(
            "The baseline was the rate of a conditional logit fitted to each player's path without its "
            f"scores, and an excess over it was tested against {100 * BASELINE_ERROR:g} point."
        )
    part.methods.append("Rates were averaged within players, with t intervals over players.")
    part.calls.append(f"print({call('pareto_rates', 'ds')})")
    for grouping in study.groupings:
        compare(part, _with_values(rows, has_twin).assign(group=grouping.labels), grouping, measure)
        if not grouping.is_cut and f"{grouping.name}_original" not in study.ds:
            part.calls.append(f"print({call('pareto_rates', 'ds', by=grouping.name)})")


def excess_p_value(study: Study) -> float:
    """Of no excess over the twins beyond their own error; 1 where that cannot be tested."""
    rows = label_rows(study)
    if rows.empty or not {"habit", "pareto_cell"} <= set(rows):
        return 1.0
    p_value = EXCESS.p_value_of_gain(_with_estimate(pareto_rates(rows).tidy()).iloc[0])
    return 1.0 if pd.isna(p_value) else p_value


def label_rows(study: Study) -> pd.DataFrame:
    """The labelled decisions, with their twins' rates."""
    return study.rows.filter(LABEL_COLUMNS).dropna(subset="pareto")


def add_rate_table(part: Part, caption: str, table: pd.DataFrame, heading: str, names: Any) -> pd.DataFrame:
    """Show a table of `pareto_rates`. It is returned with the excess, or else the rate, as `estimate`."""
    columns = {heading: names, "Players": table["n_users"]}
    table = _with_estimate(table)
    if table["excess"].isna().all():
        part.estimates(caption, table, columns, "Pareto, %", RATE)
        return table
    columns |= {"Pareto, %": table["cell_rate"].map(RATE.number), "Twin, %": table["habit"].map(RATE.number)}
    part.estimates(caption, table, columns, "Excess, points", EXCESS, null=0)
    if RATE.number(table["rate"].iloc[0]) != RATE.number(table["cell_rate"].iloc[0]):
        part.text(
            "The twin can only pick from a grid, so here each click counts as the nearest place on it. As "
            f"they were made, {table['rate'].iloc[0]:.1%} of all clicks are Pareto (rate in the CSV file)."
        )
    return table


def _with_estimate(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(df=table["n_users"] - 1)
    if table["excess"].isna().all():
        return table.assign(estimate=table["rate"], conf_low=table["rate_low"], conf_high=table["rate_high"])
    return table.assign(estimate=table["excess"])


def _with_values(rows: pd.DataFrame, has_twin: bool) -> pd.DataFrame:
    if has_twin:
        return rows.assign(value=rows["pareto_cell"].astype(float) - rows["habit"])
    return rows.assign(value=code_binary(rows["pareto"], "pareto", "Pareto").values)


def _claim(overall: pd.Series, has_twin: bool) -> Claim:
    if not has_twin:
        lead = "These labels came without a baseline, so they cannot show whether scores were used"
        interval = RATE.interval(overall)
        size = f"{RATE.number(overall['rate'])}% of decisions are Pareto"
        return Claim("rate", lead, lead, f"{size} (95% interval {interval})" if interval else size, None)
    clear = "Players used the scores, making more Pareto decisions than their score-blind twins"
    if overall["excess"] < 0:
        clear = "Players made fewer Pareto decisions than their score-blind twins"
    size = f"the excess is {EXCESS.size(overall)}"
    unclear = "No clear sign in the Pareto rate that players used the scores"
    return Claim("excess", clear, unclear, size, EXCESS.p_value(overall))


def _add_curves(study: Study, part: Part, rows: pd.DataFrame, has_twin: bool) -> None:
    what, label = ("The excess", "excess over twins, points") if has_twin else ("The rate", "Pareto, %")
    for words, own in curve_views(rows, study.groupings).items():
        terms = [*own.columns.intersection(["group"]), "iteration"]
        curve = _with_estimate(pareto_rates(own, terms).tidy())
        curve = curve[[*terms, "n_users"]].join(100 * curve[["estimate", "conf_low", "conf_high"]])
        caption = f"{what} through a game{words}."
        if has_twin:
            caption += " Players of constant skill can show a trend, so one does not show learning."
        part.curves(
            caption, curve, "iteration", ("decision in the game", label), null=0 if has_twin else None
        )


@analysis(
    "The label's settings",
    "The study is labelled again with one setting changed at a time. Trust a result that holds in every row.",
)
def sensitivity(study: Study, part: Part) -> None:
    study.require("pareto", "location", "score")
    if not Settings.are_recorded(study.ds):
        raise DataError("The labels were taken from the data, which do not say with what settings.")
    cells = _relabelled(study)
    variants = dict(list(cells.groupby("variant", sort=False)))
    tables = []
    for name, own in variants.items():
        players = _weighted_means(own, ["user"])
        means = players[["cell_rate", "habit", "agreement"]].mean()
        tables.append(mean_of(players, interval="t").assign(setting=name, **means))
    table = pd.concat(tables, ignore_index=True).drop(columns="n_decisions")
    table = table[["setting", *table.columns.drop("setting")]]
    columns = {
        "Setting": table["setting"],
        "Pareto, %": table["cell_rate"].map(RATE.number),
        "Same label, %": table["agreement"].map(RATE.number),
    }
    part.estimates("The excess under each setting", table, columns, "Excess, points", EXCESS, null=0)
    lowest, highest = (EXCESS.number(value, "+") for value in table["estimate"].agg(["min", "max"]))
    n_clear = int((table["conf_low"] > BASELINE_ERROR).sum())
    part.text(
        f"The excess runs from {lowest} to {highest} points. Its interval lies above "
        f"{100 * BASELINE_ERROR:g} point under {n_clear} of the {len(table)} settings."
    )
    part.methods.append(
        f"The labelling was repeated with {counted(len(table) - 1, 'change')} of one setting."
    )
    part.calls.append(f"print({call('label_sensitivity', 'ds', vary=VARY)})")
    for place, grouping in enumerate(study.groupings):
        with part.optional(f"comparison by {grouping.name}"):
            pairs = []
            for name, own in variants.items():
                labels = pd.Categorical(own[f"group_{place}"].astype(object), grouping.levels)
                players = _weighted_means(own.assign(group=labels), ["user", "group"])
                pairs.append(differences(players, grouping).assign(setting=name))
            _add_varied_pairs(part, pd.concat(pairs).sort_index(kind="stable"), grouping.name)


def _relabelled(study: Study) -> pd.DataFrame:
    """The rates of each player in each combination of groups, so that one labelling serves every table."""
    groups = {f"group_{place}": grouping.labels for place, grouping in enumerate(study.groupings)}
    ds = study.with_groups(**groups)
    variants = study.variants or label_variants(ds, VARY, study.workers)
    cells = compare_variants(ds, variants, ("user", *groups), "habit", 0.95).tidy()
    changes = (cells["setting"] + " " + cells["value"]).str.replace("_", " ")
    variant = changes.mask(cells["setting"] == "baseline", "as in this report")
    return cells.assign(variant=variant, value=cells["excess"])


def _weighted_means(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    sums = cells[["value", "cell_rate", "habit", "agreement"]].mul(cells["n_decisions"], axis=0)
    sums = sums.join(cells[[*keys, "n_decisions"]]).groupby(keys, observed=True).sum()
    return sums.div(sums.pop("n_decisions"), axis=0).reset_index()


def _add_varied_pairs(part: Part, pairs: pd.DataFrame, by: str) -> None:
    """`pairs` has a row for each pair and setting, and is indexed by pair."""
    caption = f"Differences in the excess under each setting, by {by}"
    first = pairs[~pairs.index.duplicated()]
    if len(first) > MOST_PAIRS_VARIED:
        pairs = pairs[pairs.index.isin(first["p_value"].nsmallest(MOST_PAIRS_VARIED).index)]
        caption += f" (the {MOST_PAIRS_VARIED} clearest pairs)"
    # Each pair keeps the order that it has in the table of rates.
    is_negative = pairs["estimate"].groupby(level=0).transform("first") < 0
    pairs = turned(pairs.reset_index(drop=True), is_negative.reset_index(drop=True))
    names = pair_names(pairs) + ", " + pairs["setting"]
    part.estimates(caption, pairs, {"Groups and setting": names}, "Difference", EXCESS, null=0)
    part.methods.append(METHOD)
