"""Rank tests of one sample, two groups or several, with the player as the unit of evidence."""

from decisionstats.ranktests.analysis import rank_test
from decisionstats.ranktests.results import OneSampleRankTest, RankTest, SeveralGroupsRankTest

__all__ = ["OneSampleRankTest", "RankTest", "SeveralGroupsRankTest", "rank_test"]
