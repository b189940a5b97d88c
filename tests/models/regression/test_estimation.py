"""The search for glm's maximum on awkward data, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import decisionstats as dst
from benchmarks.glm import study
from decisionstats._numerics.regression.newton import compress
from decisionstats.models.regression import estimation
from tests.models.regression_cases import SIMULATED, unbalanced

TABLE = unbalanced()
RESPONSES = {
    "binomial": "y",
    "gaussian": "measure",
    "poisson": "count",
    "negative_binomial": "count",
    "gamma": "wait",
    "ordinal": "rating",
}


@pytest.mark.parametrize("family", ["binomial", "negative_binomial", "ordinal"])
def test_a_large_factor_gives_the_same_table_sparse_as_dense(family, monkeypatch):
    table, formula = study(1500, 30, 50), f"{RESPONSES[family]} ~ x + item"
    fit = dst.glm(formula, table, family=family)
    assert sparse.issparse(compress(fit._matrices(fit.rows).fixed))
    monkeypatch.setattr(estimation, "compress", np.asarray)
    pd.testing.assert_frame_equal(fit.tidy(), dst.glm(formula, table, family=family).tidy(), rtol=1e-6)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("change", ["x * 1e25", "x * 1e-25", "x + 1e8"])
def test_the_units_and_origin_of_a_predictor_change_no_test(family, change):
    formula, columns = f"{RESPONSES[family]} ~ x + group", ["statistic", "df"]
    fits = [dst.glm(formula, table, family=family) for table in (TABLE, TABLE.assign(x=TABLE.eval(change)))]
    assert_allclose(*(fit.tidy()[columns][-2:] for fit in fits), rtol=1e-5)


@pytest.mark.parametrize(("family", "link"), [("gaussian", None), ("gamma", "log"), ("gamma", "inverse")])
@pytest.mark.parametrize("column", ["wait", "w"])
@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_the_units_of_a_measure_or_its_weights_change_no_test(family, link, column, factor):
    tables = TABLE, TABLE.assign(**{column: TABLE[column] * factor})
    fits = [dst.glm("wait ~ mood", table, family=family, link=link, weights="w") for table in tables]
    assert_allclose(*(fit.tidy().p_value[1:] for fit in fits), rtol=1e-6)


@pytest.mark.parametrize(("fitter", "groups"), [(dst.glm, ""), (dst.glmer, "+ (1 | user)")])
@pytest.mark.parametrize("column", ["x", "measure"])
@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_numbers_whose_variances_would_overflow_are_refused(fitter, groups, column, factor):
    with pytest.raises(dst.DataError, match=f"{column} has values of size.*Change its units"):
        fitter(f"measure ~ x {groups}", TABLE.assign(**{column: TABLE[column] * factor}), family="gaussian")


@pytest.mark.parametrize(
    ("family", "link"),
    [(family, link) for family in ("binomial", "ordinal") for link in ("logit", "probit", "cloglog")]
    + [("poisson", None), ("negative_binomial", None)],
)
@pytest.mark.parametrize("mood", ["high", "mid"])
def test_a_level_at_the_floor_leaves_the_other_coefficients_right(family, link, mood):
    name, settings = RESPONSES[family], {"family": family, "link": link}
    table = TABLE.assign(**{name: TABLE[name].mask(TABLE.mood == mood, TABLE[name].min())})
    with pytest.warns(dst.DecisionStatsWarning, match="Separation by mood"):
        fit = dst.glm(f"{name} ~ x + mood", table, **settings)
    rest = dst.glm(f"{name} ~ x + mood", table[table.mood != mood], **settings)
    assert [note.kind for note in fit.notes] == ["separation"]
    assert np.isnan(fit.tidy().set_index("term").p_value["moodmid"])
    assert_allclose(*(one.tidy().set_index("term").loc["x"] for one in (fit, rest)), rtol=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("formula", ["I(x > 0) ~ x + mood", "rating ~ measure + mood"])
def test_complete_separation_is_named_under_every_link(link, formula):
    family = "ordinal" if "rating" in formula else "binomial"
    with pytest.warns(dst.DecisionStatsWarning, match="Separation by (x|measure):"):
        assert "NOT CONVERGED" in dst.glm(formula, TABLE, family=family, link=link).summary()


def test_counts_without_overdispersion_give_the_poisson_fit():
    table = TABLE.assign(count=3 + TABLE.y)
    with pytest.warns(dst.DecisionStatsWarning, match="theta is infinite"):
        fit = dst.glm("count ~ x", table, family="negative_binomial")
    pd.testing.assert_frame_equal(fit.tidy(), dst.glm("count ~ x", table, family="poisson").tidy(), rtol=1e-4)


def test_an_ordinal_response_may_be_numbers_or_ordered_words():
    words = ["never", "rarely", "sometimes", "often", "always"]
    table = TABLE.assign(said=np.array(words)[TABLE.rating - 1], signed=TABLE.rating * 10 - 30)
    table["ordered"] = pd.Categorical(table.said, ["unused", *words], ordered=True)
    written = 'factor(said, levels = c("never", "rarely", "sometimes", "often", "always"))'
    plain, *others = (
        dst.glm(f"{name} ~ x", table, family="ordinal") for name in ("rating", "signed", "ordered", written)
    )
    for other in others:
        pd.testing.assert_frame_equal(other.tidy(), plain.tidy())
    assert_allclose(others[0].predict(), plain.predict() * 10 - 30)
    assert_allclose(others[1].probabilities()[words] @ np.arange(1, 6), plain.predict())
    assert "never|rarely" in others[2].summary()
    for unordered in (table, table.astype({"said": "category"})):
        with pytest.raises(dst.DataError, match="order of said's categories"):
            dst.glm("said ~ x", unordered, family="ordinal")


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("share ~ x", {}, "number of trials as weights="),
        ("share ~ x", {"weights": "w"}, "whole number of events out of w"),
        ("hits ~ x", {"weights": "n"}, "proportion from 0 to 1"),
        ("y ~ x", {"weights": "hits"}, "above 0, but row"),
        ("y ~ x", {"weights": "mood"}, "must be numbers"),
        ("y ~ x", {"weights": TABLE.n}, "name of a column"),
        ("y ~ x", {"cluster": ["user", "task"]}, "one column"),
        ("y ~ x", {"inference": "robust"}, "not known"),
        ("y ~ x", {"family": "ordinal"}, "3 to 101 categories"),
        ("measure ~ x", {"family": "ordinal"}, "3 to 101 categories"),
        ("wait ~ x", {"family": "negative_binomial"}, "a count"),
        ("wait ~ 0 + x", {"family": "gamma", "link": "inverse"}, "negative means"),
    ],
)
def test_weights_and_settings_that_do_not_fit(formula, settings, message):
    with pytest.raises(dst.DataError, match=message):
        dst.glm(formula, TABLE, **settings)


def test_rs_spelling_of_gamma_says_which_link_it_gets_at_the_callers_line():
    with pytest.warns(dst.DecisionStatsWarning, match="log link.*R's default is the inverse") as caught:
        assert "gamma (log link)" in dst.glm("wait ~ mood", TABLE, family="Gamma").summary()
    assert caught[0].filename == __file__
    curve = dst.glm("wait ~ mood", TABLE, family="Gamma", link="inverse").curve("mood").tidy()
    assert_allclose(curve.estimate, TABLE.groupby("mood").wait.mean())
    assert ((curve.conf_low < curve.estimate) & (curve.estimate < curve.conf_high)).all()


def test_the_summary_has_r_squared_and_no_p_of_zero():
    fit = dst.glm("I(x + w / 1000) ~ x", SIMULATED, family="gaussian", cluster=None)
    assert fit.tidy().p_value[1] == 0
    assert "<0.001" in fit.summary().splitlines()[-1]
    r = np.corrcoef(SIMULATED.x, SIMULATED.measure)[0, 1]
    line = f"R²: {r**2:.3f}, adjusted {1 - (1 - r**2) * 863 / 862:.3f}"
    assert line in dst.glm("measure ~ x", SIMULATED, family="gaussian").summary()
