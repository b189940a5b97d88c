"""Mixed models: singular fits, pickling and the sparse algebra."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import decisionstats as dst
from decisionstats._numerics.regression import sparse_cholesky as sparse
from tests.models.regression_cases import SIMULATED, D


@pytest.mark.parametrize("groups", ["(1 | user)", "(x | user)", "(x || user)"])
def test_identical_users_give_a_singular_fit(groups):
    table = pd.concat([D.assign(user=user) for user in range(6)])
    with pytest.warns(dst.DecisionStatsWarning, match="Singular fit"):
        fit = dst.glmer(f"y ~ x + {groups}", table)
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


@given(st.integers(0, 10**6))
def test_sparse_algebra_is_dense_algebra(seed):
    rng = np.random.default_rng(seed)
    codes = [pd.factorize(rng.integers(rng.integers(2, 12), size=25))[0] for _ in range(3)]
    widths = rng.integers(1, 4, 3).tolist()
    z, x, weights = rng.normal(size=(25, sum(widths))), rng.normal(size=(25, rng.integers(3))), rng.random(25)
    pattern = sparse.find_pattern(codes, widths, *x.shape)
    size = len(pattern.starts) - 1
    dense = np.hstack([np.zeros((25, size - x.shape[1])), x])
    np.put_along_axis(dense, pattern.unknowns.astype(int), z, axis=1)
    inverse = np.linalg.inv(dense.T * weights @ dense + np.eye(size))
    factor = sparse.cross_product(pattern, z, x, weights)
    factor[pattern.starts[:-1]] += 1
    sparse.factorize(pattern, factor)
    columns = np.repeat(np.arange(size), np.diff(pattern.starts))
    assert_allclose(sparse.selected_inverse(pattern, factor), inverse[pattern.rows, columns], atol=1e-10)


def test_a_dataset_gives_what_its_table_gives(labelled):
    formula = "pareto ~ acr_scaled + iteration + (1 | user) + (1 | function)"
    fit = dst.glmer(formula, labelled)
    assert_array_equal(fit.predict(labelled), dst.glmer(formula, dst.to_frame(labelled)).predict(labelled))
    assert "the event is Pareto" in fit.summary()
