"""Settings and fixtures for the tests and the docstring examples."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import decisionstats as dst

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def _folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs files that are not part of the project: set {variable}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data."""
    return _folder("DECISIONSTATS_DATA")


@pytest.fixture(scope="session")
def reference(real_data):
    """The folder of values that independent programs computed from the real data."""
    return _folder("DECISIONSTATS_REFERENCE")


@pytest.fixture(scope="session")
def labelled():
    """The bundled simulated study with labels and history."""
    return dst.add_history(dst.label_pareto(dst.load_dataset("search_simulated")))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
