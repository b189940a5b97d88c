"""The parts of a report on a search study."""

import warnings

import pandas as pd
import xarray as xr

from decisionstats.dataset.history import add_history
from decisionstats.dataset.schema import is_maximizing, observed, require_variables
from decisionstats.errors import DataError, DecisionStatsWarning
from decisionstats.models import cross_validate, glmer, tree
from decisionstats.pareto import label_pareto, pareto_rates
from decisionstats.pareto.settings import Settings
from decisionstats.ranktests import rank_test
from decisionstats.reporting.overview import add_overview
from decisionstats.reporting.parts import Page, Part, formatted, intervals
from decisionstats.results import counted, format_p
from decisionstats.transport import histograms, wasserstein_clusters

FEW_PLAYERS = 5
MOST_PANELS = 20
MOST_CHANCE = 0.999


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
    for add in (_add_rates, _add_rank_tests, _add_clusters, _add_mixed_model, _add_tree):
        add(page, ds)


def _add_rates(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Pareto rates against chance",
        "A decision is Pareto if no other place promised both a better score and more to learn. Players "
        "beat random clicks where the interval of the excess lies above 0. The intervals are not adjusted "
        "for their number, so trust the row for all before any single one.",
    ) as part:
        for by in dict.fromkeys(filter(None, [page.by, "function"])):
            _show_rates(part, ds, by)
        part.figure(pareto_rates(ds, "iteration").plot, "The share of Pareto decisions as the games go on.")
        if Settings.are_recorded(ds):
            part.method = (
                "Each decision was labelled Pareto or not from Gaussian processes fitted to the earlier "
                "decisions of its game, with the settings below (after Candelieri, Ponti and Archetti, 2022, "
                "doi:10.3390/bdcc6040155). Chance is the share of candidate places that would have been "
                "Pareto. "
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
    if table["chance"].isna().all():
        part.text("These labels came without a chance rate, so only the players' rates are shown.")
        columns["95% interval"] = intervals(table["rate_low"], table["rate_high"], ".1%")
    else:
        columns["Chance"] = formatted(table["chance"], ".1%")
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
        part.method = (
            "ACR was ranked within each function and iteration and compared between Pareto and other "
            f"decisions by {test.comparison.permutations:,} permutations of whole players, with Holm's "
            "correction."
        )


def _add_clusters(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Clusters of functions",
        "Functions share a cluster if players' Pareto shares are spread alike on them. A stability near 1 "
        "means that the grouping survives drawing other players.",
    ) as part:
        _require_at_least(ds, "function", 3, "Clustering")
        _require_at_least(ds, "user", 2, "Clustering")
        counts = histograms(ds.dropna("function", how="all", subset=["pareto"]), "pareto")
        clusters = wasserstein_clusters(counts, rng=page.seed, workers=page.workers)
        table = clusters.tidy().sort_values("cluster", kind="stable")
        scores = {
            name.title(): formatted(table[name], ".2f")
            for name in ("silhouette", "stability")
            if name in table
        }
        part.table({"Function": table["function"].tolist(), "Cluster": table["cluster"].tolist(), **scores})
        if len(table) <= MOST_PANELS:
            part.figure(counts.plot, "The number of players with each Pareto share.")
        part.figure(clusters.plot, "Each cluster's members around their barycentre.")
        part.method = (
            "Histograms of players' Pareto shares were clustered by k-means under the 2-Wasserstein "
            f"distance, with k = {clusters.k} chosen by silhouette."
        )


def _add_mixed_model(page: Page, ds: xr.Dataset) -> None:
    with page.part(
        "Mixed model",
        "An odds ratio above 1 means that Pareto decisions become likelier as the predictor grows: for "
        "acr_scaled from the worst to the best score so far, and for the others by one standard deviation.",
    ) as part:
        _require_at_least(ds, "user", 3, "A mixed model")
        ds, reward = _with_comparable_reward(ds)
        formula = f"pareto ~ {reward} + scale(iteration) + (1 + scale(iteration) | user)"
        if _levels(ds, "function") > 1:
            formula += " + (1 | function) + (1 | user:function)"
        if "chance" in ds:
            # Without this offset, random clickers show strong effects of both predictors.
            cap = f"pmin(chance, {MOST_CHANCE})" if ds["chance"].max() > MOST_CHANCE else "chance"
            formula += f" + offset(qlogis({cap}))"
            part.text(
                "Odds are relative to a random click's, since some histories make the label easier to earn."
            )
        else:
            part.text("Without a chance rate, an effect may only mean that the label became easier to earn.")
        with warnings.catch_warnings():
            # Its remedy is another formula, which the reader of a report cannot type.
            warnings.filterwarnings("ignore", "Singular fit", DecisionStatsWarning)
            model = glmer(formula, ds)
        if model.singular:
            part.cautions.append(
                "The fit is singular: the data cannot pin down every way in which players and functions "
                "differ. This is common in small studies, and the intervals may be too narrow."
            )
        table = model.tidy(odds_ratios=True).query("term != '(Intercept)'")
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
        part.method = f"The logistic mixed model {formula} was fitted by Laplace maximum likelihood."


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
