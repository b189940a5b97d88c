import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from decisionstats.dataset.storage.tables import write_csv


def clicks(**changes):
    columns = {
        "user": ["p10", "p10", "p10", "p2", "p2"],
        "function": ["a", "a", "b", "a", "a"],
        "iteration": [1, 2, 1, 1, 2],
        "x": [0.1, 0.2, 0.3, 0.4, 0.4],
        "score": [1.0, 2.0, 3.0, 4.0, 4.0],
    }
    return pd.DataFrame(columns | changes)


def read(source, **settings):
    return dst.read_decisions(source, **{"location": "x", "bounds": [(0, 1)]} | settings)


def test_ragged_games_are_padded_in_natural_order():
    ds = read(clicks())
    assert ds.user.values.tolist() == ["p2", "p10"]
    np.testing.assert_equal(ds.score.values, [[[4, 4], [np.nan, np.nan]], [[1, 2], [3, np.nan]]])
    assert ds.maximize.values.tolist() == [1, 1]


def test_extra_columns_lie_on_the_fewest_dimensions():
    ds = read(clicks(age=[30, 30, 30, 41, 41], level=list("eehee"), order=[1, 1, 2, 3, 3], rt=range(5)))
    dims = [ds[name].dims for name in ("age", "level", "order", "rt")]
    assert dims == [("user",), ("function",), ("user", "function"), ("user", "function", "iteration")]


def test_composite_ids_stay_apart():
    frame = pd.DataFrame({"site": ["a/b", "a"], "id": ["c", "b/c"], "iteration": 1, "score": [1, 2]})
    assert dst.read_decisions(frame, user=["site", "id"]).sizes["user"] == 2


def test_several_counters_order_a_game():
    frame = pd.DataFrame({"user": "a", "block": [2, 1, 10, 1], "trial": [1, 2, 1, 1], "score": [3, 2, 4, 1]})
    ds = dst.read_decisions(frame, iteration=["block", "trial"])
    assert ds.score.values.ravel().tolist() == [1, 2, 3, 4]


def test_each_function_gets_its_own_box():
    ds = read(clicks(function=list("bbabb")), bounds={"a": [(0, 2)], "b": [(-1, 1)]})
    assert ds.upper.to_series().to_dict() == {("a", "x"): 2, ("b", "x"): 1}


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (clicks().rename(columns={"score": "scores"}), {}, "no column 'score'. Did you mean 'scores'"),
        (clicks(iteration=[1, 1, 1, 1, 2]), {}, "occur in rows 0, 1. Remove the repeats"),
        (clicks(score=[1, "high", 3, 4, 5]), {}, r"other than a number in row 1 \('high'\). Correct"),
        (clicks(score=[1, 2, np.inf, 4, 5]), {}, "infinite in row 2"),
        (clicks(x=[0, 1, 1.01, 0, -3]), {}, r"outside the bounds in rows 2 \('1.01'\), 4 .*\[0, 1\]"),
        (clicks(user=["a", None, "a", "b", "b"]), {}, "user .* is empty in row 1"),
        (clicks(iteration=[1, 2.5, 1, 1, 2]), {}, "not a whole number .* row 1"),
        (clicks(iteration=[1, None, 1, 1, 2]), {}, "'iteration' is empty in row 1"),
        (clicks(user=[*"aaab", "Total"]), {}, "'Total' stands for an id in row 4"),
        (clicks(), {"bounds": None}, "never guessed"),
        (clicks(), {"bounds": {"a": [(0, 1)]}}, "no bounds for function 'b'"),
        (clicks(), {"bounds": "benchmark"}, "no bounds for function 'a', 'b'"),
        (clicks(), {"bounds": [(1, 0)]}, "lower bound below its upper"),
        (clicks(), {"bounds": [(0, 1), (0, 1)]}, "a pair for each of the 1 axes"),
        (clicks(), {"location": None}, "bounds but no locations"),
        (clicks(), {"maximize": "no"}, "maximize='no'"),
        (clicks().iloc[:0], {}, "no rows"),
        ([1, 2], {}, "not a list"),
        ("absent.csv", {}, "no file 'absent.csv'"),
    ],
)
def test_bad_input_is_named_with_its_rows(frame, settings, message):
    with pytest.raises(dst.DataError, match=message):
        read(frame, **settings)


def test_all_problems_come_at_once_with_a_spreadsheets_row_numbers(tmp_path):
    frame = clicks(score=[1, "high", np.inf, 4, 5], x=[0, 0, 0, 7, 0], iteration=[1, 2, 1, 1, 1])
    frame.to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(dst.DataError, match="5 problems") as error:
        read(tmp_path / "bad.csv", bounds={"a": [(0, 1)]})
    for fault in ("number in row 3", "infinite in row 4", "bounds in row 5", "rows 5, 6", "function 'b'"):
        assert fault in str(error.value)


@pytest.mark.parametrize(
    "change", [{"iteration": [1, 3, 4]}, {"score": [1, None, 3]}, {"x": [0.1, None, 0.3]}]
)
def test_a_game_with_a_gap_is_never_renumbered(change):
    frame = pd.DataFrame({"user": "a", "iteration": [1, 2, 3], "x": 0.3, "score": 3} | change)
    with pytest.warns(dst.DecisionStatsWarning, match="iteration 2 of user 'a'"):
        ds = read(frame)
    assert dst.to_frame(ds)["iteration"].tolist() == frame["iteration"].tolist()


def test_games_that_count_from_0_and_from_1_are_not_mixed_silently():
    with pytest.warns(dst.DecisionStatsWarning, match="iteration 1 of user 'p2'"):
        read(clicks(iteration=[0, 1, 0, 1, 2]))


def test_polars_and_indexed_frames_give_the_same_dataset():
    frame = clicks(said=["yes", None, "no", "NA", "no"], sure=[True, False, True, True, True])
    for same in (pl.from_pandas(frame), frame.set_index(["user", "function"]), frame.convert_dtypes()):
        xr.testing.assert_identical(read(same), read(frame))


def test_the_callers_frame_is_left_alone():
    frame = clicks(score=["1", "2", "3", "4", "5"])
    before = frame.copy()
    read(frame).location.values[:] = 0
    pd.testing.assert_frame_equal(frame, before)


def test_categories_keep_their_order_but_do_not_spread_to_computed_numbers():
    ds = read(clicks(arm=pd.Categorical(list("zzzyy"), list("zyx")), dose=pd.Categorical([2, 2, 2, 1, 1])))
    frame = dst.to_frame(ds.assign(z=ds.score + (ds.arm == "y"), scaled=ds.dose * ds.score))
    assert frame["arm"].cat.categories.tolist() == list("zyx")
    assert frame["dose"].cat.categories.tolist() == [1, 2]
    assert frame["z"].dtype == frame["scaled"].dtype == float


ids = st.sampled_from(["007", "7", "7.0", "NA", "null", "=1+1", "'=1", "-1", "a,b", 'q"r', "Zoë", "x\ny"])
numbers = st.floats(-1e300, 1e300)


@pytest.mark.filterwarnings("ignore:In function", "ignore:.*count as two")
@given(
    st.dictionaries(
        st.tuples(ids, ids), st.lists(st.tuples(numbers, numbers), min_size=1, max_size=3), min_size=1
    ),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_any_study_survives_shuffling_and_a_csv_file(tmp_path_factory, games, maximize, random):
    rows = [(*game, step, *click) for game in games for step, click in enumerate(games[game], start=1)]
    frame = pd.DataFrame(random.sample(rows, len(rows)), columns=clicks().columns)
    ds = read(frame, bounds=[(-1e300, 1e300)], maximize=maximize)
    assert sorted(dst.to_frame(ds)[list(frame)].itertuples(index=False, name=None)) == sorted(rows)
    path = tmp_path_factory.mktemp("study") / "study.csv"
    write_csv(dst.to_frame(ds, settings=True), path)
    xr.testing.assert_identical(dst.read_decisions(path), ds)


def test_a_minimising_study_stays_one_through_a_csv_and_is_not_lost_in_a_join(tmp_path):
    lowest = read(clicks(), maximize=False)
    dst.to_frame(lowest).to_csv(tmp_path / "table.csv", index=False)
    xr.testing.assert_identical(read(tmp_path / "table.csv"), lowest)
    both = xr.concat([read(clicks()), lowest.assign_coords(user=["q1", "q2"])], "user", data_vars="all")
    with pytest.raises(dst.DataError, match="some users"):
        dst.add_history(both)


def test_games_that_would_run_together_are_refused():
    rows = pd.DataFrame({"user": "a", "Game": [1, 1, 2, 2], "x": 0.5, "score": [1, 2, 3, 4]})
    with pytest.raises(dst.DataError, match="'Game' suggests"):
        read(rows, iteration=None)
    assert read(rows, iteration=None, function=None).sizes["iteration"] == 4
    assert read(rows.assign(Game=[1, 2, 3, 4]), iteration=None).sizes["iteration"] == 4


def test_bounds_far_wider_than_the_clicks_are_questioned():
    rows = pd.DataFrame({"user": "a", "x": np.linspace(0, 1, 50), "score": 1})
    with pytest.warns(
        dst.DecisionStatsWarning, match="x runs from 0 to 1, under half of its bounds, 0 to 800"
    ):
        read(rows, iteration=None, bounds=[(0, 800)])


def test_an_accent_is_one_letter_however_the_file_spells_it(tmp_path):
    (tmp_path / "table.csv").write_text("user,iteration,score\nZo\u00eb,1,5\nZoe\u0308,2,6\n", "utf-8")
    assert dst.read_decisions(tmp_path / "table.csv").user.values.tolist() == ["Zoë"]


@pytest.mark.parametrize(
    "change",
    [{"user": [*"aaaAA"]}, {"function": ["1", "1", "2", "1.0", "1.0"]}, {"group": [*"ccc", "C.", "C."]}],
)
def test_two_spellings_of_one_name_are_questioned(change):
    with pytest.warns(dst.DecisionStatsWarning, match=f"The {next(iter(change))} .* count as two"):
        read(clicks(**change))
