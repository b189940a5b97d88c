"""Held-out predictions and their scores, beside those of a model that knows nothing."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.results import Result, Summary, counted, format_table, result

LEAST_PROBABILITY = np.finfo(float).eps  # in the log-loss, as in scikit-learn
# Probabilities that agree this far are tied: two cells with the same share differ by a fit's rounding.
TIED_DECIMALS = 9


@result
class Validation(Result):
    """The prediction of each row by a model that was fitted without it."""

    formula: str
    held_out: str
    index: pd.Index
    fold: Ints
    observed: np.ndarray
    predicted: Floats

    def tidy(self) -> pd.DataFrame:
        """Each `metric` over all held-out rows: the model's `estimate` and the `baseline`'s."""
        ours, baseline = self._scores(self.predicted), self._scores(self._baseline())
        return pd.DataFrame({"metric": list(ours), "estimate": ours.values(), "baseline": baseline.values()})

    def by_fold(self) -> pd.DataFrame:
        """Each fold's number of rows, with the accuracy or RMSE of the model and of the baseline."""
        baseline = self._baseline()
        folds = []
        for number in range(1, self.fold.max() + 1):
            rows = self.fold == number
            (metric, ours), (_, theirs) = (self._headline(rows, one) for one in (self.predicted, baseline))
            folds.append({"fold": number, "n": int(rows.sum()), metric: ours, "baseline": theirs})
        return pd.DataFrame(folds)

    def _heading(self) -> str:
        return (
            f"Cross-validation: {self.formula}\n"
            f"{counted(len(self.fold), 'row')} in {self.fold.max()} folds, holding out {self.held_out}"
        )

    @abstractmethod
    def predictions(self) -> pd.DataFrame:
        """Each row's `fold`, `observed` value and held-out `prediction`, under the data's index."""

    @abstractmethod
    def _baseline(self) -> Floats: ...

    @abstractmethod
    def _scores(self, predicted: Floats) -> dict[str, float]: ...

    @abstractmethod
    def _headline(self, rows: np.ndarray, predicted: Floats) -> tuple[str, float]: ...


@result
class ClassValidation(Validation):
    """Cross-validation of a classifier. The baseline gives every row the overall class shares."""

    classes: tuple[str, ...]
    from_habit: Floats | None = None

    def tidy(self) -> pd.DataFrame:
        """Each `metric`: the `estimate`, the `baseline`'s, and for Pareto labels that of `habit` alone."""
        table = super().tidy()
        if self.from_habit is not None:
            table["habit"] = list(self._scores(self.from_habit).values())
        return table

    @property
    def accuracy(self) -> float:
        """The share of held-out rows whose likeliest class was the right one."""
        return float(np.mean(_likeliest(self.predicted) == self.observed))

    def confusion(self) -> pd.DataFrame:
        """The number of rows of each observed class (down) that got each prediction (across)."""
        counts = np.zeros((len(self.classes), len(self.classes)), np.int64)
        np.add.at(counts, (self.observed, _likeliest(self.predicted)), 1)
        return pd.DataFrame(
            counts,
            index=pd.Index(self.classes, name="observed"),
            columns=pd.Index(self.classes, name="predicted"),
        )

    def predictions(self) -> pd.DataFrame:
        """Each row's `fold`, `observed` class, held-out `prediction`, and probability of each class."""
        columns = {
            "fold": self.fold,
            "observed": pd.Categorical.from_codes(self.observed, self.classes),
            "prediction": pd.Categorical.from_codes(_likeliest(self.predicted), self.classes),
        }
        shares = {f"probability_{name}": self.predicted[:, at] for at, name in enumerate(self.classes)}
        return pd.DataFrame(columns | shares, index=self.index)

    def summary(self) -> Summary:
        """The scores and the confusion matrix."""
        majority = self.classes[np.bincount(self.observed).argmax()]
        text = f"{self._heading()}\nBaseline: always {majority}\n"
        if self.from_habit is not None:
            text += "habit: a model of the score-blind twin's rate alone, which is the one to beat\n"
        text += f"\n{format_table(self.tidy())}\n\n{self.confusion()}"
        if impossible := int((self.predicted[np.arange(len(self.fold)), self.observed] == 0).sum()):
            text += (
                f"\n\nThe observed class had probability 0 in {counted(impossible, 'row')}. Log-loss counts "
                "each as 36, not as infinity."
            )
        return Summary(text)

    def plot(self, ax: Any = None) -> Any:
        """Each fold's accuracy beside the baseline's, and the confusion matrix."""
        from decisionstats.plots.validation import plot_class_validation

        return plot_class_validation(self.by_fold(), self.confusion(), self.held_out, ax)

    def _baseline(self) -> Floats:
        return np.broadcast_to(np.bincount(self.observed) / len(self.fold), self.predicted.shape)

    def _scores(self, predicted: Floats) -> dict[str, float]:
        is_right = _likeliest(predicted) == self.observed
        of_observed = predicted[np.arange(len(predicted)), self.observed]
        return {
            "accuracy": is_right.mean(),
            **{
                f"recall_{name}": is_right[self.observed == at].mean() for at, name in enumerate(self.classes)
            },
            "log_loss": np.log(1 / np.maximum(of_observed, LEAST_PROBABILITY)).mean(),
            "auc": self._auc(predicted),
        }

    def _auc(self, predicted: Floats) -> float:
        """Each class against the rest, averaged within the folds that have several classes.

        Pairs across folds come from different fits: pooled, even a model without predictors misses 0.5.
        """
        areas = []
        for number in np.unique(self.fold):
            observed, own = self.observed[self.fold == number], predicted[self.fold == number]
            if np.ptp(observed) > 0:
                areas.append(
                    np.mean([_area_under_roc(observed == at, own[:, at]) for at in np.unique(observed)])
                )
        return float(np.mean(areas)) if areas else np.nan

    def _headline(self, rows: np.ndarray, predicted: Floats) -> tuple[str, float]:
        return "accuracy", np.mean(_likeliest(predicted[rows]) == self.observed[rows])


def _likeliest(predicted: Floats) -> Ints:
    """Each row's likeliest class; in a tie, the earlier one."""
    return predicted.round(TIED_DECIMALS).argmax(axis=1)


def _area_under_roc(is_member: Bools, scores: Floats) -> float:
    """The share of pairs of a member and another row in which the member scores higher; a tie is a half."""
    scores = scores.round(TIED_DECIMALS)
    others, members = np.sort(scores[~is_member]), scores[is_member]
    below, not_above = np.searchsorted(others, members, "left"), np.searchsorted(others, members, "right")
    return float(np.mean(below + not_above) / (2 * len(others)))


@result
class MeanValidation(Validation):
    """Cross-validation of a model of a numeric response. The baseline gives every row the overall mean."""

    def predictions(self) -> pd.DataFrame:
        """Each row's `fold`, `observed` value and held-out `prediction`, under the data's index."""
        columns = {"fold": self.fold, "observed": self.observed, "prediction": self.predicted}
        return pd.DataFrame(columns, index=self.index)

    def summary(self) -> Summary:
        """The scores."""
        return Summary(f"{self._heading()}\nBaseline: always the mean\n\n{format_table(self.tidy())}")

    def plot(self, ax: Any = None) -> Any:
        """Each fold's RMSE beside the baseline's."""
        from decisionstats.plots.validation import plot_folds

        return plot_folds(self.by_fold(), self.held_out, ax)

    def _baseline(self) -> Floats:
        return np.full(len(self.fold), self.observed.mean())

    def _scores(self, predicted: Floats) -> dict[str, float]:
        errors, variance = predicted - self.observed, self.observed.var()
        return {
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": np.mean(abs(errors)),
            "r_squared": 1 - np.mean(errors**2) / variance if variance > 0 else np.nan,
        }

    def _headline(self, rows: np.ndarray, predicted: Floats) -> tuple[str, float]:
        return "rmse", np.sqrt(np.mean((predicted[rows] - self.observed[rows]) ** 2))
