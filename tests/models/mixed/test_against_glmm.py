import glmm
import numpy as np
import pandas as pd
import pytest

import decisionstats as dst


@pytest.mark.filterwarnings("ignore::glmm.DiagnosticWarning", "ignore:Singular fit")
@pytest.mark.parametrize("family", ["binomial", "poisson", "gaussian"])
@pytest.mark.parametrize("seed", range(12))
def test_random_crossed_designs_match_an_independent_fit(seed, family):
    rng = np.random.default_rng(seed)
    rows, users, tasks = rng.integers([150, 5, 3], [600, 40, 10])
    user, task, x = rng.integers(users, size=rows), rng.integers(tasks, size=rows), rng.normal(size=rows)
    user_sd, task_sd = rng.choice([0, 0.3, 1.2], 2)
    eta = 0.5 * x + rng.normal(0, user_sd, users)[user] + rng.normal(0, task_sd, tasks)[task]
    y = {
        "binomial": eta + rng.logistic(size=rows) > 0,
        "poisson": rng.poisson(np.exp(eta)),
        "gaussian": eta + rng.normal(size=rows),
    }[family]
    table = pd.DataFrame({"y": y.astype(float), "x": x, "user": user.astype(str), "task": task.astype(str)})
    formula = "y ~ x + (1 | user) + (1 | task)"
    ours, theirs = (
        dst.glmer(formula, table, family=family, inference="wald"),
        glmm.fit(table, formula, family, reml=False),
    )
    assert ours.converged
    assert ours.loglik == pytest.approx(theirs.loglik, abs=1e-3)
    np.testing.assert_allclose(ours.tidy()["estimate"], theirs.beta, atol=2e-3)
    np.testing.assert_allclose(ours.tidy()["std_error"], np.sqrt(np.diag(theirs.vcov)), rtol=0.01)
