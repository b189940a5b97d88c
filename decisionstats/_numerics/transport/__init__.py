"""Wasserstein distances, barycentres and clusters on a line."""
