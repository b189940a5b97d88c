"""Cross-validation of any formula model, holding out players unless told otherwise."""

from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy.special import expit

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.regression.logistic import ridge_logistic
from decisionstats._numerics.threads import map_tasks
from decisionstats.errors import DataError, DecisionStatsError, require_count
from decisionstats.formula import code_binary
from decisionstats.models.base import FittedModel
from decisionstats.models.baseline import BASELINE_COLUMNS, RESPONSE, baseline_covariates
from decisionstats.models.validation.assignment import assign_folds
from decisionstats.models.validation.results import ClassValidation, MeanValidation

FOLDS = 10
# A slight penalty keeps a constant habit or an unseen function harmless.
HABIT_PENALTY = 1e-4


@runtime_checkable
class Classifier(Protocol):
    """A fit, such as a tree, that can have more than two classes."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def labels(self) -> Ints: ...

    def predict_proba(self, newdata: Any = None) -> pd.DataFrame: ...


@runtime_checkable
class SelfValidating(Protocol):
    """A fit, such as a choice model's, that knows how to hold out its own data."""

    def _cross_validate(self, *, folds: int | None, rng: Seed, workers: int | None, executor: Any) -> Any: ...


def cross_validate(
    model: FittedModel | SelfValidating,
    folds: int | None = None,
    groups: Any = "user",
    *,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
) -> Any:
    """Refit a model without each fold in turn, and score its predictions of the rows held out.

    Everything is learnt anew in each fold, transforms such as ``scale`` included.

    Parameters
    ----------
    model
        A result of `tree`, `glm`, `glmer`, `lmer`, `bayes_glmer`, `pareto_model` or `choice_model`.
    folds : int, optional
        By default 10. With fewer groups than this, each group is held out alone.
    groups : str, array-like or None
        What is held out whole: "user", "function", another column of the formula, or one label for each of
        ``model.rows``. None holds out single rows, stratified by class, so that each player's other rows
        remain in training: that says how well the model knows these players, not new ones. A choice
        model always holds out games.
    rng : int or numpy.random.Generator, optional
        Decides the folds.
    workers : int, optional
        Threads to use: by default one a core for a choice model, and otherwise one.
    executor : optional
        A Dask client or `concurrent.futures` executor on which to fit the folds.

    Returns
    -------
    Validation
        For classes, `tidy` gives accuracy, each class's recall, log-loss and AUC beside the majority-class
        baseline, and `confusion` the confusion matrix. For a numeric response it gives RMSE, MAE and R²
        beside the mean. A model of Pareto labels is also set beside the model of `habit` alone. `by_fold`
        and `predictions` give the detail. A choice model's result has `pseudo_r2`.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> table = pd.DataFrame({"user": list("abcd") * 5, "iteration": sorted([1, 2, 3, 4, 5] * 4)})
    >>> table["pareto"] = table["iteration"] <= 2
    >>> dst.cross_validate(dst.tree("pareto ~ iteration", table), rng=0).tidy().round(2)
                  metric  estimate  baseline
    0           accuracy       1.0      0.60
    1      recall_Pareto       1.0      0.00
    2  recall_Not-Pareto       1.0      1.00
    3           log_loss       0.0      0.67
    4                auc       1.0      0.50
    """
    if folds is not None:
        require_count("folds", folds, least=2)
    if isinstance(model, SelfValidating):
        if not (isinstance(groups, str) and groups == "user"):
            raise DataError("A choice model holds out one game of every player at a time; leave groups out.")
        return model._cross_validate(folds=folds, rng=rng, workers=workers, executor=executor)
    if not isinstance(model, FittedModel):
        raise DataError(
            f"cross_validate needs a fitted model, such as a tree or a glm, not a {type(model).__name__}."
        )
    classes, observed = _outcome(model)
    fold, held_out = assign_folds(model.rows, observed if classes else None, folds or FOLDS, groups, rng)
    numbers = range(1, fold.max() + 1)
    predict = partial(_predict_fold, model, fold, held_out)
    parts = map_tasks(
        predict, numbers, workers=workers or 1, executor=executor, description="Cross-validating"
    )
    predicted = np.empty((len(fold), len(classes)) if classes else len(fold))
    for number, part in zip(numbers, parts, strict=True):
        predicted[fold == number] = part
    shared = (model.formula, held_out, model.rows.index, fold, observed, predicted)
    if not classes:
        return MeanValidation(*shared)
    from_habit = _predict_from_habit(model, fold, observed) if len(classes) == 2 else None
    return ClassValidation(*shared, classes, from_habit)


def _predict_fold(model: FittedModel, fold: Ints, held_out: str, number: int) -> Floats:
    tested = fold == number
    try:
        return _predict(model._fit_fold(model.rows[~tested]), model.rows[tested])
    except DecisionStatsError as error:
        raise DataError(
            f"Fold {number} of {fold.max()}, holding out {held_out}, failed: {error}\nWhat is held out "
            "is new to the model. Hold out something else with groups=, or move a factor with held-out "
            "levels into a (1 | factor) term."
        ) from error


def _predict_from_habit(model: FittedModel, fold: Ints, observed: Ints) -> Floats | None:
    """For Pareto labels, the held-out probabilities of a logistic model of the twin's rate alone."""
    rows = model.rows
    is_pareto = model.frame.formula.response.label in ("pareto", RESPONSE)
    rates = rows.reindex(columns=list(BASELINE_COLUMNS)).apply(pd.to_numeric, errors="coerce")
    if not is_pareto or not rates.ge(0).all(axis=None) or not rates.le(1).all(axis=None):
        return None  # there is no habit, or it is a column of the study's own
    covariates = baseline_covariates(rows)
    if getattr(model, "baseline_terms", ()) and "function" in rows:  # a pareto_model's has the functions too
        covariates = np.hstack([covariates, pd.get_dummies(rows["function"], dtype=float)])
    predicted = np.empty(len(fold))
    for number in np.unique(fold):
        tested, is_event = fold == number, observed[fold != number] == 0
        if is_event.all() or not is_event.any():
            return None
        intercept, slopes = ridge_logistic(covariates[~tested], is_event.astype(float), HABIT_PENALTY)
        predicted[tested] = expit(intercept + covariates[tested] @ slopes)
    return np.column_stack([predicted, 1 - predicted])


def _outcome(model: FittedModel) -> tuple[tuple[str, ...], Any]:
    """The classes and each row's position among them, or no classes and the numeric response."""
    if isinstance(model, Classifier):
        classes, labels = model.classes, model.labels
    elif model.event is None:
        return (), model.response
    else:
        other = code_binary(model.frame.response, model.frame.formula.response.label, model.event).other
        classes, labels = (model.event, other), (model.response == 0).astype(np.int64)
    if np.ptp(labels) == 0:
        raise DataError(f"Every row is {classes[labels[0]]}, so there is nothing to predict.")
    return classes, labels


def _predict(model: FittedModel, rows: pd.DataFrame) -> Floats:
    if isinstance(model, Classifier):
        return model.predict_proba(rows).to_numpy()
    predicted = model.predict(rows)
    return predicted if model.event is None else np.column_stack([predicted, 1 - predicted])
