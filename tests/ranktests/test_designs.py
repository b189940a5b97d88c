"""Several groups, one sample and pairs, against R, SciPy and simulations with a known answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

import decisionstats as dst
from tests.ranktests.studies import simulated_conditions, simulated_groups, simulated_studies, simulated_study

FROZEN = Path(__file__).parents[1] / "reference"
STUDIES = dict(list(pd.read_csv(FROZEN / "rank_tests_studies.csv").groupby("study")))
FROM_R = pd.read_csv(FROZEN / "rank_tests_values.csv", index_col="name")["value"]


def one_row(data, formula="y ~ group", **settings):
    return dst.rank_test(formula, data, rng=0, **settings).tidy().iloc[0]


def test_groups_of_players_match_coin_and_scipy():
    data = STUDIES["between"]
    row, pooled = one_row(data, permutations=49_999), one_row(data, method="pooled")
    assert (row.statistic, row.df) == pytest.approx((FROM_R["kruskal_h"], 2))
    # Stretching the permutations can only raise the p.
    assert 0.9 * FROM_R["kruskal_p"] < row.p_value < FROM_R["kruskal_p"] + 0.03
    expected = stats.kruskal(*(rows["y"] for _, rows in data.groupby("group")))
    assert (pooled.statistic, pooled.p_value) == pytest.approx(tuple(expected))


def test_conditions_ranked_within_players_give_friedmans_statistic():
    row = one_row(STUDIES["within"], strata="user")
    assert (row.statistic, row.df) == pytest.approx((FROM_R["friedman_h"], 3))
    assert row.p_value == pytest.approx(FROM_R["friedman_p"], abs=0.03)


@pytest.mark.parametrize("study", ["between", "within"])
def test_each_pair_is_the_test_of_those_two_groups(study):
    data = STUDIES[study]
    pairs = dst.rank_test("y ~ group", data, rng=0).pairwise
    alone = one_row(data[data["group"].isin(["a", "c"])])
    assert alone.term == "c vs a"
    pd.testing.assert_series_equal(
        pairs.iloc[1].drop("p_adjusted"), alone.drop("p_adjusted"), check_names=False
    )
    np.testing.assert_allclose(pairs["p_adjusted"], multipletests(pairs["p_value"], method="holm")[1])


def test_the_test_of_all_groups_does_not_depend_on_their_order():
    data = simulated_groups(np.random.default_rng(0), (4, 6, 9), spread=3, rows="games")
    row, turned = one_row(data), one_row(data.assign(group=2 - data["group"]))
    assert row.statistic == pytest.approx(turned.statistic)
    assert row.p_value == pytest.approx(turned.p_value, abs=0.01)


def test_functions_can_be_the_groups():
    data = simulated_study(np.random.default_rng(1), players=14, functions=3)
    test = dst.rank_test("y ~ function", data, rng=0)
    assert test.tidy()["p_value"][0] < 0.01
    assert (test.pairwise["superiority"] > 0.6).all()


def test_a_level_that_lacks_a_group_tests_the_others():
    data = STUDIES["between"]
    both = pd.concat(
        [data.assign(lab="x"), data[data["group"] != "a"].assign(lab="y"), data[:7].assign(lab="z")]
    )
    test = dst.rank_test("y ~ group", both, by="lab", rng=0)
    assert test.tidy()["n_groups"].tolist() == [3, 2, 1]
    assert test.pairwise["p_value"].notna().tolist() == [True] * 3 + [False, False, True] + [False] * 3
    assert "z: not testable: all rows are a" in test.summary()
    assert len(test.plot().axes[0].patches) == 3
    assert test.plot(kind="effects").get_yticklabels()[0].get_text() == "x, b vs a"


def test_one_sample_matches_r():
    test = dst.rank_test("y ~ 1", STUDIES["single"], mu=0.1)
    found = test.tidy().iloc[0][["statistic", "p_value", "estimate", "conf_low", "conf_high"]]
    assert found.tolist() == pytest.approx(FROM_R.filter(like="untied").tolist())
    assert one_row(STUDIES["between"], "y ~ 1", mu=0.2).p_value == pytest.approx(FROM_R["tied_p"])
    assert "each player's mean y against 0.1" in test.summary()
    assert list(test.plot().lines[-1].get_ydata()) == [0.1, 0.1]
    assert test.plot(kind="effects").lines[1].get_xdata()[0] == found["estimate"]


@given(st.sampled_from([6, 19, 50, 201, 400]), st.integers(0, 99))
def test_one_sample_matches_scipy_and_listing_all_averages(n, seed):
    y = np.random.default_rng(seed).normal(0.1, size=n)
    row = one_row(pd.DataFrame({"y": y}), "y ~ 1", mu=0)
    assert row.p_value == pytest.approx(stats.wilcoxon(y, correction=True).pvalue)
    assert row.estimate == pytest.approx(np.median((y + y[:, None])[np.triu_indices(n)] / 2))
    assert (row.p_value < 0.05) == (not row.conf_low <= 0 <= row.conf_high)


def test_one_sample_counts_players_and_not_rows():
    data = STUDIES["single"]
    once, often = (one_row(pd.concat([data] * times), "y ~ 1", mu=0) for times in (1, 30))
    assert (often.p_value, often.n_players, often.n) == (once.p_value, 15, 450)
    assert "every value is 0.1" in one_row(pd.concat([data] * 3).assign(y=0.1), "y ~ 1", mu=0.1).note


@pytest.mark.parametrize(
    ("more", "note"),
    [
        ([], ""),
        ([(10, "pre", 200), (11, "post", -50)], "2 players with rows in only one group left out; 10 decide"),
        ([(0, "post", 1.5), (9, "pre", 89.5), (9, "pre", 89.7)], "direction of the statistic"),
    ],
)
def test_pairs_decide(more, note):
    pairs = [(user, time, 10 * user + gain) for user in range(10) for time, gain in (("pre", 0), ("post", 1))]
    data = pd.DataFrame(pairs + more, columns=["user", "time", "y"])
    test = dst.rank_test("y ~ time", data, event="post", permutations=99_999, rng=0)
    assert test.tidy()["p_value"][0] == pytest.approx(2 / 1024, abs=0.0005)
    assert note in test.summary()


@pytest.mark.parametrize("scale", [1e300, 1e-300])
@pytest.mark.parametrize("settings", [{}, {"method": "pooled"}, {"formula": "y ~ 1", "mu": 0}])
def test_the_unit_does_not_matter(scale, settings):
    data = STUDIES["between"][7:]
    plain, scaled = one_row(data, **settings), one_row(data.assign(y=data["y"] * scale), **settings)
    assert (scaled.statistic, scaled.p_value) == (plain.statistic, plain.p_value)
    in_units = plain.filter(regex="mean|sd|estimate")
    assert (scaled[in_units.index] / scale).tolist() == pytest.approx(in_units.tolist())


def test_ordered_categories_are_ranked_in_their_order():
    data = STUDIES["between"]
    ratings = pd.cut(data["y"], 3, labels=["poor", "fair", "good"])
    assert one_row(data.assign(y=ratings)).p_value == one_row(data.assign(y=ratings.cat.codes)).p_value


def test_given_decisions_are_left_out():
    ds = dst.load_dataset("search_simulated").isel(function=[0])
    shown = ds.assign_coords(given=("user", np.full(ds.sizes["user"], 2)))
    assert one_row(shown, "score ~ 1", mu=0).n == 39 * 18


@pytest.mark.parametrize(
    ("simulate", "design"),
    [
        (simulated_groups, {"sizes": (8, 31), "spread": 4}),
        (simulated_groups, {"sizes": (5, 10, 24), "spread": 4}),
        (simulated_conditions, {"players": 14, "shares": (0.2, 0.8), "spread": 3}),
    ],
)
def test_a_wider_spread_is_no_effect(simulate, design):
    data = simulated_studies(np.random.default_rng(2), 300, simulate, **design)
    table = dst.rank_test("y ~ group", data, by="study", permutations=199, rng=0, workers=1).tidy()
    assert 0.005 < (table["p_value"] <= 0.05).mean() <= 0.075


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mu": 0}, "for one sample"),
        ({"formula": "y ~ 1", "mu": np.nan}, "finite number"),
        ({"formula": "y ~ 1", "mu": 0, "strata": "group"}, "no strata"),
        ({"event": "a"}, "two values"),
        ({"baseline": "chance"}, "'habit'"),
        ({"formula": "y ~ I(2 * y)"}, "for a trend"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(dst.DataError, match=message):
        one_row(STUDIES["between"], **settings)


def test_four_players_are_judged_on_welchs_degrees_of_freedom():
    # Both have U = 2 and an exact p of 8/210. In the first, the small group is the wider one.
    def p_value(small):
        data = pd.DataFrame({"y": range(10), "group": np.isin(range(10), small)})
        return one_row(data, permutations=99_999).p_value

    assert p_value([4, 7, 8, 9]) > 0.05 > p_value([5, 6, 8, 9])
