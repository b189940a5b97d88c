"""A study's decisions as they would have been on surfaces unrelated to the players' paths."""

import hashlib
import pickle
import threading
from collections import OrderedDict

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.pareto.game import Rule, judgeable
from decisionstats._numerics.pareto.placebo import Placebo, placebo_labels
from decisionstats._numerics.threads import map_threads
from decisionstats.dataset.history import history_variables
from decisionstats.dataset.schema import DIMS, is_maximizing, observed, with_all_dims
from decisionstats.pareto.clicks import clicks_of
from decisionstats.pareto.settings import Settings

# Every model of one study needs the same placebos, so the latest players' are kept.
MOST_KEPT_VALUES = 2_000_000
_kept: OrderedDict[bytes, Placebo] = OrderedDict()
_keeping = threading.Lock()


def can_rescore(data: object) -> bool:
    """Whether this is a dataset that still has its games from their first clicks."""
    if not isinstance(data, xr.Dataset) or not {"location", "score", "lower", "upper"} <= set(data.variables):
        return False
    return bool(np.array_equal(data["iteration"], np.arange(1, data["iteration"].size + 1)))


def placebo_rows(ds: xr.Dataset, surfaces: int, seed: int, workers: int | None) -> list[pd.DataFrame]:
    """For each surface, `pareto_cell`, `habit` and the history variables, with the rows of `to_frame`."""
    _, _, location, score = (array.to_numpy() for array in clicks_of(ds, "pareto_model"))
    rule = Settings.of(ds, {}).rule(ds)
    setting = pickle.dumps((rule, surfaces, seed))
    players = map_threads(
        lambda user: _placebo_of(location[user], score[user], rule, surfaces, seed, setting),
        range(len(score)),
        workers,
        "Rescoring the paths",
    )
    real, maximize = observed(with_all_dims(ds)).transpose(*DIMS).to_numpy(), is_maximizing(ds)
    tables = []
    for scores, cell, habit in zip(
        *(np.stack(part, axis=1) for part in zip(*players, strict=True)), strict=True
    ):
        columns = history_variables(scores if maximize else -scores, maximize)
        columns = {
            name: values for name, values in columns.items() if name in ds and "column" not in ds[name].attrs
        }
        columns |= {"pareto_cell": cell, "habit": habit}
        tables.append(pd.DataFrame({name: values[real] for name, values in columns.items()}))
    return tables


def _placebo_of(
    location: Floats, score: Floats, rule: Rule, surfaces: int, seed: int, setting: bytes
) -> Placebo:
    key = hashlib.sha256(setting + location.tobytes() + score.tobytes()).digest()
    with _keeping:
        if key in _kept:
            _kept.move_to_end(key)
            return _kept[key]
    # The path seeds the surfaces, so they depend on no other player, nor on the task's units.
    path = [
        field.to_unit_box(own[judgeable(own, np.zeros(len(own)))])
        for field, own in zip(rule.fields, location, strict=True)
    ]
    entropy = hashlib.sha256(np.rint(np.concatenate(path) * 997).astype("<i8").tobytes()).digest()
    placebo = placebo_labels(location, score, rule, surfaces, int.from_bytes(entropy[:8]) ^ seed)
    with _keeping:
        _kept[key] = placebo
        while len(_kept) * placebo.score.size > MOST_KEPT_VALUES:
            _kept.popitem(last=False)
    return placebo
