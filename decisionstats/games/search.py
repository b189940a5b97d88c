"""The search game: clicks on a continuous field."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from decisionstats.dataset.functions import BENCHMARK_NAMES, benchmark
from decisionstats.errors import DataError, require_choice
from decisionstats.games.rules import Columns, GameRules, Move, chance

Unit = Annotated[float, Field(ge=0, le=1)]


class Shot(Move):
    """A click, in fractions of the field from its bottom left. The function's own box would betray it."""

    field_x: Unit
    field_y: Unit


class Search(GameRules):
    """Find the highest score of a hidden function within a budget of clicks."""

    move_type = Shot
    varying_settings: ClassVar[set[str]] = {"functions", "budget"}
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

    def deal(self) -> list[Columns]:
        return [{"function": function} for function in chance.sample(self.functions, len(self.functions))]

    def outcome(self, choice: Columns, dealt: Columns) -> Columns:
        hidden = benchmark(dealt["function"])
        lower, upper = np.transpose(hidden.bounds)
        point = np.minimum(lower + (upper - lower) * [choice["field_x"], choice["field_y"]], upper)
        return {"x": float(point[0]), "y": float(point[1]), "score": float(hidden(point))}

    def is_over(self, decisions: list[Columns]) -> bool:
        return len(decisions) >= self.budget
