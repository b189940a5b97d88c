"""Labelling every decision of a study Pareto or not."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.labelling import Labels, Rule
from decisionstats.dataset.schema import make_room
from decisionstats.pareto.clicks import CORE_DIMS, GAME_DIMS, clicks_of, label_clicks
from decisionstats.pareto.settings import Settings

DESCRIPTIONS = {
    "pareto": "1 if the decision is Pareto, 0 if not",
    "distance": "squared distance to the Pareto front, smallest over the kernels",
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
    candidates: int | ArrayLike = Settings.candidates,
    warmup: int = Settings.warmup,
    prior: bool = Settings.prior,
    workers: int | None = None,
) -> xr.Dataset:
    """Label each decision Pareto or not, from the earlier decisions of its game alone.

    A decision is Pareto if, under some kernel, no other place offered both more expected improvement
    and more uncertainty, give or take `threshold`.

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
    candidates : int or array of shape (m, axes)
        The places that a decision is compared with: the centres of this many cells an axis (with more
        than two axes, at least its square in Sobol points), or a list in the task's own units.
    warmup : int
        The number of first decisions that get no label.
    prior : bool
        Whether the fit has a weak prior on length-scales and noise. False gives maximum likelihood.
    workers : int, optional
        Threads to use: by default one a core, or one a chunk under Dask. The labels do not depend on it.

    Returns
    -------
    xarray.Dataset
        `ds` with `pareto`, `distance`, `chance` and `dominated`, each kernel's `kernel_distance` and
        `kernel_fit`, and the settings in `attrs`. All are NaN where there is no label.

    Examples
    --------
    >>> import decisionstats as dst
    >>> ds = dst.label_pareto(dst.load_dataset("search_simulated").isel(user=[0, 1]))
    >>> int(ds.pareto.count())  # 2 players, 10 games, 17 of 20 clicks
    340
    """
    settings = Settings(convention, kernels, uncertainty, threshold, candidates, warmup, prior)
    clicks = clicks_of(ds, "label_pareto")
    lazy = clicks.location.chunks is not None
    label = partial(
        _label_block,
        rule=settings.rule(ds.sizes["axis"]),
        workers=1 if lazy and workers is None else workers,
        description=None if lazy else "Labelling",
    )
    kernel_distance, kernel_fit, chance, dominated = xr.apply_ufunc(
        label,
        *clicks,
        input_core_dims=CORE_DIMS,
        output_core_dims=[["iteration", "kernel"]] * 2 + [["iteration"]] * 2,
        dask="parallelized",
        output_dtypes=[float] * 4,
        dask_gufunc_kwargs={"output_sizes": {"kernel": len(settings.kernel_names)}},
    )
    distance = kernel_distance.min("kernel", skipna=False)
    values = [is_pareto(distance, threshold), distance, chance, dominated, kernel_distance, kernel_fit]
    selected = {dim: 0 for dim in GAME_DIMS if dim not in ds.dims}
    labels = {
        name: (array.isel(selected).dims, array.isel(selected).data, {"long_name": description})
        for (name, description), array in zip(DESCRIPTIONS.items(), values, strict=True)
    }
    # A table of earlier labels brings each kernel's values back as columns of their own.
    spread = [f"kernel_{name}_{kernel}" for name in ("distance", "fit") for kernel in KERNELS]
    fresh = make_room(ds.drop_dims("kernel", errors="ignore"), [*DESCRIPTIONS, *spread, "kernel"])
    names = np.array(settings.kernel_names, object)
    return fresh.assign(labels).assign_coords(kernel=names).assign_attrs(settings.to_attrs())


def is_pareto(distance: Any, threshold: Any) -> Any:
    """1, 0, or NaN where there is no distance, for arrays of any kind."""
    return xr.where(np.isnan(distance), np.nan, distance <= threshold)


def _label_block(*arrays: np.ndarray, rule: Rule, workers: int | None, description: str | None) -> Labels:
    return label_clicks(arrays, [rule], workers, description)[0]
