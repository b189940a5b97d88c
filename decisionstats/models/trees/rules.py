"""A fitted tree in words: its branches in reading order, as text and as a table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Ints
from decisionstats._numerics.c45.tree import Structure
from decisionstats.errors import require_count
from decisionstats.results import counted


class Branch(NamedTuple):
    """One line of a printed tree: a test, and the node that it leads to."""

    depth: int
    variable: str
    relation: str
    value: float | str
    node: int
    """The node whose cases decide the prediction: the parent, if no case took this branch."""
    is_empty: bool
    is_leaf: bool

    def test(self, exact: bool = False) -> str:
        """Such as "acr <= 0.5". Unless `exact`, a threshold has six decimals, or six digits if below 1."""
        value = self.value
        if not isinstance(value, str):
            rounded = round(value, 6) if abs(value) >= 1 else float(f"{value:.6g}")
            value = repr(value if exact else rounded).removesuffix(".0")
        return f"{self.variable} {self.relation} {value}"


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """A tree's structure with the names of its columns, levels and classes."""

    structure: Structure
    variables: Sequence[str]
    levels: Sequence[Collection[Any] | None]  # None for a numeric column
    classes: Sequence[str]

    def branches(self, max_depth: int | None = None) -> Iterator[Branch]:
        """The branches, depth first. Those from the root have depth 1."""
        if max_depth is not None:
            require_count("max_depth", max_depth)
        pending = self.branches_from(0, 1)[::-1]
        while pending:
            branch = pending.pop()
            yield branch
            if not branch.is_leaf and branch.depth != max_depth:
                pending += self.branches_from(branch.node, branch.depth + 1)[::-1]

    def branches_from(self, node: int, depth: int) -> list[Branch]:
        """The branches that leave a node, one for every level whether or not a case took it."""
        tree, column = self.structure, self.structure.column[node]
        if column < 0:
            return []
        levels = self.levels[column]
        tests: list[tuple[str, float | str]]
        if levels is None:
            tests = [(relation, float(tree.threshold[node])) for relation in ("<=", ">")]
        else:
            tests = [("=", str(level)) for level in levels]
        taken = {
            tree.branch[child]: child for child in tree.children[tree.edges[node] : tree.edges[node + 1]]
        }
        return [
            Branch(
                depth,
                self.variables[column],
                *test,
                node=int(taken.get(index, node)),
                is_empty=index not in taken,
                is_leaf=index not in taken or tree.column[taken[index]] < 0,
            )
            for index, test in enumerate(tests)
        ]

    def leaves_below(self) -> Ints:
        """The number of leaves under each node."""
        tree = self.structure
        widths = np.array([2 if levels is None else len(levels) for levels in self.levels])
        leaves = np.ones(len(tree.column), np.int64)
        for node in np.flatnonzero(tree.column >= 0)[::-1]:
            children = tree.children[tree.edges[node] : tree.edges[node + 1]]
            leaves[node] = leaves[children].sum() + widths[tree.column[node]] - len(children)
        return leaves

    def n_leaves(self) -> int:
        """The number of leaves: each split adds one fewer than it has branches."""
        added = np.array([1 if levels is None else len(levels) - 1 for levels in self.levels])
        return 1 + int(added[self.structure.column[self.structure.column >= 0]].sum())

    def verdict(self, node: int, is_empty: bool = False) -> tuple[str, int, int]:
        """The class that a node predicts, its number of cases, and how many of them are of another class."""
        counts = self.structure.counts[node]
        cases, errors = (0, 0) if is_empty else (int(counts.sum()), int(counts.sum() - counts.max()))
        return self.classes[counts.argmax()], cases, errors

    def text(self, max_depth: int | None = None) -> str:
        """Indented rules. A leaf ends with its class and (cases/cases of another class)."""
        leaves = self.leaves_below()
        lines = []
        for branch in self.branches(max_depth):
            line = "|   " * (branch.depth - 1) + branch.test()
            if branch.is_leaf:
                line += f": {self._leaf_text(branch.node, branch.is_empty)}"
            elif branch.depth == max_depth:
                line += f": … {counted(leaves[branch.node], 'leaf', 'leaves')}"
            lines.append(line)
        return "\n".join(lines) or f"always: {self._leaf_text(0, False)}"

    def _leaf_text(self, node: int, is_empty: bool) -> str:
        prediction, cases, errors = self.verdict(node, is_empty)
        return f"{prediction} ({cases}/{errors})" if errors else f"{prediction} ({cases})"

    def table(self) -> pd.DataFrame:
        """One row a leaf: `rule`, `prediction`, `n`, `errors` and the predicted class's `probability`.

        A rule has exact thresholds, and only the tightest of the tests that bound a variable from one side.
        """
        path: list[Branch] = []
        leaves = []
        for branch in self.branches():
            path[branch.depth - 1 :] = [branch]
            if branch.is_leaf:
                leaves.append((_conjunction(path), branch.node, branch.is_empty))
        counts = self.structure.counts
        shares = counts.max(axis=1) / counts.sum(axis=1)
        rows = [
            (rule, *self.verdict(node, is_empty), shares[node])
            for rule, node, is_empty in leaves or [("always", 0, False)]
        ]
        return pd.DataFrame(rows, columns=["rule", "prediction", "n", "errors", "probability"])

    def __repr__(self) -> str:
        return self.text()


def _conjunction(path: list[Branch]) -> str:
    tightest: dict[tuple[str, str], Branch] = {}
    for branch in path:
        known = tightest.setdefault((branch.variable, branch.relation), branch)
        # Raising a subtree can leave a test below a tighter one, so the deepest need not be the tightest.
        pick = min if branch.relation == "<=" else max
        tightest[branch.variable, branch.relation] = pick(known, branch, key=lambda one: one.value)
    return " and ".join(branch.test(exact=True) for branch in tightest.values())
