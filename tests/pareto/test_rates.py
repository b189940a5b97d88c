import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decisionstats as dst


def test_rates_are_t_tests_over_players(labelled):
    ragged = labelled.where((labelled.iteration < 9) | (labelled.user > "sim10"))
    table = dst.pareto_rates(ragged, by="function", level=0.9).tidy()
    assert table["function"].tolist() == labelled.function.to_numpy().tolist()
    test = stats.ttest_1samp((ragged.pareto_cell - ragged.habit).mean("iteration"), 0)
    np.testing.assert_allclose(table["rate"], ragged.pareto.mean("iteration").mean("user"))
    np.testing.assert_allclose(table[["statistic", "p_value"]].T, [test.statistic, test.pvalue])
    np.testing.assert_allclose(table[["conf_low", "conf_high"]].T, test.confidence_interval(0.9))
    assert (table["n_decisions"] == 10 * 5 + 29 * 17).all()


def test_groups_keep_their_order_and_a_missing_group_is_shown():
    rows = pd.DataFrame(
        {"user": [1, 2, 1, 2, 3], "arm": ["b", "b", "a", None, None], "pareto": [1, 0, 1, 0, 0]}
    )
    rates = dst.pareto_rates(rows, by="arm")
    assert rates.tidy()[["n_users", "rate"]].to_numpy().tolist() == [[2, 0.5], [1, 1], [2, 0]]
    assert rates.tidy()["excess"].isna().all()
    assert "no baseline" in rates.summary()
    assert "one player" in rates.summary()
    assert rates.plot().get_xlabel() == "Pareto decisions"


@pytest.mark.parametrize(
    ("by", "rows"), [(None, 1), ("user", 39), ("iteration", 17), (["function", "user"], 390)]
)
def test_any_grouping_is_tabled_and_drawn(labelled, by, rows):
    rates = dst.pareto_rates(labelled, by)
    assert len(rates.tidy()) == rows
    assert rates.tidy()["n_decisions"].sum() == 39 * 170
    drawn = rates.plot().lines[0].get_data()[by == "iteration"]
    np.testing.assert_allclose(drawn, rates.tidy()["cell_rate"], atol=1e-12)


def test_labels_may_be_words(labelled):
    rows = dst.to_frame(labelled)
    words = rows.assign(pareto=rows["pareto"].map({1: "Pareto", 0: "Not-Pareto"}))
    assert dst.pareto_rates(words).tidy().equals(dst.pareto_rates(labelled).tidy())


def test_bad_input_names_the_remedy(labelled, clicks):
    for data, by, message in [
        (clicks, None, "Run label_pareto"),
        (labelled, "functoin", "Did you mean .function."),
        (labelled, "chance", "rename"),
        (labelled.isel(iteration=slice(3)), None, "warm-up"),
        (labelled.mean("iteration"), None, "to_dataframe"),
        (labelled.assign(pareto=(labelled.front_distance < 0.01) * 1.0), None, "threshold 0.0001"),
        (labelled[["pareto"]] * 2, None, "not among the values"),
        (labelled.assign(habit=labelled.habit.where(labelled.iteration > 4)), None, "390 labelled"),
    ]:
        with pytest.raises(dst.DataError, match=message):
            dst.pareto_rates(data, by)


def test_formulas_point_to_labelling_and_take_chance_as_an_offset(clicks, labelled):
    with pytest.raises(dst.FormulaError, match="Run label_pareto first"):
        dst.glm("pareto ~ iteration", clicks)
    by_hand = labelled.assign(logit=np.log(labelled.chance / (1 - labelled.chance)))
    fits = [dst.glm(f"pareto ~ offset({term})", by_hand) for term in ("qlogis(chance)", "logit")]
    assert fits[0].loglik == pytest.approx(fits[1].loglik, abs=1e-8)


def test_a_studys_own_habit_column_is_not_taken_for_the_twins():
    rows = pd.DataFrame(
        {"user": list("aabb"), "pareto": [1, 0, 1, 1], "habit": ["smoker"] * 2 + ["none"] * 2}
    )
    assert dst.pareto_rates(rows).tidy()[["rate", "habit"]].fillna(-1).iloc[0].tolist() == [0.75, -1]
    with pytest.raises(dst.DataError, match=r"habit should run from 0 to 1.*smoker"):
        dst.pareto_rates(rows.assign(pareto_cell=1))
