"""Conditions, returning participants and boards, played without HTTP."""

from collections import Counter

import numpy as np
import pytest

import decisionstats as dst
from decisionstats.dataset.task import given_of
from decisionstats.games.board import BoardGame
from decisionstats.games.board_files import read_boards
from decisionstats.games.rules import Arrival
from decisionstats.games.storage import open_study
from decisionstats.games.study import RunningStudy


@pytest.fixture
def db(tmp_path):
    return tmp_path / "study.sqlite"


@pytest.fixture
def study_of(db):
    opened = []

    def open_one(game, **settings):
        opened.append(RunningStudy(*open_study(db, game, settings)))
        opened[-1].connection.execute("PRAGMA synchronous = OFF")
        return opened[-1]

    yield open_one
    for study in opened:
        study.connection.close()


def play(study, key, participant, moves, **choice):
    view = study.start(key, Arrival(participant=participant))
    for _ in range(moves):
        place = {
            "round": view["round"] + view["over"],
            "iteration": 1 if view["over"] else len(view["decisions"]) + 1,
        }
        view = study.decide(key, study.game.move_type(**place, response_time=1, **choice))
    return view


def test_conditions_stay_in_balance_across_restarts_and_returns(study_of):
    conditions = {name: {"instructions": name} for name in "abc"}
    study, dealt = study_of("search", conditions=conditions), []
    for number in range(60):
        if number == 31:
            study = study_of("search")
        dealt.append(play(study, f"{number}", f"p{number}", 0)["settings"]["instructions"])
        if number % 4 == 0:
            assert play(study, f"again{number}", f"p{number}", 0)["settings"]["instructions"] == dealt[-1]
    blocks = {"".join(block) for block in np.reshape(dealt, (-1, 3))}
    assert {"".join(sorted(block)) for block in blocks} == {"abc"}
    assert len(blocks) > 1
    shared = Counter(play(study, f"shared{n}", "one link", 0)["settings"]["instructions"] for n in range(30))
    assert min(shared[name] for name in "abc") >= 9


def test_a_condition_changes_the_game_and_is_recorded(study_of, db):
    study = study_of("guess", high=10, conditions={"1": {}, "2": {"high": 99}})
    shown = {key: play(study, key, key, 1, guess=5, question="bigger")["settings"]["high"] for key in "pq"}
    rows = dst.to_frame(dst.read_decisions(db)).set_index("user")
    assert rows["high"].to_dict() == shown
    assert rows.set_index("condition")["high"].to_dict() == {"1": 10, "2": 99}
    with pytest.raises(dst.DataError, match="started with conditions="):
        study_of("guess", conditions={"1": {}, "2": {"high": 98}})
    assert (
        study_of("guess", return_url="https://lab.example/").game.return_url
        == study_of("guess").game.return_url
    )


def test_the_first_finish_of_each_person_is_marked(study_of, db):
    study, shot = study_of("search", functions=["levy"], budget=3), {"field_x": 0.5, "field_y": 0.5}
    games = [("a1", "a", 0), ("a2", "a", 3), ("b1", "b", 1), ("b2", "b", 3), ("b1", "b", 2)]
    for key, participant, moves in [*games, ("c", None, 3), ("d", None, 3), ("e", None, 1)]:
        play(study, key, participant, moves, **shot)
    with pytest.warns(dst.DecisionStatsWarning, match="first_finish"):
        ds = dst.read_decisions(db)
    kept = ds.sel(user=ds["first_finish"] == 1)["earlier_decisions"].to_series().to_dict()
    assert kept == {"a (2)": 0, "b (2)": 1, "anonymous1": 0, "anonymous2": 0}


@pytest.mark.parametrize("reveal", [True, False])
def test_a_board_study_describes_its_own_task(study_of, db, reveal):
    conditions = {"small": {"size": [4, 3]}, "big": {}}
    study = study_of("board", rounds=3, clicks=2, reveal=reveal, conditions=conditions)
    views = {key: play(study, key, key, 3, x=3, y=1) for key in "pq"}
    ds = dst.read_decisions(db)
    assert given_of(ds) == reveal
    assert ds["tiles"].sel(function=["round2_4x3", "round2_8x8"]).values.tolist() == [[4, 3], [8, 8]]
    rows = dst.to_frame(ds).query("round >= 2")
    for key, view in views.items():
        seen = [view["revealed"], *view["decisions"]] if reveal else view["decisions"]
        assert rows.loc[rows["user"] == key, ["x", "y", "score"]].to_dict("records") == seen
    assert (abs(rows["score"] - rows["true_score"]) < 7).all()
    assert rows["true_best"].between(70, 90).all()


def test_boards_have_the_smoothness_and_noise_that_were_asked_for():
    def roughness(length_scale):
        values = [values for _, values in BoardGame(length_scale=length_scale, rounds=50)._draw_boards()]
        return np.abs(np.diff(values)).mean()

    assert roughness(0.5) > 1.5 * roughness(4)
    game = BoardGame(scale=(0, 1), noise=0.1)
    scores = [
        game.outcome({"x": 0, "y": 1}, {"true_scores": "[[0, 0.5], [1, 1]]"})["score"] for _ in range(4000)
    ]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0.5, 0.1), abs=0.01)
    assert scores == np.round(scores, 2).tolist()


def test_a_table_of_boards_is_read_as_people_save_it(tmp_path):
    file = tmp_path / "boards.csv"
    rows = [f"{kind};1;{y};{x};{x}{y},5" for kind in ("rough", "smooth") for y in (2, 1) for x in (1, 3, 2)]
    file.write_text("\r\n".join(["Kind;id;Y;X;Value", *rows]), encoding="utf-8-sig")
    values = [[11.5, 12.5], [21.5, 22.5], [31.5, 32.5]]
    assert read_boards(file) == {"rough/1": values, "smooth/1": values}


@pytest.mark.parametrize(
    ("last_row", "settings", "message"),
    [
        ("", {}, "Board 'a' has 3 of the 2 × 2 tiles"),
        ("a,1,0,5", {}, "A tile is repeated"),
        ("a,1,1,", {}, "'value' is empty"),
        ("a,1,0.5,5", {}, "not a whole number"),
        ("a,1,1,500", {"rounds": 1}, "give a --scale"),
        ("a,1,1,50", {}, "too few for 10 rounds"),
        ("a,1,1,50", {"size": [2, 2]}, "leave them out"),
    ],
)
def test_bad_boards_are_explained(tmp_path, study_of, last_row, settings, message):
    file = tmp_path / "boards.csv"
    file.write_text(f"board,x,y,value\na,0,0,1\na,0,1,2\na,1,0,3\n{last_row}")
    with pytest.raises(dst.DataError, match=message):
        study_of("board", boards=read_boards(file), **settings)
