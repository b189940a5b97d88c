import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from tests.maps.plain import P1, P2, pairwise_sum, study


def test_scores_and_ranks_equal_the_exact_sums(crowd):
    strategies, decisions = crowd.strategies().set_index("strategy"), crowd.commonness(by="decision")
    heights = pd.Series(pairwise_sum(strategies, decisions["ratio"].to_numpy()))
    scores = heights.groupby(decisions["strategy"]).sum()[strategies.index].to_numpy()
    np.testing.assert_allclose(strategies["score"], scores, rtol=1e-12)
    assert strategies["rank"].tolist() == [1 + (scores > one * (1 + 1e-9)).sum() for one in scores]
    assert decisions["rank"].tolist() == strategies["rank"][decisions["strategy"]].tolist()
    assert list(decisions.columns) == ["user", "function", "iteration", "ratio", "strategy", "rank"]


def test_mirror_images_share_a_rank_in_a_large_study():
    values = np.random.default_rng(0).integers(0, 2**30, (400, 1)) / 2**31 + [0, 2**-8]
    ranks = dst.decision_map(study(*values, *(1 - values))).commonness()["rank_sum"].to_numpy()
    assert np.array_equal(ranks[:400], ranks[400:])
    assert np.unique(ranks).size == 400


def test_pooled_first():
    strategies = dst.decision_map(study(P1, P2)).strategies(pooled_first=True)
    assert strategies["pooled"].tolist() == [True] * 4 + [False] * 4
    assert strategies["rank"].tolist() == list(range(1, 9))
    assert strategies.groupby("pooled")["score"].is_monotonic_decreasing.all()


@pytest.mark.parametrize("pooled_first", [False, True])
def test_a_member_scored_as_a_newcomer_keeps_their_ranks(ratios, crowd, pooled_first):
    own = crowd.commonness(pooled_first=pooled_first)
    pd.testing.assert_frame_equal(crowd.commonness(ratios, pooled_first=pooled_first), own)
    one = crowd.commonness(ratios.sel(user="sim07"), pooled_first=pooled_first)
    assert one["rank_sum"].tolist() == [own["rank_sum"][6]]


def test_newcomers_join_a_pooled_strategy_only_within_its_tolerance():
    experts = dst.decision_map(study(P1, P2))
    found = experts.commonness(study([0.52], [0.05], [0.498, 0.502]), by="decision")
    assert found["strategy"].tolist() == [1, pd.NA, pd.NA, pd.NA]
    assert found["rank"].tolist() == [1, 9, 2, 2]
