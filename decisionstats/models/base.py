"""What every fitted formula model offers, so that it can be cross-validated or play a game."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.frames import as_frame
from decisionstats.formula import ModelFrame, complete_rows
from decisionstats.results import Result, counted, result


@result
class FittedModel(Result):
    """A model fitted to the rows that a formula selects.

    Attributes
    ----------
    response : ndarray
        The response of each row; for a binary one, 1 for the event and 0 otherwise.
    event : str or None
        The name of the event, or None if the response is not binary.
    """

    frame: ModelFrame
    response: Floats
    event: str | None
    fitter: Callable[[Any], Any]  # the public function, with everything but the data filled in

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self.frame.formula.text

    @property
    def rows(self) -> pd.DataFrame:
        """The rows that were fitted: the formula's columns, and user, function and iteration."""
        return self.frame.rows

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns that `predict` reads."""
        return self.frame.formula.predictors

    def refit(self, data: Any) -> Self:
        """The same formula and settings on other data, with transforms such as `scale` learnt anew."""
        return self.fitter(data)

    def _fit_fold(self, rows: pd.DataFrame) -> Self:
        """The model that `cross_validate` scores, fitted to some of the rows."""
        return self.refit(rows)

    @abstractmethod
    def predict(self, newdata: Any = None) -> Floats:
        """The event's probability, or the mean response, for each row; NaN where a predictor is missing."""

    def _on_complete_rows(
        self, newdata: Any, compute: Callable[[pd.DataFrame], Floats], columns: Sequence[str] | None = None
    ) -> Floats:
        """`compute` on the rows that have all predictors (or all `columns`), and NaN for the others."""
        table = self.rows if newdata is None else as_frame(newdata)
        rows, complete = complete_rows(table, self.predictors if columns is None else columns)
        predicted = np.full(len(table), np.nan)
        if len(rows):
            predicted[complete] = compute(rows)
        return predicted

    def _shares_on_complete_rows(
        self,
        newdata: Any,
        compute: Callable[[pd.DataFrame], Floats],
        columns: Sequence[str],
        classes: Sequence[str],
    ) -> pd.DataFrame:
        """The same for a probability of each class, under the rows' index."""
        table = self.rows if newdata is None else as_frame(newdata)
        rows, complete = complete_rows(table, columns)
        shares = np.full((len(table), len(classes)), np.nan)
        if len(rows):
            shares[complete] = compute(rows)
        return pd.DataFrame(shares, index=table.index, columns=list(classes))

    def _describe_rows(self) -> str:
        """Such as "6,624 rows; 1 row dropped for missing values"."""
        rows, dropped = counted(len(self.rows), "row"), self.frame.n_dropped
        return f"{rows}; {counted(dropped, 'row')} dropped for missing values" if dropped else rows
