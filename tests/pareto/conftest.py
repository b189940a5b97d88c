import numpy as np
import pandas as pd
import pytest

import decisionstats as dst


@pytest.fixture(scope="session")
def clicks():
    """Twelve simulated games."""
    return dst.load_dataset("search_simulated").isel(user=slice(3), function=[0, 2, 3, 8])


@pytest.fixture(scope="session")
def games():
    """Builds a study in the unit box from one (locations, scores) pair a player."""

    def build(*played, **options):
        frames = [
            pd.DataFrame(np.asarray(x, float)).add_prefix("x").assign(score=scores, user=f"u{user}")
            for user, (x, scores) in enumerate(played)
        ]
        axes = list(frames[0])[:-2]
        options = {"bounds": [(0, 1)] * len(axes), **options}
        return dst.read_decisions(pd.concat(frames), iteration=None, location=axes, **options)

    return build
