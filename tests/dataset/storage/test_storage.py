import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from decisionstats.dataset.storage.tables import write_csv

FROZEN = Path(__file__).parent / "simulated_format_1.nc"


def varied_study():
    """Simulated ragged games with every kind of column. The frozen file holds this: never change it."""
    rows = pd.DataFrame(
        {
            "user": ["007", "007", "007", "NA", "Zoë"],
            "function": ["a", "a", "b", "a", "a"],
            "iteration": [1, 2, 1, 1, 1],
            "x": [0.1, 0.2, 1 / 3, 0.4, 1.0],
            "score": [1e-300, 2.0, -3.5, 4.0, 5.0],
            "note": ["NA", "", None, "=1+1", "日本"],
            "arm": pd.Categorical(["low", "low", "low", "high", None], ["low", "mid", "high"], ordered=True),
            "adult": [True, True, True, False, True],
            "sure": [True, False, True, False, True],
            "age": [30, 30, 30, 41, 52],
            "when": np.array(["2020-01-01T00:00:01.000000001", "2021", "NaT", "2022", "2023"], "M8[ns]"),
            "took": np.array([1, 2, 3, "NaT", 5], "m8[ms]"),
        }
    )
    ds = dst.read_decisions(rows, location="x", bounds=[(0, 1)], maximize=False)
    return ds.assign_attrs(
        one=[1], words=["a"], none=None, flag=True, empty="", nested={"a": [0.1]}, size=2**40
    )


def assert_exact(loaded, ds):
    xr.testing.assert_identical(loaded, ds)
    assert list(loaded) == list(ds)
    assert {name: loaded[name].dtype for name in ds.variables} == {
        name: ds[name].dtype for name in ds.variables
    }
    assert repr(sorted(loaded.attrs.items())) == repr(sorted(ds.attrs.items()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.nc"


@pytest.mark.parametrize(
    "make",
    [
        varied_study,
        lambda: varied_study().sel(user="NA"),
        lambda: varied_study().isel(user=[]),
        lambda: varied_study().assign(kind=("user", pd.Categorical(["b", None, "b"], ["c", "b"]))),
        lambda: varied_study().assign(rt=("user", [1, 2, 3], {"units": "seconds", "scale_factor": 2.0})),
        lambda: varied_study().assign_coords(site=("user", ["x", "yy", "x"])),
        lambda: varied_study().assign(
            said=("user", pd.array(["a", None, "nan"], pd.StringDtype(na_value=np.nan)))
        ),
        lambda: varied_study().rename(note="é" * 140 + "a", age="é" * 140 + "b", axis="x" * 300),
        lambda: dst.split_ratios(dst.load_dataset("guessing_simulated")),
        lambda: dst.label_pareto(
            dst.simulate_search("levy", [dst.RandomSearch()], runs=2, rng=0), candidates=[[0, 0], [1, 1]]
        ),
    ],
)
def test_the_round_trip_is_exact(make, path):
    ds = make()
    dst.save(ds, path)
    assert_exact(dst.load(path), ds)
    dst.save(dst.load(path), path)
    assert_exact(dst.load(path), ds)


@given(
    st.lists(
        st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=3, max_size=3
    )
)
def test_any_text_survives(tmp_path_factory, texts):
    ds, path = varied_study()[["score"]], tmp_path_factory.mktemp("text") / "study.nc"
    ds["said"] = ("user", np.array([np.nan if text is None else text for text in texts], object))
    dst.save(ds, path)
    xr.testing.assert_identical(dst.load(path), ds)


def test_a_chunked_dataset_from_zarr_is_saved(labelled, path):
    ds = labelled.isel(user=slice(4))
    ds.chunk(user=2).to_zarr(path.with_suffix(".zarr"), consolidated=False)
    dst.save(xr.open_zarr(path.with_suffix(".zarr"), consolidated=False), path)
    xr.testing.assert_identical(dst.load(path), ds)


def test_format_1_opens_whole():
    expected = varied_study().drop_vars(["tiles", "tile_margin"])
    for name in ("adult", "sure"):
        del expected[name].attrs["boolean"]
    assert_exact(dst.load(FROZEN), expected)
    assert_exact(dst.read_decisions(FROZEN), expected)


def test_plain_xarray_reads_the_file():
    names = ["score", "location", "when", "adult"]
    xr.testing.assert_equal(xr.load_dataset(FROZEN, decode_timedelta=False)[names], varied_study()[names])


def test_foreign_damaged_and_newer_files_are_named(labelled, path):
    def refused(message):
        with pytest.raises(dst.DataError, match=message):
            dst.load(path)

    refused("no file")
    xr.Dataset({"a": ("b", [1])}).to_netcdf(path, engine="h5netcdf")
    refused("not written by decisionstats")
    dst.save(labelled, path)
    whole = path.read_bytes()
    score = whole.index(labelled.score[0, 0, :2].to_numpy().tobytes())
    for damaged in (
        b"",
        b"user,score\n",
        whole[:100],
        whole[:-1],
        whole[:score] + b"damaged" + whole[score + 7 :],
    ):
        path.write_bytes(damaged)
        refused("cut short, damaged or of another kind")
    path.write_bytes(whole)
    with h5py.File(path, "r+") as stored:
        stored.attrs["decisionstats_format"] = np.int32(3)
    refused("format 3.*Upgrade")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ds: ds.assign(odd=("user", np.array([1, "a", {}], object))), "'odd' holds objects"),
        (lambda ds: ds.assign(odd=("user", np.array(["a\0b", "", ""], object))), "cannot hold"),
        (lambda ds: ds.rename(score="a/b"), "a/b"),
        (lambda ds: ds.assign_attrs(fit=print), "'fit' of the dataset"),
    ],
)
def test_a_failed_save_leaves_the_earlier_file(change, message, path):
    dst.save(varied_study(), path)
    with pytest.raises(dst.DataError, match=message):
        dst.save(change(varied_study()), path)
    assert list(path.parent.iterdir()) == [path]
    assert_exact(dst.load(path), varied_study())


def test_saving_cannot_replace_a_table(tmp_path):
    with pytest.raises(dst.DataError, match=r"clicks\.nc"):
        dst.save(varied_study(), tmp_path / "clicks.csv")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_killed_save_leaves_the_earlier_file(path):
    dst.save(varied_study(), path)
    program = (
        "import os, signal, sys, decisionstats as dst\n"
        "ds = dst.load(sys.argv[1])\n"
        "def die(block): os.kill(os.getpid(), signal.SIGKILL)\n"
        "dying = ds.score.chunk().data.map_blocks(die, meta=ds.score.data[:0, :0, :0])\n"
        "dst.save(ds.assign(score=(ds.score.dims, dying)), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == -signal.SIGKILL
    assert len(list(path.parent.glob(".*.draft.nc"))) == 1
    assert_exact(dst.load(path), varied_study())


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files with setrlimit")
def test_a_full_disk_is_an_error_and_leaves_the_earlier_file(path):
    dst.save(varied_study(), path)
    program = (
        "import resource, sys, decisionstats as dst\n"
        "ds = dst.load_dataset('search_simulated')\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "dst.save(ds, sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-B", "-c", program, path], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(f"so nothing was written to: {str(path)!r}\n")
    assert list(path.parent.iterdir()) == [path]
    assert_exact(dst.load(path), varied_study())


def test_stored_names_are_short_enough_for_r(path):
    dst.save(varied_study().rename(note="é" * 140, age="q" * 140), path)
    with h5py.File(path) as stored:
        assert max(len(name.encode()) for name in stored) <= 100


@pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")
@pytest.mark.parametrize("is_loaded", [False, True])
def test_missing_text_stays_missing_through_zarr(is_loaded, path):
    ds = varied_study()
    if is_loaded:
        dst.save(ds, path)
        ds = dst.load(path)
    expected = ds[["score", "note", "arm"]]
    ds = expected.chunk(user=2)
    for store in (path.with_name("once.zarr"), path.with_name("twice.zarr")):
        ds.to_zarr(store, consolidated=False)
        ds = xr.open_zarr(store, consolidated=False)
        pd.testing.assert_frame_equal(dst.to_frame(ds), dst.to_frame(expected), check_like=True)


def test_a_table_spells_booleans_as_r_does_and_is_read_back(tmp_path):
    table = pd.DataFrame({"user": "a", "iteration": [1, 2, 3], "score": 1.0, "hint": [True, None, False]})
    table = table.astype({"hint": "boolean"})
    write_csv(table, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert [line.split(",")[-1] for line in lines[1:]] == ['"TRUE"', '""', '"FALSE"']
    assert dst.to_frame(dst.read_decisions(tmp_path / "table.csv"))["hint"].equals(table["hint"])
