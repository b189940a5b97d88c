"""The errors and warnings that the package raises, and the checks of settings."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

# The last two call back into the package.
_BETWEEN_CALL_AND_WARNING = ("decisionstats", "contextlib", "xarray")


@dataclass(frozen=True)
class Keyword:
    """A keyword argument that a remedy names, with the value to give it if there is one."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


class Message(str):
    """Text made of words and keywords. It reads as Python; the command line words it with its options.

    Join messages with ``Message(a, " ", b)``: an f-string keeps the text but forgets the keywords.
    """

    parts: tuple[str | Keyword, ...]

    def __new__(cls, *parts: str | Keyword) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(
            piece for part in parts for piece in (part.parts if isinstance(part, Message) else [part])
        )
        return message

    def worded(self, word: Callable[[Keyword], str]) -> str:
        """The text, with each keyword as `word` writes it."""
        return "".join(word(part) if isinstance(part, Keyword) else part for part in self.parts)


class Note(Message):
    """Something about a result that needs the reader's attention.

    Attributes
    ----------
    kind : str
        What it is about, such as "singular". Programs test this, since the wording may change.
    """

    kind: str

    def __new__(cls, *parts: str | Keyword, kind: str = "other") -> Self:
        note = super().__new__(cls, *parts)
        note.kind = kind
        return note


class DecisionStatsError(Exception):
    """Base of every error that the package raises on purpose."""

    def __init__(self, *parts: str | Keyword) -> None:
        self.message = Message(*parts)
        super().__init__(self.message)


class DataError(DecisionStatsError, ValueError):
    """The data or a setting cannot be used. The message names the place and the remedy."""


class FormulaError(DecisionStatsError, ValueError):
    """A formula cannot be used. The message points at the place in it."""


class DecisionStatsWarning(UserWarning):
    """A result was computed, but something about it needs the reader's attention. `note` says what."""

    def __init__(self, note: str) -> None:
        self.note = note if isinstance(note, Note) else Note(note)
        super().__init__(self.note)


def warn(*notes: Note) -> None:
    """Warn of each note, at the line from which the user called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _BETWEEN_CALL_AND_WARNING:
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(DecisionStatsWarning(note), stacklevel=level)


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Refuse a setting that is not one of `choices`."""
    if value not in choices:
        raise DataError(Keyword(name, value), f" is not known; use one of {', '.join(map(repr, choices))}.")


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_level(level: float) -> None:
    """Refuse a confidence level outside (0, 1)."""
    if not 0 < level < 1:
        raise DataError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
