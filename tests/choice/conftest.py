import numpy as np
import pandas as pd
import pytest

from benchmarks import simulated_choices as simulated


def _with_groups(table):
    player = table["user"].factorize()[0]
    return table.assign(group=np.where(player % 2, "b", "a"), half=np.where(table["function"] % 2, "y", "x"))


@pytest.fixture(scope="session")
def board_table():
    rng = np.random.default_rng(0)
    return _with_groups(
        simulated.play_boards(simulated.draw_players(simulated.ON_BOARDS, 8, rng), rng, 4, 12)
    )


@pytest.fixture(scope="session")
def board(board_table):
    return simulated.read(board_table)


@pytest.fixture(scope="session")
def bandit_table():
    rng = np.random.default_rng(1)
    return _with_groups(simulated.play_bandits(simulated.draw_players(simulated.ON_BANDITS, 12, rng), rng, 4))


@pytest.fixture(scope="session")
def bandit(bandit_table):
    return simulated.read(bandit_table)


@pytest.fixture(scope="session")
def field_table():
    """Random walks with steps under 3, on a field from 0 to 10, with one game cut short."""
    rng = np.random.default_rng(2)
    user, function, step = np.indices((2, 2, 8)).reshape(3, -1)
    x, y = (5 + rng.uniform(-2, 2, (2, 4, 8)).cumsum(axis=2)).clip(0.1, 9.9).reshape(2, -1)
    columns = {"user": user, "function": function, "iteration": step + 1, "x": x, "y": y}
    return pd.DataFrame(columns).assign(score=1e3 + np.sin(x) + y).iloc[:-3]
