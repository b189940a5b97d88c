import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize, special

import decisionstats as dst
from benchmarks import baseline_calibration, blind_players
from decisionstats._numerics.pareto import twin
from decisionstats.pareto.labels import pareto_candidates
from tests.pareto import plain_labels


def plain_features(x, points, h):
    """The manual's features of each point, after the clicks x."""
    gaps = np.linalg.norm(points[:, None] - x, axis=-1)
    step, nearest, t, cells = gaps[:, -1], gaps.min(axis=1), np.log(len(x) / 10), gaps.argmin(axis=0)
    last, places = x[-1] - x[-2], np.arange(len(points))
    lengths = step * np.linalg.norm(last)
    turn = np.divide((points - x[-1]) @ last, lengths, out=np.zeros(len(points)), where=lengths > 1e-12)
    timed = [np.log(step + h), step, np.log(nearest + h)]
    walls = (np.minimum(points, 1 - points) < h).sum(axis=1)
    others = [
        nearest,
        plain_labels.inverse_distance(x, points),
        ((points - 0.5) ** 2).sum(axis=1),
        walls,
        turn,
    ]
    return np.column_stack(
        [*timed, *others, places == cells[-1], np.isin(places, cells), *np.multiply(t, timed)]
    )


def board_walk(seed, clicks=40, size=8, longest=1):
    rng, tiles = np.random.default_rng(seed), [np.array([3, 4])]
    while len(tiles) < clicks:
        tiles.append((tiles[-1] + rng.integers(-longest, longest + 1, 2)).clip(0, size - 1))
    return np.array(tiles), np.sin(tiles).sum(axis=1) + rng.normal(0, 0.1, clicks)


@pytest.mark.parametrize("reach", [None, 1.5])
def test_habit_is_the_plain_conditional_logit(games, reach):
    tiles, scores = board_walk(0)
    ds = dst.label_pareto(games((tiles, scores), bounds=[(0, 7)] * 2, tiles=8, reach=reach))
    grid = np.array(list(np.ndindex(8, 8)))
    x, points, steps = (tiles + 0.5) / 8, (grid + 0.5) / 8, np.arange(3, len(tiles))
    features = np.array([plain_features(x[:n], points, 1 / 8) for n in steps])
    is_far = np.linalg.norm(grid - tiles[steps - 1, None], axis=-1) > (reach or np.inf)

    def log_p(weights):
        return special.log_softmax(np.where(is_far, -1e9, features @ weights), axis=1)

    peak = optimize.minimize(
        lambda w: w @ w / 200 - log_p(w)[steps - 3, tiles[steps] @ [8, 1]].sum(), np.zeros(13), tol=1e-7
    )
    is_pareto = pareto_candidates(ds)[0, 0][steps]
    assert not (is_pareto & is_far).any()
    np.testing.assert_allclose(ds.habit[0, 0, 3:], (np.exp(log_p(peak.x)) * is_pareto).sum(axis=1), atol=2e-3)
    np.testing.assert_allclose(ds.chance[0, 0, 3:], is_pareto.sum(axis=1) / (~is_far).sum(axis=1))
    xr.testing.assert_equal(ds.pareto_cell, ds.pareto)


def test_real_habit_matches_the_reference(reference):
    ds = dst.label_pareto(dst.load_dataset("candelieri_clicks"))
    both = pd.read_csv(reference / "habit.csv").merge(dst.to_frame(ds), on=["user", "function", "iteration"])
    assert len(both) == 680
    assert (both["habit_x"] - both["habit_y"]).abs().mean() < 0.004
    assert (both["pareto_cell_x"] == both["pareto_cell_y"]).mean() > 0.99
    assert dst.pareto_rates(ds).tidy()["excess"][0] == pytest.approx(0.119, abs=0.003)


def test_cognitivemaps_needs_only_its_bounds(real_data):
    rows = pd.read_csv(real_data / "cognitivemaps" / "cognitivemaps_long.csv")
    rows = rows.query("context == 'Spatial' and round < 10")
    columns = {"user": "id", "function": "round", "iteration": "trial", "location": ["x", "y"], "score": "z"}
    rates = dst.pareto_rates(dst.label_pareto(dst.read_decisions(rows, bounds=[(0, 7)] * 2, **columns)))
    assert rates.tidy()["excess"][0] == pytest.approx(0.169, abs=0.003)
    assert "board (8 × 8)" in rates.summary()


@pytest.mark.parametrize("kind", ["creep", "farthest"])
def test_score_blind_players_differ_from_chance_and_not_from_their_twins(kind):
    ds = baseline_calibration.blind(blind_players.PLAYERS[kind], np.random.default_rng(0), users=14)
    ds = dst.label_pareto(ds)
    assert abs(dst.pareto_rates(ds, baseline="chance").tidy()["statistic"][0]) > 5
    assert abs(dst.pareto_rates(ds).tidy()["statistic"][0]) < 3


def test_the_twin_follows_a_routine(monkeypatch):
    sweeps = baseline_calibration.blind(blind_players.raster, np.random.default_rng(0), users=14)

    def largest_t():
        return dst.pareto_rates(dst.label_pareto(sweeps), "iteration").tidy()["statistic"].abs().max()

    assert largest_t() < 4
    monkeypatch.setattr(twin, "ROUTINE_GAIN", np.inf)
    assert largest_t() > 6


def test_a_twin_fitted_to_some_decisions_is_close_and_serves_all(clicks, monkeypatch):
    whole = dst.label_pareto(clicks).habit
    monkeypatch.setattr(twin, "MOST_CELLS", 0)
    monkeypatch.setattr(twin, "LEAST_FITTED", 40)
    thinned = dst.label_pareto(clicks).habit
    xr.testing.assert_equal(thinned.notnull(), whole.notnull())
    assert 0 < abs(thinned - whole).mean() < 0.1


def test_a_boards_bounds_may_be_its_centres_or_its_edges(games):
    centres, edges = (games(board_walk(1, longest=4), bounds=[box] * 2) for box in [(0, 7), (-0.5, 7.5)])
    labels = ["front_distance", "habit", "chance"]
    expected = dst.label_pareto(centres)
    xr.testing.assert_equal(dst.label_pareto(edges)[labels], expected[labels])
    xr.testing.assert_equal(dst.label_pareto(edges, candidates=8)[labels], expected[labels])
    assert len(dst.explain_decision(expected, "u0", "1", 9).points) == 64 + 1
    assert len(dst.explain_decision(expected, "u0", "1", 9, candidates=30).points) == 900 + 1
    with pytest.raises(dst.DataError, match="between the board's tiles"):
        dst.label_pareto(edges.assign(location=edges.location + 0.4))


def test_a_reach_on_a_field_keeps_the_candidates_and_blind_walkers_at_both_baselines(games):
    def play(seed):
        rng, x = np.random.default_rng(seed), [np.array([0.02, 0.5])]
        while len(x) < 20:
            offer = x[-1] + rng.uniform(-0.2, 0.2, 2)
            if np.linalg.norm(offer - x[-1]) < 0.2 and ((offer > 0) & (offer < 1)).all():
                x.append(offer)
        return x, np.sin(6 * np.array(x)).sum(axis=1)

    ds = dst.label_pareto(games(*map(play, range(60)), reach=0.2))
    assert len(dst.explain_decision(ds, "u0", "1", 4).points) == 900 + 1
    for baseline in ("chance", "habit"):
        assert abs(dst.pareto_rates(ds, baseline=baseline).tidy()["statistic"][0]) < 3


@pytest.mark.parametrize(("given", "unlabelled"), [(1, 3), (5, 5)])
def test_given_rows_count_in_the_warm_up_and_get_no_label(games, given, unlabelled):
    ds = dst.label_pareto(games(board_walk(0, 12), bounds=[(0, 7)] * 2, tiles=8, given=given))
    assert ds.habit.notnull().to_numpy().ravel().tolist() == [False] * unlabelled + [True] * (12 - unlabelled)


def test_labels_without_habit_are_never_compared_with_chance_in_silence(labelled):
    old = labelled.drop_vars(["habit", "pareto_cell"])
    for analysis in (dst.pareto_rates, lambda ds: dst.pareto_model("~ iteration", ds)):
        with pytest.raises(dst.DataError, match="label_pareto again"):
            analysis(old)
    assert dst.pareto_rates(old, baseline="chance").baseline == "chance"


def test_one_decision_a_player_holds_its_error_rate():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(list(np.ndindex(1500, 14)), columns=["study", "user"])
    habit = rng.beta(2, 20, len(rows))
    labels = (rng.random(len(rows)) < habit) * 1.0
    table = dst.pareto_rates(rows.assign(pareto=labels, pareto_cell=labels, habit=habit), "study").tidy()
    assert (table["p_value"] < 0.05).mean() < 0.06
    assert ((table["rate_low"] < 2 / 22) & (table["rate_high"] > 2 / 22)).mean() > 0.94
