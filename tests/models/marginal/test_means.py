"""Marginal means and their contrasts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import decisionstats as dst
from tests.models.marginal_cases import BY_R, FULL, HOLED, model, without_alias_warning

JOBS = {
    "means": lambda fit: fit.means("group"),
    "tasks": lambda fit: fit.means("task"),
    "pairs": lambda fit: fit.contrasts("group"),
    "doses": lambda fit: fit.contrasts("dose"),
    "pairs by task": lambda fit: fit.contrasts("group", by="task"),
    "pairs of cells": lambda fit: fit.contrasts(["group", "task"]),
    "slopes": lambda fit: fit.means("group", slope="x"),
    "pairs of slopes": lambda fit: fit.contrasts("group", slope="x"),
    "response means": lambda fit: fit.means("group", scale="response"),
    "response pairs": lambda fit: fit.contrasts("group", scale="response"),
    "response slopes": lambda fit: fit.means(["group", "task", "hint"], slope="x", scale="response"),
    "categories": lambda fit: fit.means(["group", "hint"], scale="response"),
    "ratios": lambda fit: fit.contrasts("group", scale="ratio"),
    "reference": lambda fit: fit.contrasts("group", reference="mild"),
    "custom": lambda fit: fit.contrasts(
        "group", custom={"ill": [-1, 0.5, 0.5], "worse": {"severe": 1, "mild": -1}}
    ),
    "proportional": lambda fit: fit.means("group", weights="proportional"),
    "at": lambda fit: fit.means("group", by="x", at={"x": [0, 2], "task": ["a", "c"]}),
}


def linear(formula, table=FULL):
    return without_alias_warning(dst.glm, formula, table, family="gaussian", cluster=None)


@pytest.mark.parametrize(("name", "job"), [case for case in BY_R if case[1] in JOBS])
def test_agrees_with_emmeans(name, job):
    ours, theirs = JOBS[job](model(name)).tidy(), BY_R[name, job]
    for column in ("std_error", "df"):
        assert_allclose(ours[column], theirs[column], rtol=1e-3, err_msg=column)
    for column in ("estimate", "conf_low", "conf_high"):
        assert_allclose(ours[column] / ours.std_error, theirs[column] / ours.std_error.array, 1e-3, 1e-3)
    if "p_value" in ours:
        assert_allclose(ours.p_value, theirs.p_value, rtol=1e-3, atol=1e-5)


@given(st.integers(0, 10**6))
def test_means_are_averages_of_predictions_over_the_whole_grid(seed):
    rng = np.random.default_rng(seed)
    factors = ["group", "task", "hint", "factor(dose)"]
    terms = ["*".join(rng.choice([*factors, "log(w)"], 2, replace=False)) for _ in range(2)]
    fit = linear(f"measure ~ {' + '.join(factors + terms)} + offset(x)")
    names = ["group", "task", "hint", "dose"]
    grid = pd.MultiIndex.from_product([FULL[name].unique() for name in names], names=names).to_frame(
        index=False
    )
    grid = grid.assign(w=FULL.w.mean(), x=FULL.x.mean())
    of, by = rng.choice(names, 2, replace=False).tolist()
    expected = grid.assign(y=fit.predict(grid)).groupby([by, of]).y.mean()
    assert_allclose(fit.means(of, by=by).tidy().set_index([by, of]).estimate[expected.index], expected)


def test_many_factors_need_no_whole_grid():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"f{k}": rng.choice(list("abcd"), 400) for k in range(25)}).assign(
        y=rng.normal(size=400)
    )
    fit = linear("y ~ .", table)
    found = fit.contrasts("f0", reference="a", adjust="none").tidy()
    assert_allclose(found[["estimate", "p_value"]], fit.tidy()[["estimate", "p_value"]][1:4])


def test_what_needs_an_empty_cell_is_marked_whatever_the_contrasts():
    for group in ("group", "C(group, contr.sum)"):
        fit = linear(f"measure ~ {group} * task + hint", HOLED)
        found = fit.means("group")
        assert list(found.tidy().estimate.isna()) == [False, True, False]
        assert "not estimable" in found.summary()
        assert [note.kind for note in found.notes] == ["not_estimable"]
        assert fit.means("hint").tidy().estimate.isna().all()
        assert fit.contrasts("hint").tidy().estimate.notna().all()
        assert fit.means("group", at={"task": ["a", "c"]}).tidy().estimate.notna().all()
        assert list(fit.curve("group", by="task").tidy().estimate.isna()) == [
            place == 4 for place in range(9)
        ]


def test_clustered_contrasts_use_the_fits_own_tests():
    fit = dst.glm("y ~ group + x", FULL)
    found, columns = (
        fit.contrasts("group", reference="control", adjust="none").tidy(),
        ["estimate", "df", "p_value"],
    )
    assert list(found.contrast) == ["mild - control", "severe - control"]
    assert_allclose(found[columns], fit.tidy()[columns][1:3])
    assert_allclose(fit.means(slope="x").tidy()[columns], fit.tidy()[columns][3:])


def test_bayesian_means_summarise_the_draws():
    fit = dst.bayes_glmer("y ~ group + x + (1 | user)", FULL, rng=0)
    intercept, mild, _, slope = fit.parameters.coefficients.T
    control = special.expit(intercept + slope * FULL.x.mean())
    difference = control - special.expit(intercept + slope * FULL.x.mean() + mild)
    assert_allclose(fit.means("group", scale="response").tidy().estimate[0], control.mean())
    found = fit.contrasts("group", scale="response").tidy().iloc[0]
    assert_allclose([found.conf_low, found.conf_high], np.quantile(difference, [0.025, 0.975]))
    assert found.prob_positive == (difference > 0).mean()
    assert_allclose(fit.contrasts("group", scale="ratio").tidy().estimate[0], np.exp(-mild.mean()))


def test_columns_named_as_the_tables_own_are_kept():
    fit = linear("measure ~ df * contrast", FULL.rename(columns={"group": "df", "task": "contrast"}))
    found = fit.contrasts("df", by="contrast")
    assert list(found.tidy().columns[:3]) == ["contrast_original", "term", "contrast"]
    assert found.plot().get_legend()
    assert fit.means("df", by="contrast").plot().get_legend()


def test_plots_show_the_tables():
    fit = model("lm")
    means, pairs = fit.means("group"), pickle.loads(pickle.dumps(fit.contrasts("group")))
    assert_allclose(means.plot().lines[-1].get_ydata(), means.tidy().estimate)
    assert_allclose(pairs.plot().lines[-1].get_xdata(), pairs.tidy().estimate)
    assert len(fit.means("group", by=["hint", "task"]).plot().axes) == 3
    assert model("logistic").contrasts("group", scale="ratio").plot().get_xscale() == "log"
    assert [text.get_text() for text in model("lm_holed").means("group").plot().texts] == ["not estimable"]


@pytest.mark.parametrize(
    ("of", "settings", "message"),
    [
        ("grup", {}, "Did you mean 'group'"),
        ("x", {}, "enters the model as a number"),
        (None, {}, "two or more levels"),
        ("group", {"by": "group"}, "another column"),
        ("group", {"slope": "task"}, "has no slope"),
        ("group", {"reference": "Mild"}, "no level 'Mild'. Did you mean 'mild'"),
        (["group", "task"], {"reference": "mild"}, "one level of each"),
        ("group", {"custom": {"a": [1, -1]}}, "3 numbers, not all 0, in the order control, mild, severe"),
        ("group", {"custom": [1, -1, 0]}, "dict of weights"),
        ("group", {"custom": {"a": [1, -1, 0]}, "adjust": "tukey"}, "use one of 'holm'"),
        ("group", {"at": {"x": "high"}}, "holds numbers"),
        ("group", {"at": {"x": []}}, "one or more values"),
        ("group", {"scale": "ratio"}, "logit or log link"),
        ("x", {"at": {"x": np.arange(200)}}, "pass the limit"),
    ],
)
def test_bad_requests(of, settings, message):
    with pytest.raises(dst.DataError, match=message):
        model("lm").contrasts(of, **settings)


@pytest.mark.parametrize("response", ["log(y + 1)", "log(1 + y)", "log1p(y)"])
def test_a_constant_inside_the_logarithm_is_undone_too(response):
    table = pd.DataFrame({"group": [*"aabb"], "y": [0, 3, 2, 11]})
    means = dst.glm(f"{response} ~ group", table, family="gaussian").means("group", scale="response")
    assert means.quantity == "Back-transformed mean of y"
    assert means.tidy()["estimate"].tolist() == pytest.approx([np.sqrt(1 * 4) - 1, np.sqrt(3 * 12) - 1])


def test_results_that_rounding_would_spoil_are_refused():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": [*"ab"] * 30, "x": rng.normal(size=60), "y": rng.normal(size=60)})
    near, far, too_far = (
        dst.glm("y ~ group * x", table.assign(x=table["x"] + shift), family="gaussian")
        for shift in (0, 1e5, 1e8)
    )
    pd.testing.assert_frame_equal(near.means("group").tidy(), far.means("group").tidy(), rtol=1e-4)
    for call in (lambda: too_far.means("group"), lambda: too_far.curve("group"), lambda: dst.anova(too_far)):
        with pytest.raises(dst.DataError, match=r"rounding.*scale\(x\)"):
            call()


def test_marginal_effects_leave_out_the_baseline_of_a_pareto_model(labelled):
    fit = dst.pareto_model("~ iteration", labelled, placebos=0)
    assert fit.marginal_effects()["term"].tolist() == ["iteration"]
