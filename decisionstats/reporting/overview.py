"""The first part of every report: what the data hold, and what the analyses leave out."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from decisionstats.dataset.schema import bounds_of, observed
from decisionstats.reporting.parts import Page, intervals

MOST_AXES_SHOWN = 3


def add_overview(page: Page, ds: xr.Dataset, variable: str, left_out: Mapping[str, int]) -> None:
    """`left_out` counts, by reason, the decisions that have no value of `variable`."""
    real = observed(ds)
    used = (ds[variable].notnull() & real).to_numpy()
    lengths = real.sum("iteration").to_numpy()
    shortest, longest = lengths[lengths > 0].min(), lengths.max()
    players = int(np.count_nonzero(lengths.sum(axis=1)))
    counts = {
        "Players": players,
        "Games": int(np.count_nonzero(lengths)),
        "Decisions a game": f"{shortest}" if shortest == longest else f"{shortest} to {longest}",
        "Decisions": int(lengths.sum()),
        **{f"Left out: {reason}": count for reason, count in left_out.items() if count},
        "Decisions analysed": int(used.sum()),
    }
    if idle := players - int(used.any(axis=(1, 2)).sum()):
        counts["Players with no decision to analyse"] = idle
    with page.part("The data", "Check these counts against your own records before reading on.") as part:
        if "source" in ds.attrs:
            part.text(f"Source: {ds.attrs['source']}.")
        part.table({"": list(counts), "Count": np.array(list(counts.values()), object)})
        if "location" in ds:
            part.text("The bounds should be those of the field: too wide a box makes any clicks look Pareto.")
            games = ["user", "iteration"]
            ends = [*bounds_of(ds), ds["location"].min(games), ds["location"].max(games)]
            columns = {"Function": ds["function"].to_numpy().tolist()}
            for axis in ds["axis"].to_numpy()[:MOST_AXES_SHOWN]:
                lower, upper, low, high = (end.sel(axis=axis).to_series() for end in ends)
                columns[f"Bounds of {axis}"] = intervals(lower, upper, ".5g")
                columns[f"Clicks on {axis}"] = intervals(low, high, ".5g")
            part.table(columns)
