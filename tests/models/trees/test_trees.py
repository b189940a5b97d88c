import pickle

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from tests.reference.weka_trees import leaf_paths, simulated_table


def rule_lines(model):
    return model.summary().split("\n\n")[1].splitlines()


@pytest.fixture
def table():
    return pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20) < 8})


@pytest.mark.parametrize(
    ("terms", "file", "leaves", "accuracy", "by_row"),
    [
        ("iteration + acr", "tree_iteration_acr.txt", 13, 74.70, 73.07),
        ("function + iteration + acr", "tree_function_iteration_acr.txt", 40, 78.61, 75.86),
        ("function + user + iteration + acr", "tree_all.txt", 563, 93.07, 85.45),
    ],
)
def test_the_published_trees(reference, terms, file, leaves, accuracy, by_row):
    model = dst.tree(f"pareto ~ {terms}", dst.load_dataset("candelieri_labels"))
    weka = (reference / file).read_text().split("\n\n")[0].splitlines()
    assert leaf_paths(rule_lines(model)) == leaf_paths(weka)
    assert (model.n_leaves, round(100 * model.accuracy, 2)) == (leaves, accuracy)
    assert 100 * dst.cross_validate(model, groups=None, rng=0).accuracy == pytest.approx(by_row, abs=1.5)


@pytest.mark.parametrize("levels", ["ABCD", "DABC", [3, 1, 4, 2]])
def test_levels_are_not_numbers(levels):
    model = dst.tree("y ~ C(x)", pd.DataFrame({"x": list(levels) * 3, "y": [1, 0, 1, 0] * 3}))
    assert model.predict().tolist() == [1, 0, 1, 0] * 3
    assert not any("|" in line for line in rule_lines(model))


@pytest.mark.parametrize(
    ("values", "event"),
    [((1, 0), None), ((True, False), None), (("Pareto", "Not-Pareto"), None), (("a", "b"), "a")],
)
def test_predict_gives_the_events_probability(table, values, event):
    model = dst.tree("y ~ x", table.assign(y=np.where(table["y"], *values)), event=event)
    assert model.predict(pd.DataFrame({"x": [0, 19]})).tolist() == [1, 0]


def test_missing_values_are_dropped_and_not_predicted(table):
    table.loc[3, "x"] = np.nan
    model = pickle.loads(pickle.dumps(dst.tree("y ~ scale(x)", table)))
    assert "19 rows; 1 row dropped" in model.summary()
    np.testing.assert_array_equal(model.predict(table.iloc[[2, 3, 15]]), [1, np.nan, 0])
    assert model.predict_class(table).isna().tolist() == table["x"].isna().tolist()


def test_several_classes(table):
    table["y"] = np.repeat(["low", "mid", "high", "mid"], 5)
    model = dst.tree("y ~ x", table)
    assert model.predict_class().tolist() == table["y"].tolist()
    assert model.refit(table[5:]).predict_proba(table[19:]).to_dict("records") == [
        {"high": 0, "low": 0, "mid": 1}
    ]
    with pytest.raises(dst.DataError, match="predict_proba"):
        model.predict()


def test_one_class_gives_one_leaf(table):
    model = dst.tree("y ~ x", table.assign(y=0))
    assert model.tidy().to_numpy().tolist() == [["always", "0", 20, 0, 1.0]]
    assert not model.predict().any()
    assert [text.get_text() for text in model.plot().texts] == ["0, n = 20"]


def test_a_large_tree_is_cut_at_a_depth():
    X, y, _ = simulated_table(29)
    model = dst.tree("y ~ .", X.assign(y=y))
    assert model.n_leaves > 100
    ax = model.plot()
    notes = [text.get_text() for text in ax.texts if ", n = " in text.get_text()]
    assert "cut at depth" in ax.get_title("left")
    assert len(notes) <= 45
    assert sum(int(note.split("n = ")[1].replace(",", "")) for note in notes) == len(X)
    assert "|" not in model.summary(max_depth=1)


def test_users_text_is_drawn_as_text():
    model = dst.tree("y ~ x", pd.DataFrame({"x": ["$\\bad$", "_b"] * 5, "y": [0, 1] * 5}))
    ax = model.plot()
    ax.figure.canvas.draw()
    assert r"x = \$\bad\$" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x ~ y", "A tree predicts classes"),
        ("y ~ 1", "at least one predictor"),
        ("y ~ x + (1 | x)", "glmer"),
        ("y ~ x:log(x + 1)", "no interactions"),
    ],
)
def test_unusable_formulas(table, formula, message):
    with pytest.raises(dst.FormulaError, match=message):
        dst.tree(formula, table)
