"""The board game of Wu, Schulz and colleagues: clicks on tiles with noisy, spatially correlated scores."""

import json
import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from decisionstats.errors import DataError
from decisionstats.games.rules import Columns, GameRules, Move, chance

MOST_TILES_A_SIDE = 30
USUAL_SIZE, USUAL_LENGTH_SCALE = (8, 8), 2.0
# In shares of the scale. A random board's top varies, so that no score tells a player that it is the best.
RANDOM_BOTTOM, RANDOM_TOP = 0.05, (0.7, 0.9)

Side = Annotated[int, Field(ge=2, le=MOST_TILES_A_SIDE)]
Score = Annotated[float, Field(ge=-(10**9), le=10**9)]
Values = list[list[float]]  # values[x][y]


class TileClick(Move):
    """A tile, counted from 0 at the bottom left."""

    x: int = Field(ge=0)
    y: int = Field(ge=0)


class BoardGame(GameRules):
    """Earn points by clicking tiles, new ones or the same again."""

    move_type = TileClick
    varying_settings: ClassVar[set[str]] = {
        *("rounds", "clicks", "noise", "scale"),
        *("size", "length_scale", "boards"),
    }
    public_settings: ClassVar[set[str]] = {"clicks", "scale"}
    public_columns = ("x", "y", "score")

    game: Literal["board"] = "board"
    opening: str = (
        "Every tile of a board hides a number of points. Click or tap a tile to earn them, and try to earn "
        "as many as you can before your clicks run out. Darker tiles gave more.\n\nYou may click a tile "
        "again, and its points may vary a little. Tiles near each other tend to give similar points. Each "
        "round has a new board. A tile that is shown before your first click earns nothing.\n\nOn a "
        "keyboard, move with the arrow keys and click with Enter or Space."
    )
    rounds: int = Field(10, ge=1, le=100)
    clicks: int = Field(20, ge=1, le=500)
    reveal: bool = True
    scale: tuple[Score, Score] = (0, 100)
    noise: Annotated[Score, Field(ge=0)] | None = None
    size: tuple[Side, Side] | None = None
    length_scale: float | None = Field(None, ge=0, le=1000)
    boards: dict[str, Values] | None = None

    @model_validator(mode="after")
    def _playable(self) -> Self:
        low, high = self.scale
        if low >= high:
            raise DataError(f"scale: {low:g} must be below {high:g}")
        if self.boards is None:
            return self
        if self.size is not None or self.length_scale is not None:
            raise DataError("--size and --length-scale describe random boards; leave them out with --boards")
        if len(self.boards) < self.rounds:
            raise DataError(
                f"{len(self.boards)} board(s) are too few for {self.rounds} rounds, as nobody plays a board "
                "twice; add boards or lower --rounds"
            )
        values = np.array(list(self.boards.values()))
        tenth = (high - low) / 10
        if values.min() < low - tenth or values.max() > high + tenth or np.ptp(values) < tenth:
            raise DataError(
                f"the boards' values run from {values.min():g} to {values.max():g}, and the colours from "
                f"{low:g} to {high:g}; give a --scale LOW:HIGH that suits them"
            )
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """The tiles across and up."""
        return np.shape(next(iter(self.boards.values()))) if self.boards else self.size or USUAL_SIZE

    @property
    def decimals(self) -> int:
        """The fewest that give the scale 50 steps."""
        return max(0, math.ceil(math.log10(50 / (self.scale[1] - self.scale[0]))))

    def public(self) -> dict[str, Any]:
        return super().public() | {"shape": self.shape, "decimals": self.decimals}

    def deal(self) -> list[Columns]:
        rounds: list[Columns] = []
        for number, (name, values) in enumerate(self._draw_boards(), start=1):
            rounds.append({"function": f"round{number}", "board": name, "true_scores": json.dumps(values)})
            if self.reveal:
                x, y = map(chance.randrange, self.shape)
                rounds[-1] |= {"revealed_x": x, "revealed_y": y, "revealed_score": self._noisy(values[x][y])}
        return rounds

    def outcome(self, choice: Columns, dealt: Columns) -> Columns:
        values = json.loads(dealt["true_scores"])
        if choice["x"] >= len(values) or choice["y"] >= len(values[0]):
            raise DataError("That tile is not on the board.")
        return {"score": self._noisy(values[choice["x"]][choice["y"]])}

    def is_over(self, decisions: list[Columns]) -> bool:
        return len(decisions) >= self.clicks

    def _draw_boards(self) -> list[tuple[str | None, Values]]:
        """One player's boards: some of the file's in a random order, or new ones, which have no names."""
        if self.boards:
            return [(name, self.boards[name]) for name in chance.sample(list(self.boards), self.rounds)]
        from decisionstats.search.tasks import random_boards  # slow to import, and no other game needs it

        length_scale = USUAL_LENGTH_SCALE if self.length_scale is None else self.length_scale
        low, high = self.scale
        boards: list[tuple[str | None, Values]] = []
        for board in random_boards(self.shape, length_scale, count=self.rounds, score_range=(0, 1)):
            shares = RANDOM_BOTTOM + board.values * (chance.uniform(*RANDOM_TOP) - RANDOM_BOTTOM)
            boards.append((None, (low + shares * (high - low)).round(self.decimals + 3).tolist()))
        return boards

    def _noisy(self, value: float) -> float:
        """A score, rounded as the page shows it: what is stored is what the player saw."""
        noise = (self.scale[1] - self.scale[0]) / 100 if self.noise is None else self.noise
        return round(chance.normalvariate(value, noise), self.decimals)
