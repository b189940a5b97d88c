"""Compile a first report's later parts in other processes, while its own process compiles the labelling.

numba compiles on one thread of a process. The helpers analyse simulated clicks, and all that they leave is
machine code in the disk cache. If one fails or lags, the report compiles what it needs itself.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import xarray as xr
from joblib import cpu_count
from numba.core import event

import decisionstats as dst


def _simulated() -> xr.Dataset:
    """A tiny study with random labels, since real ones would compile the labelling here too."""
    ds = dst.load_dataset("search_simulated").isel(user=slice(4), function=slice(3), iteration=slice(8))
    labels = np.random.default_rng(0).random(ds["score"].shape) < 0.5
    return dst.add_history(ds).assign(pareto=ds["score"].copy(data=labels.astype(float)))


def _twin() -> None:
    from decisionstats._numerics.candidates import field_candidates
    from decisionstats._numerics.pareto.twin import Path, twin_choices

    clicks = np.random.default_rng(0).random((8, 2))
    list(twin_choices([Path(clicks, field_candidates(2), 3)] * 2))


def _choices() -> None:
    from decisionstats.reporting.analyses.choices import choice_tiers
    from decisionstats.reporting.parts import Part
    from decisionstats.reporting.study import Study

    choice_tiers.fill(Study(_simulated(), "search", [], 0, 1), Part("", ""))


def _tree_and_clusters() -> None:
    ds = _simulated()
    dst.cross_validate(dst.tree("pareto ~ acr_scaled + iteration", ds), folds=2, rng=0)
    dst.wasserstein_clusters(dst.histograms(ds, "pareto"), resamples=1, rng=0, workers=1)


# In the order in which a report needs them.
JOBS = {"twin": _twin, "choices": _choices, "tree_and_clusters": _tree_and_clusters}


def rehearse(jobs: list[str]) -> None:
    """What a helper process does."""
    gc.disable()  # it would take a tenth of the time, in a process that lives for seconds
    for name in jobs:
        JOBS[name]()


class _Helpers(event.Listener):
    """Starts the processes when the first function is compiled, which shows that the cache is cold."""

    def __init__(self, count: int) -> None:
        self.waiting = [list(JOBS)[first::count] for first in range(count)]
        self.started: list[subprocess.Popen[bytes]] = []

    def on_start(self, started: event.Event) -> None:
        while self.waiting:
            code = f"from {__name__} import rehearse; rehearse({self.waiting.pop(0)})"
            # -P keeps the files of the working folder from being imported.
            command, nowhere = [sys.executable, "-P", "-c", code], subprocess.DEVNULL
            with suppress(OSError):
                self.started.append(subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere))

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def compiling_ahead(workers: int | None) -> Iterator[None]:
    """If code inside has to be compiled, let each spare worker be a helper until the block ends."""
    # In a frozen application, sys.executable would start the application again.
    has_python = bool(sys.executable) and not getattr(sys, "frozen", False)
    helpers = _Helpers(min(len(JOBS), (workers or cpu_count()) - 1) if has_python else 0)
    try:
        with event.install_listener("numba:compile", helpers):
            yield
    finally:
        for process in helpers.started:
            process.kill()
            process.wait()
