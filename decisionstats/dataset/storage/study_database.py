"""The SQLite file in which the games store a study: its format, and how it is read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from decisionstats.errors import DataError, Note, warn

APPLICATION_ID = int.from_bytes(b"DcSt")
FORMAT_VERSION = 2
STUDY_SUFFIXES = (".sqlite", ".sqlite3", ".db")

# Times are seconds since 1970 by the server's clock. `settings`, `bounds` and `answers` are JSON, and so is
# `true_scores`, a board's values by x and then y.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (settings TEXT NOT NULL, bounds TEXT NOT NULL, host TEXT, port INTEGER);
CREATE TABLE players (
    player INTEGER PRIMARY KEY,
    key_hash TEXT NOT NULL UNIQUE,
    user TEXT NOT NULL UNIQUE,
    participant TEXT,
    attempt INTEGER NOT NULL,
    answers TEXT NOT NULL,
    completion_code TEXT NOT NULL,
    completed INTEGER NOT NULL DEFAULT 0,
    started REAL NOT NULL,
    condition TEXT,
    UNIQUE (participant, attempt)
);
CREATE TABLE rounds (
    player INTEGER REFERENCES players,
    round INTEGER,
    function TEXT NOT NULL,
    target INTEGER,
    board TEXT, true_scores TEXT, revealed_x INTEGER, revealed_y INTEGER, revealed_score REAL,
    PRIMARY KEY (player, round)
) WITHOUT ROWID;
CREATE TABLE decisions (
    player INTEGER,
    round INTEGER,
    iteration INTEGER,
    field_x REAL, field_y REAL, x REAL, y REAL, score REAL,
    guess INTEGER, question TEXT, answer TEXT,
    response_time REAL NOT NULL,
    received REAL NOT NULL,
    PRIMARY KEY (player, round, iteration),
    FOREIGN KEY (player, round) REFERENCES rounds
) WITHOUT ROWID
"""

_FROM_1_TO_2 = """
ALTER TABLE study ADD COLUMN host TEXT;
ALTER TABLE study ADD COLUMN port INTEGER;
ALTER TABLE players ADD COLUMN condition TEXT;
ALTER TABLE rounds ADD COLUMN board TEXT;
ALTER TABLE rounds ADD COLUMN true_scores TEXT;
ALTER TABLE rounds ADD COLUMN revealed_x INTEGER;
ALTER TABLE rounds ADD COLUMN revealed_y INTEGER;
ALTER TABLE rounds ADD COLUMN revealed_score REAL;
UPDATE study SET settings = json_set(settings, '$.began_in_format_1', json('true'));
PRAGMA user_version = 2
"""

# In a snapshot, a revealed tile becomes the first row of its round, if the player clicked in that round.
_REVEALED_AS_DECISIONS = """
CREATE TEMP TABLE decisions AS
SELECT player, round, iteration + 1 AS iteration, x, y, score, response_time, received FROM main.decisions
UNION ALL
SELECT player, round, 1, revealed_x, revealed_y, revealed_score, NULL, NULL
FROM rounds JOIN main.decisions USING (player, round) WHERE iteration = 1
"""
_DECISIONS = """
SELECT player, function, iteration, {columns}, round, response_time, received - started AS elapsed,
    received
FROM decisions JOIN rounds USING (player, round) JOIN players USING (player)
ORDER BY player, round, iteration
"""
_COLUMNS = {
    "search": "x, y, score",
    "guess": "guess, question, answer, target",
    "board": "x, y, score, board",
}
_PLAYERS = """
SELECT player, user, condition, participant, attempt, completed, completion_code, answers,
    strftime('%Y-%m-%dT%H:%M:%SZ', started, 'unixepoch') AS started, max(received) AS ended
FROM players JOIN main.decisions USING (player) GROUP BY player
"""


def run_script(connection: sqlite3.Connection, script: str) -> None:
    """Run statements within the open transaction, which `executescript` would end."""
    for statement in script.split(";"):
        connection.execute(statement)


def upgrade(connection: sqlite3.Connection, path: Path) -> None:
    """Bring a study to the current format. Another program's database, or a later format, is refused."""
    if _format_version(connection, path) == 1:
        run_script(connection, _FROM_1_TO_2)


def _format_version(connection: sqlite3.Connection, path: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DataError(f"{path} is an SQLite database, but not a study made by `decisionstats play`.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if not 1 <= version <= FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {version}, and this release reads up to version {FORMAT_VERSION}; "
            "upgrade decisionstats."
        )
    return version


def stored_settings(connection: sqlite3.Connection) -> dict[str, Any]:
    """The settings with which the study is played."""
    return json.loads(connection.execute("SELECT settings FROM study").fetchone()[0])


@contextmanager
def snapshot_of(path: Path) -> Iterator[sqlite3.Connection]:
    """A copy in memory, in the current format. A running server waits for the copy, and for no query."""
    if not path.is_file():
        raise DataError(f"There is no study {str(path)!r}; check the name and the working directory.")
    # "rw" creates no file, and unlike "ro" lets SQLite undo a write that a killed server left half done.
    uri = f"{database_uri(path.resolve())}?mode=rw"
    try:
        with closing(sqlite3.connect(":memory:")) as snapshot:
            with closing(sqlite3.connect(uri, uri=True, timeout=30)) as source:
                source.execute("BEGIN")
                _format_version(source, path)
                source.backup(snapshot)
            upgrade(snapshot, path)
            yield snapshot
    except sqlite3.Error as error:
        raise DataError(f"{path} cannot be read as a study: {error}.") from error


def read_study(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One row a decision, and the keywords with which `read_decisions` turns the rows into a Dataset."""
    with snapshot_of(path) as snapshot:
        settings = stored_settings(snapshot)
        if settings.get("reveal"):
            snapshot.execute(_REVEALED_AS_DECISIONS)
        frame = _query(snapshot, _DECISIONS.format(columns=_COLUMNS[settings["game"]]))
        if frame.empty:
            raise DataError(f"{path} holds no decisions yet: nobody has played.")
        players = _players(_query(snapshot, _PLAYERS), settings, frame)
        keywords: dict[str, Any] = {}
        if settings["game"] == "board":
            frame, keywords = _with_boards(frame, snapshot)
            keywords["given"] = int(settings["reveal"])
        elif settings["game"] == "search":
            bounds = json.loads(snapshot.execute("SELECT bounds FROM study").fetchone()[0])
            played = {function: bounds[function] for function in frame["function"].unique()}
            keywords = {"location": ["x", "y"], "bounds": played, "tiles": False}
    frame = frame.merge(players, on="player", how="left").drop(columns=["player", "received"])
    unused = [
        name for name in ("participant", "condition", "board") if name in frame and frame[name].isna().all()
    ]
    return frame.drop(columns=unused), keywords


def _query(snapshot: sqlite3.Connection, query: str) -> pd.DataFrame:
    rows = snapshot.execute(query)
    return pd.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])


def _players(players: pd.DataFrame, settings: dict[str, Any], decisions: pd.DataFrame) -> pd.DataFrame:
    """One row for each player who made a decision, with their variables."""
    _warn_of_repeated_ids(players)
    players = players.sort_values("ended", ignore_index=True)
    ended, is_anonymous = players.pop("ended"), players["participant"].isna()
    finishes = players.groupby("participant")["completed"].cumsum()
    players["first_finish"] = ((players["completed"] == 1) & (is_anonymous | (finishes == 1))).astype(int)
    players["earlier_decisions"] = _earlier_decisions(players, ended, decisions)

    answers = players.pop("answers").map(json.loads)
    for name in (question["name"] for question in settings["questions"]):
        players[f"player_{name}"] = [given.get(name) for given in answers]
    if settings["game"] == "guess":
        own = [settings | settings.get("conditions", {}).get(name, {}) for name in players["condition"]]
        players = players.assign(low=[game["low"] for game in own], high=[game["high"] for game in own])
    return players


def _earlier_decisions(players: pd.DataFrame, ended: pd.Series, decisions: pd.DataFrame) -> pd.Series:
    """How many decisions each player's id had made in its other games when this one ended."""
    earlier = pd.Series(0, index=players.index)
    returned = players[players["participant"].duplicated(keep=False)]
    received = decisions.dropna(subset="received").groupby("player")["received"]
    for _, games in returned.groupby("participant"):
        times = [received.get_group(player) for player in games["player"]]
        by_then = np.searchsorted(np.sort(np.concatenate(times)), ended[games.index], side="right")
        earlier[games.index] = by_then - [len(own) for own in times]
    return earlier


def _with_boards(frame: pd.DataFrame, snapshot: sqlite3.Connection) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with their true scores, and the keywords that describe the boards."""
    x, y = (frame[axis].to_numpy(np.int64) for axis in ("x", "y"))
    true_score, true_best = np.empty((2, len(frame)))
    shapes = np.empty((len(frame), 2), np.int64)
    rows_of = frame.groupby(["player", "round"]).indices
    for player, number, text in snapshot.execute("SELECT player, round, true_scores FROM rounds"):
        if (rows := rows_of.get((player, number))) is not None:
            values = np.array(json.loads(text))
            true_score[rows], true_best[rows], shapes[rows] = (
                values[x[rows], y[rows]],
                values.max(),
                values.shape,
            )
    frame = frame.assign(true_score=true_score, true_best=true_best)
    if (shapes != shapes[0]).any():
        # A function has one box, so boards of different sizes cannot share its name.
        frame["function"] += [f"_{width}x{height}" for width, height in shapes.tolist()]
    tiles = {name: shapes[row].tolist() for row, name in frame["function"].drop_duplicates().items()}
    bounds = {name: [(0, side - 1) for side in shape] for name, shape in tiles.items()}
    return frame, {"location": ["x", "y"], "bounds": bounds, "tiles": tiles}


def database_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it: with no authority, so a network path has four slashes."""
    text = path.as_posix()
    return "file://" + quote(
        text if text.startswith("/") else f"/{text}", safe="/:", errors="surrogateescape"
    )


def _warn_of_repeated_ids(players: pd.DataFrame) -> None:
    users = players.groupby("participant")["user"].nunique()
    repeated = users.index[users > 1].tolist()
    if repeated:
        note = Note(
            f"{len(repeated)} participant id(s) played from more than one browser, such as {repeated[0]!r}. "
            "Each attempt is a user of its own. The variable first_finish marks each person's first finished "
            "game, and earlier_decisions counts their practice before it.",
            kind="repeated_participant",
        )
        warn(note)
