import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import decisionstats as dst
from tests.pareto import plain_labels

LABELS = ["pareto", "front_distance", "chance", "dominated", "pareto_cell"]


def uniform_game(seed, n=12, axes=2):
    x = np.random.default_rng(seed).random((n, axes))
    return x, np.sin(6 * x).sum(axis=1)


@pytest.mark.parametrize(("convention", "suffix"), [("scale_free", ""), ("paper", "_paper")])
def test_real_labels_match_the_reference(reference, convention, suffix):
    expected = pd.read_csv(reference / "labels.csv")
    ds = dst.load_dataset("candelieri_clicks").sel(user=expected["user"].unique().tolist())
    labels, fits, chance = plain_labels.agreement(
        dst.label_pareto(ds, convention=convention), expected, suffix
    )
    assert labels >= 0.99
    assert fits >= 0.97
    assert chance <= 0.01


@pytest.mark.parametrize("uncertainty", ["inverse_distance", "sd", "entropy"])
@pytest.mark.parametrize("convention", ["scale_free", "paper"])
def test_labels_follow_the_plain_definition_at_the_fitted_parameters(clicks, convention, uncertainty):
    ds = dst.label_pareto(clicks, convention=convention, uncertainty=uncertainty, candidates=12)
    for place in [("sim01", "branin", 4), ("sim02", "bukin6", 11), ("sim03", "branin", 20)]:
        fits = dst.explain_decision(ds, *place).tidy().set_index("kernel").fillna({"power": 2})
        thetas = {
            kernel: np.append(np.log([row.length_x1, row.length_x2, row.noise]), row.power)
            for kernel, row in fits.iterrows()
        }
        expected = plain_labels.label(*plain_labels.history(ds, *place), thetas, convention, uncertainty, 12)
        ours = ds.sel(user=place[0], function=place[1], iteration=place[2])
        assert [ours.front_distance, ours.chance, ours.dominated] == pytest.approx(
            expected, rel=1e-4, abs=1e-9
        )


@settings(max_examples=8)
@given(*[st.sampled_from([1e-6, 0.37, 800, 1e7])] * 3, st.floats(-100, 100))
def test_default_labels_ignore_units(clicks, across, up, gain, shift):
    stretch = xr.DataArray([across, up], dims="axis")
    moved = clicks.assign({name: (clicks[name] + shift) * stretch for name in ("location", "lower", "upper")})
    moved["score"] = (clicks.score - 3 * shift) * gain
    before, after = dst.label_pareto(clicks), dst.label_pareto(moved)
    xr.testing.assert_equal(before.pareto, after.pareto)
    xr.testing.assert_allclose(before[LABELS], after[LABELS], rtol=0, atol=1e-6)


def test_row_order_workers_and_other_players_change_nothing(clicks):
    rows = dst.to_frame(clicks).sample(frac=1, random_state=0)
    shuffled = dst.read_decisions(rows, location=["x1", "x2"], bounds="benchmark")
    expected = dst.label_pareto(clicks, workers=1)[LABELS]
    xr.testing.assert_equal(dst.label_pareto(shuffled, workers=3)[LABELS], expected)
    one = {"user": "sim02", "function": "branin"}
    xr.testing.assert_equal(dst.label_pareto(clicks.sel(one))[LABELS], expected.sel(one))
    xr.testing.assert_equal(
        dst.label_pareto(clicks.transpose(*reversed(list(clicks.dims))))[LABELS], expected
    )


@given(st.integers(0, 1000), st.integers(4, 11))
def test_later_clicks_and_the_decisions_own_score_never_matter(games, seed, cut):
    (x, scores), (other_x, other_scores) = uniform_game(seed), uniform_game(seed + 1, 30)
    changed = np.vstack([x[:cut], other_x[cut:]]), np.append(scores[: cut - 1], 9 * other_scores[cut - 1 :])
    ds = dst.add_history(dst.label_pareto(games((x, scores), changed), candidates=8))
    earlier = ds.drop_vars(["score", "lower", "upper", "habit"]).isel(iteration=slice(cut))
    xr.testing.assert_equal(earlier.isel(user=0, drop=True), earlier.isel(user=1, drop=True))


def test_minimising_negates_the_scores(games):
    x, scores = uniform_game(0)
    lowest, highest = games((x, -scores), maximize=False), games((x, scores))
    xr.testing.assert_equal(*(dst.label_pareto(ds)[LABELS].drop_vars("maximize") for ds in (lowest, highest)))


def test_random_clickers_score_their_chance(games):
    overall = (
        dst.pareto_rates(dst.label_pareto(games(*map(uniform_game, range(400)))), baseline="chance")
        .tidy()
        .iloc[0]
    )
    assert overall.std_error < 0.007
    assert abs(overall.excess) < 3 * overall.std_error


def test_an_upper_confidence_bound_clicker_scores_far_above_chance(games):
    def play(seed):
        rng = np.random.default_rng(seed)
        x = rng.random((3, 2))
        for _ in range(9):
            model = GaussianProcessRegressor(RBF(0.25), alpha=1e-4, optimizer=None, normalize_y=True)
            options = rng.random((1000, 2))
            mean, sd = model.fit(x, np.sin(6 * x).sum(axis=1)).predict(options, return_std=True)
            x = np.vstack([x, options[np.argmax(mean + sd)]])
        return x, np.sin(6 * x).sum(axis=1)

    assert (
        dst.pareto_rates(dst.label_pareto(games(*map(play, range(12)))), baseline="chance").tidy().conf_low[0]
        > 0.4
    )


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize("uncertainty", ["inverse_distance", "sd", "entropy"])
@pytest.mark.parametrize("convention", ["scale_free", "paper"])
def test_degenerate_games_are_ordinary(games, convention, uncertainty, prior):
    line = np.linspace(0, 1, 6)
    ds = games(
        (uniform_game(0, 6)[0], [5] * 6),
        ([[0.5, 0.5]] * 6, [5] * 6),
        ([[0.5, 0.5]] * 6, line),
        (np.column_stack([line, line]), line),
        ([[0, 0], [0, 0], [1, 1], [1, 1], [0, 0], [1, 0]], [1, 1, 2, 2, 1, 3]),
    )
    labels = dst.label_pareto(ds, convention=convention, uncertainty=uncertainty, prior=prior, warmup=1)
    assert np.isfinite(labels[LABELS].isel(iteration=slice(1, None)).to_dataarray()).all()


def test_padding_and_short_games_get_no_label(games):
    ds = dst.label_pareto(games(uniform_game(0, 20), uniform_game(1, 7), uniform_game(2, 2)))
    assert ds.pareto.count("iteration").to_numpy().ravel().tolist() == [17, 4, 0]
    assert dst.pareto_rates(ds).tidy().loc[0, ["n_users", "n_decisions"]].tolist() == [2, 21]


def test_a_missing_score_stops_the_labels_and_says_so(games):
    whole = games(uniform_game(0))
    with pytest.warns(dst.DecisionStatsWarning, match="6 decisions got no label.*'u0'.*iteration 7"):
        ds = dst.label_pareto(whole.assign(score=whole.score.where(whole.iteration != 6)))
    xr.testing.assert_equal(
        ds.front_distance, dst.label_pareto(whole).front_distance.where(whole.iteration <= 6)
    )


@pytest.mark.parametrize(("n", "axes"), [(10, 1), (12, 10), (70, 2)])
def test_other_shapes_of_task(games, n, axes):
    ds = dst.label_pareto(games(uniform_game(0, n, axes)))
    assert ds.pareto.count() == n - 3
    assert ds.chance.min() > 0


def test_listed_candidates_are_in_the_tasks_units(games):
    tiles = np.random.default_rng(0).integers(0, 8, (15, 2))
    board = games((tiles, np.sin(tiles).sum(axis=1)), bounds=[(-0.5, 7.5)] * 2)
    listed = dst.label_pareto(board, candidates=list(np.ndindex(8, 8)))
    xr.testing.assert_equal(listed[LABELS], dst.label_pareto(board, candidates=8)[LABELS])
    assert dst.explain_decision(listed, "u0", "1", 9).chance == listed.chance.sel(iteration=9)


def test_noisy_grid_choices_are_labelled_without_warnings(real_data, recwarn):
    ds = dst.read_decisions(
        real_data / "cognitivemaps" / "cognitivemaps_long.csv",
        user="id",
        function=["context", "round"],
        iteration="trial",
        location=["x", "y"],
        score="z",
        bounds=[(-0.5, 7.5)] * 2,
    )
    labels = dst.label_pareto(ds, candidates=8)
    assert np.isfinite(labels.front_distance).sum() == 51_600 * 17 // 20
    assert not recwarn.list


def test_settings_are_recorded_and_relabelling_replaces_everything(clicks):
    before = clicks.copy(deep=True)
    again = dst.label_pareto(dst.label_pareto(clicks), kernels="matern32", threshold=0.01, prior=False)
    xr.testing.assert_identical(
        again, dst.label_pareto(clicks, kernels=["matern32"], threshold=0.01, prior=False)
    )
    assert (again.pareto_kernels, again.pareto_threshold, again.pareto_prior) == ("matern32", 0.01, 0)
    xr.testing.assert_identical(clicks, before)


def test_relabelling_a_table_of_labels_puts_the_new_ones_under_the_usual_names(clicks):
    table = dst.to_frame(dst.label_pareto(clicks, convention="paper"), settings=True)
    with pytest.warns(dst.DecisionStatsWarning, match="'pareto' is kept as 'pareto_original'"):
        again = dst.to_frame(dst.label_pareto(dst.read_decisions(table)))
    fresh = dst.to_frame(dst.label_pareto(clicks))
    pd.testing.assert_frame_equal(again[list(fresh)], fresh)


def test_a_studys_own_distance_column_survives(clicks):
    rows = dst.to_frame(clicks).assign(distance=lambda rows: rows.index * 1.5)
    ds = dst.label_pareto(dst.read_decisions(rows, location=["x1", "x2"], bounds="benchmark"))
    assert dst.to_frame(ds)["distance"].tolist() == rows["distance"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"convention": "papers"}, "'scale_free', 'paper'"),
        ({"kernels": ["rbf"]}, "'squared_exponential'"),
        ({"kernels": []}, "at least one"),
        ({"uncertainty": "variance"}, "'sd'"),
        ({"threshold": float("nan")}, "0 or more"),
        ({"warmup": 0}, "at least 1"),
        ({"workers": 0}, "at least 1"),
        ({"candidates": 2.5}, "whole number"),
        ({"candidates": 10**6}, "limit of 100,000"),
        ({"candidates": [[1, 2, 3]] * 2}, "rows of 2"),
        ({"candidates": [[0, 0], [1, 1]]}, r"\[0.0, 0.0\] lies outside"),
    ],
)
def test_bad_settings_name_the_remedy(clicks, options, message):
    with pytest.raises(dst.DataError, match=message):
        dst.label_pareto(clicks, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ds: ds.drop_vars("location"), "location="),
        (lambda ds: ds.isel(iteration=slice(2, None)), "first decision"),
        (lambda ds: ds.assign(location=ds.location * 50), "outside.*'sim01'"),
        (lambda ds: ds.assign(upper=ds.lower), "outside"),
        (lambda ds: ds.assign(score=ds.score.where(ds.iteration != 5, np.inf)), "infinite.*iteration 5"),
        (lambda ds: ds.reindex(iteration=np.arange(1, 502)), "at most 500"),
        (lambda ds: ds.reindex(axis=np.arange(51)), "at most 50"),
        (lambda ds: ds.drop_vars("maximize"), "higher scores"),
        (lambda ds: ds.assign_coords(maximize=("user", [1, 0, 1])), "some users"),
        (lambda ds: ds.isel(user=[0, 0]), "'sim01' occurs twice"),
        (dst.to_frame, "read_decisions"),
    ],
)
def test_bad_datasets_name_the_remedy(clicks, change, message):
    with pytest.raises(dst.DataError, match=message):
        dst.label_pareto(change(clicks))


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_hours_of_work(games, tmp_path):
    dst.save(games(*(uniform_game(seed, 500) for seed in range(20))), tmp_path / "long.nc")
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"import decisionstats as dst; ds = dst.load({str(tmp_path / 'long.nc')!r})\n"
        "dst.label_pareto(ds.isel(iteration=slice(4))); print(flush=True); dst.label_pareto(ds)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        try:
            run.stdout.readline()
            time.sleep(0.5)
            run.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in run.communicate(timeout=20)[1]
        finally:
            run.kill()
