"""100 simulated players at once on this machine's loopback, with and without a kill of the server.

Each run fails unless the database holds exactly the decisions that the players were answered.
"""

import http.client
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

import decisionstats as dst
from decisionstats.dataset.task import given_of

PATIENCE = 120  # seconds that a player keeps trying one request


class Server:
    """`decisionstats play` in a process of its own, on a free port."""

    def __init__(self, game, db, *options):
        self.game, self.db, self.log = game, db, db.with_suffix(".log")
        self.start("--port", "0", *options)

    def start(self, *options):
        """With no options, this is a restart: the study keeps its settings and its address."""
        command = ["play", self.game, "--db", str(self.db), *options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "decisionstats.cli", *command],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        announced = re.search(r"http://127\.0\.0\.1:(\d+)/", self.process.stdout.readline())
        if not announced:
            raise RuntimeError(self.log.read_text())
        self.url, self.port = announced[0], int(announced[1])
        self.status = self.process.stdout.readline()

    def close(self):
        """Kill the server without warning."""
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Player:
    """Plays as the page does, repeating a request until it is answered. One in ten is sent twice anyway."""

    def __init__(self, port, number):
        self.name, self.chance = f"simulated{number}", random.Random(number)
        self.headers = {"X-Player-Key": f"{self.chance.getrandbits(128):032x}"}
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self.answered, self.latencies, self.failures = [], [], 0

    def call(self, name, body):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                start = time.perf_counter()
                self.connection.request("POST", f"/api/{name}", json.dumps(body).encode(), self.headers)
                response = self.connection.getresponse()
                content = response.read()
                self.latencies.append(time.perf_counter() - start)
            except (OSError, http.client.HTTPException):
                self.failures += 1
                self.connection.close()
                time.sleep(self.chance.uniform(0.25, 1))
                continue
            if response.status != 200:
                raise RuntimeError(f"{self.name} was answered {response.status}: {content}")
            return json.loads(content)
        raise TimeoutError(f"{self.name} got no answer")

    def choose(self, view):
        """A random place: a tile on a board, and otherwise a point of the field."""
        if shape := view["settings"].get("shape"):
            return {"x": self.chance.randrange(shape[0]), "y": self.chance.randrange(shape[1])}
        return {"field_x": self.chance.random(), "field_y": self.chance.random()}

    def play(self, pause, before_move=lambda player: None):
        with closing(self.connection):
            time.sleep(self.chance.uniform(0, pause))
            view = self.call("start", {"participant": self.name})
            while not view["completion_code"]:
                time.sleep(self.chance.uniform(0, 2 * pause))
                before_move(self)
                move = {
                    "round": view["round"] + view["over"],
                    "iteration": 1 if view["over"] else len(view["decisions"]) + 1,
                    "response_time": self.chance.random(),
                    **self.choose(view),
                }
                for _ in range(1 + (self.chance.random() < 0.1)):
                    view = self.call("decide", move)
                score = view["decisions"][-1]["score"]
                self.answered.append(
                    (self.name, move["round"], move["iteration"], move["response_time"], score)
                )


def stored(db):
    ds = dst.read_decisions(db)
    frame = dst.to_frame(ds)
    frame["iteration"] -= given_of(ds)  # the revealed tile is no decision
    frame = frame[frame["iteration"] > 0]
    columns = ["user", "round", "iteration", "response_time", "score"]
    return sorted(frame[columns].itertuples(index=False, name=None))


def answered(players):
    return sorted(decision for player in players for decision in list(player.answered))


def crowd(db, game, *, budget, pause, kill, n_players=100):
    """The players each play two rounds. With `kill`, the server dies a third of the way through."""
    options = {
        "search": ["--functions", "branin,levy", "--budget", str(budget)],
        "board": ["--rounds", "2", "--clicks", str(budget), "--condition", "a", "--condition", "b:noise=5"],
    }
    killed = threading.Event()

    def before_move(player):
        """Nobody finishes before the kill, however late a busy machine makes it."""
        if kill and len(player.answered) == 2 * budget - 1:
            killed.wait(PATIENCE)

    with closing(Server(game, db, *options[game])) as server:
        players = [Player(server.port, number) for number in range(n_players)]
        total = len(players) * 2 * budget
        with ThreadPoolExecutor(len(players)) as pool:
            plays = [pool.submit(player.play, pause, before_move) for player in players]
            if kill:
                while sum(len(player.answered) for player in players) < total / 3:
                    if all(play.done() for play in plays):
                        break
                    time.sleep(0.005)
                server.close()
                killed.set()
                lost = set(answered(players)) - set(stored(db))
                server.start()
                assert not lost, f"{len(lost)} decisions were answered before they were stored"
            for play in plays:
                play.result()
    assert len(answered(players)) == total
    assert stored(db) == answered(players)
    return players


def main(games):
    print("| 100 players | decisions stored | requests that failed | median | 95% | slowest |")
    print("|---|---|---|---|---|---|")
    jobs = [
        ("a click every 0.5 s each", 0.5, False),
        ("the same, with a kill and restart", 0.5, True),
        ("no pause between clicks", 0, False),
    ]
    for game, (job, pause, kill) in itertools.product(games, jobs):
        with tempfile.TemporaryDirectory() as folder:
            players = crowd(Path(folder, "study.sqlite"), game, budget=20, pause=pause, kill=kill)
        times = np.quantile(np.concatenate([player.latencies for player in players]), [0.5, 0.95, 1])
        counts = f"{len(answered(players)):,} | {sum(player.failures for player in players)}"
        print(
            f"| {game}: {job} | {counts} | {' | '.join(f'{1000 * one:.1f} ms' for one in times)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["search", "board"])
