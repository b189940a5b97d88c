"""The response and the weights of a regression, checked against its family."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Bools, Floats
from decisionstats.errors import DataError
from decisionstats.formula import Factor, ModelFrame, code_binary
from decisionstats.formula.factors import as_factor
from decisionstats.models.families.distributions import Family
from decisionstats.models.families.ordinal import Ordinal

MOST_CATEGORIES = 101


class Response(NamedTuple):
    """A response as numbers. `weights` are R's prior weights: `weights=`, times a binomial row's trials."""

    family: Family
    y: Floats
    trials: Floats
    weights: Floats
    event: str | None = None


def weight_columns(weights: object) -> list[str]:
    """The column of weights in a list, for `model_frame`'s `extra`."""
    if weights is not None and not isinstance(weights, str):
        raise DataError('weights= takes the name of a column, as in weights="trials"; add them to the data.')
    return [] if weights is None else [weights]


def code_response(frame: ModelFrame, family: Family, event: object, column: str | None) -> Response:
    """The response of the frame's formula, with the weights in `column`."""
    value, name, ones = frame.response, frame.formula.response.label, np.ones(len(frame.rows))
    weights = ones if column is None else _weights(frame, column)
    is_counts = not isinstance(value, Factor) and value.ndim > 1
    if event is not None and (family.name != "binomial" or is_counts):
        raise DataError("event= is for a response with two values in the binomial family; leave it out.")
    if is_counts:
        counts = np.asarray(value)
        if family.name != "binomial" or counts.shape[1] != 2:
            raise DataError(
                f"{name} has several columns; only cbind(events, others) in the binomial family may."
            )
        trials = counts.sum(axis=1)
        is_bad = ((counts < 0) | (counts % 1 != 0)).any(axis=1) | (trials == 0)
        _refuse(frame, is_bad, "two counts, not both 0", "Leave such rows out.")
        return Response(family, counts[:, 0] / trials, trials, weights * trials)
    if family.name == "binomial":
        return _binomial(frame, family, event, weights, column)
    if family.name == "ordinal":
        return _ordinal(frame, family, weights)
    if isinstance(value, Factor):
        raise DataError(
            f'{name} is categorical, and family="{family.name}" needs numbers. For two values use '
            '"binomial", and for ordered ones "ordinal".'
        )
    if family.name in ("poisson", "negative_binomial"):
        is_bad = (value < 0) | (value % 1 != 0)
        _refuse(frame, is_bad, f"a count for the {family.name} family", 'Use family="gaussian".')
    if family.name == "gamma":
        _refuse(frame, value <= 0, "above 0 for the gamma family", 'Use family="gaussian".')
    return Response(family, value, ones, weights)


def _refuse(frame: ModelFrame, is_bad: Bools, need: str, remedy: str) -> None:
    if is_bad.any():
        place = int(is_bad.argmax())
        raise DataError(
            f"{frame.formula.response.label} must be {need}, but is {np.asarray(frame.response)[place]} "
            f"in row {frame.rows.index[place]}. {remedy}"
        )


def _weights(frame: ModelFrame, column: str) -> Floats:
    given = frame.rows[column]
    if not pd.api.types.is_numeric_dtype(given):
        raise DataError(f"The weights in {column} must be numbers; convert them with pd.to_numeric.")
    weights = given.to_numpy(float, copy=True)
    is_bad = ~(np.isfinite(weights) & (weights > 0))
    if is_bad.any():
        place = int(is_bad.argmax())
        raise DataError(
            f"The weights in {column} must be finite and above 0, but row {given.index[place]} has "
            f"{weights[place]:g}. Leave such rows out."
        )
    return weights


def _binomial(
    frame: ModelFrame, family: Family, event: object, weights: Floats, column: str | None
) -> Response:
    value = frame.response
    if event is None and not isinstance(value, Factor):
        is_share = (value != 0) & (value != 1)
        if column is not None and is_share.any():
            _refuse(frame, (value < 0) | (value > 1), "a proportion from 0 to 1", "Divide by the trials.")
            # A proportion may have been rounded to two decimals.
            is_bad = (weights % 1 != 0) | (abs(value - np.round(value * weights) / weights) > 0.00501)
            remedy = 'Give the numbers of trials as weights=, or use family="gaussian".'
            _refuse(frame, is_bad, f"a whole number of events out of {column}", remedy)
            return Response(family, value, weights, weights)
        remedy = (
            'For a measure, a count or a rating, give family="gaussian", "gamma", "poisson" or "ordinal". '
            "For a proportion, give its number of trials as weights=. For two other codes, give event=."
        )
        _refuse(frame, is_share, "0 or 1 for the binomial family", remedy)
    binary = code_binary(value, frame.formula.response.label, event)
    return Response(family, binary.values, np.ones(len(weights)), weights, binary.event)


def _ordinal(frame: ModelFrame, family: Family, weights: Floats) -> Response:
    value, name = frame.response, frame.formula.response.label
    if not frame.formula.fixed.intercept:
        raise frame.formula.right.error("An ordinal model's thresholds need the intercept; keep it.")
    factor = as_factor(value)
    used, codes = np.unique(factor.codes, return_inverse=True)
    levels = tuple(factor.levels[code] for code in used)
    if not 3 <= len(levels) <= MOST_CATEGORIES:
        raise DataError(
            f'family="ordinal" takes 3 to {MOST_CATEGORIES} categories, and {name} has {len(levels):,}. '
            'For two use "binomial", and for a measure "gaussian".'
        )
    if isinstance(value, Factor):
        _require_order(frame, levels)
        scores = np.arange(1.0, len(levels) + 1)
    else:
        scores = np.empty(len(levels))
        scores[codes] = value
    ordinal, y = Ordinal(family.name, family.link, levels, tuple(scores.tolist())), scores[codes]
    cuts = ordinal.observed_cuts(y, weights)
    return Response(replace(ordinal, thresholds=tuple(cuts - cuts.mean())), y, np.ones(len(y)), weights)


def _require_order(frame: ModelFrame, levels: tuple[str, ...]) -> None:
    """Refuse a column of text whose only order is the alphabet's."""
    response = frame.formula.response
    column = next(iter(response.columns()), None)
    if column != response.label.strip("`"):
        return  # a call such as factor(x, levels = …) states the order
    dtype = frame.rows[column].dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.ordered or not dtype.categories.is_monotonic_increasing:
            return
        if pd.api.types.is_numeric_dtype(dtype.categories):
            return
    raise DataError(
        f"The order of {response.label}'s categories ({', '.join(levels[:6])}) is not known. Write "
        f'factor({response.label}, levels = c("lowest", …, "highest")), or make it an ordered Categorical.'
    )
