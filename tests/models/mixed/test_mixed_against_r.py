"""The numbers of lmerTest, glmmTMB and ordinal, frozen on a simulated, unbalanced study with empty cells."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import decisionstats as dst
from tests.models.regression_cases import FROZEN

pytestmark = pytest.mark.filterwarnings("ignore:Aliased", "ignore:Singular fit")
STUDY = pd.read_csv(FROZEN / "mixed_simulated.csv")
R = pd.read_csv(FROZEN / "mixed_r.csv")


def cases(fitter):
    for (formula, settings), rows in R[R.fitter == fitter].groupby(["formula", "settings"], sort=False):
        values = {kind: part.set_index("term").value.dropna() for kind, part in rows.groupby("kind")}
        yield pytest.param(formula, json.loads(settings), values, id=f"{formula} {settings}")


def assert_same_fit(fit, table, r):
    assert fit.converged
    assert_allclose(fit.loglik, r["loglik"].item(), rtol=0, atol=1e-4)
    sds = fit.group_sds().query("kind == 'sd'").set_index("term").estimate
    assert_allclose(sds, r["spread"][sds.index], rtol=1e-3, atol=1e-4)
    if "estimate" in r:
        assert sorted(table.index) == sorted(r["estimate"].index)
        assert_allclose(table.estimate, r["estimate"][table.index], rtol=1e-3, atol=1e-4)
        assert_allclose(table.std_error, r["std_error"][table.index], rtol=1e-3)


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases("lmer")))
def test_lmer_is_lmertests(formula, settings, r):
    fit = dst.lmer(formula, STUDY, **settings)
    table = fit.tidy().dropna().set_index("term")
    assert_same_fit(fit, table, r)
    assert fit.singular == r["singular"].item()
    assert_allclose(fit.dispersion**0.5, r["sigma"], rtol=1e-5)
    assert_allclose(table.df, r["df"], rtol=1e-3)
    assert_allclose(table.p_value, r["p_value"], rtol=1e-3, atol=1e-7)
    joint = fit._test_jointly(np.eye(len(table))[1:])
    assert_allclose([joint.statistic, joint.den_df, joint.p_value], r["joint"], rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases("glmer")))
def test_glmer_with_wald_tests_is_glmmtmbs_or_clmms(formula, settings, r):
    fit = dst.glmer(formula, STUDY, inference="wald", **settings)
    tables = [fit.tidy().dropna(subset="estimate")]
    if settings.get("family") == "ordinal":
        tables.append(fit.thresholds())
    assert_same_fit(fit, pd.concat(tables).set_index("term"), r)
    if "theta" in r:
        assert_allclose(fit.family.theta, r["theta"], rtol=1e-3)
