"""The table of one model's terms: type II and type III tests."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from decisionstats._numerics.arrays import Floats, Ints
from decisionstats._numerics.regression.hypotheses import sequential, term_hypothesis
from decisionstats._numerics.regression.newton import Columns, compress, solve, triangle
from decisionstats.errors import DataError, Note
from decisionstats.formula import Factor
from decisionstats.formula.terms import Term
from decisionstats.models.regression.inference import JointTest
from decisionstats.models.regression.likelihood import LikelihoodFit
from decisionstats.results import Result, Summary, format_number, format_table, result


@result
class TermTests(Result):
    """A test of each term of one model.

    Attributes
    ----------
    type : int
        2 or 3.
    notes : tuple of Note
        What to know about the tests.
    """

    table: pd.DataFrame
    formula: str
    type: int
    notes: tuple[Note, ...]

    def tidy(self) -> pd.DataFrame:
        """One row a term: `statistic` is F on `df` and `den_df`, or χ² if all `den_df` are infinite."""
        return self.table.copy()

    def summary(self) -> Summary:
        """The table, and what to know about the tests."""
        is_chi_squared = _is_chi_squared(self.table)
        shown = self.table.drop(columns="den_df") if is_chi_squared else self.table
        tests = "Wald χ² tests" if is_chi_squared else "F tests"
        lines = [f"Type {'I' * self.type} {tests}", f"Formula: {self.formula}", "", format_table(shown)]
        return Summary("\n".join([*lines, *(f"\n{note}" for note in self.notes)]))

    def plot(self, ax: Any = None) -> Any:
        """Draw each term's p-value."""
        from decisionstats.plots.models import plot_p_values

        return plot_p_values(self.table, ax)


def _is_chi_squared(table: pd.DataFrame) -> bool:
    return table["den_df"].min() == np.inf


class _CellColumns(NamedTuple):
    """A term with a column for every cell."""

    columns: Any  # sparse, by (row, cell)
    order: Ints  # the cells that treatment contrasts keep come first


def _cells(fit: LikelihoodFit, term: Term, terms: list[Term]) -> _CellColumns:
    """As in R, the first variable changes fastest."""
    rows = len(fit.rows)
    values, places, is_baseline = np.ones((rows, 1)), np.zeros((rows, 1), dtype=int), np.zeros(1, dtype=bool)
    for label in term:
        value, width = fit.frame.values[label], len(is_baseline)
        if isinstance(value, Factor):
            has_margin = any({*term} - {label} == {*other} for other in terms)
            is_first = (np.arange(len(value.levels)) == 0) & has_margin
            places = places + width * value.codes[:, None]
            is_baseline = (is_first[:, None] | is_baseline).ravel()
        else:
            basis = value.reshape(rows, -1)
            values = (basis[:, :, None] * values[:, None]).reshape(rows, -1)
            places = np.hstack([places + width * column for column in range(basis.shape[1])])
            is_baseline = np.tile(is_baseline, basis.shape[1])
    starts = np.arange(rows + 1) * values.shape[1]
    columns = sparse.csr_array((values.ravel(), places.ravel(), starts), (rows, len(is_baseline)))
    return _CellColumns(columns, np.argsort(is_baseline, kind="stable"))


def _cell_weights(fit: LikelihoodFit, x: Columns, factor: Floats) -> list[Floats]:
    """For each term, the B with X·B = its cells' columns, where X'X = factor'·factor."""
    terms, blocks = list(fit.design.term_columns), []
    for term, own in fit.design.term_columns.items():
        cells = _cells(fit, term, terms)
        products = x.T @ cells.columns
        block = solve(factor, products.toarray() if sparse.issparse(products) else products)
        excess, entries = x @ block, cells.columns.tocoo()
        excess[entries.coords] -= entries.data
        if (np.einsum("ij,ij->j", excess, excess) <= 1e-8 * cells.columns.power(2).sum(axis=0)).all():
            block = (block - solve(factor, x.T @ excess))[
                :, cells.order
            ]  # removes the first solve's rounding
            blocks.append(np.where(abs(block) > 1e-9 * abs(block).max(axis=0), block, 0))
        else:
            # R's coding leaves some cells out, as of a:b beside x:a. The term is then its own columns.
            blocks.append(np.eye(len(fit.is_estimable))[fit.is_estimable, own])
    return blocks


def _covariates(fit: LikelihoodFit, term: Term) -> set[str]:
    return {label for label in term if not isinstance(fit.frame.values[label], Factor)}


def _is_linear_mixed(fit: LikelihoodFit) -> bool:
    return fit.family.name == "gaussian" and bool(fit.design.groups)


def _containment(fit: LikelihoodFit, kind: int) -> Callable[[Term, Term], bool]:
    """Whether one term contains another. For car's type II, a:x contains a; for SAS and lmerTest, only x."""
    if kind == 2 and not _is_linear_mixed(fit):
        return lambda larger, term: {*term} < {*larger}
    return lambda larger, term: {*term} < {*larger} and _covariates(fit, term) == _covariates(fit, larger)


def term_hypotheses(fit: LikelihoodFit, kind: int) -> dict[Term, Floats]:
    """For each of the user's terms, the L of its hypothesis Lβ = 0."""
    x = fit._own_matrices().fixed
    sizes = np.sqrt(np.einsum("ij,ij->j", x, x))
    x /= sizes  # columns of one size, so that rounding can be told from a small unit
    x = compress(x)
    factor = triangle(x, np.ones(len(fit.rows)))
    blocks = _cell_weights(fit, x, factor)
    cells, owners = np.hstack(blocks), np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])

    covariance = None
    if kind == 2 and (_is_linear_mixed(fit) or not fit.converged):
        covariance = solve(factor, np.eye(len(sizes)))  # lmerTest's: that of least squares
    elif kind == 2:
        plain = fit.covariance if fit.unclustered_covariance is None else fit.unclustered_covariance
        covariance = plain * np.outer(sizes, sizes)

    terms, contains, hypotheses = list(fit.design.term_columns), _containment(fit, kind), {}
    for place, term in enumerate(terms):
        if term and ":".join(term) not in fit._added_terms:
            is_containing = np.array([contains(other, term) for other in terms])[owners]
            own = np.flatnonzero(owners == place)
            rows = term_hypothesis(cells, own, is_containing, covariance)
            if len(fit.design.formula.fixed.terms) == 1 and _is_linear_mixed(fit) and len(rows) > 1:
                # For a lone term lmerTest takes type I's rows: the same F, on other degrees of freedom.
                if len(rows) == len(sizes) - 1:  # in the coding of its own coefficients
                    rows = np.diag(1 / sizes)[1:]
                rows = sequential(rows, solve(factor, np.eye(len(sizes))))
            hypotheses[term] = rows * sizes
    return hypotheses


def _notes(fit: LikelihoodFit, kind: int, table: pd.DataFrame) -> list[Note]:
    terms, contains, notes = [term for term in fit.design.term_columns if term], _containment(fit, kind), []
    tested_at_zero: dict[str, list[str]] = {}
    for term in terms:
        larger = [other for other in terms if {*term} < {*other} and not contains(other, term)]
        for label in sorted({label for other in larger for label in _covariates(fit, other)} - {*term}):
            tested_at_zero.setdefault(label, []).append(":".join(term))
    for label, names in tested_at_zero.items():
        values = np.asarray(fit.frame.values[label])
        node = fit.design.formula.variables[label]
        is_centred = node.kind == "call" and node.value == "scale"  # if not quite, once rows are dropped
        if not is_centred and (abs(values.mean(axis=0)) > 0.01 * values.std(axis=0)).any():
            text = f"{', '.join(names)}: tested where {label} is 0."
            if values.ndim == 1:
                text += f" For a test at its mean of {format_number(values.mean())}, fit scale({label})."
            notes.append(Note(text, kind="uncentred"))
    if not fit.is_estimable.all():
        text = (
            "Some cells are empty or some terms repeat others, so each term is tested on the comparisons "
            "that remain. Check them with contrasts(..., by=...)."
        )
        notes.append(Note(text, kind="aliased"))
    if not fit.converged:
        notes.append(Note("The model did not converge; see its summary.", kind="not_converged"))
    elif (lacking := table["term"][table["p_value"].isna() & (table["df"] > 0)]).size:
        text = (
            f"No test of {', '.join(lacking)}: there are too few independent units for so many comparisons."
        )
        notes.append(Note(text, kind="untestable"))
    return notes


def tests_of_terms(fit: LikelihoodFit, kind: int) -> TermTests:
    """See `anova`."""
    if not fit.design.formula.fixed.terms:
        raise DataError("This model has no term to test. To compare models, pass two or more.")
    fit._require_precision()
    rows = []
    for term, hypothesis in term_hypotheses(fit, kind).items():
        test = fit._test_jointly(hypothesis) if len(hypothesis) else JointTest(np.nan, 0, np.nan, np.nan)
        rows.append((":".join(term), *test))
    table = pd.DataFrame(rows, columns=["term", "statistic", "df", "den_df", "p_value"])
    if _is_chi_squared(table):
        table["statistic"] *= table["df"]
    if fit.family.name == "gaussian" and fit.cluster is None and np.isfinite(table["den_df"]).any():
        explained = table["statistic"] * table["df"]
        table["partial_eta_squared"] = explained / (explained + table["den_df"])
    return TermTests(table, fit.formula, kind, tuple(_notes(fit, kind, table)))
