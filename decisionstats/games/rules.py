"""What every game has: a study's settings, its conditions, and what a browser may send."""

import secrets
from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from decisionstats.errors import DataError

# The parameters of a link that may hold the participant's id. The first that is present counts.
FORMAT_1_ID_PARAMETERS = ("participant", "PROLIFIC_PID", "workerId")
ID_PARAMETERS = (*FORMAT_1_ID_PARAMETERS, "participant_id", "subject", "subject_id", "pid", "id")
chance = secrets.SystemRandom()  # a seed could be worked out from the rounds that a player has seen

Line = Annotated[str, Field(max_length=500, pattern=r"^\P{Cc}*$")]
Label = Annotated[Line, Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,39}$")]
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


class Question(Checked):
    """A question about the player. Without choices, the answer is typed."""

    name: str = Field(pattern=r"^[A-Za-z0-9_]{1,40}$")
    text: Label
    choices: list[Label] = []


class GameRules(Checked, ABC):
    """A study's settings, with the rules that follow from them."""

    move_type: ClassVar[type[Move]]
    varying_settings: ClassVar[set[str]]  # those that a condition may set, beside the instructions
    public_settings: ClassVar[set[str]]
    public_columns: ClassVar[tuple[str, ...]]

    opening: str
    instructions: str | None = None
    questions: list[Question] = Field([], max_length=20)
    completion_code: Label | None = None
    return_url: Label | None = None
    id_parameter: Name | None = None
    conditions: dict[Name, dict[str, Any]] = Field({}, max_length=64)  # each one's own settings
    began_in_format_1: bool = False

    @field_validator("questions")
    @classmethod
    def _distinct_names(cls, questions: list[Question]) -> list[Question]:
        if len({question.name for question in questions}) < len(questions):
            raise DataError("give each question a name of its own")
        return questions

    @field_validator("return_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise DataError("give a whole address, starting with https://")
        if "{" in url.replace("{code}", "").replace("{participant}", ""):
            raise DataError("only {code} and {participant} can be filled in")
        return url

    @model_validator(mode="after")
    def _playable_conditions(self) -> Self:
        if len(self.conditions) == 1:
            raise DataError("conditions: name two or more; one that changes no setting needs only its name")
        varying = {"instructions", *self.varying_settings}
        for name, own in self.conditions.items():
            if shared := sorted(own.keys() - varying):
                raise DataError(
                    f"condition {name}: {shared[0]} is the same for all players. A condition may set "
                    f"{', '.join(sorted(varying))}."
                )
            try:
                self.in_condition(name)
            except ValidationError as error:
                raise DataError(f"condition {name}: {first_problem(error)}") from error
        return self

    def in_condition(self, name: str) -> Self:
        """The game that the players of one condition play."""
        return self.model_validate(dict(self) | self.conditions[name] | {"conditions": {}})

    def by_condition(self) -> dict[str | None, Self]:
        """Each condition's game. A study without conditions has one game, under None."""
        return {name: self.in_condition(name) for name in self.conditions} or {None: self}

    def welcome(self) -> dict[str, Any]:
        """What a browser is told before its player has started, which is the same in every condition."""
        # Browsers file their keys under the id, so a study must go on reading links as it did at first.
        usual = FORMAT_1_ID_PARAMETERS if self.began_in_format_1 else ID_PARAMETERS
        link = {
            "parameters": [self.id_parameter] if self.id_parameter else usual,
            "exact": self.began_in_format_1,
            "required": self.id_parameter is not None,
        }
        return self.model_dump(include={"game", "opening", "questions"}) | {"link": link}

    def public(self) -> dict[str, Any]:
        """The settings that a player's browser may know."""
        return self.model_dump(include={"instructions", *self.public_settings})

    def return_link(self, code: str, participant: str | None) -> str | None:
        """Where a player who has finished is sent."""
        if self.return_url is None:
            return None
        with_code = self.return_url.replace("{code}", quote(code, safe=""))
        return with_code.replace("{participant}", quote(participant or "", safe=""))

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
    def deal(self) -> list[Columns]:
        """A new player's rounds, as rows of the table `rounds`."""

    @abstractmethod
    def outcome(self, choice: Columns, dealt: Columns) -> Columns:
        """The columns that follow from a player's choice."""

    @abstractmethod
    def is_over(self, decisions: list[Columns]) -> bool:
        """Whether a round with these decisions has ended."""
