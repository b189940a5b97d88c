"""How far labels and rates depend on the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.objectives import UNCERTAINTIES
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import DIMS, observed, require_dataset, with_all_dims
from decisionstats.errors import DataError, require_choice, require_level
from decisionstats.pareto.clicks import clicks_of, label_clicks
from decisionstats.pareto.labels import is_pareto
from decisionstats.pareto.rates import SHARES, grouping, in_percent, rate_table
from decisionstats.pareto.settings import CONVENTIONS, Settings
from decisionstats.results import Result, Summary, format_table, result

RESCALED = "paper_rescaled"
VARIATIONS: dict[str, Sequence[Any]] = {
    "kernels": KERNELS,
    "uncertainty": UNCERTAINTIES,
    "candidates": (15, 30, 60),
    "threshold": (1e-6, 1e-4, 1e-3, 1e-2),
    "prior": (True, False),
    "convention": (*CONVENTIONS, RESCALED),
}


@result
class LabelSensitivity(Result):
    """Rates under a baseline labelling and under each change of one setting."""

    table: pd.DataFrame
    by: tuple[str, ...]
    baseline: Settings
    level: float

    def tidy(self) -> pd.DataFrame:
        """`setting`, `value`, the columns of `pareto_rates`, and `agreement` with the baseline."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The rates in percent."""
        shown = [
            "setting",
            "value",
            *self.by,
            "rate",
            "chance",
            "excess",
            "conf_low",
            "conf_high",
            "agreement",
        ]
        return Summary(
            "Pareto decisions in percent, changing one setting at a time\n\n"
            f"{format_table(in_percent(self.table[shown], [*SHARES, 'agreement']))}\n\n"
            f"Baseline: {self.baseline.describe()}.\n{100 * self.level:g}% t intervals for the excess, over "
            "players. Agreement is the share of labels that equal the baseline's."
        )

    def plot(self, ax: Any = None) -> Any:
        """Each variant's rate and chance, beside its agreement with the baseline. `ax` takes two axes."""
        from decisionstats.plots.pareto import plot_sensitivity

        return plot_sensitivity(self.table, self.by, self.level, ax)


def label_sensitivity(
    ds: xr.Dataset,
    by: str | Sequence[str] | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    level: float = 0.95,
    workers: int | None = None,
) -> LabelSensitivity:
    """Label a study again with one setting changed at a time, and compare the rates and labels.

    Parameters
    ----------
    ds : xarray.Dataset
        Decisions. The baseline is the settings that labelled them, or the defaults.
    by : str or sequence of str, optional
        What to group the rates by, as in `pareto_rates`.
    vary : dict, optional
        The values to try for any of `kernels`, `uncertainty`, `candidates`, `threshold`, `prior` and
        `convention`; by default a few of each. The convention "paper_rescaled" is the paper's, with
        distances rescaled to [0, 1] within each function before the threshold.
    level : float
        The intervals' confidence level.
    workers : int, optional
        Threads to use; by default one a core.

    Returns
    -------
    LabelSensitivity

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.load_dataset("search_simulated").isel(user=[0, 1])
    >>> dst.label_sensitivity(ds, vary={"threshold": [1e-2]}).tidy()[["setting", "value"]]
         setting value
    0   baseline
    1  threshold  0.01
    """
    require_dataset(ds, "label_sensitivity")
    require_level(level)
    groups, baseline = grouping(ds, by), Settings.of(ds, {})
    if taken := {"setting", "value", "agreement"}.intersection(groups):
        raise DataError(
            f"by={taken.pop()!r} is also a column of the result; rename the variable to group by it."
        )
    variants = _variants(baseline, VARIATIONS if vary is None else vary)
    arrays = [array.to_numpy() for array in clicks_of(ds, "label_sensitivity")]
    rules = [settings.rule(ds.sizes["axis"]) for _, _, settings in variants]
    results = label_clicks(arrays, rules, workers, "Relabelling")

    rows = as_frame(ds, [*groups, "user"])
    real = observed(with_all_dims(ds)).transpose(*DIMS).to_numpy()
    tables, first = [], None
    for (setting, value, settings), labels in zip(variants, results, strict=True):
        distance, chance, threshold = labels.distance.min(axis=-1), labels.chance, settings.threshold
        if value == RESCALED:
            chance, threshold = _rescale_within_functions(arrays, distance, settings, workers)
        pareto = is_pareto(distance, threshold)[real]
        first = pareto if first is None else first
        labelled = rows.assign(pareto=pareto, chance=chance[real])
        table = rate_table(labelled, groups, level, agreement=pareto == first)
        tables.append(table.assign(setting=setting, value=value)[["setting", "value", *table.columns]])
    return LabelSensitivity(pd.concat(tables, ignore_index=True), groups, baseline, level)


def _variants(baseline: Settings, vary: Mapping[str, Sequence[Any]]) -> list[tuple[str, str, Settings]]:
    """The baseline, then each change that differs from it, as (setting, value in words, settings)."""
    variants = [("baseline", "", baseline)]
    for setting, values in vary.items():
        require_choice("vary", setting, tuple(VARIATIONS))
        if np.isscalar(values):
            raise DataError(
                f"vary takes a list of values for each setting, such as {{{setting!r}: [{values!r}]}}."
            )
        for value in values:
            rescaled = setting == "convention" and value == RESCALED
            change: dict[str, Any] = {setting: "paper" if rescaled else value}
            settings = replace(baseline, **change)
            if rescaled or settings.to_attrs() != baseline.to_attrs():
                listed = setting == "candidates" and settings.per_axis is None
                words = f"{len(value)} listed" if listed else ", ".join(map(str, np.ravel(value)))
                variants.append((setting, words, settings))
    return variants


def _rescale_within_functions(
    arrays: list[np.ndarray], distance: Floats, settings: Settings, workers: int | None
) -> tuple[Floats, Any]:
    """`chance` and each function's threshold: rescaling its distances amounts to moving that threshold."""
    chance, thresholds = np.full_like(distance, np.nan), np.zeros((distance.shape[1], 1))
    for place in np.flatnonzero(~np.isnan(distance).all(axis=(0, 2))):
        low, high = np.nanmin(distance[:, place]), np.nanmax(distance[:, place])
        thresholds[place] = threshold = low + settings.threshold * (high - low)
        rule = replace(settings, threshold=threshold).rule(arrays[-1].shape[-1])
        chance[:, [place]] = label_clicks([array[:, [place]] for array in arrays], [rule], workers, None)[
            0
        ].chance
    return chance, thresholds
