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


@pytest.fixture
def decisions():
    user, function, iteration = np.indices((4, 3, 5)).reshape(3, -1)
    score = np.random.default_rng(0).normal(size=60)
    columns = {"user": user, "function": function, "iteration": iteration, "score": score}
    return pd.DataFrame(columns).assign(group=np.where(user < 2, "a", "b"))


def test_decisions_are_counted_across_functions(decisions):
    edges = np.linspace(-3, 3, 7)
    found = dst.histograms(decisions, "score", of="group", over=["user", "iteration"], bins=edges)
    np.testing.assert_array_equal(
        found, [np.histogram(half, edges)[0] for half in np.split(decisions["score"].values, 2)]
    )


def test_several_columns_name_the_histograms(decisions):
    edges = np.linspace(-3, 3, 31)
    found = dst.histograms(decisions, "score", of=["group", "function"], bins=edges)
    alone = dst.histograms(decisions[decisions["group"] == "b"], "score", bins=edges)
    np.testing.assert_array_equal(found.counts.sel({"group:function": "b:1"}), alone.counts.sel(function=1))
    assert found.tidy().groupby(["group", "function"])["count"].sum().tolist() == [2] * 6
    table = dst.wasserstein_clusters(found, 2, resamples=5, rng=0).tidy()
    assert table[["group", "function"]].to_numpy().tolist()[4] == ["b", 1]


def test_the_excess_has_a_bin_centred_on_zero():
    games = pd.DataFrame({"user": list("aabbc"), "function": "f", "pareto_cell": [1, 0, 0, 0, 1]})
    found = dst.histograms(games.assign(habit=[0.5, 0.48, 0.1, 0.1, 0.8]), "excess")
    assert found.counts.to_pandas().loc["f"].to_dict() == {-0.2: 0, -0.1: 1, 0: 1, 0.1: 0, 0.2: 1}
    with pytest.raises(dst.DataError, match="label_pareto again"):
        dst.histograms(games.assign(chance=0.3), "excess")
    with pytest.raises(dst.DataError, match="habit"):
        dst.histograms(games, "excess")


def test_given_decisions_are_left_out():
    ds = dst.load_dataset("search_simulated")
    shown = ds.assign_coords(given=("user", np.full(ds.sizes["user"], 2)))
    expected = dst.histograms(ds.isel(iteration=slice(2, None)), "score")
    xr.testing.assert_equal(dst.histograms(shown, "score").counts, expected.counts)


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_extreme_units_give_the_same_distances_or_a_refusal(decisions, scale):
    scores = decisions["score"].abs()
    plain, scaled = (dst.histograms(decisions.assign(score=scores * unit), "score") for unit in (1, scale))
    np.testing.assert_array_equal(scaled, plain)
    np.testing.assert_allclose(dst.wasserstein_distances(scaled) / scale, dst.wasserstein_distances(plain))
    assert dst.wasserstein_barycenter(scaled).mean / scale == pytest.approx(
        dst.wasserstein_barycenter(plain).mean
    )
    with pytest.raises(dst.DataError, match="change the unit"):
        dst.wasserstein_clusters(scaled)
