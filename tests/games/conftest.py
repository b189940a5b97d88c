"""One real server for each game. Tests keep out of each other's way by using players of their own."""

from contextlib import closing

import pytest

from benchmarks.games import Server


@pytest.fixture(scope="session")
def search_server(tmp_path_factory):
    options = ["--functions", "branin,schwef", "--question", "job=Your <i>job</i>?"]
    options += ["--question", "hand=Which hand do you use?|left|right"]
    with closing(Server("search", tmp_path_factory.mktemp("search") / "study.sqlite", *options)) as server:
        yield server


@pytest.fixture(scope="session")
def guess_server(tmp_path_factory):
    options = ["--rounds", "2", "--completion-code", "C0DE42", "--opening", "<img src=x> Hello\n\nHave fun."]
    with closing(Server("guess", tmp_path_factory.mktemp("guess") / "study.sqlite", *options)) as server:
        yield server
