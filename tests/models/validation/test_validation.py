import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, StratifiedKFold, cross_val_predict

import decisionstats as dst


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    user, x = np.repeat(np.arange(24), 20), rng.normal(size=480)
    return pd.DataFrame(
        {
            "user": user,
            "function": rng.choice(list("abc"), 480),
            "x": x,
            "y": x + rng.normal(size=24)[user] + rng.logistic(size=480) > 0.5,
            "habit": user % 3 == 0,
            "amount": 2 * x + rng.normal(size=480),
        },
        index=np.arange(480) // 2,
    )


def scores(validation, column="estimate"):
    return validation.tidy().set_index("metric")[column]


@settings(max_examples=8)
@given(st.integers(2, 30), st.sampled_from(["user", "function"]), st.integers(0, 99))
def test_a_group_is_held_out_whole(table, folds, groups, seed):
    fold = dst.cross_validate(dst.tree("y ~ x", table), folds, groups, rng=seed).predictions()["fold"]
    assert (pd.Series(fold.to_numpy()).groupby(table[groups].to_numpy()).nunique() == 1).all()
    assert fold.nunique() == min(folds, table[groups].nunique())


def test_knowing_the_players_earns_nothing_by_default(table):
    model = dst.tree("habit ~ user", table)
    assert dst.cross_validate(model, groups=None, rng=0).accuracy == 1
    assert dst.cross_validate(model, rng=0).accuracy == pytest.approx(2 / 3)


def test_logistic_predictions_and_scores_by_hand(table):
    validation = dst.cross_validate(dst.glm("y ~ x", table), rng=0)
    rows, y = validation.predictions(), table["y"].to_numpy()
    peer = LogisticRegression(C=np.inf, tol=1e-10)
    p = cross_val_predict(peer, table[["x"]], y, cv=PredefinedSplit(rows["fold"]), method="predict_proba")[
        :, 1
    ]
    np.testing.assert_allclose(rows["probability_TRUE"], p, atol=1e-6)
    share, right = y.mean(), (p >= 0.5) == y
    log_loss, fold = -np.log(np.where(y, p, 1 - p)).mean(), rows["fold"].to_numpy()
    auc = np.mean([(p[y & (fold == k)][:, None] > p[~y & (fold == k)]).mean() for k in np.unique(fold)])
    expected = [right.mean(), right[y].mean(), right[~y].mean(), log_loss, auc]
    np.testing.assert_allclose(scores(validation), expected, atol=1e-5)
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    np.testing.assert_allclose(scores(validation, "baseline"), [1 - share, 0, 1, entropy, 0.5])
    assert validation.confusion().loc["TRUE", "FALSE"] == (y & ~right).sum()
    folds = validation.by_fold()
    assert np.average(folds["accuracy"], weights=folds["n"]) == pytest.approx(right.mean())
    assert len(validation.plot().axes) == 2


def test_transforms_are_learnt_inside_each_fold(table):
    # Without an intercept, the predictions depend on the mean that scale learnt.
    validation = dst.cross_validate(dst.glm("amount ~ scale(x) - 1", table, family="gaussian"), 3, rng=0)
    rows = validation.predictions()
    for fold in (1, 2, 3):
        held = (rows["fold"] == fold).to_numpy()
        centred = table[["x"]] - table["x"][~held].mean()
        line = LinearRegression(fit_intercept=False).fit(centred[~held], table["amount"][~held])
        np.testing.assert_allclose(rows["prediction"][held], line.predict(centred[held]))
    errors = rows["prediction"].to_numpy() - table["amount"].to_numpy()
    assert scores(validation)["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert scores(validation, "baseline")["rmse"] == pytest.approx(table["amount"].std(ddof=0))
    assert validation.plot().get_ylabel() == "Held-out RMSE"


@pytest.mark.parametrize(("name", "options"), [("glmer", {}), ("bayes_glmer", {"rng": 0})])
def test_mixed_models_predict_new_players(table, name, options):
    validation = dst.cross_validate(getattr(dst, name)("y ~ x + (1 | user)", table, **options), 2, rng=0)
    assert scores(validation)["log_loss"] < scores(validation, "baseline")["log_loss"]


def test_a_class_that_one_player_alone_shows(table):
    kinds = np.where(table["user"] == 0, "rare", np.where(table["x"] > 0, "high", "low"))
    validation = dst.cross_validate(dst.tree("kind ~ x", table.assign(kind=kinds)), rng=0)
    assert validation.confusion().loc["rare"].sum() == 20
    assert scores(validation)["recall_rare"] == 0
    assert "probability 0" in validation.summary()


@pytest.mark.parametrize(
    ("response", "family", "groups", "peer"),
    [
        ("y", "binomial", "user", GroupKFold),
        ("y", "binomial", None, StratifiedKFold),
        ("amount", "gaussian", None, KFold),
    ],
)
def test_the_folds_are_scikit_learns(table, response, family, groups, peer):
    fold = dst.cross_validate(dst.glm(f"{response} ~ x", table, family=family), 7, groups, rng=0).fold
    splitter = peer(7, shuffle=True, random_state=np.random.default_rng(0).integers(2**32))
    for number, (_, tested) in enumerate(splitter.split(table, table["y"], table.get(groups)), 1):
        np.testing.assert_array_equal(np.flatnonzero(fold == number), tested)


def test_the_model_of_habit_is_scikit_learns(table):
    habit = np.random.default_rng(1).beta(2 + table["y"], 3)
    validation = dst.cross_validate(
        dst.tree("pareto ~ x", table.assign(pareto=table["y"], habit=habit)), 3, rng=0
    )
    covariates, peer = (
        np.column_stack([np.log(habit / (1 - habit)), habit]),
        LogisticRegression(C=1e4, tol=1e-10),
    )
    expected = cross_val_predict(
        peer, covariates, ~table["y"], cv=PredefinedSplit(validation.fold), method="predict_proba"
    )
    np.testing.assert_allclose(validation.from_habit, expected, atol=1e-5)


def test_the_seed_decides_the_folds(table):
    model = dst.tree("y ~ x", table)
    first, again, other = (dst.cross_validate(model, 3, rng=seed).fold for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 481, "groups": None}, "480 rows"),
        ({"groups": "session"}, "no column session"),
        ({"groups": [1, 2]}, "a label for each of its 480 rows"),
        ({"groups": [1] * 480}, "only one group"),
        ({"groups": [None, 1, 2] * 160}, "missing in row 0"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(dst.DataError, match=message):
        dst.cross_validate(dst.tree("y ~ x", table), **options)


def test_a_regression_cannot_predict_a_held_out_fixed_level(table):
    with pytest.raises(dst.DataError, match=r"Fold 1 of 3, holding out by function(.|\n)*\(1 \| factor\)"):
        dst.cross_validate(dst.glm("y ~ x + function", table), groups="function", rng=0)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_breaks_no_tie_between_cells_with_the_same_share(seed):
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame(
        [(user, cell, y) for user in range(3) for cell in "abcdef" for y in [0, 1] * rng.integers(1, 4)],
        columns=["user", "cell", "y"],
    )
    extra = pd.DataFrame({"user": [0, 0, 0, 1, 1, 1, 2, 2, 2], "cell": "A", "y": [1, 1, 0] * 3})
    rows = pd.concat([cells, extra])
    found = [
        dst.cross_validate(dst.glm(f"y ~ {terms}", rows, cluster=None), rng=0)
        for terms in ("cell", "0 + cell")
    ]
    assert (found[0].predictions()["prediction"] == found[0].classes[0]).all()
    pd.testing.assert_frame_equal(found[0].tidy(), found[1].tidy())
