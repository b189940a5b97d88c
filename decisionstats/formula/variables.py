"""Compute a formula's variables from rows of data, the same way at the fit and on new rows."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.errors import DataError, FormulaError
from decisionstats.formula.arguments import Learnt, numbers
from decisionstats.formula.factors import Factor, as_factor, level_name
from decisionstats.formula.functions import LEARNING, PLAIN, sequence
from decisionstats.formula.limits import check_size
from decisionstats.formula.syntax import Node, suggestion

ALWAYS_CATEGORICAL = ("user", "function")

Value = Floats | Factor

NUMERIC_CONTENTS = ("floating", "integer", "mixed-integer-float", "decimal")  # as pandas infers them
_R_NAMES = {
    "first": "from",
    "others": "…",
    "boundary_knots": "Boundary.knots",
    "levelstokeep": "levelsToKeep",
    "ordered_result": "ordered_result",
}
_OPERATORS: dict[str, Any] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%%": np.mod},
    **{"<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "&": np.logical_and, "|": np.logical_or},
}


def _python_name(keyword: str) -> str:
    return "first" if keyword == "from" else keyword.replace(".", "_").lower()


def _kind(name: str, column: pd.Series) -> str:
    inferred = pd.api.types.infer_dtype(column)
    if name in ALWAYS_CATEGORICAL or inferred in ("string", "categorical"):
        return "categories"
    if inferred in (*NUMERIC_CONTENTS, "boolean"):
        return "booleans" if inferred == "boolean" else "numbers"
    raise DataError(
        f"Column {name} holds {inferred} values; make it all numbers (pandas.to_numeric) or all text."
    )


def _categories(column: pd.Series) -> Factor:
    """A pandas categorical is R's factor, and keeps its unused levels until the variable is finished."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return replace(as_factor(column), is_text=True)
    return as_factor(column).led_by(tuple(level_name(level) for level in column.cat.categories))


def _apply(symbol: str, left: Any, right: Any) -> Any:
    if symbol == ":":
        return sequence(left, right)
    if symbol == "%in%":
        listed = right if isinstance(right, tuple) else (right,)
        if not all(isinstance(value, float | str | bool) for value in listed):
            raise ValueError('%in% needs a list on its right, such as c("a", "b")')
        if isinstance(left, Factor):
            return np.isin(left.levels, [level_name(value) for value in listed])[left.codes]
        return np.isin(numbers(left), numbers(listed))
    if symbol in ("==", "!=") and (isinstance(left, Factor) or isinstance(right, Factor)):
        left, right = (_as_labels(side) for side in (left, right))
        return _OPERATORS[symbol](left, right)
    if symbol not in _OPERATORS:
        raise ValueError(f"{symbol} has no meaning in arithmetic")
    if isinstance(left, tuple) or isinstance(right, tuple):
        return _apply_to_list(symbol, left, right)
    left, right = numbers(left), numbers(right)
    if left.ndim and right.ndim and left.shape != right.shape:
        raise ValueError("its two sides differ in shape")
    # An undefined value, such as log(-1), must not pass through a comparison as FALSE.
    if symbol not in "+-*/" and (np.isnan(left).any() or np.isnan(right).any()):
        raise ValueError("one side is undefined for some rows")
    return _OPERATORS[symbol](left, right)


def _apply_to_list(symbol: str, left: Any, right: Any) -> tuple[Any, ...]:
    """Such as 0:4 / 4."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        raise ValueError("it joins a column with a list; to test for several values, use %in%")
    return tuple(_apply(symbol, numbers(left), numbers(right)).tolist())


def _as_labels(value: Any) -> Any:
    if isinstance(value, float | str | bool):
        return np.array(level_name(value), dtype=object)
    if not isinstance(value, Factor):
        raise ValueError("it compares categories with a column of numbers")
    return value.labels()


@dataclass(eq=False)
class Variables:
    """Expressions over columns. The first evaluation learns levels and transforms; later ones replay."""

    nodes: dict[str, Node]
    kinds: dict[str, str] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    learnt: dict[str, Learnt] = field(default_factory=dict)

    def learn(self, table: pd.DataFrame) -> None:
        """Let each function learn from every row that has its own columns, as R does before it drops rows."""
        for variable in self.nodes.values():
            for node in reversed(list(variable.walk())):  # inner calls first
                if node.kind != "call" or node.value not in LEARNING or self.learnt.get(node.label):
                    continue
                rows = table[list(dict.fromkeys(node.columns()))].dropna()
                # A fault matters only if it is in the rows that are kept, and `evaluate` reports those.
                with np.errstate(all="ignore"), suppress(FormulaError, ValueError):
                    first, *others = (self._value(child, rows) for child in node.children)
                    if isinstance(first, np.ndarray) and first.ndim == 1:
                        first = first[np.isfinite(first)]
                    self._called(node, [first, *others])

    def suffixes(self, label: str, width: int) -> tuple[str, ...]:
        """What each column of a numeric variable adds to its name."""
        if width == 1:
            return ("",)
        return self.learnt.get(label, {}).get("suffixes") or tuple(str(place + 1) for place in range(width))

    def evaluate(self, rows: pd.DataFrame, labels: Iterable[str] | None = None) -> dict[str, Value]:
        """All variables, or some, on complete rows. Levels unseen at the fit come after the known ones."""
        values, columns = {}, 0
        for label in self.nodes if labels is None else labels:
            node = self.nodes[label]
            with np.errstate(all="ignore"):
                values[label] = value = self._finished(node, self._value(node, rows), rows)
            columns += 1 if isinstance(value, Factor) else value.size // len(rows)
            check_size(node, len(rows), columns)
        return values

    def by_column(self, values: dict[str, Value]) -> dict[str, Value]:
        """Evaluated variables under their plain names; a basis such as poly(x, 2) gives several columns."""
        columns: dict[str, Value] = {}
        for label, value in values.items():
            name = self.nodes[label].value if self.nodes[label].kind == "name" else label
            if isinstance(value, Factor) or value.ndim == 1:
                columns[name] = value
            else:
                suffixes = self.suffixes(label, value.shape[1])
                columns |= {name + suffix: column for suffix, column in zip(suffixes, value.T, strict=True)}
        return columns

    def _finished(self, node: Node, value: Any, rows: pd.DataFrame) -> Value:
        if not isinstance(value, Factor | np.ndarray) or (isinstance(value, np.ndarray) and not value.ndim):
            raise node.error("This is the same for every row, so it cannot be a variable.")
        if isinstance(value, np.ndarray) and value.dtype == bool and value.ndim == 1:
            value = as_factor(value)
        if isinstance(value, Factor):
            value = value.without_unused()
            return value.led_by(self.levels.setdefault(node.label, value.levels))
        if len(value) != len(rows):
            raise node.error("This does not give one value a row.")
        undefined = ~np.isfinite(value).reshape(len(rows), -1).all(axis=1)
        if undefined.any():
            place = int(undefined.argmax())
            given = ", ".join(f"{name} = {rows[name].iloc[place]}" for name in dict.fromkeys(node.columns()))
            raise node.error(
                f"{node.label} is infinite or undefined in {undefined.sum():,} of the rows, first in row "
                f"{rows.index[place]} ({given}). Leave those rows out or change the expression."
            )
        return numbers(value[:, 0] if value.shape[1:] == (1,) else value)

    def _column(self, name: str, column: pd.Series) -> Any:
        found = _kind(name, column)
        kind = self.kinds.setdefault(name, found)
        if kind == "categories":
            return _categories(column)
        if found == "categories" or (kind == "booleans" and not column.isin([0, 1]).all()):
            raise DataError(f"Column {name} held {kind} at the fit, but holds {found} here.")
        return column.to_numpy(dtype=bool if kind == "booleans" else float)

    def _value(self, node: Node, rows: pd.DataFrame) -> Any:
        if node.kind == "name":
            return self._column(node.value, rows[node.value])
        if node.kind == "dot":
            raise node.error("A dot stands for the other columns only among the terms.")
        if not node.children:
            constant = node.value == "TRUE" if node.kind == "logical" else node.value
            return float(constant) if node.kind == "number" else constant
        if node.kind == "call" and node.value not in LEARNING | PLAIN:
            nearest = suggestion(node.value.removeprefix("np."), LEARNING | PLAIN)
            raise node.error(f"Formulas have no function {node.value}{nearest}")
        inner = [self._value(child, rows) for child in node.children]
        try:
            return self._computed(node, inner)
        except ValueError as problem:
            raise node.error(f"{node.label} cannot be computed: {problem}.") from None

    def _computed(self, node: Node, inner: list[Any]) -> Any:
        value = inner[0]
        if node.kind == "call":
            return self._called(node, inner)
        if node.kind == "unary":
            return _apply("==", value, False) if node.value == "!" else _apply(node.value, 0.0, value)
        for symbol, operand in zip(node.operators, inner[1:], strict=True):
            value = _apply(symbol, value, operand)
        return value

    def _called(self, node: Node, inner: list[Any]) -> Any:
        function = (LEARNING | PLAIN)[node.value]
        given = list(zip(node.children, inner, strict=True))
        named = {_python_name(child.value): value for child, value in given if child.kind == "keyword"}
        placed = [value for child, value in given if child.kind != "keyword"]
        if node.value in LEARNING:
            placed.insert(0, self.learnt.setdefault(node.label, {}))
        signature = inspect.signature(function)
        try:
            signature.bind(*placed, **named)
        except TypeError:
            names = (name for name in signature.parameters if name != "learnt")
            accepted = ", ".join(_R_NAMES.get(name, name.replace("_", ".")) for name in names)
            raise ValueError(f"its arguments are ({accepted})") from None
        return function(*placed, **named)
