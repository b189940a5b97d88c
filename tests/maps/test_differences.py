from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import decisionstats as dst
from tests.maps.plain import P1, P2, study

X = np.arange(0.5, 4000) / 4000


def distance(first, second):
    densities = (dst.decision_map(study(*group)).density(X) for group in (first, second))
    return stats.wasserstein_distance(X, X, *densities)


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    return list(np.round(rng.uniform(0.35, 0.65, (count, 1)) + rng.uniform(-0.2, 0.2, (count, 6)), 2))


def assert_matches_enumeration(found, splits):
    row, distances = found.tidy().iloc[0], np.array([distance(*split) for split in splits])
    raw = np.array([stats.wasserstein_distance(np.concatenate(a), np.concatenate(b)) for a, b in splits])
    assert row["raw_estimate"] == pytest.approx(raw[0])
    assert row["raw_p_value"] == pytest.approx(np.mean(raw >= raw[0] - 1e-9), abs=0.05)
    assert row["estimate"] == pytest.approx(distances[0], abs=1e-5)
    assert row["null_mean"] == pytest.approx(distances.mean(), rel=0.06)
    assert row["p_value"] == pytest.approx(np.mean(distances >= distances[0] - 1e-9), abs=0.05)


def test_between_people_against_every_split():
    six = people(6)
    splits = [
        ([six[i] for i in a], [six[i] for i in range(6) if i not in a]) for a in combinations(range(6), 2)
    ]
    found = dst.compare_maps(study(*six, arm=list("aabbbb")), by="arm", rng=0)
    assert_matches_enumeration(found, splits)
    assert [one.n_people for one in found.maps.values()] == [2, 4]


def test_within_people_against_every_swap():
    six = people(6, seed=1)
    splits = [
        ([six[i + 3 * s] for i, s in enumerate(swaps)], [six[i + 3 - 3 * s] for i, s in enumerate(swaps)])
        for swaps in product((0, 1), repeat=3)
    ]
    found = dst.compare_maps(study(*six, arm=list("aaabbb"), user=list("xyzxyz")), by="arm", rng=0)
    assert_matches_enumeration(found, splits)
    assert "swapped within: 3 people" in found.summary()


def test_clusters_move_whole():
    rows = study(*[[0.2], [0.21], [0.22], [0.8], [0.81], [0.82]], arm=list("aaabbb"), team=[1, 1, 1, 2, 2, 2])
    assert dst.compare_maps(rows, by="arm", cluster="team", permutations=99, rng=0).tidy()["p_value"][0] == 1
    assert dst.compare_maps(rows, by="arm", permutations=99, rng=0).tidy()["p_value"][0] < 0.2


def test_level_and_power():
    def p_value(seed, shift):
        rows = study(*people(12, seed), arm=[0, 1] * 6)
        rows["ratio"] += shift * (rows["arm"] - 0.5)
        return dst.compare_maps(rows, by="arm", permutations=19, rng=seed, workers=1).tidy()["p_value"][0]

    null = np.array([p_value(seed, 0) for seed in range(100)])
    assert stats.binomtest(int((null <= 0.05).sum()), 100, 0.05).pvalue > 0.01
    assert null.mean() == pytest.approx(0.525, abs=0.09)
    assert sum(p_value(seed, 0.3) <= 0.05 for seed in range(10)) >= 8


def test_workers_and_row_order_change_nothing():
    rows = study(*people(9), arm=list("abc") * 3)
    first = dst.compare_maps(rows, by="arm", permutations=39, rng=1, workers=2)
    second = dst.compare_maps(rows[::-1], by=["arm"], permutations=39, rng=1, workers=1)
    pd.testing.assert_frame_equal(first.tidy(), second.tidy(), check_exact=True)
    assert "cannot fall below 0.075" in first.summary()


def test_public_goods_treatments(public_goods):
    found = dst.compare_maps(public_goods, "share", by="Treatment", permutations=49, rng=0)
    table = found.tidy().set_index(["group1", "group2"])
    assert len(table) == 10
    assert sum(one.n_people for one in found.maps.values()) == 760
    densities = (found.maps[name].density(X) for name in ("40Prob", "Control"))
    row = table.loc["40Prob", "Control"]
    assert row["estimate"] == pytest.approx(stats.wasserstein_distance(X, X, *densities), abs=1e-4)
    shares = (
        public_goods.query("Treatment == @name", local_dict={"name": name})["share"] for name in row.name
    )
    assert row["raw_estimate"] == pytest.approx(stats.wasserstein_distance(*shares))
    for test in ("p", "raw_p"):
        holm = multipletests(table[f"{test}_value"], method="holm")[1]
        assert table[f"{test}_adjusted"].to_numpy() == pytest.approx(holm)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (study(P1, P2, arm=["a", "a"]), {}, "makes 1 group;"),
        (study(*people(21), arm=range(21)), {}, "makes 21 groups"),
        (study(P1, P2, arm=["a", None]), {}, "user 'p01', arm is missing"),
        (study(P1, P2), {}, "needs 'arm'"),
        (study(P1, P2, arm=[1, 2], user=["x", "x"], team=[1, 2]), {"cluster": "team"}, "second cluster"),
        (study(P1, P2, arm=[1, 2]), {"cluster": []}, "cluster must be a column name"),
        (study(P1, P2, arm=[1, 2]), {"permutations": 0}, "permutations"),
    ],
)
def test_bad_input(rows, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.compare_maps(rows, by="arm", **settings)
