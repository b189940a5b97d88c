"""The columns of a sum of terms, with R's coding, names and order."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError
from decisionstats.formula.contrasts import MAX_POLY_LEVELS, Contrast
from decisionstats.formula.factors import Factor
from decisionstats.formula.terms import Terms
from decisionstats.formula.variables import Value, Variables

INTERCEPT = "(Intercept)"


class Coding(NamedTuple):
    """How one variable enters one term."""

    label: str
    suffixes: tuple[str, ...]
    levels: tuple[str, ...] | None = None  # None for numbers
    contrast: Contrast | None = None  # None gives every level a column

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.suffixes)

    def block(self, value: Value, out: Floats | None = None) -> Floats:
        """The variable's own columns, by (column, row)."""
        if not isinstance(value, Factor):
            return np.positive(value.reshape(len(value), self.width).T, out=out)
        levels = self.levels or ()
        if unseen := value.levels[len(levels) :]:
            raise DataError(
                f"{self.label} has the level {unseen[0]!r}, which the model was not fitted to. To predict "
                f"for new levels, fit a group term in glmer: (1 | {self.label})."
            )
        by_level = np.eye(len(levels)) if self.contrast is None else self.contrast.matrix(levels)
        return by_level.T.take(value.codes, axis=1, out=out, mode="clip")  # "raise" would fill a copy first


@dataclass(frozen=True, eq=False)
class Columns:
    """Each term's codings; the intercept is the term without any. `only` keeps a single column."""

    terms: tuple[tuple[Coding, ...], ...]
    only: int | None = None

    def spans(self) -> Iterator[tuple[tuple[Coding, ...], slice]]:
        """Each term, with the place of its columns among all."""
        start = 0
        for term in self.terms:
            stop = start + math.prod(coding.width for coding in term)
            yield term, slice(start, stop)
            start = stop

    @property
    def width(self) -> int:
        """The number of columns."""
        return self._full_width if self.only is None else 1

    @property
    def _full_width(self) -> int:
        return sum(span.stop - span.start for _, span in self.spans())

    @property
    def names(self) -> tuple[str, ...]:
        """As in R, an interaction's first variable changes fastest."""
        names = []
        for term in self.terms:
            parts = [[coding.label + suffix for suffix in coding.suffixes] for coding in reversed(term)]
            names += [":".join(reversed(combined)) or INTERCEPT for combined in itertools.product(*parts)]
        return tuple(names) if self.only is None else (names[self.only],)

    def build(self, values: dict[str, Value], rows: int) -> Floats:
        """The matrix. A term's columns are all products of one column from each of its variables."""
        # Filled column by column, which is the order that the fits read fastest.
        columns = np.empty((self._full_width, rows))
        for term, span in self.spans():
            if len(term) == 1:
                term[0].block(values[term[0].label], out=columns[span])
                continue
            product = np.ones((1, rows))
            for block in (coding.block(values[coding.label]) for coding in term):
                with np.errstate(over="ignore", invalid="ignore"):
                    product = (block[:, None] * product).reshape(len(block) * len(product), rows)
            if not np.isfinite(product).all():
                name = ":".join(coding.label for coding in term)
                raise DataError(f"{name} is too large to compute; use scale() or smaller units.")
            columns[span] = product
        return (columns if self.only is None else columns[[self.only]]).T


def _coding(label: str, value: Value, variables: Variables, has_margin: bool) -> Coding:
    if not isinstance(value, Factor):
        return Coding(label, variables.suffixes(label, value.size // len(value)))
    node = variables.nodes[label]
    if len(value.levels) < 2:
        raise node.error(f"{label} is {value.levels[0]!r} in every row, so it has no effect to estimate.")
    if not has_margin:
        return Coding(label, value.levels, value.levels)
    if value.is_ordered and value.contrast.width(len(value.levels)) >= MAX_POLY_LEVELS:
        raise node.error(f"Too many levels for polynomial contrasts; write C({label}, contr.treatment).")
    return Coding(label, tuple(value.contrast.suffixes(value.levels)), value.levels, value.contrast)


def code_terms(terms: Terms, values: dict[str, Value], variables: Variables) -> Columns:
    """R's rule: a factor takes contrasts if the rest of its term lies within an earlier term.

    Otherwise every level has a column, and so it is for the first factor of a model without intercept.
    """
    coded: list[tuple[Coding, ...]] = [()] if terms.intercept else []
    earlier: list[frozenset[str]] = [frozenset()]
    known: dict[tuple[str, bool], Coding] = {}
    spans_constant = terms.intercept
    for term in terms.terms:
        codings = []
        for label in term:
            value, rest = values[label], frozenset(term) - {label}
            has_margin = isinstance(value, Factor) and any(rest <= other for other in earlier)
            if isinstance(value, Factor) and not spans_constant:
                has_margin, spans_constant = False, True
            if (label, has_margin) not in known:
                known[label, has_margin] = _coding(label, value, variables, has_margin)
            codings.append(known[label, has_margin])
        coded.append(tuple(codings))
        earlier.append(frozenset(term))
    return Columns(tuple(coded))
