import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from decisionstats._numerics.choice.options import COLUMNS, option_columns

NAMES = [
    "step",
    "from_best",
    "nearest",
    "from_centre",
    "repeat",
    "visited",
    "times_chosen",
    "turn",
    "n_unique",
]
COUNTS = ["repeat", "visited", "times_chosen", "n_unique"]
nan = np.nan
# Few distinct values make repeats, and ties for the best.
games = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=8)


def study(*played, bounds=((0, 4), (0, 8)), **settings):
    rows = [(f"p{user}", *click) for user, game in enumerate(played) for click in game]
    frame = pd.DataFrame(rows, columns=["user", "x", "y", "score"])
    return dst.read_decisions(frame, iteration=None, location=["x", "y"], bounds=bounds, **settings)


def plain_movement(game, scale, power, choose_best):
    places = [(x / scale[0], y / scale[1]) for x, y, _ in game]
    for at, place in enumerate(places):
        earlier = places[:at]
        *gaps, from_centre = (
            np.linalg.norm(np.subtract(place, other), power)
            for other in [*earlier, (2 / scale[0], 4 / scale[1])]
        )
        turn = nan
        if at > 1:
            last, this = np.diff(places[at - 2 : at + 1], axis=0)
            turn = last @ this / (math.hypot(*last) * math.hypot(*this) or 1)
        best = choose_best(range(at), key=lambda click: game[click][2], default=None)
        distances = [gaps[-1], gaps[best], min(gaps)] if at else [nan] * 3
        counts = [place == earlier[-1] if at else nan, place in earlier, earlier.count(place)]
        yield [*distances, from_centre, *counts, turn, len({place, *earlier})]


@given(st.lists(games, min_size=1, max_size=3), st.booleans(), st.booleans(), st.booleans())
def test_ragged_games_match_a_plain_loop(played, maximize, in_task_units, city_block):
    ds = dst.add_movement(
        study(*played, maximize=maximize),
        unit="task" if in_task_units else "field",
        metric="cityblock" if city_block else "euclidean",
    )
    settings = (1, 1) if in_task_units else (4, 8), 1 if city_block else 2, max if maximize else min
    expected = [row for game in played for row in plain_movement(game, *settings)]
    np.testing.assert_allclose(dst.to_frame(ds)[NAMES], np.array(expected, float), atol=1e-11)
    assert ds.n_unique.count() == len(expected)


@pytest.mark.parametrize(("width", "margin"), [(1, 0), (1, 0.5), (100 / 3, 0)])
def test_a_board_is_measured_in_whole_tiles(width, margin):
    tiles = np.random.default_rng(0).integers(8, size=(60, 2))
    bounds = [(-margin * width, round((7 + margin) * width, 2))] * 2
    ds = study([(*np.round(tile * width, 2), 0) for tile in tiles], bounds=bounds)
    steps = np.abs(np.diff(tiles, axis=0)).sum(axis=1)
    moved = dst.to_frame(dst.add_movement(ds, metric="cityblock"))
    assert moved["step"][1:].tolist() == steps.tolist()
    assert moved["from_centre"].tolist() == np.abs(tiles - 3.5).sum(axis=1).tolist()
    in_task_units = dst.to_frame(dst.add_movement(ds, metric="cityblock", unit="task"))
    np.testing.assert_allclose(in_task_units["step"][1:], steps * width, rtol=1e-4)


@given(games)
def test_the_values_are_the_choice_models_option_columns(game):
    moved = dst.to_frame(dst.add_movement(study(game), unit="task"))[list(COLUMNS)].to_numpy()
    clicks, scores = np.array(game, float)[:, :2].copy(), [score for *_, score in game]
    points, cells = np.unique(clicks, axis=0, return_inverse=True)
    out, centre = np.empty((len(COLUMNS), len(points))), np.array([[2.0, 4.0]])
    for at in range(2, len(game)):
        best = int(np.argmax(scores[:at]))
        option_columns(points.T.copy(), clicks, cells.ravel(), 0, at, best, centre, out)
        np.testing.assert_allclose(moved[at], out[:, cells.ravel()[at]], atol=1e-11)


def test_equal_steps_are_tied():
    moved = dst.add_movement(study([(tenth / 10, 0, 0) for tenth in range(12)]), unit="task")
    assert set(moved.step.values.ravel()[1:]) == {0.1}


def test_nothing_is_measured_across_a_gap():
    with pytest.warns(dst.DecisionStatsWarning):
        ds = study([(0, 0, 1), (1, 0, nan), (2, 0, 1), (nan, nan, 1), (2, 0, 1), (3, 0, 1), (4, 0, 1)])
    moved = dst.to_frame(dst.add_movement(ds, unit="task"))
    np.testing.assert_array_equal(moved["step"], [nan, 1, 1, nan, nan, 1, 1])
    np.testing.assert_array_equal(moved["turn"], [nan, nan, 1, nan, nan, nan, 1])
    np.testing.assert_array_equal(moved["from_best"], [nan, 1, nan, nan, nan, nan, nan])
    np.testing.assert_array_equal(moved["visited"], [0, 0, 0, nan, nan, nan, nan])


def test_a_given_click_is_moved_from_but_not_described():
    moved = dst.add_movement(study([(0, 0, 1), (3, 4, 0), (0, 0, 1)], given=1), unit="task")
    assert moved[NAMES].sel(iteration=1).to_array().isnull().all()
    assert dst.to_frame(moved)[["step", "visited", "n_unique"]][1:].values.tolist() == [[5, 0, 2], [5, 1, 2]]


@given(st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=3))
def test_a_bandit_gets_the_counts(played):
    played = [*played, "ab"]
    rows = pd.DataFrame([(f"p{user}", arm) for user, game in enumerate(played) for arm in game])
    ds = dst.read_decisions(rows.set_axis(["user", "arm"], axis=1), iteration=None, choice="arm")
    moved = dst.add_movement(ds)
    expected = [
        [arm == game[at - 1] if at else nan, arm in game[:at], game[:at].count(arm), len(set(game[: at + 1]))]
        for game in played
        for at, arm in enumerate(game)
    ]
    assert list(moved) == [*ds, *COUNTS]
    np.testing.assert_array_equal(dst.to_frame(moved)[COUNTS], np.array(expected, float))


def test_chunks_selections_and_workers_change_nothing(monkeypatch):
    ds = dst.load_dataset("search_simulated").isel(user=slice(5))
    expected = dst.add_movement(ds)
    lazy = dst.add_movement(ds.chunk(user=2, function=3))
    assert lazy.step.chunks
    xr.testing.assert_identical(lazy.compute(), expected)
    for selection in ({"user": 1}, {"function": 2}, {"user": 0, "function": 1}):
        xr.testing.assert_identical(dst.add_movement(ds.isel(selection)), expected.isel(selection))
    xr.testing.assert_identical(dst.add_movement(ds.transpose())[NAMES], expected[NAMES])
    monkeypatch.setattr("decisionstats.dataset.movement.DECISIONS_A_TASK", 50)
    xr.testing.assert_identical(dst.add_movement(ds, workers=2), expected)


def test_without_scores_there_is_no_best():
    moved = dst.add_movement(study([(0, 0, 1), (1, 0, 2)]).drop_vars("score"))
    assert set(NAMES) - set(moved) == {"from_best"}


def test_bad_input_is_named():
    ds = study([(0, 0, 1), (1, 0, 2)])
    with pytest.raises(dst.DataError, match="location= or choice="):
        dst.add_movement(ds.drop_vars("location"))
    with pytest.raises(dst.DataError, match="from its first decision"):
        dst.add_movement(ds.sel(iteration=[2]))
    with pytest.raises(dst.DataError, match="'euclidean', 'cityblock'"):
        dst.add_movement(ds, metric="manhattan")
