"""Creating, resuming, reading and exporting a study's file."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import decisionstats as dst
from benchmarks.games import Server
from decisionstats.cli import main
from decisionstats.games.guess import Guess
from decisionstats.games.rules import Arrival
from decisionstats.games.storage import Committer, open_study
from decisionstats.games.study import RunningStudy


def execute(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)
    return db


def frozen(folder, game="search", version=1):
    dump = Path(__file__).with_name(f"{game}_format_{version}.sql").read_text(encoding="utf-8")
    return execute(folder / "a study? #1.sqlite", dump)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_search_of_format_1_is_read(tmp_path):
    ds = dst.read_decisions(frozen(tmp_path)).sel(function="branin")
    assert ds["score"].count("iteration").to_series().to_dict() == {"007": 3, "anonymous1": 1, "NA": 2}
    first = ds.sel(user="007")
    np.testing.assert_allclose(first["location"], [[-5, 0], [10, 15], [0, 0]])
    np.testing.assert_allclose(first["score"], [-308.129, -145.872, -55.602], atol=5e-4)
    assert first["response_time"].values.tolist() == [0.5, 1.5, 2.5]
    assert (ds["lower"].values.tolist(), ds["upper"].values.tolist()) == ([-5, 0], [10, 15])
    assert ds.sel(user=(ds["completed"] == 1) & (ds["attempt"] == 1))["user"].values.tolist() == ["007"]


def test_guesses_of_format_1_are_read(tmp_path):
    ds = dst.split_ratios(dst.read_decisions(frozen(tmp_path, "guess")))
    np.testing.assert_array_equal(ds["ratio"].sel(user="007", function="round1"), [0.5, 0.5, np.nan])


def layout(db):
    with closing(sqlite3.connect(db)) as connection:
        tables = ("study", "players", "rounds", "decisions")
        return [connection.execute(f"PRAGMA table_info({table})").fetchall() for table in tables]


@pytest.mark.parametrize(
    ("game", "choice"),
    [("search", {"field_x": 0.5, "field_y": 0.5}), ("guess", {"guess": 6, "question": "equal"})],
)
def test_a_study_of_format_1_is_played_on(tmp_path, game, choice):
    db = frozen(tmp_path, game)
    untouched, before = db.read_bytes(), dst.read_decisions(db)
    with pytest.raises(dst.DataError, match="was started with"):
        open_study(db, game, {"opening": "Another."})
    assert db.read_bytes() == untouched

    connection, rules = open_study(db, game, {})
    with closing(connection):
        xr.testing.assert_identical(dst.read_decisions(db), before)
        move = rules.move_type(round=1, iteration=3, response_time=1, **choice)
        assert RunningStudy(connection, rules).decide("1", move)["completion_code"] == before[
            "completion_code"
        ].sel(user="NA")
        RunningStudy(connection, rules).start("new", Arrival())
    assert rules.welcome()["link"] == {
        "parameters": ("participant", "PROLIFIC_PID", "workerId"),
        "exact": True,
        "required": False,
    }
    open_study(tmp_path / "new.sqlite", game, {})[0].close()
    assert layout(db) == layout(tmp_path / "new.sqlite")


@pytest.mark.parametrize("game", ["search", "guess", "board"])
def test_format_2_is_read_and_resumed(tmp_path, game):
    db = frozen(tmp_path, game, 2)
    ds = dst.read_decisions(db)
    assert ds["response_time"].count("iteration").sum("function").to_series().to_dict() == {
        "007": 3,
        "anonymous1": 1,
        "NA": 2,
    }
    assert set(ds["condition"].values) == {"a", "b"}
    connection, rules = open_study(db, game, {})
    with closing(connection):
        assert RunningStudy(connection, rules).view("0")["return_url"] == "https://lab.example/007"


def test_a_restart_says_what_it_found_and_keeps_its_address(tmp_path):
    frozen(tmp_path)
    with closing(Server("guess", tmp_path / "typo.sqlite")) as server:
        url = server.url
        assert "NEW study" in server.status
        assert "a study? #1.sqlite" in server.process.stdout.readline()
        server.close()
        server.start()
        assert (server.url, server.status) == (url, "Resumed: 0 player(s) have started, and 0 finished.\n")


@pytest.mark.parametrize(("game", "version"), [("search", 1), ("guess", 1), ("guess", 2), ("board", 2)])
def test_an_export_reads_back_the_same_and_holds_no_formula(tmp_path, game, version):
    db = frozen(tmp_path, game, version)
    assert "6 decision(s) by 3 player(s)" in run("export", db).output
    assert '"\'=1+1"' in db.with_suffix(".csv").read_text(encoding="utf-8")
    # In a CSV file, "NA" stays text in the user column only.
    exported, stored = (
        dst.read_decisions(file).drop_vars("participant") for file in (db.with_suffix(".csv"), db)
    )
    xr.testing.assert_equal(exported, stored)


def test_an_export_replaces_only_a_csv_file_that_it_is_told_to(tmp_path):
    db, edited, link = frozen(tmp_path), tmp_path / "a study? #1.csv", tmp_path / "link.csv"
    before = db.read_bytes()
    link.symlink_to(db)
    edited.write_text("edited")
    assert "overwrite the input" in run("export", db, "-o", link).output
    assert "name it other.csv" in run("export", db, "-o", tmp_path / "other.sqlite").output
    assert run("export", db).exit_code == 1
    assert (db.read_bytes(), edited.read_text()) == (before, "edited")
    assert run("export", db, "-o", edited).exit_code == 0


def test_a_write_cut_off_by_a_crash_is_not_read(tmp_path):
    db = frozen(tmp_path)
    crash = """import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.execute("UPDATE decisions SET score = 0, question = zeroblob(100000)")
os._exit(0)"""
    size = db.stat().st_size
    subprocess.run([sys.executable, "-c", crash, db], check=True)
    assert db.stat().st_size > size
    assert dst.read_decisions(db)["score"].max() < 0


def test_an_id_that_played_twice_is_reported(tmp_path):
    db = execute(frozen(tmp_path), "UPDATE players SET participant = '007', attempt = 2 WHERE user = 'NA'")
    with pytest.warns(dst.DecisionStatsWarning, match="1 participant id.*'007'"):
        assert dst.read_decisions(db).sizes["user"] == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 3", "format version 3"),
        ("PRAGMA application_id = 0", "not a study"),
        ("DROP TABLE study", "no such table"),
    ],
)
def test_other_databases_are_refused_and_left_alone(tmp_path, damage, message):
    db = execute(frozen(tmp_path), damage)
    before = db.read_bytes()
    with pytest.raises(dst.DataError, match=message):
        dst.read_decisions(db)
    with pytest.raises(dst.DataError, match=message):
        open_study(db, "search", {})
    assert db.read_bytes() == before


def test_missing_unplayed_and_foreign_files_are_refused(tmp_path):
    db = tmp_path / "study.sqlite"
    with pytest.raises(dst.DataError, match="There is no study"):
        dst.read_decisions(db)
    open_study(db, "guess", {})[0].close()
    with pytest.raises(dst.DataError, match="nobody has played"):
        dst.read_decisions(db)
    db.write_text("user,score\n" * 20)
    with pytest.raises(dst.DataError, match="not a database"):
        dst.read_decisions(db)


def test_a_study_resumes_with_its_own_settings_only(tmp_path):
    db = frozen(tmp_path)
    for given in ({}, {"budget": 3}):
        connection, game = open_study(db, "search", given)
        connection.close()
        assert (game.budget, game.functions) == (3, ["branin"])
    with pytest.raises(dst.DataError, match="started with budget=3,"):
        open_study(db, "search", {"budget": 20})
    with pytest.raises(dst.DataError, match="the search game"):
        open_study(db, "guess", {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["search", "--functions", "branin,levi"], "'levi' is not known"),
        (["search", "--functions", "levy,levy"], "each function once"),
        (["search", "--budget", 0], "budget: "),
        (["guess", "--low", 5, "--high", 5], "must be below"),
        (["guess", "--question", "How old?"], "write it as"),
        (["guess", "--question", "a=One?", "--question", "a=Two?"], "a name of its own"),
        (["guess", "--condition", "alone"], "two or more"),
        (["guess", "--condition", "a,b"], "each condition on its own"),
        (["guess", "--condition", "a", "--condition", "b:budget=3"], "NAME:SETTING=VALUE"),
        (["guess", "--condition", "a", "--condition", "b:low=2000"], "condition b: low (2000)"),
        (["guess", "--condition", "a", "--condition", "b:opening=Hi"], "may set high, instructions"),
        (["board", "--condition", "a", "--condition", "b:reveal=no"], "the same for all"),
        (["board", "--return-url", "javascript:alert(1)"], "https://"),
        (["board", "--return-url", "https://lab.example/{id}"], "only {code}"),
        (["board", "--size", "30x1"], "size: "),
        (["board", "--noise", "nan"], "noise: "),
        (["board", "--scale", "5:5"], "must be below"),
    ],
)
def test_bad_settings_are_explained_and_leave_no_file(tmp_path, options, message):
    result = run("play", *options, "--db", tmp_path / "study.sqlite", "--port", 0)
    assert result.exit_code != 0
    assert message in result.output.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def test_a_round_of_guesses_cannot_grow_without_end():
    misses = [{"guess": 1, "question": "equal", "answer": "no"}] * 2000
    assert (Guess().is_over(misses[1:]), Guess().is_over(misses)) == (False, True)


def test_a_port_in_use_is_one_line(tmp_path, guess_server):
    result = run("play", "guess", "--db", tmp_path / "study.sqlite", "--port", guess_server.port)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)


def test_without_the_extra_export_works_and_play_says_how_to_install_it(tmp_path):
    hide = "import sys; sys.modules.update(dict.fromkeys(['pydantic', 'starlette', 'uvicorn']))"
    script = f"""{hide}
from decisionstats.cli import main
assert "numpy" not in sys.modules
main(["export", sys.argv[1]], standalone_mode=False)
main(["play", "search", "--db", sys.argv[1], "--port", "0"])"""
    done = subprocess.run(
        [sys.executable, "-c", script, frozen(tmp_path)], capture_output=True, text=True, timeout=120
    )
    assert "Wrote 6" in done.stdout
    assert 'pip install ".[games]"' in done.stderr


def test_a_failed_job_leaves_nothing_and_spares_its_batch(tmp_path):
    connection, _ = open_study(tmp_path / "study.sqlite", "guess", {})

    def job(number):
        connection.execute("INSERT INTO rounds (player, round, function) VALUES (1, ?, 'f')", (number,))
        return 1 / number

    async def together():
        committer = Committer(connection)
        jobs = [committer.run(lambda number=number: job(number)) for number in (-1, 0, 1)]
        return await asyncio.gather(*jobs, return_exceptions=True)

    with closing(connection):
        first, failed, last = asyncio.run(together())
        assert (first, type(failed), last, connection.in_transaction) == (-1, ZeroDivisionError, 1, False)
        assert [row["round"] for row in connection.execute("SELECT round FROM rounds")] == [-1, 1]
