"""The Pareto label: candidates, objectives and the front."""
