"""Boards, reach, given rows and named options."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from decisionstats.dataset.schema import observed
from decisionstats.dataset.storage.tables import write_csv
from decisionstats.dataset.task import bounds_notes, choices_of, fields_of, given_of, has_options, reach_of

TILES = np.random.default_rng(0).integers(0, 8, (200, 2))
BANDIT = pd.DataFrame(
    {"user": "a", "iteration": [1, 2, 3], "arm": [10, 2, 2], "left": [10, 2, 3], "right": [2, 3, 2]}
)


def table(points):
    x, y = np.transpose(points)
    return pd.DataFrame({"user": "a", "iteration": np.arange(len(x)) + 1, "x": x, "y": y, "score": 1.0})


def read(points, box=(0, 7), **settings):
    frame = points if isinstance(points, pd.DataFrame) else table(points)
    return dst.read_decisions(frame, location=["x", "y"], **{"bounds": [box] * 2} | settings)


def assert_read_back(ds, folder):
    write_csv(dst.to_frame(ds, settings=True), folder / "table.csv")
    xr.testing.assert_identical(dst.read_decisions(folder / "table.csv"), ds)
    xr.testing.assert_identical(dst.read_decisions(dst.to_frame(ds, settings=True)), ds)


@pytest.mark.parametrize(("box", "margin"), [((0, 7), 0), ((-0.5, 7.5), 0.5)])
@pytest.mark.parametrize("tiles", [None, 8, (8, 8), {"1": 8}])
def test_both_ways_to_bound_a_board_give_one_field(box, margin, tiles):
    ds = read(TILES, box, tiles=tiles)
    assert (ds.lower.values.tolist(), ds.tile_margin.values.tolist()) == ([[box[0]] * 2], [[margin] * 2])
    assert [part.tolist() for part in fields_of(ds)] == [[[-0.5] * 2], [[7.5] * 2], [[8, 8]]]
    assert list(dst.to_frame(ds)) == ["user", "function", "iteration", "x", "y", "score"]


@given(st.integers(3, 40), st.sampled_from([0, 0.5]))
def test_a_board_is_found_after_rounding_to_pixels(tiles, margin):
    centres = (np.tile(np.arange(tiles), 10) + margin) / (tiles - 1 + 2 * margin) * 500
    ds = read(np.column_stack([centres, centres[::-1]]).round(), (0, 500))
    assert (ds.tiles.values.tolist(), ds.tile_margin.values.tolist()) == ([[tiles] * 2], [[margin] * 2])


@pytest.mark.filterwarnings("ignore:In function")
@pytest.mark.parametrize(
    ("points", "box", "tiles"),
    [
        ((TILES / 7).round(2), (0, 1), 8),
        (TILES.clip(2, 4), (0, 7), 8),
        (TILES[:29], (0, 7), 0),
        (np.random.default_rng(0).integers(0, 800, (40, 2)), (0, 800), 0),
        (np.zeros((40, 2)), (0, 7), 0),
        (np.full((40, 2), 3.5), (0, 7), 0),
        (np.where(TILES < 4, TILES, 800 - TILES), (0, 800), 0),
        (np.where(TILES < 4, 203, 597), (0, 800), 0),
    ],
)
def test_only_true_boards_are_found(points, box, tiles):
    assert read(points, box).tiles.values.tolist() == [[tiles] * 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tiles": 8}, r"'x' is not the centre of a tile in row 2 \('2.5'\)"),
        ({"tiles": 1}, "at least 2"),
        ({"tiles": True}, "at least 2"),
        ({"tiles": (8, 8, 8)}, "each of the 2 axes"),
        ({"tiles": {"other": 8}}, "lacks function '1'"),
        ({"reach": 1.2}, r"longer than reach=1.2 in rows 1 \('1.4142'\), 2"),
        ({"reach": 0}, "above 0"),
        ({"given": -1}, "at least 0"),
        ({"given": 3}, "leaves no decision"),
        ({"choice": "score"}, "location= or choice="),
        ({"offered": "x"}, "offered= needs choice="),
    ],
)
def test_rules_that_the_clicks_break_are_refused(settings, message):
    with pytest.raises(dst.DataError, match=message):
        read([(0, 0), (1, 1), (2.5, 1)], **settings)


def test_reach_allows_for_rounding_and_for_shown_rows():
    assert reach_of(read([(0, 0), (1, 1)], tiles=8, reach=1.4)) == 1.4
    assert reach_of(read([(0, 0), (8, 8)], (0, 800), reach=10)) == 10
    assert given_of(read([(0, 0), (7, 7), (7, 6)], tiles=8, reach=1, given=2)) == 2
    with pytest.raises(dst.DataError, match="longer than reach=3"):
        read([(0, 0), (3, 1)], tiles=8, reach=3)


@pytest.mark.parametrize("settings", [{}, {"tiles": False}, {"reach": 10.5, "given": 1}])
def test_a_table_with_settings_needs_no_arguments(settings, tmp_path):
    assert_read_back(read(TILES, **settings), tmp_path)


def test_own_columns_keep_their_meaning_or_are_moved_aloud(tmp_path):
    own = table(TILES).assign(reach=3, given=2, option="x", offered=5, choice=7)
    ds = read(own)
    assert (reach_of(ds), given_of(ds), has_options(ds)) == (np.inf, 0, False)
    assert dst.to_frame(ds).iloc[0, -5:].tolist() == [3, 2, "x", 5, 7]
    assert_read_back(ds, tmp_path)
    with pytest.warns(dst.DecisionStatsWarning, match="'given' is kept as 'given_original', 'tiles' is kept"):
        ds = read(own.assign(tiles=64), given=1)
    assert (ds.tiles_original.item(), ds.given_original.item(), given_of(ds)) == (64, 2, 1)


def test_one_wrong_box_among_many_is_noticed():
    rng = np.random.default_rng(0)
    games = [table(rng.uniform(0, 1 if name == "c" else 7, (60, 2))).assign(function=name) for name in "abcd"]
    with pytest.warns(dst.DecisionStatsWarning, match="In function 'c', the clicks' x runs"):
        ds = read(pd.concat(games))
    assert [note.kind for note in bounds_notes(ds)] == ["wide_bounds"]
    assert not bounds_notes(ds.drop_sel(function="c"))


def test_a_study_of_choices_alone(tmp_path):
    ds = dst.read_decisions(pd.concat([BANDIT, BANDIT[:1].assign(user="b")]), choice="arm")
    options, chosen, offered = choices_of(ds)
    assert (options, chosen.tolist(), offered) == (["2", "10"], [[[1, 0, 0]], [[1, -1, -1]]], None)
    assert observed(ds).sum() == 4
    assert dst.to_frame(ds)["choice"].tolist() == ["10", "2", "2", "10"]
    assert_read_back(ds, tmp_path)


@pytest.mark.parametrize("offered", [["left", "right"], "both", {2: "has2", 3: "has3", 10: "has10"}])
def test_three_ways_to_give_the_offer(offered, tmp_path):
    frame = BANDIT.assign(both=["[10, 2]", "[2, 3]", "[3, 2]"], has2=1, has3=[0, 1, 1], has10=[1, 0, 0])
    frame.astype({"left": float}).to_csv(tmp_path / "bandit.csv", index=False)
    ds = dst.read_decisions(tmp_path / "bandit.csv", choice="arm", offered=offered)
    assert ds.option.values.tolist() == ["2", "3", "10"]
    assert choices_of(ds).offered[0, 0].tolist() == [[1, 0, 1], [1, 1, 0], [1, 1, 0]]
    assert not [name for name in dst.to_frame(ds) if "offered" in name]
    assert_read_back(ds, tmp_path)


def test_a_choice_that_was_not_on_offer_is_refused():
    with pytest.raises(dst.DataError, match=r"not among the options on offer in row 1 \('10'\)"):
        dst.read_decisions(BANDIT.assign(arm=[10, 10, 2]), choice="arm", offered=["left", "right"])
