import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import openpyxl
import pandas as pd
import pytest

import decisionstats as dst
from decisionstats.dataset.storage.study_database import database_uri

# The cap is 1 GB beyond what the imports hold: their threads reserve address space for each core.
CAPPED = """
import resource, time, numpy as np, pandas as pd
from decisionstats import DataError, read_decisions
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**30,) * 2)
n = np.arange(100_000)
for columns in (
    dict(user=n // 10, function=n, iteration=1),
    dict(user=1, iteration=n + 1_700_000_000_000),
    dict(user=n // 25, function=n // 25 % 400, iteration=n % 25 + 1) | {f"rt{i}": n for i in range(6)},
):
    start = time.process_time()
    try:
        read_decisions(pd.DataFrame(columns | dict(score=1.0)))
    except DataError as error:
        print(time.process_time() - start, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_vast_cube_is_refused_before_it_is_made():
    run = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, check=True)
    remedies = ["number_games=True", "iteration=None", "Leave out the columns"]
    for line, remedy in zip(run.stdout.splitlines(), remedies, strict=True):
        assert remedy in line
        assert float(line.split()[0]) < 2


def test_games_with_their_own_names_can_be_numbered():
    game = np.arange(3000)
    frame = pd.DataFrame({"user": game // 3, "function": [f"id{9999 - i}" for i in game], "score": game})
    with pytest.warns(dst.DecisionStatsWarning, match="number_games=True"):
        dst.read_decisions(frame, iteration=None)
    ds = dst.read_decisions(frame, iteration=None, number_games=True)
    assert ds.function.values.tolist() == ["1", "2", "3"]
    assert ds.score.values.ravel().tolist() == game.tolist()
    assert ds.game.values.ravel().tolist() == frame["function"].tolist()


@pytest.mark.parametrize("slip", [200, 100_000, 1e300])
def test_a_mistyped_iteration_is_refused_by_its_row(slip):
    frame = pd.DataFrame({"user": np.repeat(["a", "b"], 20), "iteration": [*range(1, 21)] * 2, "score": 1})
    frame["iteration"] = frame["iteration"].astype(float).where(frame.index != 9, slip)
    with pytest.raises(dst.DataError, match="which end at 20, in row 9"):
        dst.read_decisions(frame)


def test_one_long_game_among_short_ones_is_no_slip():
    frame = pd.DataFrame({"user": [0] * 500 + [1] * 2, "iteration": [*range(1, 501), 1, 2], "score": 1})
    assert dst.read_decisions(frame).sizes["iteration"] == 500


@pytest.mark.parametrize("cell", ["XFD1048576", "A1048576", "ZZ20000"])
def test_a_stray_cell_far_out_is_refused_before_the_sheet_is_loaded(cell, tmp_path):
    book = openpyxl.Workbook()
    for row in (["user", "iteration", "score"], ["a", 1, 2]):
        book.active.append(row)
    book.active[cell].number_format = "0.0"
    book.save(tmp_path / "formatted.xlsx")
    assert dst.read_decisions(tmp_path / "formatted.xlsx").score.item() == 2
    book.active[cell] = "x"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(dst.DataError, match=f"reaches to row {book.active[cell].row:,}"):
        dst.read_decisions(tmp_path / "stray.xlsx")


def test_a_file_that_expands_hugely_is_refused(tmp_path):
    (tmp_path / "small.csv.gz").write_bytes(gzip.compress(b"a,1,2\n" * 10**6) * 10)
    with pytest.raises(dst.DataError, match="expands to over 200 times"):
        dst.read_decisions(tmp_path / "small.csv.gz")


def test_database_paths_become_uris_that_sqlite_takes(tmp_path):
    assert database_uri(PureWindowsPath(r"\\lab\share\a b.db")) == "file:////lab/share/a%20b.db"
    assert database_uri(PureWindowsPath(r"C:\data\a.db")) == "file:///C:/data/a.db"
    with closing(sqlite3.connect(database_uri(tmp_path / "é ?#%.db"), uri=True)) as connection:
        connection.execute("CREATE TABLE t (a)")
    assert [path.name for path in tmp_path.iterdir()] == ["é ?#%.db"]
