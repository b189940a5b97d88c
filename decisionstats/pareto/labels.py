"""Labelling every decision of a study Pareto or not."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Bools
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.game import Rule
from decisionstats._numerics.pareto.labelling import Labels
from decisionstats.dataset.schema import DIMS, make_room
from decisionstats.errors import DataError
from decisionstats.pareto.clicks import (
    CORE_DIMS,
    GAME_DIMS,
    click_arrays,
    clicks_of,
    judged_games,
    label_clicks,
)
from decisionstats.pareto.settings import Settings

DESCRIPTIONS = {
    "pareto": "1 if the decision is Pareto, 0 if not",
    "pareto_cell": "1 if the candidate nearest to the click is Pareto, 0 if not",
    "habit": "probability that the player's score-blind twin picks a Pareto candidate",
    "front_distance": "squared distance to the Pareto front, smallest over the kernels",
    "chance": "share of candidates that would have been Pareto",
    "dominated": "share of candidates that dominate the decision, smallest over the kernels",
    "kernel_distance": "squared distance to the Pareto front",
    "kernel_fit": "maximised objective of the Gaussian process",
}


def label_pareto(
    ds: xr.Dataset,
    *,
    convention: str = Settings.convention,
    kernels: str | Sequence[str] = Settings.kernels,
    uncertainty: str = Settings.uncertainty,
    threshold: float = Settings.threshold,
    candidates: int | ArrayLike | None = Settings.candidates,
    warmup: int = Settings.warmup,
    prior: bool = Settings.prior,
    workers: int | None = None,
) -> xr.Dataset:
    """Label each decision Pareto or not, from the earlier decisions of its game alone.

    A decision is Pareto if, under some kernel, no other place offered both more expected improvement
    and more uncertainty, give or take `threshold`. Its baseline, `habit`, is the rate of a twin who moves as
    this player does and is blind to scores. The twin is fitted to all the player's games, so unlike the
    label it changes if games are selected first.

    Parameters
    ----------
    ds : xarray.Dataset
        Decisions with locations, scores and bounds. One that is chunked with Dask is labelled lazily.
    convention : {"scale_free", "paper"}
        By default the labels do not depend on the units of locations or scores. "paper" measures both
        objectives in the task's own units, as Candelieri, Ponti and Archetti (2022) do.
    kernels : str or sequence of str
        Any of "squared_exponential", "exponential", "power_exponential", "matern32" and "matern52".
    uncertainty : {"inverse_distance", "sd", "entropy"}
        The second objective: remoteness from earlier clicks, or the Gaussian process's SD or entropy.
    threshold : float
        The largest squared distance from the front that still counts as Pareto.
    candidates : int or array, optional
        The places that a decision is compared with: the centres of this many cells an axis (with more
        than two axes, at least its square in Sobol points), or rows in the task's own units. By default a
        board's tiles, and 30 on a continuous field.
    warmup : int
        The number of first decisions that get no label.
    prior : bool
        Whether the fit has a weak prior on length-scales and noise. False gives maximum likelihood.
    workers : int, optional
        Threads to use: by default one a core, or one a chunk under Dask. The labels do not depend on it.

    Returns
    -------
    xarray.Dataset
        `ds` with `pareto`, `pareto_cell`, `habit`, `front_distance`, `chance` and `dominated`, each kernel's
        `kernel_distance` and `kernel_fit`, and the settings in `attrs`. All are NaN where there is no label.

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.label_pareto(dst.load_dataset("search_simulated").isel(user=[0, 1]))
    >>> int(ds.pareto.count())  # 2 players, 10 games, 17 of 20 clicks
    340
    """
    settings = Settings(convention, kernels, uncertainty, threshold, candidates, warmup, prior)
    clicks = clicks_of(ds, "label_pareto")
    lazy, rule = clicks.location.chunks is not None, settings.rule(ds)
    label = partial(
        _label_block,
        rule=rule,
        workers=1 if lazy and workers is None else workers,
        description=None if lazy else "Labelling",
    )
    found = xr.apply_ufunc(
        label,
        *clicks,
        input_core_dims=CORE_DIMS,
        output_core_dims=[["function", "iteration", "kernel"]] * 2 + [["function", "iteration"]] * 4,
        dask="parallelized",
        output_dtypes=[float] * len(Labels._fields),
        dask_gufunc_kwargs={"output_sizes": {"kernel": len(settings.kernel_names)}},
    )
    return with_labels(ds, Labels(*(array.data for array in found)), settings.settled(rule))


def with_labels(ds: xr.Dataset, found: Labels, settings: Settings) -> xr.Dataset:
    """The dataset with the label's variables, from NumPy or Dask arrays, and the record of its settings."""
    distance = found.distance.min(axis=-1)
    values = {
        "pareto": is_pareto(distance, settings.threshold),
        "pareto_cell": found.cell,
        "habit": found.habit,
        "front_distance": distance,
        "chance": found.chance,
        "dominated": found.dominated,
        "kernel_distance": found.distance,
        "kernel_fit": found.fit,
    }
    selected = {dim: 0 for dim in GAME_DIMS if dim not in ds.dims}
    labels = {}
    for name, array in values.items():
        dims = (*DIMS, "kernel") if name.startswith("kernel_") else DIMS
        labels[name] = xr.Variable(dims, array, {"long_name": DESCRIPTIONS[name]}).isel(selected)
    # A table of earlier labels brings each kernel's values back as columns of their own.
    spread = [f"kernel_{name}_{kernel}" for name in ("distance", "fit") for kernel in KERNELS]
    fresh = make_room(ds.drop_dims("kernel", errors="ignore"), [*DESCRIPTIONS, *spread, "kernel"])
    names = np.array(settings.kernel_names, object)
    return fresh.assign(labels).assign_coords(kernel=names).assign_attrs(settings.to_attrs())


def pareto_candidates(ds: xr.Dataset, workers: int | None = None) -> dict[tuple[int, int], Bools]:
    """Which candidates would have been Pareto, under the settings that labelled `ds` or the defaults.

    The keys are positions (user, function), and each value is (click, candidate), False in the warm-up.
    """
    arrays = click_arrays(ds, "The term pareto")
    labelling = judged_games(arrays, [Settings.of(ds, {}).rule(ds)], workers, "Labelling")
    games = np.argwhere(labelling.ends > 0).tolist()
    return {(user, function): labelling.pareto_candidates(0, user, function) for user, function in games}


def is_pareto(distance: Any, threshold: Any) -> Any:
    """1, 0, or NaN where there is no distance, for arrays of any kind."""
    return xr.where(np.isnan(distance), np.nan, distance <= threshold)


def require_unedited(ds: xr.Dataset) -> None:
    """The baselines hold only for the threshold that made them."""
    if (
        Settings.are_recorded(ds)
        and {"front_distance", "pareto"} <= set(ds)
        and ds["pareto"].dtype.kind in "biuf"
    ):
        threshold = Settings.of(ds, {}).threshold
        if (abs(ds["pareto"] - is_pareto(ds["front_distance"], threshold)) > 0).any():
            raise DataError(
                f"pareto no longer follows from front_distance at the threshold {threshold:g}, so habit "
                "and chance do not apply to it. Run label_pareto with the threshold that you want."
            )


def _label_block(*arrays: np.ndarray, rule: Rule, workers: int | None, description: str | None) -> Labels:
    return label_clicks(arrays, [rule], workers, description)[0]
