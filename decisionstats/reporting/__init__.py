"""A whole study on one self-contained page."""

from decisionstats.reporting.page import report

__all__ = ["report"]
