"""Simulated studies of any size."""

import numpy as np
import pandas as pd

import decisionstats as dst


def random_study(players, decisions, axes):
    """Simulated uniform clicks on a bumpy function."""
    x = np.random.default_rng(0).random((players * decisions, axes))
    frame = pd.DataFrame(x).add_prefix("x")
    rows = frame.assign(user=np.arange(len(x)) // decisions, score=np.sin(6 * x).sum(axis=1))
    return dst.read_decisions(rows, iteration=None, location=list(frame), bounds=[(0, 1)] * axes)
