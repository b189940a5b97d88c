"""Cross-validation of any formula model, holding out players unless told otherwise."""

from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, StratifiedKFold, cross_val_predict

from decisionstats._numerics.arrays import Floats, Ints, Seed
from decisionstats._numerics.threads import map_tasks
from decisionstats.errors import DataError, DecisionStatsError, require_count
from decisionstats.formula import code_binary
from decisionstats.models.base import FittedModel
from decisionstats.models.baseline import BASELINE_COLUMNS, RESPONSE, baseline_covariates
from decisionstats.models.trees.model import TreeModel
from decisionstats.models.validation.results import ClassValidation, MeanValidation
from decisionstats.results import counted

FOLDS = 10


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
    fold, held_out = _assign_folds(model.rows, observed if classes else None, folds or FOLDS, groups, rng)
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
    return ClassValidation(
        *shared, classes, _predict_from_habit(model, fold, observed) if len(classes) == 2 else None
    )


def _predict_fold(model: FittedModel, fold: Ints, held_out: str, number: int) -> Floats:
    tested = fold == number
    try:
        return _predict(model.refit(model.rows[~tested]), model.rows[tested])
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
    # A slight penalty keeps a constant habit or an unseen function harmless.
    logistic = LogisticRegression(C=1e4, solver="newton-cholesky")
    if any(np.ptp(observed[fold != number]) == 0 for number in np.unique(fold)):
        return None
    return cross_val_predict(logistic, covariates, observed, cv=PredefinedSplit(fold), method="predict_proba")


def _outcome(model: FittedModel) -> tuple[tuple[str, ...], Any]:
    """The classes and each row's position among them, or no classes and the numeric response."""
    if isinstance(model, TreeModel):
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
    if isinstance(model, TreeModel):
        return model.predict_proba(rows).to_numpy()
    predicted = model.predict(rows)
    return predicted if model.event is None else np.column_stack([predicted, 1 - predicted])


def _assign_folds(
    rows: pd.DataFrame, labels: Ints | None, folds: int, groups: Any, rng: Seed
) -> tuple[Ints, str]:
    """Each row's fold, from 1, and what is held out in words."""
    shuffled = {"shuffle": True, "random_state": int(np.random.default_rng(rng).integers(2**32))}
    if groups is None:
        if folds > len(rows):
            raise DataError(f"folds={folds} is more than the model's {counted(len(rows), 'row')}; use fewer.")
        can_stratify = labels is not None and np.bincount(labels).min() >= folds
        splits = (StratifiedKFold if can_stratify else KFold)(folds, **shuffled).split(rows, labels)
        held_out = "single rows"
    else:
        codes, name = _group_codes(rows, groups)
        splits = GroupKFold(min(folds, codes.max() + 1), **shuffled).split(rows, groups=codes)
        held_out = f"by {name} ({codes.max() + 1:,} in all)"
    fold = np.empty(len(rows), np.int64)
    for number, (_, tested) in enumerate(splits, 1):
        fold[tested] = number
    return fold, held_out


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
