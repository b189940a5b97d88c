"""The settings and the rules of each game, and what a browser may send."""

import secrets
from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from decisionstats.dataset.functions import BENCHMARK_NAMES, benchmark
from decisionstats.errors import DataError, require_choice

MOST_QUESTIONS_A_ROUND = 2000
_chance = secrets.SystemRandom()  # a seed could be worked out from the rounds that a player has seen

Line = Annotated[str, Field(max_length=500, pattern=r"^\P{Cc}*$")]
Label = Annotated[Line, Field(min_length=1)]
Unit = Annotated[float, Field(ge=0, le=1)]
Limit = Annotated[int, Field(ge=-(10**9), le=10**9)]
Columns = dict[str, Any]


class Checked(BaseModel):
    """Values from outside: unknown fields and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, frozen=True)


def first_problem(error: ValidationError) -> str:
    """One line on what was refused, which does not repeat the value."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    place = " ".join(part for part in problem["loc"] if isinstance(part, str))
    return f"{place}: {message}" if place else message


class Arrival(Checked):
    """What a player sends to start."""

    participant: Annotated[Label, Field(max_length=100)] | None = None
    answers: dict[str, Line] = {}


class Move(Checked):
    """A decision. It names its own place in the game, so that sending it twice is harmless."""

    round: int = Field(ge=1, le=10**6)
    iteration: int = Field(ge=1, le=10**6)
    response_time: float = Field(ge=0, le=10**8)


class Shot(Move):
    """A click, in fractions of the field from its bottom left. The function's own box would betray it."""

    field_x: Unit
    field_y: Unit


class Ask(Move):
    """A question about the hidden number."""

    guess: int
    question: Literal["bigger", "equal"]


class Question(Checked):
    """A question about the player. Without choices, the answer is typed."""

    name: str = Field(pattern=r"^[A-Za-z0-9_]{1,40}$")
    text: Label
    choices: list[Label] = []


class Rules(Checked, ABC):
    """A study's settings, with the rules that follow from them."""

    move_type: ClassVar[type[Move]]
    public_settings: ClassVar[set[str]]
    public_columns: ClassVar[tuple[str, ...]]

    opening: str
    questions: list[Question] = Field([], max_length=20)
    completion_code: Label | None = None

    @field_validator("questions")
    @classmethod
    def _distinct_names(cls, questions: list[Question]) -> list[Question]:
        if len({question.name for question in questions}) < len(questions):
            raise DataError("give each question a name of its own")
        return questions

    def public(self) -> dict[str, Any]:
        """The settings that a browser may know."""
        return self.model_dump(include={"game", "opening", "questions", *self.public_settings})

    def require_answers(self, answers: dict[str, str]) -> None:
        """Refuse an answer to a question that was not asked, or one that is not among the choices."""
        choices = {question.name: question.choices for question in self.questions}
        for name, answer in answers.items():
            if name not in choices or (choices[name] and answer not in choices[name]):
                raise DataError("An answer does not fit the study's questions.")

    def bounds(self) -> dict[str, list[list[float]]]:
        """The box of each function."""
        return {}

    @abstractmethod
    def deal(self) -> list[tuple[str, int | None]]:
        """A new player's rounds: the name and the hidden number of each."""

    @abstractmethod
    def outcome(self, choice: Columns, function: str, target: int) -> Columns:
        """The columns that follow from a player's choice."""

    @abstractmethod
    def is_over(self, decisions: list[Columns]) -> bool:
        """Whether a round with these decisions has ended."""


class Search(Rules):
    """Find the highest score of a hidden function within a budget of clicks."""

    move_type = Shot
    public_settings: ClassVar[set[str]] = {"budget"}
    public_columns = ("field_x", "field_y", "score")

    game: Literal["search"] = "search"
    opening: str = (
        "Every point of a blank field hides a score. Click or tap a point to see it, and try to find the "
        "highest score before your shots run out.\n\nScores can be negative: −2 is higher than −50. "
        "Higher scores get bigger, brighter dots. Each round has a new field."
    )
    functions: list[str] = Field(sorted(BENCHMARK_NAMES), min_length=1)
    budget: int = Field(20, ge=1, le=500)

    @field_validator("functions")
    @classmethod
    def _known_functions(cls, functions: list[str]) -> list[str]:
        for function in functions:
            require_choice("function", function, tuple(BENCHMARK_NAMES))
        if len(set(functions)) < len(functions):
            raise DataError("name each function once")
        return sorted(functions)

    def bounds(self) -> dict[str, list[list[float]]]:
        return {name: np.asarray(benchmark(name).bounds, dtype=float).tolist() for name in self.functions}

    def deal(self) -> list[tuple[str, int | None]]:
        return [(function, None) for function in _chance.sample(self.functions, len(self.functions))]

    def outcome(self, choice: Columns, function: str, target: int) -> Columns:
        hidden = benchmark(function)
        lower, upper = np.transpose(hidden.bounds)
        point = np.minimum(lower + (upper - lower) * [choice["field_x"], choice["field_y"]], upper)
        return {"x": float(point[0]), "y": float(point[1]), "score": float(hidden(point))}

    def is_over(self, decisions: list[Columns]) -> bool:
        return len(decisions) >= self.budget


class Guess(Rules):
    """Find a hidden whole number by asking whether it is bigger than, or equal to, a guess."""

    move_type = Ask
    public_settings: ClassVar[set[str]] = {"low", "high"}
    public_columns = ("guess", "question", "answer")

    game: Literal["guess"] = "guess"
    opening: str = (
        "Find the hidden number. Type a number, then ask whether the hidden one is bigger than it or equal "
        "to it.\n\nYou may ask as often as you like. You have found it when “equal” is answered with yes."
    )
    low: Limit = 1
    high: Limit = 1000
    rounds: int = Field(1, ge=1, le=100)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise DataError(f"low ({self.low}) must be below high ({self.high})")
        return self

    def deal(self) -> list[tuple[str, int | None]]:
        return [(f"round{index + 1}", _chance.randint(self.low, self.high)) for index in range(self.rounds)]

    def outcome(self, choice: Columns, function: str, target: int) -> Columns:
        guess = choice["guess"]
        if not self.low <= guess <= self.high:
            raise DataError(f"Choose a whole number from {self.low} to {self.high}.")
        holds = target > guess if choice["question"] == "bigger" else target == guess
        return {"answer": "yes" if holds else "no"}

    def is_over(self, decisions: list[Columns]) -> bool:
        found = any(asked["question"] == "equal" and asked["answer"] == "yes" for asked in decisions[-1:])
        return found or len(decisions) >= MOST_QUESTIONS_A_ROUND


GAMES: dict[str, type[Rules]] = {"search": Search, "guess": Guess}
