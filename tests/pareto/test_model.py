import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import decisionstats as dst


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
    fit = dst.pareto_model("~ acr_scaled + iteration", labelled)
    np.testing.assert_allclose(
        fit.tidy()["estimate"], by_sklearn(rows, "acr_scaled", "iteration")[0], rtol=1e-6
    )
    assert (fit.tidy()["df"] < 39).all()
    assert dst.anova(fit).tidy()["term"].tolist() == ["acr_scaled", "iteration"]
    assert len(fit.tidy(baseline=True)) == 1 + 2 + 2 + 9
    assert "beyond score-blind twins" in pickle.loads(pickle.dumps(fit)).summary()
    assert [label.get_text() for label in fit.plot().get_yticklabels()] == ["acr_scaled", "iteration"]


def test_a_condition_of_whole_functions_is_the_difference_of_their_mean_effects(rows):
    rows = rows.assign(late=rows["function"] > "g")
    fit = dst.pareto_model("~ late + acr_scaled", rows)
    (slope,), effects = by_sklearn(rows, "acr_scaled")
    is_late = np.array([name > "g" for name in rows["function"].unique()])
    expected = [effects[is_late].mean() - effects[~is_late].mean(), slope]
    np.testing.assert_allclose(fit.tidy()["estimate"], expected, rtol=1e-5)
    np.testing.assert_allclose(fit.predict(rows), fit.predict())


def test_games_with_names_of_their_own_leave_groups_testable(rows):
    rows = rows.assign(function=rows["user"] + rows["function"], group=rows["user"] > "sim20")
    assert np.isfinite(dst.pareto_model("~ group", rows).tidy()["p_value"]).all()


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
