"""Rank tests between two groups of decisions, with the player as the unit of evidence."""

from decisionstats.ranktests.analysis import rank_test

__all__ = ["rank_test"]
