"""JSON arrays in cells, and nested JSON."""

import json

import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import settings as trying
from hypothesis import strategies as st

import decisionstats as dst

GAMES = {"a": [[(1, 5), (2, 6)], [(3, 7), (4, 8), (0, 9)]], "b": [[(2, 1)]]}
PARTS = {"function": "round", "iteration": "trial", "location": "x", "bounds": [(0, 4)]}


def read(source, **settings):
    return dst.read_decisions(source, **PARTS | settings)


def long(games=GAMES):
    rows = [
        (user, number, trial, *click)
        for user in games
        for number, game in enumerate(games[user], 1)
        for trial, click in enumerate(game, 1)
    ]
    return pd.DataFrame(rows, columns=["user", "round", "trial", "x", "score"])


def arrays(rounds):
    return {name: [[click[i] for click in game] for game in rounds] for i, name in enumerate(["x", "score"])}


def trials(game):
    return [{"x": x, "score": score} for x, score in game]


FORMS = {
    "arrays": lambda user, rounds: {"user": user} | arrays(rounds),
    "arrays in an object": lambda user, rounds: {"user": user, "data": arrays(rounds)},
    "arrays of objects": lambda user, rounds: {"user": user, "data": list(map(trials, rounds))},
    "objects throughout": lambda user, rounds: {
        "about": {"user": user},
        "rounds": [{"round": i, "trials": trials(game)} for i, game in enumerate(rounds, 1)],
    },
}
clicks = st.tuples(st.integers(0, 4), st.integers(-9, 9))
games = st.lists(st.lists(clicks, min_size=1, max_size=3), min_size=1, max_size=3)


@trying(max_examples=15)
@given(st.dictionaries(st.sampled_from("abc"), games, min_size=1), st.sampled_from(list(FORMS)))
def test_any_nesting_gives_the_long_tables_dataset(tmp_path_factory, games, form):
    folder, records = tmp_path_factory.mktemp("study"), [FORMS[form](*player) for player in games.items()]
    (folder / "study.json").write_text(json.dumps(records, indent=1))
    cells = pd.DataFrame(records).map(lambda cell: cell if isinstance(cell, str) else json.dumps(cell))
    cells.to_csv(folder / "study.csv", index=False)
    for source in (folder / "study.json", folder / "study.csv"):
        xr.testing.assert_identical(read(source), read(long(games)))


def test_lists_in_frames_and_parquet(tmp_path):
    frame = pd.DataFrame([FORMS["arrays"](*player) for player in GAMES.items()])
    frame.to_parquet(tmp_path / "study.parquet")
    for source in (frame, tmp_path / "study.parquet"):
        xr.testing.assert_identical(dst.read_decisions(source, location="x", bounds=[(0, 4)]), read(long()))


def test_users_as_keys_and_one_file_a_person(tmp_path):
    (tmp_path / "all.json").write_text(json.dumps({"players": {user: arrays(GAMES[user]) for user in GAMES}}))
    xr.testing.assert_identical(read(tmp_path / "all.json"), read(long()))
    (tmp_path / "all.json").write_text(json.dumps({user: arrays(GAMES[user]) for user in GAMES}))
    xr.testing.assert_identical(read(tmp_path / "all.json"), read(long()))
    for user, rounds in GAMES.items():
        (tmp_path / f"{user}.json").write_text(json.dumps(arrays(rounds), indent=1))
    xr.testing.assert_identical(read(tmp_path / "?.json"), read(long()))


def test_other_arrays_follow_their_level():
    row = {"user": "a", "age": 30, "hard": [True, False], "rt": [[1, 2], [3, 4, 5]], "quiz": [1, 2, 3]}
    table = dst.to_frame(read(pd.DataFrame([row | arrays(GAMES["a"])])))
    assert table["hard"].tolist() == [True, True, False, False, False]
    assert table["rt"].tolist() == [1, 2, 3, 4, 5]
    assert table[["age", "quiz"]].drop_duplicates().to_numpy().tolist() == [[30, "[1, 2, 3]"]]


def test_fields_go_by_their_paths(tmp_path):
    record = {"user": "a", "trial": 1, "round": 1, "score": 2, "click": {"x": 3}, "form": {"age": 30}}
    (tmp_path / "study.jsonl").write_text(json.dumps(record))
    ds = read(tmp_path / "study.jsonl", location="click.x")
    assert (ds.location.item(), ds["form.age"].item()) == (3, 30)


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ({"x": "[[1, 2]]", "score": "[[1]]"}, {}, "'score' and 'x' differ in length in row 0"),
        ({"x": "[1, 2]", "score": 3}, {}, "'x' holds several values in row 0"),
        ({"x": ["[1]", "[1, 2"], "score": "[1]", "user": ["a", "b"]}, {}, "not a whole array in row 1"),
        ({"x": "[[1], [2]]", "score": "[[1], [2]]", "round": 1}, {"iteration": None}, "several games"),
        ({"x": "[[1], [2]]", "score": "[[1], [2]]", "round": 1}, {}, "same user, function and iteration"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(cells, settings, message):
    frame = pd.DataFrame({"user": ["a"]} | cells)
    with pytest.raises(dst.DataError, match=message):
        read(frame, **settings)


def test_a_real_study_as_one_row_a_person(real_data, tmp_path):
    study = pd.read_csv(real_data / "cognitivemaps" / "cognitivemaps_long.csv")
    rounds = study.groupby(["id", "environment", "context", "round", "env_id"])[["x", "y", "z", "zscaled"]]
    people = rounds.agg(list).reset_index().groupby(["id", "environment"]).agg(list).map(json.dumps)
    people.to_csv(tmp_path / "people.csv")
    parts = {"function": ["context", "round"], "location": ["x", "y"], "score": "z", "bounds": [(0, 7)] * 2}
    ds = read(tmp_path / "people.csv", user="id", **parts)
    xr.testing.assert_identical(ds, dst.load_dataset("cognitivemaps").drop_attrs(deep=False))
