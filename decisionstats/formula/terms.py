"""Expand a formula's operators into terms, in R's order and with lme4's group terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from decisionstats.formula.syntax import Node, parse, suggestion

MAX_TERMS = 2_000

Term = tuple[str, ...]  # the labels of the variables that interact


@dataclass(frozen=True)
class Terms:
    """A sum of terms."""

    intercept: bool
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class GroupTerm:
    """`(effects | group)`: effects that vary, with correlations, between the levels of a group."""

    effects: Terms
    group: Term
    node: Node
    is_diagonal: bool = False  # no correlations: `model_frame` makes one term of each column
    column: int | None = None  # which column of the effects such a term keeps


@dataclass(frozen=True)
class Formula:
    """A formula with its names checked against the data's columns."""

    text: str
    response: Node
    right: Node
    fixed: Terms
    offsets: tuple[str, ...]
    groups: tuple[GroupTerm, ...]
    variables: dict[str, Node]  # all that the right-hand side uses, by label

    @property
    def predictors(self) -> tuple[str, ...]:
        """The data columns that the right-hand side reads."""
        return tuple(dict.fromkeys(name for node in self.variables.values() for name in node.columns()))

    @property
    def columns(self) -> tuple[str, ...]:
        """The data columns that either side reads."""
        return tuple(dict.fromkeys([*self.response.columns(), *self.predictors]))

    @property
    def identifiers(self) -> set[str]:
        """The columns that only name groups, so that their values are labels even if they are numbers."""
        sums = (self.fixed, *(group.effects for group in self.groups))
        in_terms = {label for terms in sums for term in terms.terms for label in term}
        computed = [
            node for label, node in self.variables.items() if label in in_terms or node.kind != "name"
        ]
        return set(self.predictors) - {name for node in computed for name in node.columns()}

    def main_effects(self, needed_by: str) -> tuple[str, ...]:
        """The labels of the terms, for a method that takes only a plain sum of them."""
        if self.groups:
            raise self.groups[0].node.error(f"{needed_by} takes no (… | group) terms; glmer does.")
        if self.offsets:
            raise self.variables[self.offsets[0]].error(f"{needed_by} takes no offset.")
        if any(len(term) > 1 for term in self.fixed.terms):
            raise self.right.error(f"{needed_by} takes no interactions; join the terms with +.")
        return tuple(term[0] for term in self.fixed.terms)


@dataclass
class _Expander:
    """Expands one sum. A term is a bit mask over `variables`, which are in order of first appearance."""

    others: list[str]  # what a dot stands for
    variables: dict[str, Node] = field(default_factory=dict)
    bits: dict[str, int] = field(default_factory=dict)
    intercept: bool = True
    work: int = 0

    def variable(self, node: Node) -> int:
        self.variables.setdefault(node.label, node)
        return self.bits.setdefault(node.label, 1 << len(self.bits))

    def distinct(self, node: Node, terms: Iterable[int]) -> list[int]:
        found: dict[int, None] = {}
        for term in terms:
            found[term] = None
            self.work += 1
            if len(found) > MAX_TERMS or self.work > MAX_TERMS**2 // 2:
                raise node.error(f"This expands to too many terms (the limit is {MAX_TERMS:,}); use fewer.")
        return list(found)

    def interact(self, node: Node, left: list[int], right: list[int]) -> list[int]:
        return self.distinct(node, (one | other for one in left for other in right))

    def power(self, node: Node) -> list[int]:
        base, exponent = node.children
        if not exponent.label.isdecimal() or int(exponent.label) < 1:
            raise exponent.error("The power must be a whole number from 1. For arithmetic, write I(x^0.5).")
        terms = crossed = self.expand(base)
        if base.kind != "dot" and len(terms) == 1:
            raise node.error(f"In a formula ^ crosses terms. For arithmetic, write I({node.label}).")
        for _ in range(min(int(exponent.label), len(terms)) - 1):
            crossed = self.interact(node, terms, crossed)
        return crossed

    def combine(self, node: Node, symbol: str, left: list[int], right: list[int]) -> list[int]:
        if symbol == "+":
            return self.distinct(node, left + right)
        if symbol == "-":
            removed = set(right)
            return [term for term in left if term not in removed]
        if symbol not in (":", "*", "/", "%in%"):
            raise node.error(f"{symbol} does not join terms. To compute a value, write I({node.label}).")
        if not left or not right:
            raise node.error(f"{symbol} needs a term on each side. For arithmetic, write I({node.label}).")
        if symbol == ":":
            return self.interact(node, left, right)
        if symbol == "*":
            return self.distinct(node, left + right + self.interact(node, left, right))
        if symbol == "/":
            return self.distinct(node, left + self.interact(node, [_union(left)], right))
        return self.interact(node, left, [_union(right)])

    def expand(self, node: Node, added: bool = True) -> list[int]:
        if node.kind == "dot":
            return self.distinct(node, (self.variable(node.as_column(name)) for name in self.others))
        if node.kind in ("name", "call") or _is_bar(node):
            return [self.variable(node)]
        if node.kind == "brackets":
            return self.expand(node.children[0], added)
        if node.label in ("0", "1"):
            self.intercept = added == (node.label == "1")
            return []
        if node.kind == "unary" and node.value != "!":
            terms = self.expand(node.children[0], added == (node.value == "+"))
            return terms if node.value == "+" else []
        if node.kind != "chain":
            raise node.error("This is not a term. Arithmetic goes in I(), and unusual names in backticks.")
        if node.operators[0] in ("|", "||"):
            raise node.error("A group term needs its own brackets and one bar, as in x + (1 | user).")
        if node.operators[0] == "^":
            return self.power(node)
        terms = self.expand(node.children[0], added)
        for symbol, child in zip(node.operators, node.children[1:], strict=True):
            terms = self.combine(node, symbol, terms, self.expand(child, added == (symbol != "-")))
        return terms

    def terms(self, node: Node) -> list[Term]:
        masks = sorted(self.expand(node), key=int.bit_count)
        return [tuple(label for label, bit in self.bits.items() if mask & bit) for mask in masks]


def _union(terms: list[int]) -> int:
    union = 0
    for term in terms:
        union |= term
    return union


def _is_bar(node: Node) -> bool:
    """Whether it is (x | g), (x || g), or one of lme4's diag(x | g) and us(x | g)."""
    is_wrapper = node.kind == "brackets" or (node.kind == "call" and node.value in ("diag", "us"))
    return is_wrapper and len(node.children) == 1 and node.children[0].operators in (("|",), ("||",))


def _is_offset(node: Node) -> bool:
    return node.kind == "call" and node.value == "offset"


def _groupings(node: Node, variables: dict[str, Node]) -> list[Term]:
    """`a:b` is one grouping; `a/b` is two, which lme4 names `b:a` and `a`."""
    if node.kind == "brackets":
        return _groupings(node.children[0], variables)
    if node.kind in ("name", "call") and not _is_offset(node):
        variables.setdefault(node.label, node)
        return [(node.label,)]
    if set(node.operators) in ({":"}, {"/"}):
        parts = [_groupings(child, variables) for child in node.children]
        if node.operators[0] == ":" and all(len(part) == 1 for part in parts):
            return [tuple(dict.fromkeys(label for part in parts for label in part[0]))]
        if node.operators[0] == "/" and len(parts) <= 10:
            nested = parts[0]
            for part in parts[1:]:
                nested = [tuple(dict.fromkeys(inner + nested[0])) for inner in part] + nested
            return nested
    raise node.error("A group is a column, a:b or a/b. For crossed groups write (1 | a) + (1 | b).")


def _group_terms(node: Node, variables: dict[str, Node]) -> list[GroupTerm]:
    bar = node.children[0]
    left, right = bar.children
    for inner in left.walk():
        if inner.kind == "dot" or _is_bar(inner) or _is_offset(inner):
            raise inner.error("This cannot stand inside a group term.")
    expander = _Expander([])
    terms = tuple(expander.terms(left))
    variables.update(expander.variables)
    if not terms and not expander.intercept:
        raise left.error("Nothing varies by this group; write 1 for an intercept.")
    sums = [Terms(expander.intercept, terms)]
    is_diagonal = node.value == "diag"
    if bar.operators == ("||",) and not is_diagonal:
        sums = [Terms(False, (term,)) for term in terms]
        if expander.intercept:
            sums.insert(0, Terms(True, ()))
    groups = _groupings(right, variables)
    return [GroupTerm(effects, group, node, is_diagonal) for group in groups for effects in sums]


def parse_formula(text: str, columns: Sequence[str]) -> Formula:
    """Read a formula whose names must be among `columns`.

    >>> parse_formula("y ~ (a + b)^2 - b", ["y", "a", "b"]).fixed.terms
    (('a',), ('a', 'b'))
    """
    response, right = parse(text)
    known = set(columns)
    for node in (*response.walk(), *right.walk()):
        if node.kind == "name" and node.value not in known:
            raise node.error(f"There is no column {node.label}{suggestion(node.value, columns)}")
    expander = _Expander([name for name in columns if name not in response.columns()])
    terms = expander.terms(right)
    variables = dict(expander.variables)
    fixed, offsets, groups = [], [], []
    for term in terms:
        for node in (expander.variables[label] for label in term):
            if node.label == response.label:
                raise node.error("The response cannot also be a predictor.")
            if len(term) > 1 and (_is_bar(node) or _is_offset(node)):
                raise node.error("This cannot be part of an interaction; add it with +.")
        if _is_bar(node):
            groups += _group_terms(node, variables)
        elif _is_offset(node):
            offsets.append(node.label)
        else:
            fixed.append(term)
        if len(groups) > MAX_TERMS:
            raise node.error(f"This expands to too many terms (the limit is {MAX_TERMS:,}); use fewer.")
    used = [*fixed, offsets, *(term for group in groups for term in (*group.effects.terms, group.group))]
    return Formula(
        text=text,
        response=response,
        right=right,
        fixed=Terms(expander.intercept, tuple(fixed)),
        offsets=tuple(offsets),
        groups=tuple(groups),
        variables={label: variables[label] for term in used for label in term},
    )
