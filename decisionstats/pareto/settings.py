"""The settings of a labelling: their checks, and their record in a dataset's attrs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from decisionstats._numerics.candidates import PER_AXIS, Field
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.pareto.game import Rule
from decisionstats._numerics.pareto.objectives import UNCERTAINTIES
from decisionstats.dataset.task import given_of
from decisionstats.errors import DataError, require_choice, require_count
from decisionstats.pareto.fields import ON_TILES, search_fields

CONVENTIONS = ("scale_free", "paper")
PREFIX = "pareto_"


@dataclass(frozen=True, eq=False)
class Settings:
    """The keywords of `label_pareto` that decide the labels."""

    convention: str = "scale_free"
    kernels: str | Sequence[str] = KERNELS
    uncertainty: str = "inverse_distance"
    threshold: float = 1e-4
    candidates: int | ArrayLike | None = None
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
        """The grid's cells along an axis, or None where the candidates are listed or left to the task."""
        return self.candidates if np.isscalar(self.candidates) else None

    def rule(self, ds: xr.Dataset, search: Sequence[Field] | None = None) -> Rule:
        """These settings in the engine's terms, for this dataset's task. `search` is its fields, if known."""
        search = search_fields(ds, self.candidates) if search is None else search
        return Rule(
            kernels=np.array([KERNELS.index(name) for name in self.kernel_names]),
            prior=bool(self.prior),
            uncertainty=self.uncertainty,
            scale_free=self.convention == "scale_free",
            warmup=max(int(self.warmup), given_of(ds)),
            fields=search,
            thresholds=np.full(len(search), float(self.threshold)),
        )

    def settled(self, rule: Rule) -> "Settings":
        """With the default candidates spelled out, unless they are a board's tiles."""
        is_open = self.candidates is None and not any(field.is_board for field in rule.fields)
        return replace(self, candidates=PER_AXIS) if is_open else self

    def to_attrs(self) -> dict[str, Any]:
        """Flat values that netCDF and Zarr can hold."""
        if self.candidates is None:
            candidates: Any = ON_TILES
        elif self.per_axis is None:
            candidates = np.ravel(self.candidates).astype(float).tolist()
        else:
            candidates = int(self.per_axis)
        values = {
            "convention": self.convention,
            "kernels": " ".join(self.kernel_names),
            "uncertainty": self.uncertainty,
            "threshold": float(self.threshold),
            "candidates": candidates,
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
        if isinstance(recorded.get("candidates"), str):
            recorded["candidates"] = None
        elif np.ndim(recorded.get("candidates", 0)):
            recorded["candidates"] = np.reshape(recorded["candidates"], (-1, ds.sizes["axis"]))
        return cls(**{**recorded, **changes})

    def describe(self) -> str:
        """One line for a summary."""
        kernels = "all five" if len(self.kernel_names) == len(KERNELS) else ", ".join(self.kernel_names)
        return (
            f"convention {self.convention}; kernels {kernels}; uncertainty {self.uncertainty}; threshold "
            f"{self.threshold:g}; candidates {self.describe_candidates()}; warm-up {self.warmup}; "
            f"prior {bool(self.prior)}"
        )

    def describe_candidates(self) -> str:
        """Such as "30" or "64 listed"."""
        if self.candidates is None:
            return "the board's tiles"
        return str(self.per_axis or f"{len(np.asarray(self.candidates))} listed")
