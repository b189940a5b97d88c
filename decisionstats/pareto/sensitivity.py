"""How far labels and rates depend on the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.game import Rule
from decisionstats._numerics.pareto.labelling import FittedGames, Labelling
from decisionstats._numerics.pareto.objectives import UNCERTAINTIES
from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import DIMS, observed, require_dataset, with_all_dims
from decisionstats.errors import DataError, require_choice, require_level
from decisionstats.pareto.clicks import checked_games, clicks_of
from decisionstats.pareto.labels import is_pareto
from decisionstats.pareto.rates import BASELINES, SHARES, compared_columns, grouping, in_percent, rate_table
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
    """Rates under the study's own settings, in the first row, and under each change of one setting."""

    table: pd.DataFrame
    by: tuple[str, ...]
    settings: Settings
    baseline: str
    level: float

    def tidy(self) -> pd.DataFrame:
        """`setting`, `value`, the columns of `pareto_rates`, and `agreement` with the first row's labels."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The rates in percent."""
        compared = [*compared_columns(self.baseline), "excess", "conf_low", "conf_high"]
        shown = ["setting", "value", *self.by, *compared, "agreement"]
        return Summary(
            "Pareto decisions in percent, changing one setting at a time\n\n"
            f"{format_table(in_percent(self.table[shown], [*SHARES, 'agreement']))}\n\n"
            f"First row: {self.settings.describe()}.\n{100 * self.level:g}% t intervals for the excess over "
            f"{self.baseline}, over players. Agreement is the share of labels that equal the first row's."
        )

    def plot(self, ax: Any = None) -> Any:
        """Each variant's rate and baseline, beside its `agreement`. `ax` takes two axes."""
        from decisionstats.plots.pareto import plot_sensitivity

        return plot_sensitivity(self.table, self.by, self.level, self.baseline, ax)


def label_sensitivity(
    ds: xr.Dataset,
    by: str | Sequence[str] | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    baseline: str = "habit",
    level: float = 0.95,
    workers: int | None = None,
) -> LabelSensitivity:
    """Label a study again with one setting changed at a time, and compare the rates and labels.

    Parameters
    ----------
    ds : xarray.Dataset
        Decisions. The first row has the settings that labelled them, or the defaults.
    by : str or sequence of str, optional
        What to group the rates by, as in `pareto_rates`.
    vary : dict, optional
        The values to try for any of `kernels`, `uncertainty`, `candidates`, `threshold`, `prior` and
        `convention`; by default a few of each. The convention "paper_rescaled" is the paper's, with
        distances rescaled to [0, 1] within each function before the threshold.
    baseline : {"habit", "chance"}
        What the excess is measured from, as in `pareto_rates`.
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
    require_choice("baseline", baseline, tuple(BASELINES))
    groups, settings = grouping(ds, by, taken=("setting", "value", "agreement")), Settings.of(ds, {})
    arrays = [array.to_numpy() for array in clicks_of(ds, "label_sensitivity")]
    standard = settings.rule(ds)
    settings = settings.settled(standard)
    if vary is None:  # a board's candidates are not a matter of choice
        vary = {
            name: values
            for name, values in VARIATIONS.items()
            if name != "candidates" or settings.candidates is not None
        }
    variants = _variants(settings, vary)
    # Rules with the very same fields share their twins.
    rules = [
        changed.rule(ds) if setting == "candidates" else replace(changed.rule(ds), fields=standard.fields)
        for setting, _, changed in variants
    ]
    location, score = checked_games(arrays, rules)
    fitted: FittedGames | None = None
    for place, (_, value, _) in enumerate(variants):
        if value == RESCALED:
            fitted = {}
            unscaled = Labelling(location, score, [rules[place]], kept=fitted)
            rules[place] = _rescaled_within_functions(unscaled, workers)
    labelling = Labelling(location, score, rules, kept=fitted)
    labelling.judge_games(workers, "Relabelling")
    labelling.compare_with_twins(workers, "Fitting score-blind twins")

    rows = as_frame(ds, [*groups, "user"])
    real = observed(with_all_dims(ds)).transpose(*DIMS).to_numpy()
    labelled = [
        rows.assign(
            setting=place,
            pareto=is_pareto(labels.distance.min(axis=-1), rule.thresholds[:, None])[real],
            pareto_cell=labels.cell[real],
            habit=labels.habit[real],
            chance=labels.chance[real],
        )
        for place, (rule, labels) in enumerate(zip(rules, labelling.labels, strict=True))
    ]
    agreement = np.concatenate([variant["pareto"] == labelled[0]["pareto"] for variant in labelled])
    table = rate_table(pd.concat(labelled), ("setting", *groups), level, baseline, agreement=agreement)
    names = pd.DataFrame(
        [variants[place][:2] for place in table.pop("setting")], columns=["setting", "value"]
    )
    return LabelSensitivity(names.join(table), groups, settings, baseline, level)


def _variants(own: Settings, vary: Mapping[str, Sequence[Any]]) -> list[tuple[str, str, Settings]]:
    """The study's own settings, then each change from them, as (setting, value in words, settings)."""
    variants = [("baseline", "", own)]
    for setting, values in vary.items():
        require_choice("vary", setting, tuple(VARIATIONS))
        if np.isscalar(values):
            raise DataError(
                f"vary takes a list of values for each setting, such as {{{setting!r}: [{values!r}]}}."
            )
        for value in values:
            rescaled = setting == "convention" and value == RESCALED
            change: dict[str, Any] = {setting: "paper" if rescaled else value}
            settings = replace(own, **change)
            if rescaled or settings.to_attrs() != own.to_attrs():
                words = ", ".join(map(str, np.ravel(value)))
                if setting == "candidates":
                    words = settings.describe_candidates()
                variants.append((setting, words, settings))
    return variants


def _rescaled_within_functions(unscaled: Labelling, workers: int | None) -> Rule:
    """Rescaling a function's distances to [0, 1] amounts to moving its threshold."""
    unscaled.judge_games(workers, "Rescaling")
    (rule,), (labels,) = unscaled.rules, unscaled.labels
    distance = labels.distance.min(axis=-1)
    low, high = np.fmin.reduce(distance, axis=(0, 2)), np.fmax.reduce(distance, axis=(0, 2))
    return replace(rule, thresholds=np.nan_to_num(low + rule.thresholds * (high - low)))
