"""Frozen files of simulated studies. They stand for what users have stored, so never write them again.

simulated_labels_format_1.nc is release 0.1.0's `add_history(label_pareto(read(clicks())))`, and the files of
format 2 are `save` of `board()` and of `bandit()`.
"""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import decisionstats as dst

FOLDER = Path(__file__).parent
LABELS_1 = FOLDER / "simulated_labels_format_1.nc"


def clicks():
    """Two games on a board, with columns of the lab's own whose names the package uses too."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.integers(8, size=(12, 2)), columns=["x", "y"]).assign(
        user=["ann"] * 6 + ["bo"] * 6,
        score=rng.integers(100, size=12),
        distance=np.arange(12.0),
        given=[3, 4] * 6,
        tiles=64,
        habit=["smoker"] * 6 + ["none"] * 6,
    )


def read(rows, **settings):
    return dst.read_decisions(rows, iteration=None, location=["x", "y"], bounds=[(0, 7)] * 2, **settings)


def board():
    ds = read(clicks().drop(columns=["given", "tiles", "habit"]), tiles=8, reach=10, given=1)
    made_up = ds["score"].where(ds["iteration"] > 3) / 100
    return ds.assign(habit=made_up, pareto_cell=made_up.round(), front_distance=made_up**2)


def bandit():
    rows = pd.DataFrame({"user": list("aab"), "left": list("xyz"), "right": list("yzx"), "arm": list("xzx")})
    return dst.read_decisions(rows, iteration=None, choice="arm", offered=["left", "right"])


@pytest.mark.parametrize("make", [board, bandit])
def test_format_2_opens_whole(make):
    xr.testing.assert_identical(dst.load(FOLDER / f"simulated_{make.__name__}_format_2.nc"), make())


@pytest.fixture
def migrated():
    with pytest.warns(dst.DecisionStatsWarning) as caught:
        ds = dst.load(LABELS_1)
    assert [str(one.message)[:40] for one in caught] == [
        "The study's own habit is now habit_origi",
        "distance is the study's own column again",
    ]
    return ds


def test_labels_of_format_1_keep_every_value_under_the_right_name(migrated):
    now = {"distance": "front_distance", "distance_original": "distance", "habit": "habit_original"}
    stored = xr.load_dataset(LABELS_1, engine="h5netcdf")
    assert list(migrated) == [now.get(name, name) for name in stored]
    for name, values in stored.items():
        np.testing.assert_array_equal(migrated[now.get(name, name)], values)
    table = dst.to_frame(migrated)
    assert table[["distance", "given", "tiles"]].equals(clicks()[["distance", "given", "tiles"]])
    assert dst.summarize("score ~ 1", migrated).tidy()["n_decisions"][0] == 12


def as_format_1(ds, folder):
    dst.save(ds, folder / "old.nc")
    with h5py.File(folder / "old.nc", "r+") as stored:
        stored.attrs["decisionstats_format"] = np.int32(1)
    return folder / "old.nc"


def test_only_the_labels_distance_is_renamed(migrated, tmp_path):
    labels = migrated.drop_vars(["distance", "habit_original"]).rename(front_distance="distance")
    bare = labels.assign(distance=labels["distance"].drop_attrs())
    from_table = dst.read_decisions(dst.to_frame(labels.drop_vars(["given", "tiles"]), settings=True))
    published = (
        labels[["pareto"]]
        .assign(distance=bare["distance"])
        .assign_attrs(source="Candelieri, Ponti and Archetti (2022), doi")
    )
    for ours in (bare, from_table, published):
        loaded = dst.load(as_format_1(ours, tmp_path))
        assert "distance" not in loaded
        np.testing.assert_array_equal(loaded["front_distance"], labels["distance"])
    unlabelled = migrated[["score", "distance"]]
    for theirs in (unlabelled, labels.assign(distance=labels["score"] * 2)):
        xr.testing.assert_identical(dst.load(as_format_1(theirs, tmp_path)), theirs)


def test_a_migrated_study_is_saved_and_loaded_without_another_change(migrated, tmp_path):
    dst.save(migrated, tmp_path / "new.nc")
    xr.testing.assert_identical(dst.load(tmp_path / "new.nc"), migrated)
