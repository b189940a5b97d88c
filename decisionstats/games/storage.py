"""Opening a study's database, and committing work to it before anyone is answered."""

import asyncio
import json
import reprlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from decisionstats.dataset.storage.study_database import (
    SCHEMA,
    STUDY_SUFFIXES,
    run_script,
    snapshot_of,
    stored_settings,
    upgrade,
)
from decisionstats.errors import DataError
from decisionstats.games.board import BoardGame
from decisionstats.games.guess import Guess
from decisionstats.games.rules import GameRules, first_problem
from decisionstats.games.search import Search

T = TypeVar("T")
GAMES: dict[str, type[GameRules]] = {"search": Search, "guess": Guess, "board": BoardGame}


class Progress(NamedTuple):
    """How far a stored study has come, and where it was last served, if that is known."""

    host: str | None
    port: int | None
    started: int
    finished: int


def progress_of(path: Path) -> Progress | None:
    """None if there is no study yet. The file is left as it is."""
    if not path.exists() or path.stat().st_size == 0:
        return None
    with snapshot_of(path) as snapshot:
        address = snapshot.execute("SELECT host, port FROM study").fetchone()
        players = snapshot.execute("SELECT count(*), coalesce(sum(completed), 0) FROM players").fetchone()
    return Progress(*address, *players)


def open_study(path: Path, kind: str, given: dict[str, Any]) -> tuple[sqlite3.Connection, GameRules]:
    """Create a study from the settings given, or resume the stored one if they do not contradict it."""
    if path.suffix.lower() not in STUDY_SUFFIXES:
        raise DataError(f"Name the study {path.stem}.sqlite: read_decisions knows a study by its suffix.")
    if not path.exists():
        _checked(kind, given)  # bad settings leave no empty file behind
    try:
        connection = sqlite3.connect(path.resolve(), isolation_level=None, timeout=2)
        try:
            return connection, _create_or_resume(connection, path, kind, given)
        except BaseException:
            connection.close()
            raise
    except sqlite3.Error as error:
        raise DataError(f"{path} cannot be used for a study: {error}.") from error


def _create_or_resume(
    connection: sqlite3.Connection, path: Path, kind: str, given: dict[str, Any]
) -> GameRules:
    connection.row_factory = sqlite3.Row
    # The default journal is kept: with a write-ahead log, a copy of the file alone would lack recent play.
    connection.execute("PRAGMA synchronous = EXTRA")
    is_new = path.stat().st_size == 0
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if is_new:
            game = _checked(kind, given)
            bounds = {name: box for own in game.by_condition().values() for name, box in own.bounds().items()}
            run_script(connection, SCHEMA)
            connection.execute("INSERT INTO study (settings, bounds) VALUES ('', ?)", (json.dumps(bounds),))
        else:
            upgrade(connection, path)
            game = _resumed(stored_settings(connection), path, kind, given)
        connection.execute("UPDATE study SET settings = ?", (game.model_dump_json(),))
        return game


def _resumed(stored: dict[str, Any], path: Path, kind: str, given: dict[str, Any]) -> GameRules:
    if stored["game"] != kind:
        raise DataError(f"{path} holds a study of the {stored['game']} game; use another --db.")
    before, game = (_checked(kind, settings) for settings in (stored, stored | given))
    was, now = (rules.model_dump(mode="json", exclude={"return_url"}) for rules in (before, game))
    changed = [f"{name}={reprlib.repr(value)}" for name, value in was.items() if value != now[name]]
    if changed:
        raise DataError(
            f"{path} was started with {', '.join(changed)}, and all its players must play the same game. "
            "Leave the settings out to resume it, or use another --db."
        )
    return game


def _checked(kind: str, settings: dict[str, Any]) -> GameRules:
    try:
        return GAMES[kind].model_validate(settings)
    except ValidationError as error:
        raise DataError(first_problem(error)) from error


class Committer:
    """Runs jobs one at a time and hands back each result only when it is on disk.

    Jobs that arrive together share a commit, so a crowd on a slow disk waits for one flush and not one each.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def run(self, job: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit_waiting)
        future = loop.create_future()
        self._waiting.append((job, future))
        outcome = await future
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _commit_waiting(self) -> None:
        batch, self._waiting = self._waiting, []
        try:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                outcomes = [self._attempt(job) for job, _ in batch]
        except sqlite3.Error as error:
            outcomes = [error] * len(batch)
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            if not future.cancelled():
                future.set_result(outcome)

    def _attempt(self, job: Callable[[], Any]) -> Any:
        """The job's result, or its error with its writes undone. A database error fails the whole batch."""
        self._connection.execute("SAVEPOINT job")
        try:
            return job()
        except sqlite3.Error:
            raise
        except Exception as error:
            self._connection.execute("ROLLBACK TO job")
            return error
