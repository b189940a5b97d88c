import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import decisionstats as dst
from benchmarks import baseline_calibration
from decisionstats.pareto import placebos


@pytest.fixture(scope="module")
def rows(labelled):
    return dst.to_frame(labelled).dropna(subset="pareto")


def by_sklearn(rows, *terms):
    """The coefficients of these terms, and each function's own intercept."""
    functions = pd.get_dummies(rows["function"], dtype=float)
    x = np.column_stack(
        [rows[list(terms)], logit(rows["habit"].clip(1e-4, 1 - 1e-4)), rows["habit"], functions]
    )
    fit = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    coefficients = fit.fit(x, rows["pareto_cell"]).coef_[0]
    return coefficients[: len(terms)], coefficients[-functions.shape[1] :]


def test_it_is_a_logistic_model_with_the_twin_and_the_functions(labelled, rows):
    fit = dst.pareto_model("~ acr_scaled + iteration", labelled, placebos=0)
    np.testing.assert_allclose(
        fit.tidy()["estimate"], by_sklearn(rows, "acr_scaled", "iteration")[0], rtol=1e-6
    )
    assert (fit.tidy()["df"] < 39).all()
    assert dst.anova(fit).tidy()["term"].tolist() == ["acr_scaled", "iteration"]
    assert len(fit.tidy(baseline=True)) == 1 + 2 + 2 + 9
    assert "beyond score-blind twins" in pickle.loads(pickle.dumps(fit)).summary()
    assert [label.get_text() for label in fit.plot().get_yticklabels()] == ["acr_scaled", "iteration"]


def test_what_real_paths_show_on_unrelated_boards_is_taken_off(real_data):
    blind = baseline_calibration.real_paths(np.random.default_rng(0)).isel(user=slice(39))
    blind = dst.add_history(dst.label_pareto(blind))
    plain, fit = (dst.pareto_model("~ acr_scaled + iteration", blind, placebos=count) for count in (0, 3))
    assert plain.tidy()["statistic"].abs().max() > 3 > fit.tidy()["statistic"].abs().max()
    np.testing.assert_allclose(fit.tidy()["estimate"], plain.tidy()["estimate"] - fit.placebo.to_numpy() / 2)
    assert (fit.tidy()["std_error"] > plain.tidy()["std_error"]).all()
    assert fit.predict(scale="link").mean() == pytest.approx(plain.predict(scale="link").mean())
    assert "unrelated surfaces" in fit.summary()


def test_constant_skill_is_no_effect_of_reward():
    functions = ["ackley", "beale", "branin", "bukin6", "goldpr", "griewank", "levy", "rastr"]
    ds = dst.add_history(dst.label_pareto(dst.simulate_search(functions, dst.CoinFlip(0.7), runs=39, rng=0)))
    fit = dst.pareto_model("~ acr_scaled + iteration", ds)
    assert fit.placebo["acr_scaled"] > 0.5
    assert fit.tidy()["p_value"][0] > 0.05


def test_placebos_depend_on_no_other_player_unit_or_direction(labelled):
    ds = labelled.isel(user=slice(2), function=slice(3))
    flipped = dst.add_history(ds.assign(score=5 - 2 * ds.score).assign_coords(maximize=0)).isel(user=[1])
    (both,), (alone,) = (placebos.placebo_rows(study, 1, 0, None) for study in (ds, flipped))
    columns = ["pareto_cell", "habit", "acr_scaled"]
    np.testing.assert_allclose(alone[columns], both[columns][60:], atol=1e-6)


def test_rows_that_cannot_be_rescored_say_so(labelled, rows):
    for data in (rows, labelled.isel(iteration=slice(5, None))):
        with pytest.warns(dst.DecisionStatsWarning, match="could not be rescored"):
            assert dst.pareto_model("~ iteration", data).notes[0].kind == "not_rescored"


def test_a_condition_of_whole_functions_is_the_difference_of_their_mean_effects(rows):
    rows = rows.assign(late=rows["function"] > "g")
    fit = dst.pareto_model("~ late + acr_scaled", rows, placebos=0)
    (slope,), effects = by_sklearn(rows, "acr_scaled")
    is_late = np.array([name > "g" for name in rows["function"].unique()])
    expected = [effects[is_late].mean() - effects[~is_late].mean(), slope]
    np.testing.assert_allclose(fit.tidy()["estimate"], expected, rtol=1e-5)
    np.testing.assert_allclose(fit.predict(rows), fit.predict())


def test_games_with_names_of_their_own_leave_groups_testable(rows):
    rows = rows.assign(function=rows["user"] + rows["function"], group=rows["user"] > "sim20")
    assert np.isfinite(dst.pareto_model("~ group", rows, placebos=0).tidy()["p_value"]).all()


def test_cross_validation_sets_models_of_the_label_beside_habit_alone(labelled):
    alone = dst.cross_validate(dst.pareto_model("~ 1", labelled), rng=0).tidy()
    np.testing.assert_allclose(alone["estimate"], alone["habit"], atol=2e-3)
    flat = dst.cross_validate(dst.glm("pareto ~ 1", labelled), rng=0).tidy().set_index("metric").loc["auc"]
    assert flat["estimate"] == 0.5 < flat["habit"] - 0.1


def test_labels_without_a_baseline_say_what_that_leaves_open(rows):
    fit = dst.pareto_model("~ iteration", rows.drop(columns=["habit", "pareto_cell", "chance"]))
    assert fit.baseline is None
    assert "no baseline" in fit.summary()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ iteration", "only its terms"),
        ("~ iteration + (1 | user)", "clusters its errors"),
        ("~ offset(habit)", "own baseline"),
        ("~ scale(score)", "click itself"),
        ("~ step", "click itself"),
        ("~ habit", "adds habit itself"),
    ],
)
def test_formulas_that_would_mislead_are_refused(labelled, formula, message):
    with pytest.raises(dst.FormulaError, match=message):
        dst.pareto_model(formula, dst.add_movement(labelled))


@pytest.fixture(scope="module")
def few(labelled):
    return labelled.isel(user=slice(6), function=slice(3))


def test_history_is_rescored_under_any_name_and_in_any_units(few):
    expected = dst.pareto_model("~ acr_scaled", few).tidy()
    percent = 100 * few.acr_scaled - 50
    for name in ("acr_scaled", "reward"):
        found = dst.pareto_model(f"~ {name}", few.assign({name: percent})).tidy()
        np.testing.assert_allclose(100 * found["estimate"], expected["estimate"], rtol=1e-5)
        np.testing.assert_allclose(found["p_value"], expected["p_value"], rtol=1e-5)


def test_a_column_that_cannot_follow_the_new_scores_is_named(few):
    centred = few.acr_scaled - few.acr_scaled.mean("iteration")
    with pytest.warns(dst.DecisionStatsWarning, match="acr_scaled kept its values"):
        dst.pareto_model("~ acr_scaled + iteration", few.assign(acr_scaled=centred))


def test_labels_read_back_from_a_table_give_the_same_model(few, tmp_path):
    def through_csv(ds):
        dst.to_frame(ds).to_csv(tmp_path / "labels.csv", index=False)
        return dst.read_decisions(tmp_path / "labels.csv", location=["x1", "x2"], bounds="benchmark")

    found, expected = (dst.pareto_model("~ acr_scaled", ds).tidy() for ds in (through_csv(few), few))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)
    with pytest.warns(dst.DecisionStatsWarning, match="lost the record"):
        dst.pareto_model("~ acr_scaled", through_csv(dst.label_pareto(few, threshold=0.01)))


def test_masking_labels_selects_decisions_and_keeps_the_correction(few):
    fit = dst.pareto_model("~ acr_scaled", few.assign(pareto_cell=few.pareto_cell.where(few.iteration > 10)))
    assert len(fit.rows) == 6 * 3 * 10
    assert fit.placebo is not None


def test_a_function_without_a_pareto_label_leaves_the_model_finite_and_corrected(few):
    never = few.pareto_cell.where(few.function != few.function[0], 0).where(few.pareto.notnull())
    fit = dst.pareto_model("~ acr_scaled", few.assign(pareto_cell=never))
    assert fit.converged
    assert fit.placebo is not None


def test_one_player_is_told_a_remedy_that_works(few):
    with pytest.raises(dst.DataError, match=r"cluster=.function"):
        dst.pareto_model("~ iteration", few.isel(user=[0]))
    assert np.isfinite(
        dst.pareto_model("~ iteration", few.isel(user=[0]), cluster="function").tidy()["df"][0]
    )


def test_cross_validation_leaves_a_studys_own_habit_column_alone(rows):
    own = rows[["user", "pareto"]].assign(habit=np.where(rows["iteration"] > 9, "smoker", "none"))
    assert "habit" not in dst.cross_validate(dst.tree("pareto ~ habit", own), rng=0).tidy()


def test_a_refit_is_corrected_like_the_fit_and_cross_validation_scores_the_plain_one(few):
    fit, plain = (dst.pareto_model("~ acr_scaled", few, placebos=count, rng=4) for count in (2, 0))
    pd.testing.assert_frame_equal(fit.refit(few).tidy(), fit.tidy())
    assert fit.loglik == plain.loglik
    assert "before the correction" in fit.summary()
    pd.testing.assert_frame_equal(*(dst.cross_validate(own, rng=0).tidy() for own in (fit, plain)))


def test_a_term_that_simulated_scores_leave_undefined_is_not_blamed_on_the_data(few):
    positive = dst.add_history(few.assign(score=few.score - few.score.min(["user", "iteration"]) + 0.01))
    with pytest.warns(dst.DecisionStatsWarning, match="Simulated scores take other values"):
        assert dst.pareto_model("~ log(previous_score)", positive).placebo is None


def test_comparisons_say_that_the_functions_effects_hold_a_condition_already(labelled):
    ds = labelled.assign(early=("function", np.arange(10) < 5), odd=("function", np.arange(10) % 2 == 1))
    small, large = (
        dst.pareto_model(f"~ {terms}", ds, placebos=0) for terms in ("early", "early + odd + acr")
    )
    found = dst.anova(small, large)
    assert found.tidy()["p_value"][1] == pytest.approx(large.tidy()["p_value"].iloc[-1])
    assert "not tested here" in found.summary()
    assert "function_effect" not in large.contrasts("early").summary()
