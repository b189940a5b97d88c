"""The parts that need every player to have searched the same functions."""

import numpy as np
import pandas as pd

from decisionstats.errors import DataError
from decisionstats.models.baseline import has_baseline
from decisionstats.pareto import pareto_rates
from decisionstats.reporting.analyses.rates import add_rate_table
from decisionstats.reporting.claims import Claim, Measure
from decisionstats.reporting.groups import EVERYONE
from decisionstats.reporting.parts import Part, analysis
from decisionstats.reporting.study import Study, call
from decisionstats.results import format_p
from decisionstats.transport import WassersteinClusters, histograms, wasserstein_clusters

LEAST_FUNCTIONS = 3


@analysis(
    "Pareto rates by function",
    "These intervals are not corrected for their number, so trust the row for all before any single one.",
)
def rates_by_function(study: Study, part: Part) -> None:
    study.require("pareto")
    each, overall = pareto_rates(study.ds, "function").tidy(), pareto_rates(study.ds).tidy()
    table = pd.concat([overall.assign(function=EVERYONE), each], ignore_index=True)[each.columns]
    study.note_pooling(part)
    add_rate_table(part, "Pareto decisions by function", table, "Function", table["function"])
    part.calls.append(f"print({call('pareto_rates', 'ds', by='function')})")


@analysis(
    "Clusters of functions",
    "Functions share a cluster if players' excesses (without a baseline, their Pareto rates) are spread "
    "alike on them. The test says whether the functions differ at all, not whether they come in distinct "
    "kinds. A stability near 1 means that a function keeps its cluster when other players are drawn.",
)
def clusters(study: Study, part: Part) -> None:
    study.require("pareto")
    ds = study.ds.dropna("function", how="all", subset=["pareto"])
    study.require_players(study.rows.dropna(subset="pareto"), 2)
    if (count := ds.sizes["function"]) < LEAST_FUNCTIONS:
        raise DataError(
            f"This needs at least {LEAST_FUNCTIONS} functions with labels, and there are {count}."
        )
    variable = "excess" if has_baseline(map(str, ds), "Clustering") else "pareto"
    found = wasserstein_clusters(histograms(ds, variable), rng=study.seed, workers=study.workers)
    size = f"the permutation p is {format_p(found.p_value)}"
    unclear = "No clear difference between the functions, so the clusters may be noise"
    part.claims.append(Claim("functions", "The functions differ", unclear, size, found.p_value, False))
    table = found.tidy().sort_values("cluster", kind="stable")
    scores = {
        name.title(): table[name].map(Measure(name, 2).number)
        for name in ("silhouette", "stability")
        if name in table
    }
    study.note_pooling(part)
    _add_spreads(part, found, "excess over twins, points" if variable == "excess" else "Pareto, %")
    part.table("Clusters", table, {"Function": table["function"], "Cluster": table["cluster"], **scores})
    part.methods.append(
        "The functions' histograms of players' means were clustered by k-means under the 2-Wasserstein "
        f"distance, with k = {found.k} chosen by silhouette."
    )


def _add_spreads(part: Part, found: WassersteinClusters, label: str) -> None:
    counts = np.asarray(found.histograms, float)
    below = pd.DataFrame(counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True))
    curves = [
        pd.DataFrame(
            {"group": f"Cluster {number}", "value": 100 * found.histograms.edges[1:], "estimate": 100 * own}
        )
        for number, own in below.groupby(found.numbers).mean().iterrows()
    ]
    caption = (
        "The share of players up to each value, averaged over a cluster's functions. Further right is higher."
    )
    part.curves(caption, pd.concat(curves), "value", (label, "players up to here, %"))
