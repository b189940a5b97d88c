import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import decisionstats as dst


def ragged_table(seed=0, players=9):
    rng = np.random.default_rng(seed)
    rows = [
        (f"p{user}", f"g{game}", step, "ab"[user % 2], 20.1 + user, rng.normal(user), rng.random() < 0.4)
        for user in range(players)
        for game in range(rng.integers(1, 4))
        for step in range(1, rng.integers(3, 7))
    ]
    table = pd.DataFrame(rows, columns=["user", "function", "iteration", "group", "age", "score", "hint"])
    return table.assign(rt=np.where(rng.random(len(table)) < 0.2, np.nan, rng.random(len(table))))


@pytest.fixture(scope="module")
def ds():
    return dst.read_decisions(ragged_table())


@given(
    st.integers(0, 99),
    st.sampled_from(["score", "rt", "age", "hint"]),
    st.lists(st.sampled_from(["iteration", "group", "function"]), min_size=1, unique=True),
    st.sampled_from(["dataset", "shuffled table", "computed"]),
)
def test_equals_two_pandas_groupbys(seed, response, terms, form):
    table = ragged_table(seed)
    data = table.sample(frac=1, random_state=0) if form == "shuffled table" else dst.read_decisions(table)
    left = f"I({response} + 0)" if form == "computed" else response
    found = dst.summarize(f"{left} ~ {' + '.join(terms)}", data, interval="t", level=0.9)
    own = table.dropna(subset=response).groupby(["user", *terms])[response].agg(["mean", "size"])
    expected = own.groupby(terms).agg(
        estimate=("mean", "mean"), sd=("mean", "std"), n_users=("mean", "size"), n_decisions=("size", "sum")
    )
    tidy = found.tidy()
    assert tidy[terms].values.tolist() == expected.reset_index()[terms].values.tolist()
    np.testing.assert_allclose(tidy[list(expected)], expected, atol=1e-12)
    margin = stats.t.ppf(0.95, expected.n_users - 1) * expected.sd / expected.n_users**0.5
    np.testing.assert_allclose(tidy.conf_high - tidy.estimate, margin.where(expected.sd > 1e-12))
    long = found.by_user(wide=False).set_index(["user", *terms])
    np.testing.assert_allclose(long.loc[own.index], own)


def test_by_user_has_one_row_a_person(ds):
    people = dst.summarize("score ~ iteration * group", ds).by_user()
    expected = ragged_table().pivot_table("score", ["user", "group"], "iteration").add_prefix("score_")
    assert list(people) == ["user", "group", *expected]
    np.testing.assert_allclose(people[list(expected)], expected)
    assert dst.summarize("age ~ 1", ds).by_user()["age"].tolist() == ds.age.values.tolist()
    assert list(dst.summarize("score ~ user", ds).by_user()) == ["user", "score"]


def test_padding_and_given_decisions_are_left_out():
    table = ragged_table()
    ds = dst.read_decisions(table, given=1)
    chosen = table[table.iteration > 1]
    expected = (chosen.score > 4).groupby(chosen.user).mean().mean()
    for formula in ("high ~ 1", "I(score > 4) ~ 1"):
        found = dst.summarize(formula, ds.assign(high=ds.score > 4))
        assert found.tidy().loc[0, ["estimate", "n_decisions"]].tolist() == pytest.approx(
            [expected, len(chosen)]
        )
        assert [note.kind for note in found.notes] == ["given"]


def test_a_bandits_shares_get_wilsons_interval():
    rows = pd.DataFrame({"user": np.repeat(range(20), 2), "arm": ["a", "b"] * 3 + ["b"] * 34})
    bandit = dst.read_decisions(rows, iteration=None, choice="arm")
    tidy = dst.summarize('I(choice == "a") ~ iteration', bandit).tidy()
    assert tidy["estimate"].tolist() == [0.15, 0]
    as_normal = 2 * stats.norm.cdf(stats.t.ppf(0.975, 19)) - 1
    none = stats.binomtest(0, 20).proportion_ci(as_normal, "wilson")
    assert tidy.loc[1, ["conf_low", "conf_high"]].tolist() == pytest.approx(list(none))
    with pytest.raises(dst.DataError, match=r"I\(choice == 'a'\)"):
        dst.summarize("choice ~ iteration", bandit)


def test_terms_keep_their_type_and_order_on_every_route():
    table = ragged_table()
    table["group"] = pd.Categorical(table["group"], ["unused", "b", "a"])
    table.loc[table.user == "p0", "group"] = np.nan
    ds = dst.read_decisions(table)
    expected = dst.summarize("score ~ group + hint", table).tidy()
    assert expected[["group", "hint"]].values.tolist() == [[g, h] for g in "ba" for h in ("FALSE", "TRUE")]
    for data in (ds, ds.chunk(user=2), ds.transpose(), table.convert_dtypes()):
        for formula in ("score ~ group + hint", "I(score) ~ group + hint"):
            pd.testing.assert_frame_equal(dst.summarize(formula, data).tidy(), expected)


def test_a_continuous_term_is_binned():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": rng.integers(9, size=400), "x": rng.normal(size=400), "y": rng.random(400)})
    assert len(dst.summarize("y ~ x", table, user="id").tidy()) == 10
    tidy = dst.summarize("y ~ x", table, user="id", bins=4).tidy()
    quarter = pd.qcut(table.x, 4, labels=False)
    np.testing.assert_allclose(
        tidy[["x", "x_from", "x_to"]], table.x.groupby(quarter).agg(["mean", "min", "max"])
    )
    np.testing.assert_allclose(tidy.estimate, table.y.groupby([quarter, table.id]).mean().groupby("x").mean())


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_scale_of_the_response_changes_only_the_unit(ds, factor):
    plain, scaled = (
        dst.summarize("score ~ group", ds.assign(score=ds.score * by)).tidy() for by in (1, factor)
    )
    columns = ["estimate", "sd", "conf_low", "conf_high"]
    np.testing.assert_allclose(scaled[columns] / factor, plain[columns])


def test_sparse_cells_selections_and_clashing_names(ds):
    table = pd.DataFrame({"user": range(50), "sd": range(50), "y": np.arange(50.0)})
    assert dst.summarize("y ~ sd", table).tidy()["sd_original"].tolist() == list(range(50))
    one = dst.summarize("score ~ 1", ds.sel(user="p3"))
    assert one.tidy()["estimate"][0] == pytest.approx(float(ds.score.sel(user="p3").mean()))
    assert "No interval in 1 cell" in one.summary()


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("score ~ group", lambda t: t.rename(columns={"user": "id"}), "user= needs 'user'"),
        ("score ~ gruop", lambda t: t, "group"),
        ("score ~ group + (1 | user)", lambda t: t, "drop this term"),
        ("score ~ poly(age, 2)", lambda t: t, "several columns"),
        ("score ~ group", lambda t: t.assign(score=np.nan), "score is missing in every row"),
        ("score ~ group", lambda t: t.assign(score=t.score.mask(t.index == 5, np.inf)), "first in row 5"),
    ],
)
def test_bad_input_is_named(formula, change, message):
    with pytest.raises(dst.DecisionStatsError, match=message):
        dst.summarize(formula, change(ragged_table()))


def test_the_plot_suits_the_terms(ds):
    curves = dst.summarize("score ~ group + iteration", ds)
    ax = curves.plot()
    assert ax.get_xlabel() == "iteration"
    np.testing.assert_allclose(ax.lines[1].get_ydata(), curves.tidy().query("group == 'b'")["estimate"])
    groups = dst.summarize("score ~ group", ds.assign(group="$" + ds.group + "_$"))
    ax = groups.plot()
    ax.figure.canvas.draw()
    assert sorted(ax.collections[0].get_offsets()[:, 1]) == sorted(groups.by_user()["score"])
    figure = dst.summarize("score ~ iteration + group + hint", ds).plot()
    assert [ax.get_title() for ax in figure.axes] == ["hint = FALSE", "hint = TRUE"]
    assert len(dst.summarize("score ~ 1", ds).plot().collections[0].get_offsets()) == 9
