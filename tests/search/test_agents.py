import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import kstest

import decisionstats as dst
from decisionstats._numerics.candidates import unit_candidates
from decisionstats._numerics.gp import process as gp
from decisionstats._numerics.gp.acquisition import next_point
from decisionstats._numerics.gp.fitting import prior_mode
from decisionstats._numerics.gp.kernels import SQUARED_EXPONENTIAL
from decisionstats.dataset.functions import BENCHMARK_NAMES
from decisionstats.search import Game


def play(agent, functions=("branin", "rastr"), runs=3, **options):
    return dst.simulate_search(functions, {"agent": agent}, runs, rng=0, **options)


@pytest.fixture(scope="module")
def people():
    """Simulated decisions that are Pareto more often while the best score is fresh."""
    rng = np.random.default_rng(0)
    table = dst.to_frame(dst.add_history(play(dst.RandomSearch(), runs=20))).query("iteration > 3")
    odds = 2 - 0.5 * table["stall"] + 3 * (table["acr_scaled"] - 0.6) + (table["function"] == "rastr")
    return table.assign(pareto=rng.random(len(table)) < expit(odds + table["run"] % 2 - 1))


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize(("pareto", "twin"), [(1, dst.BayesOpt()), (0, dst.RandomSearch())])
def test_a_constant_human_is_bayes_opt_or_random_search(people, pareto, twin, sample):
    model = dst.tree("pareto ~ acr + iteration", people.assign(pareto=pareto))
    assert play(dst.SyntheticHuman(model, sample=sample)).identical(play(twin))
    assert play(dst.CoinFlip(pareto)).identical(play(twin))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("tree", "pareto ~ stall + acr + iteration + function"),
        ("glm", "pareto ~ scale(stall) + acr_scaled + best + total_reward + function"),
        ("glmer", "pareto ~ stall + (1 | user)"),
    ],
)
def test_each_step_is_the_models_verdict_on_the_recorded_history(people, name, formula):
    model = getattr(dst, name)(formula, people)
    steps = dst.to_frame(dst.add_history(play(dst.SyntheticHuman(model)))).query("iteration > 3")
    assert 0 < steps["bo_step"].mean() < 1
    np.testing.assert_array_equal(steps["bo_step"], model.predict(steps.assign(user="new")) >= 0.5)


def test_the_models_event_does_not_matter(people):
    models = (dst.glm("pareto ~ stall", people, event=event) for event in (True, False))
    first, second = (play(dst.SyntheticHuman(model), runs=2) for model in models)
    assert first.identical(second)


def test_a_sampling_human_and_its_coin_keep_the_models_rate():
    table = pd.DataFrame(
        {"function": ["branin"] * 10 + ["rastr"] * 10, "pareto": [1] * 2 + [0] * 9 + [1] * 9}
    )
    ds = play(dst.SyntheticHuman(dst.tree("pareto ~ function", table), sample=True), runs=30)
    coin = dst.CoinFlip.matching(ds, "agent")
    assert coin.rate == pytest.approx({"branin": 0.2, "rastr": 0.9}, abs=0.05)
    rates = play(coin, runs=30)["bo_step"].mean(["user", "iteration"])
    np.testing.assert_allclose(rates, list(coin.rate.values()), atol=0.05)


def test_random_search_is_uniform():
    ds = play(dst.RandomSearch(), "branin", runs=50)
    for axis in ((ds["location"] - ds["lower"]) / (ds["upper"] - ds["lower"])).to_numpy().reshape(-1, 2).T:
        assert kstest(axis, "uniform").pvalue > 0.01


@pytest.mark.parametrize("beta", [1.0, 4.0])
def test_the_step_beats_every_candidate_and_nearly_always_a_dense_grid(beta):
    ds = play(dst.BayesOpt(), BENCHMARK_NAMES, runs=1).squeeze()
    unit = (ds["location"] - ds["lower"]) / (ds["upper"] - ds["lower"])
    candidates, grid = unit_candidates(2, 30), np.stack(np.meshgrid(*[np.linspace(0, 1, 151)] * 2))
    misses = []
    for x, scores in zip(np.ascontiguousarray(unit), ds["score"].to_numpy(), strict=True):
        for n in range(3, 20, 2):
            point, theta = next_point(x[:n], scores[:n], beta, candidates, prior_mode(2))
            belief = gp.condition(x[:n], gp.standardize(scores[:n])[0], SQUARED_EXPONENTIAL, theta)
            ours, coarse, dense = (
                (gp.mean(belief, points) + np.sqrt(beta) * gp.sd(belief, points)).max()
                for points in (point[:, None], candidates, grid.reshape(2, -1))
            )
            assert ours >= coarse - 1e-12
            misses.append(ours < dense - 1e-6)
    # A local polish can end on the lower of two peaks.
    assert np.mean(misses) < 0.05


@pytest.mark.parametrize("axes", [1, 2, 4])
@pytest.mark.parametrize("maximize", [True, False])
def test_bayes_opt_finds_the_centre_of_a_bowl(axes, maximize):
    def bowl(x):
        return (-1 if maximize else 1) * np.sum((x - 30) ** 2)

    ds = play(dst.BayesOpt(), bowl, budget=10 * axes + 5, bounds=[(0, 100)] * axes, maximize=maximize)
    assert (abs(ds["score"]).min("iteration") < 1).all()


def test_a_flat_function_is_explored():
    ds = play(dst.BayesOpt(), lambda x: 1.0, runs=1, budget=10, bounds=[(0, 1)] * 2)
    assert len(np.unique(ds["location"].squeeze(), axis=0)) == 10


def test_ask_and_tell_by_hand_need_no_starts(people):
    searcher = dst.SyntheticHuman(dst.tree("pareto ~ stall", people))(Game("line", [0], [2]), rng=0)
    for _ in range(4):
        location = searcher.ask()
        assert 0 <= location[0] <= 2
        searcher.tell(location, location[0])
    with pytest.raises(dst.DataError, match="finite score"):
        searcher.tell([1], np.nan)


@pytest.mark.parametrize(("terms", "lacking"), [("acr + x1 + score", "x1, score"), ("user + acr", "user")])
def test_a_model_that_needs_more_than_a_history_is_refused(people, terms, lacking):
    with pytest.raises(dst.DataError, match=f"The model needs {lacking}, which"):
        dst.SyntheticHuman(dst.tree(f"pareto ~ {terms}", people))


def test_a_function_unknown_to_the_model_is_refused(people):
    with pytest.raises(dst.DataError, match="has not seen 'levy'"):
        play(dst.SyntheticHuman(dst.tree("pareto ~ function", people)), "levy")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dst.BayesOpt(beta=-1), "beta"),
        (lambda: dst.CoinFlip(1.5), "probability"),
        (lambda: dst.SyntheticHuman("pareto ~ acr"), "fitted model"),
        (lambda: play(dst.CoinFlip({"branin": 0.5})), "no rate for function 'rastr'"),
        (lambda: dst.CoinFlip.matching(play(dst.RandomSearch()), "human"), "those of 'agent'"),
        (lambda: play(dst.BayesOpt(), budget=5000), "over the limit"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(dst.DataError, match=message):
        make()


def test_a_model_of_habit_is_refused_with_the_reason():
    table = pd.DataFrame({"pareto_cell": [0, 1, 0, 1, 1, 0], "habit": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]})
    with pytest.raises(dst.DataError, match=r"cannot use a pareto_model.*later ones included.*glmer"):
        dst.SyntheticHuman(dst.tree("pareto_cell ~ habit", table))
