"""Mixed models: singular fits, refusals, small-sample tests and explained variance."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import decisionstats as dst
from tests.models.regression_cases import SIMULATED, D


@pytest.mark.parametrize("groups", ["(1 | user)", "(x | user)", "(x || user)"])
def test_identical_users_give_a_singular_fit(groups):
    table = pd.concat([D.assign(user=user) for user in range(6)])
    with pytest.warns(dst.DecisionStatsWarning, match="Singular fit"):
        fit = dst.glmer(f"y ~ x + {groups}", table, inference="wald")
    plain = dst.glm("y ~ x", table, cluster=None)
    assert fit.singular
    assert fit.converged
    assert (fit.group_sds().query("kind == 'sd'").estimate == 0).all()
    assert_allclose(fit.aic, plain.aic + 2 * len(fit.group_sds()))
    assert_allclose(fit.tidy().std_error, plain.tidy().std_error, rtol=1e-4)


def test_a_pickled_model_predicts_and_refits_the_same():
    fit = dst.glmer("y ~ bs(x, df = 4) + scale(w) * mood + (1 | user)", SIMULATED)
    restored = pickle.loads(pickle.dumps(fit))
    assert_array_equal(restored.predict(SIMULATED[:9]), fit.predict(SIMULATED[:9]))
    assert_allclose(restored.refit(fit.rows).loglik, fit.loglik)


def test_a_dataset_gives_what_its_table_gives(labelled):
    formula = "pareto ~ acr_scaled + iteration + (1 | user) + (1 | function)"
    fit = dst.glmer(formula, labelled)
    assert_array_equal(fit.predict(labelled), dst.glmer(formula, dst.to_frame(labelled)).predict(labelled))
    assert "the event is Pareto" in fit.summary()
