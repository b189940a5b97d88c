import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst


def one_game(labels, user="a", function="f"):
    return pd.DataFrame({"user": user, "function": function, "pareto": labels})


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), st.booleans())
def test_a_share_falls_in_the_decile_that_whole_numbers_give(game, own_edges):
    hits, clicks = game
    bins = np.arange(0, 1.01, 0.1) if own_edges else None
    found = dst.histograms(one_game([1] * hits + [0] * (clicks - hits)), "pareto", bins=bins)
    assert np.asarray(found)[0].argmax() == min(9, 10 * hits // clicks)


def test_three_tenths_is_in_the_fourth_decile():
    found = dst.histograms(one_game([1] * 3 + [0] * 7), "pareto", bins=np.linspace(0, 1, 11))
    assert found.counts.sel(function="f", bin=0.35) == 1


@pytest.mark.parametrize(("of", "over"), [("function", "user"), ("user", "function")])
def test_matches_numpy_and_never_counts_padding(of, over):
    ds = dst.load_dataset("search_simulated")
    ds = ds.where((ds["iteration"] <= 7) | (ds["user"] != ds["user"][0]))
    found = dst.histograms(ds, "score", of=of, bins=7)
    means = ds["score"].mean("iteration").transpose(of, over).to_numpy()
    edges = np.linspace(means.min() - 1e-6, means.max() + 1e-6, 8)
    np.testing.assert_array_equal(found, [np.histogram(row, edges)[0] for row in means])
    assert list(found.items) == list(ds[of].to_numpy())
    assert found.tidy().groupby(of)["share"].sum().to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    "labels",
    [[True, False], ["Pareto", "Not-Pareto"], pd.array([1, 0, None], "Int64"), pd.array([True, False, None])],
)
def test_labels_of_any_type(labels):
    assert dst.histograms(one_game(labels), "pareto").counts.sel(bin=0.55).item() == 1


def test_single_decisions_can_be_counted():
    table = one_game([1, 1, 0]).assign(iteration=[1, 2, 3])
    assert np.asarray(dst.histograms(table, "pareto", over=["user", "iteration"], bins=2)).tolist() == [
        [1, 2]
    ]


def test_a_constant_variable_gets_bins_around_it():
    found = dst.histograms(one_game([5.0, 5.0]), "pareto", bins=3)
    assert found.counts.sel(bin=5).item() == 1


@pytest.mark.parametrize(
    ("counts", "bins"),
    [
        ([[1, 2], [3, 0]], [0, 2, 4]),
        (np.array([[1, 2], [3, 0]]), [1, 3]),
        (pd.DataFrame([[1, 2], [3, 0]], columns=["1", "3"]), None),
        (pd.DataFrame([[1, 2], [3, 0]], columns=pd.interval_range(0, 4, 2)), None),
        (xr.DataArray([[1, 3], [2, 0]], {"bin": [1, 3]}, ("bin", "player")), None),
        ({"a": pd.Series([1, 2], [1, 3]), "b": pd.Series([3, 0], [1, 3])}, None),
    ],
)
def test_own_counts(counts, bins):
    found = dst.histograms(counts, bins=bins)
    assert np.asarray(found).tolist() == [[1, 2], [3, 0]]
    assert (found.centers.tolist(), found.edges.tolist()) == ([1, 3], [0, 2, 4])


@pytest.mark.parametrize(
    ("counts", "bins", "message"),
    [
        ({"a": [1, 1], "b": [0, 0]}, None, "'b' is empty"),
        ([[1, -1]], None, "negative"),
        ([[1, np.nan]], None, "missing"),
        ([[1, 1], [1, 1, 1]], None, "different bins"),
        ([pd.Series([1, 1], [0, 1]), pd.Series([1, 1], [0, 2])], None, "different bins"),
        ([[1, 1]], [0, 1, 2, 3], "2 centres or 3 edges"),
        ([[1, 1]], [1, 0], "rising"),
        ([1, 1], None, "one row for each"),
        ([], None, "no counts"),
        (pd.DataFrame({"low": [1], "high": [2]}), None, "where the bins lie"),
        (pd.DataFrame([[1], [2]], index=["a", "a"]), None, "labelled 'a'"),
        (one_game([1]), None, "name the variable"),
    ],
)
def test_bad_counts(counts, bins, message):
    with pytest.raises(dst.DataError, match=message):
        dst.histograms(counts, bins=bins)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (one_game([1, 1]), {"bins": [0, 0.5]}, "function f, user a is 1, outside the bins"),
        (pd.concat([one_game([1]), one_game([np.nan], function="g")]), {}, "function 'g' is empty"),
        (one_game([1]), {"of": "functon"}, "Did you mean .?function"),
        (one_game(["x", "y"]), {}, "needs numbers"),
        (one_game([np.inf]), {}, "infinite"),
        (one_game([1]), {"bins": 0}, "number of bins"),
        (one_game([1]), {"bins": 10**9}, "use fewer"),
        (one_game([1]), {"over": "function"}, "different columns"),
    ],
)
def test_bad_decisions(table, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.histograms(table, "pareto", **settings)


def test_plots_a_panel_each_or_one_image():
    figure = dst.histograms({"$a^$": [1, 2], "b": [4, 3]}).plot()
    figure.canvas.draw()
    assert [[bar.get_height() for bar in ax.patches] for ax in figure.axes] == [[1, 2], [4, 3]]
    assert dst.histograms(np.ones((500, 4))).plot().images[0].get_array().shape == (500, 4)
