"""How large a model may be. Each limit is checked before the memory that it guards is taken."""

import math

from decisionstats.formula.arguments import MAX_BASIS
from decisionstats.formula.syntax import Node
from decisionstats.formula.terms import Formula

MAX_CELLS = 200_000_000
MAX_COLUMNS = 5_000
MAX_GROUP_COLUMNS = 30


def check_size(node: Node, rows: int, columns: int, most_columns: int = MAX_COLUMNS) -> None:
    """Refuse a matrix that is too wide or has too many cells."""
    if columns > most_columns or rows * columns > MAX_CELLS:
        raise node.error(
            f"This needs a model matrix of {rows:,} rows and at least {columns:,} columns; the limits are "
            f"{most_columns:,} columns and {MAX_CELLS:,} cells. Use fewer interactions, check that no number "
            "was read as text, and give a column of many levels a group term such as (1 | user)."
        )


def check_written_size(formula: Formula, rows: int) -> None:
    """Refuse what is plainly too large from the text alone, before any variable is computed."""
    widths = {label: _least_width(node) for label, node in formula.variables.items()}
    columns = sum(math.prod(widths[label] for label in term) for term in formula.fixed.terms)
    check_size(formula.right, rows, max(columns, sum(widths.values())))


def _least_width(node: Node) -> int:
    if node.kind != "call" or node.value not in ("poly", "bs", "ns"):
        return 1
    for argument in node.children[1:]:
        size = argument.children[0] if argument.value in ("df", "degree") and argument.children else argument
        if size.kind == "number":
            return int(min(float(size.value), MAX_BASIS))
    return 1
