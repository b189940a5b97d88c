"""Read formula text into a tree, by R's grammar. Nothing here or downstream hands text to Python."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from decisionstats.dataset.names import remedy_for_missing
from decisionstats.errors import FormulaError

MAX_LENGTH = 10_000
MAX_NESTING = 50

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_NAME}|`[^`]+`)
    |(?P<text>"[^"]*"|'[^']*')
    |(?P<symbol>%in%|%%|\*\*|\|\||[<>=!]=|[-+*/^:~|&!<>=(),])
    |(?P<space>\s+)""",
    re.VERBOSE,
)
# From loosest to tightest, as in R; None is the place of the unary signs.
_LEVELS = ("| ||", "&", "== != < > <= >=", "+ -", "* /", "%in% %%", ":", None, "^")
_PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS) if level for symbol in level.split()}
_UNARY = {"!": _PRECEDENCE["=="], "-": _LEVELS.index(None), "+": _LEVELS.index(None)}
_UNSPACED = ("/", "^", ":", "%%")

Kind = Literal["name", "dot", "number", "text", "logical", "call", "keyword", "brackets", "unary", "chain"]


@dataclass(frozen=True, eq=False)
class Node:
    """A piece of a formula. A chain is operands joined by operators of one precedence, as in a + b - c."""

    kind: Kind
    value: str
    label: str  # as R prints it
    source: str
    start: int
    end: int
    children: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()
    depth: int = 0

    def error(self, message: str) -> FormulaError:
        """An error that underlines this piece."""
        return pointing_error(message, self.source, self.start, self.end)

    def walk(self) -> Iterator["Node"]:
        """This piece and all within it, from left to right."""
        yield self
        for child in self.children:
            yield from child.walk()

    def columns(self) -> list[str]:
        """The names of the data columns that it reads."""
        return [node.value for node in self.walk() if node.kind == "name"]

    def as_column(self, name: str) -> "Node":
        """A column's name, standing in this piece's place."""
        return replace(self, kind="name", value=name, label=quoted(name))


def quoted(name: str) -> str:
    """A column's name as a formula writes it."""
    is_plain = re.fullmatch(_NAME, name) and name not in (".", "TRUE", "FALSE", "True", "False", "Inf")
    return name if is_plain else f"`{name}`"


def pointing_error(message: str, source: str, start: int, end: int) -> FormulaError:
    """The message, then the formula around the place, with the place underlined."""
    first, end = max(0, start - 60), min(end, start + 60)
    shown = "".join(letter if letter.isprintable() else " " for letter in source[first : end + 40])
    return FormulaError(f"{message}\n    {shown}\n    {' ' * (start - first)}{'^' * max(1, end - start)}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a sentence that refuses a name: what makes it, the nearest known one, or a list."""
    return f". {remedy_for_missing(name, known, quoted)}"


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _tokens(source: str) -> Iterator[_Token]:
    place = 0
    while place < len(source):
        found = _TOKEN.match(source, place)
        if found is None:
            problem = "is never closed" if source[place] in "`'\"" else "has no meaning in a formula"
            advice = "A column with an unusual name goes in backticks, like `reaction time`."
            raise pointing_error(f"{source[place]!r} {problem}. {advice}", source, place, place + 1)
        if found.lastgroup != "space":
            yield _Token(str(found.lastgroup), "^" if found[0] == "**" else found[0], *found.span())
        place = found.end()
    yield _Token("end", "", place, place)


class _Parser:
    """Precedence climbing over the tokens."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = list(_tokens(source))[::-1]

    def error(self, message: str) -> FormulaError:
        return pointing_error(message, self.source, self.tokens[-1].start, self.tokens[-1].end)

    def expect(self, text: str, message: str) -> _Token:
        if self.tokens[-1].text != text:
            raise self.error(message)
        return self.tokens.pop()

    def check_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(f"The formula is nested over {MAX_NESTING} deep; compute a column beforehand.")

    def node(self, kind: Kind, value: str, label: str, start: int, end: int, *children: Node) -> Node:
        depth = 1 + max((child.depth for child in children), default=0)
        self.check_depth(depth)
        return Node(kind, value, label, self.source, start, end, children, depth=depth)

    def expression(self, loosest: int, depth: int) -> Node:
        self.check_depth(depth)
        left = self.operand(depth)
        while (rank := _PRECEDENCE.get(self.tokens[-1].text, -1)) >= loosest:
            operands, operators, label = [left], [], left.label
            while _PRECEDENCE.get(self.tokens[-1].text) == rank:
                symbol = self.tokens.pop().text
                operands.append(self.expression(rank if symbol == "^" else rank + 1, depth + 1))
                operators.append(symbol)
                label += (symbol if symbol in _UNSPACED else f" {symbol} ") + operands[-1].label
            left = self.node("chain", "", label, left.start, operands[-1].end, *operands)
            left = replace(left, operators=tuple(operators))
        return left

    def operand(self, depth: int) -> Node:
        kind, text, start, end = self.tokens[-1]
        if kind == "end" or (kind == "symbol" and text != "(" and text not in _UNARY):
            raise self.error("A column, a number or a bracket is missing here.")
        self.tokens.pop()
        if text in _UNARY:
            inner = self.expression(_UNARY[text], depth + 1)
            return self.node("unary", text, text + inner.label, start, inner.end, inner)
        if text == "(":
            inner = self.expression(0, depth + 1)
            end = self.expect(")", "An operator or a closing bracket is missing here.").end
            return self.node("brackets", "", f"({inner.label})", start, end, inner)
        if kind == "number" or text == "Inf":
            return self.node("number", text, f"{float(text):.15g}".replace("inf", "Inf"), start, end)
        if kind == "text":
            return self.node("text", text[1:-1], f'"{text[1:-1]}"', start, end)
        if self.tokens[-1].text == "(":
            return self.call(text, start, depth)
        if text in ("TRUE", "FALSE", "True", "False"):
            return self.node("logical", text.upper(), text.upper(), start, end)
        name = text.strip("`")
        return self.node("dot" if text == "." else "name", name, quoted(name), start, end)

    def call(self, name: str, start: int, depth: int) -> Node:
        self.tokens.pop()
        arguments = [self.argument(depth + 1)]
        while self.tokens[-1].text == ",":
            self.tokens.pop()
            arguments.append(self.argument(depth + 1))
        if name == "C":
            arguments[1:] = map(_contrast_as_text, arguments[1:])
        end = self.expect(")", "A comma or a closing bracket is missing here.").end
        label = f"{name}({', '.join(argument.label for argument in arguments)})"
        return self.node("call", name, label, start, end, *arguments)

    def argument(self, depth: int) -> Node:
        if self.tokens[-1].kind != "name" or self.tokens[-2].text != "=":
            return self.expression(0, depth)
        keyword, _ = self.tokens.pop(), self.tokens.pop()
        given = self.expression(0, depth)
        label = f"{keyword.text} = {given.label}"
        return self.node("keyword", keyword.text, label, keyword.start, given.end, given)


def _contrast_as_text(argument: Node) -> Node:
    """R names contrasts without quotes, as in C(f, sum)."""
    if argument.kind == "keyword":
        return replace(argument, children=(_contrast_as_text(argument.children[0]),))
    return replace(argument, kind="text") if argument.kind == "name" else argument


def parse(source: str) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`."""
    if not isinstance(source, str):
        raise FormulaError(
            f'The formula comes first, as text such as "pareto ~ acr"; this is a {type(source).__name__}.'
        )
    if len(source) > MAX_LENGTH:
        raise FormulaError(
            f"The formula has {len(source):,} characters and the limit is {MAX_LENGTH:,}. "
            "A dot stands for all other columns, as in y ~ ."
        )
    parser = _Parser(source)
    if parser.tokens[-1].text == "~":
        raise parser.error("The response is missing: write response ~ terms.")
    response = parser.expression(0, 0)
    parser.expect("~", "A ~ is missing here: write response ~ terms, with backticks around unusual names.")
    terms = parser.expression(0, 0)
    parser.expect("", "An operator such as + is missing here, or a name with spaces needs backticks.")
    if terms.operators in (("|",), ("||",)) and not _ends_in_intercept(terms.children[0]):
        terms = parser.node("brackets", "", f"({terms.label})", terms.start, terms.end, terms)
    return response, terms


def _ends_in_intercept(effects: Node) -> bool:
    """Whether it is like the `x + 1` of `y ~ x + 1 | g`, which was surely meant as `y ~ x + (1 | g)`."""
    return effects.operators[-1:] == ("+",) and effects.children[-1].label == "1"
