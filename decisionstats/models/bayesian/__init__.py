"""Bayesian mixed models."""
