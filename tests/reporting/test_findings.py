import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decisionstats as dst
from decisionstats.reporting.claims import Claim, Measure, weigh
from decisionstats.reporting.groups import differences, grouping_of
from decisionstats.reporting.rounds import functions_are_shared


def compared(users, groups, values):
    rows = pd.DataFrame({"user": users, "group": groups, "value": values})
    grouping = grouping_of("group", rows)
    return differences(rows.assign(group=grouping.labels), grouping)


def test_differences_are_paired_within_players_and_welchs_between():
    a, b = np.random.default_rng(0).normal(size=(2, 8))
    paired = compared([*range(8)] * 2, np.repeat(["a", "b"], 8), [*a, *b]).iloc[0]
    assert paired["p_value"] == pytest.approx(stats.ttest_rel(a, b).pvalue)
    # A player with many rows counts once, and a group of one player is left out.
    between = compared([*range(17), 0, 0], [*"a" * 8, *"b" * 8, *"0aa"], [*a, *b, 9, a[0], a[0]])
    assert between[["group", "other"]].to_numpy().tolist() == [["a", "b"]]
    t = stats.ttest_ind(a, b, equal_var=False).statistic
    assert between["estimate"][0] / between["std_error"][0] == pytest.approx(t)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([10.0, 2.0, np.nan], ["2", "10"]),
        (["p10", "p2", None], ["p2", "p10"]),
        (pd.Categorical(["old", "young", None], ["young", "middle", "old"]), ["young", "old"]),
        ([*range(1, 10), np.nan], ["1 to 3", "4 to 6", "7 to 9"]),
    ],
)
def test_groups_keep_their_order_and_missing_values_are_in_none(values, levels):
    grouping = grouping_of("g", pd.DataFrame({"user": range(len(values)), "g": values}))
    assert grouping.levels == levels
    assert grouping.labels.isna().tolist() == [False] * (len(values) - 1) + [True]


def test_a_claim_must_survive_the_tests_of_its_family_in_all_parts():
    def claim(p_value, topic="groups"):
        return Claim(topic, "yes", f"no {p_value}", "size", p_value)

    assert weigh([[claim(0.02)]])[0][0].is_clear
    (first,), (_, own_family) = weigh([[claim(0.02)], [claim(0.5), claim(0.02, "excess")]])
    assert (first.is_clear, own_family.is_clear) == (False, True)
    assert "could be chance" in first.detail


def test_a_claim_must_clear_the_methods_own_error():
    sure = {"estimate": 0.009, "std_error": 1e-5, "df": 100}
    assert Measure("excess", 1, margin=0.01).p_value(sure) == 1
    assert Measure("gain", 1).p_value(sure) < 1e-9
    assert Measure("gain", 1).p_value_of_gain(sure | {"estimate": -1}) == 1


def test_shared_functions_are_told_from_rounds_by_their_scores(boards):
    named = dst.load_dataset("search_simulated").isel(user=slice(6))
    assert functions_are_shared(named)
    assert functions_are_shared(named.assign_coords(function=[str(number) for number in range(10)]))
    assert functions_are_shared(boards(10, 6, True))
    assert not functions_are_shared(boards(10, 6, False))
    assert not functions_are_shared(boards(10, 6, False).assign_coords(function=list("abcdef")))


def test_the_real_studies_are_told_apart(real_data):
    assert functions_are_shared(dst.load_dataset("candelieri_clicks"))
    assert not functions_are_shared(dst.load_dataset("cognitivemaps"))
