import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst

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
