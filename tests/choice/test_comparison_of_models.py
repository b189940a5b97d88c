import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from benchmarks import simulated_choices as simulated
from decisionstats.choice.validation import validate_alone


@pytest.mark.parametrize("pooling", ["none", "complete", "partial"])
def test_a_fold_is_predicted_by_a_fit_without_it(bandit, pooling):
    settings = {
        "learner": dst.DeltaRule(),
        "pooling": pooling,
        "prior": {"mean": (0, 10)},
        "fixed": {"lapse": 0.02},
    }
    fit = dst.choice_model("choice ~ mean", bandit, **settings)
    held_out = dst.cross_validate(fit).losses.query("fold == 1")
    predicted = fit.refit(bandit.isel(function=slice(1, None))).predict(bandit.isel(function=[0]))
    expected = -np.log(predicted.where(predicted["option"] == bandit["choice"]).max("option")).sum()
    # Folds leave out the smoothing of a partially pooled population.
    assert held_out["loss"].sum() == pytest.approx(
        float(expected), rel=2e-3 if pooling == "partial" else 1e-4
    )


def test_a_fold_never_sees_its_own_choices(bandit_table):
    """A held-out game is changed but for its first decision, whose loss must then stay as it was."""
    table = bandit_table.copy()
    table.loc[(table["function"] == 0) & (table["iteration"] > 1), "arm"] = "b"
    first, second = (
        dst.cross_validate(
            dst.choice_model("choice ~ option", simulated.read(rows), fixed={"lapse": 0})
        ).losses.query("fold == 1 and iteration == 1")["loss"]
        for rows in (bandit_table, table)
    )
    np.testing.assert_allclose(first, second, atol=0.01)


def test_with_one_game_each_players_are_held_out(bandit):
    found = dst.cross_validate(dst.choice_model("choice ~ repeat", bandit.isel(function=[0]), pooling="none"))
    assert (found.held_out, found.n_folds) == ("players", 10)
    assert "players were held out" in found.summary()
    assert found.pseudo_r2 > 0


def test_the_true_model_wins_on_the_shared_decisions(bandit):
    ds = dst.add_history(bandit)
    fits = {
        "learning": dst.choice_model("choice ~ mean + repeat", ds, learner=dst.DeltaRule()),
        "win-stay": dst.choice_model("choice ~ repeat + repeat:scale(previous_score)", ds),
    }
    found = dst.compare_models(fits)
    table = found.tidy().set_index("model")
    assert (found.best, found.n_decisions) == ("learning", 12 * 4 * 29)
    assert table.loc["win-stay", "difference_high"] < 0
    assert table.loc["learning", "protected_exceedance"] > 0.9
    assert found.pairs()["estimate"].item() == pytest.approx(table.loc["win-stay", "difference"])
    assert table["n_best"].sum() == found.by_user()["is_best"].sum() == 12
    assert len(found.plot().get_yticklabels()) == 2
    twins = dst.compare_models(dict.fromkeys("ab", found.validations["learning"])).tidy()
    np.testing.assert_allclose(twins["protected_exceedance"], 0.5)


def test_models_of_different_data_are_refused(bandit, bandit_table):
    other = simulated.read(bandit_table.assign(arm=np.roll(bandit_table["arm"], 1)))
    fits = {
        name: dst.choice_model("choice ~ repeat", ds, pooling="complete")
        for name, ds in [("a", bandit), ("b", other)]
    }
    with pytest.raises(dst.DataError, match="same data"):
        dst.compare_models(fits)
    with pytest.raises(dst.DataError, match="two or more"):
        dst.compare_models({"a": pd.DataFrame()})


@pytest.mark.parametrize(
    ("terms", "learner"), [("step + visited", None), ("mean + sd", dst.GaussianProcess())]
)
def test_the_folds_need_no_fit_to_all_the_data(board, terms, learner):
    fit = dst.choice_model(f"choice ~ {terms}", board, learner=learner, pooling="none")
    found = validate_alone(fit.formula, board, learner, 3, 1)
    assert found.pseudo_r2 == pytest.approx(dst.cross_validate(fit, folds=3).pseudo_r2, abs=1e-12)


def test_a_fold_that_does_not_converge_is_noted(board, monkeypatch):
    fit = dst.choice_model("choice ~ step", board, pooling="none")
    monkeypatch.setattr("decisionstats._numerics.choice.newton.MOST_EVALUATIONS", 1)
    with pytest.warns(dst.DecisionStatsWarning, match="did not converge in a fold"):
        assert dst.cross_validate(fit).notes[0].kind == "convergence"
