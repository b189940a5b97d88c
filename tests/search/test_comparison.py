import numpy as np
import pytest
from scipy.stats import sem, t, ttest_rel
from statsmodels.stats.multitest import multipletests

import decisionstats as dst


@pytest.fixture(scope="module")
def ds():
    agents = {"random": dst.RandomSearch(), "bo": dst.BayesOpt(), "$coin_": dst.CoinFlip(0.5)}
    return dst.simulate_search(["branin", "levy"], agents, runs=12, rng=0)


def best_so_far(ds, agent, function):
    return np.maximum.accumulate(ds["score"].sel(function=function)[ds["agent"] == agent].to_numpy(), axis=1)


def test_equals_scipy_and_statsmodels(ds):
    tests = dst.compare_agents(ds, level=0.9, interval="t").tidy()
    assert len(tests) == 2 * 3 * 2
    for row in tests.itertuples():
        curves = (best_so_far(ds, agent, row.function) for agent in (row.agent, row.versus))
        peer = ttest_rel(*(curve[:, -1] if row.metric == "final" else curve.mean(axis=1) for curve in curves))
        ours = (row.statistic, row.p_value, row.conf_low, row.conf_high)
        assert ours == pytest.approx((peer.statistic, peer.pvalue, *peer.confidence_interval(0.9)))
    rejected, adjusted, *_ = multipletests(tests["p_value"], 0.1, "holm")
    np.testing.assert_allclose(tests["p_adjusted"], adjusted)
    assert tests["better"].notna().tolist() == rejected.tolist()
    assert tests["better"][0] == "bo"


def test_curves(ds):
    curve = dst.compare_agents(ds, interval="t").curves().query("function == 'levy' and agent == 'bo'")
    best = best_so_far(ds, "bo", "levy")
    np.testing.assert_allclose(curve["estimate"], best.mean(axis=0))
    np.testing.assert_allclose(curve["conf_high"], t.interval(0.95, 11, best.mean(axis=0), sem(best))[1])


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_scale_of_scores_changes_no_test(ds, factor):
    plain, scaled = (dst.compare_agents(ds.assign(score=ds["score"] * one)).tidy() for one in (1, factor))
    np.testing.assert_allclose(scaled["p_value"], plain["p_value"])
    np.testing.assert_allclose(scaled["conf_high"] / factor, plain["conf_high"])


def test_intervals_cover_a_skewed_difference():
    ds = dst.simulate_search("levy", {"a": dst.RandomSearch(), "b": dst.RandomSearch()}, budget=4, rng=0)
    studies = ds[["score", "agent", "run"]].isel(function=[0] * 400).assign_coords(function=range(400))
    lead = np.random.default_rng(0).lognormal(0, 1.3, (60, 400, 1))
    score = (studies.score * 0 + lead).where(studies["agent"] == "b", 0)
    covered = {
        interval: dst.compare_agents(studies.assign(score=score), interval=interval)
        .tidy()
        .eval(f"conf_low < {np.exp(1.3**2 / 2)} < conf_high")
        .mean()
        for interval in ("skew", "t")
    }
    assert covered["t"] < 0.88 < 0.9 < covered["skew"]


def test_runs_are_paired_by_number_not_position(ds):
    shuffled = ds.drop_sel(user="bo 5").isel(user=np.random.default_rng(0).permutation(35))
    tests = dst.compare_agents(shuffled, versus="bo").tidy()
    expected = dst.compare_agents(ds.where(ds["run"] != 5), versus="bo").tidy()
    assert tests.equals(expected)
    assert set(tests["n"]) == {11}


def test_minimising_mirrors_maximising(ds):
    higher = dst.compare_agents(ds)
    lower = dst.compare_agents(ds.assign(score=-ds["score"]).assign_coords(maximize=0))
    np.testing.assert_allclose(lower.tidy()["estimate"], -higher.tidy()["estimate"])
    assert lower.scoreboard().equals(higher.scoreboard())


@pytest.mark.parametrize(("lead", "p_value"), [(0, 1), (1, 0.25)])
def test_equal_differences_get_the_sign_test(lead, p_value):
    ds = dst.simulate_search("levy", {"a": dst.RandomSearch(), "b": dst.RandomSearch()}, runs=3, rng=0)
    comparison = dst.compare_agents(ds.assign(score=ds["score"] + lead * (ds["agent"] == "b").drop_attrs()))
    assert comparison.tidy()["p_value"].tolist() == [p_value] * 2
    assert comparison.scoreboard()["undecided"].tolist() == [1, 1]


def test_plots_and_summary(ds):
    comparison = dst.compare_agents(ds)
    assert "Holm adjustment over 12 tests" in comparison.summary()
    figure = comparison.plot(band="sd")
    figure.canvas.draw()
    assert [ax.get_title() for ax in figure.axes] == ["branin", "levy"]
    line = dst.compare_agents(ds.sel(function="levy")).plot().lines[1]
    np.testing.assert_allclose(line.get_ydata(), best_so_far(ds, "bo", "levy").mean(axis=0)[2:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ds: ds.drop_vars("agent"), "'agent'"),
        (lambda ds: ds.sel(user=ds["agent"] == "bo"), "at least two agents"),
        (lambda ds: ds.sel(user=ds["run"] == 1), "share 1 run"),
        (lambda ds: ds.assign(run=ds["run"] // 2), "Several users are run 1"),
        (lambda ds: ds.isel(iteration=slice(5, None)), "from its first decision"),
        (lambda ds: ds.where((ds["run"] != 2) | (ds["iteration"] < 9)), "Run 2 of agent 'random'"),
    ],
)
def test_bad_input_is_named(ds, change, message):
    with pytest.raises(dst.DataError, match=message):
        dst.compare_agents(change(ds))
