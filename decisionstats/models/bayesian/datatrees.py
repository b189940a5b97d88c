"""A Bayesian fit's draws as the labelled trees that ArviZ reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.schema import DIMS, spare_name
from decisionstats.errors import DataError
from decisionstats.models.regression.fitted import Regression
from decisionstats.models.regression.parameters import Parameters, spread_table, spreads

MAX_POINTWISE = 1_000_000_000
_CELLS_AT_ONCE = 100_000
_OWN_NAMES = (
    "chain",
    "draw",
    "sample",
    "row",
    "term",
    "coefficient",
    "sd",
    "sd_term",
    "cor",
    "cor_term",
    "sigma",
)


class Draws(NamedTuple):
    """Draws of every parameter, one chain after another."""

    parameters: Parameters
    residual_sds: Floats | None  # None for a binary response
    chains: int


def check_room(draws: int, rows: int) -> None:
    """Refuse a table by draw and row that is too large to hold."""
    if draws * rows > MAX_POINTWISE:
        raise DataError(
            f"{draws:,} draws of {rows:,} rows pass the limit of {MAX_POINTWISE:,} values. "
            "Use fewer draws; the summary and the predictions do not need this table."
        )


def _free(name: str, taken: tuple[str, ...] = _OWN_NAMES) -> str:
    """A slash would start a path in a tree."""
    return spare_name(name.replace("/", "÷"), taken)


def _dataset(variables: dict[str, Any], coords: dict[str, Any], chains: int) -> xr.Dataset:
    """Split the first axis of each (dims, values) into chain and draw."""
    split = {
        name: (("chain", "draw", *dims), values.reshape(chains, -1, *values.shape[1:]))
        for name, (dims, values) in variables.items()
    }
    dataset = xr.Dataset(split, coords, {"inference_library": "decisionstats"})
    return dataset.assign_coords(chain=np.arange(chains), draw=np.arange(dataset.sizes["draw"]))


def _parameter_dataset(fit: Regression, draws: Draws) -> xr.Dataset:
    parameters = draws.parameters
    variables: dict[str, Any] = {"coefficient": (("term",), parameters.coefficients)}
    if draws.residual_sds is not None:
        variables["sigma"] = ((), draws.residual_sds)
    coords = {"term": fit.terms}
    table, values = spread_table(fit.design.groups), spreads(parameters)
    for kind, rows in table.groupby("kind", sort=False):
        variables[kind] = ((f"{kind}_term",), values[:, rows.index])
        coords[f"{kind}_term"] = rows["term"].str.removeprefix(f"{kind} ").tolist()
    for group, effects in zip(fit.design.groups, parameters.effects, strict=True):
        dim = _free(group.name)
        coords[dim] = list(group.levels)
        for place, term in enumerate(group.terms):
            variables[_free(f"{term}|{group.name}")] = ((dim,), effects[:, :, place])
    return _dataset(variables, coords, draws.chains)


def _response_name(fit: Regression) -> str:
    return _free(fit.frame.formula.response.label, _OWN_NAMES + DIMS)


def _row_coords(fit: Regression) -> dict[str, Any]:
    labels = {name: ("row", fit.rows[name].to_numpy()) for name in DIMS if name in fit.rows}
    return {"row": np.arange(len(fit.rows))} | labels


def _response_type(fit: Regression) -> type:
    return np.float64 if fit.event is None else np.int8


def _observed(fit: Regression) -> xr.Dataset:
    return xr.Dataset(
        {_response_name(fit): ("row", fit.response.astype(_response_type(fit)))}, _row_coords(fit)
    )


def _pointwise(
    fit: Regression, draws: Draws, compute: Callable[[Floats, Floats | None], Any], dtype: type
) -> xr.Dataset:
    """`compute` of η and σ for each draw and row, a few draws at a time so that only the result is large."""
    shape = (len(draws.parameters.coefficients), len(fit.rows))
    check_room(*shape)
    matrices = fit._own_matrices()
    values: np.ndarray = np.empty(shape, dtype)
    length = max(1, _CELLS_AT_ONCE // shape[1])
    for first in range(0, shape[0], length):
        part = slice(first, first + length)
        sigma = None if draws.residual_sds is None else draws.residual_sds[part, None]
        values[part] = compute(draws.parameters.take(part).predictor(matrices), sigma)
    return _dataset({_response_name(fit): (("row",), values)}, _row_coords(fit), draws.chains)


def simulated_responses(fit: Regression, draws: Draws, rng: np.random.Generator) -> xr.Dataset:
    """A response to the fitted rows for each draw."""

    def simulate(eta: Floats, sigma: Floats | None) -> Any:
        return rng.random(eta.shape) < expit(eta) if sigma is None else rng.normal(eta, sigma)

    return _pointwise(fit, draws, simulate, _response_type(fit))


def posterior_tree(fit: Regression, draws: Draws) -> xr.DataTree:
    """The log-likelihood is by far the largest part, so it is kept in single precision."""
    signs = np.where(fit.response == 1, 1, -1).astype(np.float32)

    def log_likelihood(eta: Floats, sigma: Floats | None) -> Any:
        if sigma is not None:
            return -(((fit.response - eta) / sigma) ** 2 + np.log(2 * np.pi * sigma**2)) / 2
        margin = eta.astype(np.float32) * signs
        return np.minimum(margin, 0) - np.log1p(np.exp(-abs(margin)))

    groups = {
        "posterior": _parameter_dataset(fit, draws),
        "log_likelihood": _pointwise(fit, draws, log_likelihood, np.float32),
        "observed_data": _observed(fit),
    }
    return xr.DataTree.from_dict(groups)


def prior_tree(fit: Regression, draws: Draws, rng: np.random.Generator) -> xr.DataTree:
    """Draws from the priors, and the responses that they give."""
    groups = {
        "prior": _parameter_dataset(fit, draws),
        "prior_predictive": simulated_responses(fit, draws, rng),
        "observed_data": _observed(fit),
    }
    return xr.DataTree.from_dict(groups)
