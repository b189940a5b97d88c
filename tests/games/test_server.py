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
from benchmarks.games import crowd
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
            return session.request(method, url, json=body, data=data, headers=headers, timeout=30)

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
        for iteration in range(1, 21):
            assert player.view()["completion_code"] is None
            reply = player.decide(SHOT, round=number, iteration=iteration)
            assert reply.status_code == 200
            seen.append(reply.text)
        assert player.decide(SHOT, round=number, iteration=21).status_code == 409
    assert player.decide(SHOT, round=3).status_code == 409
    assert len(player.view()["completion_code"]) == 10
    assert set(player.view()["decisions"][0]) == {"field_x", "field_y", "score"}
    assert not [name for name in BENCHMARK_NAMES if name in "".join(seen).lower()]


def test_players_with_different_targets_are_told_the_same(guess_server):
    views = [Browser(guess_server).start().decide(ASK, guess=1000).json() for _ in range(5)]
    asked = {"guess": 1000, "question": "bigger", "answer": "no"}
    assert views == 5 * [
        {"round": 1, "rounds": 2, "decisions": [asked], "over": False, "completion_code": None}
    ]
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
    assert not [word for word in (player.key, "127.0.0.1", "private") if word.encode() in kept]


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


def test_a_crowd_loses_nothing_across_a_kill(tmp_path):
    players = crowd(tmp_path / "study.sqlite", budget=4, pause=0, kill=True)
    assert sum(player.failures for player in players) > 0
    ds = dst.read_decisions(tmp_path / "study.sqlite")
    assert ds["score"].count() == 800
    assert 25 < (ds["round"].sel(function="levy") == 1).sum() < 75  # fails by chance once in 2 million runs
