"""A million simulated decisions, from Zarr to Zarr on a two-worker Dask cluster.

python -m benchmarks.cluster
"""

import tempfile
from pathlib import Path

import xarray as xr
from distributed import Client, LocalCluster

import decisionstats as dst
from benchmarks.harness import peak_megabytes, seconds
from benchmarks.simulated import random_study

PLAYERS, DECISIONS, CHUNK = 50_000, 20, 1_000


def main():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
    ):
        clicks, labels = Path(folder, "clicks.zarr"), Path(folder, "labels.zarr")
        study = random_study(PLAYERS, DECISIONS, 2)
        study.chunk(user=CHUNK).to_zarr(clicks, consolidated=False)
        lazy = dst.label_pareto(xr.open_zarr(clicks, consolidated=False))
        took = seconds(lambda: lazy.to_zarr(labels, consolidated=False), 1)
        stored, some = xr.open_zarr(labels, consolidated=False), {"user": slice(None, None, 500)}
        xr.testing.assert_equal(stored.habit.isel(some), dst.label_pareto(study.isel(some)).habit)
        peak = max(client.run(peak_megabytes).values())
        print(f"{PLAYERS * DECISIONS:,} decisions in {took:.0f} s, at most {peak:.0f} MB a worker")


if __name__ == "__main__":
    main()
