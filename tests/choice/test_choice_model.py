import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import decisionstats as dst
from benchmarks import simulated_choices as simulated
from decisionstats.choice.fitting import batches

REFERENCE = Path(__file__).parents[1] / "reference"
LIKELIHOOD = {"pooling": "complete", "prior": False, "fixed": {"lapse": 0}, "inference": "wald"}
GP = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}


@pytest.fixture(scope="module")
def fit(board):
    return dst.choice_model(simulated.BOARD_FORMULA, board, between="~ group", within="~ half", **GP)


def test_estimates_match_mlogit():
    table = pd.read_csv(REFERENCE / "choice_simulated.csv")
    offered = {arm: f"has_{arm}" for arm in "abcd"}
    ds = dst.read_decisions(table, choice="arm", offered=offered)
    found = dst.choice_model("choice ~ option + repeat + times_chosen + repeat:iteration", ds, **LIKELIHOOD)
    expected = pd.read_csv(REFERENCE / "choice_mlogit.csv", index_col="term")
    np.testing.assert_allclose(
        found.tidy().set_index("term").loc[expected.index, expected.columns], expected, atol=1e-5
    )


def test_two_arms_are_a_logistic_regression():
    rng = np.random.default_rng(0)
    ds = simulated.read(
        simulated.play_bandits(simulated.draw_players(simulated.ON_BANDITS, 4, rng), rng, arms=2)
    )
    settings = LIKELIHOOD | {"fixed": {"lapse": 0, "error_sd": 0.5}}
    found = dst.choice_model("choice ~ option + mean + sd", ds, learner=dst.MeanTracker(), **settings)
    gaps = dst.beliefs(ds, dst.MeanTracker(), error_sd=0.5).diff("option").squeeze("option", drop=True)
    table = gaps.assign(b=ds["choice"] == "b").to_dataframe()[["b", "mean", "sd"]].reset_index(drop=True)
    expected = dst.glm("b ~ mean + sd", table, family="binomial").tidy()
    columns = ["estimate", "std_error"]
    np.testing.assert_allclose(found.tidy()[columns][:3], expected[columns], rtol=1e-4)


def test_the_population_and_its_players_are_recovered():
    rng = np.random.default_rng(3)
    players = simulated.draw_players(simulated.ON_BOARDS, 30, rng)
    players.loc[15:, "sd"] += 2
    table = simulated.play_boards(players, rng).assign(
        group=lambda rows: np.where(rows["user"] < "p00015", "a", "b")
    )
    found = dst.choice_model(simulated.BOARD_FORMULA, simulated.read(table), between="~ group", **GP)
    terms = found.tidy(level=0.999).set_index("term")
    truth = {name: mean for name, (mean, _) in simulated.ON_BOARDS.items()} | {
        "sd:groupb": 2,
        "beta:groupb": 2 / 12,
    }
    for name, value in truth.items():
        assert terms.loc[name, "conf_low"] < value < terms.loc[name, "conf_high"]
    assert terms.loc["beta:groupb", "p_value"] < 0.01
    assert terms.loc["tau:groupb", "p_value"] == pytest.approx(terms.loc["mean:groupb", "p_value"], rel=1e-4)
    assert np.corrcoef(found.by_user()["log1p(step)"], players["log1p(step)"])[0, 1] > 0.85


def test_without_pooling_groups_are_compared_by_welchs_statistic(bandit):
    found = dst.choice_model("choice ~ repeat", bandit.isel(user=slice(9)), between="~ group", pooling="none")
    a, b = (own["repeat"] for _, own in found.by_user().groupby("group"))
    row, welch = found.tidy().set_index("term").loc["repeat:groupb"], stats.ttest_ind(b, a, equal_var=False)
    assert row["statistic"] == pytest.approx(welch.statistic)
    assert row["df"] == pytest.approx((1 / 5 + 1 / 4) ** 2 / (1 / 100 + 1 / 48))


def test_ratios_differences_are_those_of_the_groups(fit):
    beta = fit.by_group().query("parameter == 'beta'").set_index(["group", "half"])["estimate"]
    terms = fit.tidy().set_index("term")["estimate"]
    assert terms["beta:groupb"] == pytest.approx(beta["b", "x"] - beta["a", "x"])
    assert terms["beta:groupb:halfy"] == pytest.approx(
        beta["b", "y"] - beta["b", "x"] - beta["a", "y"] + beta["a", "x"]
    )
    assert fit.population.means.loc["groupb", ("halfy", "sd")] == pytest.approx(terms["sd:groupb:halfy"])
    players = fit.by_user(level=0.9)
    assert len(players) == 16
    assert (players["lapse_low"] < players["lapse"]).all()
    np.testing.assert_allclose(players["beta"], players["sd"] * players["tau"])


def test_predictions_give_the_likelihood(fit, board):
    predicted = pickle.loads(pickle.dumps(fit)).predict()
    assert predicted.isel(iteration=0).isnull().all()
    np.testing.assert_allclose(predicted.sum("option")[..., 1:], 1)
    clicked = (abs(predicted["x"] - board["location"].sel(axis="x")) < 0.1) & (
        abs(predicted["y"] - board["location"].sel(axis="y")) < 0.1
    )
    assert np.log(predicted.where(clicked)).sum() == pytest.approx(fit.loglik)
    np.testing.assert_allclose(fit.predict(board.isel(user=[3], function=[1])), predicted[3:4, 1:2])


def test_results_do_not_depend_on_workers_or_on_what_is_kept(bandit, monkeypatch):
    monkeypatch.setattr(batches, "FEWEST_OPTIONS", 2000)
    one = dst.choice_model("choice ~ mean", bandit, learner=dst.DeltaRule(), workers=1)
    monkeypatch.setattr(batches, "KEPT_BYTES", 0)
    with ThreadPoolExecutor(3) as executor:
        pd.testing.assert_frame_equal(
            one.refit(bandit, executor=executor).tidy(), one.tidy(), check_exact=True
        )


def test_units_and_direction_do_not_matter(bandit_table):
    plain = dst.choice_model(
        "choice ~ mean + times_chosen", simulated.read(bandit_table), learner=dst.DeltaRule()
    )
    costs = simulated.read(bandit_table.assign(score=7 - 1e3 * bandit_table["score"]), maximize=False)
    other = dst.choice_model("choice ~ mean + I(times_chosen * 1e6)", costs, learner=dst.DeltaRule())
    assert other.loglik == pytest.approx(plain.loglik)


def test_a_reach_limits_the_options_and_given_rows_are_not_modelled():
    game = pd.DataFrame(
        {"user": "a", "iteration": [1, 2, 3, 4], "x": [0, 1, 1, 1], "y": [0, 0, 0, 1], "score": 1}
    )
    ds = simulated.read(game, reach=1, given=2)
    found = dst.choice_model("choice ~ visited", ds, fixed={"visited": np.log(2), "lapse": 0})
    np.testing.assert_allclose(found.by_decision()["loss"], -np.log([2 / 6, 1 / 6]))


@pytest.mark.parametrize("reach", [None, 3])
def test_a_continuous_click_chooses_its_nearest_candidate(field_table, reach):
    ds = dst.read_decisions(field_table, location=["x", "y"], bounds=[(0, 10)] * 2, reach=reach)
    found = dst.choice_model("choice ~ step + offset(x)", ds, fixed={"step": -2}).decision(0, 0, 3)
    previous, click = field_table[["x", "y"]].to_numpy()[1:3]
    away = np.linalg.norm(found[["x", "y"]] - previous, axis=1) / 10
    np.testing.assert_allclose(found["utility"], found["x"] - 2 * away)
    assert found["chosen"].argmax() == np.linalg.norm(found[["x", "y"]] - click, axis=1).argmin()


def test_the_pareto_column_is_the_label_of_the_chosen_tile(board):
    ds = dst.add_movement(dst.label_pareto(board.isel(user=[0], function=[0])))
    found = dst.choice_model("choice ~ pareto + step", ds, fixed={"pareto": 1, "step": 0})
    steps = found.by_decision()["iteration"]
    labels = [found.decision("p00000", 0, step).query("chosen")["utility"].item() for step in steps]
    np.testing.assert_array_equal(labels, ds["pareto"].squeeze().dropna("iteration"))


@pytest.mark.parametrize("pooling", ["partial", "none", "complete"])
def test_a_stubborn_player_and_a_brief_one_break_nothing(board_table, pooling):
    table = board_table.query("user != 'p00001' or (function == 0 and iteration <= 3)").copy()
    table.loc[table["user"] == "p00000", ["x", "y"]] = 3
    found = dst.choice_model("choice ~ mean + sd + repeat", simulated.read(table), pooling=pooling, **GP)
    assert np.isfinite(found.by_user().drop(columns="user")).all(axis=None)
    assert 0 < dst.cross_validate(found).pseudo_r2 < 1


def test_terms_that_cannot_be_estimated_are_named(board):
    with pytest.warns(dst.DecisionStatsWarning) as caught:
        found = dst.choice_model("choice ~ step * iteration + I(2 * step)", board, pooling="complete")
    assert [str(warning.message).split(" is ")[0] for warning in caught] == ["iteration", "I(2 * step)"]
    assert list(found.by_user().columns) == ["user", "step", "step:iteration", "lapse"]


def test_a_likelihood_without_a_peak_is_noted(bandit_table):
    table = bandit_table.assign(arm=bandit_table["arm"].where(bandit_table["user"] != "p00002", "a"))
    with pytest.warns(dst.DecisionStatsWarning, match="no peak.*repeat.*p00002"):
        dst.choice_model(
            "choice ~ repeat", simulated.read(table), pooling="none", prior=False, fixed={"lapse": 0}
        )


def test_a_choice_that_was_not_offered_names_its_row(bandit):
    offered = (bandit["iteration"] != 5) | (bandit["option"] != bandit["choice"])
    with pytest.raises(dst.DataError, match="not offered at user 'p00000', function '0', iteration 5"):
        dst.choice_model("choice ~ repeat", bandit.assign(offered=offered))


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("mean", {}, "pass learner="),
        ("log(sd)", GP, "cannot be transformed"),
        ("mean:sd", GP, "at most one"),
        ("sd", {"learner": dst.DeltaRule()}, "has no sd"),
        ("mean", {"learner": dst.DeltaRule}, "needs brackets"),
        ("step:score", {}, "only after the choice"),
        ("iteration", {}, "No term can be estimated"),
        ("step + (1 | user)", {}, "already varies by player"),
        ("step", {"fixed": {"laps": 0}}, "lapse"),
        ("step", {"fixed": {"lapse": 2}}, "from 0 to 1"),
        ("step", {"between": "~ half"}, "within="),
        ("step", {"within": "~ group"}, "between="),
        ("step", {"prior": False}, "pooling='none'"),
        ("step", {"score_range": (1, 0)}, "lowest, highest"),
    ],
)
def test_mistakes_are_explained(board, formula, settings, message):
    with pytest.raises(dst.DecisionStatsError, match=message):
        dst.choice_model(f"choice ~ {formula}", board, **settings)


def test_a_column_of_the_study_may_not_clash(board_table):
    with pytest.raises(dst.FormulaError, match="Rename"):
        dst.choice_model(
            "choice ~ visited", simulated.read(board_table.assign(visited=board_table["x"] * 0.5))
        )


def test_plots_show_players_and_layers(fit, bandit):
    panels = fit.plot().axes
    assert len(panels) == 7
    assert sum(len(dots.get_offsets()) for dots in panels[0].collections[:4]) == 16
    titles = [panel.get_title() for panel in fit.plot_decision("p00000", 1, 6).axes[:4]]
    assert titles == ["Belief: mean", "Belief: sd", "Utility", "Probability"]
    bars = dst.choice_model("choice ~ repeat", bandit).plot_decision("p00000", 0, 2).axes[1].patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(1)
    assert "score_range (0, 100)" in fit.summary()


def test_a_weight_that_cannot_be_told_from_the_lapse_gives_a_sane_fit():
    """With `repeat` alone only the chance of staying is identified, and here it is the same for all."""
    rng = np.random.default_rng(0)
    arms = rng.integers(3, size=(30, 4, 20))
    for trial in range(1, 20):
        arms[..., trial] = (2 * np.eye(3)[arms[..., trial - 1]] + rng.gumbel(size=(30, 4, 3))).argmax(axis=-1)
    user, function, trial = np.indices(arms.shape).reshape(3, -1)
    columns = {"user": user, "function": function, "iteration": trial + 1, "arm": arms.ravel(), "score": 0.0}
    found = dst.choice_model("choice ~ repeat", simulated.read(pd.DataFrame(columns))).tidy().iloc[0]
    assert found["conf_low"] < 2 < found["conf_high"] < 5


def test_a_group_of_one_leaves_the_others_errors_alone(bandit_table):
    table = bandit_table.assign(group=np.where(bandit_table["user"] == "p00000", "lone", "all"))
    ds = simulated.read(table)
    fit = dst.choice_model("choice ~ repeat", ds, between="~ group", fixed={"lapse": 0.02})
    with_lone = fit.tidy().set_index("term")
    without = fit.refit(ds.isel(user=slice(1, None)), between=None).tidy().set_index("term")
    assert with_lone.at["repeat", "std_error"] == pytest.approx(without.at["repeat", "std_error"], rel=0.3)
    assert np.isnan(with_lone.at["repeat:grouplone", "p_value"])


def test_without_pooling_a_player_needs_every_condition(bandit_table):
    ds = simulated.read(bandit_table.query("user != 'p00003' or half == 'x'"))
    with pytest.raises(dst.DataError, match=r"every condition.*'p00003'"):
        dst.choice_model("choice ~ repeat", ds, within="~ half", pooling="none")


def test_a_failed_factorisation_is_explained(bandit, monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda _: np.linalg.cholesky([[-1.0]]))
    with pytest.raises(dst.DataError, match="cannot tell this model's parameters apart"):
        dst.choice_model("choice ~ repeat", bandit)


def test_a_group_that_is_only_more_varied_keeps_its_mean():
    """Small weights are measured best, so one spread for both groups would pull the wide one down."""
    rng, pairs = np.random.default_rng(4), np.tile([-1.0, 1.0], 150)
    players = simulated.draw_players(simulated.ON_BANDITS, 300, rng, 0.0)
    players["mean"] += pairs * np.abs(rng.normal(size=150)).repeat(2) * np.repeat([1.0, 4.0], 150)
    table = simulated.play_bandits(players, rng, 2)
    ds = simulated.read(table.assign(group=np.where(table["user"] < "p00150", "narrow", "wide")))
    known = {"repeat": 0.5, "rate": players["logit(rate)"].map(special.expit)[0], "lapse": special.expit(-3)}
    settings = {"learner": dst.DeltaRule(), "score_range": (0, 100), "fixed": known}
    fit = dst.choice_model(simulated.BANDIT_FORMULA, ds, between="~ group", **settings)
    assert fit.tidy().set_index("term").at["mean:groupwide", "estimate"] == pytest.approx(0, abs=0.4)


def test_sampling_error_is_no_evidence_of_a_difference_between_conditions():
    """Few decisions hardly measure a difference in the lapse, so its error cannot be small."""
    rng = np.random.default_rng(101)
    table = simulated.play_boards(simulated.draw_players(simulated.ON_BOARDS, 20, rng), rng)
    ds = simulated.read(table.assign(half=np.where(table["function"] % 2, "b", "a")))
    settings = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}
    found = dst.choice_model(simulated.BOARD_FORMULA, ds, within="~ half", **settings).tidy()
    assert found.query("kind == 'difference'")["p_value"].min() > 0.01


def test_players_who_are_alike_keep_honest_intervals():
    """Their estimates are nearly the population's mean, so they can be no more certain than it is."""
    rng = np.random.default_rng(0)
    table = simulated.play_bandits(simulated.draw_players(simulated.ON_BANDITS, 12, rng, 0.0), rng)
    fit = dst.choice_model(simulated.BANDIT_FORMULA, simulated.read(table), learner=dst.DeltaRule())
    players, population = fit.by_user(level=0.95), fit.tidy().set_index("term")
    for name in ("mean", "repeat"):
        errors = (players[f"{name}_high"] - players[name]) / stats.norm.ppf(0.975)
        known_population = population.at[f"sd__{name}", "estimate"]
        assert errors.min() > population.at[name, "std_error"]
        assert errors.mean() > known_population


def test_with_complete_pooling_players_have_their_groups_intervals(bandit):
    fit = dst.choice_model("choice ~ repeat", bandit, between="~ group", pooling="complete")
    players = fit.by_user(level=0.9).groupby("group").first()
    groups = fit.by_group(level=0.9).set_index(["parameter", "group"])
    for name in ("repeat", "lapse"):
        np.testing.assert_allclose(players[f"{name}_low"], groups.loc[name, "conf_low"])
