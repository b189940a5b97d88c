import os
import signal

import dask
import pytest
import xarray as xr
from distributed import Client, LocalCluster, as_completed, futures_of

import decisionstats as dst


def refuse_to_compute(*_, **__):
    raise AssertionError("computed too early")


def test_a_chunked_study_is_labelled_lazily_into_zarr(clicks, tmp_path):
    chunked = clicks.assign(clicks[["location", "score"]].reset_coords(drop=True).chunk(user=1))
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = dst.add_history(dst.label_pareto(chunked))
    assert lazy.pareto.chunksizes["user"] == (1, 1, 1)
    lazy.to_zarr(tmp_path / "study.zarr", consolidated=False)
    stored = xr.open_zarr(tmp_path / "study.zarr", consolidated=False)
    expected = dst.add_history(dst.label_pareto(clicks))
    xr.testing.assert_equal(stored.compute(), expected)
    assert dst.pareto_rates(stored).tidy().equals(dst.pareto_rates(expected).tidy())
    xr.testing.assert_equal(dst.label_pareto(stored).pareto.compute(), expected.pareto)


def test_chunks_may_cut_across_games(clicks):
    lazy = dst.label_pareto(clicks.chunk(user=2, function=3, iteration=7, axis=1))
    xr.testing.assert_identical(lazy.compute(), dst.label_pareto(clicks))


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="sends a POSIX signal")
def test_a_cluster_gives_the_same_labels_when_a_worker_is_killed(labelled):
    study = dst.load_dataset("search_simulated").isel(user=slice(16))
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        running = client.persist(dst.label_pareto(study.chunk(user=1)))
        chunks = futures_of(running.pareto.data)
        next(as_completed(chunks))
        assert not all(chunk.done() for chunk in chunks)
        os.kill(victim, signal.SIGKILL)
        finished = running.compute()
    xr.testing.assert_equal(finished, labelled[list(finished)].isel(user=slice(16)))
