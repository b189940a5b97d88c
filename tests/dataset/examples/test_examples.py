import hashlib
import json
import runpy
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pooch
import pytest
import xarray as xr

import decisionstats as dst
from decisionstats.dataset.examples import studies as examples

CLICKS = b"username,function,iteration,x1,x2,y\nsimulated,levy,1,1,1,0\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a server on loopback offers in place of the authors' clicks."""
    pinned = replace(examples.CLICKS, sha256=hashlib.sha256(CLICKS).hexdigest())
    path = tmp_path / "host" / pinned.commit / pinned.name
    path.parent.mkdir(parents=True)
    path.write_bytes(CLICKS)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(examples, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(examples, "CLICKS", pinned)
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("DECISIONSTATS_DATA", raising=False)
        yield path
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    first = dst.load_dataset("candelieri_clicks")
    served.unlink()
    assert dst.load_dataset("candelieri_clicks").identical(first)
    assert first.user.values.tolist() == ["simulated"]
    assert "Candelieri" in first.attrs["source"]


def test_a_changed_file_is_refused_and_not_kept(served, tmp_path):
    served.write_bytes(CLICKS.replace(b",0\n", b",9\n"))
    with pytest.raises(dst.DataError, match=r"SHA256 hash .* does not match"):
        dst.load_dataset("candelieri_clicks")
    assert not list((tmp_path / "cache").rglob("*.csv"))


def test_offline_the_error_says_which_file_to_put_where(served, tmp_path, monkeypatch):
    cached = tmp_path / "cache" / "candelieri" / served.name
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(examples, "HOST", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(dst.DataError, match=rf"Fetch http\S+/{served.name} on another") as error:
            dst.load_dataset("candelieri_clicks")
        assert str(cached) in str(error.value)
        cached.write_bytes(CLICKS)
        assert dst.load_dataset("candelieri_clicks").score.size == 1


def test_a_data_folder_is_used_without_a_checksum(served, tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIONSTATS_DATA", str(tmp_path))
    with pytest.raises(dst.DataError, match="DECISIONSTATS_DATA is set, but there is no"):
        dst.load_dataset("candelieri_clicks")
    (tmp_path / "candelieri").mkdir()
    (tmp_path / "candelieri" / served.name).write_bytes(CLICKS.replace(b",0\n", b",9\n"))
    assert dst.load_dataset("candelieri_clicks").score.item() == 9


@pytest.mark.parametrize(
    ("name", "users"),
    [("candelieri_clicks", 14), ("candelieri_labels", 39), ("higher_lower", 3060), ("cognitivemaps", 129)],
)
def test_the_real_studies_are_read(name, users, real_data):
    assert dst.load_dataset(name).sizes["user"] == users


def test_cognitivemaps_is_found_in_json_cells_by_its_values(real_data, tmp_path, monkeypatch):
    """The file is made from the long table, with invented names for its fields."""
    expected = dst.load_dataset("cognitivemaps")
    long = pd.read_csv(real_data / "cognitivemaps" / "cognitivemaps_long.csv").sort_values(["round", "trial"])
    people = {999: {"id": 999, "condition": 1}}
    for (person, context), rows in long.groupby(["id", "context"]):
        fields = {
            f"{name}s": rows[name].to_numpy().reshape(10, 20).tolist() for name in ("x", "y", "z", "zscaled")
        }
        row = people.setdefault(
            person, {"id": person, "condition": int(rows["environment"].iloc[0] == "Rough")}
        )
        row[context] = json.dumps(fields | {"boards": rows["env_id"].tolist()[::20]})
    monkeypatch.setenv("DECISIONSTATS_DATA", str(tmp_path))
    (tmp_path / "cognitivemaps").mkdir()
    table = pd.DataFrame(people.values())
    table.to_csv(tmp_path / "cognitivemaps" / "full.csv", index=False)
    xr.testing.assert_identical(dst.load_dataset("cognitivemaps"), expected)
    table[:-1].to_csv(tmp_path / "cognitivemaps" / "full.csv", index=False)
    with pytest.raises(dst.DataError, match="were not found"):
        dst.load_dataset("cognitivemaps")


def test_the_script_reproduces_the_bundled_file():
    script = runpy.run_path(str(Path(__file__).parents[3] / "data" / "simulate_search.py"))
    assert script["simulate"]().to_csv(index=False, lineterminator="\n") == script["TARGET"].read_text()
