"""Quinlan's C4.5: splitting, growing and pruning."""
