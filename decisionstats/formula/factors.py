"""Categorical variables: their levels, named and ordered as in R."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Ints
from decisionstats.errors import DataError
from decisionstats.formula.contrasts import Contrast

MAX_LEVELS = 200_000
# Unicode does not split these into a letter and an accent, but dictionaries do.
_LIGATURES_AND_STROKES = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d"})
_TREATMENT = Contrast()


@dataclass(frozen=True, eq=False)
class Factor:
    """Each row's position among text levels, and the contrasts that code them in a model matrix."""

    codes: Ints
    levels: tuple[str, ...]
    contrast: Contrast = _TREATMENT
    is_text: bool = False  # R would hold it as text, not as a factor; `as.numeric` tells the two apart

    @property
    def is_ordered(self) -> bool:
        """Whether the levels were declared to have an order."""
        return self.contrast.scheme == "poly"

    def __len__(self) -> int:
        return len(self.codes)

    def labels(self) -> np.ndarray:
        """Each row's level."""
        return np.array(self.levels, dtype=object)[self.codes]

    def led_by(self, first: tuple[str, ...]) -> "Factor":
        """The same values, with these levels first and any others after them."""
        if first is self.levels:
            return self
        levels = tuple(dict.fromkeys(first + self.levels))
        position = {level: place for place, level in enumerate(levels)}
        moved = np.array([position[level] for level in self.levels], dtype=np.int64)
        return replace(self, codes=moved[self.codes], levels=levels)

    def without_unused(self) -> "Factor":
        """The same values, with only the levels that occur."""
        is_used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if is_used.all():
            return self
        levels = tuple(level for level, used in zip(self.levels, is_used, strict=True) if used)
        return replace(self, codes=(np.cumsum(is_used) - 1)[self.codes], levels=levels)

    def to_pandas(self) -> pd.Categorical:
        """The same values and levels."""
        return pd.Categorical.from_codes(self.codes, pd.Index(self.levels, dtype=object), validate=False)


def level_name(value: Any) -> str:
    """A value as R prints it, so that 3, 3.0 and "3" are one level."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else f"{value:.15g}"
    return unicodedata.normalize("NFC", str(value))


def _dictionary_key(level: str) -> tuple[str, str, str]:
    """Letters decide, then accents, then case."""
    accented = unicodedata.normalize("NFD", level.casefold())
    letters = accented
    if not accented.isascii():
        letters = "".join(sign for sign in accented if not unicodedata.combining(sign))
    return letters.translate(_LIGATURES_AND_STROKES), accented, level.swapcase()


def _in_order(levels: set[str]) -> list[str]:
    """Numbers by size, and text as R sorts it in an English locale."""
    alphabetical = sorted(levels, key=_dictionary_key)
    try:
        return sorted(alphabetical, key=float)
    except ValueError:
        return alphabetical


def as_factor(values: Any) -> Factor:
    """Complete values as a factor with no unused level. A pandas categorical keeps its order."""
    if isinstance(values, Factor):
        return values
    is_declared = isinstance(values.dtype, pd.CategoricalDtype)
    has_own_order = is_declared or values.dtype.kind in "biuf"
    codes, distinct = pd.factorize(values, sort=has_own_order)
    if len(distinct) > MAX_LEVELS:
        raise DataError(
            f"{getattr(values, 'name', 'A variable')} has {len(distinct):,} different values, and the limit "
            f"for categories is {MAX_LEVELS:,}; check that it is the column meant and no number was "
            "read as text."
        )
    names = [level_name(value) for value in distinct.tolist()]
    contrast = Contrast("poly" if is_declared and values.dtype.ordered else "treatment")
    return Factor(codes, tuple(names), contrast).led_by(() if has_own_order else tuple(_in_order(set(names))))


def crossed(factors: list[Factor]) -> Factor:
    """The combinations that occur, named like "p01:ackley"."""
    joint = factors[0]
    for factor in factors[1:]:
        size = len(factor.levels)
        codes, pairs = pd.factorize(joint.codes * size + factor.codes, sort=True)
        names = [f"{joint.levels[pair // size]}:{_unambiguous(factor.levels[pair % size])}" for pair in pairs]
        joint = Factor(codes, tuple(names))
    return joint


def _unambiguous(level: str) -> str:
    """Keep ("a:b", "c") and ("a", "b:c") apart."""
    return f"`{level}`" if ":" in level else level
