"""The parts of a report on a guessing study, or on any other with a ratio for each decision."""

import numpy as np
import pandas as pd

from decisionstats.maps import MapStability, compare_maps, decision_map, map_stability
from decisionstats.maps.views import histogram_of
from decisionstats.reporting.claims import Claim, Measure
from decisionstats.reporting.groups import ByColumn, add_means, compare
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import Study, call
from decisionstats.results import counted, format_p

BAND_REPEATS = 200
STRATEGIES_SHOWN = 10
RATIO = Measure("mean ratio", 3)


@analysis(
    "Decision map",
    "Peaks are the decisions that players make most. In a guessing game a ratio is the share of the "
    "candidates that a guess left, so 0.5 halves the range.",
)
def crowd_map(study: Study, part: Part) -> None:
    crowd, band = study.crowd, None
    part.methods.append(
        "Each player's ratios were clustered by exact k-medoids into strategies, whose bell-shaped curves "
        "were summed into a decision map (after Zhou and Khatibi, 2024, doi:10.3390/app14135469)."
    )
    if crowd.n_people > 1:
        band = crowd.band(repeats=BAND_REPEATS, rng=study.seed, workers=study.workers)
        part.methods.append(f"Its band is from {BAND_REPEATS} resamples of players.")
    caption = "The map of all players, over a histogram of their decisions."
    rows, curve = study.values(study.rows["ratio"]), crowd.tidy()[["x", "density"]] if band is None else band
    curve = curve.rename(columns={"x": "ratio", "density": "estimate"})
    part.curves(
        caption, curve, "ratio", ("ratio", "density"), histogram=histogram_of(rows["value"].to_numpy())
    )
    modes = crowd.modes()
    columns = {
        "Peak at": modes["x"].map(RATIO.number),
        "Height, of the highest": modes["relative"].map("{:.0%}".format),
    }
    part.table("Peaks", modes, columns)
    mean = add_means(part, rows, study.groupings, RATIO, "Ratio").iloc[0]
    lead = f"The map is highest at a ratio of {modes['x'].iloc[0]:.2f}"
    part.claims.append(Claim("map", lead, lead, f"the mean ratio is {RATIO.size(mean, '-')}", None))
    part.calls.append(f"print({call('decision_map', 'ds')})")
    for grouping in study.groupings:
        compare(part, rows.assign(group=grouping.labels), grouping, RATIO)
        with part.optional(f"comparison of maps by {grouping.name}"):
            _compare_maps(study, part, grouping.compared(rows.assign(group=grouping.labels)), grouping)


def _mapped_rows(study: Study) -> pd.DataFrame:
    """The decisions on the map, which leaves out the given ones."""
    return study.values(study.rows["ratio"]).rename(columns={"value": "ratio"})


def _compare_maps(study: Study, part: Part, rows: pd.DataFrame, grouping: ByColumn) -> None:
    # Enough for the smallest p-value to survive the page's correction.
    n_pairs = len(grouping.levels) * (len(grouping.levels) - 1) // 2
    permutations = max(1000, 100 * n_pairs * len(study.groupings)) - 1
    found = compare_maps(
        rows, "value", by="group", permutations=permutations, rng=study.seed, workers=study.workers
    )
    curves = [one.tidy()[["x", "density"]].assign(group=name) for name, one in found.maps.items()]
    curves_table = pd.concat(curves).rename(columns={"x": "ratio", "density": "estimate"})
    part.curves(f"The map of each group of {grouping.name}.", curves_table, "ratio", ("ratio", "density"))
    table = found.tidy()
    names = table["group1"].astype(str) + " and " + table["group2"].astype(str)
    columns = {
        "Groups": names,
        "Distance": table["estimate"].map(RATIO.number),
        "If shuffled": table["null_mean"].map(RATIO.number),
        "p": table["p_value"].map(format_p),
    }
    part.table(f"Distances between the maps, by {grouping.name}", table, columns)
    for name, pair in zip(names, table.to_dict("records"), strict=True):
        claim = Claim(
            "groups",
            f"The groups of {grouping.name} differ in their maps",
            f"No clear difference in the maps by {grouping.name}",
            f"{name} lie {pair['estimate']:.3f} apart, and shuffled groups {pair['null_mean']:.3f}",
            pair["p_value"],
            by=grouping.name,
            measure="the maps",
        )
        part.claims.append(claim)
    part.methods.append(
        "Groups' maps were compared by their Wasserstein distance, permuting players, who were taken as "
        "independent."
    )


@analysis(
    "The highest-ranking strategies",
    "A strategy is a cluster of one player's similar ratios, or of single ratios pooled over players. It "
    "ranks high if it has many decisions where the map is high. Its own decisions do not say how common such "
    "ratios are, since other players have strategies of their own there. The last two columns do: they count "
    "all decisions within its range, and the players who made one. Ranges overlap, so these do not add up.",
)
def strategies(study: Study, part: Part) -> None:
    table = study.crowd.strategies().head(STRATEGIES_SHOWN)
    rows = _mapped_rows(study)
    inside = [rows["ratio"].between(low, high) for low, high in zip(table["low"], table["high"], strict=True)]
    table = table.assign(
        share_of_decisions=[np.mean(is_in) for is_in in inside],
        share_of_players=[rows["user"][is_in].nunique() / rows["user"].nunique() for is_in in inside],
    )
    owners = table["user"].astype(object).where(~table["pooled"], "pooled")
    columns = {
        "Rank, and whose": [f"{rank}. {owner}" for rank, owner in zip(table["rank"], owners, strict=True)],
        "Ratios": table["low"].map(RATIO.number) + "–" + table["high"].map(RATIO.number),
        "Its own decisions": table["n_decisions"],
        "All decisions in range": table["share_of_decisions"].map("{:.0%}".format),
        "Players in range": table["share_of_players"].map("{:.0%}".format),
    }
    study.note_pooling(part)
    part.table("Strategies", table, columns)


@analysis(
    "Stability",
    "α measures how much two maps differ. The study has enough players if α between disjoint groups falls "
    "under the tolerance; α against the full map falls to 0 by construction.",
)
def stability(study: Study, part: Part) -> None:
    study.require_players(_mapped_rows(study), 2)
    found = map_stability(study.ds, rng=study.seed, workers=study.workers)
    enough, (low, high) = found.enough_people(), found.enough_interval()
    under = f"mean α between disjoint groups stays under {found.tolerance:g}"
    lead, size = "The map may change with more players", f"this study has no size from which {under}"
    if enough:
        lead = f"The map is stable from about {counted(enough, 'player')}"
        interval = f"{low or 'unknown'} to {high or 'more than can be tried'}"
        size = f"from that number (95% interval {interval}), {under}"
    part.claims.append(Claim("stability", lead, lead, size, None))
    study.note_pooling(part)
    _add_alphas(part, found)
    with part.optional("maps of sub-groups"):
        _add_subgroups(study, part)
    fewest, most = found.draws.groupby("size").size().agg(["min", "max"])
    more = f" (up to {most:,} near the tolerance)" if most > fewest else ""
    part.methods.append(
        f"Stability was measured on {fewest:,} random sub-groups of each size{more}, against "
        "the full map and against disjoint groups, each map divided by its maximum."
    )
    part.calls.append(f"print({call('map_stability', 'ds', rng=study.seed)})")


def _add_alphas(part: Part, found: MapStability) -> None:
    table, curves = found.tidy(), []
    for column, name in (("alpha_disjoint", "Between disjoint groups"), ("alpha", "Against the full map")):
        mean, sd = table[column], table[f"{column}_sd"]
        limits = {"conf_low": (mean - sd).clip(0), "conf_high": mean + sd}
        curves.append(
            table[["size"]].assign(group=name, estimate=mean, sd=sd, **limits).dropna(subset="estimate")
        )
    part.curves(
        "Mean α over random sub-groups of each size. The line marks the tolerance.",
        pd.concat(curves),
        "size",
        ("players in the sub-group", "α"),
        bands="one SD either way",
        null=found.tolerance,
        is_log=table["size"].max() > 20 * table["size"].min(),
    )


def _add_subgroups(study: Study, part: Part) -> None:
    """Two disjoint halves show what α measures."""
    rows = _mapped_rows(study)
    users = np.random.default_rng(study.seed).permutation(rows["user"].unique().tolist())
    curves = []
    for name, half in (("One half", users[::2]), ("The other half", users[1::2])):
        curve = decision_map(rows[rows["user"].isin(half)]).tidy()
        heights = curve["density"] / curve["density"].max()
        group = f"{name} ({counted(len(half), 'player')})"
        curves.append(pd.DataFrame({"group": group, "ratio": curve["x"], "estimate": heights}))
    caption = "The maps of two random halves of the players. Trust the peaks that both have."
    part.curves(caption, pd.concat(curves), "ratio", ("ratio", "height, of the highest"))
