"""Label a study under its own settings and under changes of one setting at a time, sharing the fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.game import Rule
from decisionstats._numerics.pareto.labelling import FittedGames, Labelling, Labels
from decisionstats._numerics.pareto.objectives import UNCERTAINTIES
from decisionstats.errors import DataError, require_choice
from decisionstats.pareto.clicks import checked_games, click_arrays
from decisionstats.pareto.labels import is_pareto
from decisionstats.pareto.settings import CONVENTIONS, Settings

RESCALED = "paper_rescaled"
VARIATIONS: dict[str, Sequence[Any]] = {
    "kernels": KERNELS,
    "uncertainty": UNCERTAINTIES,
    "candidates": (15, 30, 60),
    "threshold": (1e-6, 1e-4, 1e-3, 1e-2),
    "prior": (True, False),
    "convention": (*CONVENTIONS, RESCALED),
}


class Variant(NamedTuple):
    """The setting that was changed, its value in words, and all the settings."""

    setting: str
    value: str
    settings: Settings


class LabelledVariant(NamedTuple):
    variant: Variant
    labels: Labels
    pareto: Floats


def label_variants(
    ds: xr.Dataset,
    vary: Mapping[str, Sequence[Any]] | None,
    workers: int | None,
    needed_by: str = "label_sensitivity",
) -> list[LabelledVariant]:
    """First under the settings that labelled `ds`, or the defaults; then under each change in `vary`."""
    arrays = click_arrays(ds, needed_by)
    own = Settings.of(ds, {})
    own_rule = own.rule(ds)
    variants = _variants(own.settled(own_rule), vary)
    # Rules with the very same fields share their twins.
    rules = [
        settings.rule(ds, None if setting == "candidates" else own_rule.fields)
        for setting, _, settings in variants
    ]
    location, score = checked_games(arrays, rules)
    fitted: FittedGames | None = None
    for place, variant in enumerate(variants):
        if variant.value == RESCALED:
            fitted = {}
            unscaled = Labelling(location, score, [rules[place]], kept=fitted)
            rules[place] = _rescaled_within_functions(unscaled, workers)
    labelling = Labelling(location, score, rules, kept=fitted)
    labelling.judge_games(workers, "Labelling")
    labelling.compare_with_twins(workers, "Fitting score-blind twins")
    return [
        LabelledVariant(variant, labels, is_pareto(labels.distance.min(axis=-1), rule.thresholds[:, None]))
        for variant, rule, labels in zip(variants, rules, labelling.labels, strict=True)
    ]


def _variants(own: Settings, vary: Mapping[str, Sequence[Any]] | None) -> list[Variant]:
    """The study's own settings, then each change that differs from them."""
    if vary is None:
        vary = dict(VARIATIONS)
        if own.candidates is None:  # a board's tiles are not a matter of choice
            del vary["candidates"]
    variants = [Variant("baseline", "", own)]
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
                variants.append(Variant(setting, words, settings))
    return variants


def _rescaled_within_functions(unscaled: Labelling, workers: int | None) -> Rule:
    """Rescaling a function's distances to [0, 1] amounts to moving its threshold."""
    unscaled.judge_games(workers, "Rescaling")
    (rule,), (labels,) = unscaled.rules, unscaled.labels
    distance = labels.distance.min(axis=-1)
    low, high = np.fmin.reduce(distance, axis=(0, 2)), np.fmax.reduce(distance, axis=(0, 2))
    return replace(rule, thresholds=np.nan_to_num(low + rule.thresholds * (high - low)))
