from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst

NAMES = ["acr", "total_reward", "best", "stall", "acr_scaled"]
# Few distinct values make ties, which decide `stall` and `acr_scaled`.
games = st.lists(st.integers(-3, 3).map(float) | st.floats(-1e3, 1e3).map(round), min_size=1, max_size=9)


def study(*scores, maximize=True):
    rows = [(f"p{user}", score) for user, game in enumerate(scores) for score in game]
    frame = pd.DataFrame(rows, columns=["user", "score"])
    return dst.read_decisions(frame, iteration=None, maximize=maximize)


def plain_history(scores, maximize):
    yield [np.nan] * 5
    for seen in range(1, len(scores)):
        earlier = scores[:seen]
        best, worst = (max(earlier), min(earlier)) if maximize else (min(earlier), max(earlier))
        mean = sum(earlier) / seen
        scaled = 0.5 if best == worst else (mean - worst) / (best - worst)
        yield [mean, sum(earlier), best, seen - 1 - earlier.index(best), scaled]


@given(st.lists(games, min_size=1, max_size=3), st.booleans())
def test_ragged_games_match_a_plain_loop(scores, maximize):
    ds = dst.add_history(study(*scores, maximize=maximize))
    expected = [row for game in scores for row in plain_history(game, maximize)]
    np.testing.assert_allclose(dst.to_frame(ds)[NAMES], expected, atol=1e-12)
    assert ds.acr.count() == sum(map(len, scores)) - len(scores)


@given(games, games, games)
def test_later_clicks_never_change_earlier_values(start, one_end, other_end):
    ds = dst.add_history(study(start + one_end, start + other_end))
    # The first click that differs has the same history too.
    shared = ds[NAMES].isel(iteration=slice(len(start) + 1))
    xr.testing.assert_equal(shared.isel(user=0, drop=True), shared.isel(user=1, drop=True))


def test_nothing_is_known_after_a_gap():
    with pytest.warns(dst.DecisionStatsWarning, match="iteration 3 of user 'p0'"):
        ds = dst.add_history(study([1, 3, np.nan, 5, 7]))
    assert ds[NAMES].sel(iteration=[4, 5]).to_array().isnull().all()


def test_cut_games_and_a_lost_direction_are_refused():
    ds = study([1, 2, 3])
    with pytest.raises(dst.DataError, match="from its first decision"):
        dst.add_history(ds.sel(iteration=[2, 3]))
    with pytest.raises(dst.DataError, match="whether higher scores are better"):
        dst.add_history(ds.drop_vars("maximize"))


def test_the_studys_own_column_is_kept_however_often_history_is_added():
    frame = pd.DataFrame({"user": "a", "iteration": [1, 2], "score": [1, 2], "best": [8, 9]})
    with pytest.warns(dst.DecisionStatsWarning, match="best_original"):
        ds = dst.add_history(dst.read_decisions(frame))
    assert dst.to_frame(ds)["best_original"].tolist() == [8, 9]
    xr.testing.assert_identical(dst.add_history(ds), ds)


def test_a_chunked_dataset_stays_lazy():
    ds = study([1, 2, 3], [4, 1])
    lazy = dst.add_history(ds.chunk(user=1))
    assert lazy.acr.chunks
    xr.testing.assert_identical(lazy.compute(), dst.add_history(ds))


def test_previous_score_and_its_change_need_only_their_own_decisions():
    with pytest.warns(dst.DecisionStatsWarning):
        table = dst.to_frame(dst.add_history(study([1, 3, np.nan, 5, 4, 9], [2, 2], maximize=False)))
    nan = np.nan
    np.testing.assert_array_equal(table["previous_score"], [nan, 1, nan, 5, 4, nan, 2])
    np.testing.assert_array_equal(table["score_change"], [nan, nan, nan, nan, -1, nan, nan])


@pytest.mark.parametrize("score", [0.1, 1 / 3, 1e-300, 1.7e300])
def test_equal_scores_give_one_mean(score):
    table = dst.to_frame(dst.add_history(study([score] * 12))).iloc[1:]
    assert set(table["acr"]) == {score}
    assert set(table["acr_scaled"]) == {0.5}


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=12))
def test_decimal_scores_give_the_nearest_number_to_the_exact_value(cents):
    last = dst.to_frame(dst.add_history(study([*np.divide(cents, 100), 0]))).iloc[-1]
    assert last["acr"] == float(Fraction(sum(cents), 100 * len(cents)))
    assert last["total_reward"] == sum(cents) / 100
    assert last["score_change"] == (cents[-1] - cents[-2]) / 100


def test_the_order_of_scores_breaks_no_tie():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=15)
    ds = dst.add_history(study(*([*rng.permutation(scores), 0] for _ in range(30))))
    assert np.unique(ds.acr.sel(iteration=16)).size == 1
    assert np.unique(ds.acr_scaled.sel(iteration=3)).tolist() == [0.5]


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_scale_of_scores_changes_only_the_unit(factor):
    scores = np.random.default_rng(0).normal(500, 100, 40)
    plain, scaled = (dst.add_history(study(scores * one)) for one in (1, factor))
    for name in ("acr", "total_reward", "best", "previous_score", "score_change"):
        np.testing.assert_allclose(scaled[name] / factor, plain[name], rtol=1e-11)
    xr.testing.assert_allclose(scaled[["stall", "acr_scaled"]], plain[["stall", "acr_scaled"]])


def test_given_decisions_count_as_history_and_have_none():
    ds = dst.add_history(study([1, 3, 8]).assign_coords(given=("user", [2])))
    np.testing.assert_array_equal(ds.acr.values.ravel(), [np.nan, np.nan, 2])
