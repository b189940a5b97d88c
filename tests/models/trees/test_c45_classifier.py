import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from decisionstats import C45Classifier, DataError
from tests.reference.weka_trees import FROZEN, SEEDS, leaf_paths, simulated_table

seeds = st.integers(0, 10_000)


def fitted(seed, change=lambda X: X):
    X, y, settings = simulated_table(seed)
    X = change(X)
    return C45Classifier(**settings).fit(X, y), X, y


def shares(seed, change=lambda X: X):
    model, X, _ = fitted(seed, change)
    return model.predict_proba(X)


@pytest.mark.parametrize(
    ("seed", "frozen"), list(zip(SEEDS, json.loads(FROZEN.read_text()), strict=True)), ids=SEEDS
)
def test_equals_weka_split_for_split(seed, frozen):
    model = fitted(seed)[0]
    assert leaf_paths(str(model.rules_).removeprefix("always").splitlines()) == leaf_paths(frozen)
    assert model.n_leaves_ == sum(":" in line for line in frozen)


@parametrize_with_checks([C45Classifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(seeds, st.sampled_from([1e-8, 1e8, 0.1, 1e-300, 1e300]))
def test_rescaling_changes_nothing(seed, factor):
    def rescaled(X):
        return X.apply(lambda column: column * factor if column.dtype.kind == "f" else column)

    plain, scaled = fitted(seed)[0].tree_, fitted(seed, rescaled)[0].tree_
    np.testing.assert_array_equal(scaled.counts, plain.counts)
    np.testing.assert_allclose(scaled.threshold, plain.threshold * factor, rtol=1e-14)


@pytest.mark.parametrize("seed", [14, 126, 189, 209, 265, 310, 388, 398])
def test_renaming_levels_changes_nothing_even_where_it_changes_j48(seed):
    def renamed(X):
        return X.apply(
            lambda c: c if c.dtype.kind == "f" else c.map(lambda level: f"w{9999 - int(level[1:])}")
        )

    np.testing.assert_array_equal(shares(seed, renamed), shares(seed))


@given(seeds)
def test_row_order_changes_nothing(seed):
    model, X, y = fitted(seed)
    reversed_rows = C45Classifier(**model.get_params()).fit(X[::-1], y[::-1])
    assert str(reversed_rows.rules_) == str(model.rules_)


@given(st.integers(0, 2000).map(lambda seed: seed - seed % 6 + seed % 3))
def test_each_rule_selects_the_rows_it_counts(seed):
    model, X, y = fitted(seed)
    table, predicted = model.rules_.table(), model.predict(X)
    assert (table["n"].sum(), len(table)) == (len(X), model.n_leaves_)
    for leaf in table.query("rule != 'always'").head(5).itertuples():
        rows = X.eval(re.sub(r" = (\w+)", r" == '\1'", leaf.rule)).to_numpy()
        assert (rows.sum(), (y[rows] != leaf.prediction).sum()) == (leaf.n, leaf.errors)
        assert (predicted[rows] == leaf.prediction).all()


def test_values_that_differ_by_rounding_are_not_split():
    X = np.repeat([0.3, 0.1 + 0.2], 10)[:, None]
    assert C45Classifier().fit(X, np.repeat([0, 1], 10)).n_leaves_ == 1


def test_an_unseen_level_predicts_as_its_parent():
    model = C45Classifier().fit(pd.DataFrame({"task": list("AAABBBBB")}), [1, 1, 1, 0, 0, 0, 0, 0])
    assert model.predict_proba(pd.DataFrame({"task": ["Z", "A"]})).tolist() == [[5 / 8, 3 / 8], [0, 1]]


def test_listed_columns_are_categorical():
    X, y = np.repeat([0, 1, 2, 3], 3)[:, None], np.repeat([1, 0, 1, 0], 3)
    model = pickle.loads(pickle.dumps(C45Classifier(categorical=[0]).fit(X, y)))
    assert model.rules_.table()["rule"].tolist() == ["x0 = 0", "x0 = 1", "x0 = 2", "x0 = 3"]
    assert model.predict(X).tolist() == y.tolist()


def test_a_tree_deeper_than_the_recursion_limit():
    x = np.arange(45_000)
    model = C45Classifier().fit(x[:, None], x // 40 % 2)
    assert model.score(x[:, None], x // 40 % 2) == 1
    assert max(branch.depth for branch in model.rules_.branches()) > 1000


@pytest.mark.parametrize(
    ("column", "settings", "message"),
    [
        ([1, None, 3, 4], {}, "Column a holds NaN or infinity, first in row 1"),
        (["x", "y", None, "x"], {}, "Column a holds NaN or infinity, first in row 2"),
        (pd.array([1, 2, 3, pd.NA]), {}, "first in row 3"),
        (pd.date_range("2020", periods=4), {}, "Column a has to hold real numbers"),
        ([1, 2, 3, 4], {"confidence": 0.7}, "at most 0.5"),
        ([1, 2, 3, 4], {"min_cases": 0}, "min_cases"),
        ([1, 2, 3, 4], {"categorical": ["b"]}, "'b', which is no column"),
    ],
)
def test_bad_input_is_named(column, settings, message):
    with pytest.raises(DataError, match=message):
        C45Classifier(**settings).fit(pd.DataFrame({"a": column}), [0, 1, 0, 1])
