"""Weights, families and clustered errors against R's glm, sandwich, estimatr, MASS, ordinal and emmeans."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import decisionstats as dst
from tests.models.regression_cases import FROZEN, unbalanced

R = pd.read_csv(FROZEN / "glm_r.csv", keep_default_na=False)
TABLE = unbalanced()
pytestmark = pytest.mark.filterwarnings("ignore:Aliased")


def cases(rows):
    for key, case in rows.groupby(["formula", "family", "link", "weights"], sort=False):
        formula, family, link, weights = key
        values = {kind: part.set_index("term").value for kind, part in case.groupby("kind")}
        settings = {"family": family, "link": link, "weights": weights or None}
        yield pytest.param(formula, settings, values, id=" ".join(key))


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases(R[R.family != "ordinal"])))
def test_estimates_and_three_kinds_of_error(formula, settings, r):
    plain = dst.glm(formula, TABLE, cluster=None, **settings)
    table = plain.tidy().dropna()
    assert list(table.term) == list(r["estimate"].index)
    assert_allclose(table.estimate, r["estimate"], rtol=1e-6)
    assert_allclose(table.std_error, r["std_error"], rtol=1e-6)
    assert_allclose(plain.aic, r["aic"], rtol=0, atol=1e-5)
    assert_allclose(plain.r_squared, r["r_squared"], rtol=1e-6)
    wald = dst.glm(formula, TABLE, inference="wald", **settings).tidy().dropna()
    assert_allclose(wald.std_error, r["hc1"], rtol=1e-6)
    assert (wald.df == 13).all()
    default = dst.glm(formula, TABLE, **settings).tidy().dropna()
    assert_allclose(default.std_error, r["cr2"], rtol=1e-6)
    assert_allclose(default.df, r["df"], rtol=1e-5)
    if "theta" in r:
        assert_allclose(plain.family.theta, r["theta"], rtol=1e-6)


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases(R[R.family == "ordinal"])))
def test_ordinal(formula, settings, r):
    fit = dst.glm(formula, TABLE, cluster=None, **settings)
    table = pd.concat([fit.thresholds(), fit.tidy()])
    assert list(table.term) == list(r["estimate"].index)
    assert_allclose(table.estimate, r["estimate"], rtol=1e-6)
    assert_allclose(table.std_error, r["std_error"], rtol=1e-6)
    assert_allclose(fit.aic, r["aic"], rtol=0, atol=1e-5)
    assert_allclose(fit.probabilities(TABLE[:1]).iloc[0], r["probabilities"], rtol=1e-6)
    if "mean" in r:
        wald = dst.glm(formula, TABLE, inference="wald", **settings)
        assert_allclose(pd.concat([wald.thresholds(), wald.tidy()]).std_error, r["hc1"], rtol=1e-4)
        curve = fit.curve("mood").tidy()
        assert_allclose(curve.estimate, r["mean"], rtol=1e-6)
        assert_allclose(curve.std_error, r["mean_error"], rtol=1e-5)
        assert_allclose(fit.r_squared, r["r_squared"], rtol=1e-6)
