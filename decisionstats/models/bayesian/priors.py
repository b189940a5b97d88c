"""The priors of bayes_glmer: weakly informative by default, each one settable by its name in the summary."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.mixed.gibbs import covariance_roots
from decisionstats.dataset.names import remedy_for_missing
from decisionstats.errors import DataError
from decisionstats.formula.design import INTERCEPT, Group
from decisionstats.models.regression.parameters import Parameters, spread_table
from decisionstats.models.regression.problem import Problem

LKJ_SHAPE = 2.0
RESIDUAL_SD = "sd residual"


def _spread(columns: Floats) -> Floats:
    """Each column's sample SD, or its size if it is constant."""
    sds = columns.std(axis=0, ddof=1 if len(columns) > 1 else 0)
    return np.where(np.ptp(columns, axis=0) > 0, sds, abs(columns[0]))


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def choose_priors(problem: Problem, scale: float, given: Mapping[str, Any] | None) -> pd.DataFrame:
    """A table by `term` of `distribution`, `mean` and `scale`; the scale of an LKJ prior is its shape."""
    if not _is_positive(scale):
        raise DataError(f"prior_scale must be a number above 0, not {scale!r}.")
    if not isinstance(given, Mapping | None):
        raise DataError('priors must be a dict by name, such as {"acr": (0, 1), "sd (Intercept)|user": 1}.')
    centre, is_gaussian = 0.0, problem.family.name == "gaussian"
    if is_gaussian:
        response = problem.y - problem.matrices.offset
        centre = response.mean()
        # Without an intercept, some coefficients have to reach the response's mean too.
        scale *= response.std(ddof=1) if INTERCEPT in problem.names else np.sqrt(np.mean(response**2))
    rows = {
        name: ("normal", centre if name == INTERCEPT else 0.0, one)
        for name, one in zip(problem.names, scale / _spread(problem.matrices.fixed), strict=True)
    }
    for group, effects in zip(problem.design.groups, problem.matrices.effects, strict=True):
        for name, one in zip(spread_table([group])["term"], scale / _spread(effects), strict=False):
            rows[name] = ("half-normal", np.nan, one)
        if len(group.terms) > 1:
            rows[f"cor|{group.name}"] = ("LKJ", np.nan, LKJ_SHAPE)
    if is_gaussian:
        rows[RESIDUAL_SD] = ("half-normal", np.nan, scale)
    for name, value in (given or {}).items():
        if name not in rows:
            raise DataError(f"priors names {name!r}, which the model lacks. ", remedy_for_missing(name, rows))
        distribution, mean, _ = rows[name]
        if distribution == "normal" and isinstance(value, tuple | list) and len(value) == 2:
            mean, value = value
        if not _is_positive(value) or (
            distribution == "normal" and not (isinstance(mean, Real) and np.isfinite(mean))
        ):
            form = "an SD above 0, or (mean, SD)" if distribution == "normal" else "one number above 0"
            raise DataError(f"The {distribution} prior of {name} must be {form}.")
        rows[name] = (distribution, float(mean), float(value))
    return pd.DataFrame.from_dict(
        rows, orient="index", columns=["distribution", "mean", "scale"]
    ).rename_axis("term")


def coefficient_prior(x: Floats, priors: pd.DataFrame) -> tuple[Floats, Floats]:
    """m and R such that the coefficients are m + R·e for standard normal e.

    The intercept's prior is on the linear predictor at the predictors' means.
    """
    own, uncentre = priors.iloc[: x.shape[1]], np.eye(x.shape[1])
    if own.index[0] == INTERCEPT:
        uncentre[0, 1:] = -x[:, 1:].mean(axis=0)
    return uncentre @ own["mean"].to_numpy(), uncentre * own["scale"].to_numpy()


def spread_priors(groups: Sequence[Group], priors: pd.DataFrame) -> tuple[Floats, Floats]:
    """For each of the sampler's θ, the scale of an SD's prior and the shape of a partial correlation's.

    Under LKJ(shape), the partial correlations in column j are independent, with the symmetric beta shape
    `shape + (width − 2 − j) / 2` (Lewandowski, Kurowicka and Joe 2009).
    """
    scales, shapes = [], []
    for group in groups:
        width = len(group.terms)
        columns = np.tril_indices(width, -1)[1]
        scales += [*priors.loc[spread_table([group])["term"][:width], "scale"], *[0.0] * len(columns)]
        shapes += [0.0] * width
        shapes += [priors.loc[f"cor|{group.name}", "scale"] + (width - 2 - column) / 2 for column in columns]
    if RESIDUAL_SD in priors.index:
        scales, shapes = [*scales, priors.loc[RESIDUAL_SD, "scale"]], [*shapes, 0.0]
    return np.array(scales, dtype=float), np.array(shapes, dtype=float)


def draw_from_priors(
    x: Floats, groups: Sequence[Group], priors: pd.DataFrame, draws: int, rng: np.random.Generator
) -> tuple[Parameters, Floats | None]:
    """Independent draws of all parameters, and of the residual SD if there is one."""
    centre, root = coefficient_prior(x, priors)
    scales, shapes = spread_priors(groups, priors)
    sds = scales * abs(rng.standard_normal((draws, len(scales))))
    shapes = np.where(scales > 0, 1, shapes)
    correlations = 2 * rng.beta(shapes, shapes, size=sds.shape) - 1
    theta = np.where(scales > 0, np.sqrt(sds), correlations)
    roots = covariance_roots(theta, [len(group.terms) for group in groups])
    effects = (
        rng.standard_normal((draws, len(group.levels), len(group.terms))) @ lower.mT
        for group, lower in zip(groups, roots, strict=True)
    )
    coefficients = centre + rng.standard_normal((draws, len(centre))) @ root.T
    parameters = Parameters(coefficients, tuple(lower @ lower.mT for lower in roots), tuple(effects))
    return parameters, residual_sds(theta, groups, priors)


def residual_sds(thetas: Floats, groups: Sequence[Group], priors: pd.DataFrame) -> Floats | None:
    """σ in each draw of the sampler's θ, where √σ follows the groups' values; None for a binary response."""
    return thetas[:, len(spread_table(groups))] ** 2 if RESIDUAL_SD in priors.index else None
