"""Predictions, curves, marginal effects and their plots."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import decisionstats as dst
from tests.models.regression_cases import SIMULATED, D


@pytest.fixture(scope="module")
def mixed():
    return dst.glmer("y ~ x + mood + (1 + x | user) + (1 | task)", SIMULATED)


def test_a_new_user_is_the_average_or_the_typical_one(mixed):
    new = pd.DataFrame({"x": [2.0], "mood": "high", "user": "nobody", "task": "levy"})
    intercept, slope = mixed.tidy().estimate[:2]
    eta = intercept + 2 * slope + mixed.group_effects().query("level == 'levy'").estimate.item()
    first, second, correlation, _ = mixed.group_sds().estimate
    sd = np.sqrt(first**2 + 4 * second**2 + 4 * correlation * first * second)
    average = integrate.quad(lambda u: special.expit(eta + sd * u) * stats.norm.pdf(u), -9, 9)[0]
    assert_allclose(mixed.predict(new), average, rtol=1e-7)
    assert_allclose(mixed.predict(new.drop(columns="user"), as_new="user"), average, rtol=1e-7)
    assert_allclose(mixed.predict(new, new_groups="typical"), special.expit(eta))
    assert_allclose(mixed.predict(new, scale="link"), eta)
    with pytest.raises(dst.DataError, match="level 'cross'"):
        mixed.predict(new.assign(mood="cross"))


def test_effects_on_d_are_the_textbook_ones():
    fit = dst.glm("y ~ x", D)
    curve, effect = fit.curve("x").tidy(), fit.marginal_effects()
    assert_allclose(curve[["estimate", "std_error"]], [[0.25, (3 / 64) ** 0.5], [0.75, (3 / 64) ** 0.5]])
    assert_allclose(curve.conf_low[0], special.expit(fit.tidy().conf_low[0]))
    assert_allclose(effect[["estimate", "std_error"]], [[0.5, (6 / 64) ** 0.5]])
    assert_allclose(fit.calibration(), [[0.25, 0.25, 4], [0.75, 0.75, 4]])


def test_marginal_effects_pass_through_transforms():
    fit = dst.glm("measure ~ x + I(x^2) + log(w) + I(iteration > 3)", SIMULATED, family="gaussian")
    beta, effects = fit.tidy().estimate, fit.marginal_effects()
    slopes = [beta[1] + 2 * beta[2] * SIMULATED.x.mean(), beta[3] * (1 / SIMULATED.w).mean(), beta[4]]
    assert_allclose(effects.estimate, slopes, rtol=1e-4)
    assert list(effects.contrast) == ["slope", "slope", "6 - 1"]


def test_plots_show_the_tables_under_labelled_axes(mixed):
    ax = mixed.plot(odds_ratios=True)
    assert_allclose(ax.lines[-1].get_xdata(), np.exp(mixed.tidy().estimate[1:]))
    others = [
        mixed.plot_calibration(),
        mixed.curve("x", by="mood").plot(),
        mixed.curve("mood", by="x").plot(),
    ]
    for one in [ax, *others, dst.anova(mixed, dst.glm("y ~ x", SIMULATED)).plot()]:
        assert one.get_xlabel()
        assert one.get_ylabel()
    assert len(dst.glm("y ~ x * task", SIMULATED).curve("x", by="task").plot().axes) == 6


def test_a_curve_by_several_columns_averages_the_predictions():
    fit = dst.glm("y ~ x * mood + flag + w", SIMULATED)
    found = fit.curve("x", by=["flag", "mood"], at=[0, 1])
    assert len(found.tidy()) == 12
    for row in found.tidy().itertuples():
        assert_allclose(
            row.estimate, fit.predict(SIMULATED.assign(x=row.x, flag=row.flag, mood=row.mood)).mean()
        )
    assert [len(panel.lines) for panel in found.plot().axes] == [2, 2, 2]


def test_seventy_coefficients_fit_on_a_page_with_labels_apart():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"item": np.arange(710) % 71, "y": rng.normal(size=710)})
    fit = dst.glm("y ~ factor(item)", table, family="gaussian")
    figure = fit.plot().figure
    figure.draw_without_rendering()
    labels = [label for panel in figure.axes for label in panel.get_yticklabels()]
    assert [label.get_text() for label in labels] == fit.terms[1:]
    boxes = [label.get_window_extent() for label in labels]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert max(figure.get_size_inches()) < 9


def test_the_coefficient_plot_takes_terms(mixed):
    assert [label.get_text() for label in mixed.plot(terms="mood").get_yticklabels()] == [
        "moodlow",
        "moodmid",
    ]
    with pytest.raises(dst.DataError, match="Did you mean 'mood'"):
        mixed.plot(terms="mod")
