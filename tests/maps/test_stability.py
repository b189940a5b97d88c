from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from decisionstats.maps.sample_size import crossing
from tests.maps.plain import P1, P2, study


@pytest.fixture(scope="module")
def stability(ratios):
    return dst.map_stability(ratios, rng=0)


def from_scratch(rows, people):
    phi = dst.decision_map(rows[rows["user"].isin(people)]).tidy()["phi"].to_numpy()
    return phi / phi.max()


def assert_draws_equal_maps_from_scratch(rows, stability, draws):
    full = from_scratch(rows, rows["user"])
    for draw in draws.itertuples():
        group, others = stability.members(draw.size, draw.repeat)
        assert len(set(group)) == draw.size
        assert not set(group) & set(others)
        own = from_scratch(rows, group)
        assert draw.alpha == pytest.approx(((own - full) ** 2).sum() / full.sum(), rel=1e-9)
        if 2 * draw.size <= stability.n_people:
            other = from_scratch(rows, others)
            assert draw.alpha_disjoint == pytest.approx(((own - other) ** 2).sum() / other.sum(), rel=1e-9)
        else:
            assert np.isnan(draw.alpha_disjoint)


def test_draws_equal_maps_built_from_scratch(ratios, stability):
    assert stability.tidy()["size"].tolist() == list(range(4, 53, 4))
    counts = stability.draws.groupby("size").size()
    assert counts[4] == counts[52] == 30 < counts[12]
    assert_draws_equal_maps_from_scratch(dst.to_frame(ratios), stability, stability.draws[::61])


def test_so_do_many_draws_of_many_people_with_continuous_ratios():
    rows = study(*np.random.default_rng(0).beta(2, 2, (300, 16)))
    stability = dst.map_stability(rows, sizes=[1, 2], repeats=260, rng=0)
    assert_draws_equal_maps_from_scratch(rows, stability, stability.draws[9::51])
    sizes = dst.map_stability(rows, repeats=1, rng=0).tidy()["size"].tolist()
    assert (len(sizes), sizes[0], sizes[-2]) == (13, 4, 150)


def test_workers_and_row_order_change_nothing(ratios, stability):
    again = dst.map_stability(dst.to_frame(ratios)[::-1], rng=0, workers=1)
    pd.testing.assert_frame_equal(again.draws, stability.draws, check_exact=True)


def test_an_executor_changes_nothing(ratios, stability):
    with ThreadPoolExecutor(2) as executor:
        again = dst.map_stability(ratios, rng=0, executor=executor)
    pd.testing.assert_frame_equal(again.draws, stability.draws, check_exact=True)


def test_the_crossing_of_a_power_law_is_exact():
    sizes = np.array([4, 35, 60, 102])
    assert crossing(pd.Series(2.5 / sizes, sizes), 0.05) == pytest.approx(50)
    assert crossing(pd.Series([0.2, 0.01, 0.05, 0.01], sizes), 0.05) == 60
    assert crossing(pd.Series(2.5 / sizes, sizes), 1) == 4
    assert crossing(pd.Series(2.5 / sizes, sizes), 0.001) == np.inf


def test_the_seed_hardly_moves_the_answer(ratios):
    results = [dst.map_stability(ratios, sizes=[4, 8, 16, 27], rng=seed, workers=1) for seed in range(5)]
    answers = [one.enough_people() for one in results]
    assert max(answers) - min(answers) <= 2
    low, high = results[0].enough_interval(level=0.5)
    assert results[0].enough_interval()[0] < low < answers[0] < high


def test_one_draw_gives_no_limits(ratios):
    assert dst.map_stability(ratios, sizes=[4, 24], repeats=1, rng=0).enough_interval() == (4, None)


def test_given_decisions_stay_out_of_maps(ratios):
    shown = ratios.assign_coords(given=("user", np.ones(ratios.sizes["user"], int)))
    rows = dst.to_frame(ratios).query("iteration > 1")
    pd.testing.assert_frame_equal(dst.decision_map(shown).tidy(), dst.decision_map(rows).tidy())


def test_enough_people_is_where_alpha_stays_under(stability):
    table = stability.tidy().set_index("size")
    for against, column in (("full", "alpha"), ("disjoint", "alpha_disjoint")):
        means = table[column].dropna()
        for tolerance in means * 1.01:
            drawn = min((size for size in means.index if (means.loc[size:] < tolerance).all()), default=None)
            found = stability.enough_people(tolerance, against=against)
            assert found is None if drawn is None else drawn - 4 < found <= drawn
    assert stability.enough_people(1e-9) is None
    assert f"disjoint groups: from {stability.enough_people()} people" in stability.summary()


def test_one_person():
    stability = dst.map_stability(study(P1), rng=0)
    assert stability.tidy()["alpha"].tolist() == [0]
    assert "too few people" in stability.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sizes": [1, 3]}, "sub-group of 3 is larger than the study, which has 2 people"),
        ({"sizes": 0}, "at least 1, not 0"),
        ({"sizes": [1.5]}, "not 1.5"),
        ({"sizes": []}, "empty"),
        ({"repeats": 0}, "repeats"),
        ({"tolerance": np.nan}, "tolerance"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.map_stability(study(P1, P2), **settings)
