"""What rank_test makes of the tables and settings that users give it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import decisionstats as dst
from tests.ranktests.studies import simulated_study

METHODS = ["permutation", "pooled"]


@pytest.fixture(scope="module")
def study():
    data = simulated_study(np.random.default_rng(0), players=12, functions=3, effect=0.5)
    return data.rename(columns={"group": "pareto"})


def table(data, formula="y ~ pareto", **settings):
    return dst.rank_test(formula, data, **{"by": "function", "rng": 0, "permutations": 999} | settings).tidy()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        (lambda rows: rows.assign(y=1.0), "all values of y are tied"),
        (lambda rows: rows.assign(pareto=1), "all rows are Pareto"),
        (
            lambda rows: rows.assign(pareto=np.arange(len(rows)) == 0).astype({"pareto": int}),
            "only one is Pareto",
        ),
        (lambda rows: rows.assign(y=np.nan), "no complete rows"),
    ],
)
def test_an_untestable_row_says_why_and_leaves_the_others_alone(study, method, spoil, note):
    spoilt = spoil(study[study["function"] == 0]).assign(function=-1, user=lambda rows: rows["user"] - 5)
    found = table(pd.concat([spoilt, study]), method=method)
    assert note in found["note"][0]
    assert found.loc[0, ["superiority", "p_value", "p_adjusted"]].isna().all()
    pd.testing.assert_frame_equal(found[1:].reset_index(drop=True), table(study, method=method))


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("y ~ I(iteration > 5)", "never meet in one function and iteration; use glmer"),
        ("iteration ~ pareto", "iteration is tied within every function and iteration"),
        ("y ~ I(user == 3)", "too few players"),
    ],
)
def test_designs_that_permutation_cannot_test(study, formula, note):
    assert note in dst.rank_test(formula, study).summary()


def test_a_row_is_the_same_alone_in_any_order_and_with_any_workers(study):
    whole = table(study, workers=3).set_index("function")["p_value"]
    assert table(study[study["function"] == 2], workers=1)["p_value"][0] == whole[2]
    assert table(study[study["function"] == 2], by=None)["p_value"][0] == whole[2]
    shuffled = table(study.sample(frac=1, random_state=0)).set_index("function")["p_value"]
    pd.testing.assert_series_equal(shuffled.sort_index(), whole)


def test_copies_of_a_game_are_no_new_evidence(study):
    game = study[study["function"] == 0]
    once, thrice = (table(pd.concat([game.assign(function=n) for n in range(c)]), by=None) for c in (1, 3))
    columns = ["superiority", "conf_low", "conf_high", "p_value"]
    pd.testing.assert_frame_equal(once[columns], thrice[columns])


@pytest.mark.parametrize(
    "recode",
    [
        lambda labels: labels == 1,
        lambda labels: labels.astype("Int64"),
        lambda labels: labels.map({1: "Pareto", 0: "Not-Pareto"}),
        lambda labels: pd.Categorical(
            labels.map({1: "Pareto", 0: "Not-Pareto"}), ["Pareto", "?", "Not-Pareto"]
        ),
    ],
)
def test_pareto_is_the_group_however_it_is_written(study, recode):
    pd.testing.assert_frame_equal(table(study.assign(pareto=recode(study["pareto"]))), table(study))


def test_other_groupings_name_their_group(study):
    data = study.assign(room=study["pareto"].map({1: "smooth", 0: "rough"}))
    default, turned = table(data, "y ~ room"), table(data, "y ~ room", event="rough")
    assert (default["term"][0], turned["term"][0]) == ("smooth vs rough", "rough vs smooth")
    np.testing.assert_allclose(default["superiority"], table(study)["superiority"])
    np.testing.assert_allclose(default["conf_low"], 1 - turned["conf_high"])
    np.testing.assert_array_equal(default["p_value"], turned["p_value"])


def test_a_plain_table_is_a_mann_whitney_test():
    data = pd.DataFrame({"y": [4, 5, 6, 1, 2, 3], "pareto": [1, 1, 1, 0, 0, 0]})
    pooled = table(data, by=None, method="pooled").iloc[0]
    assert (pooled.statistic, pooled.superiority) == (9, 1)
    assert pooled.conf_low < 0.5
    test = dst.rank_test("y ~ pareto", data, rng=0)
    assert test.tidy()["p_value"][0] == pytest.approx(0.1, abs=0.01)
    assert "each row counts as an independent player" in test.summary()


def test_repeating_each_players_row_is_no_new_evidence():
    data = pd.DataFrame({"subject": range(8), "y": [1, 2, 3, 5, 4, 6, 7, 8], "pareto": [0] * 4 + [1] * 4})
    once, often = (table(pd.concat([data] * times), by=None, user="subject") for times in (1, 20))
    assert often["p_value"][0] == pytest.approx(once["p_value"][0], rel=1e-12)
    assert once["p_value"][0] == pytest.approx(4 / 70, abs=0.02)


def test_a_dataset_and_its_table_agree():
    ds = dst.add_history(dst.load_dataset("search_simulated"))
    labelled = ds.assign(pareto=(ds["score"] > ds["acr"]).where(ds["iteration"] > 3))
    settings = {"formula": "total_reward ~ pareto", "method": "pooled"}
    found = table(labelled, **settings)
    pd.testing.assert_frame_equal(found, table(dst.to_frame(labelled), **settings))
    assert found["n_group"].tolist() == (labelled["pareto"] == 1).sum(["user", "iteration"]).values.tolist()


def test_by_several_columns_and_adjustment(study):
    found = table(study.assign(note=study["iteration"] > 8), by=["function", "note"], adjust="fdr_bh")
    assert list(found.columns[:3]) == ["function", "note_original", "term"]
    assert found["n_group"][1] == study.query("function == 0 and iteration > 8")["pareto"].sum()
    np.testing.assert_allclose(found["p_adjusted"], multipletests(found["p_value"], method="fdr_bh")[1])


def test_incomplete_rows_are_dropped_and_counted(study):
    gaps = study.astype({"user": "Int64", "function": "Int64"})
    gaps.loc[0, "user"] = gaps.loc[1, "function"] = gaps.loc[2, "y"] = np.nan
    test = dst.rank_test("y ~ pareto", gaps, by="function", permutations=999, rng=0)
    assert "3 rows dropped" in pickle.loads(pickle.dumps(test)).summary()
    np.testing.assert_array_equal(test.tidy()["p_value"], table(study[3:])["p_value"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"formula": "y ~ pareto + iteration"}, "one grouping"),
        ({"formula": "y ~ 1"}, "one grouping"),
        ({"formula": "y ~ pareto + (1 | user)"}, "glmer"),
        ({"formula": "y ~ iteration"}, "two values"),
        ({"formula": "user ~ pareto"}, "numbers"),
        ({"by": "functon"}, "Did you mean .?function"),
        ({"by": 3}, "column's name"),
        ({"method": "exact"}, "'pooled'"),
        ({"adjust": "tukey"}, "'holm'"),
        ({"permutations": 0}, "at least 1"),
        ({"permutations": 10**9}, "at most"),
        ({"level": 95}, "0.95"),
        ({"event": "maybe"}, "not among"),
        ({"method": "pooled", "strata": "iteration"}, "no strata"),
    ],
)
def test_bad_settings(study, settings, message):
    with pytest.raises(dst.DecisionStatsError, match=message):
        table(study, **settings)


def test_repeated_decisions_need_their_player(study):
    renamed = study.rename(columns={"user": "subject"})
    with pytest.raises(dst.DataError, match='user="subject"'):
        table(renamed)
    pd.testing.assert_frame_equal(table(renamed, user="subject"), table(study))


def test_plots_show_every_row(study):
    data = study.assign(function=study["function"].map({0: "$a^$", 1: "b", 2: "c"}))
    test = dst.rank_test("y ~ pareto", data[(data["function"] != "c") | (data["pareto"] == 1)], by="function")
    figure = test.plot()
    figure.canvas.draw()
    assert figure.axes[2].get_title() == "c\nnot testable"
    median = data.query("function == 'b' and pareto == 1")["y"].median()
    assert any(list(line.get_ydata()) == [median, median] for line in figure.axes[1].lines)
    np.testing.assert_array_equal(test.plot(kind="effects").lines[1].get_xdata(), test.tidy()["superiority"])
