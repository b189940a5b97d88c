"""The server's promises, checked over HTTP."""

import json
import secrets
import socket
import sqlite3
from contextlib import closing

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from benchmarks.games import PATIENCE, crowd
from benchmarks.games_recovery import play, recovered
from decisionstats.dataset.functions import BENCHMARK_NAMES
from decisionstats.games.server import FILES

SHOT = {"round": 1, "iteration": 1, "response_time": 0.5, "field_x": 0.25, "field_y": 0.75}
ASK = {"round": 1, "iteration": 1, "response_time": 0.5, "guess": 500, "question": "bigger"}


class Browser:
    def __init__(self, server):
        self.server, self.key = server, secrets.token_hex(16)

    def send(self, name, body=None, data=None):
        method = "GET" if body is None and data is None else "POST"
        with requests.Session() as session:
            session.trust_env = False
            url, headers = f"{self.server.url}{name}", {"X-Player-Key": self.key}
            return session.request(method, url, json=body, data=data, headers=headers, timeout=PATIENCE)

    def start(self, **arrival):
        assert self.send("api/start", arrival).status_code == 200
        return self

    def decide(self, move, **changes):
        return self.send("api/decide", move | changes)

    def view(self):
        return self.send("api/view").json()


def query(server, sql, *values):
    with closing(sqlite3.connect(server.db)) as connection:
        return connection.execute(sql, values).fetchall()


def test_the_budget_is_enforced_and_nothing_names_the_function(search_server):
    player = Browser(search_server).start()
    seen = [player.send(url[1:]).text for url in [*FILES, "/api/settings"]]
    for number in (1, 2):
        for iteration in range(1, 13):
            assert player.view()["completion_code"] is None
            reply = player.decide(SHOT, round=number, iteration=iteration)
            assert reply.status_code == 200
            seen.append(reply.text)
        assert player.decide(SHOT, round=number, iteration=13).status_code == 409
    assert player.decide(SHOT, round=3).status_code == 409
    assert len(player.view()["completion_code"]) == 10
    assert set(player.view()["decisions"][0]) == {"field_x", "field_y", "score"}
    assert not [name for name in BENCHMARK_NAMES if name in "".join(seen).lower()]


def test_players_with_different_targets_are_told_the_same(guess_server):
    views = [Browser(guess_server).start().decide(ASK, guess=1000).json() for _ in range(5)]
    asked = {"guess": 1000, "question": "bigger", "answer": "no"}
    assert views == 5 * [views[0]]
    assert views[0]["decisions"] == [asked]
    assert "C0DE42" not in Browser(guess_server).send("api/settings").text


def test_a_repeated_request_counts_once(search_server):
    player = Browser(search_server).start(participant="twice").start(participant="twice")
    first = player.decide(SHOT).json()
    assert player.decide(SHOT).json() == first == player.view()
    assert player.decide(SHOT, field_x=0.9).status_code == 409
    assert player.start(participant="someone else").view() == first
    sql = "SELECT count(*) FROM players LEFT JOIN decisions USING (player) WHERE participant = 'twice'"
    assert query(search_server, sql) == [(1,)]


@pytest.mark.parametrize("place", [{"iteration": 2}, {"round": 2}, {"round": 99}])
def test_moves_cannot_be_skipped(search_server, place):
    assert Browser(search_server).start().decide(SHOT, **place).status_code == 409


def test_a_participant_id_opens_nobody_elses_game(search_server):
    Browser(search_server).start(participant="known (2)")
    owner = Browser(search_server).start(participant="known")
    before = owner.decide(SHOT).json()
    stranger = Browser(search_server)
    assert stranger.send("api/view?participant=known").status_code == 404
    assert stranger.decide(SHOT, iteration=2).status_code == 404
    assert stranger.start(participant="known").view() == Browser(search_server).start().view()
    assert owner.view() == before
    users = query(search_server, "SELECT user, attempt FROM players WHERE participant = 'known'")
    assert users == [("known", 1), ("known (3)", 2)]


def test_no_key_or_address_is_kept(search_server):
    player = Browser(search_server).start()
    player.send("?participant=private")
    with socket.create_connection(("127.0.0.1", search_server.port)) as connection:
        connection.sendall(b"not http\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    kept = search_server.db.read_bytes() + search_server.log.read_bytes()
    assert not [word for word in (player.key, "private") if word.encode() in kept]
    with closing(sqlite3.connect(search_server.db)) as database:
        lines = [*database.iterdump(), search_server.log.read_text()]
    with_address = [line.partition(" VALUES")[0] for line in lines if "127.0.0.1" in line]
    assert with_address == ['INSERT INTO "study"']  # the server's own


@pytest.mark.parametrize(
    "body",
    [
        *(
            json.dumps(SHOT | change)
            for change in [
                {"field_x": 1.0001},
                {"field_y": -1e-9},
                {"field_x": float("nan")},
                {"field_x": "0.5"},
                {"field_x": True},
                {"iteration": 0},
                {"round": 10**30},
                {"response_time": -1},
                {"response_time": float("inf")},
                {"score": 100},
            ]
        ),
        "{",
        "[]",
        "[" * 50_000,
        b"\xff\xfe",
    ],
    ids=lambda body: repr(body)[-40:],
)
def test_a_malformed_move_is_refused(search_server, body):
    player = Browser(search_server).start()
    assert player.send("api/decide", data=body).status_code == 422
    assert player.view()["decisions"] == []


@pytest.mark.parametrize(
    "change", [{"guess": 0}, {"guess": 1001}, {"guess": 10**30}, {"guess": 1.5}, {"question": "less"}]
)
def test_a_bad_question_is_refused(guess_server, change):
    player = Browser(guess_server).start()
    assert player.decide(ASK, **change).status_code == 422
    assert player.view()["decisions"] == []


@pytest.mark.parametrize(
    "arrival",
    [
        {"participant": "x" * 101},
        {"participant": "a\0b"},
        {"participant": "\ud800"},
        {"participant": " "},
        {"answers": {"job": "x" * 501}},
        {"answers": {"hand": "both"}},
        {"answers": {"unasked": "x"}},
    ],
)
def test_a_bad_arrival_is_refused(search_server, arrival):
    player = Browser(search_server)
    assert player.send("api/start", arrival).status_code == 422
    assert player.send("api/view").status_code == 404


def test_oversized_requests_and_bad_keys_are_refused(search_server):
    player = Browser(search_server)
    assert player.send("api/start", data=b" " * 70_000).status_code == 413
    assert player.send("api/start", data=iter([b" " * 70_000])).status_code == 413  # no length is declared
    player.key = "short"
    assert player.send("api/start", {}).status_code == 400


@given(st.sampled_from(sorted(SHOT)), st.none() | st.integers() | st.floats(allow_nan=False) | st.text())
def test_no_value_breaks_the_server(search_server, name, value):
    reply = Browser(search_server).start().send("api/decide", data=json.dumps(SHOT | {name: value}))
    assert reply.status_code in (200, 409, 422)


def test_a_move_that_cannot_be_stored_is_not_answered(search_server):
    player = Browser(search_server).start()
    with closing(sqlite3.connect(search_server.db)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM study").fetchall()  # holds the lock that a commit needs
        assert player.decide(SHOT).status_code == 503
    assert player.view()["decisions"] == []
    assert len(player.decide(SHOT).json()["decisions"]) == 1


@pytest.mark.parametrize(("game", "scores"), [("search", 192), ("board", 240)])
def test_a_crowd_loses_nothing_across_a_kill(tmp_path, game, scores):
    players = crowd(tmp_path / "study.sqlite", game, budget=4, pause=0, kill=True, n_players=24)
    assert all(player.failures for player in players)
    ds = dst.read_decisions(tmp_path / "study.sqlite")
    assert ds["score"].count() == scores
    if game == "search":
        assert 0 < (ds["round"].sel(function="levy") == 1).sum() < 24  # fails by chance once in 8 million
    else:
        assert ds["condition"].to_series().value_counts().to_dict() == {"a": 12, "b": 12}


def test_a_board_keeps_its_true_values_and_its_link_until_the_end(board_server):
    player = Browser(board_server)
    assert player.send("api/start", {}).status_code == 422
    seen = [player.send("api/settings").text, json.dumps(player.start(participant="a&b c").view())]
    click = {"round": 1, "iteration": 1, "response_time": 1, "x": 7, "y": 5}
    for off_board in ({"x": 8}, {"y": 6}, {"x": -1}, {"x": 0.5}):
        assert player.decide(click, **off_board).status_code == 422
    for number in (1, 2):
        for iteration in range(1, 7):
            assert "lab.example" not in "".join(seen)
            seen.append(player.decide(click, round=number, iteration=iteration).text)
    assert not [secret for secret in (".125", "true_", '"gain"', "loss") if secret in "".join(seen)]
    view = player.view()
    assert view["return_url"] == f"https://lab.example/done?code={view['completion_code']}&who=a%26b%20c"


def test_choice_model_recovers_players_who_played_over_http(tmp_path):
    db = tmp_path / "study.sqlite"
    play(db, 12, "--size", "7x5", "--rounds", "5", "--clicks", "15")
    table = recovered(db, pooling="complete", inference="wald", fixed={"lapse": 0}, score_range=(0, 100))
    # The server's boards take no seed, so the margin is 2.5 times the interval's: about five standard errors.
    margin = (table["conf_high"] - table["conf_low"]) / 2
    assert (abs(table["estimate"] - table["truth"]) < 2.5 * margin).all(), table
    assert (margin < 0.4 * abs(table["truth"])).all(), table
