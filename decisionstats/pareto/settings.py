"""The settings of a labelling: their checks, and their record in a dataset's attrs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.candidates import candidate_count, unit_candidates
from decisionstats._numerics.pareto.labelling import Rule
from decisionstats._numerics.pareto.objectives import UNCERTAINTIES
from decisionstats.errors import DataError, require_choice, require_count

CONVENTIONS = ("scale_free", "paper")
MOST_CANDIDATES = 100_000
PREFIX = "pareto_"


@dataclass(frozen=True, eq=False)
class Settings:
    """The keywords of `label_pareto` that decide the labels."""

    convention: str = "scale_free"
    kernels: str | Sequence[str] = KERNELS
    uncertainty: str = "inverse_distance"
    threshold: float = 1e-4
    candidates: int | ArrayLike = 30
    warmup: int = 3
    prior: bool = True

    def __post_init__(self) -> None:
        require_choice("convention", self.convention, CONVENTIONS)
        require_choice("uncertainty", self.uncertainty, UNCERTAINTIES)
        require_choice("prior", self.prior, (True, False))
        require_count("warmup", self.warmup)
        if not self.kernel_names:
            raise DataError(f"kernels is empty; name at least one of {', '.join(KERNELS)}.")
        for kernel in self.kernel_names:
            require_choice("kernels", kernel, KERNELS)
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold < math.inf:
            raise DataError(f"threshold must be a squared distance of 0 or more, not {self.threshold!r}.")
        if self.per_axis is not None:
            require_count("candidates", self.candidates, least=2)

    @property
    def kernel_names(self) -> list[str]:
        return [self.kernels] if isinstance(self.kernels, str) else list(dict.fromkeys(self.kernels))

    @property
    def per_axis(self) -> Any:
        """The grid's cells along an axis, or None where the candidates are listed."""
        return self.candidates if np.isscalar(self.candidates) else None

    def rule(self, axes: int) -> Rule:
        """These settings in the engine's terms, for a task with this many axes."""
        return Rule(
            kernels=np.array([KERNELS.index(name) for name in self.kernel_names]),
            prior=bool(self.prior),
            uncertainty=UNCERTAINTIES.index(self.uncertainty),
            scale_free=self.convention == "scale_free",
            threshold=float(self.threshold),
            warmup=int(self.warmup),
            candidates=self._candidate_points(axes),
            unit_candidates=self.per_axis is not None,
        )

    def _candidate_points(self, axes: int) -> Floats:
        if self.per_axis is not None:
            _require_few_candidates(candidate_count(axes, int(self.per_axis)))
            return unit_candidates(axes, int(self.per_axis))
        remedy = f"give candidates as a number of cells an axis, or as rows of {axes} finite coordinates"
        try:
            points = np.asarray(self.candidates, dtype=float)
        except (TypeError, ValueError) as error:
            raise DataError(f"The candidates are not numbers; {remedy}.") from error
        points = points[:, None] if points.ndim == 1 and axes == 1 else points
        if points.ndim != 2 or points.shape[1] != axes or len(points) < 2 or not np.isfinite(points).all():
            raise DataError(f"Candidates of shape {points.shape} cannot be used; {remedy}, at least two.")
        _require_few_candidates(len(points))
        return np.array(points.T, order="C")

    def to_attrs(self) -> dict[str, Any]:
        """Flat values that netCDF and Zarr can hold."""
        listed = self.per_axis is None
        values = {
            "convention": self.convention,
            "kernels": " ".join(self.kernel_names),
            "uncertainty": self.uncertainty,
            "threshold": float(self.threshold),
            "candidates": np.ravel(self.candidates).astype(float).tolist() if listed else int(self.per_axis),
            "warmup": int(self.warmup),
            "prior": int(self.prior),
        }
        return {PREFIX + name: value for name, value in values.items()}

    @staticmethod
    def are_recorded(ds: xr.Dataset) -> bool:
        """Whether `label_pareto` made this dataset's labels."""
        return PREFIX + "convention" in ds.attrs

    @classmethod
    def of(cls, ds: xr.Dataset, changes: Mapping[str, Any]) -> "Settings":
        """The settings that `ds` was labelled with, or the defaults, with these changes."""
        names = tuple(field.name for field in fields(cls))
        for name in changes:
            require_choice("setting", name, names)
        recorded = {name: ds.attrs[PREFIX + name] for name in names if PREFIX + name in ds.attrs}
        if "kernels" in recorded:
            recorded["kernels"] = recorded["kernels"].split()
        if np.ndim(recorded.get("candidates", 0)):
            recorded["candidates"] = np.reshape(recorded["candidates"], (-1, ds.sizes["axis"]))
        return cls(**{**recorded, **changes})

    def describe(self) -> str:
        """One line for a summary."""
        kernels = "all five" if len(self.kernel_names) == len(KERNELS) else ", ".join(self.kernel_names)
        candidates = self.per_axis or f"{len(np.asarray(self.candidates))} listed"
        return (
            f"convention {self.convention}; kernels {kernels}; uncertainty {self.uncertainty}; threshold "
            f"{self.threshold:g}; candidates {candidates}; warm-up {self.warmup}; prior {bool(self.prior)}"
        )


def _require_few_candidates(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise DataError(
            f"{count:,} candidates are more than the limit of {MOST_CANDIDATES:,}. Use fewer: a number "
            "counts the cells along each axis, so the default candidates=30 gives 900 on two axes."
        )
