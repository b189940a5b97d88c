"""How far labels and rates depend on the settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats.dataset.frames import as_frame
from decisionstats.dataset.schema import require_dataset
from decisionstats.errors import require_choice, require_level
from decisionstats.pareto.clicks import real_decisions
from decisionstats.pareto.rates import BASELINES, SHARES, compared_columns, grouping, in_percent, rate_table
from decisionstats.pareto.settings import Settings
from decisionstats.pareto.variants import LabelledVariant, label_variants
from decisionstats.results import Result, Summary, format_table, result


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
    groups = grouping(ds, by, taken=("setting", "value", "agreement"))
    return compare_variants(ds, label_variants(ds, vary, workers), groups, baseline, level)


def compare_variants(
    ds: xr.Dataset, variants: list[LabelledVariant], by: tuple[str, ...], baseline: str, level: float
) -> LabelSensitivity:
    """The rates of each variant, and how many of its labels equal those of the first."""
    rows = as_frame(ds, [*by, "user"])
    real = real_decisions(ds)
    labelled = [
        rows.assign(
            setting=place,
            pareto=variant.pareto[real],
            pareto_cell=variant.labels.cell[real],
            habit=variant.labels.habit[real],
            chance=variant.labels.chance[real],
        )
        for place, variant in enumerate(variants)
    ]
    agreement = np.concatenate([own["pareto"] == labelled[0]["pareto"] for own in labelled])
    table = rate_table(pd.concat(labelled), ("setting", *by), level, baseline, agreement=agreement)
    shown = [variants[place].variant for place in table.pop("setting")]
    names = pd.DataFrame({"setting": [one.setting for one in shown], "value": [one.value for one in shown]})
    return LabelSensitivity(names.join(table), by, variants[0].variant.settings, baseline, level)
