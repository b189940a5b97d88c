"""A choice formula: which columns it may use, and its terms' values for each option."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.choice.logit import NONE, Decisions
from decisionstats._numerics.choice.options import COLUMNS
from decisionstats.choice.layout import Layout
from decisionstats.choice.parameters import Effects
from decisionstats.dataset.frames import column_names
from decisionstats.dataset.schema import task_variables
from decisionstats.dataset.task import has_options
from decisionstats.errors import DataError
from decisionstats.formula import Formula, Variables, parse_formula
from decisionstats.formula.columns import Columns, code_terms
from decisionstats.formula.functions import LEARNING
from decisionstats.formula.limits import check_size
from decisionstats.formula.terms import Terms

BELIEFS = ("mean", "sd", "ei", "pi", "thompson")
NEED_A_PLACE = ("step", "from_best", "nearest", "from_centre", "turn", "pareto")
NEED_A_SCORE = ("from_best", "ei", "pi")
OUTCOMES = (
    *("choice", "score", "n_unique", "ratio"),
    *("pareto_cell", "habit", "front_distance", "dominated"),
)
MOST_TERMS = 200


def option_names(ds: xr.Dataset) -> list[str]:
    """The columns that this module computes for each option."""
    axes = [] if has_options(ds) else [str(axis) for axis in ds["axis"].to_numpy()]
    return [*BELIEFS, *COLUMNS, "pareto", "option", *axes]


def parse_choice(text: str, ds: xr.Dataset) -> Formula:
    """Read the formula, and refuse what a choice model cannot mean."""
    by_option = [
        str(name) for name in ds.variables if "option" in ds[name].dims and name not in task_variables(ds)
    ]
    reserved = option_names(ds)
    formula = parse_formula(text, list(dict.fromkeys(["choice", *reserved, *column_names(ds), *by_option])))
    if formula.response.label != "choice":
        raise formula.response.error("The response of a choice model is always choice.")
    if formula.groups:
        raise formula.groups[0].node.error(
            "Every weight already varies by player. For groups, pass between=."
        )
    for variable in formula.variables.values():
        for node in (node for node in variable.walk() if node.kind == "name"):
            name = node.value
            if name in BELIEFS and node is not variable:
                raise variable.error(f"{name} cannot be transformed. To weight it, write {name}:other.")
            if name in OUTCOMES or name.startswith(("kernel_distance", "offered_")):
                raise node.error(
                    f"{name} is known only after the choice. add_history gives what came before it, such as "
                    "previous_score."
                )
            if name in NEED_A_PLACE and has_options(ds):
                raise node.error(f"Named options have no places, so no {name}. They have repeat and visited.")
            if name in reserved and name != "option" and _is_own_column(name, ds):
                raise node.error(
                    f"{name} means each option's own {name} here, but the data have a column of that name "
                    f'too. Rename it: ds.rename({{"{name}": "{name}_recorded"}}).'
                )
    for term in formula.fixed.terms:
        if len(beliefs := [label for label in term if label in BELIEFS]) > 1:
            raise formula.variables[beliefs[1]].error("A term holds at most one of the learner's columns.")
    return formula


def _is_own_column(name: str, ds: xr.Dataset) -> bool:
    if name not in ds.variables:
        return False
    attrs = ds[name].attrs
    return "column" in attrs or not (name == "pareto" or "long_name" in attrs)


def learns_from_rows(formula: Formula) -> bool:
    """Whether a function in it, such as scale, learns from the rows."""
    nodes = (node for variable in formula.variables.values() for node in variable.walk())
    return any(node.kind == "call" and node.value in LEARNING for node in nodes)


@dataclass(frozen=True, eq=False)
class ChoiceTerms:
    """A formula with its levels and transforms learnt. An offset is a term whose weight stays at 1."""

    formula: Formula
    variables: Variables
    columns: Columns

    @property
    def names(self) -> tuple[str, ...]:
        """One for each weight."""
        return self.columns.names

    @property
    def beliefs(self) -> list[str]:
        """The learner's columns that it uses."""
        return [name for name in BELIEFS if name in self.formula.variables]

    def decisions(self, layout: Layout) -> Decisions:
        """The terms' values, but for the learner's part, at every option."""
        offered = layout.offered.ravel()
        cells = None if offered.all() else np.flatnonzero(offered)
        rows = option_rows(self.formula, layout, cells)
        values = self.variables.evaluate(
            rows, [label for label in self.formula.variables if label not in BELIEFS]
        )
        column_of, belief_of = np.full((2, len(self.names)), NONE)
        stored = sum(span.stop - span.start for term, span in self.columns.spans() if _has_column(term))
        columns, filled = np.zeros((stored, len(offered))), 0
        for term, span in self.columns.spans():
            for coding in term:
                if coding.label in BELIEFS:
                    belief_of[span] = self.beliefs.index(coding.label)
            if _has_column(term):
                rest = Columns((tuple(coding for coding in term if coding.label not in BELIEFS),))
                block = columns[filled : filled + rest.width]
                block[:, slice(None) if cells is None else cells] = rest.build(values, len(rows)).T
                column_of[span] = np.arange(filled, filled + rest.width)
                filled += rest.width
        first, m = layout.plays.first_decision, layout.offered.shape[1]
        return Decisions(first, m, layout.chosen, offered, columns, column_of, belief_of)


def _has_column(term: Sequence) -> bool:
    return any(coding.label not in BELIEFS for coding in term)


def option_rows(formula: Formula, layout: Layout, cells: Ints | None) -> pd.DataFrame:
    """The formula's columns, but for the learner's, at some options."""
    return layout.frame([name for name in formula.predictors if name not in BELIEFS], cells)


def learn_terms(formula: Formula, rows: pd.DataFrame) -> ChoiceTerms:
    """Learn levels and transforms from options' rows. Factors are coded as if there were an intercept."""
    variables = Variables(formula.variables)
    values = variables.evaluate(rows.assign(**{name: 1.0 for name in BELIEFS if name in formula.variables}))
    terms = Terms(True, (*formula.fixed.terms, *((label,) for label in formula.offsets)))
    columns = Columns(code_terms(terms, values, variables).terms[1:])
    check_size(formula.right, 1, columns.width, MOST_TERMS)
    if not columns.width:
        raise formula.right.error("A choice model has no intercept, so it needs a term, such as repeat.")
    return ChoiceTerms(formula, variables, columns)


def parse_effects(text: str | None, keyword: str, ds: xr.Dataset) -> Formula:
    """Read `between` or `within`. The tilde may be left out."""
    if text is not None and not isinstance(text, str):
        raise DataError(f'{keyword} takes a formula such as "~ group", not {text!r}.')
    right = "1" if text is None else text.strip().removeprefix("~").strip()
    formula = parse_formula(f"parameters ~ {right}", ["parameters", *column_names(ds)])
    if formula.groups or formula.offsets or not formula.fixed.intercept:
        raise formula.right.error(f"{keyword} takes plain terms, and keeps its intercept.")
    if outcomes := set(formula.predictors) & {*OUTCOMES, "parameters"}:
        raise formula.right.error(f"{min(outcomes)} is known only after the choice.")
    return formula


def learn_effects(formula: Formula, rows: pd.DataFrame, keyword: str) -> Effects:
    """From one row a player, or one a game."""
    variables = Variables(formula.variables)
    columns = code_terms(formula.fixed, variables.evaluate(rows), variables)
    check_size(formula.right, len(rows), columns.width, MOST_TERMS)
    effects = Effects(formula.predictors, variables, columns, np.eye(columns.width))
    plain = effects.plain(rows)[:, 1:]
    means, sds = plain.mean(axis=0), plain.std(axis=0)
    centred = np.where(np.ptp(plain, axis=0) > 0, plain - means, 0)
    if lost := aliased(centred.T @ centred):
        raise formula.right.error(
            f"{columns.names[1 + lost[0]]} never varies, or is a sum of other columns of {keyword}."
        )
    to_standard = np.diag([1, *(0.5 / sds)])
    to_standard[0, 1:] = -0.5 * means / sds
    return replace(effects, to_standard=to_standard)


def aliased(products: Floats) -> list[int]:
    """The columns that are 0 or a sum of earlier ones, from their matrix of products."""
    left, lost = products.copy(), []
    for column in range(len(left)):
        if left[column, column] <= 1e-10 * products[column, column]:
            lost.append(column)
        else:
            left -= np.outer(left[column], left[column] / left[column, column])
    return lost
