import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import decisionstats as dst

BOARDS = dst.random_boards((4, 3), 1.5, count=2, noise=3, rng=0)
BANDITS = [dst.Bandit({"a": 30, "b": 50, "c": 60}, sd=15, drift=3)] * 3
RANGE = {"score_range": (0, 100)}
CASES = {
    "board": (
        BOARDS,
        "choice ~ mean + sd + step + repeat:previous_score + x1",
        {"mean": 6, "sd": 1, "step": -0.5, "repeat:previous_score": 0.01, "x1": 0.3, "length_scale": 1.2},
        {"learner": dst.GaussianProcess(), **RANGE},
    ),
    "bandit": (
        BANDITS,
        "choice ~ thompson + repeat:iteration",
        {"thompson": 4, "repeat:iteration": 0.1, "error_sd": 0.3},
        {"learner": dst.MeanTracker(), **RANGE},
    ),
}


def assert_follows(probability, chosen):
    """Each option is chosen as often as predicted, and the chosen ones are as likely as they should be."""
    is_modelled = ~np.isnan(probability[:, 0])
    p, is_chosen = probability[is_modelled], np.eye(probability.shape[1])[chosen[is_modelled]]
    assert (abs((is_chosen - p).sum(axis=0)) < 4 * np.sqrt((p * (1 - p)).sum(axis=0)) + 1).all()
    expected, squares = (p * np.log(p)).sum(axis=1), (p * np.log(p) ** 2).sum(axis=1)
    assert abs((is_chosen * np.log(p)).sum() - expected.sum()) < 4 * np.sqrt((squares - expected**2).sum())


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_choices_follow_predict(case, maximize):
    tasks, formula, values, settings = CASES[case]
    values = values | {"lapse": 0.1}
    ds = dst.simulate_search(
        tasks, dst.ChoiceAgent(formula, values, **settings), 200, 8, maximize=maximize, rng=0
    )
    predicted = dst.choice_model(formula, ds, fixed=values, workers=1, **settings).predict()
    if case == "board":
        chosen = (ds["location"].to_numpy() @ [3, 1]).astype(int)
    else:
        chosen = np.searchsorted(["a", "b", "c"], ds["choice"].to_numpy().astype(str))
    assert_follows(predicted.to_numpy().reshape(chosen.size, -1), chosen.ravel())


def test_repeats_are_as_the_softmax_says():
    agent = dst.ChoiceAgent("choice ~ repeat", {"repeat": np.log(6), "lapse": 0.2})
    ds = dst.add_movement(dst.simulate_search(BANDITS, agent, runs=100, rng=0))
    assert ds["repeat"].mean() == pytest.approx(0.8 * 6 / 8 + 0.2 / 3, abs=0.02)


@pytest.mark.parametrize("tasks", [BOARDS, "branin"], ids=["board", "field"])
def test_a_player_who_seeks_the_label_always_earns_it(tasks):
    ds = dst.simulate_search(tasks, dst.ChoiceAgent("choice ~ pareto", {"pareto": 50}), 4, 7, starts=1, rng=0)
    labelled = dst.label_pareto(ds, workers=1)
    assert labelled["pareto_cell"].min() == 1
    assert labelled["chance"].mean() < 0.7


def test_an_undefined_first_choice_is_random():
    agent = dst.ChoiceAgent("choice ~ repeat:previous_score", {"repeat:previous_score": 100})
    ds = dst.simulate_search(dst.Bandit([5, 5], sd=0), agent, runs=200, budget=3, rng=0)
    assert (ds["choice"] == "1").mean() == pytest.approx(0.5, abs=0.1)
    assert (ds["choice"] == ds["choice"].isel(iteration=0)).all()


def test_weights_come_back_from_a_continuous_field():
    agent = dst.ChoiceAgent("choice ~ step + from_best", {"step": -3, "from_best": -6})
    ds = dst.simulate_search("branin", agent, runs=40, budget=12, rng=0)
    fit = dst.choice_model("choice ~ step + from_best", ds, pooling="complete", fixed={"lapse": 0}, workers=1)
    assert fit.n_decisions == 40 * 9
    assert (abs(fit.tidy()["estimate"] - [-3, -6]) < 3 * fit.tidy()["std_error"]).all()


@pytest.fixture(scope="module")
def fit():
    """Twelve sticky and six restless simulated players, who repeat more in the last of three games."""
    agents = {
        name: dst.ChoiceAgent("choice ~ repeat", {"repeat": weight}, spread={"repeat": 0.5})
        for name, weight in {"restless": -1, "sticky": 1.5}.items()
    }
    ds = dst.simulate_search(BANDITS, agents, runs=12, rng=0).isel(user=slice(6, None)).rename(agent="group")
    ds["context"] = "function", np.array(["early", "early", "late"], object)
    return dst.choice_model("choice ~ repeat", ds, between="~ group", within="~ context", fixed={"lapse": 0})


def test_own_players_keep_their_estimates_and_columns(fit):
    ds = dst.simulate_search(BANDITS, dst.ChoiceAgent(fit, players="own"), runs=18, rng=0)
    np.testing.assert_allclose(
        ds["true_repeat"].isel(function=[0, 2]).to_numpy().ravel(), fit.by_user()["repeat"]
    )
    assert (ds["group"].to_numpy() == fit.data["group"].to_numpy()).all()
    assert (ds["context"] == fit.data["context"]).all()


def test_new_players_follow_the_population(fit):
    tasks = dict.fromkeys("uvwxyz", BANDITS[0])
    frame = dst.to_frame(dst.simulate_search(tasks, dst.ChoiceAgent(fit), runs=300, budget=1, rng=0))
    assert (frame["group"] == "sticky").mean() == pytest.approx(2 / 3)
    assert frame.groupby("user")["context"].agg(lambda own: (own == "late").sum()).eq(2).all()
    assert frame.groupby("function")["context"].nunique().eq(2).all()
    early = frame[frame["context"] == "early"].groupby("group")["true_repeat"]
    means, covariance = fit.population
    np.testing.assert_allclose(early.mean(), means.iloc[:, 0].cumsum(), atol=0.2)
    np.testing.assert_allclose(early.std(), covariance.iloc[0, 0] ** 0.5, rtol=0.25)


def test_a_parameter_of_a_fit_can_be_replaced(fit):
    ds = dst.simulate_search(BANDITS, dst.ChoiceAgent(fit, {"repeat": 50}), runs=3, rng=0)
    assert dst.add_movement(ds)["repeat"].min() == 1


def test_it_plays_beside_other_agents_in_any_pieces(fit, tmp_path):
    same = dst.ChoiceAgent("choice ~ repeat", {"repeat": 1}, spread={"repeat": 1})
    agents = pickle.loads(
        pickle.dumps({"a": same, "b": same, "fit": dst.ChoiceAgent(fit), "random": dst.RandomSearch()})
    )
    ds = dst.simulate_search(BANDITS, agents, runs=3, budget=5, rng=0)
    assert ds["group"].notnull().to_numpy().tolist() == [False] * 6 + [True] * 3 + [False] * 3
    assert len(np.unique(ds["true_repeat"].isel(user=range(6)))) == 6
    with ThreadPoolExecutor(2) as threads:
        more = dst.simulate_search(BANDITS, agents, runs=102, budget=5, rng=0, executor=threads)
    assert more.sel(user=ds["user"]).equals(ds)
    dst.save(ds, tmp_path / "players.nc")
    assert dst.load(tmp_path / "players.nc").equals(ds)


def test_tasks_on_another_scale_are_warned_of():
    agent = dst.ChoiceAgent("choice ~ mean", {"mean": 5, "rate": 0.5}, learner=dst.DeltaRule(), **RANGE)
    with pytest.warns(dst.DecisionStatsWarning, match="score_range is 0 to 100"):
        dst.simulate_search(dst.Bandit([0.2, 0.8], sd=0.1), agent, runs=1)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda fit: dst.ChoiceAgent("choice ~ repeat + visited", {"repeat": 1}), "no value for visited"),
        (lambda fit: dst.ChoiceAgent("choice ~ repeat", {"repaet": 1}), "repeat"),
        (lambda fit: dst.ChoiceAgent("choice ~ repeat", {"repeat": 1, "lapse": 2}), "from 0 to 1"),
        (lambda fit: dst.ChoiceAgent("choice ~ repeat", {"repeat": 1}, spread={"lapse": 1}), "cannot vary"),
        (lambda fit: dst.ChoiceAgent("choice ~ mean", {"mean": 1}, learner=dst.DeltaRule()), "score_range"),
        (lambda fit: dst.ChoiceAgent(fit, learner=dst.DeltaRule()), "its own learner"),
        (lambda fit: dst.ChoiceAgent(fit), "fitted to bandits, and cannot play 2-axis boards"),
        (lambda fit: fit, r"ChoiceAgent\(fit\)"),
    ],
)
def test_bad_input_is_named(fit, agent, message):
    with pytest.raises(dst.DataError, match=message):
        dst.simulate_search(BOARDS, agent(fit))
