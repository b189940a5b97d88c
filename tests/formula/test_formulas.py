import contextlib
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisionstats as dst
from decisionstats.formula import model_frame
from decisionstats.formula.design import learn_design
from decisionstats.formula.functions import LEARNING, PLAIN

TABLE = pd.DataFrame(
    {
        "y": [0, 1, 1, 0, 1, 0],
        "x": [0.0, 1, 2, 3, 5, 8],
        "iteration": [3, 1, 2, 6, 5, 4],
        "user": [10, 10, 2, 2, 1, 1],
        "class": list("bAcbAc"),
        "lambda": [True, False] * 3,
        "reaction time": [1.0, 4, 2, 8, 5, 7],
    }
)


def design(formula, table=TABLE):
    return learn_design(model_frame(formula, table))


def test_keywords_and_spaces_are_names_and_users_are_categories():
    names = design("y ~ class + lambda + `reaction time` + user").names
    assert names == ("(Intercept)", "classb", "classc", "lambdaTRUE", "`reaction time`", "user2", "user10")


def test_an_error_points_at_the_place_and_suggests_a_column():
    with pytest.raises(dst.FormulaError) as caught:
        design("y ~ x + iter")
    assert str(caught.value).splitlines() == [
        "There is no column iter. Did you mean iteration?",
        "    y ~ x + iter",
        "            ^^^^",
    ]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "~ is missing"),
        ("~ x", "response is missing"),
        ("y ~ x +", "missing here"),
        ("y ~ reaction time", "backticks"),
        ("y ~ `x", "never closed"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ x * 2", r"I\(\)"),
        ("y ~ x + 1 | user", "own brackets"),
        ("y ~ x - z", "no column z"),
        ("y ~ y + x", "cannot also be"),
        ("y ~ x:(1 | user)", "interaction"),
        ("y ~ (1 | user + class)", "crossed groups"),
        ("y ~ np.log(x)", "Did you mean log"),
        ("y ~ log(x)", r"row 0 \(x = 0"),
        ("y ~ log(class)", "categorical"),
        ("y ~ I(log(x - 1) > 0)", "undefined"),
        ("y ~ poly(x, 6)", "distinct values"),
        ("y ~ poly(x, 1e9)", "from 1 to 50"),
        ("y ~ scale(x, centre = TRUE)", "x, center, scale"),
        ("y ~ scale(x * 0)", "do not vary"),
        ("y ~ cut(x, c(0, 4, 8))", "include.lowest"),
        ("y ~ cut(x, c(-1, 4, 6))", "8 lies in none"),
        ("y ~ factor(class, labels = c(1, 2))", "2 labels for 3 levels"),
        ("y ~ as.numeric(class)", "not numbers"),
        ("y ~ C(class, deviation)", "contr.sum"),
        ("y ~ dummy(class, 'z')", "levels to keep"),
        ("y ~ ns(pmax(x, 5), 3)", "every knot"),
        ("y ~ I(x == c(1, 2))", "%in%"),
        ("y ~ I(1)", "same for every row"),
        (TABLE, "formula comes first"),
    ],
)
def test_mistakes_are_explained(formula, message):
    with pytest.raises(dst.FormulaError, match=message):
        design(formula)


@pytest.mark.parametrize(
    "code", ["open('f', 'w')", "I(open('f', 'w'))", "__import__('os')", "x.to_csv('f')", "TABLE"]
)
def test_a_formula_runs_no_code_and_sees_no_variable(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dst.FormulaError):
        dst.glm(f"y ~ {code}", TABLE)
    assert not list(tmp_path.iterdir())


ATOMS = st.sampled_from(
    ["x", "user", "class", "lambda", "iteration", ".", "0", "1", "2", "1e999", "'b'", "TRUE"]
)
SYMBOLS = ["+", "-", "*", "/", ":", "^", "|", "||", "==", "<", "&", "%in%", "%%"]
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(SYMBOLS), inner),
        st.builds("{}{}".format, st.sampled_from("-!+"), inner),
        st.builds(
            "{}({})".format,
            st.sampled_from([*LEARNING, *PLAIN]),
            st.lists(inner, min_size=1, max_size=3).map(", ".join),
        ),
    ),
    max_leaves=6,
)


@settings(max_examples=600)
@given(
    st.one_of(
        st.text(), st.text("xy~+-*/:^()|.,=`' 01").map("y ~ {}".format), EXPRESSIONS.map("y ~ {}".format)
    )
)
def test_any_text_gives_a_design_or_a_formula_error(formula):
    with contextlib.suppress(dst.FormulaError):
        found = design(formula)
        matrix = found.matrices(TABLE).fixed
        assert matrix.shape == (len(TABLE), len(found.names))
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("x + " * 3000 + "x", "characters"),
        ("(" * 2000 + "x" + ")" * 2000, "nested"),
        ("-" * 5000 + "x", "nested"),
        ("I(x" + "^x" * 2000 + ")", "nested"),
        (" * ".join(f"I(x + {shift})" for shift in range(40)), "too many terms"),
        ("(" + " + ".join(f"I(x + {shift})" for shift in range(40)) + ")^40", "too many terms"),
        ("poly(x, 50):bs(x, df = 50)", "model matrix"),
        ("user", "model matrix"),
        ("(user | function)", "model matrix"),
        ("factor(x)", "limit for categories"),
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_past_a_limit_is_refused_before_any_large_allocation(right, message):
    x = np.arange(250_000)
    table = pd.DataFrame({"y": x % 2, "x": x, "user": x % 1000, "function": x % 7})
    tracemalloc.start()
    try:
        with pytest.raises(dst.FormulaError, match=message):
            design(f"y ~ {right}", table)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_long_sum_is_not_nesting():
    table = pd.DataFrame(np.eye(3, 900)).add_prefix("v")
    assert len(design("v0 ~ " + " + ".join(table.columns[1:]), table).names) == 900


def test_new_rows_must_have_the_kinds_of_the_fit():
    found = design("y ~ x + user")
    np.testing.assert_array_equal(
        found.matrices(TABLE.astype({"user": str})).fixed, found.matrices(TABLE).fixed
    )
    with pytest.raises(dst.DataError, match="held numbers"):
        found.matrices(TABLE.astype({"x": str}))


def test_group_labels_with_colons_stay_apart():
    table = pd.DataFrame({"y": [0, 1], "a": ["p:q", "p"], "b": ["r", "q:r"]})
    assert len(set(design("y ~ (1 | a:b)", table).groups[0].levels)) == 2


def test_long_numeric_ids_stay_apart():
    table = pd.DataFrame({"y": [0, 1], "worker": [10**18, 10**18 + 1]})
    assert len(design("y ~ (1 | worker)", table).groups[0].levels) == 2


def test_pareto_labels_keep_their_baseline_even_where_it_is_missing():
    table = TABLE.assign(pareto=TABLE["y"], habit=[None, 0.1, 0.2, 0.3, 0.4, 0.5])
    assert model_frame("pareto ~ x", table).rows["habit"].isna().tolist() == [True] + [False] * 5
    assert "habit" not in model_frame("y ~ x", table).rows
