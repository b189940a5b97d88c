"""Describe a study: means over players, and one player's path."""

from decisionstats.summaries.cells import summarize
from decisionstats.summaries.paths import plot_path
from decisionstats.summaries.results import PlayerMeans

__all__ = ["PlayerMeans", "plot_path", "summarize"]
