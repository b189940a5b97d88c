"""Regression without group terms, and the tests that all regressions share."""
