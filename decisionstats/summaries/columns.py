"""A summary's response, players and terms, as arrays that broadcast against each other.

Plain columns are coded where they are stored, so a group is looked at once a player and not once a decision.
Building the formula's table of decisions first takes several times as long as the summary itself.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Bools, Floats, Ints
from decisionstats.dataset.codes import factorize_runs, for_each_row
from decisionstats.dataset.frames import as_declared, as_frame, column_names
from decisionstats.dataset.names import require_columns
from decisionstats.dataset.schema import DIMS, observed, with_all_dims
from decisionstats.dataset.task import given_of
from decisionstats.errors import DataError, Keyword
from decisionstats.formula import Factor, Formula, Variables, code_binary, model_frame, parse_formula
from decisionstats.formula.syntax import Node


class Coded(NamedTuple):
    """Each decision's position among `levels`, or −1 if it has none."""

    codes: Ints
    levels: pd.Index


class SummaryColumns(NamedTuple):
    """`usable` marks the decisions that players made and that have every value."""

    name: str
    response: Floats
    users: Coded
    terms: dict[str, Coded]
    usable: Bools


def columns_of(formula: str, data: Any, user: str) -> SummaryColumns:
    """What the formula selects from a dataset or a table."""
    if not isinstance(data, xr.Dataset):
        data = as_frame(data)
    known = column_names(data)
    require_columns([user], known, Keyword("user"))
    parsed = parse_formula(formula, known)
    if parsed.groups:
        raise parsed.groups[0].node.error("summarize already takes each player as one value; drop this term.")
    if parsed.offsets:
        raise parsed.variables[parsed.offsets[0]].error("summarize takes no offset; subtract it with I().")
    nodes = [parsed.response, *_term_nodes(parsed)]
    if all(node.kind == "name" for node in nodes) and len(set(known)) == len(known):
        columns = _stored_columns(parsed, data, user)
        if columns is not None and columns.usable.any():
            return columns
    return _computed_columns(formula, data, user)


def _term_nodes(formula: Formula) -> list[Node]:
    labels = dict.fromkeys(label for term in formula.fixed.terms for label in term)
    return [formula.variables[label] for label in labels]


def _name(node: Node) -> str:
    return node.value if node.kind == "name" else node.label


def _computed_columns(formula: str, data: Any, user: str) -> SummaryColumns:
    frame = model_frame(formula, data, extra=[user])
    name, response = _name(frame.formula.response), frame.response
    if isinstance(response, Factor):
        first = response.levels[0]
        try:
            response = code_binary(response, name).values
        except DataError:
            raise DataError(
                f"{name} holds categories, which have no mean. For the share of one, write "
                f"I({frame.formula.response.label} == {first!r}) ~ …"
            ) from None
    if response.ndim > 1:
        raise frame.formula.response.error("summarize takes one column as its response.")
    terms = {_name(node): _coded(frame.values[node.label], node) for node in _term_nodes(frame.formula)}
    return SummaryColumns(name, response, _users(frame.rows[user]), terms, np.ones(len(response), bool))


def _coded(value: Floats | Factor, node: Node) -> Coded:
    if isinstance(value, Factor):
        return Coded(value.codes, pd.CategoricalIndex(value.levels, value.levels))
    if value.ndim > 1:
        raise node.error("This makes several columns, and summarize takes one a term.")
    codes, levels = pd.factorize(value, sort=True)
    is_whole = (levels == np.rint(levels)).all() and (np.abs(levels) < 2**53).all()
    return Coded(codes, pd.Index(levels.astype(np.int64) if is_whole else levels))


def _stored_columns(formula: Formula, data: Any, user: str) -> SummaryColumns | None:
    """None if a column needs the formula's own care: it is text to be averaged, infinite, or an axis."""
    name, nodes = formula.response.value, _term_nodes(formula)
    names = [name, user, *(node.value for node in nodes)]
    if isinstance(data, xr.Dataset):
        data = with_all_dims(data)
        if not all(one in data.variables and set(data.variables[one].dims) <= set(DIMS) for one in names):
            return None
        stored = {one: _on_dims(data, one) for one in names}
    else:
        stored = {one: data[one] for one in names}
    if stored[name].dtype.kind not in "biuf" or "categories" in stored[name].attrs:
        return None
    response = _as_floats(stored[name])
    if np.isinf(response).any():
        return None
    try:
        terms = {node.value: _stored_term(stored[node.value], node) for node in nodes}
    except DataError:
        return None
    users = _users(stored[user])
    usable = ~np.isnan(response)
    if isinstance(data, xr.Dataset):
        usable = _chosen(data, usable, name)
    for coded in (users, *terms.values()):
        if (coded.codes < 0).any():
            usable = usable & (coded.codes >= 0)
    return SummaryColumns(name, np.broadcast_to(response, usable.shape), users, terms, usable)


def _on_dims(ds: xr.Dataset, name: str) -> xr.Variable:
    variable = ds.variables[name].to_base_variable().compute()
    return xr.Variable(DIMS, variable.set_dims(DIMS).to_numpy(), variable.attrs)


def _as_floats(stored: xr.Variable | pd.Series) -> Floats:
    if isinstance(stored, pd.Series) and not isinstance(stored.dtype, np.dtype):
        return stored.to_numpy(float, na_value=np.nan)
    return np.asarray(stored.to_numpy(), float)


def _runs(stored: xr.Variable | pd.Series) -> tuple[Ints, Ints | None, pd.Index]:
    if isinstance(stored, pd.Series):
        return factorize_runs(stored)
    codes, distinct = pd.factorize(stored.to_numpy().ravel())
    return codes.reshape(stored.shape), None, pd.Index(distinct)


def _narrow(codes: Ints, levels: pd.Index) -> Ints:
    """In the smallest type that holds them, since filling memory is most of a summary's time."""
    return codes.astype(np.min_scalar_type(-1 - len(levels)))


def _users(stored: xr.Variable | pd.Series) -> Coded:
    """The users are in the order in which they occur."""
    codes, lengths, users = _runs(stored)
    return Coded(for_each_row(_narrow(codes, users), lengths), users)


def _stored_term(stored: xr.Variable | pd.Series, node: Node) -> Coded:
    """A column's distinct values, typed and ordered as in any formula."""
    codes, lengths, distinct = _runs(stored)
    if not len(distinct):
        return Coded(for_each_row(codes, lengths), distinct)
    column = pd.Series(
        as_declared(distinct.to_numpy(), stored.attrs) if isinstance(stored, xr.Variable) else distinct
    )
    places, levels = _coded(Variables({"": node}).evaluate(column.to_frame(node.value))[""], node)
    return Coded(for_each_row(_narrow(np.append(places, -1), levels).take(codes), lengths), levels)


def _chosen(ds: xr.Dataset, has_value: Bools, name: str) -> Bools:
    """Those of `has_value` that are neither padding nor given."""
    chosen = np.broadcast_to(has_value, tuple(ds.sizes[dim] for dim in DIMS))
    # A decision with a score is no padding, which spares a pass over the locations.
    if name != "score" and ("score" not in ds or (chosen & np.isnan(_on_dims(ds, "score").data)).any()):
        chosen = chosen & observed(ds).variable.set_dims(DIMS).to_numpy()
    if given := given_of(ds):
        chosen = chosen & (ds["iteration"].to_numpy() > given)
    return chosen
