import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisionstats as dst

RANDOM = dst.RandomSearch()


class Always:
    answer = "b"

    def __init__(self, game, rng):
        pass

    def tell(self, location, score):
        pass

    def ask(self):
        return self.answer


class BetweenTiles(Always):
    answer = (1.4, 0.6)


@settings(max_examples=10)
@given(st.lists(st.integers(2, 5), min_size=1, max_size=3))
def test_a_click_scores_its_tile_and_every_tile_is_clicked(shape):
    values = np.arange(np.prod(shape)).reshape(shape)
    ds = dst.simulate_search(dst.Board(values), RANDOM, runs=1, budget=12 * values.size, rng=0)
    tiles = ds["location"].to_numpy().reshape(-1, len(shape)).astype(int)
    assert (values[tuple(tiles.T)] == ds["score"].to_numpy().ravel()).all()
    assert len(np.unique(tiles, axis=0)) == values.size


def test_a_boards_noise_has_its_sd():
    ds = dst.simulate_search(dst.Board(np.full((3, 3), 5), noise=2), RANDOM, runs=50, budget=40, rng=0)
    assert ds["score"].mean() == pytest.approx(5, abs=0.15)
    assert ds["score"].std() == pytest.approx(2, rel=0.05)


def test_random_boards_have_the_kernels_correlations():
    boards = dst.random_boards((4, 6), 2, count=4000, score_range=None, rng=0)
    tiles = np.indices((4, 6)).reshape(2, -1).T
    kernel = np.exp(-((tiles[:, None] - tiles) ** 2).sum(axis=2) / 8)
    np.testing.assert_allclose(
        np.cov([board.values.ravel() for board in boards], rowvar=False), kernel, atol=0.08
    )


def test_random_boards_span_their_range_whatever_their_count():
    few, many = (dst.random_boards(5, count=count, score_range=(10, 20), rng=1) for count in (2, 5))
    assert {(board.values.min(), board.values.max()) for board in many} == {(10, 20)}
    np.testing.assert_array_equal(few[1].values, many[1].values)


def test_the_optimiser_beats_chance_on_boards_and_the_dataset_is_ordinary(tmp_path):
    boards = dst.random_boards(8, count=3, noise=1, rng=0)
    ds = dst.simulate_search(boards, {"bo": dst.BayesOpt(), "random": RANDOM}, runs=6, budget=15, rng=0)
    late = ds["score"].sel(iteration=slice(10, None)).groupby(ds["agent"]).mean(...)
    assert late.sel(agent="bo") > late.sel(agent="random") + 20
    assert ds["function"].values.tolist() == ["board 1", "board 2", "board 3"]
    assert dst.read_decisions(dst.to_frame(ds, settings=True)).equals(ds)
    dst.save(ds, tmp_path / "boards.nc")
    assert dst.load(tmp_path / "boards.nc").equals(ds)


def test_a_bandits_arms_pay_as_stated(tmp_path):
    bandit = dst.Bandit({"b": 10, "a": 20}, sd={"a": 3, "b": 0})
    ds = dst.simulate_search([bandit] * 2, RANDOM, runs=20, budget=50, rng=0)
    paid = dst.to_frame(ds).groupby("choice")["score"].agg(["mean", "std", "size"])
    np.testing.assert_allclose(paid, [[20, 3, 1000], [10, 0, 1000]], rtol=0.07)
    assert dst.read_decisions(dst.to_frame(ds, settings=True), choice="choice")["choice"].equals(ds["choice"])
    dst.save(ds, tmp_path / "bandits.nc")
    assert dst.load(tmp_path / "bandits.nc").equals(ds)


def test_a_binary_bandit_pays_one_with_its_probability():
    bandit = dst.Bandit({"a": 0.2, "b": 0.7, "c": 1}, binary=True)
    rows = dst.to_frame(dst.simulate_search(bandit, RANDOM, runs=60, budget=100, rng=0))
    assert set(rows["score"]) == {0, 1}
    np.testing.assert_allclose(rows.groupby("choice")["score"].mean(), [0.2, 0.7, 1], atol=0.03)


def test_a_drifting_probability_is_reflected():
    # From 1, a reflected walk is at 1 − |step| after one step; a clipped one would lose half as often.
    bandit = dst.Bandit({"a": 0, "b": 1}, drift=0.3, binary=True)
    scores = dst.simulate_search(bandit, Always, runs=1500, budget=2, rng=0)["score"]
    assert scores.mean("user").values.ravel() == pytest.approx([1, 1 - 0.3 * np.sqrt(2 / np.pi)], abs=0.04)


def test_drift_is_a_random_walk_that_agents_share():
    bandit = dst.Bandit({"a": 0, "b": 7}, sd=0, drift=2)
    ds = dst.simulate_search(bandit, {"one": Always, "two": Always}, runs=20, budget=50, rng=0)
    one, two = ds["score"].to_numpy().reshape(2, 20, 50)
    assert (one == two).all()
    assert (one[:, 0] == 7).all()
    assert np.diff(one).std() == pytest.approx(2, rel=0.07)


def test_your_own_agent_gets_the_nearest_tile():
    ds = dst.simulate_search(dst.Board(np.eye(3)), BetweenTiles, runs=1, budget=3, rng=0)
    assert ds["location"].values[0, 0, 1:].tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dst.Board([[1, 2], [3]]), "equal length"),
        (lambda: dst.Board([[1, 2], [3, None]]), "none missing"),
        (lambda: dst.Board([[1, 2]]), "two or more tiles"),
        (lambda: dst.Board([1, 2], noise=-1), "noise must be"),
        (lambda: dst.Bandit([1]), "two or more arms"),
        (lambda: dst.Bandit([1, 2], sd=[1, 2, 3]), "one for each of 1, 2"),
        (lambda: dst.Bandit([20, 80], binary=True), "probabilities from 0 to 1"),
        (lambda: dst.Bandit([0.2, 0.8], sd=1, binary=True), "no sd"),
        (lambda: dst.Bandit({1: 1, "1": 2}), "name of its own"),
        (lambda: dst.random_boards(2.5), "size must be a whole number"),
        (lambda: dst.random_boards(10**6), "at most"),
        (lambda: dst.random_boards(4, score_range=(1, 1)), "score_range must be"),
        (lambda: dst.simulate_search(np.eye(3), RANDOM), r"Board\(values\)"),
        (lambda: dst.simulate_search([dst.Board([1, 2]), "levy"], RANDOM), "one kind of task"),
        (
            lambda: dst.simulate_search([dst.Bandit([1, 2]), dst.Bandit([1, 2, 3])], RANDOM),
            "one kind of task",
        ),
        (lambda: dst.simulate_search(dst.Board([1, 2]), RANDOM, bounds=[(0, 1)]), "leave bounds out"),
        (lambda: dst.simulate_search(dst.Bandit([1, 2]), dst.BayesOpt()), "needs places"),
        (lambda: dst.simulate_search(dst.Bandit([1, 2]), Always), "no arm of 'bandit 1'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(dst.DataError, match=message):
        call()
