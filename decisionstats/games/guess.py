"""The guessing game: questions about a hidden number."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from decisionstats.errors import DataError
from decisionstats.games.rules import Columns, GameRules, Move, chance

MOST_QUESTIONS_A_ROUND = 2000

Limit = Annotated[int, Field(ge=-(10**9), le=10**9)]


class Ask(Move):
    """A question about the hidden number."""

    guess: int
    question: Literal["bigger", "equal"]


class Guess(GameRules):
    """Find a hidden whole number by asking whether it is bigger than, or equal to, a guess."""

    move_type = Ask
    varying_settings: ClassVar[set[str]] = {"low", "high", "rounds"}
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

    def deal(self) -> list[Columns]:
        return [
            {"function": f"round{number}", "target": chance.randint(self.low, self.high)}
            for number in range(1, self.rounds + 1)
        ]

    def outcome(self, choice: Columns, dealt: Columns) -> Columns:
        guess, target = choice["guess"], dealt["target"]
        if not self.low <= guess <= self.high:
            raise DataError(f"Choose a whole number from {self.low} to {self.high}.")
        holds = target > guess if choice["question"] == "bigger" else target == guess
        return {"answer": "yes" if holds else "no"}

    def is_over(self, decisions: list[Columns]) -> bool:
        found = any(asked["question"] == "equal" and asked["answer"] == "yes" for asked in decisions[-1:])
        return found or len(decisions) >= MOST_QUESTIONS_A_ROUND
