"""Decision maps: which decisions a group commonly makes (Zhou and Khatibi, 2024)."""

from .comparison import MapComparison, compare_maps
from .maps import DecisionMap, decision_map
from .ratios import guesses_without_ratio, split_ratios
from .stability import MapStability, map_stability

__all__ = [
    "DecisionMap",
    "MapComparison",
    "MapStability",
    "compare_maps",
    "decision_map",
    "guesses_without_ratio",
    "map_stability",
    "split_ratios",
]
