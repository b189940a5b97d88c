"""Which rows each fold holds out. For a given seed these are scikit-learn's shuffled folds.

They are dealt here because importing scikit-learn takes several times as long as cross-validating a tree.
"""

from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Ints, Seed
from decisionstats.errors import DataError
from decisionstats.results import counted


def assign_folds(
    rows: pd.DataFrame, labels: Ints | None, folds: int, groups: Any, rng: Seed
) -> tuple[Ints, str]:
    """Each row's fold, from 1, and what is held out in words."""
    shuffler = np.random.RandomState(np.random.default_rng(rng).integers(2**32))
    if groups is not None:
        codes, name = _group_codes(rows, groups)
        count = int(codes.max()) + 1
        return _shuffled_folds(count, folds, shuffler)[codes], f"by {name} ({count:,} in all)"
    if folds > len(rows):
        raise DataError(f"folds={folds} is more than the model's {counted(len(rows), 'row')}; use fewer.")
    if labels is not None and np.bincount(labels).min() >= folds:
        return _stratified_folds(labels, folds, shuffler), "single rows"
    return _shuffled_folds(len(rows), folds, shuffler), "single rows"


def _shuffled_folds(count: int, folds: int, shuffler: np.random.RandomState) -> Ints:
    """A fold for each of `count` things. The folds' sizes differ by at most one."""
    fold = np.empty(count, np.int64)
    fold[shuffler.permutation(count)] = 1 + np.sort(np.arange(count) % folds)
    return fold


def _stratified_folds(labels: Ints, folds: int, shuffler: np.random.RandomState) -> Ints:
    """The rows of one class after another are dealt round the folds, and shuffled within the class."""
    fold, dealt = np.empty(len(labels), np.int64), 0
    for label in pd.unique(labels):
        rows = np.flatnonzero(labels == label)
        fold[rows] = 1 + shuffler.permutation(np.sort((dealt + np.arange(len(rows))) % folds))
        dealt += len(rows)
    return fold


def _group_codes(rows: pd.DataFrame, groups: Any) -> tuple[Ints, str]:
    choices = (
        f"groups must be one of the model's columns ({', '.join(rows.columns)}), a label for each of its "
        f"{counted(len(rows), 'row')}, or None to hold out single rows"
    )
    if isinstance(groups, str):
        if groups not in rows:
            raise DataError(f"The model has no column {groups}: {choices}.")
        groups = rows[groups]
    elif np.shape(groups) != (len(rows),):
        raise DataError(f"{choices}.")
    labels = pd.Series(groups)
    name = str(labels.name or "group")
    codes = pd.factorize(labels, sort=True)[0]
    if codes.min() < 0:
        raise DataError(
            f"{name} is missing in row {rows.index[codes.argmin()]}; fit the model without such rows."
        )
    if codes.max() == 0:
        raise DataError(
            f"There is only one {name}, so none can be held out. Use groups=None to hold out rows."
        )
    return codes, name
