import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from decisionstats.dataset.codes import factorize


@pytest.mark.parametrize("run", [1, 7])
def test_runs_of_text_are_coded_as_pandas_codes_them(run):
    words = np.random.default_rng(0).choice(np.array(["b", "a", "", None, "ab"]), 1500).repeat(run)
    column = pd.concat([pd.Series(half, dtype="string[pyarrow]") for half in np.array_split(words, 2)])
    (codes, distinct), (expected, levels) = factorize(column), pd.factorize(column)
    assert (codes.tolist(), distinct.tolist()) == (expected.tolist(), levels.tolist())


@pytest.mark.parametrize("order", ["sorted", "shuffled", "ragged", "interleaved"])
def test_each_column_lies_on_the_fewest_dimensions_in_any_order_of_rows(order):
    places = [[f"p{i}" for i in range(30)], ["a", "b", "c"], range(1, 16)]
    table = pd.MultiIndex.from_product(places, names=["user", "function", "iteration"]).to_frame(index=False)
    table = table.assign(score=np.arange(len(table)) / 2, game=table.user + table.function)
    table = table.assign(group=table.user.str[-1] + "g", kind=table.function * 2, late=table.iteration > 9)
    table = {
        "sorted": table,
        "shuffled": table.sample(frac=1, random_state=0),
        "ragged": table[(table.iteration < 12) | (table.function == "b")],
        "interleaved": table.sort_values("iteration", kind="stable"),
    }[order]
    ds = dst.read_decisions(table)
    dims = [ds[name].dims for name in ("group", "kind", "game", "late")]
    assert dims == [("user",), ("function",), ("user", "function"), ("user", "function", "iteration")]
    assert dst.to_frame(ds).to_dict("list") == table.sort_index().to_dict("list")
    assert not np.shares_memory(ds["score"].to_numpy(), table["score"].to_numpy())
