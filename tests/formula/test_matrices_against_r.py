import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decisionstats as dst
from decisionstats.formula import as_factor, model_frame
from decisionstats.formula.design import learn_design

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "formulas_simulated.csv")
FROZEN = dict(list(pd.read_csv(REFERENCE / "formulas_r.csv").groupby("right", sort=False)))
# R numbers these columns; here they carry their levels' names.
NAMED_BY_LEVEL = {
    "C(factor(f), treatment, base = 2)": ["a", "c"],
    "C(factor(f), contr.treatment(3, base = 3))": ["a", "b"],
}


def fitted(formula, table=TABLE):
    frame = model_frame(formula, table)
    design = learn_design(frame)
    return frame, design, design.from_values(frame.values, len(frame.rows))


@pytest.mark.parametrize("right", FROZEN)
def test_names_and_values_are_those_of_r(right):
    frame, design, matrices = fitted(f"y ~ {right}")
    names = list(FROZEN[right]["column"])
    if right in NAMED_BY_LEVEL:
        names[1:] = [right + level for level in NAMED_BY_LEVEL[right]]
    assert list(design.names) == names
    expected = np.array([values.split() for values in FROZEN[right]["values"]], dtype=float).T
    np.testing.assert_allclose(matrices.fixed, expected, rtol=1e-8, atol=1e-9)
    replayed = pickle.loads(pickle.dumps(design)).matrices(frame.rows[4:6]).fixed
    np.testing.assert_allclose(replayed, expected[4:6], rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("unit", [1e300, 1e-300])
@pytest.mark.parametrize(
    "right", ["scale(x)", "poly(x, 3)", "ns(x, 3)", "bs(x, 5)", "I((x - mean(x))/sd(x))", "cut(x, 3)"]
)
def test_transforms_do_not_depend_on_the_unit(right, unit):
    scaled = fitted(f"y ~ {right}", TABLE.assign(x=TABLE["x"] * unit))[2].fixed
    np.testing.assert_allclose(scaled, fitted(f"y ~ {right}")[2].fixed, atol=1e-12)


def test_a_response_is_scaled_before_rows_are_dropped():
    table = pd.DataFrame({"y": [1, 2, 3, 10], "x": [1, 2, 4, None]})
    expected = (table["y"] - table["y"].mean()) / table["y"].std()
    np.testing.assert_allclose(model_frame("scale(y) ~ x", table).response, expected[:3])


def test_an_undefined_value_in_a_dropped_row_is_ignored():
    table = pd.DataFrame({"y": [1, 2, 3, None, None], "x": np.exp([0, 1, 2, 5, 0]) * [1, 1, 1, 1, -1]})
    expected = (np.arange(3) - 2) / np.std([0, 1, 2, 5], ddof=1)
    np.testing.assert_allclose(model_frame("y ~ scale(log(x))", table).values["scale(log(x))"], expected)


def test_an_ordered_response_keeps_its_order():
    response = model_frame('ordered(f, levels = c("c", "none", "a", "b")) ~ x', TABLE).response
    assert (response.levels, response.is_ordered) == (("c", "a", "b"), True)
    assert model_frame("ordered(dose) ~ x", TABLE).response.levels == ("1", "2", "5", "10", "20")


def test_a_bar_needs_no_brackets_when_it_is_the_whole_formula():
    for bare, bracketed in (("1 | f", "(1 | f)"), ("1 + x | f", "(1 + x | f)")):
        one, other = (fitted(f"y ~ {right}")[1] for right in (bare, bracketed))
        assert (one.names, one.groups[0].terms) == (other.names, other.groups[0].terms)


def test_diag_gives_each_column_its_own_term():
    frame, design, matrices = fitted("y ~ diag(x + f | word)")
    assert [group.terms for group in design.groups] == [("(Intercept)",), ("x",), ("fb",), ("fc",)]
    assert len(frame.formula.groups) == 4
    np.testing.assert_array_equal(np.hstack(matrices.effects), fitted("y ~ x + f")[2].fixed)


def test_composed_and_decomposed_accents_are_one_level():
    assert as_factor(pd.Series(["\u00e9", "e\u0301", "f"])).levels == ("\u00e9", "f")


def test_numbers_that_name_users_stay_those_numbers():
    table = pd.DataFrame({"y": [0, 1, 1], "user": [30, 4, 10]})
    assert model_frame("y ~ as.numeric(user)", table).values["as.numeric(user)"].tolist() == [30, 4, 10]


def test_given_decisions_are_never_modelled():
    ds = dst.load_dataset("search_simulated").isel(user=[0, 1], function=[0])
    ds = ds.assign_coords(given=("user", [2, 2]))
    for data in (ds, ds.isel(iteration=slice(1, None))):
        frame = model_frame("score ~ scale(iteration)", data)
        assert (frame.rows["iteration"].min(), frame.n_dropped) == (3, 0)
        assert frame.values["scale(iteration)"].mean() == pytest.approx(0)


def test_padding_does_not_change_the_terms_of_a_boolean():
    rows = TABLE.assign(
        user=TABLE.index // 12, function="a", iteration=TABLE.index % 12 + 1, score=TABLE["x"]
    )
    for kept in (rows, rows[:-1]):
        ds = dst.read_decisions(kept[["user", "function", "iteration", "score", "dose", "hint"]])
        assert fitted("score ~ 0 + dose:hint", ds)[1].names == ("dose:hintFALSE", "dose:hintTRUE")
