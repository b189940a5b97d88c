import numpy as np
import pandas as pd
import pytest

import decisionstats as dst

CLICKS = pd.DataFrame(
    {"user": 7, "x": [0, 3, 3, 5], "y": [1, 2, 2, 0], "z": 1, "arm": list("abba"), "score": [4, 9, 9, 1]}
)


def study(axes, **settings):
    return dst.read_decisions(
        CLICKS, iteration=None, location=list(axes), bounds=[(0, 7)] * len(axes), **settings
    )


def marked(ax, label):
    return next(dots for dots in ax.collections if dots.get_label() == label).get_offsets().tolist()


def test_a_board_shows_its_tiles_the_order_the_given_click_and_the_best():
    ax = dst.plot_path(study("xy", tiles=8, given=1, maximize=False), 7)
    ax.figure.canvas.draw()
    assert ax.get_xlim() == (-0.5, 7.5)
    assert [text.get_text() for text in ax.texts if text.get_text()] == ["1", "2–3", "4"]
    assert (marked(ax, "given"), marked(ax, "best")) == ([[0, 1]], [[5, 0]])


def test_other_tasks_are_drawn_against_the_iteration():
    assert marked(dst.plot_path(study("x"), "7"), "best") == [[2, 3]]
    np.testing.assert_allclose(dst.plot_path(study("xyz"), "7").lines[1].get_ydata(), CLICKS.y / 7)
    ax = dst.plot_path(dst.read_decisions(CLICKS, iteration=None, choice="arm"), "7")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    assert ax.lines[0].get_ydata().tolist() == [0, 1, 1, 0]


def test_an_unknown_or_ambiguous_game_is_named():
    ds = dst.load_dataset("search_simulated")
    with pytest.raises(dst.DataError, match=r"no function 'branim'\. Did you mean 'branin'"):
        dst.plot_path(ds, "sim01", "branim")
    with pytest.raises(dst.DataError, match="played 10 games"):
        dst.plot_path(ds, "sim01")
