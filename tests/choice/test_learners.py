import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import decisionstats as dst
from decisionstats.choice import Parameter
from decisionstats.choice.fitting.batches import NO_FOLD

FIELD = {"location": ["x", "y"], "bounds": [(0, 10)] * 2}


class Delta:
    parameters = {"rate": Parameter(0.3, upper=1)}  # noqa: RUF012

    def start(self, options, rate):
        return {"mean": np.zeros(len(options))}

    def update(self, belief, option, click, score, rate):
        belief["mean"][option] += rate * (score - belief["mean"][option])
        return belief


@pytest.mark.parametrize("settings", [{}, {"reach": 3}, {"maximize": False}])
@pytest.mark.parametrize(
    ("name", "kernel"), [("squared_exponential", kernels.RBF(0.2)), ("matern32", kernels.Matern(0.2, nu=1.5))]
)
def test_the_process_matches_scikit_learn(field_table, settings, name, kernel):
    ds = dst.read_decisions(field_table, **FIELD, **settings)
    found = dst.beliefs(ds, dst.GaussianProcess(name), length_scale=0.2).isel(user=0, function=1, iteration=7)
    seen = field_table.query("user == 0 and function == 1").iloc[:7]
    scores = seen["score"].to_numpy() * (1 if settings.get("maximize", True) else -1)
    process = GaussianProcessRegressor(kernel, alpha=1e-4, optimizer=None)
    process.fit(seen[["x", "y"]].to_numpy() / 10, (scores - scores.mean()) / (4 * scores.std()))
    options = np.column_stack([found["x"], found["y"]])
    mean, sd = process.predict(options / 10, return_std=True)
    np.testing.assert_allclose([found["mean"], found["sd"]], [mean, sd], atol=1e-8)
    assert np.linalg.norm(options - seen[["x", "y"]].to_numpy()[-1], axis=1).max() <= settings.get(
        "reach", 15
    )


def test_the_tracker_is_a_kalman_filter():
    game = pd.DataFrame({"user": "a", "iteration": [1, 2, 3, 4], "arm": list("aabb"), "score": [10, 0, 5, 5]})
    learner = dst.MeanTracker(prior_variance=3, drift=0.5)
    found = dst.beliefs(dst.read_decisions(game, choice="arm"), learner, error_sd=1).squeeze()
    np.testing.assert_allclose(found["mean"].sel(option="a"), [0, 0.375, -0.0625, -0.0625])
    np.testing.assert_allclose(found["sd"][:3] ** 2, [[3, 3], [1, 3.25], [0.75, 3.5]])


def test_gains_and_losses_have_their_own_rates():
    game = pd.DataFrame({"user": "a", "iteration": [1, 2, 3], "arm": list("aab"), "score": [10, 0, 5]})
    ds = dst.read_decisions(game, choice="arm")
    found = dst.beliefs(ds, dst.DeltaRule(asymmetric=True), rate_gain=1, rate_loss=0.25)
    np.testing.assert_allclose(found["mean"].sel(option="a").squeeze(), [0, 0.5, 0.25])


@pytest.mark.parametrize("score_range", [None, "running"])
def test_a_learner_of_ones_own_fits_like_the_built_in(bandit, score_range):
    small = bandit.isel(user=[0, 1], function=[0], iteration=slice(12))
    own, built_in = (
        dst.choice_model("choice ~ mean", small, learner=learner, pooling="none", score_range=score_range)
        for learner in (Delta(), dst.DeltaRule())
    )
    pd.testing.assert_frame_equal(own.by_user(), built_in.by_user(), rtol=1e-5)


def test_derived_beliefs_follow_their_definitions(board, board_table):
    weights = {"ei": 3, "pi": -1, "thompson": 20, "lapse": 0, "length_scale": 1.5}
    fit = dst.choice_model(
        "choice ~ ei + pi + thompson",
        board,
        learner=dst.GaussianProcess(),
        fixed=weights,
        score_range=(0, 100),
    )
    found = fit.decision("p00000", 0, 6)
    gain = found["mean"] - (board_table["score"][:5].max() / 100 - 0.5)
    chance = stats.norm.cdf(gain / found["sd"])
    improvement = gain * chance + found["sd"] * stats.norm.pdf(gain / found["sd"])
    thompson = found["mean"] / np.sqrt((found["sd"] ** 2).sum())
    np.testing.assert_allclose(found["utility"], 3 * improvement - chance + 20 * thompson, atol=1e-10)


@pytest.mark.parametrize(
    ("formula", "learner"),
    [
        ("mean * step + sd + ei", dst.GaussianProcess("power_exponential", fit_noise=True)),
        ("thompson + sd + repeat", dst.MeanTracker(fit_drift=True)),
        ("mean + turn", dst.DeltaRule()),
    ],
)
def test_derivatives_match_finite_differences(board, formula, learner):
    study = dst.choice_model(
        f"choice ~ {formula}", board.isel(user=[0]), learner=learner, within="~ half"
    ).study
    (batch,), size = study.batches(), 2 * len(study.space.free)
    steps = 1e-4 * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    points, player = 0.1 * np.random.default_rng(0).normal(size=size) + steps, np.zeros(len(steps), int)
    loglik, gradient, information = batch.derivatives(
        batch.scorer(), study.space, player, np.full(len(steps), NO_FOLD), points, False
    )
    up, down = slice(1, size + 1), slice(size + 1, None)
    np.testing.assert_allclose(gradient[0], (loglik[up] - loglik[down]) / 2e-4, rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(information[0], (gradient[down] - gradient[up]) / 2e-4, rtol=5e-3, atol=2e-2)
