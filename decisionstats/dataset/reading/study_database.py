"""The SQLite file in which the games store a study: its format, and how it is read."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import pandas as pd

from decisionstats.errors import DataError, Note, warn

APPLICATION_ID = int.from_bytes(b"DcSt")
FORMAT_VERSION = 1
STUDY_SUFFIXES = (".sqlite", ".sqlite3", ".db")

# Times are seconds since 1970 by the server's clock. `settings`, `bounds` and `answers` are JSON.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (settings TEXT NOT NULL, bounds TEXT NOT NULL);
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
    UNIQUE (participant, attempt)
);
CREATE TABLE rounds (
    player INTEGER REFERENCES players,
    round INTEGER,
    function TEXT NOT NULL,
    target INTEGER,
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

_DECISIONS = """
SELECT user, function, iteration, {columns}, round, response_time, received - started AS elapsed,
    participant, attempt, completed, completion_code, answers,
    strftime('%Y-%m-%dT%H:%M:%SZ', started, 'unixepoch') AS started
FROM decisions JOIN rounds USING (player, round) JOIN players USING (player)
ORDER BY player, round, iteration
"""
_COLUMNS = {"search": "x, y, score", "guess": "guess, question, answer, target"}


def stored_settings(connection: sqlite3.Connection, path: Path) -> dict[str, Any]:
    """The study's settings. Another program's database, or another format version, is refused."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DataError(f"{path} is an SQLite database, but not a study made by `decisionstats play`.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version != FORMAT_VERSION:
        raise DataError(
            f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}; "
            "upgrade decisionstats."
        )
    return json.loads(connection.execute("SELECT settings FROM study").fetchone()[0])


def read_study(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One row a decision, and the keywords with which `read_decisions` turns the rows into a Dataset."""
    if not path.is_file():
        raise DataError(f"There is no study {str(path)!r}; check the name and the working directory.")
    try:
        with closing(sqlite3.connect(":memory:")) as snapshot:
            settings = _copy(path, snapshot)
            bounds = json.loads(snapshot.execute("SELECT bounds FROM study").fetchone()[0])
            rows = snapshot.execute(_DECISIONS.format(columns=_COLUMNS[settings["game"]]))
            frame = pd.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])
    except sqlite3.Error as error:
        raise DataError(f"{path} cannot be read as a study: {error}.") from error
    if frame.empty:
        raise DataError(f"{path} holds no decisions yet: nobody has played.")

    _warn_of_repeated_ids(frame)
    if frame["participant"].isna().all():
        frame = frame.drop(columns="participant")
    answers = frame.pop("answers")
    parsed = {text: json.loads(text) for text in answers.unique()}
    for name in (question["name"] for question in settings["questions"]):
        frame[f"player_{name}"] = answers.map({text: given.get(name) for text, given in parsed.items()})

    if settings["game"] == "guess":
        return frame.assign(low=settings["low"], high=settings["high"]), {}
    played = {function: bounds[function] for function in frame["function"].unique()}
    return frame, {"location": ["x", "y"], "bounds": played}


def database_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it: with no authority, so a network path has four slashes."""
    text = path.as_posix()
    return "file://" + quote(
        text if text.startswith("/") else f"/{text}", safe="/:", errors="surrogateescape"
    )


def _copy(path: Path, snapshot: sqlite3.Connection) -> dict[str, Any]:
    """Copy the study in one step, so that a running server waits for the copy and not for the queries."""
    # "rw" creates no file, and unlike "ro" lets SQLite undo a write that a killed server left half done.
    with closing(sqlite3.connect(f"{database_uri(path.resolve())}?mode=rw", uri=True, timeout=30)) as source:
        source.execute("BEGIN")
        settings = stored_settings(source, path)
        source.backup(snapshot)
    return settings


def _warn_of_repeated_ids(frame: pd.DataFrame) -> None:
    users = frame.groupby("participant")["user"].nunique()
    repeated = users.index[users > 1].tolist()
    if repeated:
        note = Note(
            f"{len(repeated)} participant id(s) played from more than one browser, such as {repeated[0]!r}. "
            "Each attempt is a user of its own; choose among them by the variables participant, attempt, "
            "completed and completion_code.",
            kind="repeated_participant",
        )
        warn(note)
