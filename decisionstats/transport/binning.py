"""Histograms of functions over players, or of players over functions."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.transport.bins import bin_positions
from decisionstats.dataset.frames import column_names
from decisionstats.dataset.names import as_names, require_columns
from decisionstats.dataset.schema import spare_name
from decisionstats.errors import DataError, require_count
from decisionstats.formula import as_factor, chosen_rows, code_binary, complete_rows
from decisionstats.formula.factors import crossed
from decisionstats.models.baseline import RESPONSE, has_baseline
from decisionstats.transport.counts import (
    TABLE_COLUMNS,
    as_histograms,
    centers_of,
    checked_items,
    rising_numbers,
)
from decisionstats.transport.results import Histograms, Sources, UnitMeans

MAX_CELLS = 50_000_000
EXCESS = "excess"
EXCESS_BIN = 0.1
COUNTED_AS: dict[tuple[str, ...], str] = {("user",): "players", ("function",): "functions"}
# A variable that stays under this is no share, whatever its sign: it has a small unit.
LEAST_SHARE = 1e-6


def histograms(
    data: Any,
    variable: str | None = None,
    *,
    of: str | Sequence[str] = "function",
    over: str | Sequence[str] | None = None,
    bins: Any = None,
) -> Histograms:
    """Bin each player's mean of a variable, for each function; or the other way round.

    Parameters
    ----------
    data : xarray.Dataset, pandas.DataFrame or counts
        Decisions. Without `variable`, your own counts with one row a histogram: an array, a dict of
        rows, a DataFrame or a DataArray.
    variable : str, optional
        A numeric or yes/no column, such as ``"pareto"``; or ``"excess"``, which is `pareto_cell` less
        `habit`. Missing values and given decisions are left out.
    of : str or list of str
        One histogram is made for each level of this column, or each combination of several.
    over : str or list of str, optional
        What is counted: the variable is averaged within each level first. The default is ``"user"``,
        or ``"function"`` when ``of="user"``. ``["user", "iteration"]`` counts single decisions.
    bins : int or array_like, optional
        The edges, or a number of equal bins (ten by default). These span 0 to 1 for a variable that
        lies within that range, and the range of the means otherwise. The excess has bins of 0.1 by
        default, one of them centred on 0. For your own counts: the edges or the centres, by default
        the column labels, or 0, 1, 2, …

    Returns
    -------
    Histograms
        `counts` is the labelled array, and ``plot()`` draws a panel for each histogram.

    Examples
    --------
    >>> import pandas as pd
    >>> import decisionstats as dst
    >>> clicks = pd.DataFrame({"user": list("aabbcc"), "function": "levy", "pareto": [1, 1, 0, 1, 1, 1]})
    >>> dst.histograms(clicks, "pareto", bins=4).counts.sel(function="levy").values
    array([0, 0, 1, 2])
    >>> dst.histograms({"easy": [6, 1, 1], "hard": [1, 2, 5]}, bins=[0, 10, 20, 30]).centers
    array([ 5., 15., 25.])
    """
    if variable is None:
        return as_histograms(data, bins)
    known, of = column_names(data), as_names(of)
    if over is None:
        over = next((name for name in ("user", "function") if name not in of), "iteration")
    over = as_names(over)
    named = [*of, *over, variable]
    if not of or not over or len(set(named)) < len(named):
        raise DataError(f"variable, of and over must name different columns, not {named}.")
    is_excess = variable == EXCESS and EXCESS not in known
    if is_excess and not has_baseline(known, "The excess"):
        require_columns([RESPONSE, "habit"], known, "The excess")
    needed = [*of, *over, *([RESPONSE, "habit"] if is_excess else [variable])]
    require_columns(needed, known, "histograms")
    unit = _independent_unit(of, over, known)
    table = chosen_rows(data, [*needed, *as_names(unit)])
    table = complete_rows(table, of)[0]
    rows, complete = complete_rows(table, needed)
    if rows.empty:
        raise DataError(f"No row has all of {', '.join(needed)}, so there is nothing to count.")
    if is_excess:
        values = _numbers(rows[RESPONSE], RESPONSE) - _numbers(rows["habit"], "habit")
    else:
        values = _numbers(rows[variable], variable)
    item_codes, items = _items(table, of)

    row_items = item_codes[complete]
    if {"user", "iteration"} <= set(over):
        firsts, means = np.arange(len(rows)), values
    else:
        firsts, means = _means(values, [row_items, *(pd.factorize(rows[name])[0] for name in over)])
    if bins is None:
        bins = _excess_edges(means) if is_excess else 10
    is_share = values.min() >= 0 and values.max() <= 1 and not 0 < values.max() < LEAST_SHARE
    edges = _edges(bins, is_share and not is_excess, means, len(items))
    positions = bin_positions(means, edges)
    if (outside := np.flatnonzero(positions < 0)).size:
        place = ", ".join(f"{name} {rows[name].iloc[firsts[outside[0]]]}" for name in (*of, *over))
        raise DataError(
            f"The mean {variable} of {place} is {means[outside[0]]:.6g}, outside the bins from "
            f"{edges[0]:.6g} to {edges[-1]:.6g}. Widen them to cover {means.min():.6g} to {means.max():.6g}."
        )
    shape = (len(items), len(edges) - 1)
    cells = row_items[firsts] * shape[1] + positions
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    levels = {}
    if len(of) > 1:
        examples = table.iloc[np.unique(item_codes, return_index=True)[1]]
        levels = {spare_name(name, TABLE_COLUMNS): examples[name].to_numpy() for name in of}
    quantity = "excess Pareto share" if is_excess else f"mean {variable}"
    resampled = "user" if "user" in over else over[0]
    return Histograms(
        values=counts,
        items=checked_items(counts, items),
        centers=centers_of(edges),
        edges=edges,
        quantity="Pareto share" if variable == "pareto" else quantity,
        counted_as=COUNTED_AS.get(tuple(over), "count"),
        sources=Sources(resampled, pd.factorize(rows[resampled].iloc[firsts], sort=True)[0], cells),
        unit_means=_unit_means(values, row_items, rows[unit]) if unit else None,
        levels=levels,
    )


def _independent_unit(of: list[str], over: list[str], known: list[str]) -> str | None:
    """The column whose levels are separate evidence on whether the histograms differ. Clicks are not."""
    usable = [name for name in ("user", *over, "function") if name in known and name not in of]
    if "user" in of and "function" in usable:
        return "function"
    return next((name for name in usable if name != "iteration"), None)


def _items(table: pd.DataFrame, of: list[str]) -> tuple[Ints, pd.Index]:
    """Each row's histogram, and their labels in order of appearance; of several columns, like "a:levy"."""
    labels = table[of[0]] if len(of) == 1 else crossed([as_factor(table[name]) for name in of]).to_pandas()
    codes, distinct = pd.factorize(labels)
    return codes, pd.Index(np.asarray(distinct), name=":".join(of))


def _means(values: Floats, keys: list[Ints]) -> tuple[Ints, Floats]:
    """A row of each combination of `keys`, and the mean of the values there."""
    codes = keys[0]
    for key in keys[1:]:
        codes = pd.factorize(codes * (key.max() + 1) + key)[0]
    rows = np.empty(codes.max() + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows, pd.Series(values).groupby(codes).mean().to_numpy()


def _unit_means(values: Floats, items: Ints, column: pd.Series) -> UnitMeans | None:
    units = pd.factorize(column, sort=True)[0]
    if not (named := units >= 0).any():
        return None
    items, units = items[named], units[named]
    rows, means = _means(values[named], [items, units])
    return UnitMeans(str(column.name), items[rows], units[rows], means)


def _excess_edges(means: Floats) -> Floats:
    """Bins centred on multiples of their width, as far on either side of 0 as the means reach."""
    reach = max(1, int(np.abs(means).max() / EXCESS_BIN + 0.5))
    return ((np.arange(-reach, reach + 2) - 0.5) * EXCESS_BIN).round(12)


def _numbers(column: pd.Series, name: str) -> Floats:
    if not pd.api.types.is_numeric_dtype(column):
        try:
            return code_binary(column, name).values
        except DataError:
            raise DataError(
                f"{name} holds values such as {column.iloc[0]!r}; histograms needs numbers, booleans or "
                '"Pareto"/"Not-Pareto". Convert the column first.'
            ) from None
    if np.isinf(numbers := column.to_numpy(float)).any():
        raise DataError(f"{name} has infinite values, which no bin holds; set them to NaN to leave them out.")
    return numbers


def _edges(bins: Any, is_share: bool, means: Floats, item_count: int) -> Floats:
    is_number = isinstance(bins, Integral)
    count = bins if is_number else len(rising_numbers(bins)) - 1
    require_count("The number of bins", count)
    if count * item_count > MAX_CELLS:
        raise DataError(
            f"{item_count:,} histograms of {count:,} bins exceed {MAX_CELLS:,} counts; use fewer."
        )
    if not is_number:
        return rising_numbers(bins)
    low, high = (0.0, 1.0) if is_share else (means.min(), means.max())
    if np.isclose(low, high, rtol=1e-12, atol=0):
        low, high = low - max(0.5, abs(low) / 100), high + max(0.5, abs(low) / 100)
    return np.append(low + (high - low) * (np.arange(count) / count), high)
