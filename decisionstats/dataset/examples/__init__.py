"""Example studies, simulated and real."""
