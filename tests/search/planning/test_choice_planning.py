import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from decisionstats.search.planning.choice_power import choice_studies
from decisionstats.search.planning.choice_power import tested_parameter as row_of
from decisionstats.search.planning.replicas import plan_replicas
from decisionstats.search.planning.stand_ins import stand_in

BANDITS = [
    dst.Bandit(means, sd=10, drift=4) for means in ([30, 50, 70], [60, 40, 50], [45, 65, 35], [70, 30, 40])
]
BOARDS = dst.random_boards(5, 1.5, count=3, noise=2, rng=0)
TRACKING = {"learner": dst.MeanTracker(), "score_range": (0, 100)}
SETTINGS = {"fixed": {"lapse": 0, "error_sd": 0.2}, "workers": 1, **TRACKING}


@pytest.fixture(scope="module")
def ds():
    values, spread = {"mean": 8, "sd": 1, "repeat": 0.5, "error_sd": 0.2}, {"mean": 3, "sd": 1, "repeat": 1}
    agent = dst.ChoiceAgent("choice ~ mean + sd + repeat", values, spread=spread, **TRACKING)
    return dst.simulate_search(BANDITS, {"a": agent, "b": agent}, runs=12, budget=30, rng=0).rename(
        agent="group"
    )


@pytest.fixture(scope="module")
def fit(ds):
    return dst.choice_model("choice ~ mean + sd + repeat", ds, between="~ group", **SETTINGS)


def test_parameters_come_back(fit):
    found = dst.recover(fit, BANDITS, rng=0, workers=1)
    table = found.tidy().set_index("term")
    assert (table.loc[["mean", "repeat"], "correlation"] > 0.75).all()
    assert (table["bias"].abs() < 0.4 * table["true_sd"]).all()
    assert table["coverage"].mean() == pytest.approx(0.95, abs=0.06)
    assert found.estimates["mean"].to_numpy() == pytest.approx(found.refit.by_user()["mean"])
    assert len(found.plot().axes) == 3
    assert len(found.plot_trade_offs().texts) == 9
    assert len(found.by_user()) == 300


def test_parameters_that_stand_in_for_each_other_are_named():
    # Both arms are soon visited, and from then on the two terms are the same.
    formula, bandits = "choice ~ repeat + I(repeat + 0.2 * visited)", [dst.Bandit([0, 0])] * 6
    values = {"repeat": 0.5, "I(repeat + 0.2 * visited)": 0.5}
    ds = dst.simulate_search(
        bandits, dst.ChoiceAgent(formula, values, spread=dict.fromkeys(values, 1)), rng=0
    )
    found = dst.recover(dst.choice_model(formula, ds, fixed={"lapse": 0}), bandits, players=40, rng=0)
    assert found.trade_offs().iloc[0, 1] < -0.8
    assert "hard to tell apart" in found.summary()


def test_models_are_told_apart_unless_they_are_the_same(ds):
    fits = {
        "learning": dst.choice_model("choice ~ mean", ds, **SETTINGS),
        "staying": dst.choice_model("choice ~ repeat", ds, fixed={"lapse": 0}),
        "leaving": dst.choice_model("choice ~ I(1 - repeat)", ds, fixed={"lapse": 0}),
    }
    found = dst.recover(fits, BANDITS, players=20, rng=0, workers=1)
    confusion = found.confusion()
    assert confusion.loc["learning", "learning"] > 0.8
    assert confusion.loc[["staying", "leaving"], "learning"].max() < 0.2
    np.testing.assert_allclose(found.inversion().loc["staying", ["staying", "leaving"]], 0.5, atol=0.15)
    np.testing.assert_allclose([confusion.sum(axis=1), found.inversion().sum()], 1)
    assert found.summary().count("hard to tell apart") == 1
    assert "staying and leaving are hard" in found.summary()
    assert found.tidy()["share"].tolist() == confusion.to_numpy().ravel().tolist()
    assert len(found.plot().axes) == 2


@pytest.mark.parametrize(
    ("term", "value"),
    [("sd:groupb", 2), ("mean", 3), ("beta:groupb", 0.3), ("beta", 0.1), ("tau:groupb", 0.05)],
)
def test_an_effect_is_set_on_the_scale_of_tidy(fit, term, value):
    replicas, _ = plan_replicas([fit], BANDITS, None, None, 10)
    changed = choice_studies(fit, row_of(fit, term).assign(simulated=value).iloc[0], replicas).players.fit
    assert changed.tidy().set_index("term")["estimate"][term] == pytest.approx(value)
    assert (~np.isclose(changed.population.means, fit.population.means)).sum() == 1


def test_power_rises_with_the_effect_on_any_workers(fit):
    large = dst.power(fit, "repeat:groupb", 20, effect=3, resamples=6, budget=12, rng=0, workers=1)
    none = dst.power(fit, "repeat:groupb", 20, effect=0, resamples=6, budget=12, rng=0, workers=1)
    assert large.tidy()["power"].item() > 0.8
    assert none.tidy()["power"].item() < 0.4
    assert "stand-ins" in large.summary()
    with ThreadPoolExecutor(2) as threads:
        copy = pickle.loads(pickle.dumps(fit))
        again = dst.power(
            copy, "repeat:groupb", 20, effect=3, resamples=2, budget=12, rng=0, executor=threads
        )
    assert again.p_values.equals(large.p_values[:2])


def test_stand_ins_have_the_real_tasks_settings():
    boards = [
        dst.Board(50 + 20 * own.values, noise=3)
        for own in dst.random_boards(8, 2, count=60, score_range=None, rng=0)
    ]
    rng = np.random.default_rng(0)
    bandits = [dst.Bandit(rng.normal(50, 20, 4), sd=8, drift=3) for _ in range(60)]
    board, bandit = (
        stand_in(
            dst.choice_model(
                "choice ~ repeat", dst.simulate_search(tasks, dst.RandomSearch(), 1, rng=0)
            ).study.games
        )
        for tasks in (boards, bandits)
    )
    np.testing.assert_allclose(
        [board.mean, board.sd, board.noise, board.length_scale], [50, 20, 3, 2], rtol=0.15
    )
    np.testing.assert_allclose([bandit.mean, bandit.sd, bandit.noise, bandit.drift], [50, 20, 8, 3], rtol=0.2)


def test_a_check_shows_what_a_model_misses():
    formula = "choice ~ mean + step"
    settings = {"learner": dst.GaussianProcess(), "score_range": (0, 100)}
    agent = dst.ChoiceAgent(formula, {"mean": 8, "step": -1, "length_scale": 1.5}, **settings)
    ds = dst.simulate_search(BOARDS, agent, runs=20, budget=10, rng=0)
    right = dst.check_fit(
        dst.choice_model(formula, ds, pooling="complete", **settings), BOARDS, resamples=1, rng=0
    )
    table = right.differences(level=0.999)
    assert table["measure"].tolist() == ["score", "step", "repeat", "pareto"]
    assert ((table["conf_low"] < 0) & (table["conf_high"] > 0)).all()
    assert table["real"][0] == pytest.approx(ds["score"].sel(iteration=slice(2, None)).mean())
    assert right.tidy().query("measure == 'step'").groupby("source")[
        "estimate"
    ].sum().tolist() == pytest.approx([1, 1])
    assert len(right.plot().axes) == 4
    blind = dst.check_fit(
        dst.choice_model("choice ~ step", ds, pooling="complete"), BOARDS, pareto=False, rng=0
    )
    assert blind.differences(level=0.999)["conf_high"][0] < 0


def test_a_check_on_stand_ins_says_that_they_may_be_at_fault(fit):
    assert "may come from the stand-ins" in dst.check_fit(fit, resamples=1, rng=0, workers=1).summary()
    assert "stand-ins" not in dst.check_fit(fit, BANDITS, resamples=1, rng=0, workers=1).summary()


def test_a_term_without_its_scale_is_pointed_to_its_own_test(ds):
    fit = dst.choice_model(
        "choice ~ mean + repeat", ds, learner=dst.DeltaRule(), between="~ group", workers=1
    )
    with pytest.raises(dst.DataError, match=r"Did you mean 'logit\(rate\):groupb'"):
        dst.power(fit, "rate:groupb", players=[20])


def test_only_a_true_benchmark_is_found_by_name():
    def fitted(task, **box):
        ds = dst.simulate_search({"levy": task}, dst.RandomSearch(), runs=3, budget=5, rng=0, **box)
        return dst.choice_model("choice ~ step", ds, pooling="complete")

    assert len(dst.check_fit(fitted("levy"), pareto=False, rng=0).differences()) == 3
    with pytest.raises(dst.DataError, match="Pass them as tasks"):
        dst.check_fit(fitted(np.sum, bounds=[(0, 1)] * 2))


def test_simulated_players_keep_the_studys_reach_and_given_clicks():
    rng = np.random.default_rng(0)
    places = (2 + rng.integers(-1, 2, (8, 12, 2)).cumsum(axis=1)).clip(0, 4).reshape(-1, 2)
    table = pd.DataFrame(
        {"user": np.repeat(range(8), 12), "x": places[:, 0], "y": places[:, 1], "score": rng.random(96)}
    )
    ds = dst.read_decisions(
        table, iteration=None, location=["x", "y"], bounds=[(0, 4)] * 2, tiles=5, reach=1.5, given=2
    )
    found = dst.recover(
        dst.choice_model("choice ~ step + x", ds, fixed={"lapse": 0}), players=10, rng=0
    ).refit
    assert 1 < dst.add_movement(found.data)["step"].max() < 1.5
    assert found.n_decisions == 10 * 10


def test_simulated_players_choose_among_the_studys_offers():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.permutation(list("abcd"))[:2] for _ in range(200)])
    table = pd.DataFrame({"user": np.repeat(range(10), 20), "left": pairs[:, 0], "right": pairs[:, 1]})
    table = table.assign(arm=pairs[:, 0], score=rng.random(200))
    ds = dst.read_decisions(table, iteration=None, choice="arm", offered=["left", "right"])
    data = dst.recover(
        dst.choice_model("choice ~ option", ds, fixed={"lapse": 0}), players=10, rng=0
    ).refit.data
    assert (data["offered"].sum("option") == 2).all()
    assert (data["offered"].sel(option=data["choice"]) == 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: dst.recover({"one": fit}), "two or more by name"),
        (lambda fit: dst.recover(fit, BOARDS), "cannot play"),
        (lambda fit: dst.recover(fit, players=10**9), "the limit is"),
        (lambda fit: dst.recover(fit.refit(fit.data, pooling="complete")), "how players differ"),
        (lambda fit: dst.power(fit, "sd:groupc", 20), "sd:groupb"),
        (lambda fit: dst.power(fit, "tau:groupb", 20, effect=-5), "past 0"),
        (lambda fit: dst.check_fit(fit.data), "result of choice_model"),
    ],
)
def test_bad_input_is_named(fit, call, message):
    with pytest.raises(dst.DataError, match=message):
        call(fit)


@pytest.mark.parametrize("budget", [None, 6])
def test_games_of_unequal_length_are_no_misfit(budget):
    """Scores rise within a game, so means over other iterations would differ under the true model."""
    bandits, settings = [dst.Bandit([10, 30, 50, 90])] * 5, {"score_range": (0, 100)}
    agent = dst.ChoiceAgent("choice ~ mean", {"mean": 12, "rate": 0.3}, learner=dst.DeltaRule(), **settings)
    rows = dst.to_frame(dst.simulate_search(bandits, agent, 40, 30, rng=0))
    rows = rows[(rows["iteration"] <= 4) | (rows["function"] == "bandit 1")]
    ds = dst.read_decisions(rows[["user", "function", "iteration", "choice", "score"]], choice="choice")
    fit = dst.choice_model("choice ~ mean", ds, learner=dst.DeltaRule(), fixed={"lapse": 0}, **settings)
    score = dst.check_fit(fit, bandits, budget=budget, rng=0).differences(level=0.99).iloc[0]
    assert score["conf_low"] < 0 < score["conf_high"]
