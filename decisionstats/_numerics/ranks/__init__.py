"""Rank statistics and their null distributions."""
