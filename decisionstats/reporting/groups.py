"""The groups that `by` names, and their comparison with each player counted once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from decisionstats.dataset.reading.places import natural_key
from decisionstats.errors import DataError
from decisionstats.models import glm
from decisionstats.reporting.claims import Claim, Measure
from decisionstats.reporting.parts import Part
from decisionstats.results import counted, format_number
from decisionstats.summaries import summarize

MOST_GROUPS = 12
# A number with more values than this is cut into thirds.
MOST_NUMERIC_LEVELS = 6
EVERYONE = "All"
STATISTICS = ["estimate", "std_error", "df", "p_value", "conf_low", "conf_high"]
METHOD = (
    "Groups were compared in pairs on their players' means, by linear models with errors clustered by "
    "player (CR2), which pair the players who are in both groups."
)


@dataclass(frozen=True)
class ByColumn:
    """One column of `by`. `labels` is categorical, with each decision's group or NaN."""

    name: str
    labels: pd.Series
    is_cut: bool = False

    @property
    def levels(self) -> list[str]:
        return list(self.labels.cat.categories)

    @property
    def is_drawn(self) -> bool:
        """Whether a figure can tell the groups apart."""
        return 1 <= len(self.levels) <= MOST_GROUPS

    def compared(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of `rows` whose `group` has the two players that an interval needs."""
        if len(self.levels) > MOST_GROUPS:
            raise DataError(f"It has {len(self.levels):,} groups, and a report compares up to {MOST_GROUPS}.")
        players = rows.groupby("group", observed=True)["user"].nunique()
        kept = players.index[players >= 2].tolist()
        if len(kept) < 2:
            raise DataError(
                f"That needs two groups of at least two players, and there {'is 1' if kept else 'are none'}."
            )
        rows = rows[rows["group"].isin(kept)]
        return rows.assign(group=rows["group"].cat.remove_unused_categories())


def grouping_of(name: str, rows: pd.DataFrame) -> ByColumn:
    """Groups in the order of their numbers, their declared levels, or their names with p2 before p10."""
    column = rows[name]
    is_number = column.dtype.kind in "iuf"
    if is_number and column.nunique() > MOST_NUMERIC_LEVELS:
        return ByColumn(name, _thirds(column, rows["user"]), is_cut=True)
    codes, values = pd.factorize(column, sort=is_number or isinstance(column.dtype, pd.CategoricalDtype))
    names = [f"{value:.15g}" if is_number else str(value) for value in values]
    order = list(dict.fromkeys(names))
    if not is_number and not isinstance(column.dtype, pd.CategoricalDtype):
        order.sort(key=natural_key)
    labels = np.array([*names, None], object)[codes]
    return ByColumn(name, pd.Series(pd.Categorical(labels, order), rows.index))


def _thirds(column: pd.Series, users: pd.Series) -> pd.Series:
    """Of about equal numbers of players, with equal values kept together."""
    counts = pd.DataFrame({"user": users, "value": column}).drop_duplicates()["value"].value_counts()
    counts = counts.sort_index()
    third = (3 * (counts.cumsum() - counts / 2) / counts.sum()).astype(int)
    names = {}
    for number, own in third.groupby(third):
        low, high = format_number(own.index[0]), format_number(own.index[-1])
        names[number] = low if len(own) == 1 else f"{low} to {high}"
    order = list(dict.fromkeys(names.values()))
    return pd.Series(pd.Categorical(column.map(third).map(names), order), column.index)


def mean_of(rows: pd.DataFrame, *terms: str, interval: str = "skew") -> pd.DataFrame:
    """The mean over players of `value`, in each combination of the terms."""
    return summarize(f"value ~ {' + '.join(terms) or 1}", rows, interval=interval).tidy()


def differences(rows: pd.DataFrame, grouping: ByColumn) -> pd.DataFrame:
    """Each pair of groups' difference in the mean over players of `value`."""
    rows = grouping.compared(rows.dropna(subset=["group", "value"]))
    players = rows.groupby(["user", "group"], observed=True)["value"].mean().reset_index()
    if players.groupby("group", observed=True)["value"].nunique().max() == 1:
        raise DataError("The players of each group all have the same value.")
    found = glm("value ~ group", players, family="gaussian").contrasts("group", adjust="none")
    return named_pairs(found.tidy(), list(players["group"].cat.categories))


def named_pairs(contrasts: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """A table of all pairs' contrasts, with the names of their groups."""
    names = pd.DataFrame(combinations(levels, 2), columns=["group", "other"])
    return names.join(contrasts[STATISTICS].reset_index(drop=True))


def pair_names(pairs: pd.DataFrame) -> pd.Series:
    """Such as "old minus young". A name that is not one word gets quotation marks."""
    group, other = (
        pairs[side].map(lambda name: name if name.isalpha() else f"“{name}”") for side in ("group", "other")
    )
    return group + " minus " + other


def turned(pairs: pd.DataFrame, where: pd.Series) -> pd.DataFrame:
    """The differences, with the two groups exchanged in some rows."""
    flipped = pairs.assign(
        group=pairs["other"],
        other=pairs["group"],
        estimate=-pairs["estimate"],
        conf_low=-pairs["conf_high"],
        conf_high=-pairs["conf_low"],
    )
    return pairs.mask(where, flipped, axis=0)


def add_pairs(
    part: Part, pairs: pd.DataFrame, grouping: ByColumn, measure: Measure, is_headline: bool = True
) -> None:
    """Show the differences, each with its higher group first, and claim them."""
    pairs = turned(pairs, pairs["estimate"] < 0)
    names = pair_names(pairs)
    caption = f"Differences in {measure.name}, by {grouping.name}"
    part.estimates(caption, pairs, {"Groups": names}, "Difference", measure, null=0)
    for name, pair in zip(names, pairs.to_dict("records"), strict=True):
        if not pd.isna(pair["estimate"]):
            claim = Claim(
                "groups",
                f"The groups of {grouping.name} differ in {measure.name}",
                f"No clear difference in {measure.name} by {grouping.name}",
                f"{name} is {measure.size(pair)}",
                measure.p_value(pair),
                is_headline,
                grouping.name,
                measure.name,
            )
            part.claims.append(claim)


def compare(
    part: Part, rows: pd.DataFrame, grouping: ByColumn, measure: Measure, is_headline: bool = True
) -> None:
    """Add the differences in `value` between the groups, or the reason that there are none."""
    with part.optional(f"comparison by {grouping.name}"):
        add_pairs(part, differences(rows, grouping), grouping, measure, is_headline)
        part.methods.append(METHOD)


def add_means(
    part: Part, rows: pd.DataFrame, groupings: list[ByColumn], measure: Measure, heading: str
) -> pd.DataFrame:
    """A table of everyone's mean and each group's, and with several columns each combination's."""
    tables = [mean_of(rows).assign(by="", group=EVERYONE)]
    for grouping in with_combinations(groupings):
        own = rows.assign(group=grouping.labels).dropna(subset=["group", "value"])
        if len(own):
            tables.append(mean_of(own, "group").astype({"group": str}).assign(by=grouping.name))
    table = measure.within_limits(pd.concat(tables, ignore_index=True))
    table = table[["by", "group", *table.columns.drop(["by", "group"])]]
    columns = {"Group": group_names(table, groupings), "Players": table["n_users"]}
    part.estimates(measure.name[0].upper() + measure.name[1:], table, columns, heading, measure)
    return table


def curve_views(rows: pd.DataFrame, groupings: list[ByColumn]) -> dict[str, pd.DataFrame]:
    """The rows of each figure, by the end of its caption: with each grouping's `group`, or else pooled."""
    views = {
        f", by {grouping.name}": rows.assign(group=grouping.labels).dropna(subset="group")
        for grouping in groupings
        if grouping.is_drawn
    }
    pooled = ", with the groups pooled" if groupings else ""
    return {words: own for words, own in views.items() if len(own)} or {pooled: rows}


def with_combinations(groupings: list[ByColumn]) -> list[ByColumn]:
    """The groupings, and if there are several, then also their cells."""
    if len(groupings) < 2:
        return groupings
    cells = pd.DataFrame({place: grouping.labels for place, grouping in enumerate(groupings)}).dropna()
    if cells.empty:
        return groupings
    grouped = cells.groupby(list(cells), observed=True)
    names = pd.Series([", ".join(cell) for cell in grouped.size().index])
    labels = grouped.ngroup().map(names).reindex(groupings[0].labels.index)
    name = " × ".join(grouping.name for grouping in groupings)
    return [*groupings, ByColumn(name, labels.astype(pd.CategoricalDtype(names.unique())))]


def group_names(table: pd.DataFrame, groupings: list[ByColumn]) -> list[str]:
    """Each row's `group`, after its column `by` where that would not be obvious."""
    single = [grouping.name for grouping in groupings]
    return [
        f"{by} {group}" if by in single and (len(single) > 1 or not group[:1].isalpha()) else group
        for by, group in zip(table["by"], table["group"], strict=True)
    ]


def describe(grouping: ByColumn, users: pd.Series) -> str:
    """Who is in the groups, and who is in none."""
    groups_a_player = grouping.labels.groupby(users.to_numpy()).nunique()
    design = "within" if (groups_a_player > 1).any() else "between"
    text = f"{grouping.name} has {counted(len(grouping.levels), 'group')}, compared {design} players."
    if grouping.is_cut:
        text += " It is a number with many values, so it is cut into thirds."
    if missing := int(grouping.labels.isna().sum()):
        players = counted(users[grouping.labels.isna()].nunique(), "player")
        text += f" It is missing for {counted(missing, 'decision')} of {players}, which count only under All."
    return text
