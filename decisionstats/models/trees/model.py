"""A C4.5 tree from a formula."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.c45.tree import fit_c45
from decisionstats.errors import DataError
from decisionstats.formula import Factor, ModelFrame, code_binary, model_frame
from decisionstats.formula.variables import Value
from decisionstats.models.base import FittedModel
from decisionstats.models.trees.rules import Rules
from decisionstats.results import Summary, counted, result


@result
class TreeModel(FittedModel):
    """A classification tree.

    Attributes
    ----------
    classes : tuple of str
        The classes; of two, the event is first. A tie goes to the earlier one.
    labels : ndarray
        Each fitted row's position in `classes`.
    """

    classes: tuple[str, ...]
    labels: Ints
    rules: Rules

    @property
    def n_leaves(self) -> int:
        """The number of leaves, counting those for levels that no row brought to a split."""
        return self.rules.n_leaves()

    @property
    def accuracy(self) -> float:
        """The share of the fitted rows that the tree gets right. `cross_validate` gives the honest figure."""
        tree = self.rules.structure
        return float(tree.counts[tree.column < 0].max(axis=1).sum() / len(self.labels))

    def predict(self, newdata: Any = None) -> Floats:
        """The event's probability for each row, or NaN where a predictor is missing."""
        if self.event is None:
            raise DataError(
                f"This tree has {len(self.classes)} classes and so no one event; "
                "use predict_proba or predict_class."
            )
        return self._on_complete_rows(newdata, lambda rows: self._shares(rows)[:, 0])

    def predict_proba(self, newdata: Any = None) -> pd.DataFrame:
        """Each class's probability for each row, or NaN where a predictor is missing."""
        return self._shares_on_complete_rows(newdata, self._shares, self.predictors, self.classes)

    def predict_class(self, newdata: Any = None) -> pd.Series:
        """The likeliest class of each row, or a missing value where a predictor is missing."""
        shares = self.predict_proba(newdata)
        codes = np.where(shares.isna().any(axis=1), -1, shares.to_numpy().argmax(axis=1))
        return pd.Series(
            pd.Categorical.from_codes(codes, self.classes), index=shares.index, name="prediction"
        )

    def _shares(self, rows: pd.DataFrame) -> Floats:
        variables = self.frame.variables
        return self.rules.structure.shares(_coded(variables.by_column(variables.evaluate(rows))))

    def tidy(self) -> pd.DataFrame:
        """One row a leaf: `rule`, `prediction`, `n`, `errors` and the predicted class's `probability`."""
        return self.rules.table()

    def summary(self, max_depth: int | None = None) -> Summary:
        """The tree as indented rules, whole or cut at `max_depth`."""
        majority = np.bincount(self.labels).max() / len(self.labels)
        return Summary(
            f"C4.5 tree: {self.formula}\n{self._describe_rows()}\n\n{self.rules.text(max_depth)}\n\n"
            f"{counted(self.n_leaves, 'leaf', 'leaves')}, shown as: class (rows/rows of another class)\n"
            f"Accuracy on these same rows: {self.accuracy:.2%} (majority class {majority:.2%}). "
            "For new rows, see cross_validate."
        )

    def plot(self, ax: Any = None, *, max_depth: int | None = None) -> Any:
        """Draw the tree from left to right. By default it is cut where it would stop being readable."""
        from decisionstats.plots.trees import plot_tree

        return plot_tree(self.rules, self.formula, max_depth, ax)


def tree(
    formula: str, data: Any, *, event: object = None, confidence: float = 0.25, min_cases: int = 2
) -> TreeModel:
    """Fit a C4.5 classification tree, as Weka's J48 does.

    Parameters
    ----------
    formula : str
        A response and a sum of predictors, such as ``"pareto ~ acr + iteration"``. The response is binary
        or has several text levels; write ``C(y)`` for classes that are coded as numbers.
    data : xarray.Dataset or DataFrame
        Rows with a missing value are dropped and counted.
    event : optional
        The value whose probability `predict` gives. Needed for two values other than 0/1, booleans and
        "Pareto"/"Not-Pareto".
    confidence : float
        The pruning confidence, above 0 and at most 0.5. Smaller values prune more.
    min_cases : int
        A split needs two branches with at least this many rows.

    Returns
    -------
    TreeModel
        It prints as rules, and has `tidy`, `plot`, `predict`, `predict_proba`, `predict_class`, `n_leaves`
        and `accuracy`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"iteration": range(1, 13), "pareto": [1] * 5 + [0, 0, 0, 1, 0, 0, 0]})
    >>> dst.tree("pareto ~ iteration", table).tidy()
                 rule  prediction  n  errors  probability
    0  iteration <= 5      Pareto  5       0     1.000000
    1   iteration > 5  Not-Pareto  7       1     0.857143
    """
    return _fit(formula, data, event=event, several=(), confidence=confidence, min_cases=min_cases)


def _fit(formula: str, data: Any, *, event: object, several: tuple[str, ...], **settings: Any) -> TreeModel:
    """`several` holds the classes if there are more than two: a refit keeps them, whatever its rows."""
    frame = model_frame(formula, data)
    if not frame.formula.main_effects("tree"):
        raise frame.formula.right.error("A tree needs at least one predictor.")
    outcome = _classes(frame, event, several)
    is_binary = len(outcome.levels) == 2
    several = () if is_binary else outcome.levels
    return TreeModel(
        frame=frame,
        response=(outcome.codes == 0 if is_binary else outcome.codes).astype(float),
        event=outcome.levels[0] if is_binary else None,
        fitter=partial(_fit, formula, event=event, several=several, **settings),
        classes=outcome.levels,
        labels=outcome.codes,
        rules=_grow(frame.variables.by_column(frame.values), outcome, **settings),
    )


def _coded(columns: dict[str, Value]) -> Floats:
    """The numbers and the levels' codes, by (column, row)."""
    return np.array(
        [value.codes if isinstance(value, Factor) else value for value in columns.values()], float
    )


def _grow(columns: dict[str, Value], outcome: Factor, confidence: float, min_cases: int) -> Rules:
    levels = [value.levels if isinstance(value, Factor) else None for value in columns.values()]
    n_levels = np.array([len(names or ()) for names in levels])
    structure = fit_c45(_coded(columns), n_levels, outcome.without_unused().codes, confidence, min_cases)
    # A class that these rows lack still has its column of probabilities.
    counts = np.zeros((len(structure.counts), len(outcome.levels)), np.int64)
    counts[:, np.flatnonzero(np.bincount(outcome.codes))] = structure.counts
    return Rules(replace(structure, counts=counts), list(columns), levels, outcome.levels)


def _classes(frame: ModelFrame, event: object, several: tuple[str, ...]) -> Factor:
    response, node = frame.response, frame.formula.response
    if isinstance(response, Factor):
        if several or (event is None and len(response.levels) > 2):
            return response.led_by(several)
    elif len(np.unique(response)) > 2:
        raise node.error(
            f"A tree predicts classes, and {node.label} has many numeric values. If they name classes, write "
            f"C({node.label}); otherwise make two, as in I({node.label} > {np.median(response):.4g})."
        )
    binary = code_binary(response, node.label, event)
    return Factor((binary.values == 0).astype(np.int64), (binary.event, binary.other))
