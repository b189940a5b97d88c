import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

import decisionstats as dst

AGENTS = {"random": dst.RandomSearch(), "bo": dst.BayesOpt()}
BOX = [(0, 1), (0, 1)]


class StayAtTheBest:
    def __init__(self, game, rng):
        self.seen = []

    def tell(self, location, score):
        self.seen.append((score, location.tolist()))

    def ask(self):
        return max(self.seen)[1]


class Stray(StayAtTheBest):
    def ask(self):
        return [99, 99]


class Broken(StayAtTheBest):
    def ask(self):
        raise KeyError("memory")


@pytest.fixture(scope="module")
def ds():
    return dst.simulate_search(["levy", "branin"], AGENTS, runs=10, budget=8, rng=0)


def test_agents_share_their_starts_and_runs_do_not(ds):
    starts = dst.to_frame(ds).query("iteration <= 3")
    assert (starts.groupby(["function", "run", "iteration"])["x1"].nunique() == 1).all()
    assert starts["x1"].nunique() == 2 * 10 * 3


def test_scores_are_those_of_the_locations(ds):
    for name in ("branin", "levy"):
        game = ds.sel(function=name)
        np.testing.assert_allclose(game["score"], dst.benchmark(name)(game["location"]))


def test_a_play_does_not_depend_on_what_else_is_simulated(ds):
    alone = dst.simulate_search("levy", {"bo": dst.BayesOpt()}, runs=2, budget=8, rng=0)
    assert alone.equals(ds.sel(user=["bo 1", "bo 2"], function=["levy"]))


def test_it_is_an_ordinary_dataset(ds):
    assert dst.read_decisions(dst.to_frame(ds), location=["x1", "x2"], bounds="benchmark").equals(ds)
    labelled = dst.add_history(dst.label_pareto(ds))
    assert set(dst.pareto_rates(labelled, by="agent").tidy()["agent"]) == set(AGENTS)
    assert len(dst.rank_test("acr ~ pareto", labelled, by="function", rng=0).tidy()) == 2


def test_it_survives_saving(ds, tmp_path):
    dst.save(ds, tmp_path / "simulated.nc")
    loaded = dst.load(tmp_path / "simulated.nc")
    assert loaded.equals(ds)
    pd.testing.assert_frame_equal(dst.compare_agents(loaded).tidy(), dst.compare_agents(ds).tidy())


def test_your_own_agent_and_function():
    ds = dst.simulate_search({"sum": np.sum}, StayAtTheBest, runs=3, budget=6, bounds=BOX, rng=0)
    scores = ds["score"].to_numpy()
    assert (scores[..., 3:] == scores[..., :3].max(axis=-1, keepdims=True)).all()
    assert ds["bo_step"].isnull().all()


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6)), min_size=1, max_size=3))
def test_every_location_is_in_its_box(sides):
    bounds = [(low, low + width) for low, width in sides]
    ds = dst.simulate_search(np.sum, dst.CoinFlip(0.7), runs=1, budget=7, bounds=bounds, rng=0)
    assert ((ds["lower"] <= ds["location"]) & (ds["location"] <= ds["upper"])).all()


def test_executors_change_nothing():
    model = dst.tree("pareto ~ stall", pd.DataFrame({"stall": range(8), "pareto": [1] * 3 + [0] * 5}))
    agents = AGENTS | {"human": dst.SyntheticHuman(model, sample=True)}

    def simulate(executor=None):
        return dst.simulate_search(["levy", "branin"], agents, runs=3, budget=8, rng=0, executor=executor)

    expected = simulate()
    with ThreadPoolExecutor(3) as threads:
        assert simulate(threads).identical(expected)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert simulate(processes).identical(expected)
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, processes=False, **loopback) as client:
        assert simulate(client).identical(expected)


@pytest.mark.parametrize(
    ("objective", "outcome"),
    [
        (lambda x: np.nan, "returned nan"),
        (lambda x: np.inf, "returned inf"),
        (lambda x: None, "returned None"),
        (lambda x: "1", "returned '1'"),
        (lambda x: x, "returned array"),
        (lambda x: [1, [2]], r"returned \[1, \[2\]\]"),
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_failing_objective_is_placed(objective, outcome):
    place = r"at location \[0\.\d+, 0\.\d+\] \(agent 'random', run 1, iteration 1\)"
    with pytest.raises(dst.DataError, match=f"Function 'mine' {outcome}.* {place}"):
        dst.simulate_search({"mine": objective}, AGENTS, bounds=BOX)


def test_an_agents_own_error_is_placed():
    with pytest.raises(KeyError, match="agent 'Broken' played 'levy', at iteration 4 of run 1"):
        dst.simulate_search("levy", Broken)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": "brannin"}, "not known"),
        ({"functions": []}, "no functions"),
        ({"functions": ["levy", "levy"]}, "Two functions are named 'levy'"),
        ({"functions": np.sum}, "no bounds for function 'sum'"),
        ({"functions": {"f": (np.sum, BOX)}}, "bounds="),
        ({"functions": np.sum, "bounds": [(1, 0)]}, "lower bound below"),
        ({"functions": ["levy", np.sum], "bounds": {"sum": [(0, 1)]}}, "levy has 2, sum has 1"),
        ({"bounds": {"levi": BOX}}, "bounds names 'levi'"),
        ({"maximize": False}, "already negated"),
        ({"agents": dst.BayesOpt}, r"BayesOpt\(…\)"),
        ({"agents": StayAtTheBest(None, None)}, "pass your class itself"),
        ({"agents": Stray}, r"ask\(\) gave \[99, 99\] \(agent 'Stray', run 1, iteration 4\)"),
        ({"budget": 3}, "at least 4"),
        ({"runs": 10**9}, "the limit is"),
        ({"executor": 4}, "Dask client"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(dst.DataError, match=message):
        dst.simulate_search(**{"functions": "levy", "agents": AGENTS} | options)
