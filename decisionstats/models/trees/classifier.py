"""C4.5 as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.c45.tree import Structure, fit_c45
from decisionstats.errors import DataError
from decisionstats.formula.variables import NUMERIC_CONTENTS
from decisionstats.models.trees.rules import Rules


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Quinlan's C4.5 decision tree, grown and pruned as Weka's J48 does it.

    A categorical column splits into one branch a level, and a numeric one in two. Missing values are refused.

    Parameters
    ----------
    confidence
        The pruning confidence, above 0 and at most 0.5. Smaller values prune more.
    min_cases
        A split needs two branches with at least this many cases.
    categorical
        Positions or names of columns whose values are labels. A DataFrame's text, category and boolean
        columns are categorical without being listed.

    Attributes
    ----------
    classes_
        The classes, sorted. Where two are equally likely the earlier is predicted.
    n_leaves_
        The number of leaves, counting those for levels that no training case brought to a split.
    rules_
        The tree in words: print it, or call its `table()`.

    Examples
    --------
    >>> import pandas as pd
    >>> from decisionstats import C45Classifier
    >>> X = pd.DataFrame({"task": list("ABCD") * 5, "time": range(20)})
    >>> model = C45Classifier().fit(X, ["yes", "no"] * 10)
    >>> print(model.rules_)
    task = A: yes (5)
    task = B: no (5)
    task = C: yes (5)
    task = D: no (5)
    >>> model.predict(pd.DataFrame({"task": ["C"], "time": [9]})).tolist()
    ['yes']
    """

    classes_: np.ndarray
    n_leaves_: int
    rules_: Rules
    tree_: Structure

    def __init__(
        self, *, confidence: float = 0.25, min_cases: int = 2, categorical: Sequence[int | str] | None = None
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Grow and prune the tree."""
        frame = self._as_frame(X, y, reset=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y)
        if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise DataError("y holds NaN or infinity. Drop the rows that have no class.")
        codes, classes = pd.factorize(y, sort=True)
        check_classification_targets(classes if y.dtype.kind == "f" else y)
        self.classes_ = np.asarray(classes, dtype=y.dtype)

        listed = self._listed_columns()
        self.levels_: list[Any] = [
            _levels(column) if place in listed or _holds_labels(column) else None
            for place, (_, column) in enumerate(frame.items())
        ]
        level_counts = np.array([0 if levels is None else len(levels) for levels in self.levels_], np.int64)
        self.tree_ = fit_c45(
            self._encoded(frame), level_counts, codes.astype(np.int64), self.confidence, self.min_cases
        )
        self.rules_ = Rules(self.tree_, self._names(), self.levels_, list(map(str, self.classes_)))
        self.n_leaves_ = self.rules_.n_leaves()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the training cases in the leaf that a row reaches, shaped (row, class).

        A level that a split never saw gets the shares at that split.
        """
        check_is_fitted(self)
        return self.tree_.shares(self._encoded(self._as_frame(X)))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _as_frame(self, X: Any, y: Any = "no_validation", reset: bool = False) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            has_labels = self.categorical is not None if reset else any(x is not None for x in self.levels_)
            values = check_array(X, dtype=object if has_labels else np.float64, ensure_all_finite=False)
            validate_data(self, X, y, reset=reset, skip_check_array=True)
            return pd.DataFrame(values, copy=False)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        if X.empty:
            raise DataError(
                f"X has {len(X)} rows and {X.shape[1]} columns; a tree needs at least one of each."
            )
        return X

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _listed_columns(self) -> set[int]:
        names = self._names()
        places: dict[int | str, int] = {key: at for at, name in enumerate(names) for key in (at, name)}
        listed = [self.categorical] if isinstance(self.categorical, str | int) else self.categorical
        try:
            return set() if listed is None else {places[key] for key in listed}
        except KeyError as error:
            raise DataError(
                f"categorical lists {error}, which is no column of X. "
                f"Use positions from 0 to {len(names) - 1} or the names {', '.join(names)}."
            ) from None

    def _encoded(self, frame: pd.DataFrame) -> Floats:
        """The numbers, and the codes of the levels (−1 for a new one), shaped (column, row)."""
        table = np.empty(frame.shape[::-1])
        for name, (_, column), levels, row in zip(
            self._names(), frame.items(), self.levels_, table, strict=True
        ):
            if levels is None:
                row[:] = _numbers(name, column)
                unusable = ~np.isfinite(row)
            else:
                codes, found = pd.factorize(column)
                row[:] = np.append(levels.get_indexer(np.asarray(found, dtype=object)), -1)[codes]
                unusable = codes < 0
            if unusable.any():
                raise DataError(
                    f"Column {name} holds NaN or infinity, first in row {frame.index[unusable.argmax()]}. "
                    "Drop such rows or fill them in."
                )
        return table


def _holds_labels(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufcmM" and pd.api.types.infer_dtype(column) not in NUMERIC_CONTENTS


def _levels(column: pd.Series) -> pd.Index:
    """The levels in use: in a category's own order, or else sorted."""
    return pd.Index(np.asarray(pd.factorize(column, sort=True)[1], dtype=object), dtype=object)


def _numbers(name: str, column: pd.Series) -> Floats:
    remedy = f"Column {name} has to hold real numbers"
    if column.dtype.kind in "cmM":
        raise DataError(f"{remedy}, not {column.dtype}. Convert it, for instance to seconds.")
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except ValueError as error:
        raise DataError(f"{remedy}, or be listed in categorical= when the tree is fitted: {error}.") from None
