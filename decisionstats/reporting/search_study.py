"""The parts of a report on a search study."""

import pandas as pd
import xarray as xr

from decisionstats.dataset.history import add_history
from decisionstats.dataset.schema import is_maximizing, observed, require_variables
from decisionstats.errors import DataError
from decisionstats.models import cross_validate, tree
from decisionstats.models.baseline import has_baseline
from decisionstats.pareto import label_pareto, pareto_model, pareto_rates
from decisionstats.pareto.fields import describe_task
from decisionstats.pareto.rates import BASELINE_ERROR
from decisionstats.pareto.settings import Settings
from decisionstats.ranktests import rank_test
from decisionstats.reporting.overview import add_overview
from decisionstats.reporting.parts import Page, Part, formatted, intervals
from decisionstats.results import counted, format_p
from decisionstats.transport import histograms, wasserstein_clusters

FEW_PLAYERS = 5
MOST_PANELS = 20


def add_search_parts(page: Page, ds: xr.Dataset) -> None:
    """Label the study unless it has labels, and add every analysis of them."""
    if "pareto" not in ds:
        ds = label_pareto(ds, workers=page.workers)
    if "score" in ds:
        ds = add_history(ds)
        page.settings["Scores"] = "higher is better" if is_maximizing(ds) else "lower is better"
    unlabelled = observed(ds) & ds["pareto"].isnull()
    if Settings.are_recorded(ds):
        settings = Settings.of(ds, {})
        page.settings["Labels"] = settings.describe()
        warming = ds["iteration"] <= settings.warmup
        left_out = {
            f"the first {settings.warmup} of a game": int((unlabelled & warming).sum()),
            "at or after a missing click or score": int((unlabelled & ~warming).sum()),
        }
    else:
        page.settings["Labels"] = "taken from the data"
        left_out = {"no label in the data": int(unlabelled.sum())}
    add_overview(page, ds, "pareto", left_out)
    for add in (_add_rates, _add_rank_tests, _add_clusters, _add_model, _add_tree):
        add(page, ds)


def _add_rates(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Pareto rates against score-blind twins",
        "A decision is Pareto if no other place promised both a better score and more to learn. Each "
        "player's twin moves as they do and is blind to scores. Players used the scores where the interval "
        f"of the excess lies above {100 * BASELINE_ERROR:g} point, which is how far the twin can be off. The "
        "intervals are not adjusted for their number, so trust the row for all before any single one.",
    ) as part:
        if task := describe_task(ds):
            part.text(task)
        for by in dict.fromkeys(filter(None, [page.by, "function"])):
            _show_rates(part, ds, by)
        part.figure(pareto_rates(ds, "iteration").plot, "The share of Pareto decisions as the games go on.")
        if Settings.are_recorded(ds):
            part.method = (
                "Each decision was labelled Pareto or not from Gaussian processes fitted to the earlier "
                "decisions of its game, with the settings below (after Candelieri, Ponti and Archetti, 2022, "
                "doi:10.3390/bdcc6040155). The baseline was the rate of a conditional logit fitted to "
                "each player's path without its scores. "
            )
        part.method += "Rates were averaged within players, with t intervals over players."


def _show_rates(part: Part, ds: xr.Dataset, by: str) -> None:
    rates = pareto_rates(ds, by)
    table = pd.concat([rates.tidy().astype({by: object}), pareto_rates(ds).tidy().assign(**{by: "All"})])
    columns = {
        f"By {by}": table[by].fillna("(missing)").tolist(),
        "Players": table["n_users"].tolist(),
        "Pareto": formatted(table["rate"], ".1%"),
    }
    if rates.baseline is None:
        part.text("These labels came without a baseline, so only the players' rates are shown.")
        columns["95% interval"] = intervals(table["rate_low"], table["rate_high"], ".1%")
    else:
        columns["Nearest candidate"] = formatted(table["cell_rate"], ".1%")
        columns["Twin"] = formatted(table["habit"], ".1%")
        columns["Excess, points"] = formatted(100 * table["excess"], "+.1f")
        columns["95% interval"] = intervals(100 * table["conf_low"], 100 * table["conf_high"], "+.1f")
    if table["n_users"].min() < FEW_PLAYERS:
        part.text(f"An interval needs two players, and is rough with fewer than {FEW_PLAYERS}.")
    part.table(columns)
    part.figure(rates.plot, f"The share of Pareto decisions by {by}.")


def _add_rank_tests(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Average cumulative reward (ACR)",
        "ACR is the mean of a game's earlier scores. Superiority is the probability that a Pareto decision "
        "follows a higher ACR than another decision at the same click, so 0.5 means no difference.",
    ) as part:
        require_variables(ds, ["acr"], "This test")
        test = rank_test("acr ~ pareto", ds, by="function", rng=page.seed, workers=page.workers)
        table = test.tidy()
        columns = {
            "Function": table["function"],
            "Mean ACR, Pareto": table["mean_group"],
            "Mean ACR, other": table["mean_other"],
            "Superiority": formatted(table["superiority"], ".2f"),
            "95% interval": intervals(table["conf_low"], table["conf_high"], ".2f"),
            "p": table["p_value"].map(format_p),
            "p (Holm)": table["p_adjusted"].map(format_p),
        }
        part.table(columns | ({"Note": table["note"]} if table["note"].any() else {}))
        if table["superiority"].notna().any():
            part.figure(lambda: test.plot(kind="effects"), "Superiority on each function, with its interval.")
        how = "a t test over players, beyond their twins" if test.baseline else "permuting whole players"
        part.method = (
            "ACR was ranked within each function and iteration and compared between Pareto and other "
            f"decisions by {how}, with Holm's correction."
        )


def _add_clusters(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Clusters of functions",
        "Functions share a cluster if players' excesses (without a baseline, their Pareto shares) are spread"
        " alike on them. A stability near 1 "
        "means that the grouping survives drawing other players.",
    ) as part:
        _require_at_least(ds, "function", 3, "Clustering")
        _require_at_least(ds, "user", 2, "Clustering")
        variable = "excess" if has_baseline(map(str, ds), "Clustering") else "pareto"
        counts = histograms(ds.dropna("function", how="all", subset=["pareto"]), variable)
        clusters = wasserstein_clusters(counts, rng=page.seed, workers=page.workers)
        verdict = "The functions differ" if clusters.p_value < 0.05 else "The clusters may be noise alone"
        part.text(f"{verdict} (p {format_p(clusters.p_value)}).")
        table = clusters.tidy().sort_values("cluster", kind="stable")
        scores = {
            name.title(): formatted(table[name], ".2f")
            for name in ("silhouette", "stability")
            if name in table
        }
        part.table({"Function": table["function"].tolist(), "Cluster": table["cluster"].tolist(), **scores})
        if len(table) <= MOST_PANELS:
            part.figure(counts.plot, "The number of players with each value.")
        part.figure(clusters.plot, "Each cluster's members around their barycentre.")
        part.method = (
            "Histograms of players' means were clustered by k-means under the 2-Wasserstein "
            f"distance, with k = {clusters.k} chosen by silhouette."
        )


def _add_model(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Model of Pareto decisions",
        "An odds ratio above 1 means that Pareto decisions become likelier as the predictor grows: for "
        "acr_scaled from the worst to the best score so far, and for the others by one standard deviation.",
    ) as part:
        _require_at_least(ds, "user", 3, "This model")
        ds, reward = _with_comparable_reward(ds)
        model = pareto_model(f"~ {reward} + scale(iteration)", ds)
        if model.baseline is None:
            part.text("Without a baseline, an effect may only mean that the label became easier to earn.")
        table = model.tidy(odds_ratios=True)
        part.table(
            {
                "Predictor": table["term"].tolist(),
                "Odds ratio": formatted(table["estimate"], ".3g"),
                "95% interval": intervals(table["conf_low"], table["conf_high"], ".3g"),
                "p": table["p_value"].map(format_p).tolist(),
            }
        )
        part.figure(model.curve(reward).plot, "The predicted probability, with all else held as observed.")
        part.printout("The whole model", model.summary())
        part.method = f"The logistic model {model.formula} was fitted with errors clustered by player (CR2)."


def _add_tree(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Decision tree",
        "Follow the branches from the left to a predicted label. The rules are worth reading only if "
        "their accuracy on held-out players beats always guessing the commoner label. They describe the "
        "labels, which depend on the history for random clicks too.",
    ) as part:
        _require_at_least(ds, "user", 2, "Holding out players")
        ds, reward = _with_comparable_reward(ds)
        rules, folds = tree(f"pareto ~ {reward} + iteration", ds), min(10, _levels(ds, "user"))
        validation = cross_validate(rules, folds=folds, rng=page.seed)
        scores = validation.tidy().set_index("metric")
        part.text(
            f"Accuracy on held-out players: {scores['estimate']['accuracy']:.1%}. Always guessing the "
            f"commoner label: {scores['baseline']['accuracy']:.1%}."
        )
        part.figure(rules.plot, f"The tree, with {counted(rules.n_leaves, 'leaf', 'leaves')}.")
        part.printout("The rules", rules.summary())
        part.printout("The cross-validation", validation.summary())
        part.method = f"The C4.5 tree {rules.formula} was validated in {folds} folds of whole players."


def _with_comparable_reward(ds: xr.Dataset) -> tuple[xr.Dataset, str]:
    """Raw ACR mostly tells which function is played. Without scores, standardise it within functions."""
    if "acr_scaled" in ds:
        return ds, "acr_scaled"
    require_variables(ds, ["acr"], "This model")
    within = ["user", "iteration"]
    return ds.assign(acr_z=(ds["acr"] - ds["acr"].mean(within)) / ds["acr"].std(within, ddof=1)), "acr_z"


def _levels(ds: xr.Dataset, dim: str) -> int:
    return ds["pareto"].dropna(dim, how="all").sizes[dim]


def _require_at_least(ds: xr.Dataset, dim: str, least: int, needed_by: str) -> None:
    if (count := _levels(ds, dim)) < least:
        noun = "player" if dim == "user" else dim
        raise DataError(f"{needed_by} needs at least {least} {noun}s with labels, and the study has {count}.")
