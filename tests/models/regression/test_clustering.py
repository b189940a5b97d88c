"""CR2 errors and their tests, against the definitions written with matrices of rows by rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import decisionstats as dst
from benchmarks.glm_calibration import rejection_rates
from decisionstats._numerics.regression import sandwich
from tests.models.regression_cases import SIMULATED, unbalanced


def inverse_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-9
    return vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T


def by_definition(x, y, clusters, contrasts):
    """The covariance of the contrasts, and the degrees of freedom of its Wishart approximation."""
    solver = np.linalg.pinv(x)
    residual_maker = np.eye(len(x)) - x @ solver
    # Each cluster's adjusted score is this matrix times y.
    makers = np.array(
        [
            contrasts @ solver[:, own] @ inverse_root(residual_maker[np.ix_(own, own)]) @ residual_maker[own]
            for own in (clusters == cluster for cluster in np.unique(clusters))
        ]
    )
    scaled = inverse_root(np.sum(makers @ makers.mT, axis=0)) @ makers
    forms = np.einsum("gsi,gtj->stij", scaled, scaled)
    total_variance = 2 * np.sum(((forms + forms.mT) / 2) ** 2)  # var(y'Ay) = 2 tr(A²) for a symmetric A
    return (makers @ y).T @ (makers @ y), len(contrasts) * (len(contrasts) + 1) / total_variance


@pytest.mark.filterwarnings("ignore:No clustered")
@given(st.integers(0, 10**6), st.sampled_from(["", "+ user", "+ I(user == 0)"]))
def test_errors_and_tests_are_those_of_the_definition(seed, more):
    rng = np.random.default_rng(seed)
    players = rng.integers(6, 14)
    user = rng.permutation(
        np.repeat(np.arange(players), rng.integers(1 + 2 * ("+ user" in more), 9, players))
    )
    table = pd.DataFrame(rng.normal(size=(len(user), 4)), columns=[*"yabc"]).assign(user=user)
    fit = dst.glm(
        f"y ~ a + b + c {more.replace('user == 0', 'first')}",
        table.assign(first=user == 0),
        family="gaussian",
    )
    x, rows = fit._matrices(fit.rows).fixed, np.eye(len(fit.terms))[1:4]
    for row, found in zip(rows, fit.tidy()[1:4].itertuples(), strict=True):
        variance, df = by_definition(x, table.y.to_numpy(), user, row[None])
        assert_allclose([found.std_error**2, found.df], [variance.item(), df], rtol=1e-5)
    contrasts = rng.normal(size=(2, 3)) @ rows
    covariance, df = by_definition(x, table.y.to_numpy(), user, contrasts)
    values = contrasts @ fit.parameters.coefficients[0]
    statistic = values @ np.linalg.solve(covariance, values) * (df - 1) / (2 * df)
    expected = statistic, 2, df - 1, stats.f.sf(statistic, 2, df - 1)
    assert_allclose(fit._test_jointly(contrasts), expected, rtol=1e-5)


def test_a_balanced_design_gives_hotellings_exact_test():
    table = SIMULATED.groupby(["user", "mood"], as_index=False).measure.mean()
    fit = dst.glm("measure ~ mood", table, family="gaussian")
    means = table.pivot(index="user", columns="mood", values="measure").to_numpy()
    differences = means[:, 1:] - means[:, :1]
    t_squared = (
        24 * differences.mean(axis=0) @ np.linalg.solve(np.cov(differences.T), differences.mean(axis=0))
    )
    assert_allclose(fit._test_jointly(np.eye(3)[1:])[:3], [t_squared * 22 / (2 * 23), 2, 22])
    assert_allclose(fit.tidy().p_value[1:], stats.ttest_1samp(differences, 0).pvalue)


def test_a_joint_test_that_cannot_be_made_has_no_p_value(monkeypatch):
    few = dst.glm("measure ~ task", SIMULATED[: 4 * 36], family="gaussian")
    assert np.isnan(few._test_jointly(np.eye(6)[1:]).p_value)
    fit = dst.glm("measure ~ task", SIMULATED, family="gaussian")
    assert fit._test_jointly(np.eye(6)[1:]).p_value < 1
    monkeypatch.setattr(sandwich, "MOST_JOINT_CELLS", 10)
    assert np.isnan(fit._test_jointly(np.eye(6)[1:]).p_value)


def test_three_players_against_eleven_keep_the_error_rate():
    default, wald = (
        rejection_rates("binomial", (3, 11), (3, 3, 8), 150, inference)
        for inference in ("small_sample", "wald")
    )
    assert default.mean() < 0.06
    assert wald.mean() > 0.1


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial", "ordinal"])
def test_a_weight_is_a_repeated_row(family):
    table = unbalanced()
    response = {"binomial": "y", "ordinal": "rating"}.get(family, "count")
    weighted = dst.glm(f"{response} ~ x + group", table, family=family, weights="iteration")
    repeated = dst.glm(
        f"{response} ~ x + group", table.loc[table.index.repeat(table.iteration)], family=family
    )
    pd.testing.assert_frame_equal(weighted.tidy(), repeated.tidy(), rtol=1e-6)
    assert_allclose(weighted.loglik, repeated.loglik)
    pd.testing.assert_frame_equal(weighted.marginal_effects(), repeated.marginal_effects(), rtol=1e-5)
    pd.testing.assert_frame_equal(weighted.calibration(1), repeated.calibration(1), rtol=1e-6)


def test_a_pickled_fit_keeps_its_tests_and_settings():
    table = unbalanced()
    fit = dst.glm("rating ~ x + group", table, family="ordinal", weights="n")
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.summary() == fit.summary() == restored.refit(table).summary()


@pytest.mark.parametrize(
    "person", ["id", "subject", "participant", "Subject", "participant_id", "PROLIFIC_PID"]
)
@pytest.mark.parametrize("step", ["trial", "step"])
def test_repeated_people_are_refused_until_the_user_chooses(person, step):
    table = SIMULATED.rename(columns={"user": person, "iteration": step})
    with pytest.raises(dst.DataError, match=f'cluster="{person}".*cluster=None'):
        dst.glm("y ~ x", table)
    assert dst.glm("y ~ x", table, cluster=person).tidy().equals(dst.glm("y ~ x", SIMULATED).tidy())
    assert dst.glm("y ~ x", table, cluster=None).cluster is None


def test_repeated_trials_are_refused_and_independent_rows_are_not():
    table = SIMULATED.rename(columns={"user": "who", "iteration": "trial"})
    with pytest.raises(dst.DataError, match="has trials"):
        dst.glm("y ~ x", table)
    one_row_each = table.assign(subject=table.index)
    for independent in (one_row_each, table.assign(subject="a"), table.assign(trial=table.index)):
        assert dst.glm("y ~ x", independent).cluster is None


def test_under_the_log_link_a_player_with_high_counts_has_high_leverage():
    # One player has 9 tenths of the counts, so the ratio of the conditions is nearly theirs alone.
    counts = np.array([[900, 990], *np.random.default_rng(0).poisson(11, (9, 2))])
    table = pd.DataFrame({"user": np.repeat(range(10), 2), "late": [0, 1] * 10, "y": counts.ravel()})
    found = dst.glm("y ~ late", table, family="poisson").tidy().iloc[1]
    shares, totals = counts / counts.sum(axis=0), counts.sum(axis=1)
    leverages = totals / totals.sum()
    variance = np.sum((shares[:, 1] - shares[:, 0]) ** 2 / (1 - leverages))
    assert found.std_error == pytest.approx(np.sqrt(variance), rel=0.05)
    assert found.df < 9


@pytest.mark.filterwarnings("ignore:No clustered")
def test_a_mean_has_no_error_if_players_own_dummies_hide_how_they_differ():
    fit = dst.glm("measure ~ user + mood", SIMULATED, family="gaussian")
    assert fit.means("mood").tidy()["std_error"].isna().all()
    assert fit.contrasts("mood").tidy()["std_error"].notna().all()


@pytest.mark.parametrize("inference", ["small_sample", "wald"])
def test_clusters_that_agree_by_luck_claim_no_certainty(inference):
    outcomes = {"a": [[1, 1, 1, 0]] * 3, "b": [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0]]}
    rows = [(f"{g}{user}", g, y) for g in outcomes for user, own in enumerate(outcomes[g]) for y in own]
    with pytest.warns(dst.DecisionStatsWarning, match=r"for \(Intercept\): every level of user"):
        fit = dst.glm("y ~ group", pd.DataFrame(rows, columns=["user", "group", "y"]), inference=inference)
    assert fit.tidy()["p_value"].isna().tolist() == [True, False]
    assert fit.means("group").tidy()["conf_low"].isna().tolist() == [True, False]
    assert fit.curve("group").tidy()["conf_low"].isna().tolist() == [True, False]
