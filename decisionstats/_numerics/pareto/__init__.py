"""The Pareto label: objectives, the front, and the score-blind twin."""
