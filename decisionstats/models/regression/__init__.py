"""Regressions and mixed models by maximum likelihood, and their tests."""
