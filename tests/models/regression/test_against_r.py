"""R's numbers and names: frozen on simulated data, and on the 39 players where those are at hand."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import decisionstats as dst
from benchmarks.models import FORMULAS, players
from tests.models.regression_cases import FROZEN, SIMULATED

R = pd.read_csv(FROZEN / "models_r.csv")
ROWS = [0, 199, 499]


def cases(fitter):
    for (family, formula), rows in R[R.fitter == fitter].groupby(["family", "formula"], sort=False):
        settings = {"link": "probit"} if family == "probit" else {"family": family}
        values = {kind: part.set_index("term").value for kind, part in rows.groupby("kind")}
        yield pytest.param(formula, settings, values, id=f"{family}: {formula}")


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases("glm")))
def test_glm(formula, settings, r):
    with warnings.catch_warnings():
        if r["estimate"].isna().any():
            warnings.filterwarnings("ignore", "Aliased")
        plain, clustered = (
            dst.glm(formula, SIMULATED, cluster=by, inference="wald", **settings) for by in (None, "auto")
        )
    table = plain.tidy()
    assert list(table.term) == list(r["estimate"].index)
    assert_allclose(table.estimate, r["estimate"], rtol=1e-6, atol=1e-8)
    assert_allclose(table.std_error.dropna(), r["std_error"], rtol=1e-6)
    assert_allclose(clustered.tidy().std_error.dropna(), r["clustered"], rtol=1e-6)
    assert_allclose(plain.loglik, r["loglik"], atol=1e-5)
    # Three rows, two of them beyond the data: transforms and levels must be those of the fit.
    assert_allclose(plain.predict(SIMULATED.iloc[ROWS].assign(x=[-4.5, 0.1, 5])), r["predicted"], rtol=1e-6)


@pytest.mark.parametrize(("formula", "settings", "r"), list(cases("glmer")))
def test_glmer(formula, settings, r):
    fit = dst.glmer(formula, SIMULATED, inference="wald", **settings)
    table, spreads = fit.tidy(), fit.group_sds().set_index("term").estimate
    assert list(table.term) == list(r["estimate"].index)
    assert_allclose([fit.loglik, fit.aic], [r["loglik"].item(), r["aic"].item()], rtol=0, atol=1e-5)
    assert_allclose(table.estimate, r["estimate"], rtol=1e-3)
    assert_allclose(table.std_error, r["std_error"], rtol=1e-3)
    assert sorted(spreads.index) == sorted(r["spread"].index)
    assert_allclose(spreads[r["spread"].index], r["spread"], rtol=1e-3)
    assert_allclose(fit.predict()[ROWS], r["fitted"], rtol=1e-3)


def test_group_effects_and_their_sds_are_lme4s():
    formula, _, r = next(cases("ranef")).values
    effects = dst.glmer(formula, SIMULATED).group_effects()
    effects = effects.set_index(effects.level + " " + effects.term).loc[r["estimate"].index]
    assert_allclose(effects.estimate, r["estimate"], atol=1e-3)
    assert_allclose(effects.std_error, r["std_error"], rtol=1e-3)


@pytest.mark.parametrize("name", ["glm", "glm_clustered", "intercepts", "slopes"])
def test_the_39_players(reference, name):
    r = pd.read_csv(reference / "models.csv").query("model == @name").set_index("term")
    r = r.rename({"cor user": "cor (Intercept),scale(iteration)|user"})
    if name in FORMULAS:
        fit, rtol, atol = dst.glmer(FORMULAS[name], players(), inference="wald"), 1e-3, 0
    else:
        cluster = "auto" if name == "glm_clustered" else None
        fit, rtol, atol = (
            dst.glm("pareto ~ z + iteration + function", players(), cluster=cluster, inference="wald"),
            0,
            1e-6,
        )
    ours = pd.concat([fit.tidy(), fit.group_sds()]).set_index("term")
    columns = ["estimate", "std_error"]
    theirs = r.drop("loglik", errors="ignore")
    assert sorted(ours.index) == sorted(theirs.index)
    assert_allclose(ours.loc[theirs.index, columns].to_numpy(float), theirs[columns], rtol=rtol, atol=atol)
    if "loglik" in r.index:
        assert np.isclose(fit.loglik, r.estimate["loglik"], rtol=0, atol=1e-4)
