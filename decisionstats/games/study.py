"""What a player can do: start, decide, and see their own game. Each call runs inside a transaction."""

import hashlib
import itertools
import json
import secrets
import sqlite3
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from starlette.exceptions import HTTPException

from decisionstats.errors import DataError
from decisionstats.games.rules import Arrival, Columns, GameRules, Move, chance

# Consonants only: a code spells no word, and no spreadsheet takes it for a number.
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
# An id with more starts than this is not one person, but a link that was sent to many.
MOST_RETURNS = 3


@dataclass(frozen=True)
class RunningStudy:
    """A running study. A player is known by a secret key, since others may know their participant id."""

    connection: sqlite3.Connection
    game: GameRules

    @cached_property
    def games(self) -> dict[str | None, GameRules]:
        """The game of each condition."""
        return self.game.by_condition()

    def start(self, key: str, arrival: Arrival) -> dict[str, Any]:
        """Deal a new player their rounds. A known key just resumes."""
        if self._find(key) is None:
            answers = {name: answer for name, answer in arrival.answers.items() if answer}
            self.game.require_answers(answers)
            if self.game.id_parameter and arrival.participant is None:
                raise DataError("This link lacks your id. Please use the link that you were given.")
            user, attempt = self._new_user(arrival.participant)
            condition = self._condition(arrival.participant, attempt)
            code = self.game.completion_code or "".join(secrets.choice(CODE_LETTERS) for _ in range(10))
            player = self._insert(
                "players",
                key_hash=_hashed(key),
                user=user,
                participant=arrival.participant,
                attempt=attempt,
                condition=condition,
                answers=json.dumps(answers),
                completion_code=code,
                started=time.time(),
            )
            for number, dealt in enumerate(self.games[condition].deal(), start=1):
                self._insert("rounds", player=player, round=number, **dealt)
        return self.view(key)

    def view(self, key: str) -> dict[str, Any]:
        """All that a browser is told of a game: the round last played in, and the code once earned."""
        player = self._player(key)
        rounds, latest = self.connection.execute(
            "SELECT count(*), (SELECT max(round) FROM decisions WHERE player = :id) "
            "FROM rounds WHERE player = :id",
            {"id": player["player"]},
        ).fetchone()
        game, number = self.games[player["condition"]], latest or 1
        decisions = self._decisions(player["player"], number)
        over = game.is_over(decisions)
        code = player["completion_code"] if player["completed"] else None
        return {
            "settings": game.public(),
            "round": number,
            "rounds": rounds,
            "revealed": self._revealed(player["player"], number),
            "decisions": decisions,
            "over": over,
            "next_revealed": self._revealed(player["player"], number + 1) if over else None,
            "completion_code": code,
            "return_url": game.return_link(code, player["participant"]) if code else None,
        }

    def decide(self, key: str, move: Move) -> dict[str, Any]:
        """Store the player's next decision. One that is already stored is answered again and not counted."""
        row, view = self._player(key), self.view(key)
        player, game = row["player"], self.games[row["condition"]]
        choice = move.model_dump(exclude=set(Move.model_fields))
        expected = (view["round"] + 1, 1) if view["over"] else (view["round"], len(view["decisions"]) + 1)
        if view["completion_code"] or (move.round, move.iteration) != expected:
            stored = self._decisions(player, move.round)[move.iteration - 1 : move.iteration]
            if stored and choice.items() <= stored[0].items():
                return view
            raise HTTPException(409, "That is not the next move of this game.")

        outcome = game.outcome(choice, self._dealt(player, move.round))
        self._insert("decisions", player=player, received=time.time(), **move.model_dump(), **outcome)
        if move.round == view["rounds"] and game.is_over(self._decisions(player, move.round)):
            self.connection.execute("UPDATE players SET completed = 1 WHERE player = ?", (player,))
        return self.view(key)

    def _find(self, key: str) -> sqlite3.Row | None:
        return self.connection.execute("SELECT * FROM players WHERE key_hash = ?", (_hashed(key),)).fetchone()

    def _player(self, key: str) -> sqlite3.Row:
        player = self._find(key)
        if player is None:
            raise HTTPException(404, "This browser has not started a game.")
        return player

    def _decisions(self, player: int, number: int) -> list[Columns]:
        columns = ", ".join(self.game.public_columns)
        query = f"SELECT {columns} FROM decisions WHERE player = ? AND round = ? ORDER BY iteration"
        return [dict(row) for row in self.connection.execute(query, (player, number))]

    def _dealt(self, player: int, number: int) -> Columns:
        """The row of one of the player's rounds; empty after the last."""
        query = "SELECT * FROM rounds WHERE player = ? AND round = ?"
        return dict(self.connection.execute(query, (player, number)).fetchone() or {})

    def _revealed(self, player: int, number: int) -> Columns | None:
        dealt = self._dealt(player, number)
        if dealt.get("revealed_score") is None:
            return None
        return {name: dealt[f"revealed_{name}"] for name in ("x", "y", "score")}

    def _condition(self, participant: str | None, attempt: int) -> str | None:
        """A random one of the conditions with the fewest people. Who comes back keeps theirs."""
        if not self.game.conditions:
            return None
        if 1 < attempt <= MOST_RETURNS:
            query = "SELECT condition FROM players WHERE participant = ? AND attempt = 1"
            return self.connection.execute(query, (participant,)).fetchone()[0]
        query = "SELECT condition FROM players WHERE attempt = 1 OR attempt > ?"
        people = Counter(condition for (condition,) in self.connection.execute(query, (MOST_RETURNS,)))
        fewest = min(people[name] for name in self.game.conditions)
        return chance.choice([name for name in self.game.conditions if people[name] == fewest])

    def _new_user(self, participant: str | None) -> tuple[str, int]:
        """A name that no player has, and which attempt under this participant id it is.

        An id that is taken gets a new game. Refusing it would let a stranger lock a participant out, strand
        one who lost their key, and tell anyone who has taken part.
        """
        query = "SELECT count(*) + 1 FROM players WHERE participant IS ?"
        count = self.connection.execute(query, (participant,)).fetchone()[0]
        for number in itertools.count(count):
            if participant is None:
                user = f"anonymous{number}"
            else:
                user = participant if number == 1 else f"{participant} ({number})"
            if not self.connection.execute("SELECT 1 FROM players WHERE user = ?", (user,)).fetchone():
                break
        return user, count if participant else 1

    def _insert(self, table: str, **columns: object) -> int | None:
        query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.connection.execute(query, tuple(columns.values())).lastrowid


def _hashed(key: str) -> str:
    """Only hashes are stored, so a copy of the database opens nobody's game."""
    return hashlib.sha256(key.encode()).hexdigest()
