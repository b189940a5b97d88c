"""Decision maps: which decisions a group commonly makes (Zhou and Khatibi, 2024)."""

from decisionstats.maps.differences import MapComparison, compare_maps
from decisionstats.maps.maps import DecisionMap, decision_map
from decisionstats.maps.ratios import guesses_without_ratio, split_ratios
from decisionstats.maps.stability import MapStability, map_stability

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
