"""The parts of a report on a guessing study, or on any other with a ratio for each decision."""

import xarray as xr

from decisionstats.dataset.schema import observed
from decisionstats.errors import DataError
from decisionstats.maps import compare_maps, decision_map, guesses_without_ratio, map_stability, split_ratios
from decisionstats.maps.maps import DecisionMap
from decisionstats.reporting.overview import add_overview
from decisionstats.reporting.parts import Page, formatted

BAND_REPEATS = 200
STRATEGIES_SHOWN = 10


def add_guessing_parts(page: Page, ds: xr.Dataset) -> None:
    """Turn guesses into ratios unless the study has them, and add the map with its stability."""
    if "ratio" not in ds:
        ds = split_ratios(ds)
    without = int((observed(ds) & ds["ratio"].isnull()).sum())
    reasons = guesses_without_ratio(ds)
    # The recorded reasons do not follow a later selection.
    add_overview(page, ds, "ratio", reasons if sum(reasons.values()) == without else {"no ratio": without})
    feedback = ds.attrs.get("feedback")
    page.settings["Ratios"] = f"from guesses with {feedback} feedback" if feedback else "taken from the data"
    crowd = None
    with page.part(
        "Decision map",
        "Peaks are the decisions that this group makes most. In a guessing game a ratio is the share of the "
        "candidates that a guess left, so 0.5 halves the range.",
    ) as part:
        crowd = decision_map(ds)
        band = None
        if crowd.n_people > 1:
            band = crowd.band(repeats=BAND_REPEATS, rng=page.seed, workers=page.workers)
        part.figure(lambda: crowd.plot(band=band), "The map over a histogram of the decisions.")
        modes = crowd.modes()
        part.table(
            {
                "Peak at": formatted(modes["x"], ".3f"),
                "Height, of the highest": formatted(modes["relative"], ".0%"),
            }
        )
        part.printout("The map in numbers", crowd.summary())
        part.method = (
            "Each player's ratios were clustered by exact k-medoids into strategies, whose bell-shaped "
            "curves were summed into a decision map (after Zhou and Khatibi, 2024, doi:10.3390/app14135469)."
        )
        if band is not None:
            part.method += f" Its band is from {BAND_REPEATS} resamples of players."
    if crowd is not None:
        _add_strategies(page, crowd)
        _add_stability(page, ds, crowd)
        if page.by is not None:
            _add_groups(page, ds, page.by)


def _add_groups(page: Page, ds: xr.Dataset, by: str) -> None:
    with page.part(
        f"Maps by {by}",
        "Two groups differ if their maps lie further apart than those of shuffled groups. The test takes "
        "players as independent; for teams, use compare_maps with cluster.",
    ) as part:
        comparison = compare_maps(ds, by=by, rng=page.seed, workers=page.workers)
        part.figure(comparison.plot, f"The map of each {by}.")
        part.printout("The tests", comparison.summary())
        part.method = f"Maps by {by} were compared by their Wasserstein distance, permuting players."


def _add_strategies(page: Page, crowd: DecisionMap) -> None:
    with page.part(
        "The commonest strategies",
        "A strategy is a cluster of similar decisions. The more it has where the map is high, the better "
        "its rank.",
    ) as part:
        table = crowd.strategies().head(STRATEGIES_SHOWN)
        part.table(
            {
                "Rank": table["rank"],
                "From": formatted(table["low"], ".3f"),
                "To": formatted(table["high"], ".3f"),
                "Decisions": table["n_decisions"],
                "Of": table["user"].astype(object).where(~table["pooled"], "pooled over players"),
            }
        )


def _add_stability(page: Page, ds: xr.Dataset, crowd: DecisionMap) -> None:
    with page.part(
        "Stability",
        "α measures how much two maps differ. The study has enough players if α between disjoint groups "
        "falls under the tolerance; α against the full map falls to 0 by construction.",
    ) as part:
        if crowd.n_people < 2:
            raise DataError("Comparing sub-groups needs at least 2 players, and the study has 1.")
        stability = map_stability(ds, rng=page.seed, workers=page.workers)
        enough = stability.enough_people()
        part.text(
            f"Between disjoint groups, mean α stays under {stability.tolerance:g} "
            + (f"from groups of {enough:,}." if enough else "at none of the sizes that this study allows.")
        )
        part.figure(stability.plot, "Mean α and its SD over random sub-groups of each size.")
        part.figure(stability.plot_maps, "Maps of some sub-groups, over the full map.")
        part.printout("Stability in numbers", stability.summary())
        part.method = (
            f"Stability was measured on {stability.draws['repeat'].max()} random sub-groups of each size, "
            "against the full map and against disjoint groups, each map divided by its maximum."
        )
