"""One real server for each game. Tests keep out of each other's way by using players of their own."""

from contextlib import closing

import pytest

from benchmarks.games import Server


@pytest.fixture(scope="session")
def search_server(tmp_path_factory):
    options = ["--functions", "branin,schwef", "--budget", "12", "--question", "job=Your <i>job</i>?"]
    options += ["--question", "hand=Which hand do you use?|left|right"]
    with closing(Server("search", tmp_path_factory.mktemp("search") / "study.sqlite", *options)) as server:
        yield server


@pytest.fixture(scope="session")
def guess_server(tmp_path_factory):
    options = ["--rounds", "2", "--completion-code", "C0DE42", "--opening", "<img src=x> Hello\n\nHave fun."]
    with closing(Server("guess", tmp_path_factory.mktemp("guess") / "study.sqlite", *options)) as server:
        yield server


@pytest.fixture(scope="session")
def board_server(tmp_path_factory):
    """Two 8 × 6 boards without noise, on which tile (x, y) is worth 10 x + y, plus 20 on the second."""
    folder = tmp_path_factory.mktemp("board")
    tiles = [
        f"{name},{x},{y},{10 * x + y + more}.125"
        for name, more in (("a", 0), ("b", 20))
        for x in range(8)
        for y in range(6)
    ]
    (folder / "boards.csv").write_text("\n".join(["board,x,y,value", *tiles]))
    options = ["--boards", str(folder / "boards.csv"), "--rounds", "2", "--clicks", "6", "--noise", "0"]
    options += [
        "--condition",
        "gain:instructions=You <b>win</b> points.",
        "--condition",
        "loss:instructions=Lose.",
    ]
    options += [
        "--return-url",
        "https://lab.example/done?code={code}&who={participant}",
        "--id-parameter",
        "sona",
    ]
    with closing(Server("board", folder / "study.sqlite", *options)) as server:
        yield server
