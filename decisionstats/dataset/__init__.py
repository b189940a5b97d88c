"""The decision dataset: its layout, reading, storage, history and movement variables, and examples."""

from decisionstats.dataset.functions import Benchmark

__all__ = ["Benchmark"]
