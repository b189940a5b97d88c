"""A Bayesian fit's draws as the labelled trees that ArviZ reads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from scipy.special import expit

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.schema import DIMS, spare_name
from decisionstats.errors import DataError
from decisionstats.models.regression.parameters import Parameters, spread_table, spreads

if TYPE_CHECKING:
    from decisionstats.models.bayesian.posterior import BayesianFit

MAX_POINTWISE = 1_000_000_000
_CELLS_AT_ONCE = 100_000
_OWN_NAMES = ("chain", "draw", "sample", "row", "term", "coefficient", "sd", "sd_term", "cor", "cor_term")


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


def _parameter_dataset(fit: "BayesianFit", parameters: Parameters, chains: int) -> xr.Dataset:
    variables: dict[str, Any] = {"coefficient": (("term",), parameters.coefficients)}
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
    return _dataset(variables, coords, chains)


def _response_name(fit: "BayesianFit") -> str:
    return _free(fit.frame.formula.response.label, _OWN_NAMES + DIMS)


def _row_coords(fit: "BayesianFit") -> dict[str, Any]:
    labels = {name: ("row", fit.rows[name].to_numpy()) for name in DIMS if name in fit.rows}
    return {"row": np.arange(len(fit.rows))} | labels


def _observed(fit: "BayesianFit") -> xr.Dataset:
    return xr.Dataset({_response_name(fit): ("row", fit.response.astype(np.int8))}, _row_coords(fit))


def _pointwise(
    fit: "BayesianFit", parameters: Parameters, chains: int, compute: Callable[[Floats], Any], dtype: type
) -> xr.Dataset:
    """`compute` of η for each draw and row, a few draws at a time so that only the result is large."""
    shape = (len(parameters.coefficients), len(fit.rows))
    check_room(*shape)
    matrices = fit._matrices(fit.rows)
    values: np.ndarray = np.empty(shape, dtype)
    length = max(1, _CELLS_AT_ONCE // shape[1])
    for first in range(0, shape[0], length):
        part = slice(first, first + length)
        values[part] = compute(parameters.take(part).predictor(matrices))
    return _dataset({_response_name(fit): (("row",), values)}, _row_coords(fit), chains)


def _simulated(
    fit: "BayesianFit", parameters: Parameters, chains: int, rng: np.random.Generator
) -> xr.Dataset:
    return _pointwise(fit, parameters, chains, lambda eta: rng.random(eta.shape) < expit(eta), np.int8)


def posterior_tree(fit: "BayesianFit") -> xr.DataTree:
    """The log-likelihood is by far the largest part, so it is kept in single precision."""
    signs = (2 * fit.response - 1).astype(np.float32)

    def log_likelihood(eta: Floats) -> Any:
        margin = eta.astype(np.float32) * signs
        return np.minimum(margin, 0) - np.log1p(np.exp(-abs(margin)))

    groups = {
        "posterior": _parameter_dataset(fit, fit.parameters, fit.chains),
        "log_likelihood": _pointwise(fit, fit.parameters, fit.chains, log_likelihood, np.float32),
        "observed_data": _observed(fit),
    }
    return xr.DataTree.from_dict(groups)


def with_posterior_predictive(fit: "BayesianFit", rng: np.random.Generator) -> xr.DataTree:
    """A copy of the fit's tree that shares its arrays."""
    simulated = _simulated(fit, fit.parameters, fit.chains, rng)
    return fit.posterior.assign(posterior_predictive=xr.DataTree(simulated))


def prior_tree(fit: "BayesianFit", parameters: Parameters, rng: np.random.Generator) -> xr.DataTree:
    """Draws from the priors, as one chain."""
    groups = {
        "prior": _parameter_dataset(fit, parameters, 1),
        "prior_predictive": _simulated(fit, parameters, 1, rng),
        "observed_data": _observed(fit),
    }
    return xr.DataTree.from_dict(groups)
